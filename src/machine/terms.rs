//! Names for the bits of numbers that are worked out from one record and the arguments.
//!
//! ```text
//! vavg of bytes 0 and 1 of record 5       shape 0: vavg(byte 0, byte 1)       term 0: shape 0 in record 5
//! the same of record 6                                                        term 1: shape 0 in record 6
//! byte 0 of record 5, and of record 6     garbage
//! ```
//!
//! A function has thousands of terms and few shapes, so the checker can afford to work each shape out.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Op;
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::{Application, External, Formula};

/// The bits of the argument bytes are numbered from here on, and then those of terms, or of shapes.
const FIRST_ARGUMENT: usize = 1 << 23;
const FIRST_TERM: usize = 1 << 24;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    /// One element of a [numeric](Op::numeric) instruction.
    Element(Op),
    /// An entry of one of the [tables](Terms::table), ORed into the second operand. The first is the index; one that the
    /// table does not reach from `first` gives zero.
    LookUp {
        table: usize,
        first: usize,
    },
    /// One lane of the caller's function with this number.
    Call(usize),
    Formula(Arc<Formula>),
}

/// Its operands are bits of record 0, of the arguments, or of earlier shapes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub function: Function,
    pub operands: Vec<Vec<Bit>>,
}

/// What a bit of a shape's operand belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    RecordByte(usize),
    ArgumentByte(usize),
    Shape(usize),
}

impl Source {
    /// With the bit's place there; `None` for a constant.
    pub fn of(bit: Bit) -> Option<(Source, usize)> {
        Some(match bit.upright().origin()? {
            number @ ..FIRST_ARGUMENT => (Source::RecordByte(number / 8), number % 8),
            number @ ..FIRST_TERM => {
                (Source::ArgumentByte((number - FIRST_ARGUMENT) / 8), number % 8)
            }
            number => (
                Source::Shape((number - FIRST_TERM) / Formula::MOST_BITS),
                number % Formula::MOST_BITS,
            ),
        })
    }
}

/// The bits of a result: so many have names, and the others are garbage.
#[derive(Clone, Copy)]
pub struct Named {
    term: usize,
    bits: usize,
}

impl Named {
    const GARBAGE: Named = Named { term: 0, bits: 0 };

    pub fn bit(self, place: usize) -> Bit {
        if place < self.bits {
            Bit::of(FIRST_TERM + Formula::MOST_BITS * self.term + place)
        } else {
            Bit::ANY
        }
    }
}

/// That a bit of the code is the bit that is wanted, in any record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim {
    pub have: Bit,
    pub want: Bit,
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Those of the input records together, by which input bits are numbered. Without it nothing gets a name.
    record_bits: Option<usize>,
    pub externals: Vec<External>,
    pub shapes: IndexSet<Shape, FxBuildHasher>,
    /// The bits of each entry.
    pub tables: IndexSet<Vec<Vec<Bit>>, FxBuildHasher>,
    /// A shape, and a record unless it reads none.
    terms: IndexSet<(u32, Option<u32>), FxBuildHasher>,
    claims: IndexSet<Claim, FxBuildHasher>,
    claims_taken: usize,
}

impl Terms {
    /// Only formulas need names.
    pub fn of(conversion: &Conversion) -> Terms {
        let record_bits =
            (!conversion.applications.is_empty()).then(|| 8 * conversion.input_bytes());
        Terms { record_bits, externals: conversion.externals().into(), ..Terms::default() }
    }

    pub fn gives_names(&self) -> bool {
        self.record_bits.is_some()
    }

    pub fn argument_byte(number: usize) -> Octet {
        Octet::of(FIRST_ARGUMENT / 8 + number)
    }

    pub fn table(&mut self, entries: Vec<Vec<Bit>>) -> usize {
        self.tables.insert_full(entries).0
    }

    /// The bit as an operand of a shape, and its record. It is not garbage.
    fn split(&self, bit: Bit, record_bits: usize) -> (Bit, Option<u32>) {
        let (number, record) = match bit.upright().origin() {
            Some(number @ ..FIRST_ARGUMENT) => {
                (number % record_bits, Some((number / record_bits) as u32))
            }
            Some(number @ FIRST_TERM..) => {
                let (shape, record) = self.terms[(number - FIRST_TERM) / Formula::MOST_BITS];
                (
                    FIRST_TERM + Formula::MOST_BITS * shape as usize + number % Formula::MOST_BITS,
                    record,
                )
            }
            _ => return (bit, None),
        };
        (bit.relocated(|_| Bit::of(number)), record)
    }

    /// Garbage, or a second record, spoils all of a result; but if it `is_modular`, only from that bit up.
    pub fn name(
        &mut self,
        function: Function,
        mut operands: Vec<Vec<Bit>>,
        is_modular: bool,
    ) -> Named {
        let Some(record_bits) = self.record_bits else { return Named::GARBAGE };
        let (mut record, mut bits) = (None, Formula::MOST_BITS);
        for place in 0..operands.iter().map(Vec::len).max().unwrap_or(0) {
            for bit in operands.iter_mut().filter_map(|operand| operand.get_mut(place)) {
                let (own, its_record) = self.split(*bit, record_bits);
                record = record.or(its_record);
                let is_sound = own != Bit::ANY && its_record.is_none_or(|its| Some(its) == record);
                if !is_sound && (!is_modular || place == 0) {
                    return Named::GARBAGE;
                }
                *bit = if is_sound { own } else { Bit::ZERO };
                bits = if is_sound { bits } else { bits.min(place) };
            }
        }
        let shape = self.shapes.insert_full(Shape { function, operands }).0;
        Named { term: self.terms.insert_full((shape as u32, record)).0, bits }
    }

    /// The bits of what a formula gives.
    pub fn of_application(&mut self, application: Application) -> Vec<Bit> {
        match (!application.formula.is_open()).then(|| application.value(&|_| 0)).flatten() {
            Some(value) => Bit::all_of(value, Formula::MOST_BITS),
            None => {
                let named =
                    self.name(Function::Formula(application.formula), application.fields, false);
                (0..Formula::MOST_BITS).map(|place| named.bit(place)).collect()
            }
        }
    }

    /// Whether `have` may be `want`. If that is not plain, it becomes a claim.
    pub fn may_satisfy(&mut self, have: Bit, want: Bit) -> bool {
        let Some(record_bits) =
            self.record_bits.filter(|_| have != Bit::ANY && !have.satisfies(want))
        else {
            return have.satisfies(want);
        };
        let [(have, had_in), (want, wanted_in)] =
            [have, want].map(|bit| self.split(bit, record_bits));
        let may = matches!(Source::of(want), Some((Source::Shape(_), _)))
            && (had_in.is_none() || had_in == wanted_in);
        self.claims.extend(may.then_some(Claim { have, want }));
        may
    }

    /// Those that have been made since the last time.
    pub fn take_claims(&mut self) -> Vec<Claim> {
        let first = std::mem::replace(&mut self.claims_taken, self.claims.len());
        self.claims[first..].iter().copied().collect()
    }
}
