//! Three or four vectors to two: each pair of sources is shuffled by itself, and the results are
//! muxed. The smaller goals have two sources.
//!
//! ```text
//! a0 b0 c1 d1 | a1 b1 c0 d0   =   vmux(a0 b0 _ _ | a1 b1 _ _,  _ _ c1 d1 | _ _ c0 d0)
//! ```

use crate::selector::strategy::shared::halving;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() == 2 && matches!(attempt.goal.sources, 3 | 4))?;
    halving::by_sources(attempt, 2)
}
