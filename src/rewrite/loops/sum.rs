//! Counters and addresses, as sums that wrap: `%src + 3 * trip + 2`.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// The number of the trip, from zero.
    Trip,
    /// A value that is not looked into, by its place in a list of them.
    Opaque(usize),
}

/// Its numbers are signed, and wrapped to its width.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    /// 64 at most.
    pub bits: usize,
    /// No factor is zero.
    pub factors: BTreeMap<Term, i64>,
    pub constant: i64,
}

impl Sum {
    pub fn known(bits: usize, constant: i64) -> Sum {
        Sum { bits, factors: BTreeMap::new(), constant }.narrowed(bits)
    }

    pub fn of(bits: usize, term: Term) -> Sum {
        Sum { bits, factors: [(term, 1)].into(), constant: 0 }.narrowed(bits)
    }

    /// Its lowest `bits`.
    pub fn narrowed(mut self, bits: usize) -> Sum {
        let wrapped = |number: i64| number << (64 - bits) >> (64 - bits);
        self.factors.retain(|_, factor| {
            *factor = wrapped(*factor);
            *factor != 0
        });
        Sum { bits, constant: wrapped(self.constant), factors: self.factors }
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i64, other: &Sum) -> Sum {
        let mut sum = self.clone();
        let add = |to: &mut i64, number: i64| *to = to.wrapping_add(factor.wrapping_mul(number));
        add(&mut sum.constant, other.constant);
        for (&term, &own) in &other.factors {
            add(sum.factors.entry(term).or_default(), own);
        }
        sum.narrowed(self.bits)
    }

    pub fn offset(&self, constant: i64) -> Sum {
        self.plus(1, &Sum::known(self.bits, constant))
    }

    pub fn times(&self, factor: i64) -> Sum {
        Sum::known(self.bits, 0).plus(factor, self)
    }

    pub fn value(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }

    /// What each trip adds.
    pub fn step(&self) -> i64 {
        self.factors.get(&Term::Trip).copied().unwrap_or(0)
    }

    /// In the first trip.
    pub fn start(&self) -> Sum {
        self.plus(self.step().wrapping_neg(), &Sum::of(self.bits, Term::Trip))
    }

    /// How many of its lowest bits are those of its constant.
    pub fn known_bits(&self) -> usize {
        self.factors
            .values()
            .map(|factor| factor.trailing_zeros() as usize)
            .fold(self.bits, usize::min)
    }

    /// If it counts up from a known start: the trips for which it is sure not to be negative.
    pub fn trips_without_wrapping(&self) -> Option<u64> {
        let (start, step) = (self.start().value().filter(|&start| start >= 0)?, self.step());
        (step > 0).then(|| (((i64::MAX >> (64 - self.bits)) - start) / step) as u64)
    }
}
