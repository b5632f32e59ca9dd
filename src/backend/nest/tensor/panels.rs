//! `l2fetch` for tensors. A patch is taken in *panels*, whose input is about the distance, and each
//! starts by asking for the next.
//!
//! A fetch is a box of rows. So a panel runs along the input's rows first; if those are short, it
//! takes several tiles down them too.

use itertools::{Itertools, izip};

use super::patches::{Level, Patch};
use super::variant::Variant;
use crate::backend::func::{Builder, ValueId};
use crate::backend::nest::prefetch::{Prefetch, Source};
use crate::machine::Scalar;
use crate::shuffle::pattern::INPUT;

struct Panels<'a> {
    variant: &'a Variant,
    patch: &'a Patch,
    /// The axes along the input's rows, and across them.
    along: Option<usize>,
    across: Option<usize>,
    /// The numbers of the patch's levels, outermost first, and how many tiles a panel has of each.
    order: Vec<(usize, ValueId)>,
}

impl Variant {
    pub(super) fn each_panel(
        &self,
        builder: &mut Builder,
        patch: &Patch,
        distance: usize,
        convert: impl FnOnce(&mut Builder, Patch),
    ) {
        let panels = Panels::new(builder, self, patch, distance);
        let first = vec![builder.number(0); panels.order.len()];
        let is_plain = builder.is_equal(patch.padding, 0);
        builder.when(is_plain, |builder| panels.fetch(builder, &first));
        if first.is_empty() {
            return convert(builder, patch.clone());
        }
        builder.repeat_while("panels", &first, |builder, indices| {
            let next = panels.after(builder, indices);
            let (goes_on, zero) = (builder.any_bits(&next), builder.number(0));
            let is_plain = builder.is_equal(patch.padding, 0);
            let wanted = builder.choose(is_plain, goes_on, zero);
            let is_wanted = builder.is_above(wanted, 0);
            builder.when(is_wanted, |builder| panels.fetch(builder, &next));
            let panel = panels.at(builder, indices);
            convert(builder, panel);
            let goes_on = builder.is_above(goes_on, 0);
            (next, goes_on)
        });
    }
}

impl<'a> Panels<'a> {
    fn new(builder: &mut Builder, variant: &'a Variant, patch: &'a Patch, distance: usize) -> Self {
        let (face, loops) = (&variant.tile.faces[INPUT], variant.loops());
        let along = face.run.last().map(|last| last.0);
        let is_across = |&axis: &usize| {
            Some(axis) != along && !variant.space.axes[axis].strides[INPUT].is_zero()
        };
        let widest =
            face.across.iter().filter(|one| is_across(&one.axis)).max_by_key(|one| one.rows);
        let across = widest.map(|one| one.axis).or(loops.iter().copied().rfind(is_across));
        let level = |axis: Option<usize>| loops.iter().position(|&own| Some(own) == axis);

        let tile_bytes = variant.tile.vectors(INPUT) * builder.func.len;
        let tiles = 1 << (distance.min(Prefetch::MOST_BYTES) / tile_bytes).max(1).ilog2();
        let wide = level(along).map_or(builder.number(1), |level| patch.levels[level].count);
        let tall = Prefetch::rows_in_a_step_less_one(builder, tiles, wide);
        let inner = [(level(across), builder.plus(tall, 1)), (level(along), builder.number(tiles))];
        let inner =
            inner.into_iter().filter_map(|(level, tiles)| Some((level?, tiles))).collect_vec();
        let outer = (0..loops.len()).filter(|level| inner.iter().all(|own| own.0 != *level));
        let one = builder.number(1);
        let order = outer.map(|level| (level, one)).chain(inner.iter().copied()).collect();
        Panels { variant, patch, along, across, order }
    }

    /// The first tile of the next panel, as on an odometer; all zeros after the last.
    fn after(&self, builder: &mut Builder, indices: &[ValueId]) -> Vec<ValueId> {
        let (zero, mut carries, mut next) =
            (builder.number(0), builder.truth(true), indices.to_vec());
        for (index, &(level, tiles)) in izip!(&mut next, &self.order).rev() {
            let more = builder.choose(carries, tiles, zero);
            let moved = builder.sum(*index, more);
            let last = builder.plus(self.patch.levels[level].count, -1);
            carries = builder.scalar(Scalar::Exceeds, &[moved, last]);
            *index = builder.choose(carries, zero, moved);
        }
        next
    }

    /// The levels of the panel that starts at `indices`, by their numbers, and where it starts.
    fn levels(
        &self,
        builder: &mut Builder,
        indices: &[ValueId],
    ) -> (Vec<(usize, Level)>, Vec<ValueId>) {
        let (mut levels, mut starts) = (Vec::new(), self.patch.starts.clone());
        for (&index, &(level, tiles)) in izip!(indices, &self.order) {
            let Level { count, steps } = &self.patch.levels[level];
            izip!(&mut starts, steps)
                .for_each(|(start, &step)| *start = builder.plus_product(*start, index, step));
            if builder.known(tiles) != Some(1) {
                let left = builder.scalar(Scalar::Difference, &[*count, index]);
                levels
                    .push((level, Level { count: builder.min(left, tiles), steps: steps.clone() }));
            }
        }
        (levels, starts)
    }

    fn at(&self, builder: &mut Builder, indices: &[ValueId]) -> Patch {
        let (levels, starts) = self.levels(builder, indices);
        Patch {
            starts,
            levels: levels.into_iter().map(|own| own.1).collect(),
            padding: self.patch.padding,
        }
    }

    fn fetch(&self, builder: &mut Builder, indices: &[ValueId]) {
        let (variant, loops) = (self.variant, self.variant.loops());
        let (levels, starts) = self.levels(builder, indices);
        let one = builder.number(1);
        // How many indices the panel has of an axis, and its stride.
        let mut measure = |axis: Option<usize>| {
            let Some(axis) = axis else { return (one, one) };
            let tiles =
                levels.iter().find(|own| loops[own.0] == axis).map_or(one, |own| own.1.count);
            let indices = variant.indices_in_a_tile(builder, axis);
            let stride = variant.space.axes[axis].strides[INPUT].value(builder);
            (builder.scalar(Scalar::Product, &[tiles, indices]), stride)
        };
        let ((columns, column_stride), (rows, stride)) =
            (measure(self.along), measure(self.across));
        let (mut first, mut unit) = (starts[INPUT], column_stride);
        if let Some(&(axis, in_a_row)) = variant.tile.faces[INPUT].run.last()
            && variant.space.axes[axis].strides[INPUT].factor < 0
        {
            let beyond = builder.plus(columns, -(in_a_row as i32));
            (first, unit) =
                (builder.plus_product(first, beyond, column_stride), builder.negated(unit));
        }
        let row_bytes = builder.scalar(Scalar::Product, &[columns, unit]);
        Source { row_bytes, stride }.fetch(builder, first, rows);
    }
}
