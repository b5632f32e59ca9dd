//! Judges the plans for a tile by the loops that they give.
//!
//! ```text
//! candidates ─ a guess ─▶ shortlist ─ the units of the real loop ─▶ finalists ─ placed, annealed, allocated first
//! ```

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::nest;
use super::plan::{Body, Scope, Variant, Version};
use super::tile::SMALL_TILE;
use crate::codegen::func::{Func, Loop, Node, Scheduling};
use crate::codegen::{self, Budget, Pipeline, SHORT_INTERVAL};
use crate::effort::{Effort, Fuel};
use crate::machine::cost::Cost;
use crate::machine::{Machine, Op};
use crate::options::Options;
use crate::selector::goal::Numbering;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::selector::plan::Traffic;
use crate::selector::search::{Candidate, Planner, climb};

/// So many plans are looked at closely, and so many of those are scheduled if their loops are long. More
/// gained no cycle on the catalogue's conversions.
const SHORTLIST: usize = 8;
const FINALISTS: usize = 3;
/// Large plans are fewer, so that time grows as the tile does: after so many ops in all, no more are judged.
const MOST_OPS_JUDGED: u32 = 800;
/// With so many input vectors, judging the alignments side by side pays for starting the threads.
const INPUTS_TO_FORK: usize = 4;
/// A tile of more vectors a side is ordered in passes.
const FITS_THE_REGISTERS: usize = 16;
/// For a loop that is allocated first, whose trips hardly overlap.
const TRIPS_TO_FILL_UNPIPELINED: usize = 4;

/// A plan in the loop of one version.
struct Finalist {
    /// The cycles that the units allow.
    least: u32,
    body: Body,
    trial: Func,
}

/// The quickest loop so far for one version.
struct Contest<'a> {
    variant: &'a Variant,
    scope: &'a Scope,
    machine: &'a Machine,
    winner: Option<Body>,
    /// The winner's cycles beyond those of its trips.
    overhead: u32,
    /// The bodies that have been allocated first, which takes the same at any effort.
    allocated: Vec<Body>,
}

/// Versions for `variant`; `None` if some has no loop that fits the registers.
///
/// Along rows, a loop is little but its plan, so each alignment has a plan of its own. Across rows, the
/// first version's serves all.
pub fn versions(
    variant: &Variant,
    scopes: Vec<Scope>,
    planner: &mut dyn Planner,
    machine: &Machine,
    options: &Options,
) -> Option<Vec<Version>> {
    let judged = if variant.strands.is_some() { &scopes[..] } else { &scopes[..1] };
    let contest = |scope| Contest {
        variant,
        scope,
        machine,
        winner: None,
        overhead: 0,
        allocated: Vec::new(),
    };
    let mut contests = judged.iter().map(contest).collect_vec();
    let (mut candidates, numbering) = (Vec::new(), planner.numbering());
    climb(planner, options.effort, |effort, plans, _| {
        candidates.extend(plans.into_iter().flat_map(|(_, plans)| plans));
        let challenge = |contest: &mut Contest| contest.challenge(&candidates, &numbering, effort);
        match options.parallel && variant.tile.vectors(true) >= INPUTS_TO_FORK {
            true => contests.par_iter_mut().for_each(challenge),
            false => contests.iter_mut().for_each(challenge),
        }
    });
    let winners: Vec<Body> =
        contests.into_iter().map(|contest| contest.winner).collect::<Option<_>>()?;
    let unjudged = Body { scheduling: Scheduling::Search, ..winners[0].clone() };
    let bodies = winners.into_iter().chain(std::iter::repeat(unjudged));
    Some(scopes.into_iter().zip(bodies).map(|(scope, body)| Version { scope, body }).collect())
}

impl Finalist {
    fn inner_loop(&self) -> &Loop {
        let mut loops = self
            .trial
            .body
            .nodes
            .iter()
            .filter_map(|node| if let Node::Loop(one) = node { Some(&**one) } else { None });
        loops.next().expect("a trial has a loop")
    }
}

impl Contest<'_> {
    fn to_beat(&self) -> u32 {
        self.winner.as_ref().map_or(u32::MAX, |winner| winner.cycles)
    }

    /// Among small loops, one that ties may be shallower.
    fn to_match(&self) -> u32 {
        self.to_beat() - u32::from(self.to_beat() > SHORT_INTERVAL)
    }

    fn challenge(&mut self, candidates: &[Candidate], numbering: &Numbering, effort: Effort) {
        let finalists = self.finalists(candidates, numbering);
        let budget = Budget::of(effort);
        self.place(&finalists, budget.placements);
        self.anneal(&finalists, budget.moves.left());
        self.allocate_first(finalists, effort);
    }

    /// The best bound first.
    fn finalists(&self, candidates: &[Candidate], numbering: &Numbering) -> Vec<Finalist> {
        let tile = &self.variant.tile;
        let (loads, stores) = (tile.accesses(true) as u32, tile.accesses(false) as u32);
        let aligns = loads * u32::from(!self.scope.aligned.inputs)
            + stores * u32::from(!self.scope.aligned.outputs);
        let guess = |Candidate { plan, .. }: &&Candidate| {
            let Cost { ops, nonresident_constants, setup, .. } = plan.estimate;
            (plan.pace(Traffic { loads, stores, aligns }), ops, nonresident_constants, setup)
        };
        let best_first =
            candidates.iter().sorted_by_cached_key(guess).dedup_by(|a, b| a.plan.costs_as(&b.plan));
        let shortlist = match self.variant.strands {
            None if tile.most_vectors() > SMALL_TILE && tile.has_whole_vectors() => {
                best_first.take(1).collect_vec()
            }
            // Masks take the predicates, which the guess does not see. The fewest ops need few of them.
            None if tile.most_vectors() > FITS_THE_REGISTERS => {
                let shortest = candidates.iter().min_by_key(|one| one.plan.estimate.ops);
                let guessed = if tile.most_vectors() > 2 * SMALL_TILE { 0 } else { FINALISTS - 1 };
                let both = best_first.take(guessed).chain(shortest);
                both.unique_by(|one| Arc::as_ptr(&one.plan)).collect()
            }
            _ => best_first.take(SHORTLIST).collect(),
        };
        let (mut finalists, mut ops) = (Vec::new(), 0);
        for candidate in shortlist {
            // An input vector that nothing reads is not joined, so this leaves the aligns out.
            let least = candidate.plan.units.cycles(candidate.plan.estimate.ops + loads + stores);
            if least <= self.to_match() && ops <= MOST_OPS_JUDGED {
                ops += candidate.plan.estimate.ops;
                let body = self.body(candidate, numbering);
                let mut finalist = Finalist { least, trial: self.trial(&body), body };
                finalist.least =
                    Pipeline::least_interval(&finalist.trial, finalist.inner_loop(), self.machine)
                        .unwrap_or(least);
                finalists.push(finalist);
            }
        }
        finalists.sort_by_key(|finalist| finalist.least);
        finalists.truncate(
            FINALISTS.max(finalists.partition_point(|finalist| finalist.least <= SHORT_INTERVAL)),
        );
        finalists
    }

    fn body(&self, Candidate { strategy, plan }: &Candidate, numbering: &Numbering) -> Body {
        let tile = &self.variant.tile;
        let (order, forms) = match self.variant.strands {
            Some(_) => (Order::Streaming, Forms::Remade),
            None if tile.most_vectors() > FITS_THE_REGISTERS => (Order::InPasses, Forms::Computed),
            None => (Order::Frugal, Forms::Computed),
        };
        Body {
            strategy,
            sequence: Arc::new(materialize(
                &plan.graph,
                numbering,
                tile.vectors(true),
                order,
                forms,
            )),
            spares_permutes: self.machine.has(Op::SplatB)
                && plan.units.permute as usize > tile.vectors(false),
            scheduling: Scheduling::Search,
            cycles: 0,
            trips_to_fill: 0,
        }
    }

    fn trial(&self, body: &Body) -> Func {
        nest::trial(
            self.variant,
            &Version { scope: self.scope.clone(), body: body.clone() },
            self.machine,
        )
    }

    /// Placement is quick and gives shallow pipelines, so every small loop that could win gets it.
    fn place(&mut self, finalists: &[Finalist], placements: u32) {
        for (number, finalist) in
            finalists.iter().take_while(|one| one.least <= SHORT_INTERVAL).enumerate()
        {
            if number < FINALISTS || finalist.least < self.to_beat() {
                self.schedule(
                    finalist,
                    self.to_match(),
                    &mut Budget { placements, moves: Fuel::new(0) },
                );
            }
        }
    }

    /// Each may spend two thirds of the `moves` that are left.
    fn anneal(&mut self, finalists: &[Finalist], mut moves: u32) {
        for finalist in finalists {
            if finalist.least < self.to_beat() {
                let share = if finalists.len() > 1 { moves - moves / 3 } else { moves };
                let mut budget = Budget { placements: 0, moves: Fuel::new(share) };
                self.schedule(finalist, self.to_beat() - 1, &mut budget);
                moves -= budget.moves.spent as u32;
            }
        }
    }

    /// Among loops that are equally quick, the shallower wins.
    fn schedule(&mut self, finalist: &Finalist, most: u32, budget: &mut Budget) {
        let found =
            Pipeline::search(&finalist.trial, finalist.inner_loop(), self.machine, most, budget);
        if let Some(found) = found
            .filter(|found| (found.pace.cycles, found.overhead()) < (self.to_beat(), self.overhead))
        {
            self.overhead = found.overhead();
            let (cycles, trips_to_fill) = (found.pace.cycles, found.trips_to_fill());
            let scheduling = Scheduling::Known(Arc::new(found.schedule));
            self.winner = Some(Body { scheduling, cycles, trips_to_fill, ..finalist.body.clone() });
        }
    }

    /// A loop that is more than a quarter from its bound is short of registers, and may do better with spills.
    fn allocate_first(&mut self, finalists: Vec<Finalist>, effort: Effort) {
        for Finalist { least, body, .. } in finalists.into_iter().take(FINALISTS) {
            let body = Body {
                scheduling: Scheduling::AllocateFirst,
                trips_to_fill: TRIPS_TO_FILL_UNPIPELINED,
                ..body
            };
            if self.to_beat() <= least + least / 4 + 1 || self.allocated.contains(&body) {
                continue;
            }
            self.allocated.push(body.clone());
            let cycles = codegen::compile(&self.trial(&body), self.machine, effort)
                .map(|code| code.loops[0].pace.cycles);
            if let Some(cycles) = cycles.ok().filter(|&cycles| cycles < self.to_beat()) {
                (self.winner, self.overhead) = (Some(Body { cycles, ..body }), 0);
            }
        }
    }
}
