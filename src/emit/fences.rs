//! Where a long sequence needs scheduling fences, when a compiler builds it.
//!
//! LLVM's scheduler hoists every address and scalar constant to the top of a block. Past the
//! caller-saved registers, that sends scalars through the stack. An empty `asm` statement every few
//! steps keeps each of them near its use. Short sequences get none, so their loops still pipeline.

use itertools::Itertools;

use crate::api::{Operand, Program};

/// As many scalars as LLVM was seen to keep in caller-saved registers, by reusing a few.
const ROOM: usize = 18;
const STEPS_BETWEEN: usize = 8;

/// A load or store reaches this many vectors past its pointer; each further one takes an address.
const REACH: usize = 8;

/// For each step, whether a fence goes before it.
pub fn before_steps(program: &Program) -> Vec<bool> {
    let operands = program.steps().flat_map(|step| step.operands());
    let constants = operands
        .filter(|(_, operand)| matches!(operand, Operand::Scalar(_) | Operand::Table(_)))
        .unique();
    let addresses = [program.mask().inputs(), program.mask().outputs()]
        .map(|vectors| vectors.saturating_sub(REACH));
    let crowded = constants.count() + addresses[0] + addresses[1] > ROOM;
    // With many addresses, the loads and the stores need stretches of their own.
    let ends = [1, program.steps().filter(|&step| super::is_work(step)).count()];
    let fences_ends = addresses[0] + addresses[1] > ROOM;
    let mut done = 0;
    let fenced = |step| {
        let works = super::is_work(step);
        done += usize::from(works);
        crowded
            && works
            && if ends.contains(&done) { fences_ends } else { done % STEPS_BETWEEN == 1 }
    };
    program.steps().map(fenced).collect()
}
