//! Numbers that no element holds. Their lowest word needs nothing special, since sums and products wrap.
//! Whatever looks higher is restated by that word and the rest:
//!
//! ```text
//! high(a + b)  =  high(a) + high(b) + (1 if low(a) > low(a + b) else 0)
//! ```

use super::{Graph, Id, Node, Sum, Test, with_stack};
use crate::shuffle::formula::{Operator, Range, Table};

const WORD: u32 = 32;

fn is_wide(range: Range) -> bool {
    range.bits() > WORD as usize
}

impl Graph {
    /// `id`, restated in narrower numbers; `None` if it needs no more than the lowest word of each operand.
    pub fn in_words(&mut self, id: Id) -> Option<Id> {
        let restated = match *self.node(id) {
            Node::Shift(source, _) | Node::ShiftDownBy([source, _])
                if !is_wide(self.range(source)) =>
            {
                return None;
            }
            Node::Select(Test::Equal(compared) | Test::Greater(compared), _)
                if !is_wide(self.hull(compared)) =>
            {
                return None;
            }
            Node::Shift(wide, by @ WORD..) => {
                let high = self.high(wide);
                self.shift(high, by - WORD)
            }
            Node::Shift(wide, by) => {
                let (high, low) = (self.high(wide), self.low(wide));
                let (high, low) = (self.times(high, 1 << (WORD - by)), self.shift(low, by));
                self.plus(high, low)
            }
            Node::ShiftDownBy([wide, count]) => {
                let (high, low) = (self.high(wide), self.low(wide));
                let [near, far] = self.counts(count);
                let rest =
                    self.sum(self.as_sum(near).scaled(|weight| -weight).plus(&Sum::constant(31)));
                let doubled = self.times(high, 2);
                let (above, below) =
                    (self.shift_up_by([doubled, rest]), self.shift_down_by([low, near]));
                let arms = [self.shift_down_by([high, far]), self.plus(above, below)];
                self.past_a_word(count, arms)
            }
            Node::Select(test, arms) => self.select_by_words(test, arms),
            _ => self.as_a_select(id)?,
        };
        Some(self.within(restated, self.range(id))).filter(|&restated| restated != id)
    }

    pub(super) fn length_by_words(&mut self, wide: Id) -> Id {
        let (high, low, zero) = (self.high(wide), self.low(wide), self.constant(0));
        let above = self.length(high);
        let arms = [self.length(low), self.offset(above, WORD.into())];
        self.plain_select(Test::Equal([high, zero]), arms)
    }

    /// For the extremes, some of which have no instruction either.
    fn as_a_select(&mut self, id: Id) -> Option<Id> {
        let (compared, arms) = match *self.node(id) {
            Node::Binary(Operator::Max, ids) => (ids, ids),
            Node::Binary(Operator::Min, [left, right]) => ([left, right], [right, left]),
            Node::Magnitude(value) => ([self.constant(0), value], [self.times(value, -1), value]),
            Node::Clamp(value, bounds) => {
                let [low, high] = [bounds.low, bounds.high].map(|end| self.constant(end));
                let below = self.plain_select(Test::Greater([value, high]), [high, value]);
                ([low, value], [low, below])
            }
            _ => return None,
        };
        Some(self.plain_select(Test::Greater(compared), arms))
    }

    fn select_by_words(&mut self, test: Test, arms @ [yes, no]: [Id; 2]) -> Id {
        let (Test::Equal(compared) | Test::Greater(compared)) = test;
        let (highs, lows) = (compared.map(|id| self.high(id)), compared.map(|id| self.low(id)));
        let by_lows =
            if matches!(test, Test::Equal(_)) { Test::Equal(lows) } else { Test::Greater(lows) };
        let at_a_tie = self.plain_select(by_lows, arms);
        let unless_greater = self.plain_select(Test::Equal(highs), [at_a_tie, no]);
        match test {
            Test::Equal(_) => unless_greater,
            Test::Greater(_) => self.plain_select(Test::Greater(highs), [yes, unless_greater]),
        }
    }

    /// A count as far as it is within a word, and what it has past one.
    fn counts(&mut self, count: Id) -> [Id; 2] {
        let past = self.offset(count, -i128::from(WORD));
        [self.clamp(count, Range::new(0, 31)), self.clamp(past, Range { low: 0, ..Range::ALL })]
    }

    fn past_a_word(&mut self, count: Id, arms: [Id; 2]) -> Id {
        let last = self.constant(31);
        self.plain_select(Test::Greater([count, last]), arms)
    }

    fn low(&mut self, id: Id) -> Id {
        self.masked(id, WORD)
    }

    /// `id >> 32`, without that shift.
    pub fn high(&mut self, id: Id) -> Id {
        let range = self.range(id);
        if !is_wide(range) || range.low >> WORD == range.high >> WORD {
            return self.shift(id, WORD);
        } else if let Some(&known) = self.highs.get(&id) {
            return known;
        }
        let high = with_stack(|| self.high_of_a_wide(id));
        let high = self.within(high, Range::new(range.low >> WORD, range.high >> WORD));
        *self.highs.entry(id).or_insert(high)
    }

    fn high_of_a_wide(&mut self, id: Id) -> Id {
        match self.node(id).clone() {
            Node::Leaf { bits, is_signed } => self.leaf(bits[WORD as usize..].into(), is_signed),
            Node::Sum(Sum { terms, constant: 0 }) if terms.len() == 1 => {
                let weight = self.constant(terms[0].1);
                self.high_of_a_product([terms[0].0, weight])
            }
            Node::Sum(Sum { terms, constant }) => {
                let (first, second) = terms.split_at(terms.len().div_ceil(2));
                let [left, right] = [(first, 0), (second, constant)]
                    .map(|(terms, constant)| self.sum(Sum { terms: terms.into(), constant }));
                let lows = [self.low(left), self.low(id)];
                let parts =
                    [self.high(left), self.high(right), self.comparison(Operator::Greater, lows)];
                self.total(parts)
            }
            Node::Product(factors) => self.high_of_a_product(factors),
            Node::Shift(wide, by) => {
                let high = self.high(wide);
                self.shift(high, by)
            }
            Node::ShiftDownBy([wide, count]) => {
                let high = self.high(wide);
                self.shift_down_by([high, count])
            }
            Node::ShiftUpBy([value, count]) => {
                let [near, far] = self.counts(count);
                let rest = self.sum(
                    self.as_sum(near).scaled(|weight| -weight).plus(&Sum::constant(WORD.into())),
                );
                let arms = [self.shift_up_by([value, far]), self.shift_down_by([value, rest])];
                self.past_a_word(count, arms)
            }
            Node::Binary(operator @ (Operator::And | Operator::Or | Operator::Xor), ids) => {
                let highs = ids.map(|id| self.high(id));
                self.logic(operator, highs)
            }
            Node::Select(test, arms) => {
                let highs = arms.map(|id| self.high(id));
                self.plain_select(test, highs)
            }
            Node::Entry(Table::Known(entries), index) => self
                .entry(&Table::Known(entries.iter().map(|entry| entry >> WORD).collect()), index),
            _ => {
                let select = self.as_a_select(id).expect("no other node is wide");
                self.high(select)
            }
        }
    }

    fn total<const N: usize>(&mut self, parts: [Id; N]) -> Id {
        self.sum(parts.iter().fold(Sum::default(), |sum, &part| sum.plus(&self.as_sum(part))))
    }

    /// By halfwords, as on paper.
    fn high_of_a_product(&mut self, [left, right]: [Id; 2]) -> Id {
        let lows = [left, right].map(|id| self.low(id));
        let [[a0, a1], [b0, b1]] = lows.map(|low| [self.masked(low, 16), self.shift(low, 16)]);
        let [lowest, first, second, highest] =
            [[a0, b0], [a1, b0], [a0, b1], [a1, b1]].map(|factors| self.product(factors));
        let carried = self.shift(lowest, 16);
        let first = self.plus(first, carried);
        let kept = self.masked(first, 16);
        let second = self.plus(second, kept);
        let [left_high, right_high] = [left, right].map(|id| self.high(id));
        let parts = [
            highest,
            self.shift(first, 16),
            self.shift(second, 16),
            self.product([left_high, right]),
            self.product([lows[0], right_high]),
        ];
        self.total(parts)
    }
}
