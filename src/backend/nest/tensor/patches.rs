//! Cuts a tensor into *patches*, in each of which all tiles are alike.
//!
//! Along an axis there are whole tiles, and perhaps a last one. That is moved inwards, and writes
//! some bytes again; it is cut only if the axis is shorter than a tile.
//!
//! ```text
//! 0 0 0 1      The bits of a patch's number say along which axes it is the last.
//! 0 0 0 1      One loop runs through the numbers that occur, so the code for a tile stands once.
//! 2 2 2 3
//! ```

use itertools::{Itertools, izip};

use super::variant::Variant;
use crate::backend::func::{Builder, ValueId};
use crate::machine::{Action, Bank, Scalar};
use crate::shuffle::pattern::{INPUT, OUTPUT};

/// One loop over tiles.
#[derive(Clone)]
pub struct Level {
    /// It is not zero.
    pub count: ValueId,
    /// On each track.
    pub steps: Vec<ValueId>,
}

#[derive(Clone)]
pub struct Patch {
    /// Where its first tile is on each track. An address is that of the lowest byte of the first row.
    pub starts: Vec<ValueId>,
    /// Outermost first.
    pub levels: Vec<Level>,
    /// Zero unless it meets padding.
    pub padding: ValueId,
}

/// An axis with an edge.
struct Split {
    axis: usize,
    whole_tiles: ValueId,
    /// Zero if there is no last tile.
    rest: ValueId,
}

impl Variant {
    pub(super) fn each_patch(
        &self,
        builder: &mut Builder,
        convert: impl FnOnce(&mut Builder, Patch),
    ) {
        let edges = self.loops().into_iter().filter(|&axis| self.has_an_edge(axis)).collect_vec();
        let zero = builder.number(0);
        if edges.is_empty() {
            let patch = self.patch(builder, &[], zero);
            return convert(builder, patch);
        }
        builder.repeat_while("patches", &[zero], |builder, number| {
            let splits = edges.iter().map(|&axis| self.split(builder, axis)).collect_vec();
            let has_both = |(place, split): (usize, &Split)| {
                let least = builder.min(split.whole_tiles, split.rest);
                let (has_both, bit) = (builder.is_above(least, 0), builder.number(1 << place));
                builder.choose(has_both, bit, zero)
            };
            let bits = splits.iter().enumerate().map(has_both).collect_vec();
            let bits = builder.any_bits(&bits);
            // The next subset of those bits; after the last comes the empty one.
            let borrowed = builder.scalar(Scalar::Difference, &[number[0], bits]);
            let next = builder.scalar(Scalar::And, &[borrowed, bits]);
            let patch = self.patch(builder, &splits, number[0]);
            convert(builder, patch);
            (vec![next], builder.is_above(next, 0))
        });
    }

    fn split(&self, builder: &mut Builder, axis: usize) -> Split {
        let extent = self.tile.extents[axis];
        let (length, in_a_tile) = match self.space.padding_at(axis) {
            Some(padding) => (padding.length.value(builder), extent * padding.group),
            None => (self.space.axes[axis].size.value(builder), extent),
        };
        let (whole_tiles, rest) =
            (builder.quotient(length, in_a_tile), builder.remainder(length, in_a_tile));
        Split { axis, whole_tiles, rest }
    }

    fn patch(&self, builder: &mut Builder, splits: &[Split], number: ValueId) -> Patch {
        let (zero, one) = (builder.number(0), builder.number(1));
        let (mut starts, mut levels) = (self.first_tile(builder), Vec::new());
        let mut paddings = Vec::new();
        for padding in &self.space.paddings {
            let length = padding.length.value(builder);
            paddings.push(builder.remainder(length, padding.group));
        }
        for axis in self.loops() {
            let (own, extent) = (&self.space.axes[axis], self.tile.extents[axis]);
            let size = own.size.value(builder);
            let mut count = builder.quotient(size, extent);
            if let Some((place, split)) = splits.iter().find_position(|split| split.axis == axis) {
                let bit = builder.number(1 << place);
                let bit = builder.scalar(Scalar::And, &[number, bit]);
                let (is_chosen, whole) =
                    (builder.is_above(bit, 0), self.countable(builder, split.whole_tiles));
                let whole = builder.choose(is_chosen, zero, whole);
                let is_last = builder.is_equal(whole, 0);
                count = builder.scalar(Scalar::Max, &[whole, one]);

                let in_a_tile = self.indices_in_a_tile(builder, axis);
                let last = builder.scalar(Scalar::Difference, &[size, in_a_tile]);
                let index = builder.choose(is_last, last, zero);
                for (start, stride) in izip!(&mut starts, &own.strides) {
                    let stride = stride.value(builder);
                    *start = builder.plus_product(*start, index, stride);
                }
                for (padding, rest) in izip!(&self.space.paddings, &mut paddings) {
                    if self.space.padding_at(axis) == Some(padding) {
                        *rest = builder.choose(is_last, *rest, zero);
                    }
                }
            }
            let steps =
                (0..starts.len()).map(|track| self.step(axis, track).value(builder)).collect();
            levels.push(Level { count: self.countable(builder, count), steps });
        }
        Patch { starts, levels, padding: builder.any_bits(&paddings) }
    }

    /// The extent, or the size if that is less.
    pub(super) fn indices_in_a_tile(&self, builder: &mut Builder, axis: usize) -> ValueId {
        let extent = builder.number(self.tile.extents[axis]);
        if !self.can_be_cut(axis) {
            return extent;
        }
        let size = self.space.axes[axis].size.value(builder);
        if self.tile.short == Some(axis) { size } else { builder.min(size, extent) }
    }

    /// Marks a number of trips that the checker may lower.
    fn countable(&self, builder: &mut Builder, count: ValueId) -> ValueId {
        match builder.known(count).filter(|_| self.is_too_long_to_check()) {
            Some(count @ 3..) => builder.pure(Bank::Scalar, Action::Trips(count as i32), &[]),
            _ => count,
        }
    }

    pub(super) fn first_tile(&self, builder: &mut Builder) -> Vec<ValueId> {
        let pointer = |side| builder.func.parameters[self.space.signature.pointer(side)].value;
        let mut starts = [INPUT, OUTPUT].map(pointer).to_vec();
        starts.resize(self.space.tracks(), builder.number(0));
        let face = &self.tile.faces[INPUT];
        for ((axis, own), track) in
            self.space.axes.iter().enumerate().cartesian_product(0..starts.len())
        {
            let in_the_run = face.run.iter().find(|one| one.0 == axis && track == INPUT);
            let is_all_in_the_run =
                face.is_packed && self.tile.short == Some(axis) && track == INPUT;
            if own.strides[track].factor < 0 && !is_all_in_the_run {
                let size = own.size.value(builder);
                let before = builder.plus(size, -(in_the_run.map_or(1, |one| one.1) as i32));
                let stride = own.strides[track].magnitude().value(builder);
                starts[track] = builder.plus_product(starts[track], before, stride);
            }
        }
        starts
    }
}
