//! Shuffles with don't-cares in place of the zeros and fills, then puts those in. The smaller goal
//! has no constants.
//!
//! ```text
//! a0 a1 a2 0 a3 a4 a5 0   =   vand(a0 a1 a2 _ a3 a4 a5 _)
//! ```

use itertools::Itertools;

use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, Byte, Predicate};

pub fn run(attempt: &Attempt) -> Outcome {
    let wants = &attempt.goal.wants;
    applies(attempt.goal.has_constants)?;
    let mut draft =
        attempt.draft(wants.iter().filter(|want| bytes::has(want, Byte::is_constant)).count())?;
    let data =
        wants.iter().map(|want| bytes::filtered(want, |byte| !byte.is_constant())).collect_vec();
    let mut outputs = draft.solve(attempt.inputs, &data)?;
    for (want, value) in wants.iter().zip(&mut outputs) {
        let (on, off) = (
            bytes::lanes_where(want, |byte| byte.origin().is_some()),
            bytes::lanes_where(want, Byte::is_constant),
        );
        let constant = draft.stack.constant(want);
        *value = draft.stack.mux(Predicate { on, off }, *value, constant);
    }
    draft.offer(outputs)
}
