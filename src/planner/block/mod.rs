//! The search for one block: plans are taken through registers and packets, and the cheapest is checked.

mod finalists;
mod judge;

pub use finalists::{Findings, Selection, search, verify, viewpoints};
