//! The backtracking search: one bit at a time, the one with the fewest ways first.

use arrayvec::ArrayVec;

use super::layer::{EachBit, Layer, POOL};
use super::{Bit, MAX_LAYERS, Routing};
use crate::effort::Fuel;

/// A count for each span of lane places, of which there are 28.
type Spans = [i8; 32];

/// 1 for each span that `counts`, given as a set of places.
fn spans(lane_bits: usize, counts: impl Fn(u8) -> bool) -> Spans {
    let mut spans = [0; 32];
    for last in 0..lane_bits {
        for first in 0..last + 1 {
            spans[last * (last + 1) / 2 + first] = counts((2 << last) - (1 << first)).into();
        }
    }
    spans
}

/// The path of the bit in hand.
#[derive(Clone, Copy)]
struct Walk<'a> {
    bit: usize,
    rides_left: u8,
    /// The layers through which it waits in the pool, and the first since it last rode.
    waits: u32,
    last_ride: u8,
    pooled: bool,
    /// The exits from each span that neither a path so far, nor a bit still to go, has a claim on.
    spare_exits: Spans,
    /// Before each layer, and at the end: from where each bit can still arrive.
    hopeful: &'a [EachBit; MAX_LAYERS + 1],
}

pub struct LayerSearch<'a> {
    bits: &'a [Bit],
    lane_bits: usize,
    now: Routing,
    pub best: Option<Routing>,
    unrouted: u32,
    taken_places: u8,
    /// Where each bit may end.
    ends: EachBit,
    /// Bits that must come from the pool to a lane place, each of which needs a layer to take it.
    must_enter: u32,
    /// The spans around each place; the pool is in none.
    around: [Spans; 8],
    /// The spans in which each bit cannot end, before and after it has been in the pool.
    unfit: Vec<[Spans; 2]>,
    /// For each span, the bits that start in it and must leave.
    claimed_exits: Spans,
    max_rides: u8,
    max_ops: u32,
    fuel: &'a mut Fuel,
}

impl<'a> LayerSearch<'a> {
    pub fn new(bits: &'a [Bit], lane_bits: usize, max_ops: u32, fuel: &'a mut Fuel) -> Self {
        let enters = |(at, bit): (usize, &Bit)| {
            u32::from(!bit.may_pool && (at >= lane_bits || bit.straight == 0)) << at
        };
        let unfit = |bit: &Bit| {
            [bit.straight, bit.straight | bit.inverted]
                .map(|ends| spans(lane_bits, |span| span & ends == 0))
        };
        let unfit: Vec<[Spans; 2]> = bits.iter().map(unfit).collect();
        let around: [Spans; 8] =
            std::array::from_fn(|place| spans(lane_bits, |span| span >> place & 1 == 1));
        LayerSearch {
            bits,
            lane_bits,
            now: Routing { layers: ArrayVec::new(), places: vec![None; bits.len()], ops: 0 },
            best: None,
            unrouted: (1 << bits.len()) - 1,
            taken_places: 0,
            ends: std::array::from_fn(|bit| {
                let ends = |bit: &Bit| bit.straight | bit.inverted | u8::from(bit.may_pool) << POOL;
                bits.get(bit).map_or(0, ends).into()
            }),
            must_enter: bits.iter().enumerate().map(enters).sum(),
            claimed_exits: std::array::from_fn(|span| {
                (0..lane_bits).map(|bit| around[bit][span] & unfit[bit][0][span]).sum()
            }),
            around,
            unfit,
            max_rides: 0,
            max_ops,
            fuel,
        }
    }

    pub fn fewest_layers(&self) -> usize {
        self.claimed_exits.into_iter().fold(self.must_enter.count_ones() as i8, i8::max) as usize
    }

    /// Looks for a cheaper routing through `layers`, in which no bit rides more than `max_rides`
    /// times. False if so many layers cannot be cheaper.
    pub fn run(&mut self, layers: ArrayVec<Layer, MAX_LAYERS>, max_rides: u8, steps: u32) -> bool {
        let count = layers.len() as i8;
        self.now.ops = layers.iter().map(|layer| layer.ops()).sum();
        (self.now.layers, self.max_rides) = (layers, max_rides);
        let may_be_cheaper = self.now.ops <= self.max_ops;
        self.fuel.refill(steps);
        self.next_bit(self.claimed_exits.map(|claimed| count - claimed));
        may_be_cheaper
    }

    fn next_bit(&mut self, spare_exits: Spans) {
        let free_layers = self.now.layers.iter().filter(|layer| layer.takes.is_none()).count();
        if self.now.ops > self.max_ops
            || (self.must_enter & self.unrouted).count_ones() as usize > free_layers
        {
            return;
        }
        if self.unrouted == 0 {
            self.best = Some(self.now.clone());
            // Now only something cheaper will do. With no layer at all, nothing can be.
            self.max_ops = self.now.ops.saturating_sub(1);
            return;
        }
        // Every bit must still have a way. The one with the fewest goes next, so as to fail soonest.
        let mut hopeful = [EachBit::default(); MAX_LAYERS + 1];
        self.fill_hopeful(&mut hopeful);
        let unrouted = (0..self.bits.len()).filter(|bit| self.unrouted >> bit & 1 == 1);
        let start = |bit: usize| if bit < self.lane_bits { bit } else { POOL };
        if unrouted.clone().any(|bit| hopeful[0][bit] >> start(bit) & 1 == 0) {
            return;
        }
        let mut freedoms = EachBit::default();
        for places in &hopeful[..=self.now.layers.len()] {
            (0..places.len()).for_each(|bit| freedoms[bit] += places[bit].count_ones() as u16);
        }
        let displaced = self.now.layers.iter().fold(0, |all, layer| all | u32::from(layer.control));
        let (mut fewest, mut next) = (u16::MAX, None);
        for bit in unrouted {
            let freedom = freedoms[bit] + if displaced >> bit & 1 == 1 { 0 } else { 100 };
            if freedom <= fewest {
                (fewest, next) = (freedom, Some(bit));
            }
        }
        let Some(bit) = next else { return };
        let walk = Walk {
            bit,
            rides_left: self.max_rides,
            waits: 0,
            last_ride: 0,
            pooled: false,
            spare_exits,
            hopeful: &hopeful,
        };
        self.unrouted ^= 1 << bit;
        self.advance(walk, (bit < self.lane_bits).then_some(bit), 0);
        self.unrouted ^= 1 << bit;
    }

    /// From where each bit can reach an end, at each time.
    fn fill_hopeful(&self, hopeful: &mut [EachBit; MAX_LAYERS + 1]) {
        hopeful[self.now.layers.len()] = self.ends.map(|ends| ends & !u16::from(self.taken_places));
        for (time, layer) in self.now.layers.iter().enumerate().rev() {
            hopeful[time] = layer.before(&hopeful[time + 1], self.lane_bits);
        }
    }

    /// Continues a path that is at `place`, or in the pool, before layer `time`.
    fn advance(&mut self, mut walk: Walk, place: Option<usize>, time: usize) {
        if self.now.ops > self.max_ops || self.fuel.spend(1).is_none() {
            return;
        }
        walk.pooled |= place.is_none();
        let Some(&layer) = self.now.layers.get(time) else { return self.arrive(walk, place) };
        let here = place.map_or(0, |place| 1 << place);
        let may_ride = walk.rides_left > 0
            && if place.is_some() { layer.clear & here == 0 } else { layer.takes.is_none() };
        let may_stay =
            layer.control & here == 0 && (walk.rides_left > 0 || self.may_end(walk, place));

        if may_stay && walk.hopeful[time + 1][walk.bit % 16] >> place.unwrap_or(POOL) & 1 == 1 {
            self.now.layers[time].clear |= here;
            self.advance(
                Walk { waits: walk.waits | u32::from(place.is_none()) << time, ..walk },
                place,
                time + 1,
            );
            self.now.layers[time] = layer;
        }
        for descends in [false, true] {
            if may_ride && layer.descends != Some(!descends) {
                let takes = if place.is_none() { Some(walk.bit as u8) } else { layer.takes };
                self.now.layers[time] = Layer {
                    control: layer.control | here,
                    descends: Some(descends),
                    takes,
                    ..layer
                };
                self.ride(
                    Walk { rides_left: walk.rides_left - 1, last_ride: time as u8 + 1, ..walk },
                    place,
                    time,
                    descends,
                );
                self.now.layers[time] = layer;
            }
        }
    }

    /// Tries each place after `boarded` at which the layer could set the bit down.
    fn ride(&mut self, walk: Walk, boarded: Option<usize>, time: usize, descends: bool) {
        let last = self.lane_bits - 1;
        let turned = |place: usize| if descends { last - place } else { place };
        let is_final = walk.rides_left == 0 || time + 1 == self.now.layers.len();
        for place in (boarded.map_or(0, |place| turned(place) + 1)..=last).map(turned) {
            let layer = self.now.layers[time];
            if layer.clear >> place & 1 == 0 && (!is_final || self.may_end(walk, Some(place))) {
                self.now.layers[time].control |= 1 << place;
                self.alight(walk, boarded, Some(place), time);
            }
            if layer.control >> place & 1 == 1 {
                return;
            }
            self.now.layers[time] = Layer { clear: layer.clear | 1 << place, ..layer };
        }
        if boarded.is_some() {
            self.alight(walk, boarded, None, time);
        }
    }

    /// Continues after a ride, unless it takes an exit that is not to spare.
    fn alight(&mut self, mut walk: Walk, from: Option<usize>, to: Option<usize>, time: usize) {
        if walk.hopeful[time + 1][walk.bit % 16] >> to.unwrap_or(POOL) & 1 == 0 {
            return;
        }
        let (from, to_spans) =
            (&self.around[from.unwrap_or(POOL)], &self.around[to.unwrap_or(POOL)]);
        let unfit = &self.unfit[walk.bit][usize::from(walk.pooled)];
        for span in 0..32 {
            // It leaves a span in which it could have ended, or enters one that it must leave again.
            let (leaves, enters) = (from[span] & !to_spans[span], to_spans[span] & !from[span]);
            walk.spare_exits[span] -= leaves & !unfit[span] | enters & unfit[span];
        }
        if walk.spare_exits.iter().fold(0, |signs, spare| signs | spare) >= 0 {
            self.advance(walk, to, time + 1);
        }
    }

    fn may_end(&self, walk: Walk, place: Option<usize>) -> bool {
        let bit = self.bits[walk.bit];
        let places =
            (bit.straight | if walk.pooled { bit.inverted } else { 0 }) & !self.taken_places;
        place.map_or(bit.may_pool, |place| places >> place & 1 == 1)
    }

    /// Ends a path: counts the layers through which its bit waits, and goes on to the next bit.
    fn arrive(&mut self, walk: Walk, place: Option<usize>) {
        let bit = self.bits[walk.bit];
        if !self.may_end(walk, place)
            || bit.leaves_last && usize::from(walk.last_ride) < self.now.layers.len()
        {
            return;
        }
        let mut waits = walk.waits;
        // After its last ride, only one value of a constant bit is worked on.
        if bit.constant && place.is_none() {
            waits &= (1 << walk.last_ride) - 1;
        }
        // Before its first ride, half of what a bit of zeros selects needs no work.
        if bit.zeros {
            waits &= waits + 1;
        }
        let here = place.map_or(0, |place| 1 << place);
        self.now.places[walk.bit] = place.map(|place| place as u8);
        self.taken_places ^= here;
        self.wait(waits, 1);
        self.next_bit(walk.spare_exits);
        self.wait(waits, -1);
        self.taken_places ^= here;
    }

    fn wait(&mut self, mut layers: u32, change: i8) {
        while layers != 0 {
            let layer = &mut self.now.layers[layers.trailing_zeros() as usize];
            self.now.ops -= layer.ops();
            layer.waiting = layer.waiting.wrapping_add_signed(change);
            self.now.ops += layer.ops();
            layers &= layers - 1;
        }
    }
}
