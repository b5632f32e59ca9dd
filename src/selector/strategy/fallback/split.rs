//! Any goal: each output by itself, and one output as a vmux of the two halves of its sources. It
//! ends at one source and one output, which passes or look-ups always give.
//!
//! ```text
//! a2 c0 b1 d3   =   vmux(a2 _ b1 _,  _ c0 _ d3)
//! ```

use crate::selector::strategy::shared::halving::{by_outputs, by_sources};
use crate::selector::strategy::{Attempt, Outcome, Stop};

/// With more sources the planners do as well, and far sooner.
const MOST_SOURCES: usize = 8;

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    match (goal.sources, goal.wants.len()) {
        // shuffs2 and shuffp1 take these.
        (..=2, ..=2) => Err(Stop::DoesNotApply),
        (_, outputs) if outputs > 1 => by_outputs(attempt),
        (sources, _) if sources <= MOST_SOURCES || attempt.bar.best.is_none() => {
            by_sources(attempt, sources.div_ceil(2))
        }
        _ => Err(Stop::CannotWin),
    }
}
