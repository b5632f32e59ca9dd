//! Runs a formula, in 64-bit integers that may not overflow.

use super::{Clause, Expression, Form, Formula};
use crate::mask::Layout;
use crate::notation::{Entry, Reading, Value, refuse};

/// Operators evaluated for one formula: 300 for each lane of the largest mask.
const MAX_STEPS: u32 = 10_000_000;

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

struct Run<'a> {
    lane: &'a Expression<'a>,
    layout: Layout,
    variables: Vec<i64>,
    entries: Vec<Entry>,
    steps: u32,
}

pub fn lanes(formula: &Formula, layout: Layout) -> Reading<Vec<Entry>> {
    let mut run =
        Run { lane: &formula.lane, layout, variables: Vec::new(), entries: Vec::new(), steps: 0 };
    run.clauses(&formula.clauses)?;
    Ok(run.entries)
}

impl Run<'_> {
    fn clauses(&mut self, clauses: &[Clause]) -> Reading<()> {
        match clauses {
            [] if self.entries.len() == self.layout.max_lanes() => {
                refuse!(self.lane.at, "{}", self.layout.too_many_lanes())
            }
            [] => {
                let value = self.value(self.lane)?;
                self.entries.push(Entry { value, at: self.lane.at });
            }
            [Clause::Filter(condition), inner @ ..] => {
                if self.number(condition)? != 0 {
                    self.clauses(inner)?;
                }
            }
            [Clause::Loop([start, end, step]), inner @ ..] => {
                let (mut next, end, stride) =
                    (self.number(start)?, self.number(end)?, self.number(step)?);
                if stride == 0 {
                    refuse!(step.at, "the step of a range cannot be zero");
                }
                if next.abs_diff(end) / stride.unsigned_abs() > MAX_STEPS.into()
                    && (next < end) == (stride > 0)
                {
                    refuse!(start.at, "this range is past the limit of {MAX_STEPS} steps");
                }
                while if stride > 0 { next < end } else { next > end } {
                    self.variables.push(next);
                    self.clauses(inner)?;
                    self.variables.pop();
                    next = next.saturating_add(stride);
                }
            }
        }
        Ok(())
    }

    fn number(&mut self, expression: &Expression) -> Reading<i64> {
        match self.value(expression)? {
            Value::Number(number) => Ok(number),
            Value::Zero | Value::Any => {
                refuse!(expression.at, "z and u are lanes, not numbers to compute with")
            }
        }
    }

    fn value(&mut self, expression: &Expression) -> Reading<Value> {
        let at = expression.at;
        self.steps += 1;
        if self.steps > MAX_STEPS {
            refuse!(at, "the formula is past the limit of {MAX_STEPS} steps");
        }
        let result = match &expression.form {
            Form::Constant(value) => return Ok(*value),
            Form::Variable(variable) => Some(self.variables[*variable]),
            Form::Choice(parts) => {
                let holds = self.number(&parts[0])? != 0;
                return self.value(&parts[2 - usize::from(holds)]);
            }
            Form::Unary(sign, operand) => match (*sign, self.number(operand)?) {
                ("+", number) => Some(number),
                ("~", number) => Some(!number),
                ("!", number) => Some((number == 0).into()),
                ("abs", number) => number.checked_abs(),
                (_, number) => number.checked_neg(),
            },
            Form::Binary(operator, operands) => match (operator, self.number(&operands[0])?) {
                (Operator::And, 0) => Some(0),
                (Operator::Or, left) if left != 0 => Some(left),
                (_, left) => match self.number(&operands[1])? {
                    0 if matches!(operator, Operator::Divide | Operator::Remainder) => {
                        refuse!(at, "lane {} divides by zero", self.entries.len())
                    }
                    right => apply(*operator, left, right),
                },
            },
        };
        match result {
            Some(number) => Ok(Value::Number(number)),
            None => refuse!(
                at,
                "lane {} is past the limit of 64-bit numbers here, or shifts by a negative one",
                self.entries.len()
            ),
        }
    }
}

/// Division rounds down, and a remainder has the divisor's sign, so `(i - 1) % 128` wraps round.
fn apply(operator: Operator, left: i64, right: i64) -> Option<i64> {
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
