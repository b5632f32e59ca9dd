//! Arithmetic on addresses and counts. What is known is folded, so fixed sizes cost nothing.

use super::{Builder, ValueId};
use crate::machine::{Action, Bank, Scalar};

impl Builder {
    /// The number that a scalar or a condition always holds.
    pub fn known(&self, value: ValueId) -> Option<u32> {
        match self.func.remake(value)?.action {
            Action::Set(number) => Some(number as u32),
            Action::Truth(holds) => Some(holds.into()),
            _ => None,
        }
    }

    pub fn number(&mut self, number: usize) -> ValueId {
        self.pure(Bank::Scalar, Action::Set(number as i32), &[])
    }

    pub fn truth(&mut self, holds: bool) -> ValueId {
        self.pure(Bank::Condition, Action::Truth(holds), &[])
    }

    pub fn plus(&mut self, value: ValueId, more: i32) -> ValueId {
        match self.known(value) {
            _ if more == 0 => value,
            Some(number) => self.number(number.wrapping_add_signed(more) as usize),
            None => self.pure(Bank::Scalar, Action::Add(more), &[value]),
        }
    }

    /// If one of them is an address, it is the first.
    pub fn sum(&mut self, first: ValueId, second: ValueId) -> ValueId {
        self.scalar(Scalar::Sum, &[first, second])
    }

    pub fn times(&mut self, value: ValueId, factor: usize) -> ValueId {
        self.scalar(Scalar::Times(factor as u32), &[value])
    }

    pub fn negated(&mut self, value: ValueId) -> ValueId {
        let zero = self.number(0);
        self.scalar(Scalar::Difference, &[zero, value])
    }

    pub fn plus_product(&mut self, start: ValueId, count: ValueId, step: ValueId) -> ValueId {
        match self.known(step).filter(|&step| step < 64) {
            Some(step) => self.scalar(Scalar::PlusTimes(step), &[start, count]),
            None => {
                let product = self.scalar(Scalar::Product, &[count, step]);
                self.sum(start, product)
            }
        }
    }

    /// Unless `divisor` is a power of two, `value` is below 2^31, here and for the remainder.
    pub fn quotient(&mut self, value: ValueId, divisor: usize) -> ValueId {
        let bits = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.scalar(Scalar::ShiftDown(bits), &[value]);
        }
        let reciprocal = self.number((1u64 << (32 + bits)).div_ceil(divisor as u64) as usize);
        let high = self.scalar(Scalar::HighProduct, &[value, reciprocal]);
        self.scalar(Scalar::ShiftDown(bits), &[high])
    }

    pub fn remainder(&mut self, value: ValueId, divisor: usize) -> ValueId {
        if divisor.is_power_of_two() {
            return self.scalar(Scalar::Modulo(divisor as u32), &[value]);
        }
        let quotient = self.quotient(value, divisor);
        let whole = self.times(quotient, divisor);
        self.scalar(Scalar::Difference, &[value, whole])
    }

    pub fn is_above(&mut self, value: ValueId, number: usize) -> ValueId {
        self.scalar(Scalar::IsAbove(number as u32), &[value])
    }

    pub fn is_equal(&mut self, value: ValueId, number: usize) -> ValueId {
        self.scalar(Scalar::IsEqual(number as u32), &[value])
    }

    pub fn min(&mut self, first: ValueId, second: ValueId) -> ValueId {
        self.scalar(Scalar::Min, &[first, second])
    }

    pub fn choose(&mut self, condition: ValueId, then: ValueId, otherwise: ValueId) -> ValueId {
        self.scalar(Scalar::Choose, &[condition, then, otherwise])
    }

    /// The bits that are set in any of `values`, joined as a tree so that few packets wait.
    pub fn any_bits(&mut self, values: &[ValueId]) -> ValueId {
        match *values {
            [] => self.number(0),
            [only] => only,
            _ => {
                let (low, high) = values.split_at(values.len() / 2);
                let halves = [self.any_bits(low), self.any_bits(high)];
                self.scalar(Scalar::Or, &halves)
            }
        }
    }

    pub fn scalar(&mut self, function: Scalar, operands: &[ValueId]) -> ValueId {
        let known =
            [0, 1, 2].map(|at| operands.get(at).map_or(Some(0), |&operand| self.known(operand)));
        match (function, known) {
            (_, [Some(a), Some(b), Some(c)]) => match function.execute([a, b, c]) {
                result if function.gives_a_condition() => self.truth(result == 1),
                result => self.number(result as usize),
            },
            (Scalar::Times(1) | Scalar::ShiftDown(0), _)
            | (Scalar::Or | Scalar::Max, [_, Some(0), _]) => operands[0],
            (Scalar::Or | Scalar::Max, [Some(0), ..]) => operands[1],
            (Scalar::Choose, _) if operands[1] == operands[2] => operands[1],
            (Scalar::Times(0) | Scalar::Modulo(1), _)
            | (Scalar::Min, [Some(0), ..] | [_, Some(0), _]) => self.number(0),
            (Scalar::Sum, [_, Some(more), _]) => self.plus(operands[0], more as i32),
            (Scalar::Sum, [Some(more), ..]) => self.plus(operands[1], more as i32),
            (Scalar::Difference, [_, Some(less), _]) => {
                self.plus(operands[0], less.wrapping_neg() as i32)
            }
            // An instruction holds no factor that is negative.
            (Scalar::Product, [Some(0x8000_0000..), ..] | [_, Some(0x8000_0000..), _]) => {
                self.pure(Bank::Scalar, Action::Scalar(function), operands)
            }
            (Scalar::Product, [_, Some(factor), _]) => self.times(operands[0], factor as usize),
            (Scalar::Product, [Some(factor), ..]) => self.times(operands[1], factor as usize),
            (Scalar::PlusTimes(0), _) => operands[0],
            (Scalar::PlusTimes(1), _) => self.sum(operands[0], operands[1]),
            (Scalar::PlusTimes(factor), [_, Some(times), _]) => {
                self.plus(operands[0], factor.wrapping_mul(times) as i32)
            }
            (Scalar::Choose, [Some(holds), ..]) => operands[2 - holds as usize],
            _ if function.gives_a_condition() => {
                self.pure(Bank::Condition, Action::Scalar(function), operands)
            }
            _ => self.pure(Bank::Scalar, Action::Scalar(function), operands),
        }
    }
}
