//! The strategies, one to a file, and the list in which they compete.
//!
//! A strategy gets an [`Attempt`] and offers plans to it. It never recurses: smaller goals go
//! back to the search, through the draft of its plan.

mod attempt;
mod compose;
mod goal;
mod lanewise;
mod leaf;
mod planner;
mod reducer;

pub use attempt::{Attempt, Effort, Limits, Request, Solver};
pub use goal::Goal;

/// When a strategy runs. Each round starts with what the earlier ones found as its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    /// Matches the goal outright, in well under a microsecond if it does not apply.
    Leaf,
    /// Takes a goal of independent parts apart. Only strategies that span parts follow it.
    Parts,
    /// Handles all outputs together.
    Planner,
    /// Leaves smaller goals to the search.
    Reducer,
    /// Applies to every goal, and is rarely the cheapest.
    Fallback,
    /// Searches for something shorter than what has been found.
    Search,
}

pub struct Strategy {
    pub name: &'static str,
    pub round: Round,
    /// Whether it can gain by putting independent parts through one pair instruction.
    pub spans_parts: bool,
    /// `None` if it gives up; what it has offered by then still counts.
    pub run: fn(&Attempt) -> Option<()>,
}

const fn entry(name: &'static str, round: Round, run: fn(&Attempt) -> Option<()>) -> Strategy {
    Strategy { name, round, spans_parts: false, run }
}

const fn spanning_parts(strategy: Strategy) -> Strategy {
    Strategy { spans_parts: true, ..strategy }
}

/// In order of rounds. Among plans of equal cost, the earlier entry wins.
pub static STRATEGIES: &[Strategy] = &[
    entry("vmuxs", Round::Leaf, leaf::vmuxs::run),
    entry("vmuxp", Round::Leaf, leaf::vmuxp::run),
    entry("contracting", Round::Leaf, leaf::contracting::run),
    entry("expanding", Round::Leaf, leaf::expanding::run),
    entry("shifts", Round::Leaf, leaf::shifts::run),
    entry("funnels", Round::Leaf, leaf::funnels::run),
    entry("shuffs1", Round::Leaf, leaf::shuffs1::run),
    entry("shuffs2", Round::Leaf, reducer::shuffs2::in_one),
    entry("shuffp1", Round::Leaf, reducer::shuffp1::in_one),
    entry("butterfly", Round::Leaf, planner::butterfly::in_one),
    entry("lookup", Round::Leaf, planner::lookup::in_one),
    entry("concats", Round::Parts, reducer::concats::run),
    spanning_parts(entry("perfect", Round::Planner, planner::perfect::run)),
    entry("mux_first", Round::Planner, planner::mux_first::run),
    entry("mux_last", Round::Planner, planner::mux_last::simple),
    entry("benes", Round::Planner, planner::benes::run),
    entry("zeroing", Round::Planner, reducer::zeroing::run),
    entry("lookup", Round::Reducer, planner::lookup::run),
    entry("packs", Round::Reducer, reducer::packs::run),
    entry("butterfly", Round::Reducer, planner::butterfly::run),
    entry("factor", Round::Reducer, reducer::factor::run),
    entry("stagger", Round::Reducer, reducer::stagger::run),
    entry("mux_last", Round::Reducer, planner::mux_last::run),
    entry("packp", Round::Reducer, reducer::packp::run),
    entry("shuffs2", Round::Reducer, reducer::shuffs2::run),
    entry("shuffp1", Round::Reducer, reducer::shuffp1::run),
    entry("shuffp2", Round::Reducer, reducer::shuffp2::run),
    entry("split", Round::Fallback, reducer::split::run),
    spanning_parts(entry("compose", Round::Search, compose::run)),
];
