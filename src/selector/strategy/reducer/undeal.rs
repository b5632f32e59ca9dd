//! The other way round from `factor`: two outputs are the evens and the odds of a simpler pair, so a vdeal comes last.
//!
//! ```text
//! a0 a2 b0 b2 | a1 a3 b1 b3   =   vdeal of a0 a1 a2 a3 and b0 b1 b2 b3
//! ```

use itertools::Itertools;

use crate::machine::Op;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, OrStop, Outcome, applies};
use crate::shuffle::bytes::{self, Vector};

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    let &[one, other] = &goal.wants.iter().collect_vec()[..] else { return applies(false) };
    applies(goal.links() > 2 && attempt.request.depth == 0)?;
    let mut draft = attempt.draft(1)?;
    let sizes = (0..goal.len.ilog2()).map(|bit| 1 << bit);
    let ways = sizes.cartesian_product([false, true]).map(|(size, is_swapped)| {
        let pair = if is_swapped { [other, one] } else { [one, other] };
        (size, is_swapped, interleaved(pair, size, goal.len))
    });
    let (size, is_swapped, wants) = ways.min_by_key(|(.., wants)| disorder(wants)).or_stop()?;
    applies(2 * disorder(&wants) <= disorder(&goal.wants))?;
    let halves = draft.solve(attempt.inputs, &wants)?;
    let mut outputs =
        draft.stack.push_pair(Op::DealPair, &[halves[1], halves[0], OpRef::Scalar(-(size as i32))]);
    outputs.rotate_left(is_swapped.into());
    draft.offer(outputs.into())
}

fn interleaved(pair: [&Vector; 2], size: usize, len: usize) -> [Vector; 2] {
    let byte = |at: usize| pair[at / size % 2][at / (2 * size) * size + at % size];
    [0, len].map(|start| bytes::vector(len, |lane| byte(start + lane)))
}

/// How often a wanted byte is not the one after the last.
fn disorder(wants: &[Vector]) -> usize {
    let breaks = |want| {
        let neighbours = bytes::demands(want).tuple_windows();
        neighbours
            .filter(|&((_, source, from), (_, next, lane))| (next, lane) != (source, from + 1))
            .count()
    };
    wants.iter().map(breaks).sum()
}
