//! Sums and products. A sum is flat, so the order and the brackets of its terms do not matter.
//!
//! ```text
//! 298*(y - 16) + 128 - 208*(v - 128)        298 y  -208 v  +21984
//! ```

use itertools::Itertools;

use super::{Graph, Id, Node};
use crate::shuffle::formula::{Operator, Range};

/// A longer sum is a term of the next, so that time does not grow with the square of its length.
const MOST_TERMS: usize = 32;

/// Its arithmetic wraps, which changes none of the bits that are ever asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    /// Each with its weight, in order.
    pub terms: Vec<(Id, i128)>,
    pub constant: i128,
}

impl Sum {
    pub fn constant(constant: i128) -> Sum {
        Sum { terms: Vec::new(), constant }
    }

    pub fn term(id: Id, weight: i128) -> Sum {
        Sum { terms: vec![(id, weight)], constant: 0 }
    }

    pub fn plus(&self, other: &Sum) -> Sum {
        let merged = self.terms.iter().merge(&other.terms).copied();
        let terms = merged.coalesce(|one, next| {
            if one.0 == next.0 { Ok((one.0, one.1.wrapping_add(next.1))) } else { Err((one, next)) }
        });
        Sum {
            terms: terms.filter(|term| term.1 != 0).collect(),
            constant: self.constant.wrapping_add(other.constant),
        }
    }

    pub fn minus(&self, other: &Sum) -> Sum {
        self.plus(&other.scaled(|weight| weight.wrapping_neg()))
    }

    /// With `change` applied to each weight, and to the constant.
    pub fn scaled(&self, change: impl Fn(i128) -> i128) -> Sum {
        let terms =
            self.terms.iter().map(|&(id, weight)| (id, change(weight))).filter(|term| term.1 != 0);
        Sum { terms: terms.collect(), constant: change(self.constant) }
    }

    pub fn with_constant(&self, constant: i128) -> Sum {
        Sum { terms: self.terms.clone(), constant }
    }

    /// So many of its lowest bits are zeros.
    pub fn trailing_zeros(&self) -> u32 {
        self.terms.iter().fold(self.constant, |all, term| all | term.1).trailing_zeros()
    }
}

impl Graph {
    pub fn as_sum(&self, id: Id) -> Sum {
        match (self.value(id), self.node(id)) {
            (Some(value), _) => Sum::constant(value),
            (_, Node::Sum(sum)) if sum.terms.len() <= MOST_TERMS => sum.clone(),
            _ => Sum::term(id, 1),
        }
    }

    pub fn range_of(&self, sum: &Sum) -> Range {
        let terms = sum.terms.iter().map(|&(id, weight)| self.range(id).times(Range::only(weight)));
        terms.fold(Range::only(sum.constant), Range::plus)
    }

    pub fn sum(&mut self, sum: Sum) -> Id {
        if let Some(joined) = self.with_two_leaves_joined(&sum) {
            return self.sum(joined);
        }
        let range = self.range_of(&sum);
        match sum.terms[..] {
            [(only, 1)] if sum.constant == 0 => only,
            [(only, weight)] => self
                .scaled_choice(only, weight, sum.constant)
                .or_else(|| self.wrapped(only, sum.constant).filter(|_| weight == 1))
                .unwrap_or_else(|| self.insert(Node::Sum(sum), range)),
            _ => self.insert(Node::Sum(sum), range),
        }
    }

    /// A choice between constants, scaled, is a choice between other constants.
    fn scaled_choice(&mut self, id: Id, weight: i128, offset: i128) -> Option<Id> {
        let &Node::Select(test, [yes, no]) = self.node(id) else { return None };
        let arms = [self.value(yes)?, self.value(no)?]
            .map(|arm| self.constant(arm.wrapping_mul(weight).wrapping_add(offset)));
        Some(self.select(test, arms))
    }

    /// `(x + 128 & 255) - 128` is how a formula says a cast to a signed byte.
    fn wrapped(&mut self, masked: Id, offset: i128) -> Option<Id> {
        let &Node::Binary(Operator::And, [inner, mask]) = self.node(masked) else { return None };
        let is_it =
            |bits: &usize| self.value(mask) == Some((1 << bits) - 1) && offset == -1 << (bits - 1);
        let bits =
            [8, 16, 32].into_iter().find(is_it).filter(|_| self.as_sum(inner).constant != 0)?;
        let plain = self.offset(inner, offset);
        Some(self.insert(Node::Wrapped(plain, bits), Range::of_bits(bits, true)))
    }

    /// `4*h + l`, where `l` has two bits, is one field that a shuffle can put together.
    fn with_two_leaves_joined(&mut self, sum: &Sum) -> Option<Sum> {
        let leaves = sum.terms.iter().filter_map(|&(id, weight)| match self.node(id) {
            Node::Leaf { bits, is_signed } if bits.len() < 32 => {
                Some((id, weight, bits, *is_signed))
            }
            _ => None,
        });
        let (low, high) = leaves.clone().cartesian_product(leaves).find(|(low, high)| {
            !low.3
                && low.1.checked_mul(1 << low.2.len()) == Some(high.1)
                && low.2.len() + high.2.len() <= 32
        })?;
        let (parts, weight) = (Sum::term(low.0, low.1).plus(&Sum::term(high.0, high.1)), low.1);
        let joined = self.leaf([&low.2[..], high.2].concat(), high.3);
        Some(sum.minus(&parts).plus(&Sum::term(joined, weight)))
    }

    pub fn plus(&mut self, left: Id, right: Id) -> Id {
        self.sum(self.as_sum(left).plus(&self.as_sum(right)))
    }

    pub fn minus(&mut self, left: Id, right: Id) -> Id {
        self.sum(self.as_sum(left).minus(&self.as_sum(right)))
    }

    pub fn offset(&mut self, id: Id, addend: i128) -> Id {
        self.sum(self.as_sum(id).plus(&Sum::constant(addend)))
    }

    pub fn times(&mut self, id: Id, factor: i128) -> Id {
        self.sum(self.as_sum(id).scaled(|weight| weight.wrapping_mul(factor)))
    }

    /// Constant factors are taken out, which keeps the others narrow.
    pub fn product(&mut self, ids: [Id; 2]) -> Id {
        let [(left, first), (right, second)] = ids.map(|id| match self.as_sum(id) {
            Sum { terms, constant } if terms.is_empty() => (None, constant),
            Sum { terms, constant: 0 } if terms.len() == 1 => (Some(terms[0].0), terms[0].1),
            _ => (Some(id), 1),
        });
        let product = match left.zip(right) {
            Some((left, right)) if left == right => {
                self.insert(Node::Product([left; 2]), self.range(left).squared())
            }
            Some((left, right)) => self.insert(
                Node::Product([left.min(right), left.max(right)]),
                self.range(left).times(self.range(right)),
            ),
            None => left.or(right).unwrap_or_else(|| self.constant(1)),
        };
        self.times(product, first.wrapping_mul(second))
    }
}
