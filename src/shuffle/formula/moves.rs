//! Formulas that only move bits, and so need no arithmetic.
//!
//! ```text
//! h << 2 | l, with l:2      l0 l1 h0 .. h7              x + y      none
//! ```

use itertools::Itertools;
use typed_index_collections::TiVec;

use super::{Formula, Node, Operator, Part};
use crate::shuffle::bits::Bit;

/// Two's complement, with room for the sign of any part.
type Word = [Bit; Formula::MOST_BITS + 1];

fn constant(value: i128) -> Word {
    std::array::from_fn(|place| Bit::known(value >> place & 1 == 1))
}

fn sum(left: &Word, right: &Word, mut carry: Bit) -> Word {
    std::array::from_fn(|place| {
        let bit;
        (bit, carry) = left[place].carrying_add(right[place], carry);
        bit
    })
}

fn shifted_up(word: &Word, by: usize) -> Word {
    std::array::from_fn(|place| place.checked_sub(by).map_or(Bit::ZERO, |from| word[from]))
}

fn product(word: &Word, factor: i128) -> Word {
    let copies = (0..word.len()).filter(|by| factor >> by & 1 == 1).map(|by| shifted_up(word, by));
    copies.fold(constant(0), |total, copy| sum(&total, &copy, Bit::ZERO))
}

impl Formula {
    /// The lowest `count` bits of its value, if each is a constant or a bit of a field. Each field
    /// has [`Formula::MOST_BITS`] numbers.
    pub fn moved_bits(&self, count: usize) -> Option<Vec<Bit>> {
        let mut words = TiVec::<Part, Word>::new();
        for node in self.nodes() {
            words.push(match *node {
                Node::Number(value) => constant(value),
                Node::Field { number, bits, is_signed } => std::array::from_fn(|place| {
                    let bit = Bit::of(Formula::MOST_BITS * number + place.min(bits - 1));
                    if place < bits || is_signed { bit } else { Bit::ZERO }
                }),
                Node::Binary(operator, [left, right]) => {
                    let numbers = [left, right].map(|part| self.range(part).single());
                    moved(operator, &words[left], &words[right], numbers)?
                }
                _ => return None,
            });
        }
        let bits = &words.last()?[..count.min(Formula::MOST_BITS)];
        // An offset that makes a sign is one instruction as a sum.
        let makes_a_sign = !bits.iter().filter(|bit| **bit != bit.upright()).all_unique();
        (!bits.contains(&Bit::ANY) && !makes_a_sign).then(|| bits.into())
    }
}

fn moved(
    operator: Operator,
    left: &Word,
    right: &Word,
    numbers: [Option<i128>; 2],
) -> Option<Word> {
    let each =
        |function: fn(Bit, Bit) -> Bit| std::array::from_fn(|at| function(left[at], right[at]));
    let down = |by: usize| std::array::from_fn(|at| left[(at + by).min(left.len() - 1)]);
    let distance = |by: i128| by.min(left.len() as i128) as usize;
    Some(match (operator, numbers) {
        (Operator::And, _) => each(|a, b| a & b),
        (Operator::Or, _) => each(|a, b| a | b),
        (Operator::Xor, _) => each(|a, b| a ^ b),
        (Operator::Add, _) => sum(left, right, Bit::ZERO),
        (Operator::Subtract, _) => sum(left, &right.map(|bit| !bit), Bit::ONE),
        (Operator::Multiply, [_, Some(factor)]) => product(left, factor),
        (Operator::Multiply, [Some(factor), _]) => product(right, factor),
        (Operator::ShiftUp, [_, Some(by)]) => shifted_up(left, distance(by)),
        (Operator::ShiftDown, [_, Some(by)]) => down(distance(by)),
        (Operator::Divide, [_, Some(divisor @ 1..)]) if divisor.count_ones() == 1 => {
            down(divisor.ilog2() as usize)
        }
        (Operator::Remainder, [_, Some(divisor @ 1..)]) if divisor.count_ones() == 1 => {
            moved(Operator::And, left, &constant(divisor - 1), [None; 2])?
        }
        _ => return None,
    })
}
