//! Operations with several spellings. Each picks the cheapest one that the machine has.

use super::{OpRef, Operands, ResultStack, Results};
use crate::machine::Op;
use crate::shuffle::bytes::{Predicate, Table};

impl ResultStack {
    /// The vector-long window at `offset` into `low` followed by `high`.
    pub fn align(&mut self, high: OpRef, low: OpRef, offset: usize) -> OpRef {
        let back = self.machine.len - offset;
        let one_vector = high == low || [high, low].contains(&OpRef::Undefined);
        if offset < 8 && self.machine.has(Op::AlignImm) {
            self.push(Op::AlignImm, &[high, low, OpRef::Scalar(offset as i32)])
        } else if back < 8 && self.machine.has(Op::LeftAlignImm) {
            self.push(Op::LeftAlignImm, &[high, low, OpRef::Scalar(back as i32)])
        } else if one_vector && self.machine.has(Op::Rotate) {
            let vector = if high == OpRef::Undefined { low } else { high };
            self.push(Op::Rotate, &[vector, OpRef::Scalar(offset as i32)])
        } else {
            self.push(Op::Align, &[high, low, OpRef::Scalar(offset as i32)])
        }
    }

    /// `a` in the lanes that are on, and `b` in those that are off.
    pub fn mux(&mut self, select: Predicate, a: OpRef, b: OpRef) -> OpRef {
        if select.off.is_empty() || b == OpRef::Undefined || a == b {
            return a;
        }
        if select.on.is_empty() || a == OpRef::Undefined {
            return b;
        }
        if a == OpRef::Zero {
            return self.keep(select.inverted(), b);
        }
        if b == OpRef::Zero {
            return self.keep(select, a);
        }
        if let Some(saturated) =
            self.saturate(select, a, b).or_else(|| self.saturate(select.inverted(), b, a))
        {
            return saturated;
        }
        if !self.machine.has(Op::Mux) {
            let parts = [self.keep(select, a), self.keep(select.inverted(), b)];
            return self.push(Op::Or, &parts);
        }
        self.push_select(Op::Mux, select, a, b).whole
    }

    /// `[a, b]` in the lanes that are on, and `[b, a]` in those that are off.
    pub fn swap(&mut self, select: Predicate, a: OpRef, b: OpRef) -> [OpRef; 2] {
        let trivial = select.on.is_empty() || select.off.is_empty() || a == b;
        if trivial || [a, b].contains(&OpRef::Undefined) || !self.machine.has(Op::Swap) {
            return [self.mux(select, a, b), self.mux(select, b, a)];
        }
        self.push_select(Op::Swap, select, a, b).halves
    }

    /// `value` in the lanes that are on, and zero in those that are off.
    fn keep(&mut self, select: Predicate, value: OpRef) -> OpRef {
        let (op, canonical) = if starts_on(select) {
            (Op::KeepWhere, select)
        } else {
            (Op::KeepUnless, select.inverted())
        };
        let bits = select.as_table(0xff);
        // A mask that repeats, or that no vsetq gives, is less set-up as a vector.
        let as_vector = self.machine.has(Op::And) && canonical.prefix().is_none();
        if !as_vector && self.machine.has(op) {
            let predicate = self.predicate(canonical);
            self.push(op, &[predicate, value])
        } else if !as_vector && self.machine.has(Op::Mux) {
            self.push_select(Op::Mux, select, value, OpRef::Zero).whole
        } else {
            let bits = self.table(bits);
            self.push(Op::And, &[value, bits])
        }
    }

    /// `value` in the lanes that are on, and `fill` in the others if that is all ones. A vor needs no
    /// predicate.
    fn saturate(&mut self, select: Predicate, value: OpRef, fill: OpRef) -> Option<OpRef> {
        let OpRef::Fill(fill) = fill else { return None };
        let is_all_ones = select.off.iter().all(|lane| self.table_of(fill).bits[lane] == 0xff);
        (is_all_ones && self.machine.has(Op::Or))
            .then(|| self.push_with_table(Op::Or, value, select.inverted().as_table(0xff)))
    }

    /// A pair shuffle of bytes or halfwords in one stage is vshuffoe, which leaves the permute unit
    /// free; and with zeros that is vzxt, which needs no constant.
    pub(super) fn lightest_form(&self, op: Op, operands: &[OpRef]) -> (Op, Operands) {
        let stride = match (op, operands.last()) {
            (Op::ShuffPair | Op::DealPair, Some(OpRef::Scalar(control))) => {
                control & (self.machine.len as i32 - 1)
            }
            (Op::ShuffBothB, _) => 1,
            (Op::ShuffBothH, _) => 2,
            _ => 0,
        };
        let (both, extend) = match stride {
            1 => (Op::ShuffBothB, Op::ExtendB),
            2 => (Op::ShuffBothH, Op::ExtendH),
            _ => return (op, operands.iter().copied().collect()),
        };
        let (op, kept) = match operands[0] {
            OpRef::Zero if self.machine.has(extend) => (extend, &operands[1..2]),
            _ if self.machine.has(both) => (both, &operands[..2]),
            _ => (op, operands),
        };
        (op, kept.iter().copied().collect())
    }

    /// Predicates start with a lane that is on, so that opposites are shared and vsetq can apply.
    fn push_select(&mut self, op: Op, select: Predicate, a: OpRef, b: OpRef) -> Results {
        let (select, a, b) =
            if starts_on(select) { (select, a, b) } else { (select.inverted(), b, a) };
        let predicate = self.predicate(select);
        self.push_any(op, &[predicate, a, b])
    }

    /// The control of `op`. Pair shuffles ignore its high bits: -4, as people write it, not 124.
    pub fn scalar(&self, op: Op, control: i32) -> OpRef {
        let len = self.machine.len as i32;
        let negative =
            op.in_place().is_some() && control > len / 2 && (len - control).count_ones() == 1;
        OpRef::Scalar(if negative { control - len } else { control })
    }

    /// An instruction whose operands are `value` and a constant vector.
    pub fn push_with_table(&mut self, op: Op, value: OpRef, control: Table) -> OpRef {
        let control = self.table(control);
        self.push(op, &[value, control])
    }
}

fn starts_on(select: Predicate) -> bool {
    (select.on | select.off).first().is_none_or(|lane| select.on.contains(lane))
}
