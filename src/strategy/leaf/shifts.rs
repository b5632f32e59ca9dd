//! Bytes that stay within their word: shifts, rotations and one-hot multiplies, which bring their
//! own zeros and leave the permute unit free.
//!
//! ```text
//! a1 a2 a3 0 a5 a6 a7 0    =   vlsr(a, 8)
//! a1 a2 a3 a0 a6 a7 a4 a5  =   vrotr(a, [8, 16])
//! ```

use crate::isa::Op::*;
use crate::matching::in_element;
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let want = attempt.goal.single().filter(|_| attempt.limits.lower_bound == 1)?;
    attempt.offer_moves(&[
        ShiftUpH, ShiftUpW, ShiftDownH, ShiftDownW, PickOfTwo, PickOfFour, PlaceLowH,
    ]);
    attempt.offer_match(&in_element::find(want, attempt.goal.len, attempt.limits.machine.ops)?)
}
