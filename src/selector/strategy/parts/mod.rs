//! Strategies for a goal that is not all of a piece. Only those that span parts follow them.

mod concats;
mod couples;

use super::Strategy;

pub const STRATEGIES: &[Strategy] =
    &[Strategy::new("concats", concats::run), Strategy::new("couples", couples::run)];
