//! What is wanted: masks and conversions, and the symbolic bytes and bits in which they are stated.

pub mod array_order;
pub mod bits;
pub mod bytes;
pub mod conversion;
pub mod formula;
pub mod job;
pub mod mask;
pub mod pattern;
