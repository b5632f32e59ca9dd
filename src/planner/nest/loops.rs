//! The loops over the tiles of a patch, and their order.

use itertools::{Itertools, izip};

use super::Nest;
use super::patches::Patch;
use super::ports::{Place, TilePorts};
use super::walk::{Level, Trip, Walk};
use crate::codegen::func::{Builder, Expr, ValueId};
use crate::codegen::lower;
use crate::planner::plan::{Scope, Version};
use crate::planner::tile::SMALL_TILE;

/// An innermost loop of so many trips hides its ends, which take about as many cycles.
const LONG_LOOP: usize = 16;
/// With no more rows, an array can keep a mask for each throughout a loop.
const FEW_ROWS: usize = 4;

impl Nest<'_> {
    /// The ends of a loop are little beside a large tile, and a prefetch needs the inputs' order.
    pub(super) fn sorts_its_loops(&self) -> bool {
        let levels = self.tile.loops().len() - usize::from(self.variant.strands.is_some());
        self.prefetch.is_none() && self.tile.most_vectors() <= 2 * SMALL_TILE && levels > 1
    }

    /// With its levels in the order in which they are best run, and rows that have no gaps joined.
    pub(super) fn ordered(&self, builder: &mut Builder, mut patch: Patch) -> Patch {
        self.join_packed_rows(builder, &mut patch);
        if self.prefetch.is_some() && !self.joins_rows() {
            let levels = self.tile.loops().into_iter().zip(patch.levels);
            let levels = levels.sorted_by_key(|(axis, _)| self.rank_for_fetching(*axis));
            patch.levels = levels.map(|own| own.1).collect();
        }
        if self.sorts_its_loops() && !self.joins_rows() {
            let walked = self.variant.strands.as_ref().and_then(|_| patch.levels.pop());
            patch.levels.retain(|level| builder.known(level.count) != Some(1));
            move_a_long_loop_inside(builder, &mut patch.levels);
            patch.levels.extend(walked);
        }
        patch
    }

    /// The axis of the rows, if a call may turn out to have no gaps between them.
    pub(super) fn joined_axis(&self) -> Option<usize> {
        self.variant.strands.as_ref().filter(|strands| strands.are_free)?;
        self.tile.loops().into_iter().rev().nth(1)
    }

    fn joins_rows(&self) -> bool {
        self.joined_axis().is_some()
    }

    /// If no array has a gap between its rows, they are one long row.
    fn join_packed_rows(&self, builder: &mut Builder, patch: &mut Patch) {
        if let ([.., rows, records], true) = (&mut patch.levels[..], self.joins_rows()) {
            let gap = |track: usize| rows.steps[track] - records.count * records.steps[track];
            let gaps = self.job.accessed().map(|own| gap(own.0));
            let is_packed = builder.value(Expr::any_bits(gaps).equals(0));
            records.count =
                builder.value(is_packed.select(records.count * rows.count, records.count));
            rows.count = builder.value(is_packed.select(1, rows.count));
            patch.height = rows.count;
        }
    }

    pub(super) fn walk(&self, scope: &Scope) -> Walk {
        let matters = |&track: &usize| scope.pads && self.tile.moves_in_padding(track);
        let padded = self.job.padded().map(|own| own.0).filter(matters);
        Walk { tracks: self.job.accessed().map(|own| own.0).chain(padded).collect() }
    }

    /// Runs `trip` at each point of all levels but the innermost.
    pub(super) fn each_row(&self, builder: &mut Builder, scope: &Scope, patch: &Patch, trip: Trip) {
        self.walk(scope).each(
            builder,
            &patch.levels[..patch.levels.len() - 1],
            &patch.starts,
            trip,
        );
    }

    /// Converts a patch whose tiles have nothing to do with each other.
    pub(super) fn across_rows(&self, builder: &mut Builder, version: &Version, patch: &Patch) {
        self.each_step(builder, &version.scope, patch, &|builder, step| {
            let mut step = step.clone();
            if self.prefetch.is_some() && self.tile.most_vectors() < SMALL_TILE {
                move_a_long_loop_inside(builder, &mut step.levels);
            }
            self.each_tile(builder, version, &step);
        });
    }

    fn each_tile(&self, builder: &mut Builder, version: &Version, patch: &Patch) {
        let Version { scope, body } = version;
        let tile = |builder: &mut Builder, starts: &[ValueId], same_low_bits: &[_]| {
            let place = Place { starts, present: &patch.present, same_low_bits };
            lower::perform(builder, &body.sequence, &mut TilePorts::new(self, version, place));
            Vec::new()
        };
        let Some(level) = patch.levels.last() else {
            return drop(tile(builder, &patch.starts, &[]));
        };
        let name = self.name.unwrap_or(scope.name());
        let level = [Level { name, scheduling: body.scheduling.clone(), ..level.clone() }];
        self.each_row(builder, scope, patch, &|builder, starts| {
            let if_it_stays = |(track, &start): (usize, &ValueId)| {
                let step = builder.known(level[0].steps[track])? as usize;
                let has_few_rows = self.tile.faces.get(track)?.rows <= FEW_ROWS;
                (has_few_rows && step.is_multiple_of(builder.func.len)).then_some(start)
            };
            let low_bits = starts.iter().enumerate().map(if_it_stays).collect_vec();
            let trip: Trip = &|builder, starts| tile(builder, starts, &low_bits);
            self.walk(scope).each(builder, &level, starts, trip);
            Vec::new()
        });
    }
}

/// Exchanges the innermost loop, if it is short, with the longest of the others.
fn move_a_long_loop_inside(builder: &mut Builder, levels: &mut [Level]) {
    let [outer @ .., inner] = levels else { return };
    for other in outer.iter_mut().rev() {
        let is_longer = builder.value(other.count.at_most(LONG_LOOP).above(inner.count));
        let counts = [(&mut inner.count, &mut other.count)];
        for (one, another) in izip!(&mut inner.steps, &mut other.steps).chain(counts) {
            let exchanged = [is_longer.select(*another, *one), is_longer.select(*one, *another)];
            [*one, *another] = exchanged.map(|value| builder.value(value));
        }
    }
}
