//! A rotation or a window across all the vectors hides an index-bit permutation. It comes off the
//! front or the back as one valign for each vector.
//!
//! ```text
//! a1 a3 b1 b3 | a2 b0 b2 c0   =   vdeal of a1 a2 a3 b0 and b1 b2 b3 c0, which are two valigns
//! ```
//!
//! A cut at some offset makes two *pieces* of each vector at the *near* end. The right offset is one
//! under which lane bits follow each other. Two pieces are one window if the lanes at the *far* end
//! treat them alike.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::selector::goal::{Goal, LaneFit};
use crate::selector::route;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{Attempt, Outcome, Stop, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, Vector};

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

/// A byte's vector and lane at each end.
#[derive(Clone, Copy)]
struct Journey {
    near: (usize, usize),
    far: (usize, usize),
}

/// The lanes of a near vector from the offset up, or those below it.
#[derive(Clone, Default)]
struct Piece {
    /// The bits that are set in any of its far lanes, and that are clear in any.
    ones: usize,
    zeros: usize,
    far_vectors: Vec<usize>,
}

struct Cut {
    offset: usize,
    /// For each near vector: its upper piece, which starts a window, and its lower, which ends one.
    pieces: Vec<[Piece; 2]>,
    /// The bits of a far lane that tell the pieces apart.
    telling: usize,
}

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies(
        goal.sources + goal.wants.len() > 4 && goal.wants.len() > 1 && attempt.request.depth < 2,
    )?;
    applies(goal.index_bits().is_none())?;
    attempt.affords(goal.sources.min(goal.wants.len()) + 1)?;
    let mut stop = Stop::DoesNotApply;
    for end in [End::Front, End::Back] {
        let journeys = journeys(goal, end);
        let offsets = (0..goal.len).step_by(route::widest_element(&goal.wants, goal.len)).skip(1);
        let cuts = offsets.filter_map(|offset| Cut::at(offset, end, &journeys, goal));
        for (tried, cut) in cuts.sorted_by_key(Cut::rank).enumerate() {
            if tried == attempt.budget().window_offsets {
                attempt.ran_out_of(|budget| budget.window_offsets);
                break;
            }
            let outcome = if end == End::Front {
                offer_front(attempt, &cut)
            } else {
                offer_back(attempt, &cut)
            };
            if outcome == Err(Stop::CannotWin) {
                stop = Stop::CannotWin;
            }
        }
    }
    Err(stop)
}

fn journeys(goal: &Goal, end: End) -> Vec<Journey> {
    let of_output = |(output, want)| {
        bytes::demands(want).map(move |(to, source, from)| match end {
            End::Front => Journey { near: (source, from), far: (output, to) },
            End::Back => Journey { near: (output, to), far: (source, from) },
        })
    };
    goal.wants.iter().enumerate().flat_map(of_output).collect()
}

impl Cut {
    fn at(offset: usize, end: End, journeys: &[Journey], goal: &Goal) -> Option<Cut> {
        let in_window = |lane: usize| lane.wrapping_sub(offset) % goal.len;
        // Within one output, or one piece of it, each bit of the source lane that varies must follow
        // a bit of the output lane.
        let (mut fit, mut run) = (LaneFit::default(), None);
        for &Journey { near, far } in journeys {
            let (output, to, from) = match end {
                End::Front => ((far.0, false), far.1, in_window(near.1)),
                End::Back => ((near.0, near.1 < offset), in_window(near.1), far.1),
            };
            let (_, sample) =
                *run.insert(run.filter(|&(own, _)| own == output).unwrap_or((output, from)));
            fit.add(to, from as u16, !0);
            fit.varying |= (from ^ sample) as u16;
            fit.holds().then_some(())?;
        }
        let near_vectors = if end == End::Front { goal.sources } else { goal.wants.len() };
        let mut pieces = vec![<[Piece; 2]>::default(); near_vectors];
        for &Journey { near, far } in journeys {
            let piece = &mut pieces[near.0][usize::from(near.1 < offset)];
            (piece.ones, piece.zeros) = (piece.ones | far.1, piece.zeros | !far.1);
            if let Err(at) = piece.far_vectors.binary_search(&far.0) {
                piece.far_vectors.insert(at, far.0);
            }
        }
        let following = if end == End::Front { fit.claimed_places() } else { fit.varying.into() };
        let varying =
            pieces.iter().flatten().fold(following, |bits, piece| bits | piece.ones & piece.zeros);
        Some(Cut { offset, pieces, telling: !varying % goal.len })
    }

    /// The right cut leaves pieces that each have to do with few vectors and few lanes.
    fn rank(&self) -> (Reverse<u32>, usize) {
        (
            Reverse(self.telling.count_ones()),
            self.pieces.iter().flatten().map(|piece| piece.far_vectors.len()).sum(),
        )
    }

    /// The near vectors that give each window its first and its last lanes.
    fn windows(&self) -> Vec<[Option<usize>; 2]> {
        let used = |half: usize| {
            (0..self.pieces.len())
                .filter(move |&near| !self.pieces[near][half].far_vectors.is_empty())
        };
        let (mut ends, mut windows) = (used(1).collect_vec(), Vec::<[Option<usize>; 2]>::new());
        for start in used(0) {
            let first = &self.pieces[start][0];
            // Windows that start among the same far vectors also end among the same.
            let precedent = windows.iter().find_map(|window| {
                let [start, end] = [window[0]?, window[1]?];
                (self.pieces[start][0].far_vectors == first.far_vectors)
                    .then_some(&self.pieces[end][1].far_vectors)
            });
            let likeness = |last: &Piece| {
                (
                    last.far_vectors.iter().any(|vector| first.far_vectors.contains(vector)),
                    precedent == Some(&last.far_vectors),
                )
            };
            let alike = ends
                .iter()
                .map(|&end| &self.pieces[end][1])
                .enumerate()
                .filter(|(_, last)| (last.ones ^ first.ones) & self.telling == 0);
            let best = alike.min_by_key(|(_, last)| Reverse(likeness(last))).map(|(at, _)| at);
            windows.push([Some(start), best.map(|at| ends.remove(at))]);
        }
        windows.extend(ends.into_iter().map(|end| [None, Some(end)]));
        windows
    }

    /// For each near vector, the windows of its two pieces.
    fn windows_of_pieces(&self, windows: &[[Option<usize>; 2]]) -> Vec<[Option<usize>; 2]> {
        let of = |near: usize| {
            [0, 1].map(|half| windows.iter().position(|window| window[half] == Some(near)))
        };
        (0..self.pieces.len()).map(of).collect()
    }
}

/// Parts are looked at one by one, since each may rearrange the bits in its own way.
fn check_permutation(attempt: &Attempt, wants: &[Vector]) -> Outcome {
    let goal = attempt.examine(wants);
    let is_permutation = |outputs: &Vec<usize>| {
        attempt
            .examine(&outputs.iter().map(|&output| goal.wants[output]).collect_vec())
            .index_bits()
            .is_some()
    };
    applies(goal.parts.components.iter().all(is_permutation))
}

fn offer_front(attempt: &Attempt, cut: &Cut) -> Outcome {
    let (goal, windows) = (attempt.goal, cut.windows());
    applies(windows.len() <= (goal.sources + 1).min(Byte::MAX_SOURCES))?;
    let mut draft = attempt.draft(windows.len())?;
    let window_of = cut.windows_of_pieces(&windows);
    let place = |source: usize, from: usize| {
        Byte::of(
            window_of[source][usize::from(from < cut.offset)].unwrap_or(0),
            from.wrapping_sub(cut.offset) % goal.len,
        )
    };
    let wants = goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec();
    check_permutation(attempt, &wants)?;
    let align = |window: &[Option<usize>; 2]| {
        let [low, high] =
            window.map(|source| source.map_or(OpRef::Undefined, |source| attempt.inputs[source]));
        draft.stack.align(high, low, cut.offset)
    };
    let sources = windows.iter().map(align).collect_vec();
    let outputs = draft.solve_parts(&sources, vec![wants])?;
    draft.offer(outputs)
}

fn offer_back(attempt: &Attempt, cut: &Cut) -> Outcome {
    let (goal, windows) = (attempt.goal, cut.windows());
    applies(windows.len() <= goal.wants.len() + 1)?;
    let mut draft = attempt.draft(goal.wants.len())?;
    let (window_of, mut wants) = (cut.windows_of_pieces(&windows), vec![ANY_VECTOR; windows.len()]);
    for (want, window_of) in goal.wants.iter().zip(&window_of) {
        for (to, &byte) in want.iter().enumerate().filter(|(_, byte)| **byte != Byte::ANY) {
            // A piece of nothing but constants belongs to no window.
            let window = window_of[usize::from(to < cut.offset)].ok_or(Stop::DoesNotApply)?;
            wants[window][to.wrapping_sub(cut.offset) % goal.len] = byte;
        }
    }
    check_permutation(attempt, &wants)?;
    let values = draft.solve_parts(attempt.inputs, vec![wants])?;
    let align = |windows: &[Option<usize>; 2]| {
        let [high, low] =
            windows.map(|window| window.map_or(OpRef::Undefined, |window| values[window]));
        draft.stack.align(high, low, goal.len - cut.offset)
    };
    let outputs = window_of.iter().map(align).collect();
    draft.offer(outputs)
}
