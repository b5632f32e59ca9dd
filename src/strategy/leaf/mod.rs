//! Strategies that match a goal outright.

pub mod contracting;
pub mod expanding;
pub mod funnels;
pub mod shifts;
pub mod shuffs1;
pub mod vmuxp;
pub mod vmuxs;
