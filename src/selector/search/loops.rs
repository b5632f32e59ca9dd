//! Judges plans by the loops that they give, for each alignment of a stream.

use itertools::Itertools;
use rayon::prelude::*;

use super::contest::Candidate;
use super::ladder::{self, Planner};
use super::options::Options;
use crate::backend::codegen::{self, Pipeline, SHORT_INTERVAL, Schedule, Tuning};
use crate::backend::nest::{self, Aligned, Arrays, Version};
use crate::machine::Machine;
use crate::machine::cost::{Cost, Objective};
use crate::selector::goal::Numbering;
use crate::selector::plan::{Plan, Traffic};
use crate::selector::route::Fuel;
use crate::selector::sequence::{self, Forms, Order};
use crate::selector::strategy::Effort;

/// The objectives whose plans make good loops.
pub const LOOP_OBJECTIVES: [Objective; 2] = [Objective::Loop, Objective::Throughput];

/// So many plans are looked at closely. Of long loops, fewer are scheduled.
const SHORTLIST: usize = 8;
const FINALISTS: usize = 3;
/// Large plans are fewer, so that time grows as the block does: after so many ops in all, no more are.
const MOST_OPS_JUDGED: u32 = 800;
/// With so many input vectors, the alignments are judged side by side.
const INPUTS_TO_FORK: usize = 4;

/// The quickest loop for one alignment.
pub struct Winner {
    pub strategy: &'static str,
    pub version: Version,
    /// The schedule, unless the loop is better allocated first.
    pub schedule: Option<Schedule>,
    overhead: u32,
}

impl Winner {
    /// Among loops that are equally quick, the shallower wins.
    fn offer(
        winner: &mut Option<Winner>,
        strategy: &'static str,
        version: &Version,
        found: Option<Pipeline>,
    ) {
        let Some(found) = found else { return };
        let (cycles, overhead) = (found.pace.cycles, found.overhead());
        if winner.as_ref().is_none_or(|old| (cycles, overhead) < (old.version.cycles, old.overhead))
        {
            let version =
                Version { cycles, blocks_to_fill: found.trips_to_fill(), ..version.clone() };
            *winner = Some(Winner { strategy, version, schedule: Some(found.schedule), overhead });
        }
    }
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
    options: &Options,
) -> Option<Vec<Winner>> {
    let judge = Judge { arrays, machine, numbering: planner.numbering(), inputs };
    let (mut candidates, mut winners) =
        (Vec::new(), arrays.promised.possible().map(|aligned| (aligned, None)).collect_vec());
    ladder::climb(planner, options.effort, |effort, plans, _| {
        candidates.extend(plans.into_iter().flat_map(|(_, plans)| plans));
        let challenge = |(aligned, winner): &mut (Aligned, Option<Winner>)| {
            judge.challenge(winner, &candidates, *aligned, effort)
        };
        match options.parallel && inputs >= INPUTS_TO_FORK {
            true => winners.par_iter_mut().for_each(challenge),
            false => winners.iter_mut().for_each(challenge),
        }
    });
    winners.into_iter().map(|(_, winner)| winner).collect()
}

/// The best first.
pub fn promising(candidates: &[Candidate], traffic: Traffic) -> impl Iterator<Item = &Candidate> {
    let guess = |Candidate { plan, .. }: &Candidate| {
        let Cost { ops, nonresident_constants, setup, .. } = plan.estimate;
        (plan.pace(traffic), ops, nonresident_constants, setup)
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
        let (mut bounded, mut ops) = (Vec::new(), 0);
        for (least, candidate) in self
            .shortlist(candidates, aligned)
            .into_iter()
            .filter(|(least, _)| *least <= to_match(winner))
        {
            if ops > MOST_OPS_JUDGED {
                break;
            }
            ops += candidate.plan.estimate.ops;
            let version = self.version(candidate, aligned);
            let func = nest::trial(self.arrays, &version);
            let exact = codegen::first_loop(&func)
                .and_then(|one| Pipeline::least_interval(&func, one, self.machine));
            bounded.push((exact.unwrap_or(least), candidate.strategy, version, func));
        }
        bounded.sort_by_key(|finalist| finalist.0);
        let short = bounded.iter().take_while(|finalist| finalist.0 <= SHORT_INTERVAL).count();
        bounded.truncate(FINALISTS.max(short));
        let loops = bounded.iter().filter_map(|(least, strategy, version, func)| {
            Some((*least, *strategy, version, func, codegen::first_loop(func)?))
        });
        for (number, (least, strategy, version, func, one)) in loops.clone().take(short).enumerate()
        {
            if number >= FINALISTS && least >= to_beat(winner) {
                break;
            }
            let found = Pipeline::placed(func, one, self.machine, to_match(winner), effort);
            Winner::offer(winner, strategy, version, found);
        }
        let mut moves = effort.budget().annealing_moves;
        for (least, strategy, version, func, one) in loops {
            if least < to_beat(winner) {
                // The others keep a share.
                let fuel =
                    &mut Fuel::new(if bounded.len() > 1 { moves - moves / 3 } else { moves });
                let found = Pipeline::annealed(func, one, self.machine, to_beat(winner) - 1, fuel);
                Winner::offer(winner, strategy, version, found);
                moves -= fuel.spent as u32;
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
        let [vectors, loads, aligns] = [Aligned::NEITHER, Aligned::OUTPUTS, aligned]
            .map(|aligned| self.arrays.unaligned_vectors(aligned) as u32);
        // An input vector that nothing reads is not joined.
        let least = |plan: &Plan| plan.units.cycles(plan.estimate.ops + vectors);
        let traffic = Traffic { loads, stores: vectors - loads, aligns };
        let best_first = promising(candidates, traffic).take(SHORTLIST);
        best_first.map(|candidate| (least(&candidate.plan), candidate)).collect()
    }

    fn version(&self, candidate: &Candidate, aligned: Aligned) -> Version {
        let sequence = sequence::materialize(
            &candidate.plan.graph,
            &self.numbering,
            self.inputs,
            Order::Streaming,
            Forms::Remade,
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
            schedule: None,
            overhead: 0,
        })
    }
}
