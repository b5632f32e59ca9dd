//! Two vectors to one: each source shuffled by itself, and a vmux. The smaller goals have one source.
//!
//! ```text
//! a7 b0 a5 b1 a3 b6 a1 b2   =   vmux(a7 _ a5 _ a3 _ a1 _,  _ b0 _ b1 _ b6 _ b2)
//! ```

use crate::selector::strategy::shared::halving;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() == 1 && attempt.goal.sources == 2)?;
    halving::by_sources(attempt, 1)
}
