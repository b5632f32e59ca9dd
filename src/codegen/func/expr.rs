//! Arithmetic on addresses, counts and conditions, written with operators.
//!
//! ```text
//! let prefers_columns = !width.above(4 * block) & height.above(3);
//! builder.either(prefers_columns, ...)
//! ```
//!
//! Numbers are unsigned, and wrap. If one operand of a sum is an address, it is the first.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use itertools::Itertools;

use super::{Builder, ValueId};
use crate::machine::{Bank, Scalar};

/// It makes no statement until [`Builder::value`] is asked for it.
#[derive(Clone)]
#[must_use]
pub enum Expr {
    Value(ValueId),
    Number(u32),
    Truth(bool),
    Apply(Scalar, Vec<Expr>),
}

impl From<ValueId> for Expr {
    fn from(value: ValueId) -> Expr {
        Expr::Value(value)
    }
}

impl From<usize> for Expr {
    fn from(number: usize) -> Expr {
        Expr::Number(number as u32)
    }
}

impl From<i32> for Expr {
    fn from(number: i32) -> Expr {
        Expr::Number(number as u32)
    }
}

impl From<bool> for Expr {
    fn from(holds: bool) -> Expr {
        Expr::Truth(holds)
    }
}

/// Gives expressions and values the same operators and methods.
macro_rules! arithmetic {
    ($kind:ty: $($operator:ident $method:ident $function:ident),*) => {
        $(impl<T: Into<Expr>> $operator<T> for $kind {
            type Output = Expr;
            fn $method(self, other: T) -> Expr {
                Expr::Apply(Scalar::$function, vec![self.into(), other.into()])
            }
        })*

        impl Neg for $kind {
            type Output = Expr;
            fn neg(self) -> Expr {
                Expr::from(0) - self
            }
        }

        impl Not for $kind {
            type Output = Expr;
            fn not(self) -> Expr {
                Expr::Apply(Scalar::Not, vec![self.into()])
            }
        }

        /// Unless the divisor is a power of two, the number is below 2^31, here and for the remainder.
        impl Div<usize> for $kind {
            type Output = Expr;
            fn div(self, divisor: usize) -> Expr {
                let bits = divisor.ilog2();
                let reciprocal = (1u64 << (32 + bits)).div_ceil(divisor as u64) as usize;
                let scaled = match divisor.is_power_of_two() {
                    true => self.into(),
                    false => Expr::Apply(Scalar::HighProduct, vec![self.into(), reciprocal.into()]),
                };
                Expr::Apply(Scalar::ShiftDown(bits), vec![scaled])
            }
        }

        impl Rem<usize> for $kind {
            type Output = Expr;
            fn rem(self, divisor: usize) -> Expr {
                match divisor.is_power_of_two() {
                    true => Expr::Apply(Scalar::Modulo(divisor as u32), vec![self.into()]),
                    false => self.clone() - self / divisor * divisor,
                }
            }
        }

        impl $kind {
            pub fn at_most(self, other: impl Into<Expr>) -> Expr {
                Expr::Apply(Scalar::Min, vec![self.into(), other.into()])
            }

            pub fn at_least(self, other: impl Into<Expr>) -> Expr {
                Expr::Apply(Scalar::Max, vec![self.into(), other.into()])
            }

            pub fn above(self, other: impl Into<Expr>) -> Expr {
                Expr::Apply(Scalar::Exceeds, vec![self.into(), other.into()])
            }

            pub fn equals(self, number: usize) -> Expr {
                Expr::Apply(Scalar::IsEqual(number as u32), vec![self.into()])
            }

            /// Of a condition.
            pub fn select(self, then: impl Into<Expr>, otherwise: impl Into<Expr>) -> Expr {
                Expr::Apply(Scalar::Choose, vec![self.into(), then.into(), otherwise.into()])
            }
        }
    };
    ($($kind:ty),*) => {$(
        arithmetic!($kind: Add add Sum, Sub sub Difference, Mul mul Product, BitAnd bitand And, BitOr bitor Or, Shr shr ShiftDownBy, Shl shl ShiftUpBy);
    )*};
}
arithmetic!(Expr, ValueId);

impl Expr {
    /// The bits that are set in any of `all`, joined as a tree so that few packets wait.
    pub fn any_bits<T: Into<Expr>>(all: impl IntoIterator<Item = T>) -> Expr {
        all.into_iter().map(Into::into).tree_reduce(BitOr::bitor).unwrap_or(0.into())
    }

    /// Of a signed number.
    pub fn magnitude(self) -> Expr {
        Expr::Apply(Scalar::Magnitude, vec![self])
    }

    /// The bits that an index below it takes. It is not zero.
    pub fn index_bits(self) -> Expr {
        Expr::from(32) - Expr::Apply(Scalar::LeadingZeros, vec![self - 1])
    }

    pub fn div_ceil(self, divisor: usize) -> Expr {
        (self + (divisor - 1)) / divisor
    }
}

impl Builder {
    pub fn value(&mut self, expr: impl Into<Expr>) -> ValueId {
        match expr.into() {
            Expr::Value(value) => value,
            Expr::Number(number) => self.number(number),
            Expr::Truth(holds) => self.truth(holds),
            Expr::Apply(Scalar::Sum, mut operands)
                if matches!(operands[1], Expr::Apply(Scalar::Product, _)) =>
            {
                let Some(Expr::Apply(_, factors)) = operands.pop() else {
                    unreachable!("a product")
                };
                let operands =
                    operands.into_iter().chain(factors).map(|operand| self.value(operand));
                let [start, count, step] = operands.collect_array().expect("three operands");
                self.plus_product(start, count, step)
            }
            Expr::Apply(function, operands) => {
                let operands =
                    operands.into_iter().map(|operand| self.value(operand)).collect_vec();
                let is_logic =
                    function == Scalar::And && self.func.value(operands[0]).bank == Bank::Condition;
                self.scalar(if is_logic { Scalar::Both } else { function }, &operands)
            }
        }
    }
}
