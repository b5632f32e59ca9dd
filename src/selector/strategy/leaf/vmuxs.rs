//! One output whose bytes are all in their own lanes: a vmux for each source after the first, and
//! a vand for zeros.
//!
//! ```text
//! a0 b1 b2 a3 0 a5 b6 a7   =   vand(vmux(a, b))
//! ```

use crate::selector::strategy::shared::lanewise;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() == 1 && attempt.goal.lower_bound > 0)?;
    lanewise::offer(attempt)
}
