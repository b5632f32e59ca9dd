//! The instructions that make one vector from operands whose bits need only move within their words.
//!
//! ```text
//! want     sign sign sign sign  x3 x2 x1 x0
//! terms    (operand >> 4) & 15             the bits that move together
//! ending   (that ^ 8) - 8                  what the terms leave to do
//! ```
//!
//! Every try is run on symbolic bits as it is built, so a method may be hopeful: what is wrong is dropped.

mod bench;
mod endings;
mod lookup;
mod merge;
mod terms;

use rustc_hash::FxHashMap;

use crate::bits::Octets;
use crate::isa::Machine;
use crate::stack::Graph;
pub use bench::Taste;
use bench::{Bench, Value};

/// Most vectors of a block are made alike, so answers are kept.
pub struct Arithmetic {
    machine: Machine,
    solved: FxHashMap<(Box<Octets>, Taste), Option<Graph>>,
}

impl Arithmetic {
    pub fn new(machine: Machine) -> Self {
        Arithmetic { machine, solved: FxHashMap::default() }
    }

    /// `None` if the machine lacks the instructions.
    pub fn solve(&mut self, want: &Octets, taste: Taste) -> Option<&Graph> {
        let solve = || {
            let mut bench = Bench::new(self.machine, taste);
            let best = cheapest(&mut bench, want)?;
            Some(Graph::new(bench.stack, vec![best.at]))
        };
        self.solved.entry((Box::new(*want), taste)).or_insert_with(solve).as_ref()
    }
}

fn cheapest(bench: &mut Bench, want: &Octets) -> Option<Value> {
    let mut best = lookup::value(bench, want).filter(|value| value.holds(want));
    for ending in endings::of(want, bench.len()) {
        for terms in terms::groupings(&ending.before, bench.len()) {
            let to_beat = best.as_ref().map_or(u32::MAX, |best| best.price);
            let value = merge::terms(bench, &terms, &ending.before, to_beat);
            let value = value.and_then(|value| ending.apply(bench, value));
            best = value.filter(|value| value.price < to_beat && value.holds(want)).or(best);
        }
    }
    best
}
