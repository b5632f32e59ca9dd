//! Cuts a job into *patches*, in each of which all tiles are alike.
//!
//! Along an axis there are whole tiles, and perhaps a last one. That is moved inwards, and writes
//! some bytes again; it is cut only if the axis is shorter than a tile.
//!
//! ```text
//! 0 0 0 1      The bits of a patch's number say along which axes it is the last.
//! 0 0 0 1      One loop runs through the numbers that occur, so the code for a tile stands once.
//! 2 2 2 3
//! ```
//!
//! A walk along rows sees to their ends itself, so its job is one patch.

use itertools::Itertools;

use super::walk::Level;
use super::{Nest, term};
use crate::codegen::func::{Builder, Expr, ValueId};

#[derive(Clone)]
pub struct Patch {
    /// Where its first tile is on each track. An address is that of the lowest byte of the first row.
    pub starts: Vec<ValueId>,
    /// Outermost first. Along rows, the last counts records and not tiles.
    pub levels: Vec<Level>,
    /// How many indices of each axis a tile has, where the axis is shorter than it.
    pub present: Vec<ValueId>,
    /// How many rows there are once those without gaps are joined, if any may be.
    pub height: ValueId,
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

impl Patch {
    pub fn innermost(&self) -> &Level {
        self.levels.last().expect("a loop")
    }

    /// The level round the innermost.
    pub fn rows(&self) -> Option<&Level> {
        self.levels.iter().rev().nth(1)
    }

    /// The same, with another count for its innermost level.
    pub fn with_width(&self, starts: &[ValueId], width: ValueId) -> Patch {
        let mut patch = Patch { starts: starts.into(), ..self.clone() };
        patch.levels.last_mut().expect("a loop").count = width;
        patch
    }

    /// What is left after so many `trips` of its innermost level.
    pub fn after(&self, builder: &mut Builder, trips: ValueId) -> Patch {
        let Level { count, steps, .. } = self.innermost();
        let moved = |(&start, &step): (&ValueId, &ValueId)| builder.value(start + trips * step);
        let starts = self.starts.iter().zip(steps).map(moved).collect_vec();
        self.with_width(&starts, builder.value(*count - trips))
    }

    /// What a head or a pass changes.
    pub fn variables(&self) -> Vec<ValueId> {
        [&self.starts[..], &[self.innermost().count]].concat()
    }

    pub fn with_variables(&self, variables: &[ValueId]) -> Patch {
        self.with_width(&variables[..self.starts.len()], variables[self.starts.len()])
    }
}

impl Nest<'_> {
    pub(super) fn each_patch(
        &self,
        builder: &mut Builder,
        convert: impl FnOnce(&mut Builder, Patch),
    ) {
        let has_an_edge =
            |&axis: &usize| self.variant.strands.is_none() && self.tile.has_an_edge(axis);
        let edges = self.tile.loops().into_iter().filter(has_an_edge).collect_vec();
        if edges.is_empty() {
            let patch = self.first_patch(builder);
            return convert(builder, patch);
        }
        builder.until_zero("patches", |builder, number| {
            let splits = edges.iter().map(|&axis| self.split(builder, axis)).collect_vec();
            let has_both = |(place, split): (usize, &Split)| {
                split.whole_tiles.at_most(split.rest).above(0).select(1 << place, 0)
            };
            let bits = builder.value(Expr::any_bits(splits.iter().enumerate().map(has_both)));
            // The next subset of those bits; after the last comes the empty one.
            let next = builder.value((number - bits) & bits);
            let mut patch = self.first_patch(builder);
            let mut paddings = self.paddings(builder);
            for (place, split) in splits.iter().enumerate() {
                let is_last =
                    self.narrow_to(builder, &mut patch, split, (number & (1 << place)).above(0));
                if let Some((track, _)) = self.job.padding_at(split.axis) {
                    let own = &mut paddings[track - self.job.arrays.len()];
                    *own = is_last.select(own.clone(), 0);
                }
            }
            patch.padding = builder.value(Expr::any_bits(paddings));
            convert(builder, patch);
            next
        });
    }

    fn split(&self, builder: &mut Builder, axis: usize) -> Split {
        let extent = self.tile.extents[axis];
        let (length, in_a_tile) = match self.job.padding_at(axis) {
            Some((_, padding)) => (term(builder, &padding.length), extent * padding.group),
            None => (self.size(builder, axis), extent),
        };
        Split {
            axis,
            whole_tiles: builder.value(length.clone() / in_a_tile),
            rest: builder.value(length % in_a_tile),
        }
    }

    /// Gives `patch` the whole tiles of an axis, or its last one if that is chosen or is all there is. It returns which.
    fn narrow_to(
        &self,
        builder: &mut Builder,
        patch: &mut Patch,
        split: &Split,
        is_chosen: Expr,
    ) -> ValueId {
        let whole = builder.value(is_chosen.select(0, split.whole_tiles));
        let is_last = builder.value(whole.equals(0));
        let level = self.tile.loops().binary_search(&split.axis).expect("it has a loop");
        let is_one_tile = builder.known(split.whole_tiles).is_some_and(|tiles| tiles <= 1);
        patch.levels[level].count =
            builder.value(if is_one_tile { 1.into() } else { whole.at_least(1) });
        let index = builder
            .value(is_last.select(self.size(builder, split.axis) - patch.present[split.axis], 0));
        for (track, start) in patch.starts.iter_mut().enumerate() {
            *start = builder.value(*start + index * self.stride(builder, split.axis, track));
        }
        is_last
    }

    /// For each padded dimension, what its length lacks of being whole, or another number that is zero then.
    fn paddings(&self, builder: &Builder) -> Vec<Expr> {
        let paddings = self.job.paddings.iter();
        paddings.map(|padding| term(builder, &padding.length) % padding.group).collect()
    }

    /// All the whole tiles.
    pub(super) fn first_patch(&self, builder: &mut Builder) -> Patch {
        let walked = self.variant.strands.as_ref().map(|strands| strands.axis);
        let level = |axis: usize| {
            let unit = if walked == Some(axis) { 1 } else { self.tile.extents[axis] };
            let step = |track: usize| {
                builder.value(term(builder, &self.job.axes[axis].strides[track].scaled(unit)))
            };
            let steps = (0..self.job.tracks()).map(step).collect();
            Level::new(builder.value(self.size(builder, axis) / unit), steps)
        };
        Patch {
            levels: self.tile.loops().into_iter().map(level).collect(),
            starts: (0..self.job.tracks())
                .map(|track| builder.value(self.first_start(builder, track)))
                .collect(),
            present: (0..self.job.axes.len())
                .map(|axis| builder.value(self.present(builder, axis)))
                .collect(),
            height: builder.value(1),
            padding: builder.value(Expr::any_bits(self.paddings(builder))),
        }
    }

    fn present(&self, builder: &Builder, axis: usize) -> Expr {
        match self.tile.extents[axis] {
            extent if self.variant.cuts(axis) && self.variant.strands.is_none() => {
                self.size(builder, axis).at_most(extent)
            }
            extent => extent.into(),
        }
    }

    /// An axis that runs backwards starts from its far end.
    fn first_start(&self, builder: &Builder, track: usize) -> Expr {
        let face = self.tile.faces.get(track);
        let mut start: Expr = face.map_or(0.into(), |_| self.pointer(builder, track).into());
        for (axis, own) in
            self.job.axes.iter().enumerate().filter(|(_, own)| own.strides[track].is_backwards())
        {
            let in_the_run = face.and_then(|face| face.run.iter().find(|one| one.axis == axis));
            let before = self.size(builder, axis) - in_the_run.map_or(1, |one| one.count);
            start = start + before * term(builder, &own.strides[track].magnitude());
        }
        start
    }
}
