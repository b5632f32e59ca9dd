//! Runs a [numeric](Op::numeric) instruction element by element, where its result is more than moved bits.

use itertools::Itertools;

use super::numeric::{Numeric, Read, Verb};
use super::terms::{Function, Terms};
use super::{Argument, Op};
use crate::shuffle::bits::{Bit, Octet, Octets};

/// Gives the garbage in `result` its value, if the operands are known, and otherwise its name.
pub fn complete(
    op: Op,
    operands: &[Argument<Octet>],
    len: usize,
    terms: &mut Terms,
    result: &mut [Octets; 2],
) {
    let Some(numeric) = op.numeric() else { return };
    let bytes = numeric.result.bytes;
    for (half, vector) in result.iter_mut().enumerate().take(1 + usize::from(numeric.is_a_pair)) {
        for (index, element) in vector[..len].chunks_mut(bytes).enumerate() {
            if element.iter().all(|octet| !octet.0.contains(&Bit::ANY)) {
                continue;
            }
            let reads = numeric.reads(half, index);
            let mut bits = reads.iter().map(|read| bits_of(read, operands, half)).collect_vec();
            if numeric.verb == Verb::Dot {
                drop_unweighted(&mut bits);
            }
            let number = |(read, bits): (&Read, &Vec<Bit>)| {
                Some(Numeric::number(read.element, Bit::number(bits)?))
            };
            let value = reads
                .iter()
                .zip(&bits)
                .map(number)
                .collect::<Option<Vec<_>>>()
                .map(|all| numeric.value(&all));
            let named =
                value.ok_or_else(|| terms.name(Function::Element(op), bits, numeric.is_modular()));
            let bit_at = |place: usize| {
                named.map_or_else(
                    |named| named.bit(place),
                    |value| Bit::known(value >> place & 1 == 1),
                )
            };
            for (place, bit) in element.iter_mut().flat_map(|octet| &mut octet.0).enumerate() {
                *bit = match (numeric.compares(), place % 8) {
                    (true, 0) => bit_at(0),
                    (true, _) => Bit::ZERO,
                    _ if *bit == Bit::ANY => bit_at(place),
                    _ => *bit,
                };
            }
        }
    }
}

fn bits_of(read: &Read, operands: &[Argument<Octet>], half: usize) -> Vec<Bit> {
    let octet = |lane: usize| match operands[read.operand] {
        Argument::Scalar(word) => Octet::known(word.to_le_bytes()[lane % 4]),
        Argument::Vector(vector) => vector[lane],
        Argument::Pair(low, high) => [low, high][half][lane],
    };
    let start = read.index * read.element.bytes;
    (start..start + read.element.bytes).flat_map(|lane| octet(lane).0).collect()
}

/// A neighbour whose weight is zero may be garbage.
fn drop_unweighted(operands: &mut [Vec<Bit>]) {
    for [neighbour, weight] in operands.as_chunks_mut().0 {
        if Bit::number(weight) == Some(0) {
            neighbour.fill(Bit::ZERO);
        }
    }
}
