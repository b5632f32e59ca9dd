//! Two sources whose wanted bytes collide in their lanes: reverses or rotates one so that they no
//! longer do. Then one vmux or vswap sorts them, and each output is one more instruction.
//!
//! ```text
//! a0 b0 a1 b1   =   a pass over vmux(a, reversed b), which is a0 a1 b1 b0
//! ```

use itertools::Itertools;

use crate::bytes::{self, Byte, LaneSet};
use crate::matching::{self, passes};
use crate::strategy::Attempt;

pub fn run(attempt: &Attempt) -> Option<()> {
    let (goal, allowed) = (attempt.goal, attempt.limits.machine.ops);
    let len = goal.len;
    if goal.sources != 2
        || goal.wants.len() > 2
        || goal.has_zeros
        || !attempt.affords(2 + goal.wants.len())
    {
        return None;
    }
    let read = goal
        .wants
        .iter()
        .map(|want| [0, 1].map(|source| bytes::lanes_read(want, source)))
        .collect_vec();
    if !read.iter().any(|[a, b]| a.meets(*b)) {
        return None;
    }
    // A lane goes to `(lane ^ flip) + turn`.
    let motions = (1..len).rev().map(|flip| (flip, 0)).chain((1..len).map(|turn| (0, turn)));
    let moved = |(flip, turn): (usize, usize), lane: usize| ((lane ^ flip) + turn) & (len - 1);
    let lanes = |set: LaneSet| set.iter().collect_vec();
    let candidates = [1, 0].into_iter().flat_map(|mover| {
        let sides = read.iter().map(|read| (lanes(read[mover]), read[1 - mover])).collect_vec();
        let apart = move |&motion: &_| {
            sides
                .iter()
                .all(|(own, other)| own.iter().all(|&lane| !other.contains(moved(motion, lane))))
        };
        motions.clone().filter(apart).map(move |motion| (mover, motion))
    });
    let (mover, motion) =
        candidates.take(attempt.limits.effort.pick([4, 32, 512])).find(|&(mover, motion)| {
            let place = |source, from| {
                Byte::of(0, if source == mover { moved(motion, from) } else { from })
            };
            goal.wants.iter().all(|want| {
                matching::one_op(&bytes::relocated(want, place), len, allowed).is_some()
            })
        })?;

    let mut draft = attempt.draft(1)?;
    let mut sources = attempt.inputs.to_vec();
    sources[mover] = match motion {
        (0, turn) => draft.stack.align(sources[mover], sources[mover], len - turn),
        (flip, _) => passes::push(&mut draft.stack, sources[mover], &[passes::flipping(flip, len)]),
    };
    let place =
        |source, from| Byte::of(source, if source == mover { moved(motion, from) } else { from });
    let outputs = draft.solve(
        &sources,
        &goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec(),
    )?;
    draft.offer(outputs)
}
