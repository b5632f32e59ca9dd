//! Long runs that all start at one offset are whole elements of the windows at that offset. So a valign for each
//! source comes first, and the smaller goal has wide elements.
//!
//! ```text
//! a1 a2 b3 a0 | b1 b2 a3 b0   =   halves of the windows a1 a2 a3 b0 and b1 b2 b3 a0
//! ```

use itertools::Itertools;

use crate::selector::route::widest_element;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, OrStop, Outcome, applies};
use crate::shuffle::bytes::{self, Byte};

/// The elements must grow by so much.
const LEAST_GAIN: usize = 4;

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, len) = (attempt.goal, attempt.goal.len);
    applies(goal.sources > 1 && goal.wants.len() > 1 && attempt.request.depth == 0)?;
    let mut draft = attempt.draft(goal.sources)?;
    // Each byte has come a distance, and all those agree in the bits that lie within an element.
    let mut distances =
        goal.wants.iter().flat_map(bytes::demands).map(|(to, _, from)| from.wrapping_sub(to) % len);
    let first = distances.next().or_stop()?;
    let element = 1 << distances.fold(len / 2, |bits, own| bits | own ^ first).trailing_zeros();
    let offset = first % element;
    applies(offset > 0 && element >= LEAST_GAIN * widest_element(&goal.wants, len))?;

    // The source that goes on from each, within an element.
    let mut followers = vec![None; goal.sources];
    for ((_, source, from), (to, next, lane)) in
        goal.wants.iter().flat_map(|want| bytes::demands(want).tuple_windows())
    {
        if from == len - 1 && lane == 0 && to % element != 0 {
            applies(followers[source].replace(next).is_none_or(|known| known == next))?;
        }
    }
    let leaders = (0..goal.sources)
        .map(|source| followers.iter().position(|&own| own == Some(source)))
        .collect_vec();
    let mut demands = goal.wants.iter().flat_map(bytes::demands);
    applies(demands.all(|(_, source, from)| from >= offset || leaders[source].is_some()))?;
    let place = |source: usize, from: usize| match leaders[source].filter(|_| from < offset) {
        Some(leader) => Byte::of(leader, from + len - offset),
        None => Byte::of(source, from - offset),
    };
    let wants = goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec();
    let window = |(source, follower): (usize, &Option<usize>)| {
        let high = follower.map_or(OpRef::Undefined, |own| attempt.inputs[own]);
        draft.stack.align(high, attempt.inputs[source], offset)
    };
    let windows = followers.iter().enumerate().map(window).collect_vec();
    let outputs = draft.solve(&windows, &wants)?;
    draft.offer(outputs)
}
