//! Regroups a goal into pairs: outputs that read the same sources are solved together, and apart
//! from the others. The smaller goals have fewer outputs.
//!
//! ```text
//! a0 c0 a1 c1 | a2 c2 a3 c3 | c1 c2 c3 d0   =   a goal over a and c, and one over c and d
//! ```

use itertools::Itertools;

use crate::selector::strategy::shared::groups;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    let order = (0..goal.wants.len()).sorted_by_key(|&output| &goal.reads[output]).collect_vec();
    let groups =
        order.chunk_by(|&a, &b| goal.reads[a] == goal.reads[b]).map(<[_]>::to_vec).collect_vec();
    applies(groups.len() > 1 && groups.len() < order.len())?;
    let mut draft = attempt.draft(0)?;
    let values = draft.solve_each(attempt.inputs, groups::wants(goal, &groups))?;
    draft.offer(groups::in_order(&groups, values))
}
