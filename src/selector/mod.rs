//! From what one block wants to a [`Sequence`](crate::sequence::Sequence) of instructions.
//!
//! ```text
//! goal ─ search ─▶ plan ─ materialize ─▶ sequence
//!         │  ▲
//!         ▼  │
//!       strategy, on a stack ─▶ matching ─▶ route
//! ```

pub mod conversions;
pub mod fields;
pub mod formulas;
pub mod goal;
pub mod matching;
pub mod materialize;
pub mod plan;
pub mod route;
pub mod search;
pub mod stack;
pub mod strategy;
