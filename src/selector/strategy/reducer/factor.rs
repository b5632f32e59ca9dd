//! Takes a factor of two out of a stride: a layer of vdeal on pairs of sources, or of vshuff on pairs
//! of outputs, after which each output reads fewer sources.
//!
//! ```text
//! a0 b2 | a1 b3 | a2 c0 | ...   (stride 6)   =   stride 3 on the evens, and on the odds
//! ```

use bitvec::BitArr;
use itertools::Itertools;

use crate::machine::Op;
use crate::selector::goal::Goal;
use crate::selector::stack::{OpRef, ResultStack};
use crate::selector::strategy::{Attempt, Outcome, Stop, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte};

/// Among more vectors than this, only neighbours are paired.
const MOST_TO_COMPARE: usize = 32;

/// Vectors at the other end of the goal.
type Partners = BitArr!(for Byte::MAX_SOURCES, in u64);

/// One layer of pair instructions, over the sources or over the outputs.
#[derive(PartialEq)]
struct Layer {
    /// Bytes in the elements that it deals.
    size: usize,
    /// A vector may be paired with nothing, as it would be with one that had been cut off.
    pairs: Vec<(usize, Option<usize>)>,
    /// What the smaller goal has.
    links: usize,
}

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies(goal.sources + goal.wants.len() > 3)?;
    if !attempt.budget().factors_beside_perfect && goal.index_bits().is_some() {
        return Err(attempt.ran_out_of(|budget| budget.factors_beside_perfect));
    }
    attempt.affords(2)?;
    let mut stop = Stop::DoesNotApply;
    for at_front in [true, false] {
        let partners = partners(goal, at_front);
        let best = |pair_up: fn(usize, &[[Partners; 2]]) -> Layer| {
            partners
                .iter()
                .enumerate()
                .map(|(bit, halves)| pair_up(1 << bit, halves))
                .min_by_key(|layer| layer.links)
        };
        let layers = [best(neighbours), best(by_likeness)].into_iter().flatten().dedup();
        for layer in layers.filter(|layer| 4 * layer.links <= 3 * goal.links()) {
            if (if at_front { offer_front(attempt, &layer) } else { offer_back(attempt, &layer) })
                .is_err()
            {
                stop = Stop::CannotWin;
            }
        }
    }
    Err(stop)
}

/// For each element size and each vector at one end: the partners of its even and its odd elements.
fn partners(goal: &Goal, at_front: bool) -> Vec<Vec<[Partners; 2]>> {
    let vectors = if at_front { goal.sources } else { goal.wants.len() };
    let mut partners = vec![vec![[Partners::ZERO; 2]; vectors]; goal.len.ilog2() as usize];
    for (output, (want, reads)) in goal.wants.iter().zip(&goal.reads).enumerate() {
        // For each source, the bits that are clear in any lane of the link, and that are set in any.
        let mut seen = vec![[0; 2]; goal.sources];
        for (to, source, from) in bytes::demands(want) {
            let lane = if at_front { from } else { to };
            seen[source] = [seen[source][0] | !lane, seen[source][1] | lane];
        }
        for &source in reads {
            let (own, other) = if at_front { (source, output) } else { (output, source) };
            for (bit, partners) in partners.iter_mut().enumerate() {
                for (half, seen) in partners[own].iter_mut().zip(seen[source]) {
                    half.data[other / 64] |= ((seen >> bit & 1) as u64) << (other % 64);
                }
            }
        }
    }
    partners
}

fn count(a: Partners, b: Partners) -> usize {
    a.data.iter().zip(b.data).map(|(a, b)| (a | b).count_ones() as usize).sum()
}

impl Layer {
    fn new(size: usize, pairs: Vec<(usize, Option<usize>)>, halves: &[[Partners; 2]]) -> Layer {
        let alone = |vector: usize| count(halves[vector][0], halves[vector][1]);
        let before: usize = pairs.iter().map(|&(a, b)| alone(a) + b.map_or(0, alone)).sum();
        let after: usize =
            pairs.iter().map(|&(a, b)| links_when_paired(halves[a], halves[b.unwrap_or(a)])).sum();
        Layer { size, links: (0..halves.len()).map(alone).sum::<usize>() + after - before, pairs }
    }

    /// For each of `count` vectors that is dealt: the places of the evens and the odds, and whether
    /// it is the high operand. The odds of a lone vector get a new place.
    fn places(&self, count: usize) -> Vec<Option<([usize; 2], usize)>> {
        let mut places = vec![None; count];
        for &(low, high) in &self.pairs {
            places[low] = Some(([low, high.unwrap_or(count)], 0));
            high.inspect(|&high| places[high] = Some(([low, high], 1)));
        }
        places
    }

    /// Where the vdeal sends a byte.
    fn dealt(
        &self,
        places: &[Option<([usize; 2], usize)>],
        vector: usize,
        lane: usize,
        len: usize,
    ) -> (usize, usize) {
        let Some((results, operand)) = places[vector] else { return (vector, lane) };
        let (at, size) = (operand * len + lane, self.size);
        (results[usize::from(at & size != 0)], (at >> 1) & !(size - 1) | at & (size - 1))
    }

    /// Replaces the vectors of each pair by the halves of `op` on them. The last of `values` is the
    /// partner of a lone vector.
    fn push(&self, stack: &mut ResultStack, op: Op, values: &mut [OpRef]) {
        for &(low, high) in &self.pairs {
            let high = high.unwrap_or(values.len() - 1);
            [values[low], values[high]] = stack
                .push_pair(op, &[values[high], values[low], OpRef::Scalar(-(self.size as i32))]);
        }
    }
}

fn links_when_paired(a: [Partners; 2], b: [Partners; 2]) -> usize {
    count(a[0], b[0]) + count(a[1], b[1])
}

/// In the canonical order, which for one array is that of memory.
fn neighbours(size: usize, halves: &[[Partners; 2]]) -> Layer {
    Layer::new(
        size,
        (0..halves.len()).tuples().map(|(low, high)| (low, Some(high))).collect(),
        halves,
    )
}

/// Only the vectors whose evens and odds have nothing in common, each with the one most like it.
fn by_likeness(size: usize, halves: &[[Partners; 2]]) -> Layer {
    let is_two_things = |&[even, odd]: &[Partners; 2]| {
        even.data.iter().zip(odd.data).all(|(even, odd)| even & odd == 0)
    };
    let mut single = halves
        .iter()
        .positions(is_two_things)
        .filter(|_| halves.len() <= MOST_TO_COMPARE)
        .collect_vec();
    let all_pairs = single.iter().copied().array_combinations();
    let mut pairs = Vec::new();
    for [low, high] in all_pairs.sorted_by_cached_key(|&[low, high]| {
        (links_when_paired(halves[low], halves[high]), high - low)
    }) {
        if single.contains(&low) && single.contains(&high) {
            single.retain(|vector| ![low, high].contains(vector));
            pairs.push((low, Some(high)));
        }
    }
    pairs.sort_unstable();
    pairs.extend(single.first().map(|&lone| (lone, None)));
    Layer::new(size, pairs, halves)
}

fn offer_front(attempt: &Attempt, layer: &Layer) -> Outcome {
    let (goal, mut draft) = (attempt.goal, attempt.draft(layer.pairs.len())?);
    let places = layer.places(goal.sources);
    let place = |source, from| {
        let (source, from) = layer.dealt(&places, source, from, goal.len);
        Byte::of(source, from)
    };
    let wants = goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec();
    let mut sources = [attempt.inputs, &[OpRef::Undefined]].concat();
    layer.push(&mut draft.stack, Op::DealPair, &mut sources);
    let outputs = draft.solve(&sources, &wants)?;
    draft.offer(outputs)
}

fn offer_back(attempt: &Attempt, layer: &Layer) -> Outcome {
    let (goal, mut draft) = (attempt.goal, attempt.draft(layer.pairs.len())?);
    let (count, places) = (goal.wants.len(), layer.places(goal.wants.len()));
    let has_lone = layer.pairs.iter().any(|pair| pair.1.is_none());
    let mut operands = vec![ANY_VECTOR; count + usize::from(has_lone)];
    for (output, want) in goal.wants.iter().enumerate() {
        for (lane, &byte) in want[..goal.len].iter().enumerate() {
            let (operand, lane) = layer.dealt(&places, output, lane, goal.len);
            operands[operand][lane] = byte;
        }
    }
    let mut outputs = draft.solve(attempt.inputs, &operands)?;
    layer.push(&mut draft.stack, Op::ShuffPair, &mut outputs);
    outputs.truncate(count);
    draft.offer(outputs)
}
