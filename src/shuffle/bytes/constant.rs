//! Vector and predicate constants. They keep their don't-cares until set-up is chosen, so that
//! constants can be shared and take a form that needs no table.

use super::{Byte, LaneSet, MAX_LANES, Vector};

/// A vector constant. Only the bits in `care` matter, and the others are clear in `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub bits: [u8; MAX_LANES],
    pub care: [u8; MAX_LANES],
}

impl Table {
    pub const FREE: Table = Table { bits: [0; MAX_LANES], care: [0; MAX_LANES] };

    pub fn from_fn(len: usize, byte_at: impl Fn(usize) -> Option<u8>) -> Table {
        let mut table = Table::FREE;
        for (lane, byte) in (0..len).filter_map(|lane| Some((lane, byte_at(lane)?))) {
            (table.bits[lane], table.care[lane]) = (byte, 0xff);
        }
        table
    }

    /// Its bytes, of which those that do not matter are anything.
    pub fn known_bytes(&self, len: usize) -> Vector {
        super::vector(len, |lane| {
            if self.care[lane] == 0 { Byte::ANY } else { Byte::known(self.bits[lane]) }
        })
    }

    /// Fixes the `care` bits of a lane. False if they were already fixed otherwise.
    pub fn require(&mut self, lane: usize, bits: u8, care: u8) -> bool {
        let agrees = (self.bits[lane] ^ bits) & self.care[lane] & care == 0;
        self.bits[lane] |= bits & care;
        self.care[lane] |= care;
        agrees
    }

    pub fn merged(&self, other: &Table) -> Option<Table> {
        let clash = |at: usize| (self.bits[at] ^ other.bits[at]) & self.care[at] & other.care[at];
        (0..MAX_LANES).all(|lane| clash(lane) == 0).then(|| Table {
            bits: std::array::from_fn(|lane| self.bits[lane] | other.bits[lane]),
            care: std::array::from_fn(|lane| self.care[lane] | other.care[lane]),
        })
    }

    /// The word whose `period` low bytes, repeated, satisfy the table.
    pub fn repeating(&self, period: usize) -> Option<i32> {
        let (mut ones, mut zeros) = ([0; 4], [0; 4]);
        for (bits, care) in self.bits.chunks_exact(4).zip(self.care.chunks_exact(4)) {
            for at in 0..4 {
                ones[at % period] |= bits[at];
                zeros[at % period] |= !bits[at] & care[at];
            }
        }
        let (ones, zeros) = (i32::from_le_bytes(ones), i32::from_le_bytes(zeros));
        (ones & zeros == 0).then_some(ones)
    }
}

/// A predicate constant. Lanes in neither set do not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub on: LaneSet,
    pub off: LaneSet,
}

impl Predicate {
    pub fn inverted(self) -> Predicate {
        Predicate { on: self.off, off: self.on }
    }

    pub fn merged(&self, other: &Predicate) -> Option<Predicate> {
        let (on, off) = (self.on | other.on, self.off | other.off);
        (!on.meets(off)).then_some(Predicate { on, off })
    }

    /// The `n` for which "the first `n` lanes" satisfies it.
    pub fn prefix(self) -> Option<usize> {
        self.off.first().filter(|&end| self.on.last() < Some(end))
    }

    /// As a vector with `bit` set in the lanes that are on.
    pub fn as_table(self, bit: u8) -> Table {
        let spread = |set: LaneSet| std::array::from_fn(|lane| bit * u8::from(set.contains(lane)));
        Table { bits: spread(self.on), care: spread(self.on | self.off) }
    }
}
