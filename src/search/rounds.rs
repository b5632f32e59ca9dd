//! Runs the strategies on a goal, round by round, and answers the smaller goals that they leave.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::bytes::Vector;
use crate::isa::Machine;
use crate::stack::{Cost, Objective, OpRef, Plan};
use crate::strategy::{
    Attempt, Effort, Goal, Limits, Request, Round, STRATEGIES, Solver, Strategy,
};

/// From this many links between sources and outputs, a round takes long enough to repay forking.
const LINKS_TO_FORK: usize = 256;

/// Depths beyond this one are searched alike.
const DEEPEST: u32 = 2;

pub struct Candidate {
    pub strategy: &'static str,
    pub plan: Plan,
}

type Memo = FxHashMap<(Vec<Vector>, Request), Option<Arc<Plan>>>;

pub struct Search {
    pub machine: Machine,
    pub objective: Objective,
    pub parallel: bool,
    /// A smaller goal's plan depends on its key alone, so threads may fill this in any order.
    pub memo: Mutex<Memo>,
}

/// The strategies' work on one goal.
pub struct Contest<'a> {
    search: &'a Search,
    goal: &'a Goal,
    inputs: Vec<OpRef>,
    request: Request,
    best: Option<Cost>,
    /// Whether to run on when the winner is already known, so that every strategy has its say.
    pub exhaustive: bool,
}

impl Solver for Search {
    fn solve(&self, goal: &Goal, request: Request) -> Option<Arc<Plan>> {
        let memo = || self.memo.lock().unwrap_or_else(PoisonError::into_inner);
        let request = Request { depth: request.depth.min(DEEPEST), ..request };
        let key = (goal.wants.clone(), request);
        if let Some(known) = memo().get(&key) {
            return known.clone();
        }
        let mut contest = Contest::new(self, goal, request);
        let candidates =
            contest.run(Round::Leaf, request.effort).into_iter().map(|candidate| candidate.plan);
        // Among equals, leave the permute unit, and then any unit, to the rest of the whole plan.
        let rank = |plan: &Plan| {
            let rank = self.objective.rank(&plan.estimate);
            (rank[0], rank[1], rank[2], plan.units.permute, rank, plan.units.total)
        };
        let best = candidates.min_by_key(rank).map(Arc::new);
        memo().insert(key, best.clone());
        best
    }
}

impl<'a> Contest<'a> {
    pub fn new(search: &'a Search, goal: &'a Goal, request: Request) -> Self {
        let inputs = (0..goal.sources).map(OpRef::input).collect();
        Contest { search, goal, inputs, request, best: None, exhaustive: false }
    }

    /// Whether no later round can do better.
    pub fn is_settled(&self) -> bool {
        let unbeatable = |best: Cost| match self.search.objective {
            Objective::Loop | Objective::Throughput => best.cycles <= best.ops.div_ceil(4),
            Objective::Once | Objective::Size => best.ops <= 1,
        };
        self.best.is_some_and(|best| best.ops <= self.request.lower_bound && unbeatable(best))
    }

    /// Runs the rounds from `first` on.
    pub fn run(&mut self, first: Round, effort: Effort) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let mut parts = None;
        for round in
            STRATEGIES.chunk_by(|a, b| a.round == b.round).filter(|round| round[0].round >= first)
        {
            if self.is_settled() && !self.exhaustive {
                break;
            }
            if round[0].round == Round::Parts {
                parts = self.goal.parts();
            }
            let applies = |strategy: &&Strategy| match parts {
                None => strategy.round != Round::Parts,
                Some(count) => strategy.round == Round::Parts || strategy.spans_parts && count > 1,
            };
            let round: Vec<&Strategy> = round.iter().filter(applies).collect();
            let Some(first) = round.first() else { continue };
            // Strategies that may fork share one bound, whether or not they do; others hand it on.
            let forks = first.round > Round::Parts
                && (self.goal.links() >= LINKS_TO_FORK || effort == Effort::Max);
            for group in round.chunks(if forks { round.len() } else { 1 }) {
                let start = candidates.len();
                let attempt = |strategy: &&'static Strategy| self.attempt(strategy, effort);
                if self.search.parallel && group.len() > 1 {
                    candidates.par_extend(group.par_iter().flat_map_iter(attempt));
                } else {
                    candidates.extend(group.iter().flat_map(attempt));
                }
                let costs = self
                    .best
                    .into_iter()
                    .chain(candidates[start..].iter().map(|found| found.plan.estimate));
                self.best = costs.min_by_key(|cost| self.search.objective.rank(cost));
            }
        }
        candidates
    }

    fn attempt(
        &self,
        strategy: &'static Strategy,
        effort: Effort,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let Search { machine, objective, parallel, .. } = *self.search;
        let max_ops = match self.best.filter(|_| strategy.round > Round::Parts) {
            None => u32::MAX,
            Some(best) if self.exhaustive => 4 * best.ops + 8,
            Some(best) => match objective {
                // As many ops are worth a look only if they might take fewer cycles or constants.
                Objective::Loop if best.ops > effort.pick([0, 6, u32::MAX]) => {
                    best.ops.saturating_sub(1)
                }
                Objective::Loop => best.ops,
                Objective::Throughput => (4 * best.cycles).min(2 * best.ops + 2),
                Objective::Once | Objective::Size => best.ops + best.ops / 2 + 1,
            },
        };
        let Request { depth, lower_bound, .. } = self.request;
        let (max_ops, best) =
            (max_ops.min(self.request.max_ops), self.best.filter(|_| !self.exhaustive));
        let max_permutes = match (best, objective) {
            (Some(best), Objective::Loop) => best.ops.saturating_sub(1),
            (Some(best), Objective::Throughput) => best.cycles.min(best.ops.saturating_sub(1)),
            _ => max_ops,
        }
        .min(max_ops);
        let limits = Limits {
            machine,
            objective,
            effort,
            depth,
            parallel,
            lower_bound,
            max_ops,
            max_permutes,
            best,
        };
        let attempt = Attempt {
            goal: self.goal,
            limits,
            inputs: &self.inputs,
            solver: self.search,
            offered: RefCell::default(),
        };
        if max_ops >= lower_bound {
            (strategy.run)(&attempt);
        }
        attempt
            .offered
            .into_inner()
            .into_iter()
            .map(|plan| Candidate { strategy: strategy.name, plan })
    }
}
