//! Two or more outputs whose bytes are all in their own lanes: vmuxes for each, or vswaps that
//! serve two at once.
//!
//! ```text
//! a0 b1 b2 a3 | b0 a1 a2 b3   =   vswap(a, b)
//! ```

use crate::selector::strategy::shared::lanewise;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() > 1 && attempt.goal.lower_bound > 0)?;
    lanewise::offer(attempt)
}
