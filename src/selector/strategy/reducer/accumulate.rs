//! A shift or a multiply that adds its result to an accumulator merges for nothing, if that has zeros
//! where the bytes land. The smaller goal has those zeros, and fewer bytes to move.
//!
//! ```text
//! a3 0 0 b0   =   (a3 0 0 0) + vasl(b, 24)   =   vlsr(a, 24), and an accumulating vasl
//! ```

use crate::machine::Op;
use crate::selector::matching::{Move, Moves};
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, OrStop, Outcome, Stop};
use crate::shuffle::bytes::{self, Byte, Vector};

pub fn run(attempt: &Attempt) -> Outcome {
    let (want, machine) = (attempt.goal.single().or_stop()?, attempt.context.machine);
    attempt.affords(2)?;
    let mut outcome = Err(Stop::DoesNotApply);
    for &op in Op::ALL.iter().filter(|&&op| machine.has(op)) {
        let Some((addend, _)) = op.addend() else { continue };
        for one in Moves::of(machine.len).of_op(addend) {
            if let (Some(source), Some(control)) = (source_for(one, want), one.control) {
                outcome = offer(attempt, op, one, [attempt.inputs[source], OpRef::Scalar(control)])
                    .or(outcome.or(Err(Stop::CannotWin)));
            }
        }
    }
    outcome
}

/// The source from which `one` gives every wanted byte in the lanes that it supplies.
fn source_for(one: &Move, want: &Vector) -> Option<usize> {
    let mut source = None;
    for (lane, _, from) in bytes::demands(&one.result).filter(|&(lane, ..)| want[lane] != Byte::ANY)
    {
        let wanted = want[lane].origin()?;
        (wanted == (*source.get_or_insert(wanted.0), from)).then_some(())?;
    }
    source
}

fn offer(attempt: &Attempt, op: Op, one: &Move, [source, control]: [OpRef; 2]) -> Outcome {
    // Even where no byte is wanted, a sum could carry into one that is.
    let rest = bytes::vector(attempt.goal.len, |lane| {
        if one.supplies[0].contains(lane) { Byte::ZERO } else { attempt.goal.wants[0][lane] }
    });
    // A constant accumulator would have to be copied each time round a loop.
    bytes::demands(&rest).next().or_stop()?;
    let mut draft = attempt.draft(1)?;
    let accumulator = draft.solve(attempt.inputs, &[rest])?[0];
    let output = draft.stack.push(op, &[accumulator, source, control]);
    draft.offer(vec![output])
}
