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
//!
//! A fetch has no stride of 64 KB or more. Rows that lie so *far* apart are taken one at a time, and those of a tile
//! take turns as sources do.

use itertools::{Itertools, izip};

use super::patches::Patch;
use super::walk::Level;
use super::{Nest, term};
use crate::codegen::func::{Builder, Expr, Repeat, ValueId};
use crate::machine::Machine;
use crate::planner::footprint::{Footprint, is_far};
use crate::planner::plan::{Scope, Variant};
use crate::planner::tile::Strands;
use crate::shuffle::job::Term;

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
        // To the nearest power of two.
        let step =
            1 << within_a_fetch.min(distance * 3 / 2 / sizes.iter().sum::<usize>()).max(1).ilog2();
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
        if let Some(stride) = self.stride_that_may_be_far(builder, prefetch, &patch) {
            let (at, is_far) = (patch.levels.len() - 2, is_far(stride));
            let rows = patch.levels[at].clone();
            patch.levels[at].count = builder.value(is_far.clone().select(1, rows.count));
            patch
                .levels
                .insert(at, Level { count: builder.value(is_far.select(rows.count, 1)), ..rows });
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

    /// The longest between the rows of a fetch, unless a step of one row would do.
    fn stride_that_may_be_far(
        &self,
        builder: &mut Builder,
        prefetch: Prefetch,
        patch: &Patch,
    ) -> Option<Expr> {
        let footprints = self.footprints(builder, prefetch, patch, &patch.starts);
        let is_one_run = prefetch.sources == 1 && builder.known(footprints[0].rows) == Some(1);
        let longest = footprints
            .iter()
            .map(|own| Expr::from(own.stride).magnitude())
            .reduce(Expr::at_least)?;
        let is_far = builder.value(is_far(longest.clone()));
        (!is_one_run && builder.known(is_far) != Some(0)).then_some(longest)
    }

    /// The axes along and across the rows of the first input, which a box has for its sides.
    fn sides_of_a_box(&self) -> [Option<usize>; 2] {
        let (array, _) = self.job.accessed().next().expect("an input");
        let face = &self.tile.faces[array];
        let along = face.run.last().map(|last| last.axis);
        let is_across =
            |&axis: &usize| Some(axis) != along && !self.job.axes[axis].strides[array].is_zero();
        let depth = |&axis: &usize| self.job.axes[axis].depths[0];
        let widest =
            face.across.iter().filter(|one| is_across(&one.axis)).max_by_key(|one| one.count);
        [
            along,
            widest.map(|one| one.axis).or(self
                .tile
                .loops()
                .into_iter()
                .filter(is_across)
                .max_by_key(depth)),
        ]
    }

    /// Levels are sorted by this, so that a row of tiles is a box, and the boxes come in the inputs' order.
    pub(super) fn rank_for_fetching(&self, axis: usize) -> (usize, usize) {
        let sides = self
            .variant
            .strands
            .as_ref()
            .map_or(self.sides_of_a_box(), |strands| [Some(strands.axis), None]);
        let side = sides
            .iter()
            .position(|&side| side == Some(axis))
            .map_or(0, |place| sides.len() - place);
        let is_read_again = self.job.axes[axis].strides[0].is_zero();
        (side, if is_read_again { 0 } else { self.job.axes[axis].depths[0] })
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
            Footprint {
                first,
                row_bytes,
                rows,
                stride,
                step: steps[array],
                runs_upwards: self.job.runs_upwards(array),
            }
        };
        sources(self.variant).into_iter().map(footprint).collect()
    }

    /// Runs `convert` on each step of `patch`, which has records; or on all of it, if nothing is fetched.
    pub(super) fn each_step(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        patch: &Patch,
        convert: &dyn Fn(&mut Builder, &Patch),
    ) {
        // The start of a tile that meets padding may lie outside the input.
        let ([outer @ .., rows, along], Some(prefetch)) =
            (&patch.levels[..], self.prefetch.filter(|_| !scope.pads))
        else {
            return convert(builder, patch);
        };
        self.walk(scope).each(builder, outer, &patch.starts, &|builder, starts| {
            let pass = Patch {
                starts: starts.into(),
                levels: vec![rows.clone(), along.clone()],
                ..patch.clone()
            };
            self.steps(builder, prefetch, scope, &pass, convert);
            Vec::new()
        });
    }

    fn steps(
        &self,
        builder: &mut Builder,
        prefetch: Prefetch,
        scope: &Scope,
        pass: &Patch,
        convert: &dyn Fn(&mut Builder, &Patch),
    ) {
        let (rows, footprints) =
            (&pass.levels[0], self.footprints(builder, prefetch, pass, &pass.starts));
        let joins = self.has_boxes_that_join(prefetch);
        // A step's rows are a power of two: the step over the width, which is rounded up to one.
        let narrowness = prefetch.step.ilog2() as usize;
        let bits = Expr::from(narrowness)
            - Expr::from(pass.innermost().count).index_bits().at_most(narrowness);
        let bits = builder.value(if joins {
            is_far(footprints[0].stride.into()).select(0, bits)
        } else {
            0.into()
        });
        let step_rows = builder.value(Expr::from(1) << bits);
        let rows_in = |steps: usize| if joins { step_rows * steps } else { 1.into() };

        // The first step's own fetch is the third.
        let last_two = prefetch.sources.saturating_sub(Machine::MOST_PENDING_FETCHES - 1);
        for (source, footprint) in footprints.iter().enumerate().skip(last_two) {
            footprint.fetch(builder, rows_in(source + 1).at_most(rows.count), true);
        }
        let mut versions = self.variant.versions.iter();
        let number = versions.position(|own| own.scope == *scope).expect("it is the variant's");
        let moves = rows.steps.iter().map(|&step| builder.value(step << bits)).collect();
        let steps = Level {
            name: "steps",
            ..Level::new(builder.value(((rows.count - 1) >> bits) + 1), moves)
        };
        // The rows that are left; then the source whose turn it is, and the row if those lie far apart.
        let zero = builder.value(0);
        let far_rows = footprints[0].or_one_of_its_rows(builder, zero, 1.into()).2;
        let takes_turns =
            [prefetch.sources > 1, builder.known(far_rows).is_none_or(|rows| rows > 1)];
        let progress = [rows.count]
            .into_iter()
            .chain(takes_turns.iter().filter(|&&does| does).map(|_| zero))
            .collect_vec();
        self.walk(scope).carrying(
            builder,
            &steps,
            &pass.starts,
            &progress,
            |builder, starts, progress| {
                let is_due = self.shortcut("fetches", number, progress[0].above(step_rows));
                let ahead = builder.value(progress[0] - step_rows);
                let turns = builder.update_when(is_due, &progress[1..], |builder, turns| {
                    let mut turns = turns.iter().copied();
                    let [source, row] = takes_turns
                        .map(|does| does.then(|| turns.next()).flatten().unwrap_or(zero));
                    let footprints = self.footprints(builder, prefetch, pass, starts);
                    let mut next = Footprint::whose_turn(builder, &footprints, source);
                    next.first = builder.value(next.first + step_rows * next.step);
                    let (next, times, rows) =
                        next.or_one_of_its_rows(builder, row, rows_in(prefetch.sources));
                    next.fetch(builder, times.at_most(ahead), false);
                    let after = |turn: ValueId, all: Expr| all.above(turn + 1).select(turn + 1, 0);
                    let source = builder.value(after(source, prefetch.sources.into()));
                    let row = builder.value(source.equals(0).select(after(row, rows.into()), row));
                    izip!([source, row], takes_turns)
                        .filter_map(|(turn, does)| does.then_some(turn))
                        .collect()
                });
                let mut step = Patch { starts: starts.into(), ..pass.clone() };
                step.levels[0].count =
                    builder.value(if joins { progress[0].at_most(step_rows) } else { 1.into() });
                convert(builder, &step);
                (Vec::new(), [vec![ahead], turns].concat())
            },
        );
    }
}
