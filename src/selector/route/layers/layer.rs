//! One layer of pair shuffles, whose control is fixed a bit at a time.

#[derive(Clone, Copy, Debug, Default)]
// As one word, it is quick to save and restore.
#[repr(align(8))]
pub struct Layer {
    pub control: u8,
    pub descends: Option<bool>,
    /// The bit that it takes from the pool. With none, both operands are the same vector.
    pub takes: Option<u8>,
    /// Control bits that must stay clear.
    pub(super) clear: u8,
    /// Bits that wait in the pool meanwhile. Each doubles the instructions in the layer.
    pub(super) waiting: u8,
    /// How many will have to, once all bits are routed.
    pub(super) least_waiting: u8,
}

/// Where a bit may be: a set of lane places, and the pool.
pub type Places = u8;
pub const POOL: usize = 7;

impl Layer {
    /// Carries `taken` along the `lanes`, and returns what is left over for the pool.
    pub fn exchange<T>(self, mut taken: T, lanes: &mut [T]) -> T {
        let mut exchange_at = |(place, held): (usize, &mut T)| {
            if self.control >> place & 1 == 1 {
                std::mem::swap(&mut taken, held);
            }
        };
        let places = lanes.iter_mut().enumerate();
        if self.descends == Some(true) {
            places.rev().for_each(&mut exchange_at)
        } else {
            places.for_each(&mut exchange_at)
        }
        taken
    }

    pub(super) fn ops(self) -> u32 {
        1 << self.waiting.max(self.least_waiting)
    }

    /// Where a bit can be before this layer, to be in one of the places `after` it.
    pub(super) fn before(self, after: Places, lane_bits: usize) -> Places {
        // In these words bit 0 and the `top` bit are the pool, and the lane places lie between.
        let (lanes, top) = ((1u32 << lane_bits) - 1, 2 << lane_bits);
        let open = (lanes & !u32::from(self.clear)) << 1;
        let passable = (lanes & !u32::from(self.control)) << 1;
        let (ends, to_pool) = (u32::from(after) << 1 & open, after >> POOL == 1);
        let (mut up, mut down) =
            ((ends | if to_pool { top } else { 0 }) >> 1, (ends | u32::from(to_pool)) << 1);
        // Each end spreads back along the ride, over places that no other bit exchanges at. Three
        // doublings reach across all seven.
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
