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

pub const POOL: usize = 7;
/// Where each bit of an index may be: a set of lane places, and the pool.
pub type EachBit = [u16; 16];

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

    /// Where each bit can be before this layer, to be in one of its places `after` it. All bits at
    /// once, and without branches, this is a few vector instructions.
    pub(super) fn before(self, after: &EachBit, lane_bits: usize) -> EachBit {
        // In these words bit 0 and the `top` bit are the pool, and the lane places lie between.
        let (lanes, top) = ((1u16 << lane_bits) - 1, 2 << lane_bits);
        let open = (lanes & !u16::from(self.clear)) << 1;
        let passable = (lanes & !u16::from(self.control)) << 1;
        let all_if = |holds: bool| u16::from(holds).wrapping_neg();
        let [may_ascend, may_descend] = [true, false].map(|way| all_if(self.descends != Some(way)));
        let pool = (top | 1) & all_if(self.takes.is_none());
        let mut before = *after;
        for places in &mut before {
            let (ends, to_pool) = (*places << 1 & open, *places >> POOL);
            let (mut up, mut down) =
                ((ends | to_pool.wrapping_neg() & top) >> 1, (ends | to_pool) << 1);
            // Each end spreads back along the ride, over places that no other bit exchanges at. Three
            // doublings reach across all seven.
            let (mut clear_below, mut clear_above) = (passable, passable);
            for distance in [1, 2, 4] {
                up |= (up & clear_below) >> distance;
                down |= (down & clear_above) << distance;
                clear_below &= clear_below << distance;
                clear_above &= clear_above >> distance;
            }
            let boards = up & may_ascend | down & may_descend;
            let from_pool = u16::from(boards & pool != 0) << POOL;
            *places = *places & !u16::from(self.control) | (boards & open) >> 1 | from_pool;
        }
        before
    }
}
