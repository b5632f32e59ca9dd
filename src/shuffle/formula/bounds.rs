//! The range of each part: plain intervals, and what a comparison says of the arms that it chooses between.
//!
//! ```text
//! 255 if x > 255 else x       the second arm is at most 255, whatever the range of x
//! ```

use super::{Formula, Node, Operator, Part, Range, length};

/// How far below a choice its condition is looked for.
const MOST_DEPTH: usize = 4;

/// That the first part less the second lies in this range.
type Fact = ([Part; 2], Range);

impl Formula {
    pub(super) fn range_of(&self, node: &Node) -> Range {
        self.range_given(node, &[], MOST_DEPTH)
    }

    fn range_given(&self, node: &Node, facts: &[Fact], depth: usize) -> Range {
        let of = |part: Part| self.part_given(part, facts, depth);
        match *node {
            Node::Number(value) => Range::only(value),
            Node::Field { bits, is_signed, .. } => Range::of_bits(bits, is_signed),
            Node::Argument { range, .. } => range,
            Node::Binary(Operator::Multiply, [left, right]) if left == right => of(left).squared(),
            Node::Binary(operator, parts) => self
                .left_aligned(operator, parts)
                .unwrap_or_else(|| operator.range(of(parts[0]), of(parts[1]))),
            Node::Magnitude(part) => of(part).magnitude(),
            Node::Length(part) => Range::around([of(part).low, of(part).high].map(length)),
            Node::Choice([condition, yes, no]) => {
                let arm = |part: Part, holds: bool| {
                    let facts: Vec<Fact> =
                        facts.iter().copied().chain(self.fact(condition, holds)).collect();
                    self.part_given(part, &facts, depth)
                };
                arm(yes, true).hull(arm(no, false))
            }
            Node::Entry(ref table, index) => table.range(self.range(index)),
            Node::Call(ref external, _) => external.result().range(),
        }
    }

    fn part_given(&self, part: Part, facts: &[Fact], depth: usize) -> Range {
        let (node, negated) = (self.node(part), |range: Range| range.times(Range::only(-1)));
        let deeper = depth.checked_sub(1).filter(|_| !facts.is_empty());
        let mut range = deeper.map_or(self.range(part), |depth| {
            self.range_given(node, facts, depth).within(self.range(part))
        });
        for &([left, right], difference) in facts {
            range = range.within(match *node {
                _ if part == left => self.range(right).plus(difference),
                _ if part == right => self.range(left).plus(negated(difference)),
                Node::Binary(Operator::Subtract, parts) if parts == [left, right] => difference,
                Node::Binary(Operator::Subtract, parts) if parts == [right, left] => {
                    negated(difference)
                }
                _ => Range::ALL,
            });
        }
        // Where facts contradict each other, any value of the part will do.
        range.within(self.range(part))
    }

    /// What is known where `condition` `holds`, or does not.
    fn fact(&self, condition: Part, holds: bool) -> Option<Fact> {
        use Operator::*;
        const FAR: i128 = 1 << 100;
        let &Node::Binary(operator, parts) = self.node(condition) else { return None };
        let (low, high) = match (operator, holds) {
            (Greater, true) | (AtMost, false) => (1, FAR),
            (AtLeast, true) | (Less, false) => (0, FAR),
            (Less, true) | (AtLeast, false) => (-FAR, -1),
            (AtMost, true) | (Greater, false) => (-FAR, 0),
            _ => return None,
        };
        Some((parts, Range::new(low, high)))
    }

    /// `x << (n - length(x))` has `n` bits.
    fn left_aligned(&self, operator: Operator, [number, count]: [Part; 2]) -> Option<Range> {
        let &Node::Binary(Operator::Subtract, [bits, length]) = self.node(count) else {
            return None;
        };
        let is_one = operator == Operator::ShiftUp && *self.node(length) == Node::Length(number);
        Some(Range::of_bits(self.range(bits).single().filter(|_| is_one)? as usize, false))
    }
}
