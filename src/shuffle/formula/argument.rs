//! What a conversion is given at run time, beside its arrays.
//!
//! A block gets its arguments as vectors: a number in every word of one, and a table as its bytes in as many
//! as it takes. End to end, those are the *argument bytes*, from which a formula reads.

use std::ops::RangeInclusive;

use super::{Node, Range, Table};

/// A number or a table that a function is given at run time, such as `z = u8` or `t = u8[256]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    name: String,
    /// That of the number, or of each entry.
    pub(crate) range: Range,
    entries: Option<usize>,
    /// Among the argument bytes.
    pub(crate) start: usize,
}

impl Argument {
    pub(crate) const MOST: usize = 16;

    /// Appends one to `all`. The error says why it cannot be had.
    pub(crate) fn declare(
        all: &mut Vec<Argument>,
        name: &str,
        range: Range,
        entries: Option<usize>,
        vector_bytes: usize,
    ) -> Result<Argument, String> {
        let is_a_type = |bits| range == Range::of_bits(bits, range.is_signed());
        if all.len() == Argument::MOST {
            return Err(format!("is past the limit of {} arguments", Argument::MOST));
        } else if range.low > range.high {
            return Err("has an empty range".into());
        } else if range.bits() > 32 {
            return Err(format!("is {range}, but an argument has at most 32 bits"));
        } else if entries.is_some() && ![8, 16, 32].into_iter().any(is_a_type) {
            return Err("is a table, whose entries must have 8, 16 or 32 bits".into());
        } else if entries.is_some_and(|count| !(1..=Table::MOST_ENTRIES).contains(&count)) {
            return Err(format!("must have 1 to {} entries", Table::MOST_ENTRIES));
        }
        let start = all.last().map_or(0, |last| last.end().next_multiple_of(vector_bytes));
        let argument = Argument { name: name.into(), range, entries, start };
        all.push(argument.clone());
        Ok(argument)
    }

    /// As it was written.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values that the number may have, or each entry of the table.
    pub fn values(&self) -> RangeInclusive<i64> {
        self.range.low as i64..=self.range.high as i64
    }

    /// How many entries it has, if it is a table.
    pub fn entries(&self) -> Option<usize> {
        self.entries
    }

    /// Those of an entry; or 4, for a number.
    pub fn element_bytes(&self) -> usize {
        self.entries.map_or(4, |_| self.range.bits() / 8)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.element_bytes() * self.entries.unwrap_or(1)
    }

    pub(crate) fn end(&self) -> usize {
        self.start + self.bytes()
    }

    /// The number, if it is one.
    pub(crate) fn node(&self) -> Node {
        Node::Argument { start: self.start, range: self.range }
    }

    pub(crate) fn table(&self) -> Option<Table> {
        self.entries.map(|count| Table::Given { start: self.start, count, range: self.range })
    }

    /// Which of the argument bytes each lane of its vectors holds, if any.
    pub(crate) fn lanes(&self, vector_bytes: usize) -> impl Iterator<Item = Option<usize>> {
        (0..self.bytes().next_multiple_of(vector_bytes)).map(|at| match self.entries {
            None => Some(self.start + at % 4),
            Some(_) => (at < self.bytes()).then_some(self.start + at),
        })
    }
}
