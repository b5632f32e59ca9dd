//! One vector to a pair, with zeros or don't-cares between the elements: vunpack and vzxt. Either
//! half alone will do too.
//!
//! ```text
//! a0 0 a1 0 | a2 0 a3 0   =   vunpack(a)
//! a0 0 a2 0 | a1 0 a3 0   =   vzxt(a)
//! ```

use crate::machine::Op;
use crate::selector::strategy::shared::matches::offer_moves;
use crate::selector::strategy::{Attempt, Outcome};

pub fn run(attempt: &Attempt) -> Outcome {
    offer_moves(attempt, &[Op::ExtendB, Op::ExtendH, Op::UnpackB, Op::UnpackH])
}
