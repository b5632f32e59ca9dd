//! The types of fields, and the functions that a caller writes for them.

use std::fmt;
use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::floats::Format;
use super::{Range, extended};

/// What the bits of a field stand for. It displays as it is written after a colon: `u8`, `i24` or `f16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldType {
    bits: usize,
    is_signed: bool,
    pub(crate) format: Option<Format>,
}

impl FieldType {
    /// A whole number that is not negative.
    pub const fn unsigned(bits: usize) -> FieldType {
        FieldType { bits, is_signed: false, format: None }
    }

    /// A whole number in two's complement.
    pub const fn signed(bits: usize) -> FieldType {
        FieldType { bits, is_signed: true, format: None }
    }

    pub(crate) const fn float(format: Format) -> FieldType {
        FieldType { bits: format.bits() as usize, is_signed: false, format: Some(format) }
    }

    /// Its width.
    pub fn bits(self) -> usize {
        self.bits
    }

    /// Whether it is a whole number that may be negative.
    pub fn is_signed(self) -> bool {
        self.is_signed
    }

    /// For a float, that of its bits.
    pub(crate) fn range(self) -> Range {
        Range::of_bits(self.bits, self.is_signed)
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.format {
            Some(Format::BF16) => "bf",
            Some(_) => "f",
            None if self.is_signed => "i",
            None => "u",
        };
        write!(f, "{prefix}{}", self.bits)
    }
}

/// A function that the caller writes for whole vectors, such as `scaled = extern f16(i16, f16)`.
///
/// It must treat every lane alike. Its narrowest type is a vector, and one twice as wide is a pair, with the even lanes
/// in the low half.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct External {
    name: String,
    result: FieldType,
    parameters: Vec<FieldType>,
    /// Among those of its conversion.
    pub(crate) number: usize,
}

impl External {
    pub(crate) const MOST: usize = 8;
    /// Those of all its parameters.
    pub(crate) const MOST_VECTORS: usize = 6;

    /// Appends one to `all`. The error says why it cannot be had.
    pub(crate) fn declare(
        all: &mut Vec<External>,
        name: &str,
        result: FieldType,
        parameters: Vec<FieldType>,
    ) -> Result<External, String> {
        let own = External { name: name.into(), result, parameters, number: all.len() };
        if all.len() == External::MOST {
            return Err(format!("is past the limit of {} functions", External::MOST));
        } else if own.parameters.is_empty() {
            return Err("has no parameter".into());
        } else if let Some(odd) = own.types().find(|own| ![8, 16, 32].contains(&own.bits)) {
            return Err(format!("has the type `{odd}`, but an element has 8, 16 or 32 bits"));
        } else if let Some(wide) = own.types().find(|wide| wide.bits > 16 * own.narrowest()) {
            return Err(format!(
                "has the type `{wide}`, more than twice as wide as its narrowest; widen that one"
            ));
        } else if own.vectors().len() > External::MOST_VECTORS {
            return Err(format!(
                "takes {} vectors; the limit is {}",
                own.vectors().len(),
                External::MOST_VECTORS
            ));
        }
        all.push(own.clone());
        Ok(own)
    }

    /// That of the function in C.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// That of each lane of its result.
    pub fn result(&self) -> FieldType {
        self.result
    }

    /// Those of each lane of its operands.
    pub fn parameters(&self) -> &[FieldType] {
        &self.parameters
    }

    fn types(&self) -> impl Iterator<Item = FieldType> {
        self.parameters.iter().copied().chain([self.result])
    }

    /// In bytes.
    pub(crate) fn narrowest(&self) -> usize {
        self.types().map(|own| own.bits / 8).min().expect("a type")
    }

    pub(crate) fn is_a_pair(&self, own: FieldType) -> bool {
        own.bits > 8 * self.narrowest()
    }

    /// The vectors that a call takes, each as a parameter and a half of it. The pairs come first.
    pub(crate) fn vectors(&self) -> Vec<(usize, usize)> {
        let (pairs, singles): (Vec<_>, Vec<_>) =
            (0..self.parameters.len()).partition(|&at| self.is_a_pair(self.parameters[at]));
        pairs
            .into_iter()
            .cartesian_product(0..2)
            .chain(singles.into_iter().map(|at| (at, 0)))
            .collect()
    }

    /// Where the first vector of each parameter is among those, and whether it is a pair.
    pub(crate) fn places(&self) -> impl Iterator<Item = (usize, bool)> {
        let vectors = self.vectors();
        let place =
            move |at: usize| vectors.iter().position(|own| own.0 == at).expect("a vector for each");
        self.parameters.iter().enumerate().map(move |(at, &own)| (place(at), self.is_a_pair(own)))
    }

    /// A function that tells its operands apart, by which the checker stands in for the caller's.
    pub(crate) fn stand_in(&self, operands: impl Iterator<Item = u64>) -> i128 {
        let bits = operands
            .zip(&self.parameters)
            .map(|(operand, own)| operand << (64 - own.bits) >> (64 - own.bits));
        let hash = FxBuildHasher.hash_one((self.number, bits.collect_vec()));
        extended(fastrand::Rng::with_seed(hash).u64(..), self.result.bits, self.result.is_signed)
    }
}

impl fmt::Display for External {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = extern {}({})", self.name, self.result, self.parameters.iter().format(", "))
    }
}
