//! One vector to one, by a shuffle that needs no table: the single-vector vshuff and vdeal, or half
//! of a pair instruction on the vector and itself, which can give one half of it twice.
//!
//! ```text
//! a0 a4 a1 a5 a2 a6 a3 a7   =   vshuff(a)
//! a4 a5 a6 a7 a4 a5 a6 a7   =   hi(vshuff(a, a, 4))
//! ```
//!
//! Rotations, index-bit permutations and delta passes compete for the same goal under their names.

use crate::machine::Op;
use crate::selector::strategy::shared::matches::offer_moves;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    applies(attempt.goal.wants.len() == 1 && attempt.goal.sources == 1)?;
    offer_moves(
        attempt,
        &[Op::ShuffB, Op::ShuffH, Op::DealB, Op::DealH, Op::ShuffPair, Op::DealPair],
    )
}
