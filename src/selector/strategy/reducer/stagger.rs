//! Two sources whose wanted bytes collide in their lanes: reverses or rotates one so that they no
//! longer do. Then one vmux or vswap sorts them, and each output is one more instruction.
//!
//! ```text
//! a0 b0 a1 b1   =   a pass over vmux(a, reversed b), which is a0 a1 b1 b0
//! ```

use itertools::Itertools;

use crate::selector::matching::passes;
use crate::selector::strategy::shared::shuffles::is_one_op;
use crate::selector::strategy::{Attempt, Outcome, Stop, applies};
use crate::shuffle::bytes::{self, Byte, LaneSet};

/// One source's lanes go to `(lane ^ flip) + turn`, of which one is zero.
#[derive(Clone, Copy)]
struct Motion {
    source: usize,
    flip: usize,
    turn: usize,
    len: usize,
}

impl Motion {
    fn lane(self, source: usize, from: usize) -> usize {
        if source == self.source { ((from ^ self.flip) + self.turn) & (self.len - 1) } else { from }
    }

    /// Whether the lanes that one output reads of the two sources no longer collide.
    fn parts(self, read: &[LaneSet; 2]) -> bool {
        let (moving, other) = (read[self.source], read[1 - self.source]);
        let is_free = |lane: usize| !other.contains(self.lane(self.source, lane));
        // The two ends show most collisions.
        moving.last().is_none_or(is_free) && moving.iter().all(is_free)
    }
}

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, len) = (attempt.goal, attempt.goal.len);
    applies(goal.sources == 2 && goal.wants.len() <= 2 && !goal.has_constants)?;
    attempt.affords(2 + goal.wants.len())?;
    let read = goal.wants.iter().map(bytes::lanes_read_of_pair).collect_vec();
    applies(
        read.iter().any(|[a, b]| a.meets(*b))
            && read.iter().all(|[a, b]| a.count() + b.count() <= len),
    )?;
    let motion = choose(attempt, &read)?;

    let mut draft = attempt.draft(1)?;
    let mut sources = attempt.inputs.to_vec();
    let moving = sources[motion.source];
    sources[motion.source] = match motion.flip {
        0 => draft.stack.align(moving, moving, len - motion.turn),
        flip => passes::push(&mut draft.stack, moving, &[passes::flipping(flip, len)]),
    };
    let moved =
        |want| bytes::relocated(want, |source, from| Byte::of(source, motion.lane(source, from)));
    let outputs = draft.solve(&sources, &goal.wants.iter().map(moved).collect_vec())?;
    draft.offer(outputs)
}

/// The first motion after which, once the sources are sorted, each output is one instruction.
fn choose(attempt: &Attempt, read: &[[LaneSet; 2]]) -> Outcome<Motion> {
    let len = attempt.goal.len;
    let ways = (1..len).rev().map(|flip| (flip, 0)).chain((1..len).map(|turn| (0, turn)));
    let motions = [1, 0].into_iter().cartesian_product(ways).map(|(source, (flip, turn))| Motion {
        source,
        flip,
        turn,
        len,
    });
    for (tried, motion) in
        motions.filter(|motion| read.iter().all(|read| motion.parts(read))).enumerate()
    {
        if tried == attempt.budget().motions {
            return Err(attempt.ran_out_of(|budget| budget.motions));
        }
        attempt.count_steps(1);
        let sorted =
            |want| bytes::relocated(want, |source, from| Byte::of(0, motion.lane(source, from)));
        if attempt.goal.wants.iter().all(|want| is_one_op(attempt, &sorted(want))) {
            return Ok(motion);
        }
    }
    Err(Stop::DoesNotApply)
}
