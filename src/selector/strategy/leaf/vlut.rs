//! One table look-up, for bytes that all lie in one quarter of a source. It gives zeros for nothing.
//!
//! ```text
//! a2 0 a0 a0 0 0 a2 a0   =   vlut32(evens of a)
//! ```

use crate::selector::matching::lookup;
use crate::selector::strategy::shared::matches;
use crate::selector::strategy::{Attempt, OrStop, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, allowed) = (attempt.goal, attempt.context.machine.ops);
    applies(goal.lower_bound == 1)?;
    let found = match goal.pair() {
        Some(wants) => lookup::one_pair(wants, goal.len, allowed),
        None => lookup::one(goal.single().or_stop()?, goal.len, allowed),
    };
    matches::offer(attempt, &found.or_stop()?)
}
