//! Extremes, choices and logic.

use super::{Lowering, Value, Want};
use crate::machine::{Op, Verb};
use crate::selector::formulas::normal::{Id, Node, Test};
use crate::shuffle::formula::Operator;

/// `verb` on two whole numbers, in the narrowest element that has it.
fn on_both(lowering: &mut Lowering, verb: Verb, ids: [Id; 2]) -> Option<Value> {
    let (op, bytes) = lowering.plain(verb, &lowering.elements(lowering.graph.hull(ids)))?;
    let [left, right] = lowering.both(ids, bytes)?;
    lowering.each(op, &[&left, &right], None)
}

pub fn clamp(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Clamp(inner, _) = lowering.graph.node(id) else { return None };
    let (range, bounds) = (lowering.graph.range(inner), lowering.graph.range(id));
    let elements = lowering.elements_for(range.hull(bounds), want);
    let [(max, bytes), (min, _)] =
        [lowering.plain(Verb::Max, &elements)?, lowering.plain(Verb::Min, &elements)?];
    let mut value = lowering.at(inner, Want::whole(bytes))?;
    for (op, bound, is_needed) in
        [(max, bounds.low, range.low < bounds.low), (min, bounds.high, range.high > bounds.high)]
    {
        if is_needed {
            let bound = lowering.splat(bound, bytes);
            value = lowering.each(op, &[&value, &bound], None)?;
        }
    }
    Some(value)
}

pub fn extreme(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    match *lowering.graph.node(id) {
        Node::Binary(Operator::Min, ids) => on_both(lowering, Verb::Min, ids),
        Node::Binary(Operator::Max, ids) => on_both(lowering, Verb::Max, ids),
        _ => None,
    }
}

/// `abs(a - b)`
pub fn distance(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    let &Node::Magnitude(inner) = lowering.graph.node(id) else { return None };
    let sum = lowering.graph.as_sum(inner);
    let ids = match (&sum.terms[..], sum.constant) {
        (&[(left, 1), (right, -1)] | &[(left, -1), (right, 1)], 0) => [left, right],
        (&[(only, weight @ (1 | -1))], constant) if constant != 0 => {
            [only, lowering.graph.constant(-constant * weight)]
        }
        _ => return None,
    };
    on_both(lowering, Verb::Distance, ids)
}

/// That of the least number is right too, without a sign.
pub fn magnitude(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Magnitude(inner) = lowering.graph.node(id) else { return None };
    let (op, bytes) = lowering
        .plain(Verb::Magnitude, &lowering.elements_for(lowering.graph.range(inner), want))?;
    let value = lowering.at(inner, Want::whole(bytes))?;
    lowering.each(op, &[&value], None)
}

pub fn logic(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let (op, [left, right]) = match *lowering.graph.node(id) {
        Node::Binary(Operator::And, ids) => (Op::And, ids),
        Node::Binary(Operator::Or, ids) => (Op::Or, ids),
        Node::Binary(Operator::Xor, ids) => (Op::Xor, ids),
        _ => return None,
    };
    let mut least = lowering.least_for(id, want);
    let mask = lowering.graph.value(right).filter(|_| op == Op::And);
    if mask.is_some_and(|mask| mask.trailing_ones() as usize >= want.bits) {
        return lowering.at(left, want);
    }
    // Narrowing an operand only to widen the result gains nothing.
    if lowering.bytes_for(lowering.graph.hull([left, right]).bits()) >= want.bytes {
        least = want;
    }
    let kept = mask
        .filter(|&mask| mask > 0)
        .map_or(least.bits, |mask| least.bits.min(mask.ilog2() as usize + 1));
    let [left, right] =
        [lowering.at(left, Want { bits: kept, ..least })?, lowering.at(right, least)?];
    lowering.each(op, &[&left, &right], None)
}

/// The comparison and the arms have one width, since a predicate has a bit for each byte.
pub fn select(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Select(test, [yes, no]) = lowering.graph.node(id) else { return None };
    let (verb, compared) = match test {
        Test::Equal(compared) => (Verb::Equal, compared),
        Test::Greater(compared) => (Verb::Greater, compared),
    };
    let least = lowering.least_for(id, want).bytes;
    let mut elements = lowering.elements(lowering.graph.hull(compared));
    elements.retain(|own| own.bytes >= least);
    elements.iter_mut().filter(|_| verb == Verb::Equal).for_each(|own| own.is_signed = true);
    let (op, bytes) = lowering.plain(verb, &elements)?;
    let arms = Want { bytes, bits: want.bits.min(8 * bytes) };
    let [yes, no] = [lowering.at(yes, arms)?, lowering.at(no, arms)?];
    let [left, right] = lowering.both(compared, bytes)?;
    let verdict = lowering.each(op, &[&left, &right], None)?;
    lowering.each(Op::Mux, &[&verdict, &yes, &no], None)
}
