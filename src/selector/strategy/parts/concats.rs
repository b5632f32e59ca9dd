//! Names vectors side by side. An output that is a whole source, a constant, all don't-care or a repeat
//! costs nothing, and groups of outputs that share no source are solved apart.
//!
//! ```text
//! b0 b1 b2 b3 | a1 a0 a3 a2 | _ _ _ _   =   b, a goal over a alone, and nothing
//! ```

use itertools::Itertools;

use crate::selector::matching::{self, Holder};
use crate::selector::strategy::shared::groups;
use crate::selector::strategy::{Attempt, Outcome};
use crate::shuffle::bytes::{self, Vector};

pub fn run(attempt: &Attempt) -> Outcome {
    match attempt.goal.parts.has_free_outputs() {
        true => without_free_outputs(attempt),
        false => groups::offer_parts(attempt, &attempt.goal.parts.components),
    }
}

/// The rest stays one goal, so that its parts can still share instructions.
fn without_free_outputs(attempt: &Attempt) -> Outcome {
    let (goal, stand_ins) = (attempt.goal, &attempt.goal.parts.stand_ins);
    let needed = stand_ins.iter().flatten().copied().sorted_unstable().dedup().collect_vec();
    let place = |stand_in: usize| needed.partition_point(|&other| other < stand_in);
    let mut rest = needed.iter().map(|&output| goal.wants[output]).collect_vec();
    for (want, stand_in) in goal.wants.iter().zip(stand_ins) {
        if let &Some(stand_in) = stand_in {
            rest[place(stand_in)] = bytes::merged(&rest[place(stand_in)], want).unwrap_or(*want);
        }
    }
    let mut draft = attempt.draft(0)?;
    let values =
        draft.solve_parts(attempt.inputs, Vec::from_iter((!rest.is_empty()).then_some(rest)))?;
    let output = |(want, stand_in): (&Vector, &Option<usize>)| match *stand_in {
        Some(stand_in) => values[place(stand_in)],
        None => matching::plain(want, goal.len).unwrap_or(Holder::Nothing).resolve(
            &mut draft.stack,
            attempt.inputs,
            || *want,
        ),
    };
    let outputs = goal.wants.iter().zip(stand_ins).map(output).collect();
    draft.offer(outputs)
}
