//! A gather with repeats is a sorted gather, and then a permutation. The sorted one is cheap, since
//! it may leave the copies in any order: a vmux collects a vector's worth, and one pass makes them.
//!
//! ```text
//! b1 a2 b1 a0 | a2 b3 a2 b1   =   a permutation of a0 a2 a2 a2 | b1 b1 b1 b3
//! ```
//!
//! Where one pass cannot make the copies, one packs the bytes end to end and a second spreads them.

use itertools::Itertools;

use crate::effort::Fuel;
use crate::selector::route::delta::Direction;
use crate::selector::route::{self, Demand, copies};
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{ANY_VECTOR, Byte, MAX_LANES, Vector};

/// For each lane, the demands that are met from the element in it.
type Batch<'a> = Vec<&'a [Demand]>;

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, outputs) = (attempt.goal, attempt.goal.wants.len());
    applies(!goal.has_constants && outputs > 1 && goal.links() > 2 * outputs)?;
    // A pass to make each vector of copies, two more in the permutation, and the joins.
    attempt.affords(3 * outputs + goal.sources.max(outputs) - 1)?;
    let size = route::widest_element(&goal.wants, goal.len);
    let demands = route::element_demands(&goal.wants, size)
        .into_iter()
        .sorted_by_key(|demand| demand.from)
        .collect_vec();
    applies(demands.iter().tuple_windows().any(|(a, b)| a.from == b.from))?;
    let batches = batches(&demands, goal.len / size);
    applies(batches.len() <= Byte::MAX_SOURCES)?;

    let put = |vectors: &mut [Vector], to: usize, from: usize| {
        for byte in 0..size {
            vectors[to / MAX_LANES][to % MAX_LANES * size + byte] =
                Byte::of(from / MAX_LANES, from % MAX_LANES * size + byte);
        }
    };
    let [mut collected, mut packed, mut copied] = [(); 3].map(|()| vec![ANY_VECTOR; batches.len()]);
    let mut permuted = vec![ANY_VECTOR; outputs];
    for (first, batch) in (0..).step_by(MAX_LANES).zip(&batches) {
        for (lane, (packed_at, copies)) in arrangement(attempt, batch).into_iter().enumerate() {
            for (demand, copy) in batch[lane].iter().zip(copies) {
                put(&mut collected, first + lane, demand.from);
                put(&mut packed, first + packed_at, first + lane);
                put(&mut copied, first + copy, first + packed_at);
                put(&mut permuted, demand.to, first + copy);
            }
        }
    }
    let mut draft = attempt.draft(0)?;
    let mut values = attempt.inputs.to_vec();
    for wants in [collected, packed, copied, permuted] {
        values = draft.solve(&values, &wants)?;
    }
    draft.offer(values)
}

/// Cuts `demands`, which are in order of their sources, into a vector's worth each. Elements keep
/// their lanes, so one whose lane is taken waits for the next batch.
fn batches(demands: &[Demand], lanes: usize) -> Vec<Batch<'_>> {
    let (mut waiting, mut batches) =
        (demands.chunk_by(|a, b| a.from == b.from).collect_vec(), Vec::new());
    while !waiting.is_empty() {
        let (mut batch, mut room): (Batch, _) = (vec![&[]; lanes], lanes);
        for same in &mut waiting {
            let held = &mut batch[same[0].from % MAX_LANES];
            if held.is_empty() {
                (*held, *same) = same.split_at(room.min(same.len()));
                room -= held.len();
            }
        }
        waiting.retain(|same| !same.is_empty());
        batches.push(batch);
    }
    batches
}

/// For each lane of a batch: where it is packed to, and the lanes of its copies.
fn arrangement(attempt: &Attempt, batch: &Batch) -> Vec<(usize, Vec<usize>)> {
    let counts = batch.iter().map(|demands| demands.len()).collect_vec();
    let in_one_pass = |direction| {
        let search = |fuel: &mut Fuel| copies::spread(&counts, direction, fuel);
        attempt.search(|budget| budget.copy_retries, search).ok()
    };
    if let Some(sources) = Direction::BOTH.into_iter().find_map(in_one_pass) {
        let mut arrangement = (0..counts.len()).map(|lane| (lane, Vec::new())).collect_vec();
        for (copy, source) in sources.into_iter().enumerate() {
            source.inspect(|&source| arrangement[source].1.push(copy));
        }
        return arrangement;
    }
    let (mut packed, mut copied) = (0, 0);
    let end_to_end = |&count: &usize| {
        let own = (packed, (copied..copied + count).collect());
        (packed, copied) = (packed + count.min(1), copied + count);
        own
    };
    counts.iter().map(end_to_end).collect()
}
