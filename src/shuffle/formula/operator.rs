//! The operators of formulas, on whole numbers and on their ranges.

use super::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Or,
    Xor,
    And,
    ShiftUp,
    ShiftDown,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

impl Operator {
    /// Whether its value is 1 or 0.
    pub fn compares(self) -> bool {
        use Operator::*;
        matches!(self, Equal | Unequal | Less | AtMost | Greater | AtLeast)
    }

    /// Division rounds down, and a remainder has the divisor's sign, so `(i - 1) % 128` wraps round.
    /// `None` for an overflow, a division by zero or a shift by a negative number.
    pub fn apply(self, left: i128, right: i128) -> Option<i128> {
        use Operator::*;
        let remainder = || {
            let rest = left.checked_rem(right)?;
            Some(if rest != 0 && (rest < 0) != (right < 0) { rest + right } else { rest })
        };
        Some(match self {
            Equal => (left == right).into(),
            Unequal => (left != right).into(),
            Less => (left < right).into(),
            AtMost => (left <= right).into(),
            Greater => (left > right).into(),
            AtLeast => (left >= right).into(),
            Or => left | right,
            Xor => left ^ right,
            And => left & right,
            ShiftUp => left.checked_mul(2i128.checked_pow(right.try_into().ok()?)?)?,
            ShiftDown => left >> u128::try_from(right).ok()?.min(127),
            Add => left.checked_add(right)?,
            Subtract => left.checked_sub(right)?,
            Multiply => left.checked_mul(right)?,
            Divide => left.checked_sub(remainder()?)?.checked_div(right)?,
            Remainder => remainder()?,
            Min => left.min(right),
            Max => left.max(right),
        })
    }

    /// A divisor has one value, and a shift no negative one.
    pub fn range(self, left: Range, right: Range) -> Range {
        use Operator::*;
        let field = Range::of_bits(left.hull(right).bits(), left.hull(right).is_signed());
        match self {
            _ if left.single().and(right.single()).is_some() => {
                self.apply(left.low, right.low).map_or(Range::ALL, Range::only)
            }
            Equal | Unequal if left.high < right.low || right.high < left.low => {
                Range::only((self == Unequal).into())
            }
            Equal | Unequal => Range::TRUTH,
            And => {
                let masks = [left, right].into_iter().filter(|own| !own.is_signed());
                masks.map(|own| own.high).min().map_or(field, |high| Range::new(0, high))
            }
            Or if !field.is_signed() => Range::new(left.low.max(right.low), field.high),
            Or | Xor => field,
            Remainder if Divide.range(left, right).single().is_none() => {
                Range::around([0, right.low - right.low.signum()])
            }
            _ => left.at_corners(right, |left, right| self.apply(left, right)),
        }
    }

    /// As it is written between its operands, or before them.
    pub fn spelling(self) -> &'static str {
        use Operator::*;
        match self {
            Equal => "==",
            Unequal => "!=",
            Less => "<",
            AtMost => "<=",
            Greater => ">",
            AtLeast => ">=",
            Or => "|",
            Xor => "^",
            And => "&",
            ShiftUp => "<<",
            ShiftDown => ">>",
            Add => "+",
            Subtract => "-",
            Multiply => "*",
            Divide => "/",
            Remainder => "%",
            Min => "min",
            Max => "max",
        }
    }
}
