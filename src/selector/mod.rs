//! From what one block wants to a [`Sequence`](sequence::Sequence) of instructions.
//!
//! ```text
//! goal ─ search ─▶ plan ─▶ sequence
//!         │  ▲
//!         ▼  │
//!       strategy, on a stack ─▶ matching ─▶ route
//! ```

pub mod fields;
pub mod goal;
pub mod matching;
pub mod plan;
pub mod route;
pub mod search;
pub mod sequence;
pub mod stack;
pub mod strategy;
