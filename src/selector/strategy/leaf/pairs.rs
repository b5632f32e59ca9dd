//! One pair instruction: both its halves, or one half of it on two sources.
//!
//! ```text
//! a0 b0 a1 b1 | a2 b2 a3 b3   =   vshuff(b, a, -1)
//! a0 b0 a1 b1                 =   lo(vshuff(b, a, -1))
//! ```

use crate::machine::Op;
use crate::selector::strategy::shared::matches::offer_moves;
use crate::selector::strategy::{Attempt, Outcome, Stop};

pub fn run(attempt: &Attempt) -> Outcome {
    match (attempt.goal.wants.len(), attempt.goal.sources) {
        (2, _) => {
            offer_moves(attempt, &[Op::ShuffBothB, Op::ShuffBothH, Op::ShuffPair, Op::DealPair])
        }
        (1, 2) => offer_moves(attempt, &[Op::ShuffPair, Op::DealPair]),
        _ => Err(Stop::DoesNotApply),
    }
}
