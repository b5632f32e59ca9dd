//! Plans of one instruction.

use itertools::Itertools;

use crate::machine::{Op, OpSet};
use crate::selector::matching::Match;
use crate::selector::strategy::{Attempt, Outcome, applies};

/// Offers the plan that consists of `found`.
pub fn offer(attempt: &Attempt, found: &Match) -> Outcome {
    let (mut draft, wants) = (attempt.draft(0)?, attempt.goal.wants.iter().collect_vec());
    let results = found.push(&mut draft.stack, attempt.inputs, &wants);
    draft.offer(results[..wants.len()].to_vec())
}

/// Offers each of `ops` that gives the whole goal, of one or two outputs, by itself.
pub fn offer_moves(attempt: &Attempt, ops: &[Op]) -> Outcome {
    applies(attempt.goal.lower_bound == 1)?;
    let mut offered = OpSet::default();
    for found in attempt.goal.moves().iter().filter(|found| ops.contains(&found.op())) {
        if !offered.contains(found.op()) && offer(attempt, found).is_ok() {
            offered = offered.union([found.op()].into_iter().collect());
        }
    }
    Ok(())
}
