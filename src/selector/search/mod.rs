//! Which strategies run, in what order and on which threads.

mod chain;
mod contest;
mod ladder;
mod memo;
mod shuffler;

pub use chain::Chain;
pub use contest::Candidate;
pub use ladder::{LOOP_OBJECTIVES, Planner, Plans, Reports, Strategies, climb};
pub use shuffler::Shuffler;
