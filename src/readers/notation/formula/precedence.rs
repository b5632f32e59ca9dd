//! What stands between two operands, and how tightly it binds.

use crate::readers::notation::token::Token;
use crate::shuffle::formula::Operator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    /// These two give one of their operands, as in Python.
    Or,
    And,
    Power,
    /// `//`, which differs from `/` only for real numbers.
    FloorDivide,
    Plain(Operator),
}

/// Levels of precedence that the parser names.
pub const NOT: u8 = 3;
pub const COMPARISON: u8 = 4;
pub const SIGN: u8 = 11;

/// The operator that `token` is, and its level. The order is Python's.
pub fn binary(token: &Token) -> Option<(u8, Infix)> {
    use Operator::*;
    let (level, operator) = match token.text.to_ascii_lowercase().as_str() {
        "or" | "||" => return Some((1, Infix::Or)),
        "and" | "&&" => return Some((2, Infix::And)),
        "//" => return Some((10, Infix::FloorDivide)),
        "**" => return Some((SIGN + 1, Infix::Power)),
        "==" => (COMPARISON, Equal),
        "!=" => (COMPARISON, Unequal),
        "<" => (COMPARISON, Less),
        "<=" => (COMPARISON, AtMost),
        ">" => (COMPARISON, Greater),
        ">=" => (COMPARISON, AtLeast),
        "|" => (5, Or),
        "^" => (6, Xor),
        "&" => (7, And),
        "<<" => (8, ShiftUp),
        ">>" => (8, ShiftDown),
        "+" => (9, Add),
        "-" | "−" => (9, Subtract),
        "*" | "×" | "·" => (10, Multiply),
        "/" => (10, Divide),
        "%" => (10, Remainder),
        _ => return None,
    };
    Some((level, Infix::Plain(operator)))
}
