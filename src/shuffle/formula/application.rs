//! A formula, with the bits of a record that each of its fields stands for. The bits of its result are
//! named as if they were more input.

use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;

use super::{Formula, Node, Part};
use crate::shuffle::bits::Bit;

/// Results are numbered from here on, each with room for its widest.
const FIRST_RESULT: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Application {
    pub formula: Arc<Formula>,
    /// Lowest bit first.
    pub fields: Vec<Vec<Bit>>,
}

impl Application {
    /// The name of a bit of the result of application `number`, in two's complement.
    pub fn result(number: usize, place: usize) -> Bit {
        Bit::of(FIRST_RESULT + Formula::MOST_BITS * number + place)
    }

    /// The application and the place that a bit's number stands for, unless it is one of the input.
    pub fn of_result(bit: usize) -> Option<(usize, usize)> {
        let past = bit.checked_sub(FIRST_RESULT)?;
        Some((past / Formula::MOST_BITS, past % Formula::MOST_BITS))
    }

    /// With each bit of its fields renamed.
    pub fn relocated(&self, place: impl Fn(usize) -> Bit) -> Application {
        let moved = |field: &Vec<Bit>| field.iter().map(|bit| bit.relocated(&place)).collect();
        Application {
            formula: self.formula.clone(),
            fields: self.fields.iter().map(moved).collect(),
        }
    }

    /// `None` unless every bit of its fields is known.
    pub fn value(&self, argument_byte: &dyn Fn(usize) -> u8) -> Option<i128> {
        let fields: Vec<u64> =
            self.fields.iter().map(|bits| Bit::number(bits)).collect::<Option<_>>()?;
        Some(self.formula.value(&|field| fields[field], argument_byte, &mut Vec::new()))
    }
}

/// How a field of the outputs is made, whichever repetitions of the inputs' fields it takes.
pub struct Recipe {
    formula: Arc<Formula>,
    /// The number of each of its fields in the formula that it was taken from.
    pub fields: Vec<usize>,
    moved_bits: Option<Vec<Bit>>,
    width: usize,
}

impl Recipe {
    /// For the lowest `width` bits of `part`.
    pub fn new(whole: &Formula, part: Part, width: usize) -> Recipe {
        let (formula, fields) = whole.extract(part);
        Recipe { moved_bits: formula.moved_bits(width), formula: Arc::new(formula), fields, width }
    }
}

/// Those of a record.
#[derive(Default)]
pub struct Applications(pub IndexSet<Application>);

impl Applications {
    /// The bits of the output's field, where the recipe's `fields` have these bits of the input records.
    pub fn bits(
        &mut self,
        Recipe { formula, moved_bits, width, .. }: &Recipe,
        fields: &[&[usize]],
    ) -> Vec<Bit> {
        let mut bits = match moved_bits {
            Some(bits) => {
                let place = |bit: usize| {
                    Bit::of(fields[bit / Formula::MOST_BITS][bit % Formula::MOST_BITS])
                };
                bits.iter().map(|bit| bit.relocated(place)).collect_vec()
            }
            None => {
                let read = |node: &Node| match *node {
                    Node::Field { number, bits, .. } => {
                        Some(fields[number][..bits].iter().copied().map(Bit::of).collect())
                    }
                    _ => None,
                };
                let application = Application {
                    formula: formula.clone(),
                    fields: formula.nodes().filter_map(read).collect(),
                };
                let number = self.0.insert_full(application).0;
                (0..Formula::MOST_BITS).map(|place| Application::result(number, place)).collect()
            }
        };
        let is_signed = formula.range(formula.root()).is_signed();
        bits.resize(*width, if is_signed { bits[bits.len() - 1] } else { Bit::ZERO });
        bits
    }
}
