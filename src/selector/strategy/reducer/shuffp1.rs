//! One or two vectors to two: each output by itself. The smaller goals have one output.
//!
//! ```text
//! a1 a2 a3 b0 | a2 a3 b0 b1   =   valign(b, a, #1) | valign(b, a, #2)
//! ```

use crate::selector::strategy::shared::halving;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() == 2 && attempt.goal.sources <= 2)?;
    halving::by_outputs(attempt)
}
