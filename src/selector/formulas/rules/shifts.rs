//! Shifts, averages, and counts of bits.

use super::{Lowering, Value, Want};
use crate::machine::{Element, Op, Verb};
use crate::selector::formulas::normal::{Halving, Id, Node, Test};
use crate::shuffle::formula::Range;

pub fn average(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    let &Node::Average(halving, ids) = lowering.graph.node(id) else { return None };
    let verb = if halving == Halving::Difference { Verb::HalfDifference } else { Verb::Average };
    let instruction = |element: Element| {
        Some((
            lowering.find(verb, &[element], |own| own.rounds == (halving == Halving::Up))?,
            element.bytes,
        ))
    };
    if let Some((op, bytes)) =
        lowering.elements(lowering.graph.hull(ids)).into_iter().find_map(instruction)
    {
        let [left, right] = lowering.both(ids, bytes)?;
        return lowering.each(op, &[&left, &right], None);
    }
    // Unsigned words, before v65, are averaged as signed ones.
    let signed = ids.map(|id| lowering.graph.offset(id, -1 << 31));
    let (op, _) =
        Some(Element::signed(4)).filter(|_| halving != Halving::Difference).and_then(|word| {
            Some((lowering.find(verb, &[word], |own| own.rounds == (halving == Halving::Up))?, 4))
        })?;
    let [left, right] = lowering.both(signed, 4)?;
    let (average, top) = (lowering.each(op, &[&left, &right], None)?, lowering.splat(1 << 31, 4));
    lowering.each(Op::Xor, &[&average, &top], None)
}

/// A constant may be all that makes a sum too wide. Its multiples of the divisor can be added after the shift,
/// and its low zeros let some of the shift come first.
pub fn of_a_lesser_sum(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Shift(source, by @ ..64) = lowering.graph.node(id) else { return None };
    let (sum, range) = (lowering.graph.as_sum(source), lowering.graph.range(source));
    let bytes = lowering.bytes_for(range.bits().min(want.bits + by as usize));
    let is_lesser = |less: i128| lowering.bytes_for(range.plus(Range::only(-less)).bits()) < bytes;
    let offsets = [sum.constant >> by, range.low >> by];
    let first = sum.constant.trailing_zeros().min(by);
    let (lesser, first, rest) = match offsets.into_iter().find(|offset| is_lesser(offset << by)) {
        Some(offset) => (offset << by, by, 0),
        None if first > 0 && is_lesser(sum.constant) => (sum.constant, first, by - first),
        None => return None,
    };
    let graph = &mut lowering.graph;
    let source = graph.offset(source, -lesser);
    let source = graph.within(source, range.plus(Range::only(-lesser)));
    let shifted = graph.shift(source, first);
    let added = graph.offset(shifted, lesser >> first);
    let whole = graph.shift(added, rest);
    lowering.value(whole, want)
}

/// What a shift needs of its source: the whole number, or else the bits below those that it keeps.
fn of_the_source(lowering: &Lowering, source: Id, by: u32, want: Want) -> Option<Want> {
    let needed = want.bits + by as usize;
    let bytes = lowering.bytes_for(lowering.graph.range(source).bits().min(needed));
    (bytes <= 4).then_some(Want { bytes, bits: needed.min(8 * bytes) })
}

/// Half an element, which lies wholly within it.
pub fn that_narrows(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Shift(source, by) = lowering.graph.node(id) else { return None };
    let wide = of_the_source(lowering, source, by, want).filter(|own| own.bytes > want.bytes)?;
    if wide.bytes == 4 && by > 16 && lowering.graph.range(source).bits() <= 32 {
        let upper = lowering.graph.shift(source, 16);
        let value = lowering.at(upper, Want::whole(2))?;
        let upper = lowering.node_for(value, lowering.graph.range(upper), id);
        let rest = lowering.graph.shift(upper, by - 16);
        return lowering.value(rest, want);
    }
    let (op, scalar) = match (wide.bytes, by) {
        (2, 8) => (Op::ShuffOddB, None),
        (4, 16) => (Op::ShuffOddH, None),
        (4, ..16) => (Op::Narrow, Some(by as i32)),
        _ => return None,
    };
    let value = lowering.at(source, if op == Op::Narrow { Want::whole(4) } else { wide })?;
    lowering.narrowed(op, &value, scalar)
}

pub fn by_a_constant(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Shift(source, by) = lowering.graph.node(id) else { return None };
    let wide = of_the_source(lowering, source, by, want)?;
    let (value, scalar) = (lowering.at(source, wide)?, Some(by as i32));
    let needs_the_top = want.bits + by as usize > 8 * wide.bytes;
    match (wide.bytes, needs_the_top && lowering.graph.range(source).is_signed()) {
        (4, true) => lowering.each(Op::SignShiftW, &[&value], scalar),
        (4, false) => lowering.each(Op::ShiftDownW, &[&value], scalar),
        (2, true) => lowering.each(Op::SignShiftH, &[&value], scalar),
        (2, false) => lowering.each(Op::ShiftDownH, &[&value], scalar),
        (_, false) if lowering.machine().has(Op::ShiftDownB) => {
            lowering.each(Op::ShiftDownB, &[&value], scalar)
        }
        (_, is_signed) => {
            let value = lowering.at(source, Want::whole(2))?;
            lowering.each(
                if is_signed { Op::SignShiftH } else { Op::ShiftDownH },
                &[&value],
                scalar,
            )
        }
    }
}

/// A count in a vector must be less than the bits of an element.
pub fn by_a_variable(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let (ids @ [value, count], bits, verb) = match *lowering.graph.node(id) {
        Node::ShiftUpBy(ids) => (ids, lowering.least_for(id, want).bits, Verb::ShiftUp),
        Node::ShiftDownBy(ids) if lowering.graph.range(ids[0]).is_signed() => {
            (ids, lowering.graph.range(ids[0]).bits(), Verb::ShiftDown)
        }
        Node::ShiftDownBy(ids) => (ids, lowering.graph.range(ids[0]).bits(), Verb::ShiftDownZeros),
        _ => return None,
    };
    let bytes = lowering.bytes_for(bits).max(2);
    let (op, _) = lowering.plain(verb, &[Element::signed(bytes)])?;
    let last = 8 * bytes as i128 - 1;
    if lowering.graph.range(count).high <= last {
        let [value, count] = lowering.both(ids, bytes)?;
        return lowering.each(op, &[&value, &count], None);
    }
    // Past that, all is zeros; and the count itself is then of no account.
    let within = lowering.graph.masked(count, (8 * bytes).ilog2());
    let [value, within] = lowering.both([value, within], bytes)?;
    let shifted = lowering.each(op, &[&value, &within], None)?;
    let shifted = lowering.node_for(shifted, Element::unsigned(bytes).range(), id);
    let [last, zero] = [last, 0].map(|own| lowering.graph.constant(own));
    let whole = lowering.graph.select(Test::Greater([count, last]), [zero, shifted]);
    lowering.at(whole, Want::whole(bytes))
}

pub fn leading_zeros(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    let &Node::LeadingZeros(operand, bits) = lowering.graph.node(id) else { return None };
    let (op, bytes) =
        lowering.plain(Verb::LeadingZeros, &[Element::unsigned(lowering.bytes_for(bits))])?;
    let value = lowering.at(operand, Want::whole(bytes))?;
    let zeros = lowering.each(op, &[&value], None)?;
    if 8 * bytes == bits {
        return Some(zeros);
    }
    let surplus = lowering.splat((8 * bytes - bits) as i128, bytes);
    lowering.each(Op::SubtractW, &[&zeros, &surplus], None)
}

/// It costs nothing in an element of its own width.
pub fn wrapped(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let &Node::Wrapped(source, bits) = lowering.graph.node(id) else { return None };
    if want.bits <= bits {
        return lowering.at(source, want);
    }
    let bytes = lowering.bytes_for(bits);
    let spare = 8 * bytes - bits;
    let at_the_top = lowering.graph.times(source, 1 << spare);
    let value = lowering.at(at_the_top, Want::whole(bytes))?;
    let shift = if bytes == 2 { Op::SignShiftH } else { Op::SignShiftW };
    if spare == 0 { Some(value) } else { lowering.each(shift, &[&value], Some(spare as i32)) }
}
