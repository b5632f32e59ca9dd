//! Any goal: each output by itself, and one output as a vmux of the two halves of its sources. It
//! ends at one source and one output, which passes or look-ups always give.
//!
//! ```text
//! a2 c0 b1 d3   =   vmux(a2 _ b1 _,  _ c0 _ d3)
//! ```

use itertools::Itertools;

use crate::bytes::{self, Byte, Predicate};
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    match (goal.sources, goal.wants.len()) {
        // shuffs1, shuffs2 and shuffp1 take these.
        (..=2, ..=2) => None,
        (_, outputs) if outputs > 1 => by_outputs(attempt),
        // With many sources the planners do as well, and far sooner.
        (sources, _) if sources <= 8 || attempt.limits.best.is_none() => {
            by_sources(attempt, sources.div_ceil(2))
        }
        _ => None,
    }
}

pub fn by_outputs(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    // Two instructions of two outputs may turn out to be the halves of one.
    attempt.draft((goal.links() - goal.wants.len()) / 2)?;
    let mut draft = attempt.draft(0)?;
    let outputs = draft.solve_each(attempt.inputs, goal.wants.chunks(1))?;
    draft.offer(outputs)
}

/// Shuffles the first `count` sources and the rest apart. Zeros go with the first.
pub fn by_sources(attempt: &Attempt, count: usize) -> Option<()> {
    let wants = &attempt.goal.wants;
    let is_later = |byte: Byte| byte.origin().is_some_and(|(source, _)| source >= count);
    let part = |later| {
        wants.iter().map(|want| bytes::filtered(want, |byte| is_later(byte) == later)).collect_vec()
    };
    let parts = [part(false), part(true)];
    let mut draft = attempt.draft(1)?;
    let values = draft.solve_each(attempt.inputs, &parts)?;
    let join = |output: usize| {
        let [on, off] =
            [0, 1].map(|part| bytes::lanes_where(&parts[part][output], |byte| byte != Byte::ANY));
        draft.stack.mux(Predicate { on, off }, values[output], values[wants.len() + output])
    };
    let outputs = (0..wants.len()).map(join).collect();
    draft.offer(outputs)
}
