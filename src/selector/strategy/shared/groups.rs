//! Solving groups of outputs apart.

use itertools::Itertools;

use crate::selector::goal::Goal;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, Outcome};
use crate::shuffle::bytes::Vector;

/// For groups that share no source.
pub fn offer_parts(attempt: &Attempt, groups: &[Vec<usize>]) -> Outcome {
    let mut draft = attempt.draft(0)?;
    let values = draft.solve_parts(attempt.inputs, wants(attempt.goal, groups))?;
    draft.offer(in_order(groups, values))
}

pub fn wants(goal: &Goal, groups: &[Vec<usize>]) -> Vec<Vec<Vector>> {
    groups.iter().map(|group| group.iter().map(|&output| goal.wants[output]).collect()).collect()
}

/// `values`, which are in the order of the groups, in that of the outputs.
pub fn in_order(groups: &[Vec<usize>], values: Vec<OpRef>) -> Vec<OpRef> {
    groups.iter().flatten().zip(values).sorted_unstable().map(|(_, value)| value).collect()
}
