//! Scalar statements. What is known is folded, so fixed sizes cost nothing.

use super::{Builder, ValueId};
use crate::machine::{Action, Bank, Scalar};

/// A longer factor of a multiply-add would take a word of its own.
const SHORT_FACTORS: u32 = 64;

impl Builder {
    /// The number that a scalar or a condition always holds.
    pub fn known(&self, value: ValueId) -> Option<u32> {
        match self.func.remake(value)?.action {
            Action::Set(number) => Some(number as u32),
            Action::Truth(holds) => Some(holds.into()),
            _ => None,
        }
    }

    pub(super) fn number(&mut self, number: u32) -> ValueId {
        self.pure(Bank::Scalar, Action::Set(number as i32), &[])
    }

    pub(super) fn truth(&mut self, holds: bool) -> ValueId {
        self.pure(Bank::Condition, Action::Truth(holds), &[])
    }

    pub fn plus(&mut self, value: ValueId, more: u32) -> ValueId {
        match more {
            0 => value,
            _ => self.pure(Bank::Scalar, Action::Add(more as i32), &[value]),
        }
    }

    pub(super) fn plus_product(
        &mut self,
        start: ValueId,
        count: ValueId,
        step: ValueId,
    ) -> ValueId {
        match (self.known(count), self.known(step)) {
            (None, Some(factor @ ..SHORT_FACTORS)) => {
                self.scalar(Scalar::PlusTimes(factor), &[start, count])
            }
            (Some(factor @ ..=SHORT_FACTORS), None) => {
                self.scalar(Scalar::PlusTimes(factor), &[start, step])
            }
            _ => {
                let product = self.scalar(Scalar::Product, &[count, step]);
                self.scalar(Scalar::Sum, &[start, product])
            }
        }
    }

    pub fn scalar(&mut self, function: Scalar, operands: &[ValueId]) -> ValueId {
        let known =
            [0, 1, 2].map(|at| operands.get(at).map_or(Some(0), |&operand| self.known(operand)));
        // An instruction holds no factor or bound that is negative.
        const MOST: u32 = i32::MAX as u32;
        match (function, known) {
            (_, [Some(a), Some(b), Some(c)]) => match function.execute([a, b, c]) {
                result if function.gives_a_condition() => self.truth(result == 1),
                result => self.number(result),
            },
            (Scalar::Times(1) | Scalar::ShiftDown(0) | Scalar::PlusTimes(0), _)
            | (Scalar::Or | Scalar::Max, [_, Some(0), _])
            | (Scalar::Both, [Some(0), ..] | [_, Some(1), _]) => operands[0],
            (Scalar::Or | Scalar::Max, [Some(0), ..])
            | (Scalar::Both, [Some(1), ..] | [_, Some(0), _]) => operands[1],
            (Scalar::ShiftDownBy | Scalar::ShiftUpBy | Scalar::Product, [Some(0), ..]) => {
                operands[0]
            }
            (Scalar::ShiftDownBy, [_, Some(bits @ ..32), _]) => {
                self.scalar(Scalar::ShiftDown(bits), &operands[..1])
            }
            (Scalar::ShiftUpBy, [_, Some(bits @ ..31), _]) => {
                self.scalar(Scalar::Times(1 << bits), &operands[..1])
            }
            (Scalar::Min | Scalar::Max, _) if operands[0] == operands[1] => operands[0],
            (Scalar::Difference, _) if operands[0] == operands[1] => self.number(0),
            (Scalar::Choose, _) if operands[1] == operands[2] => operands[1],
            (Scalar::Choose, [Some(holds), ..]) => operands[if holds == 1 { 1 } else { 2 }],
            (Scalar::Times(0) | Scalar::Modulo(1), _)
            | (Scalar::Min | Scalar::And, [Some(0), ..] | [_, Some(0), _]) => self.number(0),
            (Scalar::Sum, [_, Some(more), _]) => self.plus(operands[0], more),
            (Scalar::Sum, [Some(more), ..]) => self.plus(operands[1], more),
            (Scalar::Difference, [_, Some(less), _]) => self.plus(operands[0], less.wrapping_neg()),
            (Scalar::Product, [_, Some(factor @ ..=MOST), _]) => {
                self.scalar(Scalar::Times(factor), &operands[..1])
            }
            (Scalar::Product, [Some(factor @ ..=MOST), ..]) => {
                self.scalar(Scalar::Times(factor), &operands[1..])
            }
            (Scalar::PlusTimes(1), _) => self.scalar(Scalar::Sum, operands),
            (Scalar::PlusTimes(factor), [_, Some(times), _]) => {
                self.plus(operands[0], factor.wrapping_mul(times))
            }
            (Scalar::Exceeds, [Some(0), ..]) => self.truth(false),
            (Scalar::Exceeds, [_, Some(bound @ ..=MOST), _]) => {
                self.scalar(Scalar::IsAbove(bound), &operands[..1])
            }
            _ if function.gives_a_condition() => {
                self.pure(Bank::Condition, Action::Scalar(function), operands)
            }
            _ => self.pure(Bank::Scalar, Action::Scalar(function), operands),
        }
    }
}
