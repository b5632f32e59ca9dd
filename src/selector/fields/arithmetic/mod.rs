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

use crate::machine::Machine;
use crate::selector::stack::Graph;
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets};
pub use bench::Taste;
use bench::{Bench, Value};

const LONGEST_QUICK_PERIOD: usize = 32;

/// Most vectors of a block are made alike, so answers are kept.
pub struct Arithmetic {
    pub machine: Machine,
    solved: FxHashMap<(Vec<Octet>, Taste), Option<Graph>>,
}

impl Arithmetic {
    pub fn new(machine: Machine) -> Self {
        Arithmetic { machine, solved: FxHashMap::default() }
    }

    /// `None` if the machine lacks the instructions.
    pub fn solve(&mut self, want: &Octets, taste: Taste) -> Option<&Graph> {
        let (period, want) = self.with_its_period(want)?;
        let solve = || {
            let mut bench = Bench::new(self.machine, taste, period);
            let best = cheapest(&mut bench, &want)?;
            Some(Graph::new(bench.stack, vec![best.at]))
        };
        self.solved.entry((want[..period].to_vec(), taste)).or_insert_with(solve).as_ref()
    }

    /// Whether it hardly repeats, and so is slow to solve and unlike any other.
    pub fn is_irregular(&self, want: &Octets) -> bool {
        folded(want, LONGEST_QUICK_PERIOD).is_none()
    }

    fn with_its_period(&self, want: &Octets) -> Option<(usize, Octets)> {
        let mut periods = (2..=self.machine.len.ilog2()).map(|power| 1 << power);
        periods.find_map(|period| Some((period, folded(want, period)?)))
    }
}

/// The first `period` bytes of `want`, if the others that matter repeat them.
fn folded(want: &Octets, period: usize) -> Option<Octets> {
    let mut first = ANY_OCTETS;
    for (lane, octet) in want.iter().enumerate().filter(|(_, octet)| **octet != Octet::ANY) {
        let octet = octet.relocated(|bit| Bit::of(bit - 8 * (lane - lane % period)));
        (first[lane % period] == Octet::ANY || first[lane % period] == octet).then_some(())?;
        first[lane % period] = octet;
    }
    Some(first)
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
