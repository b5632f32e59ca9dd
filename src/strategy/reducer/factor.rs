//! Takes a factor of two out of a stride: a layer of vdeal on neighbouring sources, or of vshuff on
//! neighbouring outputs, after which each output reads fewer sources.
//!
//! ```text
//! a0 b2 | a1 b3 | a2 c0 | ...   (stride 6)   =   stride 3 on the evens, and on the odds
//! ```

use itertools::Itertools;

use crate::bytes::{self, ANY_VECTOR, Byte, Vector};
use crate::isa::Op;
use crate::stack::{OpRef, ResultStack};
use crate::strategy::planner::perfect;
use crate::strategy::{Attempt, Goal};

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    // Where every factor is a two, `perfect` finds as few layers, and with many vectors far sooner.
    let leaves_it_to_perfect =
        || goal.links() > attempt.limits.effort.pick([0, 16, usize::MAX]) && perfect::applies(goal);
    if goal.sources.max(goal.wants.len()) < 3 || leaves_it_to_perfect() {
        return None;
    }
    for front in [true, false] {
        let vectors = if front { goal.sources } else { goal.wants.len() };
        let Some(mut draft) = attempt.draft(vectors / 2).filter(|_| vectors > 1) else { continue };
        let peeled = |size| {
            if front {
                after_deal(goal, size, goal.wants.len())
            } else {
                before_shuff(goal, size, vectors)
            }
        };
        // Judge each element size on a sample: the first outputs.
        let sample = goal.wants.len().min(4);
        let links = |wants: &[Vector]| {
            wants.iter().map(|want| bytes::sources_read(want).len()).sum::<usize>()
        };
        let sampled = |size| {
            links(&if front {
                after_deal(goal, size, sample)
            } else {
                before_shuff(goal, size, sample)
            })
        };
        let size = (0..goal.len.ilog2()).map(|bit| 1 << bit).min_by_key(|&size| sampled(size))?;
        let wants = peeled(size);
        if 4 * links(&wants) > 3 * goal.links() {
            continue;
        }
        let outputs = if front {
            let sources = layer(&mut draft.stack, Op::DealPair, size, attempt.inputs);
            draft.solve(&sources, &wants)
        } else {
            draft
                .solve(attempt.inputs, &wants)
                .map(|values| layer(&mut draft.stack, Op::ShuffPair, size, &values))
        };
        outputs.and_then(|outputs| draft.offer(outputs));
    }
    Some(())
}

fn layer(stack: &mut ResultStack, op: Op, size: usize, values: &[OpRef]) -> Vec<OpRef> {
    let (pairs, odd) = values.as_chunks();
    let pair = |&[low, high]: &[OpRef; 2]| {
        stack.push(op, &[high, low, OpRef::Scalar(-(size as i32))]).halves()
    };
    pairs.iter().flat_map(pair).chain(odd.iter().copied()).collect()
}

/// Where a vdeal of `size`-byte elements sends a byte of one of `count` vectors.
fn dealt(vector: usize, lane: usize, size: usize, count: usize, len: usize) -> (usize, usize) {
    if vector | 1 >= count {
        return (vector, lane);
    }
    let at = vector % 2 * len + lane;
    (vector & !1 | usize::from(at & size != 0), (at >> 1) & !(size - 1) | at & (size - 1))
}

/// The first `count` wants, read from the dealt sources.
fn after_deal(goal: &Goal, size: usize, count: usize) -> Vec<Vector> {
    let place = |source, from| {
        let (source, from) = dealt(source, from, size, goal.sources, goal.len);
        Byte::of(source, from)
    };
    goal.wants[..count].iter().map(|want| bytes::relocated(want, place)).collect_vec()
}

/// What the first `count` vectors must be for a layer of vshuff to give the first `count` wants.
fn before_shuff(goal: &Goal, size: usize, count: usize) -> Vec<Vector> {
    let mut operands = vec![ANY_VECTOR; count];
    for (output, want) in goal.wants[..count].iter().enumerate() {
        for (lane, &byte) in want[..goal.len].iter().enumerate() {
            let (operand, lane) = dealt(output, lane, size, count, goal.len);
            operands[operand][lane] = byte;
        }
    }
    operands
}
