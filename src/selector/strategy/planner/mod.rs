//! Strategies that see a structure over all the outputs together. What they leave to the search is
//! simpler, and mostly one instruction for each vector.

mod filling;
mod gaps;
mod mux_first;
mod mux_last;
mod perfect;
mod window;

use super::Strategy;

pub const STRATEGIES: &[Strategy] = &[
    Strategy::new("perfect", perfect::run).spanning_parts(),
    Strategy::new("window", window::run),
    Strategy::new("mux_first", mux_first::run),
    Strategy::new("mux_last", mux_last::run),
    Strategy::new("gaps", gaps::run),
    Strategy::new("filling", filling::run),
];
