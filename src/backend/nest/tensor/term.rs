//! Sizes and strides before the arguments are known: a number times some of them, as in `6 h w`.

use itertools::Itertools;

use crate::backend::func::{Builder, ValueId};
use crate::machine::Scalar;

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

    pub fn value(&self, builder: &mut Builder) -> ValueId {
        let mut product = builder.number(1);
        for &Unknown { parameter, group } in &self.unknowns {
            let rounded = builder.plus(builder.func.parameters[parameter].value, group as i32 - 1);
            let groups = builder.quotient(rounded, group);
            product = builder.scalar(Scalar::Product, &[product, groups]);
        }
        let magnitude = builder.times(product, self.factor.unsigned_abs());
        if self.factor < 0 { builder.negated(magnitude) } else { magnitude }
    }
}
