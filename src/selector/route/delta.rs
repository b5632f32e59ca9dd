//! One pass through a delta network.
//!
//! Each stage fixes one bit of a byte's lane to that of its destination, so there is one path
//! between two lanes, and the control follows from the demands.
//!
//! ```text
//! lane 6 to lane 3, in a vdelta over 8 lanes:   110 -4-> 010 -2-> 010 -1-> 011
//! ```
//!
//! A stage's control is at the lane after it: bit 4 is set in lane 2, bit 2 is clear there, and bit 1
//! is set in lane 3. Two paths collide if they need one such bit both set and clear.

use crate::shuffle::bytes::{Byte, LaneSet, MAX_LANES, Table, Vector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// vdelta: the longest stride first. It spreads bytes out.
    Down,
    /// vrdelta: the shortest stride first. It compacts them.
    Up,
}

impl Direction {
    pub const BOTH: [Direction; 2] = [Direction::Down, Direction::Up];

    pub fn opposite(self) -> Direction {
        match self {
            Direction::Down => Direction::Up,
            Direction::Up => Direction::Down,
        }
    }

    /// The strides of the stages, in order, for a network of `lanes` lanes.
    pub fn strides(self, lanes: usize) -> impl Iterator<Item = usize> {
        let bits = lanes.ilog2();
        (0..bits)
            .map(move |stage| 1 << if self == Direction::Up { stage } else { bits - 1 - stage })
    }
}

/// The control that carries each `(to, from)` byte, unless two paths collide.
pub fn control(paths: impl Iterator<Item = (usize, usize)>, direction: Direction) -> Option<Table> {
    match direction {
        Direction::Down => settings(paths, |stride| stride - 1),
        Direction::Up => settings(paths, |stride| !(2 * stride - 1)),
    }
}

/// `to_go` has the stages that come after the one with a stride.
fn settings(
    mut paths: impl Iterator<Item = (usize, usize)>,
    to_go: impl Fn(usize) -> usize,
) -> Option<Table> {
    // For each lane: the stages that must be crossed there, and in the high byte those that must not.
    let mut needs = [0u16; MAX_LANES];
    paths.try_for_each(|(to, from)| {
        let crossed = (to ^ from) & 127;
        let (own, mut clashes) = ((crossed | !crossed << 8) as u16, 0);
        // For 64 lanes the top stage is straight everywhere, and hardware ignores its bit.
        for stride in [1, 2, 4, 8, 16, 32, 64] {
            let needs = &mut needs[(to ^ crossed & to_go(stride)) & 127];
            clashes |= *needs & (0x101 * stride as u16);
            *needs |= own & (0x101 * stride as u16);
        }
        (clashes & !own == 0).then_some(())
    })?;
    Some(Table {
        bits: needs.map(|both| both as u8),
        care: needs.map(|both| (both | both >> 8) as u8),
    })
}

/// Whether two lanes of one last switch want different bytes that must both arrive on one input of it.
pub fn collides_at_the_last_stage(want: &Vector, direction: Direction, len: usize) -> bool {
    let stride = if direction == Direction::Down { 1 } else { len / 2 };
    let collide = |a: Byte, b: Byte| {
        (a != b) & (a != Byte::ANY) & (b != Byte::ANY) & !a.differs_in_lane_bit(b, stride)
    };
    match direction {
        Direction::Down => {
            want.as_chunks().0.iter().fold(false, |any, &[a, b]| any | collide(a, b))
        }
        Direction::Up => want[..stride]
            .iter()
            .zip(&want[stride..])
            .fold(false, |any, (&a, &b)| any | collide(a, b)),
    }
}

/// [`control`], for `(to, from)` elements of `size` bytes.
pub fn element_control(
    paths: impl Iterator<Item = (usize, usize)>,
    size: usize,
    direction: Direction,
) -> Option<Table> {
    let bytes = |(to, from)| (0..size).map(move |byte| (to * size + byte, from * size + byte));
    control(paths.flat_map(bytes), direction)
}

/// The pass that carries `paths` and loses no lane, as the lane that each lane comes from. A switch
/// with one path through it gives its other input to its other output. `None` if paths collide, or
/// two share a byte.
pub fn permutation(
    paths: impl Iterator<Item = (usize, usize)>,
    direction: Direction,
    len: usize,
) -> Option<[u8; MAX_LANES]> {
    let control = control(paths, direction)?;
    let mut from: [u8; MAX_LANES] = std::array::from_fn(|lane| lane as u8);
    for stride in direction.strides(len) {
        let bit = stride as u8;
        for (low, high) in (0..len).filter(|lane| lane & stride == 0).map(|low| (low, low | stride))
        {
            let copies = control.care[low]
                & control.care[high]
                & (control.bits[low] ^ control.bits[high])
                & bit
                != 0;
            if copies {
                return None;
            }
            if (control.bits[low] | control.bits[high]) & bit != 0 {
                from.swap(low, high);
            }
        }
    }
    Some(from)
}

/// Sets free switches of `control` so that the `wanted` lanes get copies of bytes in `zeros`.
pub fn with_zeros(
    mut control: Table,
    direction: Direction,
    len: usize,
    mut zeros: LaneSet,
    wanted: LaneSet,
) -> Option<Table> {
    for stride in direction.strides(len) {
        let (before, bit) = (std::mem::take(&mut zeros), stride as u8);
        for lane in 0..len {
            if control.care[lane] & bit == 0 {
                control.require(lane, if before.contains(lane) { 0 } else { bit }, bit);
            }
            if before.contains(lane ^ usize::from(control.bits[lane] & bit)) {
                zeros.insert(lane);
            }
        }
    }
    (wanted - zeros).is_empty().then_some(control)
}
