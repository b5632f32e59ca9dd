//! Sorts bytes into the right register while their lanes do not collide, and only then moves them.
//! An odd stride never collides, so a split is a vswap network and one pass for each output. In the
//! smaller goal, each output reads fewer sources.
//!
//! ```text
//! a0 a3 b2 c1   (stride 3)   =   a pass over a0 c1 b2 a3, which is two vmuxes
//! ```

use crate::effort::Effort;
use crate::selector::route::crossbar::Choices;
use crate::selector::strategy::shared::lanewise;
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, Byte, LaneSet, MAX_LANES, Vector};

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies(goal.sources > 1)?;
    let (mut sorted, mut wants, mut muxes) = (Vec::<Choices>::new(), Vec::new(), 0);
    for (want, reads) in goal.wants.iter().zip(&goal.reads) {
        let (groups, group_of) = groups(want, reads, goal.sources);
        // An output that still has many sources gains little, and is slow to solve.
        applies(groups.len() <= Effort::Max.budget().sorted_sources)?;
        if groups.len() > attempt.budget().sorted_sources {
            return Err(attempt.ran_out_of(|budget| budget.sorted_sources));
        }
        muxes += reads.len() - groups.len();
        let places: Vec<usize> = groups.iter().map(|choices| share(&mut sorted, choices)).collect();
        applies(sorted.len() <= Byte::MAX_SOURCES)?;
        wants.push(bytes::relocated(want, |source, from| Byte::of(places[group_of[source]], from)));
    }
    applies(muxes > 0)?;
    let mut draft = attempt.draft(muxes.min(goal.sources).div_ceil(2))?;
    let sources = lanewise::push(&mut draft.stack, attempt.inputs, &sorted);
    let outputs = draft.solve(&sources, &wants)?;
    draft.offer(outputs)
}

/// The vectors into which an output's bytes are sorted, and the one for each source. A source joins
/// the first in which its lanes are free.
fn groups(want: &Vector, reads: &[usize], sources: usize) -> (Vec<Choices>, Vec<usize>) {
    let mut lanes = vec![LaneSet::default(); sources];
    bytes::demands(want).for_each(|(_, source, from)| lanes[source].insert(from));
    let (mut taken, mut groups, mut group_of) =
        (Vec::<LaneSet>::new(), Vec::new(), vec![0; sources]);
    for &source in reads {
        let group =
            taken.iter().position(|taken| !taken.meets(lanes[source])).unwrap_or(taken.len());
        if group == taken.len() {
            taken.push(LaneSet::default());
            groups.push([None; MAX_LANES]);
        }
        (taken[group], group_of[source]) = (taken[group] | lanes[source], group);
        lanes[source].iter().for_each(|lane| groups[group][lane] = Some(source as u16));
    }
    (groups, group_of)
}

/// The place of a vector that makes these choices: an earlier one, if it can serve as well.
fn share(sorted: &mut Vec<Choices>, choices: &Choices) -> usize {
    let agree = |other: &Choices| {
        choices.iter().zip(other).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    };
    let wires = |choices: &Choices| {
        choices.iter().flatten().fold(0u128, |set, &wire| set | 1 << (wire % 128))
    };
    let own = wires(choices);
    let Some(place) = sorted.iter().position(|other| agree(other) && wires(other) == own) else {
        sorted.push(*choices);
        return sorted.len() - 1;
    };
    sorted[place].iter_mut().zip(choices).for_each(|(kept, added)| *kept = kept.or(*added));
    place
}
