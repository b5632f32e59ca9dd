//! Deals the bits of the axes' indices out to the lanes of each side's rows, and to the buffer.
//!
//! ```text
//! n p c -> n c p, called with c=3       lanes of a load    p4 p3 p2 p1 p0 c1 c0
//!                                       lanes of a store   p6 p5 p4 p3 p2 p1 p0
//! ```
//!
//! Here p5 and p6 come into the lanes and c0 and c1 leave them, so a *group* of four vectors takes two *swaps*.
//! A tile is as many groups as the buffer holds.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{BUFFER_BITS, Mover};
use crate::codegen::func::{Builder, Expr, ValueId};
use crate::planner::terms::term;

/// The low bits of an axis's index, among the bits of a lane's number.
#[derive(Clone, Copy)]
pub struct Field {
    pub first: ValueId,
    pub bits: ValueId,
    /// How many indices a row has, and the records between two of them.
    pub count: ValueId,
    pub weight: ValueId,
}

/// The rows of the loads, or of the stores.
pub struct Side {
    pub arrays: Vec<usize>,
    /// The axes that have a stride there, innermost first.
    pub order: Vec<usize>,
    /// For each axis.
    pub fields: Vec<Field>,
    /// The bits of a lane's number that are used, with those for the bytes of a record.
    pub bits: ValueId,
    /// In a row.
    pub records: ValueId,
    pub paddings: Vec<Padded>,
}

pub struct Padded {
    pub track: usize,
    pub length: ValueId,
    /// The records for each place, if the dimension may end a row; otherwise a row's or more.
    pub records: ValueId,
}

/// How tiles cover an axis.
pub struct Cover {
    /// The indices of a group, and those between two groups.
    pub in_a_group: ValueId,
    pub pitch: ValueId,
    /// In a tile.
    pub groups: ValueId,
    pub extent: ValueId,
    pub tiles: ValueId,
}

pub struct Bits {
    pub loads: Side,
    pub stores: Side,
    pub swaps: ValueId,
    /// The bits of the lanes that the stores leave unused. With those a vector holds several of their rows.
    pub spare: ValueId,
    pub covers: Vec<Cover>,
    /// Of the buffer, those that a tile takes.
    pub vectors: ValueId,
}

impl Bits {
    pub fn sides(&self) -> [&Side; 2] {
        [&self.loads, &self.stores]
    }

    /// The bits of `axis` that the lanes have on both sides.
    pub fn shared(&self, axis: usize) -> Expr {
        self.loads.fields[axis].bits.at_most(self.stores.fields[axis].bits)
    }

    /// Those that they have on this `side` alone.
    pub fn only_in(&self, side: &Side, axis: usize) -> Expr {
        side.fields[axis].bits - self.shared(axis)
    }
}

impl Mover<'_> {
    pub(super) fn lane_bits(&self) -> usize {
        self.machine.len.ilog2() as usize
    }

    pub(super) fn record_bytes(&self) -> usize {
        self.job.arrays[self.output].record_bytes
    }

    /// The lowest of a lane's number, which pick a byte of its record.
    pub(super) fn record_bits(&self) -> usize {
        self.record_bytes().next_power_of_two().ilog2() as usize
    }

    pub(super) fn bits(&self, builder: &mut Builder) -> Bits {
        let inputs = self.job.accessed().filter(|own| own.1.is_input).map(|own| own.0).collect();
        let loads = self.side(builder, inputs, None);
        let stores = self.side(builder, vec![self.output], Some(&loads));
        let zero = builder.value(0);
        let spare = builder.value(Expr::from(self.lane_bits()) - stores.bits);
        let mut bits =
            Bits { loads, stores, swaps: zero, spare, covers: Vec::new(), vectors: zero };
        let new = bits.stores.order.iter().map(|&axis| bits.only_in(&bits.stores, axis));
        let swaps =
            new.filter(|_| self.dynamic.most_swaps > 0).fold(Expr::from(0), |sum, more| sum + more);
        bits.swaps = builder.value(swaps);

        // The list of stores has room for twice the buffer's vectors.
        let unused = bits.loads.bits.at_least(bits.stores.bits + 1) - bits.stores.bits - 1;
        let taken = (bits.swaps + unused).at_most(BUFFER_BITS);
        let mut room = builder.value(Expr::from(BUFFER_BITS) - taken);
        bits.vectors = builder.value(Expr::from(1) << bits.swaps);
        for axis in (0..self.job.axes.len()).rev() {
            let cover = self.cover(builder, &bits, axis, room);
            room = builder.value(room - Expr::from(cover.groups).index_bits());
            bits.vectors = builder.value(bits.vectors * cover.groups);
            bits.covers.insert(0, cover);
        }
        bits
    }

    /// A row takes each axis in turn, while it has lanes left and there is no gap.
    fn side(&self, builder: &mut Builder, arrays: Vec<usize>, loads: Option<&Side>) -> Side {
        let (job, is_input) = (self.job, loads.is_none());
        let [zero, one, many] = [0, 1, self.machine.len].map(|number| builder.value(number));
        let paddings =
            job.padded().filter(|own| own.1.is_input == is_input).map(|(track, padding)| Padded {
                track,
                length: builder.value(term(builder, &padding.length)),
                records: many,
            });
        let mut side = Side {
            paddings: paddings.collect(),
            order: self.order(arrays[0]),
            fields: vec![
                Field { first: zero, bits: zero, count: one, weight: zero };
                job.axes.len()
            ],
            bits: builder.value(self.record_bits()),
            records: one,
            arrays,
        };
        let mut left = builder.value(self.lane_bits() - self.record_bits());
        let is_limited = self.dynamic.most_swaps < self.lane_bits() - self.record_bits();
        let mut swaps_left = builder.value(self.dynamic.most_swaps);
        let (mut span, mut at_a_bracket) = (one, None);
        for &axis in &side.order {
            let size = builder.value(self.size(builder, axis));
            if job.is_callers_stride(&job.axes[axis].strides[side.arrays[0]]) {
                let gap = |&array: &usize| {
                    term(builder, &job.axes[axis].strides[array].magnitude())
                        - span * job.arrays[array].record_bytes
                };
                let gaps = size.above(1).select(Expr::any_bits(side.arrays.iter().map(gap)), 0);
                left = builder.value(gaps.equals(0).select(left, 0));
            }
            let wanted = builder.value(Expr::from(size).index_bits());
            let mut bits = builder.value(wanted.at_most(left));
            left = builder.value(left - bits);
            if let Some(loaded) = loads.filter(|_| is_limited).map(|loads| loads.fields[axis].bits)
            {
                bits = builder.value(bits.at_most(loaded + swaps_left));
                swaps_left = builder.value(swaps_left - (bits - bits.at_most(loaded)));
                left = builder.value(wanted.above(bits).select(0, left));
            }
            let count = builder.value(size.at_most(Expr::from(1) << bits));
            side.fields[axis] = Field { first: side.bits, bits, count, weight: span };
            side.bits = builder.value(side.bits + bits);
            side.records = builder.value(match side.paddings.is_empty() {
                true => side.records * count,
                false => bits.above(0).select(span * count, side.records),
            });
            let mut next = span * size;
            for padded in &mut side.paddings {
                let is_in_it = !job.axes[axis].strides[padded.track].is_zero();
                let records = if is_in_it { *at_a_bracket.get_or_insert(span) } else { many };
                padded.records = builder.value(bits.above(0).select(records, padded.records));
                if side.order.iter().rfind(|&&own| !job.axes[own].strides[padded.track].is_zero())
                    == Some(&axis)
                {
                    (next, at_a_bracket) = (records * padded.length, None);
                }
            }
            span = builder.value(next);
        }
        side
    }

    /// The axes of an array, innermost first.
    fn order(&self, array: usize) -> Vec<usize> {
        let depth =
            |&axis: &usize| Reverse(self.job.axes[axis].depths[usize::from(array == self.output)]);
        self.job
            .axes
            .iter()
            .positions(|axis| !axis.strides[array].is_zero())
            .sorted_by_key(depth)
            .collect()
    }

    /// A tile may take `room` more bits. There is no division, so the groups are shared out among the tiles by a shift.
    fn cover(&self, builder: &mut Builder, bits: &Bits, axis: usize, room: ValueId) -> Cover {
        let size = builder.value(self.size(builder, axis));
        let in_lanes =
            builder.value(bits.loads.fields[axis].bits.at_least(bits.stores.fields[axis].bits));
        let pitch = builder.value(Expr::from(1) << in_lanes);
        let but_one = builder.value((size - 1) >> in_lanes);
        let tiles = builder.value((but_one >> room) + 1);
        let excess = (tiles << room) - 1 - but_one;
        let groups =
            builder.value((Expr::from(1) << room) - (excess >> Expr::from(tiles).index_bits()));
        let extent = builder.value(size.at_most(groups << in_lanes));
        if builder.known(but_one) == Some(0) {
            let one = builder.value(1);
            return Cover { in_a_group: size, pitch, groups: one, extent: size, tiles: one };
        }
        Cover { in_a_group: builder.value(size.at_most(pitch)), pitch, groups, extent, tiles }
    }
}
