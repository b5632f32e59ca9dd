//! What each instruction does, on symbolic bits. Known bits make it an ordinary interpreter.

use arrayvec::ArrayVec;

use super::{Argument, Op, Terms, carry, elements, external, lookup};
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets, bit, octets};

/// What comes in at the top of an element that is shifted down.
#[derive(Clone, Copy, PartialEq)]
enum Top {
    Zeros,
    Sign,
}

/// The result, low half first; a single vector or predicate is the low half.
pub fn execute(op: Op, operands: &[Argument<Octet>], len: usize, terms: &mut Terms) -> [Octets; 2] {
    if let Some(entries) = lookup::by_data(op, operands, len, terms) {
        return entries;
    }
    if op.is_external() {
        return external::call(operands, len, terms).unwrap_or([ANY_OCTETS; 2]);
    }
    let by_logic = by_logic(op, operands, len);
    let is_all_there_is = by_logic.is_some() && !terms.gives_names();
    let mut result =
        by_logic.unwrap_or_else(|| carry(op, operands, len, Octet::value, Octet::from));
    if !is_all_there_is {
        elements::complete(op, operands, len, terms, &mut result);
    }
    result
}

/// For the instructions that move bits: every bit of the result that is a constant, or a bit of an operand.
fn by_logic(op: Op, operands: &[Argument<Octet>], len: usize) -> Option<[Octets; 2]> {
    use Op::*;
    let vector_at = |index: usize| match operands.get(index) {
        Some(Argument::Vector(bits)) => *bits,
        _ => &ANY_OCTETS,
    };
    let (u, v) = (vector_at(0), vector_at(1));
    let control = if let Some(Argument::Scalar(value)) = operands.last() { *value } else { 0 };
    let weight = |element: usize| control.to_le_bytes()[element % 4];
    let up = |width: usize| {
        shifted(u, width, Top::Zeros, len, |_| Some(-(control & (width as i32 - 1))))
    };
    let down =
        |width: usize, top| shifted(u, width, top, len, |_| Some(control & (width as i32 - 1)));
    // The amount is signed, and one bit wider than a bit's place in the element.
    let down_each = |width: usize, top| {
        let unused = 7 - width.ilog2();
        let amount = |element: usize| v[element * width / 8].value();
        shifted(u, width, top, len, |element| {
            Some(((amount(element)? << unused) as i8 >> unused).into())
        })
    };
    let with_signs = |width: usize, half: usize| {
        let start = |at: usize| 4 * len * half + at / (2 * width) * width;
        octets(len, |at| bit(u, start(at) + (at % (2 * width)).min(width - 1)))
    };

    let single = match op {
        And => octets(len, |at| bit(u, at) & bit(v, at)),
        Or => octets(len, |at| bit(u, at) | bit(v, at)),
        Xor => octets(len, |at| bit(u, at) ^ bit(v, at)),
        SubtractB => difference(u, v, 8, len),
        SubtractH => difference(u, v, 16, len),
        SubtractW => difference(u, v, 32, len),
        ShiftUpH => up(16),
        ShiftUpW => up(32),
        ShiftDownB => down(8, Top::Zeros),
        ShiftDownH => down(16, Top::Zeros),
        ShiftDownW => down(32, Top::Zeros),
        SignShiftH => down(16, Top::Sign),
        SignShiftW => down(32, Top::Sign),
        ShiftEachH => down_each(16, Top::Zeros),
        ShiftEachW => down_each(32, Top::Zeros),
        SignShiftEachH => down_each(16, Top::Sign),
        SignShiftEachW => down_each(32, Top::Sign),
        TimesByteH => product(u, 16, len, |element| Some((weight(element) as i8).into())),
        TimesByteW => product(u, 32, len, |element| Some(weight(element).into())),
        TimesW => {
            product(u, 32, len, |element| Some(((control >> (element % 2 * 16)) as i16).into()))
        }
        TimesEachH => product(u, 16, len, |element| {
            Some(u16::from_le_bytes([v[2 * element].value()?, v[2 * element + 1].value()?]).into())
        }),
        SignUnpackB => return Some([0, 1].map(|half| with_signs(8, half))),
        SignUnpackH => return Some([0, 1].map(|half| with_signs(16, half))),
        _ => {
            let (addend, size) = op.addend()?;
            sum(u, &by_logic(addend, &operands[1..], len)?[0], Bit::ZERO, 8 * size, len)
        }
    };
    Some([single, ANY_OCTETS])
}

/// Each element of `width` bits, shifted `down` (up, if negative).
fn shifted(
    data: &Octets,
    width: usize,
    top: Top,
    len: usize,
    down: impl Fn(usize) -> Option<i32>,
) -> Octets {
    let downs: ArrayVec<Option<i32>, 128> = (0..8 * len / width).map(down).collect();
    octets(len, |at| {
        let (start, place) = (at & !(width - 1), at & (width - 1));
        match downs[at >> width.ilog2()].map(|down| place.checked_add_signed(down as isize)) {
            None => Bit::ANY,
            Some(Some(from)) if from < width || top == Top::Sign => {
                bit(data, start + from.min(width - 1))
            }
            Some(_) => Bit::ZERO,
        }
    })
}

/// The sums of elements.
fn sum(a: &Octets, b: &Octets, carry_in: Bit, width: usize, len: usize) -> Octets {
    let (mut sum, mut carry) = (ANY_OCTETS, carry_in);
    for at in 0..8 * len {
        if at & (width - 1) == 0 {
            carry = carry_in;
        }
        (sum[at / 8].0[at % 8], carry) = bit(a, at).carrying_add(bit(b, at), carry);
    }
    sum
}

fn difference(a: &Octets, b: &Octets, width: usize, len: usize) -> Octets {
    sum(a, &octets(len, |at| !bit(b, at)), Bit::ONE, width, len)
}

/// Each element times a number: the sum of a shifted copy for each bit of that.
fn product(
    data: &Octets,
    width: usize,
    len: usize,
    factor: impl Fn(usize) -> Option<i32>,
) -> Octets {
    let mut product = ANY_OCTETS;
    for (element, start) in (0..8 * len).step_by(width).enumerate() {
        let Some(factor) = factor(element) else { continue };
        let mut total = [Bit::ZERO; 32];
        for up in (0..width).filter(|up| factor >> up & 1 == 1) {
            let mut carry = Bit::ZERO;
            for (from, place) in total[up..width].iter_mut().enumerate() {
                (*place, carry) = place.carrying_add(bit(data, start + from), carry);
            }
        }
        (0..width).for_each(|at| product[(start + at) / 8].0[at % 8] = total[at]);
    }
    product
}
