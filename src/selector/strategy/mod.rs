//! The strategies, one to a file. Each folder is a round, and its `mod.rs` lists its strategies.
//!
//! A strategy gets an [`Attempt`] and offers plans to it. It never recurses: smaller goals go
//! back to the search, through the draft of its plan.

mod attempt;
mod budget;
mod compose;
mod draft;
mod fallback;
mod leaf;
mod parts;
mod planner;
mod reducer;
mod router;
mod shared;

pub use attempt::{Attempt, Bar, Context, Outcome, Report, Stop};
use attempt::{OrStop, applies};
pub use budget::Budget;
pub use draft::{Answer, GoalId, Interned, Request, Solver};

/// When a strategy runs. Each round starts with what the earlier ones found as its bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Round {
    Leaf,
    Parts,
    Planner,
    Router,
    Reducer,
    Fallback,
    Compose,
}

pub struct Strategy {
    pub name: &'static str,
    /// Whether it can gain by putting independent parts through one pair instruction.
    pub spans_parts: bool,
    /// What it has offered counts even if it then stops.
    pub run: fn(&Attempt) -> Outcome,
}

impl Strategy {
    const fn new(name: &'static str, run: fn(&Attempt) -> Outcome) -> Strategy {
        Strategy { name, spans_parts: false, run }
    }

    const fn spanning_parts(self) -> Strategy {
        Strategy { spans_parts: true, ..self }
    }
}

/// In order. Among plans of equal cost, that of the earlier strategy wins.
pub static ROUNDS: [(Round, &[Strategy]); 7] = [
    (Round::Leaf, leaf::STRATEGIES),
    (Round::Parts, parts::STRATEGIES),
    (Round::Planner, planner::STRATEGIES),
    (Round::Router, router::STRATEGIES),
    (Round::Reducer, reducer::STRATEGIES),
    (Round::Fallback, fallback::STRATEGIES),
    (Round::Compose, compose::STRATEGIES),
];

pub fn all() -> impl Iterator<Item = &'static Strategy> {
    ROUNDS.iter().flat_map(|(_, strategies)| *strategies)
}
