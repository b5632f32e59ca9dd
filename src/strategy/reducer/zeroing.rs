//! Shuffles with don't-cares in place of the zeros, then clears those lanes. The smaller goal has
//! no zeros.
//!
//! ```text
//! a0 a1 a2 0 a3 a4 a5 0   =   vand(a0 a1 a2 _ a3 a4 a5 _)
//! ```

use itertools::Itertools;

use crate::bytes::{self, Byte, Predicate};
use crate::stack::OpRef;
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let wants = &attempt.goal.wants;
    let with_zeros = wants.iter().filter(|want| want.contains(&Byte::ZERO)).count();
    let mut draft = attempt.draft(with_zeros).filter(|_| with_zeros > 0)?;
    let data =
        wants.iter().map(|want| bytes::filtered(want, |byte| byte != Byte::ZERO)).collect_vec();
    let values = draft.solve(attempt.inputs, &data)?;
    let clear = |(want, value)| {
        let on = bytes::lanes_where(want, |byte| byte.origin().is_some());
        let off = bytes::lanes_where(want, |byte| byte == Byte::ZERO);
        draft.stack.mux(Predicate { on, off }, value, OpRef::Zero)
    };
    let outputs = wants.iter().zip(values).map(clear).collect();
    draft.offer(outputs)
}
