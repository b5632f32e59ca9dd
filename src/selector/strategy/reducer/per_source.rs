//! Shuffles each source by itself, at any cost, and then sorts the results into registers. The
//! smaller goals have one source.
//!
//! ```text
//! a2 c0 a1 b3 | b0 a0 c1 c3   =   vswaps over a2 a0 a1 _,  b0 _ _ b3  and  _ c0 c1 c3
//! ```

use crate::selector::strategy::shared::shuffles::{Shuffles, is_one_op};
use crate::selector::strategy::{Attempt, Outcome, applies};

/// With more links, a second way of sharing is not worth the time.
const MOST_LINKS_TO_TRY_TWICE: usize = 64;

pub fn run(attempt: &Attempt) -> Outcome {
    let greedy = Shuffles::new(attempt, |_| true)?;
    // That is for mux_last.
    applies(!greedy.are_simple(attempt))?;
    // A shuffle that serves two outputs is no gain if it takes twice as many instructions.
    if attempt.goal.wants.len() > 1
        && attempt.goal.links() <= MOST_LINKS_TO_TRY_TWICE
        && let Ok(careful) = Shuffles::new(attempt, |want| is_one_op(attempt, want))
        && careful != greedy
    {
        _ = careful.offer(attempt);
    }
    greedy.offer(attempt)
}
