//! Division by a constant, as a product and a shift (Granlund and Montgomery; Robison for the form that adds).
//!
//! ```text
//! x / 3, x in 0..=255       x*171 >> 9            x / 255, x < 65280       t + (t >> 8) >> 8, with t = x + 1
//! ```

use itertools::Itertools;

use super::{Graph, Id, Sum};
use crate::shuffle::formula::{Operator, Range};

/// A dividend of more bits is taken in two steps, so that its product is within 127.
const MOST_BITS: usize = 62;
/// A quotient of such a dividend that is at most this is counted out by comparisons.
const MOST_COUNTED: i128 = 16;

impl Graph {
    /// It rounds down.
    pub fn quotient(&mut self, id: Id, divisor: i128) -> Id {
        let range = self.range(id);
        let least = range.low.div_euclid(divisor);
        let quotient = if divisor < 0 {
            let negated = self.times(id, -1);
            self.quotient(negated, -divisor)
        } else if divisor.count_ones() == 1 {
            self.shift(id, divisor.ilog2())
        } else if let Some([whole, rest]) = self.as_a_mixed_number(id, divisor) {
            let rest = self.quotient(rest, divisor);
            self.plus(whole, rest)
        } else if least < 0 || least > 0 && range.bits() > MOST_BITS {
            let natural = self.offset(id, -least * divisor);
            let natural = self.within(natural, range.plus(Range::only(-least * divisor)));
            let quotient = self.quotient(natural, divisor);
            self.offset(quotient, least)
        } else if range.bits() > MOST_BITS {
            self.long_quotient(id, divisor)
        } else {
            self.by_a_product(id, divisor)
        };
        self.within(quotient, Operator::Divide.range(range, Range::only(divisor)))
    }

    pub fn remainder(&mut self, id: Id, divisor: i128) -> Id {
        if divisor > 0 && divisor.count_ones() == 1 {
            return self.masked(id, divisor.ilog2());
        }
        let quotient = self.quotient(id, divisor);
        let whole = self.times(quotient, divisor);
        let (remainder, range) = (
            self.minus(id, whole),
            Operator::Remainder.range(self.range(id), Range::only(divisor)),
        );
        self.within(remainder, range)
    }

    /// `(1023*x + 127) / 255` is `4*x + (3*x + 127) / 255`. `None` unless narrower elements hold what is left to divide.
    fn as_a_mixed_number(&mut self, id: Id, divisor: i128) -> Option<[Id; 2]> {
        let dividend = self.as_sum(id);
        dividend.terms.iter().any(|(_, weight)| weight.abs() > divisor).then_some(())?;
        let [whole, rest] = [
            dividend.scaled(|weight| weight / divisor),
            dividend.scaled(|weight| weight % divisor),
        ]
        .map(|own| self.sum(own));
        let element_bits = |id: Id| self.range(id).bits().next_power_of_two().max(16);
        (element_bits(rest) < element_bits(id)).then_some([whole, rest])
    }

    fn by_a_product(&mut self, id: Id, divisor: i128) -> Id {
        let most = self.range(id).high;
        // The least shift for which the error of the reciprocal, rounded up or else down, never shows.
        let exact = |(by, adds): (u32, bool)| {
            let factor = (1 << by) / divisor + i128::from(!adds);
            let error = ((1 << by) - factor * divisor).abs();
            (error.saturating_mul(most + 1) <= 1 << by).then_some((by, adds, factor))
        };
        let (by, adds, factor) =
            (0..127).cartesian_product([false, true]).find_map(exact).expect("a reciprocal");
        let bits = (divisor + 1).ilog2();
        let is_one_short =
            divisor + 1 == 1 << bits && [8, 16].contains(&bits) && most < divisor << bits;
        if is_one_short && ((most + 1) * factor) >> (2 * bits) > 0 {
            let more = self.offset(id, 1);
            let share = self.shift(more, bits);
            let total = self.plus(more, share);
            return self.shift(total, bits);
        } else if divisor % 2 == 0 && ((most + 1) * factor) >> 32 > 0 {
            let lesser = self.shift(id, divisor.trailing_zeros());
            return self.quotient(lesser, divisor >> divisor.trailing_zeros());
        }
        // The dividend stays one term, which is narrow.
        let product = self.sum(Sum::term(id, factor).with_constant(if adds { factor } else { 0 }));
        self.shift(product, by)
    }

    fn long_quotient(&mut self, id: Id, divisor: i128) -> Id {
        let Range { high, .. } = self.range(id);
        if high / divisor <= MOST_COUNTED {
            let zero = self.constant(0);
            return (1..=high / divisor).fold(zero, |count, times| {
                let multiple = self.constant(times * divisor);
                let one_more = self.comparison(Operator::AtLeast, [id, multiple]);
                self.plus(count, one_more)
            });
        }
        let eighth = self.shift(id, 3);
        let first = self.quotient(eighth, divisor);
        let taken = self.times(first, 8 * divisor);
        let rest = self.minus(id, taken);
        let rest = self.within(rest, Range::new(0, 8 * divisor - 1));
        let (first, second) = (self.times(first, 8), self.quotient(rest, divisor));
        self.plus(first, second)
    }
}
