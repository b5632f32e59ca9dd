//! What applies to every goal, and is rarely the cheapest.

mod split;

use super::Strategy;

pub const STRATEGIES: &[Strategy] = &[Strategy::new("split", split::run)];
