//! A sliding window over two vectors, one vector twice, or a vector and a constant: valign, vlalign or
//! vror, with an immediate where one reaches.
//!
//! ```text
//! a3 a4 a5 a6 a7 b0 b1 b2   =   valign(b, a, #3)
//! ```

use crate::machine::Op;
use crate::selector::strategy::shared::matches::offer_moves;
use crate::selector::strategy::{Attempt, Outcome};

pub fn run(attempt: &Attempt) -> Outcome {
    offer_moves(attempt, &[Op::Align])
}
