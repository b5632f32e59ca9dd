//! Pieces of plans that several strategies use.

pub mod groups;
pub mod halving;
pub mod lanewise;
pub mod matches;
pub mod shuffles;
