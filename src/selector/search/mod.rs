//! Which strategies run, in what order and on which threads, and how the winner is chosen.

mod contest;
mod finalists;
mod judge;
mod ladder;
mod loops;
mod memo;
mod options;
mod shuffler;
mod tiles;

pub use contest::Candidate;
pub use finalists::{Findings, Selection, search, verify, viewpoints};
pub use ladder::{Planner, Plans, Reports, Strategies};
pub use loops::{LOOP_OBJECTIVES, Winner, quickest_loops};
pub use options::Options;
pub use shuffler::Shuffler;
pub use tiles::{Contender, TilePlanner};
