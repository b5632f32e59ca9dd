//! Cutting a goal apart by its outputs, or by its sources.

use itertools::Itertools;

use crate::selector::strategy::{Attempt, Outcome};
use crate::shuffle::bytes::{self, Byte, Predicate};

pub fn by_outputs(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    // Two instructions of two outputs may turn out to be the halves of one.
    attempt.affords((goal.links() - goal.wants.len()) / 2)?;
    let mut draft = attempt.draft(0)?;
    let outputs = draft.solve_each(attempt.inputs, goal.wants.chunks(1))?;
    draft.offer(outputs)
}

/// Shuffles the first `count` sources and the rest apart. Constants go with the first.
pub fn by_sources(attempt: &Attempt, count: usize) -> Outcome {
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
