//! Conversions whose fields are not whole bytes: a layer above masks.
//!
//! ```text
//! inputs ─ byte shuffle ─▶ operands ─ arithmetic within words ─▶ results ─ byte shuffle ─▶ outputs
//! ```
//!
//! A `lowering` says which operands and results there are. The search solves its two shuffles, and
//! `arithmetic` finds the shifts, masks and merges between them. Lowerings compete on the whole.
//! Offsets, inversions and tables are `functions`, which stand between two such moves.

mod arithmetic;
mod between;
mod contest;
mod functions;
mod lowered;
mod lowering;
mod stages;
#[cfg(test)]
mod tests;
mod widening;

use crate::effort::Effort;
use crate::machine::Machine;
use crate::machine::cost::Objective;
use crate::options::Options;
use crate::selector::goal::Numbering;
use crate::selector::search::{Planner, Plans, Strategies};
use crate::shuffle::bits::{Bit, Octet, Octets, VECTOR_BITS, as_bytes, bit};
use crate::shuffle::conversion::{Block, Conversion};
pub use between::{Between, Shuffles};
use contest::Contest;
pub use stages::Stages;

/// The planner for one block of `conversion`, whose plans are to suit `objectives`.
pub fn planner(
    conversion: &Conversion,
    objectives: &[Objective],
    options: &Options,
    machine: Machine,
) -> Box<dyn Planner> {
    if let Some(mask) = conversion.block() {
        return Box::new(Strategies::new(&mask.wants(), objectives, machine, options.parallel));
    }
    let inputs = conversion.whole_bytes.inputs();
    let contest = Contest::new(conversion.sizes().collect(), options, machine);
    Box::new(Lowerings {
        contest,
        inputs,
        block: conversion.block_of_bits(),
        objectives: objectives.to_vec(),
    })
}

struct Lowerings {
    contest: Contest,
    inputs: usize,
    block: Block,
    objectives: Vec<Objective>,
}

impl Planner for Lowerings {
    fn numbering(&self) -> Numbering {
        Numbering {
            sources: (0..self.inputs).collect(),
            outputs: (0..self.block.wants.len()).collect(),
        }
    }

    fn lower_bound(&self) -> u32 {
        lower_bound(&self.block.wants)
    }

    /// They have few ops or few cycles, and stand for every objective.
    fn plans(&mut self, effort: Effort) -> Plans {
        self.contest.effort = effort;
        let blocks = [Some(self.block.clone()), with_spare_bits_cleared(&self.block)];
        let plans = |block| functions::plans(&mut self.contest, self.inputs, &block);
        let candidates: Vec<_> = blocks.into_iter().flatten().flat_map(plans).collect();
        self.objectives.iter().map(|&objective| (objective, candidates.clone())).collect()
    }
}

/// `None` if no byte is partly a hole. Such bytes are lowered otherwise than full ones, not always better.
fn with_spare_bits_cleared(block: &Block) -> Option<Block> {
    let mut cleared = block.clone();
    let wanted = cleared.wants.iter_mut().flatten().filter(|octet| **octet != Octet::ANY);
    let spare = wanted.flat_map(|octet| &mut octet.0).filter(|bit| **bit == Bit::ANY);
    spare.for_each(|bit| *bit = Bit::ZERO);
    (cleared.wants != block.wants).then_some(cleared)
}

/// An instruction makes at most two vectors, and no vector serves two outputs that clash.
fn lower_bound(wants: &[Octets]) -> u32 {
    let clash = |a: &Octets, b: &Octets| {
        (0..VECTOR_BITS)
            .any(|at| !bit(a, at).satisfies(bit(b, at)) && !bit(b, at).satisfies(bit(a, at)))
    };
    let mut computed: Vec<&Octets> = Vec::new();
    for want in wants.iter().filter(|want| as_bytes(want).is_none()) {
        if computed.iter().all(|other| clash(other, want)) {
            computed.push(want);
        }
    }
    computed.len().div_ceil(2) as u32
}
