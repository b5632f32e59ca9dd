//! The controls of the delta passes, worked out with vector instructions, a stage in each trip of a loop.
//!
//! ```text
//! in memory    a a a b b b c c c . . .
//! spread       a a a . b b b . c c c .      vdelta
//! permuted     a b c . a b c . a b c .      vdelta and vrdelta: a Benes network
//! packed       a b c a b c a b c . . .      vrdelta, after the swaps
//! ```
//!
//! Each aligned block of lanes is spread from, or packed to, one run of memory, so a stage's bit follows from
//! where that run starts. The Benes network routes itself, as Nassimi and Sahni showed for any permutation of
//! index bits: in the first half, each switch obeys the tag of its lower lane.

use super::Mover;
use super::bits::{Bits, Side};
use super::lanewise::{Lanewise, Sum};
use crate::codegen::func::{Builder, Expr, Repeat, ValueId};
use crate::machine::Op;

pub struct Controls {
    pub spread: ValueId,
    /// For the vdelta, and for the vrdelta.
    pub permute: [ValueId; 2],
    pub pack: ValueId,
    /// Zero if no lane is permuted.
    pub disorder: ValueId,
    /// The bits of a lane's number that are swapped, from the lowest, with those of a vector's.
    pub swapped: ValueId,
    /// For each padded dimension of the inputs: how far into it each spread lane lies.
    pub places: Vec<ValueId>,
}

/// Where each lane of a row lies in memory, in bytes from the first.
#[derive(Clone, Copy)]
struct Offsets {
    bytes: ValueId,
    /// The number of each lane, but that the bits of a reversed axis are inverted.
    ranks: ValueId,
}

impl Mover<'_> {
    pub(super) fn controls(&self, builder: &mut Builder, bits: &Bits) -> Controls {
        let lanewise = &mut Lanewise { builder, machine: self.machine };
        let tags = self.tags(lanewise, bits);
        let stored = self.offsets(lanewise, &bits.stores, bits.spare);
        let [tags, second, pack] = self.route_downwards(lanewise, tags, stored);
        let no_rows = lanewise.builder.value(0);
        let loaded = self.offsets(lanewise, &bits.loads, no_rows);
        let [first, spread] = self.route_upwards(lanewise, tags, loaded);
        let places = bits.loads.paddings.iter().map(|padded| {
            let lanes = lanewise.lanes();
            let weight = |builder: &Builder, axis: usize| {
                let is_in_it = !self.job.axes[axis].strides[padded.track].is_zero();
                is_in_it.then(|| self.stride(builder, axis, padded.track))
            };
            let sum = weighed(lanewise, Sum::default(), &bits.loads, lanes, weight);
            lanewise.total(sum)
        });
        let places = places.collect();

        let (loads, stores) = (&bits.loads.fields, &bits.stores.fields);
        let moved = |&axis: &usize| {
            bits.shared(axis).above(0).select(loads[axis].first - stores[axis].first, 0)
        };
        let disorder = Expr::any_bits(bits.loads.order.iter().map(moved)) | bits.spare;
        let new = |&axis: &usize| {
            ((Expr::from(1) << stores[axis].bits) - (Expr::from(1) << bits.shared(axis)))
                << stores[axis].first
        };
        let swapped = Expr::any_bits(bits.stores.order.iter().map(new));
        let [disorder, swapped] = [disorder, swapped].map(|value| lanewise.builder.value(value));
        Controls { spread, permute: [first, second], pack, disorder, swapped, places }
    }

    /// The bits of each lane that pick a byte of its record.
    fn in_the_record(&self, lanewise: &mut Lanewise) -> Sum {
        let (lanes, mut sum) = (lanewise.lanes(), Sum::default());
        let byte = lanewise.field(lanes, 0, self.record_bits());
        lanewise.place(&mut sum, byte, 0);
        sum
    }

    /// For each permuted lane, the spread one that it takes. Bits that stay in the lanes go where the stores
    /// have them. The others fill, in their order, first the spare bits and then those that are swapped.
    fn tags(&self, lanewise: &mut Lanewise, bits: &Bits) -> ValueId {
        let (loads, stores, lanes) = (&bits.loads, &bits.stores, lanewise.lanes());
        let (mut tags, mut leaving) = (self.in_the_record(lanewise), Sum::default());
        let spare = lanewise.field(lanes, stores.bits, bits.spare);
        lanewise.place(&mut leaving, spare, 0);
        let mut count = Expr::from(bits.spare);
        for &axis in stores.order.iter().filter(|_| self.dynamic.most_swaps > 0) {
            let new = bits.only_in(stores, axis);
            let field =
                lanewise.field(lanes, stores.fields[axis].first + bits.shared(axis), new.clone());
            lanewise.place(&mut leaving, field, count.clone());
            count = count + new;
        }
        let (leaving, mut count) = (lanewise.total(leaving), Expr::from(0));
        for &axis in &loads.order {
            let (first, old) = (loads.fields[axis].first, bits.only_in(loads, axis));
            let staying = lanewise.field(lanes, stores.fields[axis].first, bits.shared(axis));
            lanewise.place(&mut tags, staying, first);
            let field = lanewise.field(leaving, count.clone(), old.clone());
            lanewise.place(&mut tags, field, first + bits.shared(axis));
            count = count + old;
        }
        let unused = lanewise.field(leaving, count, Expr::from(self.lane_bits()) - loads.bits);
        lanewise.place(&mut tags, unused, loads.bits);
        lanewise.total(tags)
    }

    /// So many bits above the row's own number further rows in its vector, each of which stays where it is.
    fn offsets(&self, lanewise: &mut Lanewise, side: &Side, row_bits: ValueId) -> Offsets {
        let (mut ranks, mut sum) = (lanewise.lanes(), self.in_the_record(lanewise));
        let row = lanewise.field(ranks, side.bits, row_bits);
        lanewise.place(&mut sum, row, side.bits);
        let reversed = side.order.iter().filter(|&&axis| self.is_reversed(side, axis));
        let reversed = reversed.map(|&axis| side.fields[axis]).collect::<Vec<_>>();
        if !reversed.is_empty() {
            let inverted =
                reversed.iter().map(|own| ((Expr::from(1) << own.bits) - 1) << own.first);
            let inverted = lanewise.splat(Expr::any_bits(inverted));
            ranks = lanewise.op(Op::Xor, &[ranks, inverted]);
        }
        let weight =
            |_: &Builder, axis: usize| Some(side.fields[axis].weight * self.record_bytes());
        let sum = weighed(lanewise, sum, side, ranks, weight);
        let mut bytes = lanewise.total(sum);
        // The indices that rounding has added come first, if they run backwards.
        let added =
            reversed.iter().map(|own| ((Expr::from(1) << own.bits) - own.count) * own.weight);
        if let Some(records) = added.reduce(|sum, more| sum + more) {
            let lead = lanewise.splat(records * self.record_bytes());
            bytes = lanewise.op(Op::SubtractB, &[bytes, lead]);
        }
        Offsets { bytes, ranks }
    }

    /// From the longest stage to the shortest: the tags in the middle, the vrdelta after it, and the packing.
    fn route_downwards(
        &self,
        lanewise: &mut Lanewise,
        tags: ValueId,
        stored: Offsets,
    ) -> [ValueId; 3] {
        let (len, lanes, zero) = (self.machine.len, lanewise.lanes(), lanewise.zero());
        let initial = [tags, zero, zero, lanewise.splat(len / 2), lanewise.splat(len - 1)];
        self.each_stage(lanewise, initial, |lanewise, [tags, permute, pack, stage, block]| {
            let upper = lanewise.op(Op::And, &[lanes, stage]);
            let of_the_lower = lanewise.op(Op::Delta, &[tags, upper]);
            let crosses = lanewise.op(Op::And, &[of_the_lower, stage]);

            let in_the_block = lanewise.op(Op::And, &[lanes, block]);
            let start = lanewise.op(Op::Delta, &[stored.bytes, in_the_block]);
            let from_the_start = lanewise.op(Op::SubtractB, &[lanes, start]);
            let place = lanewise.op(Op::And, &[from_the_start, block]);
            let to_the_stage = lanewise.op(Op::Xor, &[lanes, stage]);
            let lower_bytes = lanewise.op(Op::Delta, &[stored.bytes, to_the_stage]);
            let takes_the_lower = lanewise.above(lower_bytes, place, false);
            let lower = lanewise.op(Op::Xor, &[upper, stage]);
            let packs = lanewise.op(Op::Mux, &[takes_the_lower, upper, lower]);
            [
                lanewise.op(Op::Delta, &[tags, crosses]),
                lanewise.op(Op::Or, &[permute, crosses]),
                lanewise.op(Op::Or, &[pack, packs]),
                lanewise.shifted(Op::ShiftDownW, stage, 1),
                lanewise.op(Op::Xor, &[block, stage]),
            ]
        })
    }

    /// From the shortest stage to the longest: the vdelta before the middle, and the spreading.
    fn route_upwards(
        &self,
        lanewise: &mut Lanewise,
        tags: ValueId,
        loaded: Offsets,
    ) -> [ValueId; 2] {
        let (lanes, zero) = (lanewise.lanes(), lanewise.zero());
        let initial = [zero, zero, tags, lanewise.splat(1), zero];
        self.each_stage(lanewise, initial, |lanewise, [permute, spread, tags, stage, below]| {
            let astray = lanewise.op(Op::Xor, &[tags, lanes]);
            let crosses = lanewise.op(Op::And, &[astray, stage]);

            let in_the_block = lanewise.op(Op::And, &[loaded.ranks, below]);
            let start = lanewise.op(Op::Delta, &[loaded.bytes, in_the_block]);
            let distance = lanewise.op(Op::SubtractB, &[lanes, start]);
            let spreads = lanewise.op(Op::And, &[distance, stage]);
            let below = lanewise.op(Op::Or, &[below, stage]);
            [
                lanewise.op(Op::Or, &[permute, crosses]),
                lanewise.op(Op::Or, &[spread, spreads]),
                lanewise.op(Op::Delta, &[tags, crosses]),
                lanewise.shifted(Op::ShiftUpW, stage, 1),
                below,
            ]
        })
    }

    /// It returns the first few of the variables.
    fn each_stage<const ALL: usize, const KEPT: usize>(
        &self,
        lanewise: &mut Lanewise,
        initial: [ValueId; ALL],
        stage: impl FnOnce(&mut Lanewise, [ValueId; ALL]) -> [ValueId; ALL],
    ) -> [ValueId; KEPT] {
        let stages = lanewise.builder.value(self.lane_bits());
        let results = lanewise.builder.repeat(
            Repeat::in_turn("routing", stages),
            &initial,
            |builder, current| {
                stage(
                    &mut Lanewise { builder, machine: self.machine },
                    std::array::from_fn(|at| current[at]),
                )
                .into()
            },
        );
        std::array::from_fn(|at| results[at])
    }
}

/// `sum`, plus each axis's field of `numbers` times its weight, if it has one.
fn weighed(
    lanewise: &mut Lanewise,
    mut sum: Sum,
    side: &Side,
    numbers: ValueId,
    weight: impl Fn(&Builder, usize) -> Option<Expr>,
) -> Sum {
    for &axis in &side.order {
        if let Some(weight) = weight(lanewise.builder, axis) {
            let index = lanewise.field(numbers, side.fields[axis].first, side.fields[axis].bits);
            lanewise.weigh(&mut sum, index, weight);
        }
    }
    sum
}
