//! Judges plans by the loops that they give, for each alignment of a stream.

use itertools::Itertools;

use super::contest::Candidate;
use super::ladder::{self, Planner};
use crate::backend::codegen::{self, Attempt, Pipeline, SHORT_INTERVAL, Tuning};
use crate::backend::nest::{self, Aligned, Arrays, Version};
use crate::machine::cost::Objective;
use crate::machine::{Class, Machine};
use crate::selector::goal::Numbering;
use crate::selector::plan::Plan;
use crate::selector::sequence::{self, Forms, Order};
use crate::selector::strategy::Effort;

/// The objectives whose plans make good loops.
pub const LOOP_OBJECTIVES: [Objective; 2] = [Objective::Loop, Objective::Throughput];

/// So many plans are looked at closely, and fewer are scheduled.
const SHORTLIST: usize = 6;
const FINALISTS: usize = 3;
/// About so many tables can stay in registers. The others are loaded on every trip.
const RESIDENT_TABLES: u32 = 12;

/// The quickest loop for one alignment.
pub struct Winner {
    pub strategy: &'static str,
    pub version: Version,
    /// The schedule, unless the loop is better allocated first.
    pub attempt: Option<Attempt>,
    overhead: u32,
}

struct Judge<'a> {
    arrays: &'a Arrays,
    machine: &'a Machine,
    numbering: Numbering,
    inputs: usize,
}

/// A winner for each alignment that is possible; `None` if some has no loop that fits the registers.
pub fn quickest_loops(
    planner: &mut dyn Planner,
    arrays: &Arrays,
    inputs: usize,
    machine: &Machine,
    top: Effort,
) -> Option<Vec<Winner>> {
    let judge = Judge { arrays, machine, numbering: planner.numbering(), inputs };
    let (mut candidates, mut winners) =
        (Vec::new(), arrays.promised.possible().map(|aligned| (aligned, None)).collect_vec());
    ladder::climb(planner, top, |effort, plans, _| {
        candidates.extend(plans.into_iter().flat_map(|(_, plans)| plans));
        winners
            .iter_mut()
            .for_each(|(aligned, winner)| judge.challenge(winner, &candidates, *aligned, effort));
    });
    winners.into_iter().map(|(_, winner)| winner).collect()
}

/// The best first, for a loop with so many vectors in all, so many loads and so many `valign`s.
pub fn promising(
    candidates: &[Candidate],
    [vectors, inputs, aligns]: [u32; 3],
    len: usize,
) -> impl Iterator<Item = &Candidate> {
    let guess = |candidate: &Candidate| {
        let (mut units, estimate) = (candidate.plan.units, candidate.plan.estimate);
        (0..aligns).for_each(|_| units += Class::Permute);
        let loads = inputs + (estimate.table_bytes / len as u32).saturating_sub(RESIDENT_TABLES);
        (
            units.cycles(estimate.ops + vectors + aligns).max(loads),
            estimate.ops,
            estimate.nonresident_constants,
            estimate.setup,
        )
    };
    let best_first = candidates.iter().sorted_by_cached_key(|candidate| guess(candidate));
    best_first.dedup_by(|a, b| a.plan.costs_as(&b.plan))
}

impl Judge<'_> {
    fn challenge(
        &self,
        winner: &mut Option<Winner>,
        candidates: &[Candidate],
        aligned: Aligned,
        effort: Effort,
    ) {
        let to_beat = |winner: &Option<Winner>| {
            winner.as_ref().map_or(u32::MAX, |winner| winner.version.cycles)
        };
        // Among small loops, one that ties may be shallower.
        let to_match =
            |winner: &Option<Winner>| to_beat(winner) - u32::from(to_beat(winner) > SHORT_INTERVAL);
        let mut bounded = Vec::new();
        for (least, candidate) in self
            .shortlist(candidates, aligned)
            .into_iter()
            .filter(|(least, _)| *least <= to_match(winner))
        {
            let version = self.version(candidate, aligned);
            let func = nest::trial(self.arrays, &version);
            let exact = codegen::first_loop(&func)
                .and_then(|one| Pipeline::least_interval(&func, one, self.machine));
            bounded.push((exact.unwrap_or(least), candidate.strategy, version, func));
        }
        bounded.sort_by_key(|finalist| finalist.0);
        for (_, strategy, version, func) in bounded.iter().take(FINALISTS) {
            let found = codegen::first_loop(func).and_then(|one| {
                Pipeline::search(func, one, self.machine, to_match(winner), effort)
            });
            let to_undercut =
                winner.as_ref().map(|winner| (winner.version.cycles, winner.overhead));
            if let Some(pipeline) = found
                .filter(|new| to_undercut.is_none_or(|old| (new.pace.cycles, new.overhead()) < old))
            {
                let version = Version {
                    cycles: pipeline.pace.cycles,
                    blocks_to_fill: pipeline.trips_to_fill(),
                    ..version.clone()
                };
                *winner = Some(Winner {
                    strategy,
                    version,
                    attempt: Some(pipeline.attempt),
                    overhead: pipeline.overhead(),
                });
            }
        }
        // A loop that is far from its bound is short of registers, and may do better with spills.
        for (least, strategy, version, _) in bounded.into_iter().take(FINALISTS) {
            if to_beat(winner) > least + least / 4 + 1
                && let Some(spilling) = self
                    .allocated_first(strategy, version, effort)
                    .filter(|new| new.version.cycles < to_beat(winner))
            {
                *winner = Some(spilling);
            }
        }
    }

    /// The most promising, each with a number of cycles that it cannot beat.
    fn shortlist<'a>(
        &self,
        candidates: &'a [Candidate],
        aligned: Aligned,
    ) -> Vec<(u32, &'a Candidate)> {
        let traffic = [Aligned::NEITHER, Aligned::OUTPUTS, aligned]
            .map(|aligned| self.arrays.unaligned_vectors(aligned) as u32);
        // An input vector that nothing reads is not joined.
        let least = |plan: &Plan| plan.units.cycles(plan.estimate.ops + traffic[0]);
        let best_first = promising(candidates, traffic, self.machine.len).take(SHORTLIST);
        best_first.map(|candidate| (least(&candidate.plan), candidate)).collect()
    }

    fn version(&self, candidate: &Candidate, aligned: Aligned) -> Version {
        let sequence = sequence::materialize(
            &candidate.plan.graph,
            &self.numbering,
            self.inputs,
            Order::Frugal,
            Forms::Computed,
        );
        Version { aligned, sequence, steps: true, cycles: 0, blocks_to_fill: 0 }
    }

    /// Accesses at offsets can come in any order, and an input can be loaded again.
    fn allocated_first(
        &self,
        strategy: &'static str,
        version: Version,
        effort: Effort,
    ) -> Option<Winner> {
        const BLOCKS_TO_FILL: usize = 4;
        let (name, version) = (
            version.aligned.name(),
            Version { steps: false, blocks_to_fill: BLOCKS_TO_FILL, ..version },
        );
        let code = codegen::compile(
            &nest::trial(self.arrays, &version),
            self.machine,
            Tuning { effort, hints: &[(name, None)] },
        )?;
        Some(Winner {
            strategy,
            version: Version { cycles: code.pace(name)?.cycles, ..version },
            attempt: None,
            overhead: 0,
        })
    }
}
