//! The operators of formulas, in 64-bit integers that may not overflow.

use crate::readers::notation::token::Token;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
}

/// Division rounds down, and a remainder has the divisor's sign, so `(i - 1) % 128` wraps round.
pub fn apply(operator: Operator, left: i64, right: i64) -> Option<i64> {
    use Operator::*;
    let remainder = || {
        left.checked_rem(right)
            .map(|rest| if rest != 0 && (rest < 0) != (right < 0) { rest + right } else { rest })
    };
    Some(match operator {
        Or | And => right,
        Equal => (left == right).into(),
        Unequal => (left != right).into(),
        Less => (left < right).into(),
        AtMost => (left <= right).into(),
        Greater => (left > right).into(),
        AtLeast => (left >= right).into(),
        BitOr => left | right,
        BitXor => left ^ right,
        BitAnd => left & right,
        ShiftLeft => left.checked_mul(2i64.checked_pow(right.try_into().ok()?)?)?,
        ShiftRight => left >> u64::try_from(right).ok()?.min(63),
        Add => left.checked_add(right)?,
        Subtract => left.checked_sub(right)?,
        Multiply => left.checked_mul(right)?,
        Divide => left.checked_sub(remainder()?)?.checked_div(right)?,
        Remainder => remainder()?,
        Power => left.checked_pow(right.try_into().ok()?)?,
        Min => left.min(right),
        Max => left.max(right),
    })
}

/// Levels of precedence that the parser names.
pub const NOT: u8 = 3;
pub const COMPARISON: u8 = 4;
pub const SIGN: u8 = 11;

/// The operator that `token` is, and how tightly it binds. The order is Python's.
pub fn binary(token: &Token) -> Option<(u8, Operator)> {
    use Operator::*;
    Some(match token.text.to_ascii_lowercase().as_str() {
        "or" | "||" => (1, Or),
        "and" | "&&" => (2, And),
        "==" => (COMPARISON, Equal),
        "!=" => (COMPARISON, Unequal),
        "<" => (COMPARISON, Less),
        "<=" => (COMPARISON, AtMost),
        ">" => (COMPARISON, Greater),
        ">=" => (COMPARISON, AtLeast),
        "|" => (5, BitOr),
        "^" => (6, BitXor),
        "&" => (7, BitAnd),
        "<<" => (8, ShiftLeft),
        ">>" => (8, ShiftRight),
        "+" => (9, Add),
        "-" | "−" => (9, Subtract),
        "*" => (10, Multiply),
        "/" | "//" => (10, Divide),
        "%" => (10, Remainder),
        "**" => (SIGN + 1, Power),
        _ => return None,
    })
}
