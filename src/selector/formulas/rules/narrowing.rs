//! Instructions that saturate. Each takes a clamp to the range of an element, and leaves any tighter one to others.
//!
//! ```text
//! min(b + d, 255)                           vadd(b.ub, d.ub):sat
//! clamp(((a + 8) >> 4) + 8, 0, 15)          t = vasr(a.h, 4):rnd:sat, a signed byte; then clamp(t, -8, 7) + 8
//! ```

use itertools::{Itertools, iproduct};

use super::{Lowering, Value, Want};
use crate::machine::{Element, Op, Verb};
use crate::selector::formulas::normal::{Id, Node, Sum};
use crate::shuffle::formula::Range;

/// So many terms of a sum are tried as the one that the rest is added to.
const MOST_TERMS_TRIED: usize = 4;

/// `id`, given a `value` that is it less `offset` wherever no clamp applies.
pub fn finish(
    lowering: &mut Lowering,
    id: Id,
    (value, range): (Value, Range),
    offset: i128,
    want: Want,
) -> Option<Value> {
    let done = lowering.node_for(value, range, id);
    let clamped = lowering.graph.clamp(done, lowering.graph.range(id).plus(Range::only(-offset)));
    let whole = lowering.graph.offset(clamped, offset);
    lowering.value(whole, want)
}

pub fn saturating_sum(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Clamp(inner, _) = lowering.graph.node(id) else { return None };
    let (sum, range, bounds) =
        (lowering.graph.as_sum(inner), lowering.graph.range(inner), lowering.graph.range(id));
    let firsts = sum
        .terms
        .iter()
        .filter(|term| matches!(term.1, 1 | 2))
        .take(MOST_TERMS_TRIED)
        .map(|term| Sum::term(term.0, 1));
    let mut ways = Vec::new();
    for (first, verb) in
        iproduct!(firsts.chain([Sum::constant(sum.constant)]), [Verb::Add, Verb::Subtract])
    {
        let second = if verb == Verb::Add { sum.minus(&first) } else { first.minus(&sum) };
        let operands = [&first, &second].map(|own| lowering.graph.range_of(own));
        let elements = lowering.elements(operands[0].hull(operands[1]).hull(bounds));
        for &element in elements.iter().filter(|_| !operands.contains(&Range::only(0))) {
            let left = range.within(element.range());
            let clamps_left =
                usize::from(left.low < bounds.low) + usize::from(left.high > bounds.high);
            let gains = element.bytes < lowering.bytes_for(range.bits())
                || left != range && clamps_left == 0;
            if let Some(op) = lowering.find(verb, &[element], |own| own.saturates).filter(|_| gains)
            {
                ways.push((
                    (element.bytes, clamps_left),
                    op,
                    left,
                    [first.clone(), second.clone()],
                ));
            }
        }
    }
    let ((bytes, _), op, range, operands) = ways.into_iter().min_by_key(|way| way.0)?;
    let operands = operands.map(|own| lowering.graph.sum(own));
    let [left, right] = lowering.both(operands, bytes)?;
    let value = lowering.each(op, &[&left, &right], None)?;
    finish(lowering, id, (value, range), 0, want)
}

/// One instruction that shifts a `source` down, perhaps with rounding, and saturates it to half its width.
struct Narrowing {
    op: Op,
    from: Element,
    source: Sum,
    by: Option<i32>,
    /// That of its result, to which `offset` is then added.
    range: Range,
    offset: i128,
}

pub fn narrowing_shift(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let (inner, is_clamped) = match *lowering.graph.node(id) {
        Node::Clamp(inner, _) => (inner, true),
        Node::Shift(..) => (id, false),
        _ => return None,
    };
    let shifted = if let Node::Shift(source, by) = *lowering.graph.node(inner) {
        Some((source, by))
    } else {
        None
    };
    let mut sources = shifted.into_iter().chain(is_clamped.then_some((inner, 0)));
    let (source, narrowing) =
        sources.find_map(|(source, by)| Some((source, best(lowering, id, source, by, want)?)))?;
    let Narrowing { op, from, source: sum, by, range, offset } = narrowing;
    let source =
        if sum == lowering.graph.as_sum(source) { source } else { lowering.graph.sum(sum) };
    let wide = lowering.at(source, Want::whole(from.bytes))?;
    let value = lowering.narrowed(op, &wide, by)?;
    finish(lowering, id, (value, range), offset, want)
}

/// The constant of the `source` may be a rounding, and its multiples of the divisor may be added after.
fn best(lowering: &Lowering, id: Id, source: Id, by: u32, want: Want) -> Option<Narrowing> {
    let (graph, sum) = (&lowering.graph, lowering.graph.as_sum(source));
    let mut ways = Vec::new();
    for (rounds, is_added_after) in iproduct!([false, true], [false, true])
        .filter(|own| by <= 16 && (!own.0 || by > 0 && sum.constant >> (by - 1) & 1 == 1))
    {
        let constant = sum.constant - (i128::from(rounds) << by >> 1);
        let offset = if is_added_after { constant >> by } else { 0 };
        let rest = constant - (offset << by);
        let range = graph.range(source).plus(Range::only(rest - sum.constant));
        let shifted = graph.range(source).plus(Range::only(-offset << by));
        let (shifted, bounds) = (
            Range::new(shifted.low >> by, shifted.high >> by),
            graph.range(id).plus(Range::only(-offset)),
        );
        let bytes = lowering.bytes_for(range.bits());
        let pairs =
            iproduct!(lowering.elements_of(bytes, range), lowering.elements_of(bytes / 2, bounds));
        for (from, to) in pairs.filter(|_| bytes > want.bytes) {
            let Some((op, by)) = instruction(lowering, [from, to], by, rounds) else { continue };
            let range = shifted.within(to.range());
            let clamps_left =
                usize::from(range.low < bounds.low) + usize::from(range.high > bounds.high);
            // A second narrowing clamps for nothing.
            let clamps_left = if to.bytes > want.bytes { 0 } else { clamps_left };
            let price =
                (bytes, 2 * usize::from(rest != 0) + usize::from(offset != 0) + clamps_left);
            ways.push((
                price,
                Narrowing { op, from, source: sum.with_constant(rest), by, range, offset },
            ));
        }
    }
    ways.into_iter().sorted_by_key(|way| way.0).next().map(|way| way.1)
}

/// With its scalar.
fn instruction(
    lowering: &Lowering,
    [from, to]: [Element; 2],
    by: u32,
    rounds: bool,
) -> Option<(Op, Option<i32>)> {
    let find = |verb: Verb| {
        lowering
            .find(verb, &[from], |own| own.result == to && own.saturates && own.rounds == rounds)
    };
    match (by as usize).cmp(&(8 * to.bytes)) {
        std::cmp::Ordering::Less => {
            let unshifted = find(Verb::Convert).filter(|_| by == 0).map(|op| (op, None));
            unshifted.or_else(|| Some((find(Verb::ShiftDown)?, Some(by as i32))))
        }
        std::cmp::Ordering::Equal => Some((find(Verb::Round)?, None)),
        std::cmp::Ordering::Greater => None,
    }
}
