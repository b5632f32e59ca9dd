//! Masks that only reorder, invert, drop or repeat the bits of a byte's index, over any number of
//! vectors: layers of pair vshuff and vdeal. Don't-cares leave the router more to choose from.
//!
//! ```text
//! a0 b0 c0 d0 | a1 b1 c1 d1 | ...   index bits (r1 r0 l1 l0) -> (l1 l0 r1 r0): two layers of two
//! ```
//!
//! Each inverted lane bit has to pass through a register, so many of them are cheaper as one pass.

use rustc_hash::FxHashMap;

use crate::machine::Op;
use crate::selector::goal::{IndexBits, Origin};
use crate::selector::matching::passes;
use crate::selector::route::layers::{self, Bit, Routing};
use crate::selector::stack::{OpRef, ResultStack};
use crate::selector::strategy::{Attempt, Budget, OrStop, Outcome, Stop};
use crate::shuffle::bytes::{ANY_VECTOR, Byte};

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, index) = (attempt.goal, attempt.goal.index_bits().or_stop()?);
    let mut max_ops = match attempt.bar.max_permutes {
        // One vector never needs more than two passes.
        most if goal.links() == 1 && !goal.has_constants => most.min(2),
        most if index.is_ragged() => most.saturating_add(most / 2),
        most => most,
    };
    let depth = attempt.request.depth;
    let route = |bits: &[Bit], max_ops| {
        let steps = |budget: &Budget| budget.layer_steps >> (2 * depth);
        attempt.search(steps, |fuel| layers::route(bits, index.lane_bits, max_ops, fuel))
    };
    if attempt.bar.is_survey
        && let Some(bits) = with_neighbours_in_pairs(index)
        && let Ok(routing) = route(&bits, max_ops)
    {
        _ = offer(attempt, index, &routing, false);
    }
    if let Ok(routing) = route(&index.bits, max_ops) {
        max_ops = routing.ops.saturating_sub(1);
        _ = offer(attempt, index, &routing, false);
    }
    let is_inverted = |bit: &Bit| bit.straight == 0 && bit.inverted != 0;
    if index.bits[..index.lane_bits].iter().any(is_inverted)
        && let Some(max_ops) = max_ops.checked_sub(goal.wants.len() as u32)
    {
        let either_way: Vec<Bit> = index
            .bits
            .iter()
            .map(|bit| Bit { straight: bit.straight | bit.inverted, ..*bit })
            .collect();
        if let Ok(routing) = route(&either_way, max_ops) {
            return offer(attempt, index, &routing, true);
        }
    }
    Err(Stop::CannotWin)
}

/// The bits, with outputs 0 and 1 as the halves of one result: in registers, that saves copies.
fn with_neighbours_in_pairs(index: &IndexBits) -> Option<Vec<Bit>> {
    let (differing, mut bits) = (index.samples[0] ^ index.samples.get(1)?, index.bits.to_vec());
    let tells_them_apart = |(at, bit): &(usize, &mut Bit)| {
        differing >> at & 1 == 1 && bit.straight | bit.inverted == 0
    };
    bits.iter_mut().enumerate().find(tells_them_apart)?.1.leaves_last = true;
    Some(bits)
}

/// An index bit, and whether it is inverted.
type Held = Option<(usize, bool)>;

/// A layer, with the bit that it takes from the pool and the one that it gives up.
#[derive(Clone, Copy)]
struct Stage {
    op: Op,
    control: i32,
    takes: Held,
    gives: Held,
}

/// Whether `bit` is wanted inverted in the place where it ends.
fn inverts(index: &IndexBits, routing: &Routing, bit: usize) -> bool {
    routing.places[bit].is_some_and(|place| index.bits[bit].straight >> place & 1 == 0)
}

/// With `pass`, a last pass on each output makes the inversions that the layers do not.
fn offer(attempt: &Attempt, index: &IndexBits, routing: &Routing, pass: bool) -> Outcome {
    let mut places: Vec<Held> = (0..index.lane_bits).map(|bit| Some((bit, false))).collect();
    let mut stages = Vec::new();
    for layer in routing.layers.iter().filter(|layer| layer.control != 0) {
        let takes = layer.takes.map(|bit| (usize::from(bit), inverts(index, routing, bit.into())));
        let op = if layer.descends == Some(true) { Op::DealPair } else { Op::ShuffPair };
        stages.push(Stage {
            op,
            control: layer.control.into(),
            takes,
            gives: layer.exchange(takes, &mut places),
        });
    }
    let is_wrong =
        |held: &Held| held.is_some_and(|(bit, inverted)| inverted != inverts(index, routing, bit));
    let wrong =
        places.iter().enumerate().map(|(place, held)| usize::from(is_wrong(held)) << place).sum();
    let flip = pass.then(|| passes::flipping(wrong, attempt.goal.len));
    let in_lanes: u32 = places.iter().flatten().map(|(bit, _)| 1 << bit).sum();

    let mut draft = attempt.draft(0)?;
    let slots = slots(attempt, index, routing, &mut draft.stack).or_stop()?;
    let mut builder =
        Builder { lane_bits: index.lane_bits, slots, stages, built: FxHashMap::default() };
    let mut outputs = Vec::new();
    for sample in &index.samples {
        let value = builder.vector(&mut draft.stack, builder.stages.len(), sample & !in_lanes);
        outputs.push(passes::push(&mut draft.stack, value, flip.as_slice()));
    }
    draft.offer(outputs)
}

/// The vector in each slot. A constant holds each byte in the lane from which the routing takes it;
/// `None` if it would have to hold two there.
fn slots(
    attempt: &Attempt,
    index: &IndexBits,
    routing: &Routing,
    stack: &mut ResultStack,
) -> Option<Vec<OpRef>> {
    let mut constants = FxHashMap::default();
    for (want, &sample) in
        attempt.goal.wants.iter().zip(&index.samples).filter(|_| attempt.goal.has_constants)
    {
        for (lane, &byte) in want.iter().enumerate().filter(|(_, byte)| byte.is_constant()) {
            let bit_of = |bit: usize| match routing.places[bit] {
                Some(place) => (lane >> place & 1) ^ usize::from(inverts(index, routing, bit)),
                None => sample as usize >> bit & 1,
            };
            let from: usize = (0..index.bits.len()).map(|bit| bit_of(bit) << bit).sum();
            let held = &mut constants.entry(from >> index.lane_bits).or_insert(ANY_VECTOR)
                [from % attempt.goal.len];
            [byte, Byte::ANY].contains(&std::mem::replace(held, byte)).then_some(())?;
        }
    }
    let vector = |(slot, origin): (usize, &Option<Origin>)| match (*origin, constants.get(&slot)) {
        (Some(Origin::Source(source)), _) => attempt.inputs[usize::from(source)],
        (_, Some(bytes)) => stack.constant(bytes),
        _ => OpRef::Undefined,
    };
    Some(index.slots.iter().enumerate().map(vector).collect())
}

struct Builder {
    lane_bits: usize,
    slots: Vec<OpRef>,
    stages: Vec<Stage>,
    built: FxHashMap<(usize, u32), [OpRef; 2]>,
}

impl Builder {
    /// After `done` layers, the vector whose bytes have the index bits `pool` outside their lanes.
    fn vector(&mut self, stack: &mut ResultStack, done: usize, pool: u32) -> OpRef {
        let Some(&Stage { op, control, takes, gives }) = self.stages[..done].last() else {
            return self.slots[pool as usize >> self.lane_bits];
        };
        let half = gives.is_some_and(|(bit, inverted)| (pool >> bit & 1 == 1) != inverted);
        let pool = gives.map_or(pool, |(bit, _)| pool & !(1 << bit));
        if !self.built.contains_key(&(done, pool)) {
            let [high, low] = [true, false].map(|high| {
                let pool =
                    takes.map_or(pool, |(bit, inverted)| pool | u32::from(high != inverted) << bit);
                self.vector(stack, done - 1, pool)
            });
            self.built
                .insert((done, pool), stack.push_pair(op, &[high, low, stack.scalar(op, control)]));
        }
        self.built[&(done, pool)][usize::from(half)]
    }
}
