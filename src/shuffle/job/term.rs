//! Sizes and strides before the arguments are known: a number times some of them, as in `6 h w`.

use itertools::Itertools;

/// A parameter of the function, divided by `group` and rounded up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unknown {
    pub parameter: usize,
    pub group: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    pub factor: isize,
    /// In order, so that equal terms look the same.
    pub unknowns: Vec<Unknown>,
}

/// Some parameters, and their values. That of a size is a number.
pub type Known = Vec<(usize, Term)>;

impl Term {
    pub const ZERO: Term = Term { factor: 0, unknowns: Vec::new() };

    pub fn number(number: usize) -> Term {
        Term { factor: number as isize, unknowns: Vec::new() }
    }

    pub fn unknown(parameter: usize, group: usize) -> Term {
        Term { factor: 1, unknowns: vec![Unknown { parameter, group }] }
    }

    pub fn times(&self, other: &Term) -> Term {
        let unknowns = self.unknowns.iter().merge(&other.unknowns).copied().collect();
        match self.factor * other.factor {
            0 => Term::ZERO,
            factor => Term { factor, unknowns },
        }
    }

    pub fn scaled(&self, factor: usize) -> Term {
        self.times(&Term::number(factor))
    }

    pub fn negated(&self) -> Term {
        Term { factor: -self.factor, ..self.clone() }
    }

    pub fn magnitude(&self) -> Term {
        Term { factor: self.factor.abs(), ..self.clone() }
    }

    /// Its magnitude, if that needs no argument.
    pub fn known(&self) -> Option<usize> {
        self.unknowns.is_empty().then_some(self.factor.unsigned_abs())
    }

    pub fn is_zero(&self) -> bool {
        self.factor == 0
    }

    /// Whatever the arguments are.
    pub fn is_multiple_of(&self, divisor: usize) -> bool {
        self.factor.unsigned_abs().is_multiple_of(divisor)
    }

    pub fn is_backwards(&self) -> bool {
        self.factor < 0
    }

    /// With these values for some parameters.
    pub fn given(&self, known: &[(usize, Term)]) -> Term {
        let factor = |unknown: &Unknown| match known.iter().find(|own| own.0 == unknown.parameter) {
            Some((_, value)) => value
                .known()
                .map_or_else(|| value.clone(), |own| Term::number(own.div_ceil(unknown.group))),
            None => Term { factor: 1, unknowns: vec![*unknown] },
        };
        let number = Term { factor: self.factor, unknowns: Vec::new() };
        self.unknowns.iter().map(factor).fold(number, |product, factor| product.times(&factor))
    }

    /// Without its minus, in a call with these arguments. A stride among them may be negative itself.
    pub fn magnitude_in(&self, arguments: &[i64]) -> i64 {
        let value = |&Unknown { parameter, group }: &Unknown| {
            (arguments[parameter] + group as i64 - 1).div_euclid(group as i64)
        };
        self.unknowns.iter().map(value).fold(self.factor.abs() as i64, i64::saturating_mul)
    }
}
