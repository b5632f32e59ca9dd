//! `l2fetch` ahead of the loads.
//!
//! Rows of tiles are taken a *step* at a time, which is as many as hold about the distance. Wide rows are cut
//! into strips, and one long row into rows, so that a row is never more than a step. At most three
//! fetches may be pending, so the sources take turns: each step starts with one fetch, which covers
//! one source from the next step until its next turn.
//!
//! ```text
//! step             start    0      1      2      3
//! first source     0        1 2           3 4
//! second source    0 1             2 3           4 5
//! ```

use itertools::{Itertools, izip};

use super::patches::Patch;
use super::walk::{Level, Trip};
use super::{Nest, term};
use crate::codegen::func::{Builder, Expr, Repeat, Role, ValueId};
use crate::machine::{Action, Bank, Machine, Scalar};
use crate::planner::plan::{Scope, Variant};
use crate::planner::tile::Strands;
use crate::shuffle::job::Term;

/// The stride has a field of 16 bits.
const LONGEST_STRIDE: usize = 0xffff;

/// It counts what the innermost level does: records along rows, and otherwise tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefetch {
    /// A power of two.
    pub step: usize,
    /// The most in a row: a step's, or more if a loop needs them to get going.
    pub strip: usize,
    /// How many take turns: the strands that are read, or else the arrays.
    pub sources: usize,
}

/// What one row of tiles reads of a source: a box of bytes.
#[derive(Clone, Copy)]
struct Footprint {
    first: ValueId,
    row_bytes: ValueId,
    rows: ValueId,
    stride: ValueId,
    /// To the next row of tiles.
    step: ValueId,
}

impl Prefetch {
    /// For a `distance` in bytes of all the inputs together. `None` if there is no loop.
    pub fn new(variant: &Variant, distance: usize) -> Option<Prefetch> {
        let tile = &variant.tile;
        tile.loops().first()?;
        let bytes = |(array, _): (usize, usize)| match &variant.strands {
            Some(strands) => tile.faces[array].row_bytes / strands.records,
            None => tile.faces[array].vectors() * tile.job.vector_bytes(),
        };
        let sizes = sources(variant).into_iter().map(bytes).collect_vec();
        let within_a_fetch = Machine::MOST_FETCHED_BYTES / (sizes.iter().max()? * sizes.len());
        let step = 1 << within_a_fetch.min(distance / sizes.iter().sum::<usize>()).max(1).ilog2();
        let to_get_going = variant.strands.as_ref().map_or(1, |strands| {
            (variant.tiles_to_fill() + 1).next_power_of_two() * strands.records
        });
        Some(Prefetch { step, strip: step.max(to_get_going), sources: sizes.len() })
    }
}

/// The array and the row of each.
fn sources(Variant { tile, strands, .. }: &Variant) -> Vec<(usize, usize)> {
    let inputs = tile.job.accessed().filter(|own| own.1.is_input).map(|own| (own.0, 0));
    let Some(Strands { all, .. }) = strands else { return inputs.collect() };
    all.iter().filter(|own| own.is_input).map(|own| (own.array, own.row)).collect()
}

/// The least width that `size` may have, and that leaves the loop along a row at most one
/// tile of so many `records`, if rows are cut into such a `strip`.
pub fn width_with_a_short_pass(size: &Term, strip: usize, records: usize) -> Option<usize> {
    let factor = size.factor as usize;
    let times = if size.known().is_some() { 1..2 } else { 1..strip + 1 };
    times.map(|times| times * factor).find(|width| (1..=records).contains(&(width % strip)))
}

impl Nest<'_> {
    /// Runs `convert` on patches that cover `patch`, have rows, and are no wider than a strip.
    pub(super) fn in_passes(
        &self,
        builder: &mut Builder,
        prefetch: Prefetch,
        mut patch: Patch,
        convert: impl FnOnce(&mut Builder, &Patch),
    ) {
        let Prefetch { strip, .. } = prefetch;
        let Level { count: width, steps, .. } = patch.innermost().clone();
        let steps = steps.iter().map(|&step| builder.value(step * strip)).collect();
        let folded = Level::new(builder.value(1), steps);
        if patch.rows().is_none() {
            patch.levels.insert(0, folded.clone());
        }
        let at = patch.levels.len() - 2;
        let has_rows = builder.value(patch.levels[at].count.above(1));
        let strips = Expr::from(width).div_ceil(strip);
        // A single row is folded, and what is left over is a second pass.
        let passes = builder
            .value(has_rows.select(strips.clone(), strips.at_most((width % strip).at_most(1) + 1)));
        builder.repeat(Repeat::new("passes", passes), &patch.variables(), |builder, variables| {
            let rest = patch.with_variables(variables);
            let left = rest.innermost().count;
            let width = builder.value(left.at_most(strip));
            let folds = builder.value((left / strip).at_least(1));
            let mut pass = rest.with_width(&rest.starts, width);
            let rows = &mut pass.levels[at];
            for (own, &folded) in
                izip!(&mut rows.steps, &folded.steps).chain([(&mut rows.count, &folds)])
            {
                *own = builder.value(has_rows.select(*own, folded));
            }
            convert(builder, &pass);
            let taken = builder.value(has_rows.select(width, width * folds));
            rest.after(builder, taken).variables()
        });
    }

    /// The axes along and across the rows of the first input, which a box has for its sides.
    fn sides_of_a_box(&self) -> [Option<usize>; 2] {
        let (array, _) = self.job.accessed().next().expect("an input");
        let face = &self.tile.faces[array];
        let along = face.run.last().map(|last| last.axis);
        let is_across =
            |&axis: &usize| Some(axis) != along && !self.job.axes[axis].strides[array].is_zero();
        let widest =
            face.across.iter().filter(|one| is_across(&one.axis)).max_by_key(|one| one.rows);
        [along, widest.map(|one| one.axis).or(self.tile.loops().into_iter().rfind(is_across))]
    }

    /// Levels are sorted by this, so that a row of tiles is a box.
    pub(super) fn rank_for_fetching(&self, axis: usize) -> usize {
        let sides = self.sides_of_a_box();
        sides.iter().position(|&side| side == Some(axis)).map_or(0, |place| sides.len() - place)
    }

    /// The axes of the innermost level, and of the one round it.
    fn inner_axes(&self) -> [Option<usize>; 2] {
        let mut loops = self.tile.loops();
        loops.sort_by_key(|&axis| self.rank_for_fetching(axis));
        [loops.pop(), loops.pop()]
    }

    /// Whether the boxes of several rows of tiles are one box.
    fn has_boxes_that_join(&self, prefetch: Prefetch) -> bool {
        let ([along, across], [inner, outer]) = (self.sides_of_a_box(), self.inner_axes());
        let is_flat = across.is_none_or(|axis| self.tile.extents[axis] == 1);
        self.variant.strands.is_some()
            || inner == along && (is_flat || outer == across && prefetch.sources == 1)
    }

    /// For each source, in the row of tiles at `starts`.
    fn footprints(
        &self,
        builder: &mut Builder,
        prefetch: Prefetch,
        patch: &Patch,
        starts: &[ValueId],
    ) -> Vec<Footprint> {
        let (width, steps) =
            (patch.innermost().count, &patch.rows().expect("a pass has rows").steps);
        let [mut along, mut across] = self.sides_of_a_box();
        let mut columns = width.into();
        let mut rows = Expr::from(1);
        if let Some(strands) = &self.variant.strands {
            (along, across) = (Some(strands.axis), None);
        } else {
            let [inner, _] = self.inner_axes();
            let indices = |axis: Option<usize>| {
                axis.map_or(1.into(), |own| {
                    patch.present[own] * if axis == inner { width.into() } else { Expr::from(1) }
                })
            };
            (columns, rows) = (indices(along), indices(across));
            across = across.filter(|&axis| self.tile.extents[axis] > 1 || inner == Some(axis));
        }
        let footprint = |(array, row): (usize, usize)| {
            let mut first = Expr::from(self.row_start(builder, array, starts[array], row));
            let mut unit = Expr::from(self.job.arrays[array].record_bytes);
            if let Some((axis, last)) = along.zip(self.tile.faces[array].run.last()) {
                let stride = &self.job.axes[axis].strides[array];
                unit = term(builder, &stride.magnitude());
                if stride.is_backwards() {
                    first = first + (columns.clone() - last.count) * term(builder, stride);
                }
            }
            let row_bytes =
                (columns.clone() * unit).at_most(Machine::MOST_FETCHED_BYTES / prefetch.sources);
            let stride =
                across.map_or(steps[array].into(), |axis| self.stride(builder, axis, array));
            let [first, row_bytes, rows, stride] =
                [first, row_bytes, rows.clone(), stride].map(|part| builder.value(part));
            Footprint { first, row_bytes, rows, stride, step: steps[array] }
        };
        sources(self.variant).into_iter().map(footprint).collect()
    }

    /// The loop over the rows of a pass, which has records.
    pub(super) fn each_row_fetching(
        &self,
        builder: &mut Builder,
        prefetch: Prefetch,
        scope: &Scope,
        patch: &Patch,
        trip: Trip,
    ) {
        let rows = patch.rows().expect("a pass has rows");
        let joins = self.has_boxes_that_join(prefetch);
        // A step's rows are a power of two: the step over the width, which is rounded up to one.
        let bits =
            Expr::from(32) - Expr::Apply(Scalar::LeadingZeros, vec![patch.innermost().count - 1]);
        let within_a_step =
            builder.value(if joins { Expr::from(prefetch.step - 1) >> bits } else { 0.into() });
        let step_rows = builder.value(within_a_step + 1);
        let rows_in = |steps: usize| if joins { step_rows * steps } else { 1.into() };

        // The first step's own fetch is the third.
        let footprints =
            self.footprints(builder, prefetch, patch, &patch.starts).into_iter().enumerate();
        for (source, footprint) in
            footprints.skip(prefetch.sources.saturating_sub(Machine::MOST_PENDING_FETCHES - 1))
        {
            footprint.fetch(builder, rows_in(source + 1).at_most(rows.count), true);
        }
        let mut versions = self.variant.versions.iter();
        let number = versions.position(|own| own.scope == *scope).expect("it is the variant's");
        // The rows that are done; and the source whose turn it is, if there are several.
        let progress = vec![builder.value(0); 1 + usize::from(prefetch.sources > 1)];
        self.walk(scope).carrying(
            builder,
            rows,
            &patch.starts,
            &progress,
            |builder, starts, progress| {
                let (done, turn) = (progress[0], &progress[1..]);
                let left =
                    builder.value((done & within_a_step).equals(0).select(rows.count - done, 0));
                let is_due = self.shortcut("fetches", number, left.above(step_rows));
                let turn = builder.update_when(is_due, turn, |builder, turn| {
                    let footprints = self.footprints(builder, prefetch, patch, starts);
                    let mut next =
                        Footprint::whose_turn(builder, &footprints, turn.first().copied());
                    next.first = builder.value(next.first + step_rows * next.step);
                    next.fetch(
                        builder,
                        (left - step_rows).at_most(rows_in(prefetch.sources)),
                        false,
                    );
                    let after =
                        |&turn: &ValueId| turn.equals(prefetch.sources - 1).select(0, turn + 1);
                    turn.iter().map(|turn| builder.value(after(turn))).collect()
                });
                (trip(builder, starts), [vec![builder.value(done + 1)], turn].concat())
            },
        );
    }
}

impl Footprint {
    fn whose_turn(builder: &mut Builder, all: &[Footprint], turn: Option<ValueId>) -> Footprint {
        let mut chosen = |field: fn(&Footprint) -> ValueId| {
            let others = all.iter().enumerate().skip(1).cartesian_product(turn);
            builder.value(
                others.fold(Expr::from(field(&all[0])), |before, ((source, own), turn)| {
                    turn.equals(source).select(field(own), before)
                }),
            )
        };
        Footprint {
            first: chosen(|own| own.first),
            row_bytes: chosen(|own| own.row_bytes),
            rows: chosen(|own| own.rows),
            stride: chosen(|own| own.stride),
            step: chosen(|own| own.step),
        }
    }

    /// Asks for so many `times` its rows; or for the first alone, if the stride is zero or too long.
    fn fetch(&self, builder: &mut Builder, times: Expr, is_cold: bool) {
        let magnitude = builder.scalar(Scalar::Magnitude, &[self.stride]);
        let is_unfit = builder.value((magnitude - 1).above(LONGEST_STRIDE - 1));
        let stride = builder.value(is_unfit.select(self.row_bytes, magnitude));
        let rows = builder.value(is_unfit.select(1, times * self.rows));
        // A fetch runs upwards, so with a negative stride it starts at the last row.
        let lowest = builder.value(self.first.at_most(self.first + (rows - 1) * self.stride));
        let size = builder.value(rows + self.row_bytes * (1 << 16));
        let [low, high] = [(); 2].map(|()| builder.fresh(Bank::Scalar, Role::Other));
        builder.emit(Action::Combine, &[low, high], &[size, stride]);
        builder.emit(Action::Prefetch { is_cold }, &[], &[lowest, low, high]);
    }
}
