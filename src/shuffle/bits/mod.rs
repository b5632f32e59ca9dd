//! Symbolic bits: the language of fields that are not whole bytes.

mod logic;

use std::hash::{Hash, Hasher};

use crate::shuffle::bytes::{Byte, MAX_LANES, Vector};

/// Zero, one, a bit of the input or its complement, or anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bit(u32);

/// The bits of a byte, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Octet(pub [Bit; 8]);

/// One word, not eight: vectors of them are hashed by the thousand.
impl Hash for Octet {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(
            (0..8).fold(0, |all, at| all ^ u64::from(self.0[at].0).rotate_left(8 * at as u32)),
        );
    }
}

/// A vector, bit by bit.
pub type Octets = [Octet; MAX_LANES];

pub const ANY_OCTETS: Octets = [Octet::ANY; MAX_LANES];
/// Bits in the longest vector.
pub const VECTOR_BITS: usize = 8 * MAX_LANES;

impl Bit {
    pub const ZERO: Bit = Bit(0);
    pub const ONE: Bit = Bit(1);
    /// Wanted, it is a don't-care; held, it is garbage.
    pub const ANY: Bit = Bit(u32::MAX);

    /// The input bit with this number. Its complement differs in the lowest bit, as one does from zero.
    pub const fn of(number: usize) -> Bit {
        Bit(2 * number as u32 + 2)
    }

    pub const fn known(value: bool) -> Bit {
        Bit(value as u32)
    }

    /// The number of the input bit that it is.
    pub fn origin(self) -> Option<usize> {
        (self.0 >= 2 && self.0.is_multiple_of(2)).then(|| self.0 as usize / 2 - 1)
    }

    /// The input bit that it is, or is the complement of. Any other stays as it is.
    pub fn upright(self) -> Bit {
        if self.0 < 2 || self == Bit::ANY { self } else { Bit(self.0 & !1) }
    }

    /// If it is an input bit, `place(its number)`; and likewise for a complement.
    pub fn relocated(self, place: impl Fn(usize) -> Bit) -> Bit {
        match self.upright().origin().map(place) {
            Some(moved) if self == self.upright() => moved,
            Some(moved) => !moved,
            None => self,
        }
    }

    pub fn value(self) -> Option<bool> {
        (self.0 < 2).then_some(self.0 == 1)
    }

    /// The lowest `count` bits of a number, in two's complement.
    pub fn all_of(value: i128, count: usize) -> Vec<Bit> {
        (0..count).map(|place| Bit::known(value >> place.min(127) & 1 == 1)).collect()
    }

    /// The number that has these bits, if all are known.
    pub fn number(bits: &[Bit]) -> Option<u64> {
        bits.iter().rev().try_fold(0, |number, bit| Some(number << 1 | u64::from(bit.value()?)))
    }

    /// Garbage satisfies only a don't-care.
    pub fn satisfies(self, want: Bit) -> bool {
        (want == Bit::ANY) | (self == want)
    }
}

impl Octet {
    pub const ANY: Octet = Octet([Bit::ANY; 8]);

    /// The input byte with this number.
    pub fn of(byte: usize) -> Octet {
        Octet(std::array::from_fn(|bit| Bit::of(8 * byte + bit)))
    }

    pub fn known(value: u8) -> Octet {
        Octet(std::array::from_fn(|bit| Bit::known(value >> bit & 1 == 1)))
    }

    pub fn value(self) -> Option<u8> {
        self.0.iter().rev().try_fold(0, |value, bit| Some(value << 1 | u8::from(bit.value()?)))
    }

    /// No early exit: without branches it is a few vector instructions.
    pub fn satisfies(self, want: Octet) -> bool {
        (0..8).fold(true, |all, at| all & self.0[at].satisfies(want.0[at]))
    }

    /// The numbers of the input bytes that its bits come from, one for each such bit.
    pub fn sources(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().filter_map(|bit| Some(bit.upright().origin()? / 8))
    }

    /// With each input bit replaced by `place(its number)`.
    pub fn relocated(self, place: impl Fn(usize) -> Bit) -> Octet {
        Octet(self.0.map(|bit| bit.relocated(&place)))
    }

    /// The whole byte that satisfies this want, if one does. Input bytes count [`MAX_LANES`] to a vector.
    pub fn as_byte(self) -> Option<Byte> {
        match self.sources().next() {
            Some(byte) => (byte < Byte::MAX_SOURCES * MAX_LANES && Octet::of(byte).satisfies(self))
                .then(|| Byte::of(byte / MAX_LANES, byte % MAX_LANES)),
            None if self == Octet::ANY => Some(Byte::ANY),
            None => Octet(self.0.map(|bit| Bit::known(bit == Bit::ONE))).value().map(Byte::known),
        }
    }
}

impl From<Byte> for Octet {
    fn from(byte: Byte) -> Octet {
        match byte.origin() {
            Some((source, lane)) => Octet::of(source * MAX_LANES + lane),
            None => byte.value().map_or(Octet::ANY, Octet::known),
        }
    }
}

/// Bit number `at` of a vector.
pub fn bit(vector: &Octets, at: usize) -> Bit {
    vector[at / 8].0[at % 8]
}

/// A vector of `len` bytes.
pub fn octets(len: usize, bit_at: impl Fn(usize) -> Bit) -> Octets {
    let mut vector = ANY_OCTETS;
    for (lane, octet) in vector[..len].iter_mut().enumerate() {
        for (at, bit) in octet.0.iter_mut().enumerate() {
            *bit = bit_at(8 * lane + at);
        }
    }
    vector
}

/// The same want in whole bytes, if it needs no work on bits.
pub fn as_bytes(want: &Octets) -> Option<Vector> {
    want.iter().map(|octet| octet.as_byte()).collect::<Option<Vec<Byte>>>()?.try_into().ok()
}
