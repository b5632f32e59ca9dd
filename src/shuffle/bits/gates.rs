//! Names for bits that are functions of other bits, as those of a sum or of a table's entry are.
//!
//! ```text
//! t = [0, 1, 1, 0]      bit 0 of t[b a]     a gate of a and b, with the truth table 0110
//!                       bit 0 of t[0 a]     a itself
//! ```
//!
//! A gate keeps only the inputs that matter, and equal gates have one name. So two bits with one
//! name are the same function, which is all that a proof needs.

use std::ops::{BitAnd, BitOr, Not};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Bit, Octet};

/// Gates are numbered from here on, as if they were bits of the input.
const FIRST_GATE: usize = 1 << 27;

/// A function of eight bits: its value for each of their 256 settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Truth([u128; 2]);

#[derive(Clone, Debug, Default)]
pub struct Gates(IndexSet<(Octet, Truth), FxBuildHasher>);

impl Truth {
    const FALSE: Truth = Truth([0; 2]);

    pub fn from_fn(value: impl Fn(usize) -> bool) -> Truth {
        let half = |first: usize| {
            (first..first + 128).rev().fold(0, |bits, row| bits << 1 | u128::from(value(row)))
        };
        Truth([0, 128].map(half))
    }

    /// The function that is one of its inputs.
    fn input(place: usize) -> Truth {
        const COLUMNS: [u128; 7] = {
            let (mut columns, mut place) = ([0; 7], 0);
            while place < 7 {
                columns[place] = !(u128::MAX / ((1 << (1 << place)) + 1));
                place += 1;
            }
            columns
        };
        COLUMNS.get(place).map_or(Truth([0, u128::MAX]), |&column| Truth([column; 2]))
    }

    /// With one input fixed.
    fn given(self, place: usize, value: bool) -> Truth {
        let (ones, distance) = (Truth::input(place).0[0], 1 << place);
        Truth(match (place, value) {
            (7, _) => [self.0[usize::from(value)]; 2],
            (_, true) => self.0.map(|half| half & ones | (half & ones) >> distance),
            (_, false) => self.0.map(|half| half & !ones | (half & !ones) << distance),
        })
    }
}

impl Not for Truth {
    type Output = Truth;

    fn not(self) -> Truth {
        Truth(self.0.map(|half| !half))
    }
}

impl BitOr for Truth {
    type Output = Truth;

    fn bitor(self, other: Truth) -> Truth {
        Truth([0, 1].map(|half| self.0[half] | other.0[half]))
    }
}

impl BitAnd for Truth {
    type Output = Truth;

    fn bitand(self, other: Truth) -> Truth {
        !(!self | !other)
    }
}

impl Gates {
    /// The bit that is `truth` of `inputs`.
    pub fn gate(&mut self, mut inputs: Octet, mut truth: Truth) -> Bit {
        for (place, input) in inputs.0.iter().enumerate() {
            truth = input.value().map_or(truth, |value| truth.given(place, value));
        }
        let is_inverted = truth.0[0] & 1 == 1;
        truth = if is_inverted { !truth } else { truth };
        for (place, input) in inputs.0.iter_mut().enumerate() {
            if truth.given(place, false) == truth {
                *input = Bit::ZERO;
            }
        }
        let mut needed = inputs.0.into_iter().filter(|&input| input != Bit::ZERO);
        let upright = match (needed.next(), needed.next()) {
            _ if inputs.0.contains(&Bit::ANY) => Bit::ANY,
            (None, _) => Bit::ZERO,
            (Some(only), None) => only,
            _ => Bit::of(FIRST_GATE + self.0.insert_full((inputs, truth)).0),
        };
        if is_inverted { !upright } else { upright }
    }

    /// `old`, or else `truth` of `inputs`. It is garbage unless `old` depends on those inputs alone.
    pub fn or(&mut self, old: Bit, inputs: Octet, truth: Truth) -> Bit {
        self.truth_of(old, inputs).map_or(Bit::ANY, |old| self.gate(inputs, old | truth))
    }

    fn truth_of(&self, bit: Bit, inputs: Octet) -> Option<Truth> {
        let is_among = |(own, given): (&Bit, Bit)| *own == Bit::ZERO || *own == given;
        let upright = match (bit.value(), bit.upright().origin()) {
            (Some(value), _) => return Some(if value { !Truth::FALSE } else { Truth::FALSE }),
            (_, Some(number @ FIRST_GATE..)) => {
                let (own, truth) = self.0.get_index(number - FIRST_GATE)?;
                own.0.iter().zip(inputs.0).all(is_among).then_some(*truth)?
            }
            (_, number) => {
                let place = inputs.0.iter().position(|&own| Some(own) == number.map(Bit::of))?;
                Truth::input(place)
            }
        };
        Some(if bit == bit.upright() { upright } else { !upright })
    }

    /// `a - b`, lowest bit first. Its bits have names wherever `b` is a constant.
    pub fn difference(&mut self, operands: impl Iterator<Item = (Bit, Bit)>) -> Vec<Bit> {
        let (first, second, mut carry) = (Truth::input(0), Truth::input(1), Bit::ONE);
        let (both, either) = (first & second, first | second);
        let place = |(a, b): (Bit, Bit)| {
            let mut inputs = Octet::known(0);
            inputs.0[..2].copy_from_slice(&[a, carry]);
            let sum;
            (sum, carry) = match (a.carrying_add(!b, carry), b.value()) {
                ((Bit::ANY, Bit::ANY), Some(is_set)) => {
                    let differ = self.gate(inputs, either & !both);
                    let carries = self.gate(inputs, if is_set { both } else { either });
                    (if is_set { differ } else { !differ }, carries)
                }
                (plain, _) => plain,
            };
            sum
        };
        operands.map(place).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With the input bits of `setting`.
    fn value(gates: &Gates, bit: Bit, setting: usize) -> bool {
        let upright = match bit.upright().origin() {
            None => return bit.value().unwrap(),
            Some(number @ ..FIRST_GATE) => setting >> number & 1 == 1,
            Some(number) => {
                let (inputs, truth) = gates.0[number - FIRST_GATE];
                let row = number_of(gates, &inputs.0, setting);
                truth.0[row / 128] >> (row % 128) & 1 == 1
            }
        };
        upright == (bit == bit.upright())
    }

    fn number_of(gates: &Gates, bits: &[Bit], setting: usize) -> usize {
        bits.iter().rev().fold(0, |sum, &bit| sum << 1 | usize::from(value(gates, bit, setting)))
    }

    #[test]
    fn a_difference_is_right_for_every_input() {
        let (mut gates, field) = (Gates::default(), Octet::of(0).0);
        for constant in 0..=255 {
            let bits = gates.difference(field.into_iter().zip(Octet::known(constant).0));
            for setting in 0..=255u8 {
                let difference = number_of(&gates, &bits, setting.into());
                assert_eq!(difference, usize::from(setting.wrapping_sub(constant)));
            }
        }
    }

    #[test]
    fn a_table_has_one_name_however_it_is_put_together() {
        let (mut gates, mut random) = (Gates::default(), fastrand::Rng::with_seed(1));
        for _ in 0..200 {
            let (mut inputs, matters) = (Octet::of(0), random.usize(..256));
            inputs.0[random.usize(..8)] = Bit::known(random.bool());
            let entries: [bool; 256] = std::array::from_fn(|_| random.bool());
            let whole = gates.gate(inputs, Truth::from_fn(|row| entries[row & matters]));
            let part = |part| Truth::from_fn(|row| row / 32 == part && entries[row & matters]);
            assert_eq!((0..8).fold(Bit::ZERO, |old, at| gates.or(old, inputs, part(at))), whole);
            for setting in 0..256 {
                let row = number_of(&gates, &inputs.0, setting);
                assert_eq!(value(&gates, whole, setting), entries[row & matters]);
            }
        }
        assert_eq!(gates.or(Bit::of(8), Octet::of(0), Truth::input(0)), Bit::ANY);
    }
}
