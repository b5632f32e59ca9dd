//! One vector to one, in one pass through a delta network.
//!
//! ```text
//! a7 a6 a5 a4 a3 a2 a1 a0   =   vdelta(a)
//! ```

use crate::selector::matching::passes;
use crate::selector::strategy::shared::matches;
use crate::selector::strategy::{Attempt, OrStop, Outcome};

pub fn run(attempt: &Attempt) -> Outcome {
    let want = attempt.goal.single().filter(|_| attempt.goal.lower_bound == 1).or_stop()?;
    matches::offer(attempt, &passes::one(want, attempt.context.machine.ops).or_stop()?)
}
