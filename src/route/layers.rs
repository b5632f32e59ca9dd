//! Index-bit algebra: the fewest layers of pair vshuff and vdeal that rearrange a byte's index.
//!
//! A layer takes one bit from the *pool* of register-index bits and carries it along the lane-index
//! bits, upwards (vshuff) or downwards (vdeal), exchanging it at each bit set in its control. What
//! it holds at the end goes back to the pool. A bit in the pool can be inverted for nothing, by
//! swapping operands. The search routes one index bit at a time through all the layers, and fixes
//! only the control bits that its path needs.
//!
//! A layer carries at most one bit out of any span of neighbouring places. That bounds the number
//! of layers, and cuts off paths that would take the exits that other bits need.

use arrayvec::ArrayVec;

const MAX_LAYERS: usize = 16;
const MOST_SPARE_LAYERS: usize = 4;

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
    /// How many will have to, once all bits are routed.
    least_waiting: u8,
}

#[derive(Clone, Debug)]
pub struct Routing {
    pub layers: ArrayVec<Layer, MAX_LAYERS>,
    /// The lane-index place of each bit that ends in one.
    pub places: Vec<Option<u8>>,
    pub ops: u32,
}

/// A count for each span of lane places, of which there are 28.
type Spans = [i8; 32];

/// 1 for each span that `counts`, given as a set of places.
fn spans(lane_bits: usize, counts: impl Fn(u8) -> bool) -> Spans {
    let mut spans = [0; 32];
    for (first, last) in (0..lane_bits).flat_map(|last| (0..=last).map(move |first| (first, last)))
    {
        spans[last * (last + 1) / 2 + first] = counts((2 << last) - (1 << first)).into();
    }
    spans
}

/// Where a bit may be: a set of lane places, and the pool.
type Places = u8;
const POOL: usize = 7;

impl Layer {
    fn ops(self) -> u32 {
        1 << self.waiting.max(self.least_waiting)
    }

    /// Where a bit can be before this layer, to be in one of the places `after` it.
    fn before(self, after: Places, lane_bits: usize) -> Places {
        // The pool lies at both ends of the lane places.
        let (lanes, top) = ((1u32 << lane_bits) - 1, 2 << lane_bits);
        let open = (lanes & !u32::from(self.clear)) << 1;
        let passable = (lanes & !u32::from(self.control)) << 1;
        let (ends, to_pool) = (u32::from(after) << 1 & open, after >> POOL == 1);
        let (mut up, mut down) =
            ((ends | if to_pool { top } else { 0 }) >> 1, (ends | u32::from(to_pool)) << 1);
        let (mut clear_below, mut clear_above) = (passable, passable);
        for distance in [1, 2, 4] {
            up |= (up & clear_below) >> distance;
            down |= (down & clear_above) << distance;
            clear_below &= clear_below << distance;
            clear_above &= clear_above >> distance;
        }
        let boards = if self.descends == Some(true) { 0 } else { up }
            | if self.descends == Some(false) { 0 } else { down };
        let from_pool = boards & (top | 1) != 0 && self.takes.is_none();
        after & !self.control | ((boards & open) >> 1) as u8 | u8::from(from_pool) << POOL
    }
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
    /// The exits from each span that neither a path so far, nor a bit still to go, has a claim on.
    spare_exits: Spans,
    /// Before each layer, and at the end: from where it can still arrive.
    hopeful: [Places; MAX_LAYERS + 1],
}

struct Search<'a> {
    bits: &'a [Bit],
    lane_bits: usize,
    now: Routing,
    best: Option<Routing>,
    unrouted: u32,
    taken_places: u8,
    /// Bits that must come from the pool to a lane place, each of which needs a layer to take it.
    must_enter: u32,
    /// The spans around each place; the pool is in none.
    around: [Spans; 8],
    /// The spans in which each bit cannot end, before and after it has been in the pool.
    unfit: Vec<[Spans; 2]>,
    max_rides: u8,
    max_ops: u32,
    steps: u32,
}

/// The cheapest routing found, of at most `max_ops` instructions. The first `lane_bits` bits start
/// in the lane index. Each of a few searches for each number of layers takes at most `steps` steps.
pub fn route(bits: &[Bit], lane_bits: usize, max_ops: u32, steps: u32) -> Option<Routing> {
    let enters = |(at, bit): (usize, &Bit)| {
        u32::from(!bit.may_pool && (at >= lane_bits || bit.straight == 0)) << at
    };
    let must_enter: u32 = bits.iter().enumerate().map(enters).sum();
    let sources = bits[lane_bits..].iter().filter(|bit| !bit.zeros && !bit.constant).count();
    let outputs =
        bits.iter().filter(|bit| bit.straight | bit.inverted == 0 && !bit.constant).count();
    let entering = bits[lane_bits..].iter().filter(|bit| !bit.zeros && !bit.may_pool).count();
    // A layer takes one bit from the pool and gives one, so the pool drains and fills gradually.
    let layer = |before: usize, after: usize| {
        let in_pool = sources
            .min(outputs)
            .max(entering.saturating_sub(before))
            .max(outputs.saturating_sub(after));
        Layer { least_waiting: in_pool.saturating_sub(1) as u8, ..Layer::default() }
    };
    let unfit = |bit: &Bit| {
        [bit.straight, bit.straight | bit.inverted]
            .map(|ends| spans(lane_bits, |span| span & ends == 0))
    };
    let mut search = Search {
        bits,
        lane_bits,
        now: Routing { layers: ArrayVec::new(), places: vec![None; bits.len()], ops: 0 },
        best: None,
        unrouted: (1 << bits.len()) - 1,
        taken_places: 0,
        must_enter,
        around: std::array::from_fn(|place| spans(lane_bits, |span| span >> place & 1 == 1)),
        unfit: bits.iter().map(unfit).collect(),
        max_rides: 0,
        max_ops,
        steps,
    };
    let claimed: Spans = std::array::from_fn(|span| {
        (0..lane_bits).map(|bit| search.around[bit][span] & search.unfit[bit][0][span]).sum()
    });
    let fewest = claimed.into_iter().fold(must_enter.count_ones() as i8, i8::max) as usize;
    // More layers can be fewer instructions, if they leave constant bits behind sooner.
    let mut most = fewest + MOST_SPARE_LAYERS;
    for count in fewest..=MAX_LAYERS {
        search.now.layers = (0..count).map(|time| layer(time, count - 1 - time)).collect();
        search.now.ops = search.now.layers.iter().map(|layer| layer.ops()).sum();
        // Short paths first: they are fewer, and usually enough.
        for rides in [2, 4].into_iter().take(if count > 2 { 2 } else { 1 }) {
            if search.now.ops > search.max_ops || count > most {
                return search.best;
            }
            (search.max_rides, search.steps) = (rides, steps);
            search.next_bit(claimed.map(|claimed| count as i8 - claimed));
        }
        if search.best.is_some() {
            most = most.min(count + 1);
        }
    }
    search.best
}

impl Search<'_> {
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
        let (mut fewest, mut next) = (u32::MAX, None);
        for bit in (0..self.bits.len()).filter(|bit| self.unrouted >> bit & 1 == 1) {
            let Some(hopeful) = self.hopeful(bit) else { return };
            let displaced =
                self.now.layers.iter().any(|layer| u32::from(layer.control) >> bit & 1 == 1);
            let freedom = hopeful.iter().map(|places| places.count_ones()).sum::<u32>()
                + if displaced { 0 } else { 100 };
            if freedom <= fewest {
                (fewest, next) = (freedom, Some((bit, hopeful)));
            }
        }
        let Some((bit, hopeful)) = next else { return };
        let walk = Walk {
            bit,
            rides_left: self.max_rides,
            waits: 0,
            last_ride: 0,
            pooled: false,
            spare_exits,
            hopeful,
        };
        self.unrouted ^= 1 << bit;
        self.advance(walk, (bit < self.lane_bits).then_some(bit), 0);
        self.unrouted ^= 1 << bit;
    }

    /// From where `bit` can reach an end, at each time; `None` if not from its start.
    fn hopeful(&self, bit: usize) -> Option<[Places; MAX_LAYERS + 1]> {
        let Bit { straight, inverted, may_pool, .. } = self.bits[bit];
        let mut hopeful = [0; MAX_LAYERS + 1];
        hopeful[self.now.layers.len()] =
            (straight | inverted) & !self.taken_places | u8::from(may_pool) << POOL;
        for (time, layer) in self.now.layers.iter().enumerate().rev() {
            hopeful[time] = layer.before(hopeful[time + 1], self.lane_bits);
        }
        (hopeful[0] >> if bit < self.lane_bits { bit } else { POOL } & 1 == 1).then_some(hopeful)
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

        if may_stay && walk.hopeful[time + 1] >> place.unwrap_or(POOL) & 1 == 1 {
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
        if walk.hopeful[time + 1] >> to.unwrap_or(POOL) & 1 == 0 {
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
