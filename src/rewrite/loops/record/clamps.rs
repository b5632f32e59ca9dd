//! Knows a clamp in any idiom, by what it does and not by how it is written.
//!
//! If a value depends on one number alone, that number's range is cut in three. The value is a clamp if its
//! formula folds to a constant on the lowest part, to the number on the next, and to a constant on the last.
//!
//! ```text
//! x & ~255 ? ~x >> 31 : x, in a byte        below 0: 0        0 to 255: x        above: 255
//! ```

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};

use super::arithmetic::{Arithmetic, Kind};
use crate::readers::ir::{Operation, Word};
use crate::rewrite::loops::trace::{self, Id};
use crate::shuffle::formula::{Node, Operator, Part, Range};

/// The longest idiom, which makes a mask from the sign on each side, has nine.
const MOST_INSTRUCTIONS: usize = 12;

impl Arithmetic<'_> {
    /// Its operands have their parts.
    pub(super) fn as_a_clamp(&mut self, root: Id) -> Option<Part> {
        let trace::Node::Compute(operation, _) = self.values.node(root) else { return None };
        let may_end_one = matches!(
            operation,
            Operation::Select
                | Operation::Binary { operator: Operator::And | Operator::Or | Operator::Xor, .. }
        );
        let (mut sources, mut has_forked, mut single) = (BTreeSet::from([root]), false, Vec::new());
        let is_computed = |&id: &Id| {
            !self.values.is_fixed(id) && matches!(self.values.node(id), trace::Node::Compute(..))
        };
        for _ in (0..MOST_INSTRUCTIONS).filter(|_| may_end_one) {
            let Some(last) = sources.pop_last().filter(is_computed) else { break };
            sources.extend(
                self.values
                    .node(last)
                    .operands()
                    .iter()
                    .filter(|&&id| self.values.constant(id).is_none()),
            );
            has_forked |= sources.len() > 1;
            single.extend(sources.iter().copied().exactly_one().ok().filter(|_| has_forked));
        }
        single.retain(|source| {
            self.parts.contains_key(source) && self.demands[source] == self.values.bits(*source)
        });
        // The furthest takes in both sides of a clamp.
        iproduct!(single.into_iter().rev(), [true, false])
            .find_map(|(source, is_signed)| self.clamp_of(root, source, is_signed))
    }

    fn clamp_of(&mut self, root: Id, source: Id, is_signed: bool) -> Option<Part> {
        let (number, demand) = (self.exact(source, is_signed).ok()?, self.demands[&root]);
        let all = self.formula.range(number);
        // The root's part, if the source has this range; and whether it is that of the source.
        let folded = |range: Range| {
            let leaf = Node::Argument { start: 0, range };
            let classify = &mut |id: Id| {
                Ok(if id == source { Kind::Leaf(leaf.clone()) } else { Kind::Computed })
            };
            let own = Arithmetic::of(self.values, &[(root, demand)], classify, false).ok()?;
            let constant =
                own.formula.range(own.parts[&root]).single().map(|value| Word::new(value, demand));
            Some((constant, own.parts[&root] == own.parts[&source]))
        };
        let is_always = |bound: i128, range: Range| {
            range.low > range.high
                || folded(range).is_some_and(|own| own.0 == Some(Word::new(bound, demand)))
        };
        let bounds = |end: i128| {
            let word = folded(Range::only(end))?.0?;
            Some(
                [end, word.number(false), word.number(true)]
                    .into_iter()
                    .filter(move |&own| all.has(own) && Word::new(own, demand) == word)
                    .unique(),
            )
        };
        let is_it = |&(low, high): &(i128, i128)| {
            // At its bounds, an idiom may take either way.
            let ends = [
                Range::new(all.low, low - 1),
                Range::only(low),
                Range::only(high),
                Range::new(high + 1, all.high),
            ];
            high - low > 2
                && [low, low, high, high]
                    .into_iter()
                    .zip(ends)
                    .all(|(bound, range)| is_always(bound, range))
                && folded(Range::new(low + 1, high - 1)).is_some_and(|own| own.1)
        };
        let (low, high) =
            iproduct!(bounds(all.low)?, bounds(all.high)?.collect_vec()).find(is_it)?;
        let above = if low > all.low { self.by(Operator::Max, number, low).ok()? } else { number };
        if high < all.high { self.by(Operator::Min, above, high).ok() } else { Some(above) }
    }
}
