//! Which strategies run, in what order and on which threads, and how the winner is chosen.

mod finalists;
mod options;
mod rounds;

#[cfg(any(test, feature = "internals"))]
pub use finalists::verify;
pub use finalists::{Selection, finalists};
pub use options::Options;
