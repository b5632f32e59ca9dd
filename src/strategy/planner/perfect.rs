//! Masks that only reorder, invert, drop or repeat the bits of a byte's index, over any number of
//! vectors: layers of pair vshuff and vdeal. Don't-cares leave the router more to choose from.
//!
//! ```text
//! a0 b0 c0 d0 | a1 b1 c1 d1 | ...   index bits (r1 r0 l1 l0) -> (l1 l0 r1 r0): two layers of two
//! ```
//!
//! Each inverted lane bit has to pass through a register, so many of them are cheaper as one pass.

use rustc_hash::FxHashMap;

use crate::bytes::{self, Byte, LaneSet};
use crate::isa::Op;
use crate::matching::passes;
use crate::route::layers::{self, Bit, Routing};
use crate::stack::{OpRef, ResultStack};
use crate::strategy::{Attempt, Goal};

/// The bits of the source index: lane bits, register bits, then bits that select zeros.
struct Index {
    bits: Vec<Bit>,
    lane_bits: usize,
    register_bits: usize,
    /// The index of some byte of each output.
    samples: Vec<u32>,
}

pub fn applies(goal: &Goal) -> bool {
    Index::of(goal).is_some()
}

pub fn run(attempt: &Attempt) -> Option<()> {
    let (goal, limits) = (attempt.goal, attempt.limits);
    let index = Index::of(goal)?;
    let steps = limits.effort.pick([2_500, 20_000, 300_000]) >> (2 * limits.depth);
    // One vector never needs more than two passes.
    let mut max_ops =
        if goal.links() == 1 { limits.max_permutes.min(2) } else { limits.max_permutes };
    if let Some(routing) = layers::route(&index.bits, index.lane_bits, max_ops, steps) {
        max_ops = routing.ops.saturating_sub(1);
        index.offer(attempt, &routing, false);
    }
    let inverted = |bit: &Bit| bit.straight == 0 && bit.inverted != 0;
    index.bits[..index.lane_bits].iter().any(inverted).then_some(())?;
    let either_way: Vec<Bit> = index
        .bits
        .iter()
        .map(|bit| Bit { straight: bit.straight | bit.inverted, ..*bit })
        .collect();
    let routing = layers::route(
        &either_way,
        index.lane_bits,
        max_ops.checked_sub(goal.wants.len() as u32)?,
        steps,
    )?;
    index.offer(attempt, &routing, true)
}

impl Index {
    fn of(goal: &Goal) -> Option<Index> {
        let lane_bits = goal.len.ilog2() as usize;
        let register_bits = goal.sources.next_power_of_two().ilog2() as usize;
        let all = (1u32 << (lane_bits + register_bits)) - 1;
        // The index bits that differ somewhere from each lane bit, from its inverse, within an
        // output, and anywhere.
        let (mut not_straight, mut not_inverted, mut within, mut anywhere) =
            ([0u16; 8], [0u16; 8], 0, 0);
        let mut samples = Vec::new();
        for want in &goal.wants {
            let mut indices = bytes::demands(want)
                .map(|(lane, source, from)| (lane, (source << lane_bits | from) as u16))
                .peekable();
            let sample = indices.peek()?.1;
            for (lane, index) in indices {
                within |= index ^ sample;
                for place in 0..8 {
                    let differs = index ^ ((lane >> place & 1) as u16).wrapping_neg();
                    not_straight[place] |= differs;
                    not_inverted[place] |= !differs;
                }
            }
            samples.push(u32::from(sample));
            anywhere |= within | (sample ^ samples[0] as u16);
            let stranded = (0..lane_bits)
                .fold(within, |bits, place| bits & not_straight[place] & not_inverted[place]);
            if u32::from(stranded) & all != 0 {
                return None;
            }
        }
        let bit = |bit: usize| {
            let places = |differs: [u16; 8]| {
                (0..lane_bits)
                    .fold(0, |set, place| set | u8::from(differs[place] >> bit & 1 == 0) << place)
            };
            let (may_pool, constant) = (within >> bit & 1 == 0, anywhere >> bit & 1 == 0);
            Bit {
                straight: places(not_straight),
                inverted: places(not_inverted),
                may_pool,
                constant,
                zeros: false,
            }
        };
        let mut bits: Vec<Bit> = (0..lane_bits + register_bits).map(bit).collect();
        bits.extend(zero_bits(goal)?);
        Some(Index { bits, lane_bits, register_bits, samples })
    }

    /// With `pass`, a last pass on each output makes the inversions that the layers do not.
    fn offer(&self, attempt: &Attempt, routing: &Routing, pass: bool) -> Option<()> {
        let inverts = |bit: usize| {
            routing.places[bit].is_some_and(|place| self.bits[bit].straight >> place & 1 == 0)
        };
        // Follow the bits through the layers: which one each gives up, and whether it is inverted.
        let mut places: Vec<Option<(usize, bool)>> =
            (0..self.lane_bits).map(|bit| Some((bit, false))).collect();
        let mut stages = Vec::new();
        for layer in routing.layers.iter().filter(|layer| layer.control != 0) {
            let takes = layer.takes.map(|bit| (usize::from(bit), inverts(bit.into())));
            let descends = layer.descends == Some(true);
            let mut held = takes;
            for place in (0..self.lane_bits)
                .map(|place| if descends { self.lane_bits - 1 - place } else { place })
            {
                if layer.control >> place & 1 == 1 {
                    std::mem::swap(&mut held, &mut places[place]);
                }
            }
            let op = if descends { Op::DealPair } else { Op::ShuffPair };
            stages.push(Stage { op, control: layer.control.into(), takes, gives: held });
        }
        let is_wrong = |held: &Option<(usize, bool)>| {
            held.is_some_and(|(bit, inverted)| inverted != inverts(bit))
        };
        let wrong = places
            .iter()
            .enumerate()
            .fold(0, |set, (place, held)| set | usize::from(is_wrong(held)) << place);
        let in_lanes = places.iter().flatten().fold(0, |set, (bit, _)| set | 1 << bit);

        let mut draft = attempt.draft(0)?;
        let mut builder =
            Builder { index: self, inputs: attempt.inputs, stages, built: FxHashMap::default() };
        let mut output = |&sample: &u32| {
            let value = builder.vector(&mut draft.stack, builder.stages.len(), sample & !in_lanes);
            passes::push(
                &mut draft.stack,
                value,
                pass.then(|| passes::flipping(wrong, attempt.goal.len)).as_slice(),
            )
        };
        let outputs = self.samples.iter().map(&mut output).collect();
        draft.offer(outputs)
    }
}

/// Bits that select zeros, for the halves of the lanes that have no data; if they cover all zeros.
fn zero_bits(goal: &Goal) -> Option<Vec<Bit>> {
    let mut bits = Vec::new();
    if goal.has_zeros {
        let lanes = |test: fn(Byte) -> bool| {
            goal.wants
                .iter()
                .fold(LaneSet::default(), |set, want| set | bytes::lanes_where(want, test))
        };
        let (mut zeros, data) =
            (lanes(|byte| byte == Byte::ZERO), lanes(|byte| byte.origin().is_some()));
        for (place, set) in (0..goal.len.ilog2()).flat_map(|place| [(place, true), (place, false)])
        {
            let half = LaneSet::from_fn(|lane| (lane >> place & 1 == 1) == set);
            if half.meets(zeros) && !half.meets(data) {
                zeros = zeros - half;
                let (straight, inverted) = (u8::from(set) << place, u8::from(!set) << place);
                bits.push(Bit { straight, inverted, zeros: true, ..Bit::default() });
            }
        }
        zeros.is_empty().then_some(())?;
    }
    Some(bits)
}

/// A layer, with the bit that it takes and the one that it gives up, and whether each is inverted.
#[derive(Clone, Copy)]
struct Stage {
    op: Op,
    control: i32,
    takes: Option<(usize, bool)>,
    gives: Option<(usize, bool)>,
}

struct Builder<'a> {
    index: &'a Index,
    inputs: &'a [OpRef],
    stages: Vec<Stage>,
    built: FxHashMap<(usize, u32), OpRef>,
}

impl Builder<'_> {
    /// After `done` layers, the vector whose bytes have the index bits `pool` outside their lanes.
    fn vector(&mut self, stack: &mut ResultStack, done: usize, pool: u32) -> OpRef {
        let Some(&Stage { op, control, takes, gives }) = self.stages[..done].last() else {
            let source = pool as usize >> self.index.lane_bits;
            let past_the_end = if source >> self.index.register_bits == 0 {
                OpRef::Undefined
            } else {
                OpRef::Zero
            };
            return self.inputs.get(source).copied().unwrap_or(past_the_end);
        };
        let half = gives.is_some_and(|(bit, inverted)| (pool >> bit & 1 == 1) != inverted);
        let pool = gives.map_or(pool, |(bit, _)| pool & !(1 << bit));
        let pair = self.built.get(&(done, pool)).copied().unwrap_or_else(|| {
            let [high, low] = [true, false].map(|high| {
                let pool =
                    takes.map_or(pool, |(bit, inverted)| pool | u32::from(high != inverted) << bit);
                self.vector(stack, done - 1, pool)
            });
            let pair = stack.push(op, &[high, low, stack.scalar(op, control)]);
            self.built.insert((done, pool), pair);
            pair
        });
        pair.halves()[usize::from(half)]
    }
}
