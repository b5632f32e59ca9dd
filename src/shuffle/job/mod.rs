//! What a whole function is to do: a conversion at each point of some axes, between arrays that have a
//! stride for each. A stream is a job with one axis, an image has two, and a plain tensor's conversion is a copy.
//!
//! ```text
//! n h w c -> n c h -w, c=3        size   input    output
//!                          n      n      3 h w    3 h w
//!                          c      3      1        h w
//!                          h      h      3 w      w
//!                          w      w      -3       1
//! ```
//!
//! The axes are in the outputs' order. An axis whose stride has a minus runs from its far end.

mod term;

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::conversion::Conversion;
use super::formula::Argument;
pub use term::{Known, Term, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Input,
    Output,
    Stride,
    Size,
    /// A number of 32 bits.
    Value,
    /// These two are the conversion's: a number of 32 bits, and the address of a table.
    Argument,
    Table,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    /// The sizes that get code of their own.
    pub likely: Vec<usize>,
    /// One that gets some if that takes little.
    pub usual: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Its parameters. The strides are outermost first.
    pub pointer: usize,
    pub strides: Range<usize>,
    pub is_input: bool,
    pub record_bytes: usize,
    /// False for an input of which no output takes anything. It need not exist.
    pub is_accessed: bool,
    /// Whether a caller may give the same memory for an array on the other side, of the same record size.
    pub may_be_shared: bool,
    /// The bytes of a record that are not written. Only a stream's output may have any.
    pub gaps: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    /// Those that it stands for, in the caller's words.
    pub names: Vec<String>,
    pub size: Term,
    /// On each *track*: the address in each array, and then the place in each padded dimension.
    pub strides: Vec<Term>,
    /// How many axes lie outside it, in the inputs and in the outputs.
    pub depths: [usize; 2],
}

/// A dimension that may end before its axes do. Past it the inputs read as the fill, or the outputs are not written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Padding {
    pub is_input: bool,
    pub length: Term,
    /// What the length is a multiple of, if nothing is padded.
    pub group: usize,
    /// In bytes, for each array.
    pub strides: Vec<Term>,
    /// Its outermost axis, if only the last index of that can meet padding.
    pub edge: Option<String>,
}

/// What padding reads as. Unless it is zero there is one input, whose elements have 1, 2 or 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fill {
    /// As many elements as a word holds.
    Word(u32),
    Parameter {
        number: usize,
        bytes: usize,
    },
}

impl Fill {
    pub const ZERO: Fill = Fill::Word(0);

    /// What an element of so many `bytes` is multiplied by, to fill a word.
    pub fn repeater(bytes: usize) -> u32 {
        u32::MAX / Fill::mask(bytes)
    }

    pub fn mask(bytes: usize) -> u32 {
        u32::MAX >> (32 - 8 * bytes)
    }

    /// The bytes of padding, from the start of an element, if the parameter is `argument`.
    pub fn bytes(self, argument: u32) -> impl Iterator<Item = u8> {
        let word = match self {
            Fill::Word(word) => word,
            Fill::Parameter { bytes, .. } => (argument & Fill::mask(bytes)) * Fill::repeater(bytes),
        };
        word.to_le_bytes().into_iter().cycle()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub parameters: Vec<Parameter>,
    /// Outermost first.
    pub axes: Vec<Axis>,
    /// Those of the conversion, in its order.
    pub arrays: Vec<Array>,
    pub paddings: Vec<Padding>,
    pub fill: Fill,
    pub conversion: Arc<Conversion>,
    pub promised: Aligned,
    /// Whether its tile must be the conversion's block, whatever stack that takes.
    pub is_a_stream: bool,
    /// Whether nobody has asked for it by name, so that it is to have no code that gains little.
    pub spares_code: bool,
}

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

    /// What a call may turn out to have, if this much is certain; the most aligned first.
    pub fn possible(self) -> impl DoubleEndedIterator<Item = Aligned> {
        let all = [Aligned::BOTH, Aligned::OUTPUTS, Aligned::INPUTS, Aligned::NEITHER].into_iter();
        all.filter(move |one| one.includes(self))
    }

    pub fn includes(self, other: Aligned) -> bool {
        self.inputs >= other.inputs && self.outputs >= other.outputs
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

    pub fn covers(self, array: &Array) -> bool {
        if array.is_input { self.inputs } else { self.outputs }
    }
}

impl Job {
    /// One without axes, whose parameters are each pointer with strides of these names: for an input, and for an output.
    pub fn new(conversion: Arc<Conversion>, strides: [&[String]; 2], promised: Aligned) -> Job {
        let (inputs, outputs) = (conversion.input_sizes(), conversion.output_sizes());
        let (mut parameters, mut arrays) = (Vec::new(), Vec::new());
        let sides = [("in", ParameterKind::Input, inputs), ("out", ParameterKind::Output, outputs)];
        for ((stem, kind, sizes), strides) in sides.into_iter().zip(strides) {
            for (number, &record_bytes) in sizes.iter().enumerate() {
                let name =
                    if sizes.len() == 1 { stem.to_owned() } else { format!("{stem}{number}") };
                let pointer = parameters.len();
                parameters.push(Parameter::new(name.clone(), kind));
                parameters.extend(
                    strides
                        .iter()
                        .map(|own| Parameter::new(format!("{name}_{own}"), ParameterKind::Stride)),
                );
                let is_input = kind == ParameterKind::Input;
                let is_accessed = !is_input || conversion.reads(number);
                let strides = pointer + 1..parameters.len();
                arrays.push(Array {
                    pointer,
                    strides,
                    is_input,
                    record_bytes,
                    is_accessed,
                    may_be_shared: false,
                    gaps: Vec::new(),
                });
            }
        }
        Job {
            parameters,
            axes: Vec::new(),
            arrays,
            paddings: Vec::new(),
            fill: Fill::ZERO,
            conversion,
            promised,
            is_a_stream: false,
            spares_code: false,
        }
    }

    /// Adds a parameter, and returns its number.
    pub fn add_size(&mut self, name: &str, likely: &[usize]) -> usize {
        self.parameters.push(Parameter {
            likely: likely.into(),
            ..Parameter::new(name.into(), ParameterKind::Size)
        });
        self.parameters.len() - 1
    }

    /// Adds the conversion's arguments as parameters, with these names.
    pub fn add_arguments(&mut self, names: Vec<String>) {
        for (name, argument) in names.into_iter().zip_eq(&self.conversion.arguments) {
            let kind = argument.entries().map_or(ParameterKind::Argument, |_| ParameterKind::Table);
            self.parameters.push(Parameter::new(name, kind));
        }
    }

    /// Each of them, with the number of its parameter.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, &Argument)> {
        let is_one =
            |own: &Parameter| matches!(own.kind, ParameterKind::Argument | ParameterKind::Table);
        self.parameters.iter().positions(is_one).zip(&self.conversion.arguments)
    }

    /// The numbers of the parameters that are sizes.
    pub fn sizes(&self) -> impl Iterator<Item = usize> + Clone {
        self.parameters.iter().positions(|parameter| parameter.kind == ParameterKind::Size)
    }

    /// Bytes in a vector.
    pub fn vector_bytes(&self) -> usize {
        self.conversion.vector_bytes
    }

    /// Those of the inputs' records or of the outputs', whichever are more.
    pub fn point_bytes(&self) -> usize {
        let sides = [self.conversion.input_sizes(), self.conversion.output_sizes()];
        sides.map(|sizes| sizes.iter().sum()).into_iter().fold(0, usize::max)
    }

    /// The arrays that are accessed, each with its number.
    pub fn accessed(&self) -> impl Iterator<Item = (usize, &Array)> + Clone {
        self.arrays.iter().enumerate().filter(|(_, array)| array.is_accessed)
    }

    /// The sides on which all those pass `test`.
    pub fn sides_where(&self, test: impl Fn(usize) -> bool) -> Aligned {
        let side = |is_input| {
            self.accessed().all(|(number, array)| array.is_input != is_input || test(number))
        };
        Aligned { inputs: side(true), outputs: side(false) }
    }

    pub fn works_in_place(&self) -> bool {
        self.accessed().any(|(_, array)| array.may_be_shared)
    }

    /// At each point.
    pub fn written_bytes(&self) -> usize {
        self.arrays
            .iter()
            .filter(|own| !own.is_input)
            .map(|own| own.record_bytes - own.gaps.len())
            .sum()
    }

    pub fn has_gaps(&self) -> bool {
        self.arrays.iter().any(|array| !array.gaps.is_empty())
    }

    pub fn tracks(&self) -> usize {
        self.arrays.len() + self.paddings.len()
    }

    /// Each padded dimension, with its track.
    pub fn padded(&self) -> impl Iterator<Item = (usize, &Padding)> {
        (self.arrays.len()..).zip(&self.paddings)
    }

    /// The track of the padded dimension of which `axis` is the edge, and that dimension.
    pub fn padding_at(&self, axis: usize) -> Option<(usize, &Padding)> {
        self.padded().find(|(_, padding)| self.axes[axis].is_edge_of(padding))
    }

    /// The axes that lie end to end in an array, from the innermost.
    pub fn chain(&self, array: usize) -> Vec<usize> {
        let Array { is_input, record_bytes, .. } = self.arrays[array];
        let mut chain = Vec::<usize>::new();
        let mut span = Term::number(record_bytes);
        // A padded dimension ends early, so nothing outside it follows on.
        let may_follow = |axis: &Axis, last: &usize| {
            let mut tracks = self.padded().filter(|(_, padding)| padding.is_input == is_input);
            tracks.all(|(track, _)| {
                self.axes[*last].strides[track].is_zero() || !axis.strides[track].is_zero()
            })
        };
        while let Some(next) = self.axes.iter().position(|axis| {
            axis.strides[array].magnitude() == span
                && chain.last().is_none_or(|last| may_follow(axis, last))
        }) {
            span = span.times(&self.axes[next].size);
            chain.push(next);
        }
        chain
    }

    /// Whether no stride of an array can be negative.
    pub fn runs_upwards(&self, array: usize) -> bool {
        self.arrays[array].strides.is_empty()
            && !self.axes.iter().any(|axis| axis.strides[array].is_backwards())
    }

    /// Whether `bytes` are a multiple of a stride that the caller gives.
    pub fn is_callers_stride(&self, bytes: &Term) -> bool {
        bytes
            .unknowns
            .iter()
            .any(|one| self.parameters[one.parameter].kind == ParameterKind::Stride)
    }

    /// The same job for the calls whose parameters have these values, with no axis of size one, no
    /// padding that cannot pad, and one axis for neighbours whose strides agree on every track.
    pub fn simplified(&self, known: &[(usize, Term)]) -> Job {
        let mut job = self.clone();
        let of_axes =
            job.axes.iter_mut().flat_map(|axis| axis.strides.iter_mut().chain([&mut axis.size]));
        let of_paddings =
            job.paddings.iter_mut().flat_map(|one| one.strides.iter_mut().chain([&mut one.length]));
        of_axes.chain(of_paddings).for_each(|term| *term = term.given(known));
        for (number, padding) in job.paddings.clone().iter().enumerate().rev() {
            if padding.length.is_multiple_of(padding.group) {
                job.paddings.remove(number);
                job.axes
                    .iter_mut()
                    .for_each(|axis| _ = axis.strides.remove(job.arrays.len() + number));
            }
        }
        let axes =
            std::mem::take(&mut job.axes).into_iter().filter(|axis| axis.size.known() != Some(1));
        for inner in axes {
            let outer = job.axes.pop_if(|outer| outer.goes_on_from(&inner, &job.paddings));
            job.axes.push(match outer {
                Some(outer) => outer.joined(inner),
                None => inner,
            });
        }
        job
    }
}

impl Parameter {
    pub fn new(name: String, kind: ParameterKind) -> Parameter {
        Parameter { name, kind, likely: Vec::new(), usual: None }
    }
}

impl Axis {
    pub fn name(&self) -> String {
        match &self.names[..] {
            [only] => only.clone(),
            names => format!("({})", names.join(" ")),
        }
    }

    fn is_edge_of(&self, padding: &Padding) -> bool {
        padding.edge.as_ref().is_some_and(|edge| self.names.contains(edge))
    }

    /// Whether a step of it, on every track, is the whole of `inner`.
    fn goes_on_from(&self, inner: &Axis, paddings: &[Padding]) -> bool {
        let spans = inner.strides.iter().map(|stride| stride.times(&inner.size));
        spans.eq(self.strides.iter().cloned()) && !paddings.iter().any(|one| self.is_edge_of(one))
    }

    fn joined(self, inner: Axis) -> Axis {
        Axis {
            names: [self.names, inner.names].concat(),
            size: self.size.times(&inner.size),
            ..inner
        }
    }
}
