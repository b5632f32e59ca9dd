//! The sizes that give a list of lanes its meaning, and their limits.

use super::{Lane, MAX_VECTORS};
use crate::error::{Result, invalid};

/// How the lanes of a [`Mask`](crate::Mask) are to be read. Sizes are checked when it is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Layout {
    pub(crate) vector_bytes: usize,
    pub(crate) element_bytes: Option<usize>,
    pub(crate) inputs: Option<usize>,
    pub(crate) zero_index: Option<i64>,
}

impl Default for Layout {
    fn default() -> Self {
        Layout { vector_bytes: 128, element_bytes: None, inputs: None, zero_index: None }
    }
}

impl Layout {
    /// 128-byte vectors of bytes, with as many inputs as the mask reaches.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the vector length: 128 or 64.
    pub fn vector_bytes(self, bytes: usize) -> Self {
        Layout { vector_bytes: bytes, ..self }
    }

    /// Sets the element size: 1, 2, 4 or 8. Unset, it is what a parsed text says, or else 1.
    pub fn element_bytes(self, bytes: usize) -> Self {
        Layout { element_bytes: Some(bytes), ..self }
    }

    /// Sets the number of input vectors: 1 to 256.
    pub fn inputs(self, vectors: usize) -> Self {
        Layout { inputs: Some(vectors), ..self }
    }

    /// Sets an index that stands for zero, as 0x80 does in some tables. In text it may be negative.
    pub fn zero_index(self, index: i64) -> Self {
        Layout { zero_index: Some(index), ..self }
    }

    /// For lanes in which the zeros are already marked.
    pub(crate) fn without_zero_index(self) -> Self {
        Layout { zero_index: None, ..self }
    }

    /// What `index` means as lane `at`.
    pub(crate) fn lane(self, at: usize, index: i64) -> Result<Lane> {
        match usize::try_from(index) {
            _ if Some(index) == self.zero_index => Ok(Lane::Zero),
            Ok(index) => Ok(Lane::Index(index)),
            Err(_) if index == -1 => Ok(Lane::Any),
            Err(_) => {
                invalid!("lane {at} is {index}; an index is 0 or more, or -1 for a don't-care")
            }
        }
    }

    pub(crate) fn validate(self) -> Result<()> {
        if !matches!(self.vector_bytes, 64 | 128) {
            invalid!("vectors of {} bytes; allowed are 128 and 64", self.vector_bytes);
        }
        if let Some(bytes) = self.element_bytes.filter(|bytes| !matches!(bytes, 1 | 2 | 4 | 8)) {
            invalid!("elements of {bytes} bytes; allowed are 1, 2, 4 and 8");
        }
        if let Some(inputs) = self.inputs.filter(|inputs| !(1..=MAX_VECTORS).contains(inputs)) {
            invalid!("{inputs} input vectors; the limit is 1 to {MAX_VECTORS}");
        }
        Ok(())
    }

    pub(crate) fn lanes_per_vector(self) -> usize {
        self.vector_bytes / self.element_bytes.unwrap_or(1)
    }

    /// Every bit of an element.
    pub(crate) fn element_mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.element_bytes.unwrap_or(1))
    }

    pub(crate) fn unfit_fill(self, at: usize, value: impl std::fmt::Display) -> String {
        let (most, bits) = (self.element_mask(), 8 * self.element_bytes.unwrap_or(1));
        format!(
            "lane {at} is fill({value}); an element of {bits} bits holds -{} to {most}",
            most / 2 + 1
        )
    }

    pub(crate) fn max_lanes(self) -> usize {
        MAX_VECTORS * self.lanes_per_vector()
    }

    pub(crate) fn too_many_lanes(self) -> String {
        let most = self.max_lanes();
        format!("the mask is past the limit of {MAX_VECTORS} output vectors ({most} lanes)")
    }

    /// How many elements the inputs may have.
    pub(crate) fn indices(self) -> usize {
        self.inputs.unwrap_or(MAX_VECTORS) * self.lanes_per_vector()
    }

    pub(crate) fn out_of_range(self, at: usize, index: impl std::fmt::Display) -> String {
        let (inputs, last) = (self.inputs.unwrap_or(MAX_VECTORS), self.indices() - 1);
        let limit = if self.inputs.is_some() { "" } else { "the limit of " };
        let plural = if inputs == 1 { "" } else { "s" };
        format!(
            "lane {at} is {index}; with {limit}{inputs} input vector{plural}, an index is 0 to {last}"
        )
    }
}
