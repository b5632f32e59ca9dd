//! A set of byte lanes: a predicate, or the lanes that something reads.

use std::ops::{BitAnd, BitOr, Sub};

use bitvec::prelude::{BitArray, Lsb0};

use super::MAX_LANES;

const WORD: usize = usize::BITS as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LaneSet([usize; MAX_LANES / WORD]);

impl LaneSet {
    pub fn from_fn(holds: impl Fn(usize) -> bool) -> Self {
        Self(std::array::from_fn(|word| {
            (0..WORD).fold(0, |bits, bit| bits | usize::from(holds(word * WORD + bit)) << bit)
        }))
    }

    pub fn insert(&mut self, lane: usize) {
        self.0[lane / WORD] |= 1 << (lane % WORD);
    }

    pub fn contains(self, lane: usize) -> bool {
        self.0[lane / WORD] >> (lane % WORD) & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn count(self) -> usize {
        self.bits().count_ones()
    }

    pub fn first(self) -> Option<usize> {
        self.bits().first_one()
    }

    pub fn last(self) -> Option<usize> {
        self.bits().last_one()
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..MAX_LANES).filter(move |&lane| self.contains(lane))
    }

    fn bits(self) -> BitArray<[usize; MAX_LANES / WORD], Lsb0> {
        BitArray::new(self.0)
    }

    /// Whole words at a time: the search spends much of its time in these.
    fn zip(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl FromIterator<usize> for LaneSet {
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Self {
        let mut set = Self::default();
        lanes.into_iter().for_each(|lane| set.insert(lane));
        set
    }
}

impl BitAnd for LaneSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl BitOr for LaneSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl Sub for LaneSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
