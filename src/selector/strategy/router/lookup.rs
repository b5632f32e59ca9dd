//! Table look-ups, ORed together: one for each quarter of each source that an output reads. They
//! reach any byte and give zeros for nothing, so every goal has this answer.
//!
//! ```text
//! a2 0 a0 a0 b1 0 a2 b3   =   vlut32(evens of a) | vlut32(odds of b)
//! ```

use itertools::Itertools;

use crate::selector::matching::lookup::Lookup;
use crate::selector::strategy::{Attempt, OrStop, Outcome};

pub fn run(attempt: &Attempt) -> Outcome {
    // vlut16 serves two outputs at once.
    let [bytes, halfwords] = [1, 2].map(|size| offer(attempt, size));
    halfwords.or(bytes)
}

fn offer(attempt: &Attempt, size: usize) -> Outcome {
    let (goal, wants) = (attempt.goal, attempt.goal.wants.iter().collect_vec());
    attempt.affords_permutes(goal.links().div_ceil(size))?;
    let lookups: Vec<Lookup> = wants
        .chunks(size)
        .map(|wants| Lookup::new(wants, size, goal.len).or_stop())
        .try_collect()?;
    attempt.affords_permutes(lookups.iter().map(|lookup| lookup.parts.len()).sum())?;
    let mut draft = attempt.draft(0)?;
    let results = lookups
        .iter()
        .flat_map(|lookup| lookup.push(&mut draft.stack, attempt.inputs).into_iter().take(size));
    let outputs = results.take(wants.len()).collect();
    draft.offer(outputs)
}
