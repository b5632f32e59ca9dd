//! Index-bit algebra: the fewest layers of pair vshuff and vdeal that rearrange a byte's index.
//!
//! A layer takes one bit from the *pool* of register-index bits and carries it along the lane-index
//! bits, upwards (vshuff) or downwards (vdeal), exchanging it at each bit set in its control. What
//! it holds at the end goes back to the pool. A bit in the pool can be inverted for nothing, by
//! swapping operands. The search routes one index bit at a time through all the layers, and fixes
//! only the control bits that its path needs.

use arrayvec::ArrayVec;

pub const MAX_LAYERS: usize = 16;

/// One bit of the source index, and where it may end up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bit {
    /// The lane-index places that may hold it as it is, and inverted.
    pub straight: u8,
    pub inverted: u8,
    /// Whether it may end in the pool: it is the same throughout each output vector.
    pub may_pool: bool,
    /// Whether only one of its values is wanted, so that leaving it in the pool halves the work.
    pub constant: bool,
    /// Whether its other value stands for zeros, which take no work until they are mixed in.
    pub zeros: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Layer {
    pub control: u8,
    pub descends: Option<bool>,
    /// The bit that it takes from the pool. With none, both operands are the same vector.
    pub takes: Option<u8>,
    /// Control bits that must stay clear.
    clear: u8,
    /// Bits that wait in the pool meanwhile. Each doubles the instructions in the layer.
    waiting: u8,
}

#[derive(Clone, Debug)]
pub struct Routing {
    pub layers: ArrayVec<Layer, MAX_LAYERS>,
    /// The lane-index place of each bit that ends in one.
    pub places: Vec<Option<u8>>,
    pub ops: u32,
}

/// The path of the bit in hand.
#[derive(Clone, Copy)]
struct Walk {
    bit: usize,
    rides_left: u8,
    /// The layers through which it waits in the pool, and the first since it last rode.
    waits: u32,
    last_ride: usize,
    pooled: bool,
}

struct Search<'a> {
    bits: &'a [Bit],
    lane_bits: usize,
    now: Routing,
    best: Option<Routing>,
    unrouted: u32,
    taken_places: u8,
    /// Bits from the pool that must reach a lane place, each of which needs a layer to take it.
    must_enter: u32,
    max_rides: u8,
    least_waiting: u8,
    max_ops: u32,
    steps: u32,
}

/// The cheapest routing found, of at most `max_ops` instructions. The first `lane_bits` bits start
/// in the lane index. Each of a few searches for each number of layers takes at most `steps` steps.
pub fn route(bits: &[Bit], lane_bits: usize, max_ops: u32, steps: u32) -> Option<Routing> {
    let in_pool = || bits.iter().enumerate().skip(lane_bits);
    let must_enter =
        in_pool().filter(|(_, bit)| !bit.may_pool).fold(0u32, |set, (at, _)| set | 1 << at);
    let must_leave = |bit: &&Bit| bit.straight | bit.inverted == 0;
    let sources = in_pool().filter(|(_, bit)| !bit.zeros && !bit.constant).count();
    let outputs = bits.iter().filter(must_leave).filter(|bit| !bit.constant).count();
    let mut search = Search {
        bits,
        lane_bits,
        now: Routing { layers: ArrayVec::new(), places: vec![None; bits.len()], ops: 0 },
        best: None,
        unrouted: (1 << bits.len()) - 1,
        taken_places: 0,
        must_enter,
        max_rides: 0,
        least_waiting: sources.min(outputs).saturating_sub(1) as u8,
        max_ops,
        steps,
    };
    let fewest =
        bits[..lane_bits].iter().filter(must_leave).count().max(must_enter.count_ones() as usize);
    for count in fewest..=MAX_LAYERS {
        search.now.layers = (0..count).map(|_| Layer::default()).collect();
        search.now.ops = (count as u32) << search.least_waiting;
        // Short paths first: they are fewer, and usually enough.
        for rides in 1..=count.clamp(1, 4) as u8 {
            if search.now.ops > search.max_ops {
                return search.best;
            }
            (search.max_rides, search.steps) = (rides, steps);
            search.next_bit();
        }
    }
    search.best
}

impl Search<'_> {
    fn next_bit(&mut self) {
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
        // A bit that has been pushed out of its place has the fewest choices, so it fails soonest.
        let displaced =
            self.now.layers.iter().fold(0, |places, layer| places | u32::from(layer.control));
        let choices = [self.unrouted & displaced, self.unrouted & self.must_enter];
        let bit = match choices.into_iter().find(|&set| set != 0) {
            Some(set) => set.trailing_zeros(),
            None => self.unrouted.ilog2(),
        } as usize;
        let walk = Walk { bit, rides_left: self.max_rides, waits: 0, last_ride: 0, pooled: false };
        self.unrouted ^= 1 << bit;
        self.advance(walk, (bit < self.lane_bits).then_some(bit), 0);
        self.unrouted ^= 1 << bit;
    }

    /// Continues a path that is at `place`, or in the pool, before layer `time`.
    fn advance(&mut self, mut walk: Walk, place: Option<usize>, time: usize) {
        if self.steps == 0 || self.now.ops > self.max_ops {
            return;
        }
        self.steps -= 1;
        walk.pooled |= place.is_none();
        let Some(&layer) = self.now.layers.get(time) else { return self.arrive(walk, place) };
        let here = place.map_or(0, |place| 1 << place);
        let may_ride = walk.rides_left > 0
            && if place.is_some() { layer.clear & here == 0 } else { layer.takes.is_none() };
        let may_stay =
            layer.control & here == 0 && (walk.rides_left > 0 || self.may_end(walk, place));

        if may_stay {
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
                    Walk { rides_left: walk.rides_left - 1, last_ride: time + 1, ..walk },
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
                self.advance(walk, Some(place), time + 1);
            }
            if layer.control >> place & 1 == 1 {
                return;
            }
            self.now.layers[time] = Layer { clear: layer.clear | 1 << place, ..layer };
        }
        if boarded.is_some() {
            self.advance(walk, None, time + 1);
        }
    }

    fn may_end(&self, walk: Walk, place: Option<usize>) -> bool {
        let bit = self.bits[walk.bit];
        let places =
            (bit.straight | if walk.pooled { bit.inverted } else { 0 }) & !self.taken_places;
        place.map_or(bit.may_pool, |place| places >> place & 1 == 1)
    }

    fn arrive(&mut self, walk: Walk, place: Option<usize>) {
        if !self.may_end(walk, place) {
            return;
        }
        let bit = self.bits[walk.bit];
        let mut waits = walk.waits;
        if bit.constant && place.is_none() {
            waits &= (1 << walk.last_ride) - 1;
        }
        if bit.zeros {
            waits &= waits + 1;
        }
        let here = place.map_or(0, |place| 1 << place);
        self.now.places[walk.bit] = place.map(|place| place as u8);
        self.taken_places ^= here;
        self.wait(waits, 1);
        self.next_bit();
        self.wait(waits, -1);
        self.taken_places ^= here;
    }

    fn wait(&mut self, mut layers: u32, change: i8) {
        while layers != 0 {
            let waiting = &mut self.now.layers[layers.trailing_zeros() as usize].waiting;
            self.now.ops -= 1 << self.least_waiting.max(*waiting);
            *waiting = waiting.wrapping_add_signed(change);
            self.now.ops += 1 << self.least_waiting.max(*waiting);
            layers &= layers - 1;
        }
    }
}
