//! Strategies that match a goal outright, in well under a microsecond if they do not apply.

mod contracting;
mod delta;
mod expanding;
mod funnels;
mod pairs;
mod shifts;
mod shuffs1;
mod vlut;
mod vmuxp;
mod vmuxs;

use super::Strategy;

pub const STRATEGIES: &[Strategy] = &[
    Strategy::new("vmuxs", vmuxs::run),
    Strategy::new("vmuxp", vmuxp::run),
    Strategy::new("contracting", contracting::run),
    Strategy::new("expanding", expanding::run),
    Strategy::new("shifts", shifts::run),
    Strategy::new("funnels", funnels::run),
    Strategy::new("shuffs1", shuffs1::run),
    Strategy::new("pairs", pairs::run),
    Strategy::new("delta", delta::run),
    Strategy::new("vlut", vlut::run),
];
