//! Squeezes the bytes in use of two sources into one vector, with any instruction that keeps them
//! all: vmux, valign, vpack, half of a vshuff. The smaller goal has one source fewer.
//!
//! ```text
//! a7 b0 a6 b1 a5 b2 _ _   =   a shuffle of valign(b, a, #5)
//! ```

use itertools::Itertools;

use crate::selector::matching::gather::{self, Gathering};
use crate::selector::strategy::shared::shuffles::is_one_op;
use crate::selector::strategy::{Attempt, OrStop, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies((2..=4).contains(&goal.sources) && goal.wants.len() <= 8)?;
    attempt.affords(goal.sources)?;
    let gathering = choose(attempt).or_stop()?;
    let mut draft = attempt.draft(1)?;
    let mut sources = attempt.inputs.to_vec();
    sources[gathering.sources[0]] = gathering.push(&mut draft.stack, attempt.inputs);
    let outputs = draft
        .solve(&sources, &goal.wants.iter().map(|want| gathering.rewrite(want)).collect_vec())?;
    draft.offer(outputs)
}

/// The first gathering after which every output is one instruction, and otherwise the first of all.
fn choose(attempt: &Attempt) -> Option<Gathering> {
    let (goal, allowed) = (attempt.goal, attempt.context.machine.ops);
    let needed = (0..goal.sources).map(|source| goal.lanes_read(source)).collect_vec();
    let pairs = (0..goal.sources)
        .array_combinations()
        .filter(|&[a, b]| needed[a].count() + needed[b].count() <= goal.len);
    let mut gatherings = pairs
        .flat_map(|[a, b]| gather::gatherings([a, b], [needed[a], needed[b]], goal.len, allowed));
    let finishes = |gathering: &Gathering| {
        attempt.count_steps(1);
        goal.wants.iter().all(|want| is_one_op(attempt, &gathering.rewrite(want)))
    };
    let first = gatherings.next()?;
    if goal.sources > 2 || finishes(&first) {
        return Some(first);
    }
    let finishing = gatherings.by_ref().take(attempt.budget().gatherings - 1).find(finishes);
    if finishing.is_none() && gatherings.next().is_some() {
        attempt.ran_out_of(|budget| budget.gatherings);
    }
    finishing.or(Some(first))
}
