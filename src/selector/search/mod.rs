//! Which strategies run, in what order and on which threads, and how the winner is chosen.

mod contest;
mod finalists;
mod judge;
mod memo;
mod options;
mod shuffler;

pub use contest::Candidate;
pub use finalists::{Findings, Selection, judged, search, verify};
pub use options::Options;
pub use shuffler::{Contenders, Shuffler};
