//! Counters, sizes and addresses, as polynomials that wrap: `%src + %stride * y + 3 * x + 2`.

use std::collections::BTreeMap;
use std::ops;

use itertools::Itertools;

use super::values::Id;

/// The product of some *atoms*, in order. An atom is any value that is not itself a sum.
pub type Monomial = Vec<Id>;

/// Its numbers are signed, and wrapped to its width. So is each atom, or extended with zeros.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    /// 64 at most.
    pub bits: usize,
    /// No factor is zero.
    pub factors: BTreeMap<Monomial, i64>,
    pub constant: i64,
}

impl Sum {
    pub fn known(bits: usize, constant: i64) -> Sum {
        Sum { bits, factors: BTreeMap::new(), constant }.resized(bits)
    }

    /// With the width of an address.
    pub fn number(constant: i64) -> Sum {
        Sum::known(32, constant)
    }

    pub fn of(bits: usize, atom: Id) -> Sum {
        Sum { bits, factors: [(vec![atom], 1)].into(), constant: 0 }.resized(bits)
    }

    /// The same numbers, wrapped to another width.
    pub fn resized(mut self, bits: usize) -> Sum {
        let wrapped = |number: i64| number << (64 - bits) >> (64 - bits);
        self.factors.retain(|_, factor| {
            *factor = wrapped(*factor);
            *factor != 0
        });
        Sum { bits, constant: wrapped(self.constant), factors: self.factors }
    }

    fn from_terms(bits: usize, terms: impl Iterator<Item = (Monomial, i64)>) -> Sum {
        let mut factors = BTreeMap::<Monomial, i64>::new();
        for (monomial, factor) in terms {
            let own = factors.entry(monomial).or_default();
            *own = own.wrapping_add(factor);
        }
        Sum { bits, constant: factors.remove(&Vec::new()).unwrap_or(0), factors }.resized(bits)
    }

    /// The constant is one too.
    fn terms(&self) -> impl Iterator<Item = (Monomial, i64)> + Clone {
        self.factors
            .iter()
            .map(|(monomial, &factor)| (monomial.clone(), factor))
            .chain([(Vec::new(), self.constant)])
    }

    pub fn offset(&self, constant: i64) -> Sum {
        Sum { constant: self.constant.wrapping_add(constant), ..self.clone() }.resized(self.bits)
    }

    pub fn without_constant(&self) -> Sum {
        Sum { constant: 0, ..self.clone() }
    }

    pub fn times(&self, factor: i64) -> Sum {
        self * &Sum::known(self.bits, factor)
    }

    pub fn value(&self) -> Option<i64> {
        self.factors.is_empty().then_some(self.constant)
    }

    pub fn atoms(&self) -> impl Iterator<Item = Id> {
        self.factors.keys().flatten().copied()
    }

    /// Its constant, and the terms whose atoms all pass `test`.
    pub fn only(&self, test: impl Fn(Id) -> bool) -> Sum {
        Sum::from_terms(
            self.bits,
            self.terms().filter(|term| term.0.iter().all(|&atom| test(atom))),
        )
    }

    /// What `atom` is multiplied by.
    pub fn factor_of(&self, atom: Id) -> Sum {
        let without = |(mut monomial, factor): (Monomial, i64)| {
            monomial.remove(monomial.iter().position(|&own| own == atom)?);
            Some((monomial, factor))
        };
        Sum::from_terms(self.bits, self.terms().filter_map(without))
    }

    /// How many of its lowest bits are those of its constant.
    pub fn known_bits(&self) -> usize {
        self.factors
            .values()
            .map(|factor| factor.trailing_zeros() as usize)
            .fold(self.bits, usize::min)
    }
}

impl ops::Add for &Sum {
    type Output = Sum;

    fn add(self, other: &Sum) -> Sum {
        Sum::from_terms(self.bits, self.terms().chain(other.terms()))
    }
}

impl ops::Sub for &Sum {
    type Output = Sum;

    fn sub(self, other: &Sum) -> Sum {
        let negated = other.terms().map(|(monomial, factor)| (monomial, factor.wrapping_neg()));
        Sum::from_terms(self.bits, self.terms().chain(negated))
    }
}

impl ops::Mul for &Sum {
    type Output = Sum;

    fn mul(self, other: &Sum) -> Sum {
        let product = |(left, right): ((Monomial, i64), (Monomial, i64))| {
            (left.0.into_iter().merge(right.0).collect(), left.1.wrapping_mul(right.1))
        };
        Sum::from_terms(self.bits, self.terms().cartesian_product(other.terms()).map(product))
    }
}
