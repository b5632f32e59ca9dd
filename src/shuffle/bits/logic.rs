//! Logic and sums of symbolic bits. A result that is no single bit of the input is garbage.
//!
//! ```text
//! a + 0 = a, carry 0        a + b = garbage, carry garbage        !s + 1 = s, carry !s
//! ```
//!
//! So a sum merges its operands only where every carry is known.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::Bit;

impl Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        if self == Bit::ANY { self } else { Bit(self.0 ^ 1) }
    }
}

impl BitAnd for Bit {
    type Output = Bit;

    fn bitand(self, other: Bit) -> Bit {
        // Without branches, a vector of these is quick.
        let is_zero = (self == Bit::ZERO) | (other == Bit::ZERO) | (self.0 ^ other.0 == 1);
        let kept = if self == Bit::ONE { other } else { self };
        let is_plain = (self == Bit::ONE) | (other == Bit::ONE) | (self == other);
        let unless_zero = if is_plain { kept } else { Bit::ANY };
        if is_zero { Bit::ZERO } else { unless_zero }
    }
}

impl BitOr for Bit {
    type Output = Bit;

    fn bitor(self, other: Bit) -> Bit {
        !(!self & !other)
    }
}

impl BitXor for Bit {
    type Output = Bit;

    fn bitxor(self, other: Bit) -> Bit {
        match (self.min(other), self.max(other)) {
            (Bit::ZERO, bit) => bit,
            (Bit::ONE, bit) => !bit,
            (_, Bit::ANY) => Bit::ANY,
            (a, b) if a == b => Bit::ZERO,
            (a, b) if a == !b => Bit::ONE,
            _ => Bit::ANY,
        }
    }
}

impl Bit {
    /// The sum of three bits, and its carry.
    #[inline]
    pub fn carrying_add(self, other: Bit, carry: Bit) -> (Bit, Bit) {
        // Most sums only merge.
        if carry == Bit::ZERO && self.min(other) == Bit::ZERO {
            return (self.max(other), Bit::ZERO);
        }
        // If two are equal, the third is the sum; if they are opposite, it is the carry.
        for (a, b, third) in [(other, carry, self), (self, carry, other), (self, other, carry)] {
            match a ^ b {
                Bit::ZERO => return (third, a),
                Bit::ONE => return (!third, third),
                _ => {}
            }
        }
        (Bit::ANY, Bit::ANY)
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    /// Garbage stands for a value of its own wherever it occurs.
    #[test]
    fn whatever_is_claimed_holds_for_every_input() {
        let (a, b) = (Bit::of(0), Bit::of(1));
        let all = [Bit::ZERO, Bit::ONE, a, !a, b, Bit::ANY];
        for (x, y, z, values) in iproduct!(all, all, all, 0..32) {
            let value = |bit: Bit, garbage: u32| match bit {
                Bit::ANY => values >> garbage & 1,
                _ => (values << 1 & 6) >> (bit.0 / 2) & 1 ^ bit.0 & 1,
            };
            let (p, q, r) = (value(x, 2), value(y, 3), value(z, 4));
            let ((sum, carry), total) = (x.carrying_add(y, z), p + q + r);
            let claims = [(x & y, p & q), (x | y, p | q), (x ^ y, p ^ q)];
            for (claim, truth) in claims.into_iter().chain([(sum, total % 2), (carry, total / 2)]) {
                assert!(claim == Bit::ANY || value(claim, 0) == truth, "{x:?} {y:?} {z:?}");
            }
        }
        assert_eq!(a.carrying_add(Bit::ZERO, Bit::ZERO), (a, Bit::ZERO));
        assert_eq!(a.carrying_add(b, Bit::ZERO), (Bit::ANY, Bit::ANY));
    }
}
