//! Products of two numbers: those that widen, those that do not, and the tops of those of fractions.

use itertools::iproduct;

use super::{Lowering, Value, Want, narrowing};
use crate::machine::{Element, Numeric, Op, Verb};
use crate::selector::formulas::normal::{Id, Node, Variability};
use crate::selector::stack::OpRef;
use crate::shuffle::formula::Range;

/// A word with `value` in each element of so many `bytes`.
pub fn in_every_element(value: i128, bytes: usize) -> i32 {
    i32::from_le_bytes(std::array::from_fn(|at| value.to_le_bytes()[at % bytes]))
}

/// In elements of so many `bytes`, from factors of half that, and added to any `earlier` pairs.
pub fn widening(
    lowering: &mut Lowering,
    factors: [Id; 2],
    bytes: usize,
    earlier: Option<&[OpRef]>,
) -> Option<(Value, Vec<OpRef>)> {
    let elements = |id: Id| lowering.elements_of(bytes / 2, lowering.graph.range(id));
    let ways = iproduct!([true, false], [factors, [factors[1], factors[0]]]).flat_map(
        |(has_a_scalar, ids)| {
            let can = !has_a_scalar || lowering.graph.value(ids[1]).is_some();
            iproduct!(elements(ids[0]), elements(ids[1]))
                .filter(move |_| can)
                .map(move |types| (has_a_scalar, ids, types))
        },
    );
    let instruction = |(has_a_scalar, ids, (left, right))| {
        let suits = |own: &Numeric| {
            own.is_a_pair
                && own.has_a_scalar == has_a_scalar
                && own.accumulates == earlier.is_some()
        };
        Some((lowering.find(Verb::Multiply, &[left, right], suits)?, has_a_scalar, ids))
    };
    let (op, has_a_scalar, ids): (_, _, [Id; 2]) = ways.into_iter().find_map(instruction)?;
    let [left, right] = lowering.both(ids, bytes / 2)?;
    match lowering.graph.value(ids[1]).filter(|_| has_a_scalar) {
        Some(weight) => {
            lowering.widened(op, earlier, &[&left], Some(in_every_element(weight, bytes / 2)))
        }
        None => lowering.widened(op, earlier, &[&left, &right], None),
    }
}

/// Of halfwords or of words.
pub fn wrapping(lowering: &mut Lowering, mut factors: [Id; 2], want: Want) -> Option<Value> {
    let is_a_halfword = |id: Id| Element::unsigned(2).range().holds(lowering.graph.range(id));
    factors.sort_by_key(|&id| is_a_halfword(id));
    if want.bytes == 2 || is_a_halfword(factors[1]) {
        let [left, right] = [lowering.at(factors[0], want)?, lowering.at(factors[1], want)?];
        return lowering.each(
            if want.bytes == 2 { Op::TimesEachH } else { Op::TimesLowH },
            &[&left, &right],
            None,
        );
    }
    let [left, right] = lowering.both(factors, 4)?;
    let upper = lowering.each(Op::TimesHighH, &[&left, &right], None)?;
    lowering.each(Op::AddTimesLowH, &[&upper, &left, &right], None)
}

/// `(a*b + 2**14) >> 15` of halfwords, and `(a*b) >> 31` of words, with rounding or without. For a lesser shift,
/// a factor that the loop does not change is scaled up.
pub fn of_fractions(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let shifted = if let Node::Clamp(inner, _) = *lowering.graph.node(id) { inner } else { id };
    let &Node::Shift(source, by) = lowering.graph.node(shifted) else { return None };
    let sum = lowering.graph.as_sum(source);
    let (term, weight) = *sum.terms.first().filter(|_| sum.terms.len() == 1)?;
    let bytes = lowering.bytes_for(lowering.graph.range(source).bits()) / 2;
    (matches!(bytes, 2 | 4) && bytes >= want.bytes).then_some(())?;

    let point = 8 * bytes as u32 - 1;
    let (up, down) = (point.saturating_sub(by), by.saturating_sub(point));
    let mut factors = match *lowering.graph.node(term) {
        Node::Product(factors) => factors,
        _ if weight.unsigned_abs().is_power_of_two() => return None,
        _ => [term, lowering.graph.constant(1)],
    };
    factors.sort_by_key(|&id| std::cmp::Reverse(lowering.graph.variability(id)));
    let scale = weight.checked_mul(1 << up)?;
    (scale == 1 || lowering.graph.variability(factors[1]) < Variability::Record).then_some(())?;
    factors[1] = lowering.graph.times(factors[1], scale);
    let (element, constant) = (Element::signed(bytes).range(), sum.constant.checked_mul(1 << up)?);
    let (rounds, offset) = (constant >> (point - 1) & 1 == 1, constant >> point);
    let exact = lowering
        .graph
        .range(factors[0])
        .times(lowering.graph.range(factors[1]))
        .plus(Range::only(i128::from(rounds) << (point - 1)));
    let exact = Range::new(exact.low >> point, exact.high >> point);
    let may_saturate =
        down == 0 && element.holds(lowering.graph.range(id).plus(Range::only(-offset)));
    let can = element.holds(lowering.graph.hull(factors))
        && constant.trailing_zeros() >= point - 1
        && (rounds || bytes == 4);
    (can && (may_saturate || element.holds(exact) && id == shifted)).then_some(())?;

    let [left, right] = lowering.both(factors, bytes)?;
    let value = if bytes == 2 {
        lowering.each(Op::FractionH, &[&left, &right], None)?
    } else {
        let low = lowering.each(Op::FractionLowW, &[&left, &right], None)?;
        lowering.each(
            if rounds { Op::AddRoundFractionW } else { Op::AddFractionW },
            &[&low, &left, &right],
            None,
        )?
    };
    if may_saturate {
        return narrowing::finish(lowering, id, (value, exact.within(element)), offset, want);
    }
    let done = lowering.node_for(value, exact, id);
    let sum = lowering.graph.offset(done, offset);
    let whole = lowering.graph.shift(sum, down);
    lowering.value(whole, want)
}
