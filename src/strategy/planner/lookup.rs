//! Table look-ups, ORed together: one for each quarter of each source that an output reads. They
//! reach any byte and give zeros for nothing, so every goal has this answer.
//!
//! ```text
//! a2 0 a0 a0 b1 0 a2 b3   =   vlut32(evens of a) | vlut32(odds of b)
//! ```

use itertools::Itertools;

use crate::matching::lookup::{self, Lookup};
use crate::strategy::Attempt;

pub fn in_one(attempt: &Attempt) -> Option<()> {
    let (goal, allowed) = (attempt.goal, attempt.limits.machine.ops);
    (attempt.limits.lower_bound == 1).then_some(())?;
    attempt.offer_match(&match goal.pair() {
        Some(wants) => lookup::one_pair(wants, goal.len, allowed)?,
        None => lookup::one(goal.single()?, goal.len, allowed)?,
    })
}

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    let (wants, most) = (goal.wants.iter().collect_vec(), attempt.limits.max_permutes as usize);
    // vlut16 serves two outputs at once.
    for size in [1, 2].into_iter().filter(|size| goal.links().div_ceil(*size) <= most) {
        let lookups: Option<Vec<Lookup>> =
            wants.chunks(size).map(|wants| Lookup::new(wants, size, goal.len)).collect();
        let Some(lookups) = lookups else { continue };
        let ops = lookups.iter().map(|lookup| lookup.parts.len()).sum();
        let Some(mut draft) = attempt.draft(ops).filter(|_| ops <= most) else {
            continue;
        };
        let results = lookups.iter().flat_map(|lookup| {
            lookup.push(&mut draft.stack, attempt.inputs).into_iter().take(size)
        });
        let outputs = results.take(wants.len()).collect();
        draft.offer(outputs);
    }
    Some(())
}
