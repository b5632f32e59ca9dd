//! Index-bit algebra: the fewest layers of pair vshuff and vdeal that rearrange a byte's index.
//!
//! A layer takes one bit from the *pool* of register-index bits and carries it along the lane-index
//! bits, upwards (vshuff) or downwards (vdeal), exchanging it at each bit set in its control. What
//! it holds at the end goes back to the pool. A bit in the pool can be inverted for nothing, by
//! swapping operands. The search routes one index bit at a time through all the layers, and fixes
//! only the control bits that its path needs.
//!
//! Four vectors of four lanes are transposed by two layers. `l` are lane bits and `r` register bits:
//!
//! ```text
//!                                     pool      lanes
//! start                               r1 r0     l1 l0
//! vshuff takes r1, control 11         r0 l1     l0 r1     r1 pushes out l0, which pushes out l1
//! vshuff takes r0, control 11         l1 l0     r1 r0
//! ```
//!
//! While a layer works on one bit, each other bit in the pool doubles its instructions: two a layer here.
//!
//! Some words. A bit *rides* a layer from the place where it *boards*, or from the pool, to the place
//! where it *alights*. A bit that does not ride *waits*. Its *hopeful* places are those from which
//! it can still reach an end, given the controls fixed so far. An *exit* is a ride out of a span.
//!
//! A layer carries at most one bit out of any span of neighbouring places. That bounds the number
//! of layers, and cuts off paths that would take the exits that other bits need.

mod layer;
mod search;

use arrayvec::ArrayVec;

use crate::effort::Fuel;
pub use layer::Layer;
use search::LayerSearch;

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
    /// Whether the last layer must give it up, so that it tells the halves of each result apart.
    pub leaves_last: bool,
}

#[derive(Clone, Debug)]
pub struct Routing {
    pub layers: ArrayVec<Layer, MAX_LAYERS>,
    /// The lane-index place of each bit that ends in one.
    pub places: Vec<Option<u8>>,
    pub ops: u32,
}

/// The cheapest routing found, of at most `max_ops` instructions. The first `lane_bits` bits start
/// in the lane index. Each of a few searches for each number of layers starts with full `fuel`.
pub fn route(bits: &[Bit], lane_bits: usize, max_ops: u32, fuel: &mut Fuel) -> Option<Routing> {
    let steps = fuel.left();
    let mut search = LayerSearch::new(bits, lane_bits, max_ops, fuel);
    // More layers can be fewer instructions, if they leave constant bits behind sooner.
    let mut most = search.fewest_layers() + MOST_SPARE_LAYERS;
    'counts: for count in search.fewest_layers()..=MAX_LAYERS {
        // Short paths first: they are fewer, and usually enough.
        for rides in [2, 4].into_iter().take(if count > 2 { 2 } else { 1 }) {
            if count > most || !search.run(empty_layers(bits, lane_bits, count), rides, steps) {
                break 'counts;
            }
        }
        if search.best.is_some() {
            most = most.min(count + 1);
        }
    }
    debug_assert!(search.best.as_ref().is_none_or(|routing| routing.performs(bits, lane_bits)));
    search.best
}

/// A layer takes one bit from the pool and gives one, so the pool drains and fills gradually. That
/// says how many bits must wait during each.
fn empty_layers(bits: &[Bit], lane_bits: usize, count: usize) -> ArrayVec<Layer, MAX_LAYERS> {
    let sources = bits[lane_bits..].iter().filter(|bit| !bit.zeros && !bit.constant).count();
    let outputs =
        bits.iter().filter(|bit| bit.straight | bit.inverted == 0 && !bit.constant).count();
    let entering = bits[lane_bits..].iter().filter(|bit| !bit.zeros && !bit.may_pool).count();
    let layer = |before: usize| {
        let in_pool = sources
            .min(outputs)
            .max(entering.saturating_sub(before))
            .max(outputs.saturating_sub(count - 1 - before));
        Layer { least_waiting: in_pool.saturating_sub(1) as u8, ..Layer::default() }
    };
    (0..count).map(layer).collect()
}

impl Routing {
    /// Whether running the layers leaves each bit in a place where it may end.
    pub fn performs(&self, bits: &[Bit], lane_bits: usize) -> bool {
        let mut lanes: Vec<Option<u8>> = (0..lane_bits as u8).map(Some).collect();
        for layer in &self.layers {
            layer.exchange(layer.takes, &mut lanes);
        }
        bits.iter().zip(&self.places).zip(0..).all(|((bit, &place), number)| {
            let ends = lanes.iter().position(|&held| held == Some(number)).map(|place| place as u8);
            ends == place
                && place
                    .map_or(bit.may_pool, |place| (bit.straight | bit.inverted) >> place & 1 == 1)
        })
    }
}
