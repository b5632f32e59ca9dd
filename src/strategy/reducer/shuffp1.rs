//! One or two vectors to two: a pair instruction, or else each output by itself. The smaller goals
//! have one output.
//!
//! ```text
//! a0 b0 a1 b1 | a2 b2 a3 b3   =   vshuff(b, a, -1)
//! ```

use super::split;
use crate::isa::Op;
use crate::strategy::Attempt;

pub fn in_one(attempt: &Attempt) -> Option<()> {
    attempt.goal.pair()?;
    attempt.offer_moves(&[Op::ShuffBothB, Op::ShuffBothH, Op::ShuffPair, Op::DealPair])
}

pub fn run(attempt: &Attempt) -> Option<()> {
    attempt.goal.pair().filter(|_| attempt.goal.sources <= 2)?;
    split::by_outputs(attempt)
}
