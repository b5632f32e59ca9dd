//! Squeezes the bytes in use of two sources into one vector, with any instruction that keeps them
//! all: vmux, valign, vpack, half of a vshuff. The smaller goal has one source fewer.
//!
//! ```text
//! a7 b0 a6 b1 a5 b2 _ _   =   a shuffle of valign(b, a, #5)
//! ```

use itertools::Itertools;

use crate::matching::{self, gather};
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let (goal, allowed) = (attempt.goal, attempt.limits.machine.ops);
    if !(2..=4).contains(&goal.sources) || goal.wants.len() > 8 {
        return None;
    }
    let needed = (0..goal.sources).map(|source| goal.lanes_read(source)).collect_vec();
    let pairs = (0..goal.sources)
        .array_combinations()
        .filter(|&[a, b]| needed[a].count() + needed[b].count() <= goal.len);
    let gatherings = pairs
        .flat_map(|[a, b]| gather::gatherings([a, b], [needed[a], needed[b]], goal.len, allowed));

    // Take the first after which every output is one instruction, and otherwise the first of all.
    let mut chosen = None;
    for gathering in gatherings.take(if goal.sources == 2 {
        attempt.limits.effort.pick([12, 96, 1300])
    } else {
        1
    }) {
        let mut rewritten = goal.wants.iter().map(|want| gathering.rewrite(want));
        let finishes = rewritten.all(|want| matching::one_op(&want, goal.len, allowed).is_some());
        if finishes || chosen.is_none() {
            chosen = Some(gathering);
        }
        if finishes {
            break;
        }
    }
    let gathering = chosen?;
    let mut draft = attempt.draft(1)?;
    let mut sources = attempt.inputs.to_vec();
    sources[gathering.sources[0]] = gathering.instruction.push(&mut draft.stack, attempt.inputs)[0];
    let outputs = draft
        .solve(&sources, &goal.wants.iter().map(|want| gathering.rewrite(want)).collect_vec())?;
    draft.offer(outputs)
}
