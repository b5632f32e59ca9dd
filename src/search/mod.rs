//! Which strategies run, in what order and on which threads, and how the winner is chosen.

mod finalists;
mod options;
mod rounds;

pub use finalists::{Selection, finalists};
pub use options::Options;
