//! Symbolic bytes: the language in which goals are stated and programs are checked.

mod constant;
mod lane_set;

use std::hash::{Hash, Hasher};

pub use constant::{Predicate, Table};
pub use lane_set::LaneSet;

/// Bytes in the longest vector. A 64-byte vector leaves its upper lanes [`Byte::ANY`].
pub const MAX_LANES: usize = 128;

/// A byte of some source vector, a known value, or anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Byte(u16);

impl Hash for Byte {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }

    /// Four at a time: whole goals are hashed.
    fn hash_slice<H: Hasher>(bytes: &[Byte], state: &mut H) {
        for four in bytes.chunks(4) {
            state.write_u64(four.iter().fold(0, |word, byte| word << 16 | u64::from(byte.0)));
        }
    }
}

pub type Vector = [Byte; MAX_LANES];

pub const ANY_VECTOR: Vector = [Byte::ANY; MAX_LANES];

impl Byte {
    /// Wanted, it is a don't-care; held, it is garbage.
    pub const ANY: Byte = Byte(u16::MAX);
    pub const ZERO: Byte = Byte::known(0);
    /// How many source vectors a byte can name.
    pub const MAX_SOURCES: usize = 256;
    const KNOWN: u16 = 0x8000;

    pub const fn of(source: usize, lane: usize) -> Byte {
        debug_assert!(source < Self::MAX_SOURCES && lane < MAX_LANES);
        Byte((source * MAX_LANES + lane) as u16)
    }

    pub const fn known(value: u8) -> Byte {
        Byte(Self::KNOWN | value as u16)
    }

    /// The source vector and lane.
    pub fn origin(self) -> Option<(usize, usize)> {
        let index = usize::from(self.0);
        (self.0 < Self::KNOWN).then_some((index / MAX_LANES, index % MAX_LANES))
    }

    pub fn value(self) -> Option<u8> {
        (self.0 & 0xff00 == Self::KNOWN).then_some(self.0 as u8)
    }

    /// The same for all bytes of one source, and for all constants.
    pub fn without_lane(self) -> Byte {
        if self == Byte::ANY {
            self
        } else {
            Byte(self.0.min(Self::KNOWN) & !(MAX_LANES as u16 - 1))
        }
    }

    /// Of a byte of a source.
    pub fn lane(self) -> u8 {
        (self.0 % MAX_LANES as u16) as u8
    }

    pub fn is_from(self, source: usize) -> bool {
        self.0 / MAX_LANES as u16 == source as u16
    }

    /// Whether both are bytes of sources, from the same lane.
    pub fn shares_lane_with(self, other: Byte) -> bool {
        ((self.0 | other.0) < Self::KNOWN) & ((self.0 ^ other.0) & (MAX_LANES as u16 - 1) == 0)
    }

    /// Whether it is zero or a fill.
    pub fn is_constant(self) -> bool {
        self.value().is_some()
    }

    /// Whether it is a constant other than zero, which no instruction makes for nothing.
    pub fn is_fill(self) -> bool {
        self.is_constant() & (self != Byte::ZERO)
    }
}

/// A vector of `len` lanes.
pub fn vector(len: usize, byte_at: impl Fn(usize) -> Byte) -> Vector {
    let mut bytes = ANY_VECTOR;
    for (lane, byte) in bytes[..len].iter_mut().enumerate() {
        *byte = byte_at(lane);
    }
    bytes
}

/// Source vector number `source`, untouched.
pub fn identity(source: usize, len: usize) -> Vector {
    vector(len, |lane| Byte::of(source, lane))
}

/// Garbage in `have` satisfies only a don't-care in `want`.
pub fn satisfies(have: &Vector, want: &Vector) -> bool {
    !any_lane(have, want, |have, want| (want != Byte::ANY) & (have != want))
}

/// Whether two wants ask for different bytes in some lane.
pub fn clash(a: &Vector, b: &Vector) -> bool {
    any_lane(a, b, |a, b| (a != b) & (a != Byte::ANY) & (b != Byte::ANY))
}

/// The weakest want that satisfies both, unless they clash.
pub fn merged(a: &Vector, b: &Vector) -> Option<Vector> {
    // `ANY` has every bit set.
    (!clash(a, b)).then(|| std::array::from_fn(|lane| Byte(a[lane].0 & b[lane].0)))
}

/// Bytes of sources are less than constants, and those less than a don't-care.
pub fn least(want: &Vector) -> Byte {
    Byte(want.iter().fold(u16::MAX, |least, byte| least.min(byte.0)))
}

/// What the sources 0 and 1 of `result` must be for it to satisfy `want`: the first byte of a source, zero for a
/// constant, or anything. `None` if no whole sources will do. Without branches, this is vector code.
///
/// ```text
/// result  a1 b1 a3 b3      want  c1 7 c3 _      the operands are c and a constant
/// ```
pub fn whole_operands(result: &Vector, want: &Vector) -> Option<[Byte; 2]> {
    let all_if = |holds: bool| u16::from(holds).wrapping_neg();
    let (mut ors, mut ands, mut misfits) = ([0; 2], [u16::MAX; 2], 0);
    for (&Byte(have), &Byte(wanted)) in result.iter().zip(want) {
        let (matters, is_read) = (all_if(wanted != u16::MAX), all_if(have < Byte::KNOWN));
        let first =
            if wanted < Byte::KNOWN { wanted ^ (have % MAX_LANES as u16) } else { Byte::KNOWN };
        let is_second = all_if(have & MAX_LANES as u16 != 0);
        for (operand, is_own) in [!is_second, is_second].into_iter().enumerate() {
            ors[operand] |= first & matters & is_read & is_own;
            ands[operand] &= first | !(matters & is_read & is_own);
        }
        misfits |= matters & !is_read & (wanted ^ Byte::ZERO.0);
    }
    // Where no lane matters, all bits are left in `ands`.
    let differ = (ors[0] & !ands[0]) | (ors[1] & !ands[1]);
    (misfits | differ | ((ors[0] | ors[1]) % MAX_LANES as u16) == 0).then_some(ands.map(Byte))
}

/// What each lane's partner holds in the stage of a delta network with this stride: `lanes[lane ^ STRIDE]`.
pub fn across<const STRIDE: usize>(lanes: &[u8; MAX_LANES]) -> [u8; MAX_LANES] {
    let mut across = *lanes;
    for [low, high] in across.as_chunks_mut::<STRIDE>().0.as_chunks_mut().0 {
        std::mem::swap(low, high);
    }
    across
}

/// The first few lanes mostly tell. Each look is without branches, so that it compiles to vector code.
fn any_lane(a: &Vector, b: &Vector, test: impl Fn(Byte, Byte) -> bool) -> bool {
    let among = |lanes| a.iter().zip(b).take(lanes).fold(false, |any, (&a, &b)| any | test(a, b));
    among(16) || among(MAX_LANES)
}

/// Whether any byte of `want` passes `test`.
pub fn has(want: &Vector, test: impl Fn(Byte) -> bool) -> bool {
    want.iter().fold(false, |any, &byte| any | test(byte))
}

/// The sources that `want` reads, in order.
pub fn sources_read(want: &Vector) -> Vec<usize> {
    let mut read = bitvec::bitarr![0; 2 * Byte::MAX_SOURCES];
    let words = read.as_raw_mut_slice();
    for source in want.iter().map(|byte| usize::from(byte.0) / MAX_LANES) {
        words[source / usize::BITS as usize] |= 1 << (source % usize::BITS as usize);
    }
    read[..Byte::MAX_SOURCES].iter_ones().collect()
}

/// `(lane, source, source lane)` for each lane that wants a byte of a source.
pub fn demands(want: &Vector) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
    let lanes = want.iter().enumerate();
    lanes.filter_map(|(lane, byte)| byte.origin().map(|(source, from)| (lane, source, from)))
}

/// `want`, with each byte of a source replaced by `place(source, source lane)`.
pub fn relocated(want: &Vector, place: impl Fn(usize, usize) -> Byte) -> Vector {
    let mut moved = *want;
    for byte in &mut moved {
        if let Some((source, from)) = byte.origin() {
            *byte = place(source, from);
        }
    }
    moved
}

/// `want`, with don't-cares in place of the bytes that `keep` refuses.
pub fn filtered(want: &Vector, keep: impl Fn(Byte) -> bool) -> Vector {
    want.map(|byte| if keep(byte) { byte } else { Byte::ANY })
}

/// The lanes of `source` that `want` reads.
pub fn lanes_read(want: &Vector, source: usize) -> LaneSet {
    let first = (source * MAX_LANES) as u16;
    lanes_read_of_pair(&want.map(|byte| Byte(byte.0.wrapping_sub(first))))[0]
}

/// The same for sources 0 and 1 at once.
pub fn lanes_read_of_pair(want: &Vector) -> [LaneSet; 2] {
    lanes_taken(&destinations(want))
}

/// The lanes of each source that have one of these [`destinations`].
pub fn lanes_taken(destinations: &[[i8; MAX_LANES]; 2]) -> [LaneSet; 2] {
    destinations.each_ref().map(|to| LaneSet::from_fn(|lane| to[lane] >= 0))
}

/// For each lane of sources 0 and 1, the last lane of `want` that takes it, or -1.
pub fn destinations(want: &Vector) -> [[i8; MAX_LANES]; 2] {
    // Without branches: every other byte marks the spare place.
    let mut all = [[-1; MAX_LANES]; 4];
    for (to, &place) in want.map(|byte| byte.0.min(2 * MAX_LANES as u16)).iter().enumerate() {
        all.as_flattened_mut()[usize::from(place) % (4 * MAX_LANES)] = to as i8;
    }
    [all[0], all[1]]
}

/// The lanes of `want` that take a byte of `source`.
pub fn lanes_from(want: &Vector, source: usize) -> LaneSet {
    lanes_where(want, |byte| byte.is_from(source))
}

/// The lanes of `want` whose byte passes `test`.
pub fn lanes_where(want: &Vector, test: impl Fn(Byte) -> bool) -> LaneSet {
    LaneSet::from_fn(|lane| test(want[lane]))
}

/// The same, for a test of the lane and its byte.
pub fn lanes_where_at(want: &Vector, test: impl Fn(usize, Byte) -> bool) -> LaneSet {
    LaneSet::from_fn(|lane| test(lane, want[lane]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn garbage_satisfies_only_a_dont_care() {
        let source = identity(0, 64);
        assert!(satisfies(&source, &ANY_VECTOR));
        assert!(!satisfies(&ANY_VECTOR, &source));
        assert!(!satisfies(&identity(1, 64), &source));
    }

    #[test]
    fn wants_merge_unless_they_clash() {
        let source = identity(3, 128);
        let low = filtered(&source, |byte| byte < Byte::of(3, 70));
        let high = filtered(&source, |byte| byte > Byte::of(3, 60));
        assert_eq!(merged(&low, &high), Some(source));
        assert_eq!(merged(&low, &vector(1, |_| Byte::ZERO)), None);
    }
}
