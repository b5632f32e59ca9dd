//! Names vectors side by side. An output that is a whole source, zero, all don't-care or a repeat
//! costs nothing, and groups of outputs that share no source are solved apart.
//!
//! ```text
//! b0 b1 b2 b3 | a1 a0 a3 a2 | _ _ _ _   =   b, a goal over a alone, and nothing
//! ```

use itertools::Itertools;

use crate::matching;
use crate::stack::OpRef;
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    let plain = |want| matching::plain(want, goal.len).unwrap_or(OpRef::Undefined);
    let mut outputs = goal.wants.iter().map(plain).collect_vec();
    let components = goal.components();
    let stand_ins = components.iter().map(|outputs| goal.stand_ins(outputs)).collect_vec();
    let needed = stand_ins
        .iter()
        .map(|outputs| outputs.iter().copied().sorted().dedup().collect_vec())
        .collect_vec();
    let parts =
        needed.iter().map(|outputs| outputs.iter().map(|&output| goal.wants[output]).collect_vec());

    let mut draft = attempt.draft(0)?;
    for (&output, value) in
        needed.iter().flatten().zip(draft.solve_parts(attempt.inputs, parts.collect())?)
    {
        outputs[output] = value;
    }
    for (&output, &stand_in) in components.iter().flatten().zip(stand_ins.iter().flatten()) {
        outputs[output] = outputs[stand_in];
    }
    draft.offer(outputs)
}
