//! Strategies that plan a whole goal with a routing algorithm.

pub mod benes;
pub mod butterfly;
pub mod lookup;
pub mod mux_first;
pub mod mux_last;
pub mod perfect;
