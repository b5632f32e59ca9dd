//! Functions of one field. The bits of their results are named as if they were more input.

use std::sync::Arc;

use super::{Bit, Gates, Octet, Truth};

/// Results are numbered from here on, each with room for its widest.
const FIRST_RESULT: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// The sum is as wide as the argument, and wraps.
    Offset(u32),
    /// It has an entry of so many bits for each value of the argument.
    Table { entries: Arc<[u16]>, bits: usize },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Application {
    pub function: Function,
    /// Lowest bit first. It may have results of earlier applications.
    pub argument: Vec<Bit>,
}

impl Application {
    /// Of a result.
    pub const MOST_BITS: usize = 32;

    /// The name of a bit of the result of application `number`.
    pub fn result(number: usize, place: usize) -> Bit {
        Bit::of(FIRST_RESULT + Application::MOST_BITS * number + place)
    }

    /// The application and the place that a bit's number stands for, unless it is one of the input.
    pub fn of_result(bit: usize) -> Option<(usize, usize)> {
        let past = bit.checked_sub(FIRST_RESULT)?;
        Some((past / Application::MOST_BITS, past % Application::MOST_BITS))
    }

    pub fn result_bits(&self) -> usize {
        match self.function {
            Function::Offset(_) => self.argument.len(),
            Function::Table { bits, .. } => bits,
        }
    }

    /// With each bit of its argument renamed.
    pub fn relocated(&self, place: impl Fn(usize) -> Bit) -> Application {
        let argument = self.argument.iter().map(|bit| bit.relocated(&place)).collect();
        Application { function: self.function.clone(), argument }
    }

    fn value(&self, gates: &mut Gates) -> Vec<Bit> {
        match &self.function {
            Function::Offset(addend) => {
                let subtrahend = |place: usize| Bit::known(addend.wrapping_neg() >> place & 1 == 1);
                gates.difference(self.argument.iter().copied().zip((0..).map(subtrahend)))
            }
            Function::Table { entries, bits } => {
                let mut index = Octet::known(0);
                index.0[..self.argument.len()].copy_from_slice(&self.argument);
                let column = |place: usize| {
                    Truth::from_fn(|row| entries[row % entries.len()] >> place & 1 == 1)
                };
                (0..*bits).map(|place| gates.gate(index, column(place))).collect()
            }
        }
    }
}

/// What each number stands for, once `applications` are worked out on the bits of an `input`.
pub fn evaluated<Input: Fn(usize) -> Bit>(
    applications: &[Application],
    input: Input,
    gates: &mut Gates,
) -> impl Fn(usize) -> Bit + use<Input> {
    let held = move |results: &[Vec<Bit>], bit: usize| match Application::of_result(bit) {
        Some((number, place)) => results[number][place],
        None => input(bit),
    };
    let mut results = Vec::new();
    for application in applications {
        results.push(application.relocated(|bit| held(&results, bit)).value(gates));
    }
    move |bit| held(&results, bit)
}
