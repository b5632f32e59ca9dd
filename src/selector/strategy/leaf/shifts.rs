//! Bytes that stay within their word: shifts, rotations and one-hot multiplies, which bring their
//! own zeros and mostly leave the permute unit free.
//!
//! ```text
//! a1 a2 a3 0 a5 a6 a7 0    =   vlsr(a, 8)
//! a1 a2 a3 a0 a6 a7 a4 a5  =   vrotr(a, [8, 16])
//! a0 a1 a2 b0 a4 a5 a6 b4  =   lo(vasrinto(a, b, [8, 8]))
//! ```

use crate::machine::Op::*;
use crate::selector::matching::in_element;
use crate::selector::strategy::shared::matches::{offer, offer_moves};
use crate::selector::strategy::{Attempt, OrStop, Outcome};

pub fn run(attempt: &Attempt) -> Outcome {
    let (want, len, allowed) =
        (attempt.goal.single().or_stop()?, attempt.goal.len, attempt.context.machine.ops);
    offer_moves(
        attempt,
        &[ShiftUpH, ShiftUpW, ShiftDownH, ShiftDownW, PickOfTwo, PickOfFour, PlaceLowH],
    )?;
    let controlled =
        in_element::find(want, len, allowed).or_else(|| in_element::shift_into(want, len, allowed));
    offer(attempt, &controlled.or_stop()?)
}
