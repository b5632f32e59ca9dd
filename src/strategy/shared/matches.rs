//! Plans of one instruction.

use itertools::Itertools;

use crate::isa::Op;
use crate::matching::{Match, Moves};
use crate::strategy::{Attempt, OrStop, Outcome, applies};

/// Offers the plan that consists of `found`.
pub fn offer(attempt: &Attempt, found: &Match) -> Outcome {
    let (mut draft, wants) = (attempt.draft(0)?, attempt.goal.wants.iter().collect_vec());
    let results = found.push(&mut draft.stack, attempt.inputs, &wants);
    draft.offer(results[..wants.len()].to_vec())
}

/// Offers each of `ops` that gives the whole goal, of one or two outputs, by itself.
pub fn offer_moves(attempt: &Attempt, ops: &[Op]) -> Outcome {
    let goal = attempt.goal;
    applies(goal.lower_bound == 1)?;
    let mut left = ops.to_vec();
    let offer_once = |found: Match| {
        if left.contains(&found.op()) && offer(attempt, &found).is_ok() {
            left.retain(|&op| op != found.op());
        }
    };
    match goal.pair() {
        Some(wants) => Moves::of(goal.len).pair_matches(wants).for_each(offer_once),
        None => Moves::of(goal.len).matches(goal.single().or_stop()?).for_each(offer_once),
    }
    Ok(())
}
