//! The loops over the tiles of a patch, and their order.

use itertools::{Itertools, izip};

use super::Nest;
use super::patches::Patch;
use super::ports::{Place, TilePorts};
use crate::codegen::func::{Builder, Expr, Repeat, ValueId};
use crate::codegen::lower;
use crate::planner::plan::{Scope, Version};
use crate::planner::tile::SMALL_TILE;

/// An innermost loop of so many trips hides its ends, which take about as many cycles.
const LONG_LOOP: usize = 16;
/// With no more rows, an array can keep a mask for each throughout a loop.
const FEW_ROWS: usize = 4;

/// One loop.
#[derive(Clone)]
pub struct Level {
    pub count: ValueId,
    /// The count is known to be so much or more, which is not zero.
    pub least: usize,
    /// On each track.
    pub steps: Vec<ValueId>,
}

/// Where a trip has left the pointer of an array. Going on from there saves a register for its start.
#[derive(Clone, Copy)]
pub struct Moved {
    pub track: usize,
    pub pointer: ValueId,
    /// How far that is from the start, which is the same in every trip.
    pub bytes: ValueId,
}

/// What a loop does at the starts of each trip.
pub type Trip<'t> = &'t dyn Fn(&mut Builder, &[ValueId]) -> Vec<Moved>;

impl Nest<'_> {
    /// The ends of a loop are little beside a large tile, and a prefetch needs the inputs' order.
    pub(super) fn sorts_its_loops(&self) -> bool {
        let levels = self.tile.loops().len() - usize::from(self.variant.strands.is_some());
        self.prefetch.is_none() && self.tile.most_vectors() <= 2 * SMALL_TILE && levels > 1
    }

    /// With its levels in the order in which they are best run, and rows that have no gaps joined.
    pub(super) fn ordered(&self, builder: &mut Builder, mut patch: Patch) -> Patch {
        if self.variant.strands.is_some() {
            self.join_packed_rows(builder, &mut patch);
        } else if self.prefetch.is_some() {
            let levels = self.tile.loops().into_iter().zip(patch.levels);
            patch.levels = levels
                .sorted_by_key(|(axis, _)| self.rank_for_fetching(*axis))
                .map(|own| own.1)
                .collect();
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
        self.tile
            .loops()
            .into_iter()
            .rev()
            .nth(1)
            .filter(|_| self.variant.strands.as_ref().is_some_and(|own| own.are_free))
    }

    fn joins_rows(&self) -> bool {
        self.joined_axis().is_some()
    }

    /// If no array has a gap between its rows, they are one long row.
    fn join_packed_rows(&self, builder: &mut Builder, patch: &mut Patch) {
        if let ([.., rows, records], true) = (&mut patch.levels[..], self.joins_rows()) {
            let gaps = self
                .job
                .accessed()
                .map(|(track, _)| rows.steps[track] - records.count * records.steps[track]);
            let is_packed = builder.value(Expr::any_bits(gaps).equals(0));
            records.count =
                builder.value(is_packed.select(records.count * rows.count, records.count));
            rows.count = builder.value(is_packed.select(1, rows.count));
            patch.height = rows.count;
        }
    }

    /// The tracks on which a loop must know where it is.
    fn tracks(&self, scope: &Scope) -> Vec<usize> {
        let padded = self
            .job
            .padded()
            .map(|own| own.0)
            .filter(|&track| scope.pads && self.tile.moves_in_padding(track));
        self.job.accessed().map(|own| own.0).chain(padded).collect()
    }

    /// Runs `trip` at each point of `levels`.
    pub(super) fn repeat_all(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        levels: &[Level],
        starts: &[ValueId],
        trip: Trip,
    ) {
        match levels {
            [] => drop(trip(builder, starts)),
            [level, within @ ..] => self.repeat(
                builder,
                scope,
                level.named("rows"),
                level,
                starts,
                &[],
                |builder, starts, _| {
                    if within.is_empty() {
                        return (trip(builder, starts), Vec::new());
                    }
                    self.repeat_all(builder, scope, within, starts, trip);
                    Default::default()
                },
            ),
        }
    }

    /// Runs `trip` at each point of all levels but the innermost, with the prefetches if there are any.
    pub(super) fn each_row(
        &self,
        builder: &mut Builder,
        version: &Version,
        patch: &Patch,
        trip: Trip,
    ) {
        let scope = &version.scope;
        // The start of a tile that meets padding may lie outside the input.
        match (&patch.levels[..], self.prefetch.filter(|_| !scope.pads)) {
            ([outer @ .., _, _], Some(prefetch)) => {
                self.repeat_all(builder, scope, outer, &patch.starts, &|builder, starts| {
                    self.each_row_fetching(
                        builder,
                        prefetch,
                        version,
                        &Patch { starts: starts.into(), ..patch.clone() },
                        trip,
                    );
                    Vec::new()
                })
            }
            (levels, _) => self.repeat_all(
                builder,
                scope,
                &levels[..levels.len().saturating_sub(1)],
                &patch.starts,
                trip,
            ),
        }
    }

    /// One loop. `trip` is also given `more` variables, and returns their next values.
    #[expect(clippy::too_many_arguments, reason = "the callers share no part of them")]
    pub(super) fn repeat(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        repeat: Repeat,
        level: &Level,
        starts: &[ValueId],
        more: &[ValueId],
        trip: impl FnOnce(&mut Builder, &[ValueId], &[ValueId]) -> (Vec<Moved>, Vec<ValueId>),
    ) {
        let tracks = self.tracks(scope);
        let initial =
            tracks.iter().map(|&track| starts[track]).chain(more.iter().copied()).collect_vec();
        builder.repeat(repeat, &initial, |builder, current| {
            let mut starts = starts.to_vec();
            izip!(&tracks, current).for_each(|(&track, &start)| starts[track] = start);
            let (moved, more) = trip(builder, &starts, &current[tracks.len()..]);
            let next = |&track: &usize| match moved.iter().find(|own| own.track == track) {
                Some(own) => builder.value(own.pointer + (level.steps[track] - own.bytes)),
                None => builder.value(starts[track] + level.steps[track]),
            };
            tracks.iter().map(next).chain(more).collect()
        });
    }

    /// Converts a patch whose tiles have nothing to do with each other.
    pub(super) fn across_rows(&self, builder: &mut Builder, version: &Version, patch: &Patch) {
        let Version { scope, body } = version;
        let tile = |builder: &mut Builder, starts: &[ValueId], same_low_bits| {
            let place = Place { starts, present: &patch.present, same_low_bits };
            lower::perform(builder, &body.sequence, &mut TilePorts::new(self, version, place));
        };
        let Some(level) = patch.levels.last() else {
            return tile(builder, &patch.starts, Vec::new());
        };
        self.each_row(builder, version, patch, &|builder, starts| {
            let keeps_its_alignment = |(track, &start): (usize, &ValueId)| {
                let step = builder.known(level.steps[track])? as usize;
                (step.is_multiple_of(builder.func.len)
                    && self.tile.faces.get(track)?.rows <= FEW_ROWS)
                    .then_some(start)
            };
            let same_low_bits = starts.iter().enumerate().map(keeps_its_alignment).collect();
            let repeat = Repeat {
                scheduling: body.scheduling.clone(),
                ..level.named(self.name.unwrap_or(scope.name()))
            };
            self.repeat(builder, scope, repeat, level, starts, &[], |builder, starts, _| {
                tile(builder, starts, same_low_bits);
                Default::default()
            });
            Vec::new()
        });
    }
}

impl Level {
    pub fn named(&self, name: &'static str) -> Repeat {
        Repeat { least: self.least, ..Repeat::new(name, self.count) }
    }
}

/// Exchanges the innermost loop, if it is short, with the longest of the others.
fn move_a_long_loop_inside(builder: &mut Builder, levels: &mut [Level]) {
    let [outer @ .., inner] = levels else { return };
    for other in outer.iter_mut().rev() {
        let is_longer = builder.value(other.count.at_most(LONG_LOOP).above(inner.count));
        for (one, another) in
            izip!(&mut inner.steps, &mut other.steps).chain([(&mut inner.count, &mut other.count)])
        {
            (*one, *another) = (
                builder.value(is_longer.select(*another, *one)),
                builder.value(is_longer.select(*one, *another)),
            );
        }
    }
}
