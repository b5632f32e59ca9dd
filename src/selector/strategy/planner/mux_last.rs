//! Moves each source's bytes to their final lanes first, and then sorts them into registers. One
//! shuffle of a source serves every output whose lanes it can fill without a clash, so a merge with
//! an odd stride is one pass for each source and a vswap network. Each shuffle must be one instruction,
//! which is quick to see and hard to beat; `per_source` takes the rest.
//!
//! ```text
//! a0 a1 a2 b0 | b1 b2 c0 c1   =   vmux(a, b') | vmux(b', c'), where b' is b1 b2 _ b0
//! ```

use crate::selector::strategy::shared::shuffles::Shuffles;
use crate::selector::strategy::{Attempt, Outcome, applies};

pub fn run(attempt: &Attempt) -> Outcome {
    let shuffles = Shuffles::new(attempt, |_| true)?;
    applies(shuffles.are_simple(attempt))?;
    shuffles.offer(attempt)
}
