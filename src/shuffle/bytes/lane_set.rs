//! A set of byte lanes: a predicate, or the lanes that something reads.

use std::ops::{BitAnd, BitOr, Sub};

use bitvec::prelude::{BitArray, Lsb0};

use super::MAX_LANES;

const WORD: usize = usize::BITS as usize;

type Words = [usize; MAX_LANES / WORD];

/// The search spends much of its time in these methods, so most work on whole words.
#[derive(Clone, Copy, Debug, Default)]
pub struct LaneSet(BitArray<Words, Lsb0>);

impl LaneSet {
    pub fn from_fn(holds: impl Fn(usize) -> bool) -> Self {
        let flags: [u8; MAX_LANES] = std::array::from_fn(|lane| holds(lane).into());
        // The multiplication gathers the low bits of eight bytes in the top one.
        let gathered = |eight: [u8; 8]| {
            (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize
        };
        let mut words = Words::default();
        for (at, &eight) in flags.as_chunks().0.iter().enumerate() {
            words[8 * at / WORD] |= gathered(eight) << (8 * at % WORD);
        }
        Self(BitArray::new(words))
    }

    /// All the lanes of a vector of `len`.
    pub fn below(len: usize) -> Self {
        let all = u128::MAX >> (MAX_LANES - len);
        Self(BitArray::new(std::array::from_fn(|word| (all >> (word * WORD)) as usize)))
    }

    pub fn insert(&mut self, lane: usize) {
        self.0.data[lane / WORD] |= 1 << (lane % WORD);
    }

    pub fn contains(self, lane: usize) -> bool {
        self.0.data[lane / WORD] >> (lane % WORD) & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.number() == 0
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn count(self) -> usize {
        self.number().count_ones() as usize
    }

    pub fn first(self) -> Option<usize> {
        (!self.is_empty()).then(|| self.number().trailing_zeros() as usize)
    }

    pub fn last(self) -> Option<usize> {
        self.number().checked_ilog2().map(|lane| lane as usize)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        let rests =
            std::iter::successors(Some(self.number()), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }

    fn number(self) -> u128 {
        self.0
            .data
            .iter()
            .enumerate()
            .fold(0, |number, (at, &word)| number | (word as u128) << (at * WORD))
    }

    fn zip(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self(BitArray::new(std::array::from_fn(|word| {
            combine(self.0.data[word], other.0.data[word])
        })))
    }
}

impl PartialEq for LaneSet {
    fn eq(&self, other: &Self) -> bool {
        self.0.data == other.0.data
    }
}

impl Eq for LaneSet {}

impl std::hash::Hash for LaneSet {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.data.hash(state);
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
