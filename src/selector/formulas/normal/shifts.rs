//! Shifts. A sum that is shifted down becomes averages, if those keep it as narrow as its terms.
//!
//! ```text
//! (3*a + b + 2) >> 2   =   (((a + b) >> 1) + a + 1) >> 1       two instructions on bytes
//! ```

use itertools::Itertools;

use super::{Graph, Halving, Id, Node, Sum};
use crate::shuffle::formula::{Operator, Range};

/// More take longer than a multiply and a narrowing shift.
const MOST_AVERAGES: u32 = 3;

/// The bytes of the narrowest element that holds `range`.
fn element_bytes(range: Range) -> usize {
    range.bits().div_ceil(8).next_power_of_two()
}

impl Graph {
    /// Down.
    pub fn shift(&mut self, id: Id, by: u32) -> Id {
        let range = self.range(id);
        // Past the sign, all bits are alike.
        let by = if range.is_signed() { by.min(range.bits() as u32 - 1) } else { by.min(127) };
        let sum = self.as_sum(id);
        let common = sum.with_constant(0).trailing_zeros().min(by);
        let masked = match sum.terms[..] {
            [(only, 1)] if sum.constant.trailing_zeros() >= by => match *self.node(only) {
                Node::Binary(Operator::And, ids)
                    if self.value(ids[1]).is_some() && self.range(ids[0]).bits() <= 32 =>
                {
                    Some(ids)
                }
                _ => None,
            },
            _ => None,
        };
        let shifted = match (self.node(id).clone(), masked) {
            _ if by == 0 => id,
            (Node::Shift(inner, first), _) => self.shift(inner, first + by),
            // With the mask last, only the bits that it keeps are worked out.
            (_, Some(masked)) => {
                let [inner, mask] = masked.map(|id| self.shift(id, by));
                let kept = self.logic(Operator::And, [inner, mask]);
                self.offset(kept, sum.constant >> by)
            }
            _ if common > 0 => {
                let lesser = self.sum(sum.scaled(|weight| weight >> common));
                self.shift(lesser, by - common)
            }
            _ => self.averaged(sum, by, MOST_AVERAGES).unwrap_or_else(|| {
                self.insert(Node::Shift(id, by), Range::new(range.low >> by, range.high >> by))
            }),
        };
        self.within(shifted, Range::new(range.low >> by, range.high >> by))
    }

    /// An average takes the terms whose weights are odd, and the rest is halved exactly.
    fn averaged(&mut self, sum: Sum, by: u32, most: u32) -> Option<Id> {
        let odd = sum
            .terms
            .iter()
            .filter(|term| term.1 % 2 != 0)
            .sorted_by_key(|term| term.1 < 0)
            .collect_vec();
        let rounding = if sum.constant % 2 == 0 { Halving::Down } else { Halving::Up };
        let (halving, ids) = match odd[..] {
            [&(left, 1..), &(right, 1..)] => (rounding, [left, right]),
            [&(left, 1..), &(right, -1)] if rounding == Halving::Down => {
                (Halving::Difference, [left, right])
            }
            [&(only, 1)] if rounding == Halving::Up && by == 1 => {
                (Halving::Up, [only, self.constant(0)])
            }
            _ => return None,
        };
        let bytes = element_bytes(self.hull(ids));
        let has_an_instruction = bytes <= 4
            && (halving != Halving::Difference
                || self.hull(ids).bits() < 32
                || self.hull(ids).is_signed());
        let is_all = by == 1
            && sum.terms.iter().all(|term| term.1.abs() == 1)
            && (0..=1).contains(&sum.constant);
        (most > 0 && has_an_instruction && (is_all || element_bytes(self.range_of(&sum)) > bytes))
            .then_some(())?;

        let sign = if halving == Halving::Difference { -1 } else { 1 };
        let taken = self
            .as_term(ids[0], 1)
            .plus(&self.as_term(ids[1], sign))
            .plus(&Sum::constant((halving == Halving::Up).into()));
        let Range { low, high } = self.range_of(&taken);
        let average = self.insert(Node::Average(halving, ids), Range::new(low >> 1, high >> 1));
        let rest = sum.minus(&taken).scaled(|weight| weight >> 1).plus(&self.as_term(average, 1));
        if element_bytes(self.range_of(&rest)) > bytes {
            return (by > 1).then(|| self.averaged(rest, by - 1, most - 1)).flatten();
        }
        let rest = self.sum(rest);
        Some(self.shift(rest, by - 1))
    }

    /// A term that is not flattened, unless it is a constant.
    fn as_term(&self, id: Id, weight: i128) -> Sum {
        self.value(id).map_or(Sum::term(id, weight), |value| Sum::constant(value * weight))
    }

    /// The count is not negative.
    pub fn shift_up_by(&mut self, [id, count]: [Id; 2]) -> Id {
        let range = Operator::ShiftUp.range(self.range(id), self.range(count));
        match self.value(count) {
            Some(by) => self.times(id, 1i128.unbounded_shl(by.min(128) as u32)),
            None => self.insert(Node::ShiftUpBy([id, count]), range),
        }
    }

    pub fn shift_down_by(&mut self, [id, count]: [Id; 2]) -> Id {
        let (range, least) = (self.range(id), self.range(count).low.min(127));
        if self.value(count).is_some() {
            return self.shift(id, least as u32);
        } else if least > 0 && range.bits() > 32 {
            let ids = [self.shift(id, least as u32), self.offset(count, -least)];
            return self.shift_down_by(ids);
        }
        let count = self
            .clamp(count, Range::new(0, (range.bits() - usize::from(range.is_signed())) as i128));
        match self.value(count) {
            Some(by) => self.shift(id, by as u32),
            None => self.insert(
                Node::ShiftDownBy([id, count]),
                Operator::ShiftDown.range(range, self.range(count)),
            ),
        }
    }
}
