//! A shuffle as the strategies see it: in canonical form, with its facts worked out once.

mod bound;
mod canonical;
mod index_bits;
mod parts;
pub mod records;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use crate::machine::Machine;
use crate::selector::matching::{Match, Moves};
use crate::shuffle::bytes::{self, Byte, LaneSet, Vector};
pub use canonical::{Canonical, Numbering};
pub use index_bits::{IndexBits, LaneFit, Origin};
pub use parts::Parts;

/// Wanted vectors over sources numbered from 0, each of which is read.
pub struct Goal {
    pub len: usize,
    pub sources: usize,
    pub wants: Vec<Vector>,
    /// The sources that each want reads, in order.
    pub reads: Vec<Vec<usize>>,
    /// Whether any zero or fill is wanted.
    pub has_constants: bool,
    pub parts: Parts,
    /// No sequence has fewer ops.
    pub lower_bound: u32,
    index_bits: OnceLock<Option<IndexBits>>,
    moves: OnceLock<Vec<Match>>,
}

impl Goal {
    pub fn new(canonical: Canonical, machine: &Machine) -> Goal {
        let Canonical { wants, reads } = canonical;
        let sources = reads.iter().flatten().max().map_or(0, |last| last + 1);
        let parts = Parts::of(&wants, &reads, sources, machine.len);
        Goal {
            len: machine.len,
            sources,
            has_constants: wants.iter().any(|want| bytes::has(want, Byte::is_constant)),
            lower_bound: bound::lower_bound(&wants, &reads, &parts, machine),
            wants,
            reads,
            parts,
            index_bits: OnceLock::new(),
            moves: OnceLock::new(),
        }
    }

    /// The only want, if there is one.
    pub fn single(&self) -> Option<&Vector> {
        if let [want] = &self.wants[..] { Some(want) } else { None }
    }

    pub fn pair(&self) -> Option<[&Vector; 2]> {
        if let [low, high] = &self.wants[..] { Some([low, high]) } else { None }
    }

    /// How many `(output, source)` pairs have a byte between them.
    pub fn links(&self) -> usize {
        self.reads.iter().map(Vec::len).sum()
    }

    /// The lanes of `source` that any want reads.
    pub fn lanes_read(&self, source: usize) -> LaneSet {
        self.wants
            .iter()
            .fold(LaneSet::default(), |lanes, want| lanes | bytes::lanes_read(want, source))
    }

    /// Every instruction with a scalar control or none that gives the whole goal.
    pub fn moves(&self) -> &[Match] {
        self.moves.get_or_init(|| match &self.wants[..] {
            [want] if self.lower_bound == 1 => Moves::of(self.len).matches(want).collect(),
            [low, high] if self.lower_bound == 1 => {
                Moves::of(self.len).pair_matches([low, high]).collect()
            }
            _ => Vec::new(),
        })
    }

    /// How it rearranges the bits of a byte's index, if that is all it does.
    pub fn index_bits(&self) -> Option<&IndexBits> {
        self.index_bits.get_or_init(|| IndexBits::of(&self.wants, self.len)).as_ref()
    }
}
