//! The other way round from `factor`: two sources are interleaved first, after which each output reads one vector.
//!
//! ```text
//! b0 a1 a0 b1 | b2 a3 a2 b3   =   a pass over each of a0 b0 a1 b1 and a2 b2 a3 b3
//! ```

use itertools::Itertools;

use crate::machine::Op;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, Outcome, Stop, applies};
use crate::shuffle::bytes::{self, Byte};

/// The bytes in the elements that are interleaved.
const SIZES: [usize; 3] = [1, 2, 4];

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, half) = (attempt.goal, attempt.goal.len / 2);
    applies(goal.sources == 2 && goal.wants.len() > 2 && goal.links() == 2 * goal.wants.len())?;
    applies(
        goal.wants
            .iter()
            .all(|want| bytes::demands(want).map(|(_, _, from)| from / half).all_equal()),
    )?;
    let offer = |size: usize, high: usize| {
        let mut draft = attempt.draft(1)?;
        let place = |source: usize, from: usize| {
            Byte::of(
                from / half,
                from % half / size * 2 * size + usize::from(source == high) * size + from % size,
            )
        };
        let wants = goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec();
        let operands =
            [attempt.inputs[high], attempt.inputs[1 - high], OpRef::Scalar(-(size as i32))];
        let halves = draft.stack.push_pair(Op::ShuffPair, &operands);
        let outputs = draft.solve(&halves, &wants)?;
        draft.offer(outputs)
    };
    SIZES.into_iter().cartesian_product(0..2).for_each(|(size, high)| _ = offer(size, high));
    Err(Stop::CannotWin)
}
