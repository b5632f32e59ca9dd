//! Which strategies run, in what order and on which threads, and how the winner is chosen.

mod contest;
mod finalists;
mod judge;
mod memo;
mod options;

#[cfg(any(test, feature = "internals"))]
pub use finalists::verify;
pub use finalists::{Findings, Selection, search};
pub use options::Options;
