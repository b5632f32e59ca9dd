//! Outputs that are all made of the same few bytes: those are first brought into the part of one
//! vector that a look-up reaches. Then each output is one vlut32, or half of a vlut16.
//!
//! ```text
//! a7 b2 b2 a0 | a0 a0 a7 b2 | b2 a7 a0 a7   =   three look-ups in a0 _ b2 _ a7 _ _ _
//! ```

use itertools::Itertools;

use crate::selector::route;
use crate::selector::route::delta::{self, Direction};
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, LaneSet, MAX_LANES};

/// Bytes that one look-up reaches. They are every second element, from the first.
const REACH: usize = 32;

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, outputs) = (attempt.goal, attempt.goal.wants.len());
    applies(outputs > 1)?;
    attempt.affords(goal.sources + outputs.div_ceil(2))?;
    let mut read = Vec::new();
    for source in 0..goal.sources {
        read.extend(goal.lanes_read(source).iter().map(|lane| source * MAX_LANES + lane));
        applies(read.len() <= REACH)?;
    }
    let size = route::widest_element(&goal.wants, goal.len).min(2);
    let elements = read.into_iter().map(|byte| byte & !(size - 1)).dedup().collect_vec();
    applies(elements.len() * size <= REACH)?;
    let lanes = places(&elements, size);

    let place = |source: usize, from: usize| {
        lanes[elements.partition_point(|&start| start + size <= source * MAX_LANES + from)]
            + from % size
    };
    let mut palette = ANY_VECTOR;
    goal.wants
        .iter()
        .flat_map(bytes::demands)
        .for_each(|(_, source, from)| palette[place(source, from)] = Byte::of(source, from));
    let wants = goal
        .wants
        .iter()
        .map(|want| bytes::relocated(want, |source, from| Byte::of(0, place(source, from))))
        .collect_vec();
    applies(wants != goal.wants)?;
    let mut draft = attempt.draft(0)?;
    let palette = draft.solve(attempt.inputs, &[palette])?;
    let outputs = draft.solve(&palette, &wants)?;
    draft.offer(outputs)
}

/// A lane within reach for each element: its own, or else one to which the same pass can carry it.
fn places(elements: &[usize], size: usize) -> Vec<usize> {
    let within_reach = (0..2 * REACH).step_by(2 * size);
    let (mut paths, mut taken) = (Vec::new(), LaneSet::default());
    for from in elements.iter().map(|start| start % MAX_LANES) {
        let free = within_reach
            .clone()
            .filter(|&lane| !taken.contains(lane))
            .sorted_by_key(|&lane| lane != from)
            .collect_vec();
        let is_routable = |&&to: &&usize| {
            delta::control(paths.iter().copied().chain([(to, from)]), Direction::Up).is_some()
        };
        let to = *free.iter().find(is_routable).unwrap_or(&free[0]);
        taken.insert(to);
        paths.push((to, from));
    }
    paths.into_iter().map(|(to, _)| to).collect()
}
