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

use crate::shuffle::bytes::{self, LaneSet, MAX_LANES, Table};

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

/// For each lane, the lane that its byte comes from, or [`FREE`].
pub type Origins = [u8; MAX_LANES];
pub const FREE: u8 = 0xff;

/// `None` if two different `(to, from)` paths end in one lane.
fn origins(paths: impl Iterator<Item = (usize, usize)>) -> Option<Origins> {
    let (mut origins, mut clashes) = ([FREE; MAX_LANES], false);
    paths.for_each(|(to, from)| {
        let from = (from % MAX_LANES) as u8;
        let old = std::mem::replace(&mut origins[to % MAX_LANES], from);
        clashes |= (old != FREE) & (old != from);
    });
    (!clashes).then_some(origins)
}

/// The control that carries each `(to, from)` byte, unless two paths collide.
pub fn control(paths: impl Iterator<Item = (usize, usize)>, direction: Direction) -> Option<Table> {
    control_from(&origins(paths)?, direction)
}

/// Walks all bytes back to their origins at once, from the last stage.
pub fn control_from(origins: &Origins, direction: Direction) -> Option<Table> {
    // For 64 lanes the top stage is straight everywhere, and hardware ignores its bit.
    let mut stages =
        [back::<1>, back::<2>, back::<4>, back::<8>, back::<16>, back::<32>, back::<64>];
    if direction == Direction::Up {
        stages.reverse();
    }
    let mut walk = [[0; MAX_LANES]; 8];
    walk[0] = *origins;
    for (at, stage) in stages.iter().enumerate() {
        let [after, before] = walk.get_disjoint_mut([at, at + 1]).ok()?;
        stage(after, before).then_some(())?;
    }
    let mut control = Table::FREE;
    for (stride, after) in direction.opposite().strides(MAX_LANES).zip(&walk) {
        for (lane, &origin) in after.iter().enumerate() {
            let care = if origin == FREE { 0 } else { stride as u8 };
            control.care[lane] |= care;
            control.bits[lane] |= (origin ^ lane as u8) & care;
        }
    }
    Some(control)
}

/// Finds where each byte was `before` a stage. False if two need one lane there. Without branches, and
/// with a known stride, this is vector code.
fn back<const STRIDE: usize>(after: &Origins, before: &mut Origins) -> bool {
    let across = bytes::across::<STRIDE>(after);
    let mut clashes = 0;
    for lane in 0..MAX_LANES {
        let here =
            |origin: u8| if (origin ^ lane as u8) & STRIDE as u8 == 0 { origin } else { FREE };
        let (a, b) = (here(after[lane]), here(across[lane]));
        clashes |= if (a == FREE) | (b == FREE) { 0 } else { a ^ b };
        before[lane] = a & b;
    }
    clashes == 0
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
