//! Two vectors to one: half of a pair instruction, or else each source shuffled by itself, and a
//! vmux. The smaller goals have one source.
//!
//! ```text
//! a0 b0 a1 b1 a2 b2 a3 b3   =   lo(vshuff(b, a, -1))
//! a7 b0 a5 b1 a3 b6 a1 b2   =   vmux(a7 _ a5 _ a3 _ a1 _,  _ b0 _ b1 _ b6 _ b2)
//! ```

use super::split;
use crate::isa::Op;
use crate::strategy::Attempt;

pub fn in_one(attempt: &Attempt) -> Option<()> {
    attempt.goal.single().filter(|_| attempt.goal.sources == 2)?;
    attempt.offer_moves(&[Op::ShuffPair, Op::DealPair])
}

pub fn run(attempt: &Attempt) -> Option<()> {
    attempt.goal.single().filter(|_| attempt.goal.sources == 2)?;
    split::by_sources(attempt, 1)
}
