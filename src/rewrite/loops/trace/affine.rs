//! Values as [`Sum`]s, and back. Some are sums only while a counter does not wrap, which limits its loop's trips:
//!
//! ```text
//! i / 2, where i = 2 * trip        trip        for up to 2**30 trips
//! ```

use itertools::Itertools;

use super::{Id, Node, Sum, Values};
use crate::readers::ir::Operation;
use crate::shuffle::formula::{Operator, Range};

/// A product with more terms, or more atoms in one, is itself an atom.
const MOST_TERMS: usize = 64;
const MOST_DEGREE: usize = 8;

impl Values {
    pub fn sum(&self, id: Id) -> Sum {
        self.low_sum(id, self.bits(id))
    }

    /// For its lowest `bits`.
    fn low_sum(&self, id: Id, bits: usize) -> Sum {
        if let Some(known) = self.sums.borrow().get(&(id, bits)) {
            return known.clone();
        }
        let sum = match self.node(id) {
            Node::Number(value) => Some(Sum::known(bits, value as i64)),
            Node::Compute(Operation::Binary { operator, .. }, ids) => {
                self.of_two(operator, [ids[0], ids[1]], bits)
            }
            Node::Compute(Operation::Resize { .. }, ids) if self.bits(ids[0]) >= bits => {
                Some(self.low_sum(ids[0], bits))
            }
            Node::Compute(Operation::Resize { is_signed }, ids) => {
                self.counter(ids[0], Range::of_bits(self.bits(ids[0]), is_signed).high, 1)
            }
            _ => None,
        };
        let sum = sum.unwrap_or_else(|| Sum::of(bits, id)).resized(bits);
        self.sums.borrow_mut().insert((id, bits), sum.clone());
        if sum.factors.len() > 1 && bits == self.bits(id) && self.is_fixed(id) {
            self.spellings.borrow_mut().entry(sum.without_constant()).or_insert((id, sum.constant));
        }
        sum
    }

    fn of_two(&self, operator: Operator, [left, right]: [Id; 2], bits: usize) -> Option<Sum> {
        let [first, second] = [left, right].map(|id| move || self.low_sum(id, bits));
        let (width, constant) =
            (self.bits(left), self.constant(right).map(|word| word.number(true) as i64));
        let power =
            constant.filter(|&by| (0..width.min(63) as i64).contains(&by)).map(|by| 1 << by);
        let greatest = Range::of_bits(width, true).high;
        // As in `2 * i | 1`: only bits change that are known.
        let within_known_bits =
            || constant.filter(|&mask| mask >= 0 && mask >> first().known_bits().min(63) == 0);
        match operator {
            Operator::Add => Some(&first() + &second()),
            Operator::Subtract => Some(&first() - &second()),
            Operator::Multiply => Some(&first() * &second()).filter(|own| {
                own.factors.len() <= MOST_TERMS
                    && own.factors.keys().all(|atoms| atoms.len() <= MOST_DEGREE)
            }),
            Operator::ShiftUp => Some(first().times(power?)),
            Operator::Xor if constant == Some(-1) => Some(&second() - &first()),
            Operator::Or => Some(first().offset(within_known_bits()? & !first().constant)),
            Operator::Xor => {
                Some(Sum { constant: first().constant ^ within_known_bits()?, ..first() })
            }
            // LLVM clears bits that no count reaches, as in `i & 0x3fffffff`.
            Operator::And => self.counter(
                left,
                constant.filter(|&mask| mask > 0xffff && mask & mask.wrapping_add(1) == 0)?.into(),
                1,
            ),
            Operator::ShiftDown => self.counter(left, greatest, power?),
            Operator::Divide => self.counter(left, greatest, constant.filter(|&by| by > 0)?),
            _ => None,
        }
    }

    /// `id / divisor`, if `id` counts up from a constant by multiples of that. It holds while `id` is at most `greatest`.
    fn counter(&self, id: Id, greatest: i128, divisor: i64) -> Option<Sum> {
        let Sum { factors, constant: start, .. } = self.sum(id);
        let (monomial, step) = factors.into_iter().exactly_one().ok()?;
        let Node::Trip(level) = self.node(monomial.iter().copied().exactly_one().ok()?) else {
            return None;
        };
        (step > 0 && step % divisor == 0 && (0..=greatest).contains(&start.into())).then_some(())?;
        let trips = u64::try_from((greatest - i128::from(start)) / i128::from(step) + 1)
            .unwrap_or(u64::MAX);
        self.most_trips
            .borrow_mut()
            .entry(level)
            .and_modify(|most| *most = trips.min(*most))
            .or_insert(trips);
        Some(Sum {
            bits: 64,
            factors: [(monomial, step / divisor)].into(),
            constant: start / divisor,
        })
    }

    /// For which all sums so far hold.
    pub fn most_trips(&self, level: usize) -> u64 {
        self.most_trips.borrow().get(&level).copied().unwrap_or(u64::MAX)
    }

    /// By Horner's rule, with the most frequent atom outermost, and from the function's own values where they serve.
    pub fn of_sum(&self, sum: &Sum) -> Id {
        if let Some(&(id, constant)) = self.spellings.borrow().get(&sum.without_constant()) {
            return self.by(Operator::Add, id, i128::from(sum.constant) - i128::from(constant));
        }
        let counts = sum.atoms().sorted().dedup_with_count();
        let Some((_, atom)) = counts.max() else {
            return self.number(sum.constant.into(), sum.bits);
        };
        let factor = sum.factor_of(atom);
        let rest = sum - &(&factor * &Sum::of(sum.bits, atom));
        let atom = self.resized(atom, sum.bits, false);
        let product = self.binary(Operator::Multiply, atom, self.of_sum(&factor));
        self.binary(Operator::Add, product, self.of_sum(&rest))
    }

    /// The terms of `sum` that the nest does not change.
    pub fn fixed_part(&self, sum: &Sum) -> Sum {
        sum.only(|atom| self.is_fixed(atom))
    }

    pub fn is_a_fixed_sum(&self, sum: &Sum) -> bool {
        sum.atoms().all(|atom| self.is_fixed(atom))
    }

    /// What a trip of each of so many `levels` adds to `address`; `None` unless that is all that changes it.
    pub fn strides(&self, address: &Sum, levels: usize) -> Option<Vec<Sum>> {
        let trips = (0..levels).map(|level| self.trip(level)).collect_vec();
        let strides = trips.iter().map(|&trip| address.factor_of(trip)).collect_vec();
        let is_affine = address.atoms().all(|atom| self.is_fixed(atom) || trips.contains(&atom));
        (is_affine && strides.iter().all(|stride| self.is_a_fixed_sum(stride))).then_some(strides)
    }
}
