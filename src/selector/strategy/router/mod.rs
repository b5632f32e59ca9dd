//! Strategies that need no structure: an algorithm finds a way for every byte.

mod benes;
mod butterfly;
mod lookup;
mod sorting;

use super::Strategy;

pub const STRATEGIES: &[Strategy] = &[
    Strategy::new("benes", benes::run),
    Strategy::new("sorting", sorting::run),
    Strategy::new("lookup", lookup::run),
    Strategy::new("butterfly", butterfly::run),
];
