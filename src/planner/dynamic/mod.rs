//! A tile that is laid out at the call, and so suits any sizes and strides. It bounds what a call can cost.
//!
//! Each short axis is rounded up to a power of two, so that the job is a permutation of index bits. The low
//! bits of an index are the lane, and the others number the vectors of a buffer on the stack:
//!
//! ```text
//! h w c -> w h c, called with c=3      vector   lane
//! load    a row of 32 pixels           h        w c      one pass spreads them 4 bytes apart
//! swap    the bits of h and w          w        h c      a vshuff for each bit
//! store   a row of 32 pixels           w        h c      one pass closes them up
//! ```
//!
//! `bits` deals the index bits out, `controls` routes the passes, `lists` notes where each row lies, and
//! `passes` has the loops. The last tile along an axis is moved inwards, so all of that serves every tile.

mod bits;
mod controls;
mod lanewise;
mod lists;
mod passes;
mod prefetch;
pub mod samples;

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::terms::term;
use crate::codegen::func::{Builder, Expr, Repeat, Role, Shortcut, Test, ValueId};
use crate::machine::{Action, Bank, Machine, Op};
use crate::sequence::Sequence;
use crate::shuffle::job::{Fill, Job, Padding};
use bits::{Bits, Cover, Side};

/// The bits that number a vector of the buffer.
const BUFFER_BITS: usize = 6;
/// Of the buffer and the lists. The rest of a function's stack is left for scalars.
const MOST_SCRATCH_BYTES: usize = 12 * 1024;
/// About the cycles of a call before its first tile, for three or four axes.
pub const SET_UP_CYCLES: usize = 700;

/// Of a side. A load can pass by no longer entry.
const MOST_TRACKS: usize = 6;

const NEEDED: [Op; 17] = {
    use Op::*;
    [
        Align,
        LeftAlign,
        Rotate,
        Delta,
        ReverseDelta,
        ShuffPair,
        Mux,
        And,
        Or,
        Xor,
        SubtractB,
        ShiftUpW,
        ShiftDownW,
        AddShiftUpW,
        AddTimesByteH,
        SplatW,
        Zero,
    ]
};
/// Vectors and predicates, with which no pass spills.
const FEWEST_REGISTERS: [usize; 2] = [16, 2];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dynamic {
    pub job: Arc<Job>,
    /// So many bits at most change places between lanes and vectors. Rows are cut short if they need more.
    pub most_swaps: usize,
    /// About the cycles for each vector of the floor, in the calls that it is needed for.
    pub pace: usize,
    /// The conversion's block, unless that is a copy. A row is converted as it is loaded.
    pub block: Option<Arc<Sequence>>,
    pub prefetches: bool,
}

/// Builds the code for one output. Each has its turn, and loads the inputs again.
struct Mover<'a> {
    dynamic: &'a Dynamic,
    job: &'a Job,
    machine: &'a Machine,
    output: usize,
    dropped: &'a [Shortcut],
}

/// All that is worked out once for a call.
struct Layout {
    bits: Bits,
    controls: controls::Controls,
    /// For the loads, and for the stores.
    lists: [lists::List; 2],
    buffer: ValueId,
}

impl Dynamic {
    /// Without its block. `None` if the job or the machine is past what it can do.
    pub fn new(job: &Arc<Job>, machine: &Machine) -> Option<Dynamic> {
        let is_plain = |(track, padding): (usize, &Padding)| {
            padding.edge.is_some()
                && job.axes.iter().all(|axis| !axis.strides[track].is_backwards())
        };
        let has_rows = |is_input| job.accessed().any(|own| own.1.is_input == is_input);
        let records_fit = job.conversion.output_sizes().iter().all(|&size| size <= machine.len);
        let registers = [machine.vector_registers, machine.predicate_registers];
        let can = NEEDED.iter().all(|&op| machine.has(op))
            && izip!(registers, FEWEST_REGISTERS).all(|(have, need)| have >= need)
            && job.axes.len() > 1 - job.paddings.len().min(1)
            && job.padded().all(is_plain)
            && lists::tracks(job).iter().all(|&tracks| tracks <= MOST_TRACKS)
            && (job.conversion.is_a_copy() || matches!(job.fill, Fill::Word(_)))
            && (!job.conversion.is_open() || job.paddings.iter().all(|one| !one.is_input))
            && has_rows(true)
            && records_fit
            && lists::Scratch::of(job).bytes <= MOST_SCRATCH_BYTES;
        let mut dynamic = Dynamic {
            job: job.clone(),
            most_swaps: BUFFER_BITS,
            pace: 0,
            block: None,
            prefetches: false,
        };
        dynamic.most_swaps = can.then(|| samples::most_swaps(&dynamic, machine))??;
        dynamic.pace = samples::pace(&dynamic, machine);
        Some(dynamic)
    }

    fn movers<'a>(
        &'a self,
        machine: &'a Machine,
        dropped: &'a [Shortcut],
    ) -> impl Iterator<Item = Mover<'a>> {
        let outputs = self.job.arrays.iter().positions(|array| !array.is_input);
        outputs.map(move |output| Mover { dynamic: self, job: &self.job, machine, output, dropped })
    }

    /// No size is zero.
    pub fn convert(&self, builder: &mut Builder, machine: &Machine, dropped: &[Shortcut]) {
        let scratch = lists::Scratch::of(&self.job);
        let buffer = builder.fresh(Bank::Scalar, Role::Address);
        builder.emit(Action::Scratch(scratch.bytes as u32), &[buffer], &[]);
        for mover in self.movers(machine, dropped) {
            let bits = mover.bits(builder);
            let lists = mover.lists(builder, &bits, &scratch, buffer);
            let controls = mover.controls(builder, &bits);
            let layout = Layout { bits, controls, lists, buffer };
            let starts = mover.origins(builder, &layout.bits);
            let loops = mover.loops(builder, &layout.bits);
            mover.each_tile(builder, &layout, &loops, [&starts; 2]);
        }
    }
}

impl Mover<'_> {
    fn size(&self, builder: &Builder, axis: usize) -> Expr {
        term(builder, &self.job.axes[axis].size)
    }

    fn stride(&self, builder: &Builder, axis: usize, track: usize) -> Expr {
        term(builder, &self.job.axes[axis].strides[track])
    }

    fn pointer(&self, builder: &Builder, array: usize) -> ValueId {
        builder.func.parameters[self.job.arrays[array].pointer].value
    }

    fn is_reversed(&self, side: &Side, axis: usize) -> bool {
        self.job.axes[axis].strides[side.arrays[0]].is_backwards()
    }

    fn shortcut(&self, kind: &'static str, condition: Expr) -> Test {
        Shortcut { kind, variant: usize::MAX, version: self.output }
            .unless_in(self.dropped, condition)
    }

    /// Where the first row is on each track. One that runs backwards starts from the far end of its axis.
    fn origins(&self, builder: &mut Builder, bits: &Bits) -> Vec<ValueId> {
        let origin = |track: usize| {
            let mut origin = match self.job.arrays.get(track) {
                Some(_) => self.pointer(builder, track).into(),
                None => Expr::from(0),
            };
            for (axis, own) in self.job.axes.iter().enumerate() {
                if own.strides[track].is_backwards() {
                    let before = self.size(builder, axis) - bits.loads.fields[axis].count;
                    origin = origin + before * term(builder, &own.strides[track].magnitude());
                }
            }
            builder.value(origin)
        };
        (0..self.job.tracks()).map(origin).collect()
    }

    /// In the outputs' order, but that the innermost with several trips changes places with the last. Each is its
    /// tiles, their extent, the last one's index, and a stride for each track.
    fn loops(&self, builder: &mut Builder, bits: &Bits) -> Vec<Vec<ValueId>> {
        let of_axis = |(axis, cover): (usize, &Cover)| {
            let along =
                [cover.tiles.into(), cover.extent.into(), self.size(builder, axis) - cover.extent];
            let strides = (0..self.job.tracks()).map(|track| self.stride(builder, axis, track));
            let all = along.into_iter().chain(strides).collect_vec();
            let all = all.into_iter().map(|value| builder.value(value)).collect_vec();
            (builder.known(cover.tiles) != Some(1)).then_some(all)
        };
        let mut loops = bits.covers.iter().enumerate().filter_map(of_axis).collect_vec();
        if let [outer @ .., inner] = &mut loops[..] {
            for other in outer.iter_mut().rev() {
                // What goes outwards has one tile, at index 0.
                let stays = builder.value(inner[0].above(1));
                izip!(&mut *inner, &*other)
                    .for_each(|(own, &its)| *own = builder.value(stays.select(*own, its)));
                other[0] = builder.value(stays.select(other[0], 1));
            }
        }
        loops
    }

    /// `then` is where the tile after the last of these starts; or any tile, if there is none.
    fn each_tile(
        &self,
        builder: &mut Builder,
        layout: &Layout,
        loops: &[Vec<ValueId>],
        [starts, then]: [&[ValueId]; 2],
    ) {
        let [outermost, within @ ..] = loops else {
            return self.passes(builder, layout, [starts, then]);
        };
        let (&[tiles, extent, last], strides) = outermost.split_first_chunk().expect("a loop");
        let zero = builder.value(0);
        builder.repeat(Repeat::new("tiles", tiles), &[zero], |builder, variables| {
            let (index, next) = (variables[0], builder.value(variables[0] + extent));
            let at = |index: ValueId| {
                izip!(starts, strides)
                    .map(move |(&start, &stride)| start + index.at_most(last) * stride)
            };
            let after =
                izip!(at(next), then).map(|(own, &then)| last.above(index).select(own, then));
            let [starts, after] = [at(index).collect_vec(), after.collect()]
                .map(|all| all.into_iter().map(|own| builder.value(own)).collect_vec());
            self.each_tile(builder, layout, within, [&starts, &after]);
            vec![next]
        });
    }
}
