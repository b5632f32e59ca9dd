//! Conversions whose fields are not whole bytes: a layer above masks.
//!
//! ```text
//! inputs ─ byte shuffle ─▶ operands ─ arithmetic within words ─▶ results ─ byte shuffle ─▶ outputs
//! ```
//!
//! A `lowering` says which operands and results there are. The search solves its two shuffles, and
//! `arithmetic` finds the shifts, masks and merges between them. Lowerings compete on the whole.
//! A bit that is wanted inverted takes an `inversion` before the move, or after it.

mod arithmetic;
mod contest;
mod inversion;
mod lowered;
mod lowering;
#[cfg(test)]
mod tests;
mod widening;

use itertools::Itertools;

use crate::effort::Effort;
use crate::machine::Machine;
use crate::machine::cost::{Cost, Objective};
use crate::options::Options;
use crate::selector::goal::Numbering;
use crate::selector::plan::{Plan, Traffic};
use crate::selector::search::{Candidate, Planner, Plans};
use crate::shuffle::bits::{Bit, Octet, Octets, VECTOR_BITS, as_bytes, bit};
use crate::shuffle::conversion::Conversion;
pub use contest::Contest;

/// The planner for a block whose bits only move.
pub struct Lowerings {
    contest: Contest,
    inputs: usize,
    wants: Vec<Octets>,
    objectives: Vec<Objective>,
}

impl Lowerings {
    pub fn new(
        conversion: &Conversion,
        objectives: &[Objective],
        options: &Options,
        machine: Machine,
    ) -> Lowerings {
        Lowerings {
            contest: Contest::new(conversion.sizes().collect(), options, machine),
            inputs: conversion.whole_bytes.inputs(),
            wants: conversion.block_of_bits(),
            objectives: objectives.to_vec(),
        }
    }
}

impl Planner for Lowerings {
    fn numbering(&self) -> Numbering {
        Numbering { sources: (0..self.inputs).collect(), outputs: (0..self.wants.len()).collect() }
    }

    fn lower_bound(&self) -> u32 {
        lower_bound(&self.wants)
    }

    /// They have few ops or few cycles, and stand for every objective.
    fn plans(&mut self, effort: Effort) -> Plans {
        self.contest.effort = effort;
        let candidates = self.contest.moves(self.inputs, &self.wants);
        self.objectives.iter().map(|&objective| (objective, candidates.clone())).collect()
    }
}

impl Contest {
    /// `wants` name bits of so many `inputs`, or their complements.
    pub fn moves(&mut self, inputs: usize, wants: &[Octets]) -> Vec<Candidate> {
        let cleared = with_spare_bits_cleared(wants);
        [Some(wants), cleared.as_deref()]
            .into_iter()
            .flatten()
            .flat_map(|wants| inversion::plans(self, inputs, wants))
            .collect()
    }
}

/// Those with the fewest ops, the quickest loop, and the most of the permute unit left for other work.
pub fn leaders(candidates: &[Candidate]) -> Vec<&Candidate> {
    let measures: [fn(&Plan) -> u32; 3] =
        [|plan| plan.estimate.ops, |plan| plan.pace(Traffic::default()), |plan| plan.units.permute];
    let best = |measure: fn(&Plan) -> u32| {
        let rank = |plan: &Plan| {
            let Cost { ops, nonresident_constants, setup, .. } = plan.estimate;
            (measure(plan), ops, nonresident_constants, setup)
        };
        candidates.iter().position_min_by_key(|candidate| rank(&candidate.plan))
    };
    measures.into_iter().filter_map(best).unique().map(|at| &candidates[at]).collect()
}

/// `None` if no byte is partly a hole. Such bytes are lowered otherwise than full ones, not always better.
fn with_spare_bits_cleared(wants: &[Octets]) -> Option<Vec<Octets>> {
    let mut cleared = wants.to_vec();
    let wanted = cleared.iter_mut().flatten().filter(|octet| **octet != Octet::ANY);
    let spare = wanted.flat_map(|octet| &mut octet.0).filter(|bit| **bit == Bit::ANY);
    spare.for_each(|bit| *bit = Bit::ZERO);
    (cleared != wants).then_some(cleared)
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
