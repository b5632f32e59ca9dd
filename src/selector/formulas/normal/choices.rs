//! Comparisons and choices. A choice between the two things that are compared is an extreme.
//!
//! ```text
//! x if x > k else k        max(x, k)            0 if x < 0 else min(x, 255)      clamp(x, 0, 255)
//! a if p and q else b      (a if q else b) if p else b: no predicate lives beside another
//! ```

use super::{Graph, Id, Node, Sum, Test, with_stack};
use crate::shuffle::formula::{Operator, Range};

impl Graph {
    pub fn clamp(&mut self, id: Id, bounds: Range) -> Id {
        let (range, sum) = (self.range(id).within(bounds), self.as_sum(id));
        let only_term =
            if let [(only, 1)] = sum.terms[..] { Some(self.node(only).clone()) } else { None };
        match only_term {
            _ if bounds.holds(self.range(id)) => id,
            Some(Node::Clamp(inner, first)) => {
                let inner = self.offset(inner, sum.constant);
                self.clamp(inner, first.plus(Range::only(sum.constant)).within(bounds))
            }
            // The rules see one constant, and choose where to add it.
            Some(Node::Shift(inner, by @ ..32))
                if sum.constant != 0 && i32::try_from(sum.constant).is_ok() =>
            {
                let inner = self.offset(inner, sum.constant << by);
                let shifted = self.shift(inner, by);
                self.insert(Node::Clamp(shifted, range), range)
            }
            _ => self.insert(Node::Clamp(id, range), range),
        }
    }

    /// A `Min` or a `Max`.
    pub fn extreme(&mut self, operator: Operator, mut ids: [Id; 2]) -> Id {
        ids.sort_by_key(|&id| (self.value(id).is_some(), id));
        let ([left, right], is_min) = (ids, operator == Operator::Min);
        let [first, second] = ids.map(|id| self.as_sum(id));
        match (self.value(right), self.range_of(&first.minus(&second))) {
            (Some(bound), _) if is_min => self.clamp(left, Range { high: bound, ..Range::ALL }),
            (Some(bound), _) => self.clamp(left, Range { low: bound, ..Range::ALL }),
            (_, Range { high: ..=0, .. }) => {
                if is_min {
                    left
                } else {
                    right
                }
            }
            (_, Range { low: 0.., .. }) => {
                if is_min {
                    right
                } else {
                    left
                }
            }
            _ if !is_min && first.plus(&second) == Sum::default() => {
                self.magnitude(if first.terms[0].1 > 0 { left } else { right })
            }
            _ => self.insert(
                Node::Binary(operator, ids),
                operator.range(self.range(left), self.range(right)),
            ),
        }
    }

    /// Its value is 1 or 0.
    pub fn comparison(&mut self, operator: Operator, [left, right]: [Id; 2]) -> Id {
        let [yes, no] = [1, 0].map(|value| self.constant(value));
        match operator {
            Operator::Equal => self.select(Test::Equal([left, right]), [yes, no]),
            Operator::Unequal => self.select(Test::Equal([left, right]), [no, yes]),
            Operator::Greater => self.select(Test::Greater([left, right]), [yes, no]),
            Operator::Less => self.select(Test::Greater([right, left]), [yes, no]),
            Operator::AtMost => self.select(Test::Greater([left, right]), [no, yes]),
            _ => self.select(Test::Greater([right, left]), [no, yes]),
        }
    }

    /// The first arm, unless `condition` is zero.
    pub fn choice(&mut self, condition: Id, [yes, no]: [Id; 2]) -> Id {
        let yes = if yes == condition && self.range(yes) == Range::TRUTH {
            self.constant(1)
        } else {
            yes
        };
        match *self.node(condition) {
            Node::Select(test, cases) if cases.iter().any(|&case| self.value(case).is_some()) => {
                let arms = cases.map(|case| with_stack(|| self.choice(case, [yes, no])));
                self.select(test, arms)
            }
            _ => {
                let zero = self.constant(0);
                self.select(Test::Equal([condition, zero]), [no, yes])
            }
        }
    }

    pub fn select(&mut self, test: Test, arms: [Id; 2]) -> Id {
        let extreme = match test {
            Test::Greater(compared) if arms[0] != arms[1] => self.as_an_extreme(compared, arms),
            _ => None,
        };
        extreme.unwrap_or_else(|| self.plain_select(test, arms))
    }

    /// One that stays a choice, unless its outcome is certain.
    pub(super) fn plain_select(&mut self, test: Test, arms @ [yes, no]: [Id; 2]) -> Id {
        let (Test::Equal([left, right]) | Test::Greater([left, right])) = test;
        let difference = self.range(left).plus(self.range(right).times(Range::only(-1)));
        match test {
            _ if yes == no => yes,
            Test::Equal(_) if left == right => yes,
            Test::Equal(_) if !difference.has(0) => no,
            Test::Greater(_) if difference.low > 0 => yes,
            Test::Greater(_) if difference.high <= 0 || left == right => no,
            _ => self.insert(Node::Select(test, arms), self.hull(arms)),
        }
    }

    /// The arms differ as the compared do, or by one less, since at a tie either arm will do.
    fn as_an_extreme(&mut self, [left, right]: [Id; 2], arms: [Id; 2]) -> Option<Id> {
        let excess = self.as_sum(left).minus(&self.as_sum(right));
        let follows = |graph: &Graph, [more, less]: [Id; 2]| {
            let difference = graph.as_sum(more).minus(&graph.as_sum(less));
            [1, 2].into_iter().any(|times| {
                let gap = excess.scaled(|weight| weight.wrapping_mul(times)).minus(&difference);
                gap.terms.is_empty() && (0..=times).contains(&gap.constant)
            })
        };
        let mut bounds = Range::ALL;
        let mut bare = arms;
        // A clamp of one arm that leaves the other as it is can come last.
        for at in 0..2 {
            if let &Node::Clamp(inner, own) = self.node(arms[at])
                && let Some(other) = self.value(arms[1 - at])
                && !follows(self, arms)
                && !follows(self, [arms[1], arms[0]])
                && own.has(other)
            {
                (bare[at], bounds) = (inner, own);
            }
        }
        let operator = [(Operator::Max, bare), (Operator::Min, [bare[1], bare[0]])]
            .into_iter()
            .find(|own| follows(self, own.1))?
            .0;
        let extreme = self.extreme(operator, bare);
        Some(self.clamp(extreme, bounds))
    }
}
