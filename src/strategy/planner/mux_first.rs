//! Sorts bytes into the right register while their lanes do not collide, and only then moves them.
//! An odd stride never collides, so a split is a vswap network and one pass for each output. In the
//! smaller goal, each output reads fewer sources.
//!
//! ```text
//! a0 a3 b2 c1   (stride 3)   =   a pass over a0 c1 b2 a3, which is two vmuxes
//! ```

use crate::bytes::{self, Byte, LaneSet, MAX_LANES};
use crate::route::crossbar::Choices;
use crate::strategy::{Attempt, lanewise};

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    let (mut sorted, mut wants): (Vec<Choices>, _) = (Vec::new(), Vec::new());
    let mut muxes = 0;
    for (want, reads) in goal.wants.iter().zip(&goal.reads) {
        let mut lanes = vec![LaneSet::default(); goal.sources];
        bytes::demands(want).for_each(|(_, source, from)| lanes[source].insert(from));
        // Each source joins the first of this output's vectors in which its lanes are free.
        let mut groups: Vec<(LaneSet, Choices)> = Vec::new();
        let mut group_of = vec![0; goal.sources];
        for &source in reads {
            let fitting = groups.iter().position(|(taken, _)| !taken.meets(lanes[source]));
            group_of[source] = fitting.unwrap_or(groups.len());
            if fitting.is_none() {
                groups.push((LaneSet::default(), [None; MAX_LANES]));
            }
            let (taken, choices) = &mut groups[group_of[source]];
            *taken = *taken | lanes[source];
            lanes[source].iter().for_each(|lane| choices[lane] = Some(source as u16));
        }
        // An output that still has many sources gains little, and is slow to solve.
        if groups.len() > attempt.limits.effort.pick([2, 2, 4]) {
            return None;
        }
        muxes += reads.len() - groups.len();
        let places: Vec<usize> =
            groups.iter().map(|(_, choices)| share(&mut sorted, choices)).collect();
        if sorted.len() > Byte::MAX_SOURCES {
            return None;
        }
        wants.push(bytes::relocated(want, |source, from| Byte::of(places[group_of[source]], from)));
    }
    let mut draft = attempt.draft(muxes.min(goal.sources).div_ceil(2)).filter(|_| muxes > 0)?;
    let sources = lanewise::push(&mut draft.stack, attempt.inputs, &sorted);
    let outputs = draft.solve(&sources, &wants)?;
    draft.offer(outputs)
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
