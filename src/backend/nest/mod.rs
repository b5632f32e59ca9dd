//! Builds the [`Func`] of a whole function round the sequence for one block.
//!
//! ```text
//! kernel                                                       ─▶ block
//! stream ─▶ prefetch's passes ─▶ versions ─▶ rows ─▶ row ─▶ access, block
//! tensor ─▶ patches ─▶ loops ─▶ ports                          ─▶ block
//! ```

mod access;
mod block;
mod image;
mod kernel;
mod prefetch;
mod row;
pub mod tensor;
mod versions;

use std::ops::Range;

use crate::backend::func::{Builder, Func, ParameterKind, ValueId};
use crate::machine::Area;
use crate::selector::sequence::Sequence;
use crate::shuffle::conversion::Conversion;
use image::{Image, Rows};
pub use kernel::{kernel, kernel_parameters};
pub use prefetch::Prefetch;
use row::Row;

/// The sides on which every pointer and stride is a multiple of the vector length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Aligned {
    pub inputs: bool,
    pub outputs: bool,
}

impl Aligned {
    pub const BOTH: Aligned = Aligned { inputs: true, outputs: true };
    pub const INPUTS: Aligned = Aligned { inputs: true, outputs: false };
    pub const OUTPUTS: Aligned = Aligned { inputs: false, outputs: true };
    pub const NEITHER: Aligned = Aligned { inputs: false, outputs: false };

    /// What a call may turn out to have, if this much is promised; the most aligned first.
    pub fn possible(self) -> impl DoubleEndedIterator<Item = Aligned> {
        let all = [Aligned::BOTH, Aligned::OUTPUTS, Aligned::INPUTS, Aligned::NEITHER].into_iter();
        all.filter(move |one| one.inputs >= self.inputs && one.outputs >= self.outputs)
    }

    /// That of its loop.
    pub fn name(self) -> &'static str {
        match self {
            Aligned::BOTH => "aligned",
            Aligned::INPUTS => "unaligned outputs",
            Aligned::OUTPUTS => "unaligned inputs",
            Aligned::NEITHER => "unaligned",
        }
    }

    /// The inputs are side 0.
    pub fn on(self, side: usize) -> bool {
        [self.inputs, self.outputs][side]
    }

    pub fn by_side(is_aligned: impl Fn(usize) -> bool) -> Aligned {
        Aligned { inputs: is_aligned(0), outputs: is_aligned(1) }
    }

    pub fn covers(self, array: &Array) -> bool {
        if array.is_input { self.inputs } else { self.outputs }
    }
}

/// An array that a stream reads or writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its place among all the pointers of the function.
    pub number: usize,
    pub is_input: bool,
    pub record_bytes: usize,
    /// Its vectors among the inputs, or the outputs, of a block.
    pub vectors: Range<usize>,
    pub area: Area,
}

/// What a stream is called with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrays {
    /// The inputs that are read, and then the outputs; each in the order of a block, not of the pointers.
    pub all: Vec<Array>,
    /// How many pointers there are for inputs, read or not, and for outputs.
    pub pointers: [usize; 2],
    pub block_records: usize,
    pub promised: Aligned,
    pub has_rows: bool,
}

impl Arrays {
    pub fn of(conversion: &Conversion, promised: Aligned, has_rows: bool) -> Arrays {
        let (inputs, outputs) = (conversion.input_sizes(), conversion.output_sizes());
        let (mut all, mut next_vector) = (Vec::new(), [0, 0]);
        for (number, (record_bytes, count)) in
            conversion.sizes().zip(conversion.vectors()).enumerate()
        {
            let is_input = number < inputs.len();
            let first = &mut next_vector[usize::from(is_input)];
            let vectors = *first..*first + count;
            *first += count;
            let is_paired = inputs.contains(&record_bytes) && outputs.contains(&record_bytes);
            let area = match is_input {
                _ if is_paired && (has_rows || inputs.len() + outputs.len() == 2) => Area::Shared,
                true => Area::Input,
                false => Area::Output,
            };
            if !is_input || conversion.reads(number) {
                all.push(Array { number, is_input, record_bytes, vectors, area });
            }
        }
        let promised = Aligned { inputs: promised.inputs || !all[0].is_input, ..promised };
        let pointers = [inputs.len(), outputs.len()];
        Arrays { all, pointers, block_records: conversion.block_records(), promised, has_rows }
    }

    pub fn works_in_place(&self) -> bool {
        self.all.iter().any(|array| array.area == Area::Shared)
    }

    /// The vectors that a block has on the sides that are not `aligned`.
    pub fn unaligned_vectors(&self, aligned: Aligned) -> usize {
        self.all
            .iter()
            .filter(|array| !aligned.covers(array))
            .map(|array| array.vectors.len())
            .sum()
    }

    /// Declares the function's parameters.
    fn parameters(&self, builder: &mut Builder) -> Image {
        let (mut pointers, mut strides) = (Vec::new(), Vec::new());
        let sides = [("in", ParameterKind::Input), ("out", ParameterKind::Output)];
        for ((stem, kind), count) in sides.into_iter().zip(self.pointers) {
            for number in 0..count {
                let name = if count == 1 { stem.to_owned() } else { format!("{stem}{number}") };
                pointers.push(builder.parameter(name.clone(), kind));
                if self.has_rows {
                    strides.push(builder.parameter(name + "_stride", ParameterKind::Stride));
                }
            }
        }
        let own = |values: &[ValueId]| self.all.iter().map(|array| values[array.number]).collect();
        let width =
            builder.parameter(if self.has_rows { "width" } else { "records" }, ParameterKind::Size);
        let rows = self.has_rows.then(|| Rows {
            strides: own(&strides),
            height: builder.parameter("height", ParameterKind::Size),
            least: 1,
        });
        Image { pointers: own(&pointers), width, rows }
    }
}

/// The plan for the calls with one alignment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub aligned: Aligned,
    pub sequence: Sequence,
    /// Whether the loop's accesses move their pointers, which fixes their order.
    pub steps: bool,
    /// What a block takes in that loop.
    pub cycles: u32,
    /// With so many blocks, its loop is in full swing.
    pub blocks_to_fill: usize,
}

impl Version {
    /// With more blocks than this, every loop has been in full swing. Code that takes calls away from
    /// the loops leaves them those, since the checker insists on reaching all of each.
    fn blocks_to_fill_all(versions: &[Version]) -> usize {
        versions.iter().map(|version| version.blocks_to_fill + 1).fold(2, usize::max)
    }
}

/// A function that converts whole arrays, with a version for each alignment that is possible.
pub fn stream(arrays: &Arrays, versions: &[Version], prefetch: Option<Prefetch>) -> Func {
    let mut builder = Builder::new(versions[0].sequence.len);
    let image = arrays.parameters(&mut builder);
    let versions = versions::Versions { arrays, versions, prefetch };
    image.when_not_empty(&mut builder, prefetch.is_some(), |builder, image| {
        let image = image.with_packed_rows_joined(builder, arrays);
        match prefetch {
            Some(prefetch) => prefetch.in_passes(builder, arrays, &image, |builder, pass| {
                versions.convert(builder, pass)
            }),
            None => versions.convert(builder, &image),
        }
    });
    builder.finish(Vec::new())
}

/// A function with the loop of one version and nothing else, by which to judge its plan.
pub fn trial(arrays: &Arrays, version: &Version) -> Func {
    let mut builder = Builder::new(version.sequence.len);
    let Image { pointers, width, .. } = arrays.parameters(&mut builder);
    Row { arrays, version, has_records: false }.only_the_loop(&mut builder, &pointers, width);
    builder.finish(Vec::new())
}
