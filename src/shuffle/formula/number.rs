//! Formulas as Rust expressions.

use std::cell::{OnceCell, RefCell};
use std::{fmt, ops};

use super::{Formula, Node, Operator, Part, Range};

/// A formula that is being built, and the first thing that was wrong with it.
#[derive(Default)]
pub struct Draft {
    pub formula: RefCell<Formula>,
    pub fault: OnceCell<String>,
}

/// A whole number in a [`ConversionBuilder`](crate::ConversionBuilder): a field, an argument, a constant, or a formula of those.
///
/// It has the operators of integers, also with an `i64` on either side. No number wraps, and `>>`, `/` and `%` round down. An
/// operation that is not allowed, such as a division by a variable, is reported by [`finish`](crate::ConversionBuilder::finish).
#[derive(Clone, Copy)]
pub struct Number<'a>(Kind<'a>);

#[derive(Clone, Copy)]
enum Kind<'a> {
    Constant(i128),
    Part(&'a Draft, Part),
    /// What constants give if they overflow, or divide by zero.
    Undefined,
}

impl Draft {
    /// It stands for a number that could not be had.
    pub fn failed(&self, cause: String) -> Number<'_> {
        self.fault.get_or_init(|| cause);
        Number(Kind::Part(self, self.formula.borrow_mut().number(0)))
    }

    pub fn push(&self, node: Node) -> Number<'_> {
        let pushed = self.formula.borrow_mut().push(node);
        pushed.map_or_else(
            |cause| self.failed(format!("a formula {cause}")),
            |part| self.number(part),
        )
    }

    pub fn number(&self, part: Part) -> Number<'_> {
        Number(Kind::Part(self, part))
    }

    pub fn part(&self, number: Number) -> Part {
        match number.0 {
            Kind::Constant(value) => self.formula.borrow_mut().number(value),
            Kind::Part(draft, part) if std::ptr::eq(draft, self) => part,
            Kind::Part(..) => self.part(self.failed("a number is from another builder".into())),
            Kind::Undefined => {
                self.part(self.failed(
                    "constants overflow, divide by zero or shift by a negative number".into(),
                ))
            }
        }
    }
}

impl From<i64> for Number<'_> {
    fn from(value: i64) -> Self {
        Number(Kind::Constant(value.into()))
    }
}

impl fmt::Debug for Number<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Number({})", self.range())
    }
}

impl<'a> Number<'a> {
    pub(crate) fn constant(value: i128) -> Number<'a> {
        Number(Kind::Constant(value))
    }

    pub(crate) fn range(self) -> Range {
        match self.0 {
            Kind::Constant(value) => Range::only(value),
            Kind::Part(draft, part) => draft.formula.borrow().range(part),
            Kind::Undefined => Range::only(0),
        }
    }

    /// The `node` of `operands`; or, if they are all constants, their `value`.
    fn of<const N: usize>(
        operands: [Number<'a>; N],
        node: impl FnOnce([Part; N]) -> Node,
        value: impl FnOnce([i128; N]) -> Option<i128>,
    ) -> Number<'a> {
        let draft = operands
            .iter()
            .find_map(|own| if let Kind::Part(draft, _) = own.0 { Some(draft) } else { None });
        match draft {
            Some(draft) => draft.push(node(operands.map(|own| draft.part(own)))),
            None if operands.iter().any(|own| matches!(own.0, Kind::Undefined)) => {
                Number(Kind::Undefined)
            }
            None => {
                let value = value(operands.map(|own| own.range().low));
                Number(
                    value
                        .filter(|&value| Range::only(value).bits() <= Formula::MOST_BITS)
                        .map_or(Kind::Undefined, Kind::Constant),
                )
            }
        }
    }

    fn with(self, operator: Operator, other: impl Into<Number<'a>>) -> Number<'a> {
        Number::of(
            [self, other.into()],
            |parts| Node::Binary(operator, parts),
            |[left, right]| operator.apply(left, right),
        )
    }

    /// The lesser of the two.
    pub fn min(self, other: impl Into<Number<'a>>) -> Number<'a> {
        self.with(Operator::Min, other)
    }

    /// The greater of the two.
    pub fn max(self, other: impl Into<Number<'a>>) -> Number<'a> {
        self.with(Operator::Max, other)
    }

    /// The nearest number from `low` to `high`.
    pub fn clamp(self, low: impl Into<Number<'a>>, high: impl Into<Number<'a>>) -> Number<'a> {
        self.min(high).max(low)
    }

    /// Without its sign.
    pub fn abs(self) -> Number<'a> {
        Number::of([self], |[part]| Node::Magnitude(part), |[value]| Some(value.abs()))
    }

    /// 1 if it is `other`, and otherwise 0.
    pub fn equals(self, other: impl Into<Number<'a>>) -> Number<'a> {
        self.with(Operator::Equal, other)
    }

    /// 1 if it is greater than `other`, and otherwise 0.
    pub fn exceeds(self, other: impl Into<Number<'a>>) -> Number<'a> {
        self.with(Operator::Greater, other)
    }

    /// `yes`, unless it is zero.
    pub fn choose(self, yes: impl Into<Number<'a>>, no: impl Into<Number<'a>>) -> Number<'a> {
        Number::of([self, yes.into(), no.into()], Node::Choice, |[condition, yes, no]| {
            Some(if condition != 0 { yes } else { no })
        })
    }

    /// How many bits it has. It is not negative.
    pub(crate) fn length(self) -> Number<'a> {
        Number::of(
            [self],
            |[part]| Node::Length(part),
            |[value]| Some(Range::only(value).bits() as i128),
        )
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident;)*) => {$(
        impl<'a, Other: Into<Number<'a>>> ops::$name<Other> for Number<'a> {
            type Output = Number<'a>;

            fn $method(self, other: Other) -> Number<'a> {
                self.with(Operator::$operator, other)
            }
        }

        impl<'a> ops::$name<Number<'a>> for i64 {
            type Output = Number<'a>;

            fn $method(self, other: Number<'a>) -> Number<'a> {
                Number::from(self).with(Operator::$operator, other)
            }
        }
    )*};
}

operators! {
    Add add Add;
    Sub sub Subtract;
    Mul mul Multiply;
    Div div Divide;
    Rem rem Remainder;
    Shl shl ShiftUp;
    Shr shr ShiftDown;
    BitAnd bitand And;
    BitOr bitor Or;
    BitXor bitxor Xor;
}

impl<'a> ops::Neg for Number<'a> {
    type Output = Number<'a>;

    fn neg(self) -> Number<'a> {
        self.with(Operator::Multiply, -1)
    }
}
