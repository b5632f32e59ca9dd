//! Arithmetic on vectors of small numbers, one in each lane. No result passes a byte, so wider instructions serve.

use crate::codegen::func::{Builder, Expr, Role, ValueId};
use crate::machine::{Action, Bank, Machine, Op};

const EACH_BYTE: usize = 0x0101_0101;

pub struct Lanewise<'a> {
    pub builder: &'a mut Builder,
    pub machine: &'a Machine,
}

/// A sum of vectors, which has no instruction until it has a term.
#[derive(Clone, Copy, Default)]
pub struct Sum(Option<ValueId>);

impl Lanewise<'_> {
    pub fn op(&mut self, op: Op, operands: &[ValueId]) -> ValueId {
        self.builder.data(Action::hvx(op), operands)
    }

    pub fn table(&mut self, byte_at: impl Fn(usize) -> usize) -> ValueId {
        let bytes = (0..self.machine.len).map(|lane| byte_at(lane) as u8).collect();
        let first = self.builder.tables(&[bytes]);
        self.builder.table(first, 0)
    }

    /// The number of each lane.
    pub fn lanes(&mut self) -> ValueId {
        self.table(|lane| lane)
    }

    pub fn splat(&mut self, byte: impl Into<Expr>) -> ValueId {
        let (op, factor) =
            if self.machine.has(Op::SplatB) { (Op::SplatB, 1) } else { (Op::SplatW, EACH_BYTE) };
        let word = self.builder.value(byte.into() * factor);
        self.builder.pure(Bank::Vector, Action::hvx(op), &[word])
    }

    pub fn zero(&mut self) -> ValueId {
        self.builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[])
    }

    /// The lanes in which `left` is above `right`.
    pub fn above(&mut self, left: ValueId, right: ValueId, is_signed: bool) -> ValueId {
        self.builder.remakeable(
            Bank::Predicate,
            Role::Other,
            Action::Above { is_signed },
            &[left, right],
        )
    }

    pub fn shifted(&mut self, op: Op, vector: ValueId, bits: impl Into<Expr>) -> ValueId {
        let bits = self.builder.value(bits);
        if self.builder.known(bits) == Some(0) { vector } else { self.op(op, &[vector, bits]) }
    }

    /// So many `bits` of each lane, from bit `first`; `None` if they are known to be none.
    pub fn field(
        &mut self,
        vector: ValueId,
        first: impl Into<Expr>,
        bits: impl Into<Expr>,
    ) -> Option<ValueId> {
        let mask = self.builder.value((Expr::from(EACH_BYTE) << bits) - EACH_BYTE);
        if self.builder.known(mask) == Some(0) {
            return None;
        }
        let mask = self.builder.pure(Bank::Vector, Action::hvx(Op::SplatW), &[mask]);
        let down = self.shifted(Op::ShiftDownW, vector, first);
        Some(self.op(Op::And, &[down, mask]))
    }

    /// Adds `field`, at bit `first`.
    pub fn place(&mut self, sum: &mut Sum, field: Option<ValueId>, first: impl Into<Expr>) {
        let Some(field) = field else { return };
        let first = self.builder.value(first);
        sum.0 = Some(match sum.0 {
            None => self.shifted(Op::ShiftUpW, field, first),
            Some(before) => self.op(Op::AddShiftUpW, &[before, field, first]),
        });
    }

    /// Adds `field`, times `weight`. That is below 128, unless the field is zero.
    pub fn weigh(&mut self, sum: &mut Sum, field: Option<ValueId>, weight: impl Into<Expr>) {
        let Some(field) = field else { return };
        let weights = self.builder.value(weight.into() * EACH_BYTE);
        if sum.0.is_none() && self.builder.known(weights) == Some(EACH_BYTE as u32) {
            return sum.0 = Some(field);
        }
        let before = self.total(*sum);
        sum.0 = Some(self.op(Op::AddTimesByteH, &[before, field, weights]));
    }

    pub fn total(&mut self, sum: Sum) -> ValueId {
        sum.0.unwrap_or_else(|| self.zero())
    }
}
