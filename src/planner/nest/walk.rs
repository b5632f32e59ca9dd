//! Nested loops that step a pointer, or a place in a padded dimension, on each track.

use itertools::{Itertools, izip};

use crate::codegen::func::{Builder, Repeat, Scheduling, ValueId};

/// One loop.
#[derive(Clone)]
pub struct Level {
    pub name: &'static str,
    pub count: ValueId,
    /// The count is known to be so much or more, which is not zero.
    pub least: usize,
    /// On each track.
    pub steps: Vec<ValueId>,
    pub scheduling: Scheduling,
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

pub struct Walk {
    /// Those on which a trip must know where it is.
    pub tracks: Vec<usize>,
}

impl Level {
    pub fn new(count: ValueId, steps: Vec<ValueId>) -> Level {
        Level { name: "rows", count, least: 1, steps, scheduling: Scheduling::Search }
    }
}

impl Walk {
    /// Runs `trip` at each point of `levels`.
    pub fn each(&self, builder: &mut Builder, levels: &[Level], starts: &[ValueId], trip: Trip) {
        let [level, within @ ..] = levels else { return drop(trip(builder, starts)) };
        self.carrying(builder, level, starts, &[], |builder, starts, _| {
            if within.is_empty() {
                return (trip(builder, starts), Vec::new());
            }
            self.each(builder, within, starts, trip);
            Default::default()
        });
    }

    /// One loop. `trip` is also given `more` variables, and returns their next values.
    pub fn carrying(
        &self,
        builder: &mut Builder,
        level: &Level,
        starts: &[ValueId],
        more: &[ValueId],
        trip: impl FnOnce(&mut Builder, &[ValueId], &[ValueId]) -> (Vec<Moved>, Vec<ValueId>),
    ) {
        let (Level { name, count, least, steps, scheduling }, tracks) =
            (level.clone(), &self.tracks);
        let initial = tracks.iter().map(|&track| &starts[track]).chain(more).copied().collect_vec();
        let repeat = Repeat { least, scheduling, ..Repeat::new(name, count) };
        builder.repeat(repeat, &initial, |builder, current| {
            let mut starts = starts.to_vec();
            izip!(tracks, current).for_each(|(&track, &start)| starts[track] = start);
            let (moved, more) = trip(builder, &starts, &current[tracks.len()..]);
            let next = |&track: &usize| match moved.iter().find(|own| own.track == track) {
                Some(own) => builder.value(own.pointer + (steps[track] - own.bytes)),
                None => builder.value(starts[track] + steps[track]),
            };
            tracks.iter().map(next).chain(more).collect()
        });
    }
}
