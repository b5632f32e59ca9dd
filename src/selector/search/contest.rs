//! The strategies' work on one goal, round by round. It can be taken up again with more effort or a
//! looser bound, and then runs only the strategies that could do otherwise.

use std::sync::Arc;

use rayon::prelude::*;

use super::memo::Memo;
use crate::effort::Effort;
use crate::machine::cost::{Cost, Objective};
use crate::selector::goal::Goal;
use crate::selector::plan::Plan;
use crate::selector::stack::OpRef;
use crate::selector::strategy::{
    self, Answer, Attempt, Bar, ROUNDS, Report, Request, Round, Solver, Stop, Strategy,
};

#[derive(Clone)]
pub struct Candidate {
    pub strategy: &'static str,
    pub plan: Arc<Plan>,
}

/// A strategy's last attempt.
#[derive(Clone, Copy)]
struct Record {
    max_ops: u32,
    report: Report,
}

/// What plans have to beat.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// The best so far.
    Win,
    /// Nothing: every plan within the request's bound is of interest.
    Survey,
}

pub struct Contest {
    goal: Arc<Goal>,
    inputs: Vec<OpRef>,
    best: Option<Arc<Plan>>,
    /// In the order of [`strategy::all`].
    records: Vec<Option<Record>>,
    steps: u64,
}

impl Contest {
    pub fn new(goal: Arc<Goal>) -> Contest {
        let inputs = (0..goal.sources).map(OpRef::input).collect();
        Contest { goal, inputs, best: None, records: vec![None; strategy::all().count()], steps: 0 }
    }

    /// The best plan, for the search of a larger goal.
    pub fn answer(&mut self, memo: &Memo, request: Request) -> Answer {
        let steps_before = self.steps;
        self.run(memo, request, Aim::Win);
        let reports = self.records.iter().flatten().map(|record| record.report.same_through);
        let same_through = reports.min().filter(|_| !self.is_settled(memo.context().objective));
        Answer {
            plan: self.best.clone(),
            steps: self.steps - steps_before,
            same_through: same_through.unwrap_or(Effort::Max),
        }
    }

    /// How each strategy fared; `None` if the goal is not for its round.
    pub fn reports(&self) -> impl Iterator<Item = (&'static str, Option<Report>)> {
        strategy::all()
            .zip(&self.records)
            .map(|(strategy, record)| (strategy.name, record.map(|record| record.report)))
    }

    /// Whether no later round can do better.
    fn is_settled(&self, objective: Objective) -> bool {
        let unbeatable = |best: Cost| match objective {
            Objective::Loop | Objective::Throughput => best.cycles <= best.ops.div_ceil(4),
            Objective::Once | Objective::Size => best.ops <= 1,
        };
        self.best.as_ref().is_some_and(|best| {
            best.estimate.ops <= self.goal.lower_bound && unbeatable(best.estimate)
        })
    }

    /// Returns the plans that are new.
    pub fn run(&mut self, memo: &Memo, request: Request, aim: Aim) -> Vec<Candidate> {
        let (objective, mut candidates) = (memo.context().objective, Vec::new());
        let mut numbers = 0..;
        for (round, strategies) in ROUNDS {
            if aim == Aim::Win && self.is_settled(objective) {
                break;
            }
            let goal = self.goal.clone();
            let numbered = strategies.iter().zip(numbers.by_ref());
            let entrants = numbered.filter(|(strategy, _)| admits(&goal, round, strategy));
            // Strategies that may fork share one bar, whether or not they do; others hand it on.
            let forks =
                round > Round::Parts && self.goal.links() >= request.effort.budget().links_to_fork;
            if forks {
                let bar = self.bar(objective, round, request, aim);
                let due: Vec<_> =
                    entrants.filter(|&(_, number)| self.is_due(number, request, bar)).collect();
                let context = memo.context();
                let apart = |&(strategy, _): &(&Strategy, usize)| {
                    self.attempt(strategy, request, bar, &Memo::new(context))
                };
                let results: Vec<_> = match context.parallel && due.len() > 1 {
                    true => due.par_iter().map(apart).collect(),
                    false => due.iter().map(apart).collect(),
                };
                for (entrant, result) in due.into_iter().zip(results) {
                    self.record(entrant, bar, result, objective, &mut candidates);
                }
                continue;
            }
            for entrant @ (strategy, number) in entrants {
                let bar = self.bar(objective, round, request, aim);
                if self.is_due(number, request, bar) {
                    let result = self.attempt(strategy, request, bar, memo);
                    self.record(entrant, bar, result, objective, &mut candidates);
                }
            }
        }
        candidates
    }

    fn attempt(
        &self,
        strategy: &Strategy,
        request: Request,
        bar: Bar,
        memo: &Memo,
    ) -> (Vec<Plan>, Report) {
        Attempt::new(&self.goal, &self.inputs, request, bar, memo).run(strategy)
    }

    /// Whether a strategy could do anything that it has not done already.
    fn is_due(&self, number: usize, request: Request, bar: Bar) -> bool {
        self.records[number].is_none_or(|Record { max_ops, report }| {
            report.same_through < request.effort
                || max_ops < bar.max_ops && report.stop != Some(Stop::DoesNotApply)
        })
    }

    fn record(
        &mut self,
        (strategy, number): (&Strategy, usize),
        bar: Bar,
        (plans, report): (Vec<Plan>, Report),
        objective: Objective,
        candidates: &mut Vec<Candidate>,
    ) {
        self.steps += report.steps;
        self.records[number] = Some(Record { max_ops: bar.max_ops, report });
        for plan in plans.into_iter().map(Arc::new) {
            self.consider(objective, &plan);
            candidates.push(Candidate { strategy: strategy.name, plan });
        }
    }

    fn consider(&mut self, objective: Objective, plan: &Arc<Plan>) {
        // Among equals, leave the permute unit, and then any unit, to the rest of the whole plan.
        let rank = |plan: &Plan| {
            let rank = objective.rank(&plan.estimate);
            (rank[0], rank[1], rank[2], plan.units.permute, rank, plan.units.total)
        };
        if self.best.as_ref().is_none_or(|best| rank(plan) < rank(best)) {
            self.best = Some(plan.clone());
        }
    }

    fn bar(&self, objective: Objective, round: Round, request: Request, aim: Aim) -> Bar {
        let best = self.best.as_ref().map(|best| best.estimate).filter(|_| aim == Aim::Win);
        let Some(cost) = best.filter(|_| round > Round::Leaf) else {
            let max_ops = if round == Round::Leaf { u32::MAX } else { request.max_ops };
            return Bar { max_ops, max_permutes: max_ops, best, is_survey: aim == Aim::Survey };
        };
        let fewer = cost.ops.saturating_sub(1);
        let (max_ops, max_permutes) = match objective {
            Objective::Loop if cost.ops > request.effort.budget().tying_ops => (fewer, fewer),
            Objective::Loop => (cost.ops, fewer),
            Objective::Throughput => {
                ((4 * cost.cycles).min(2 * cost.ops + 2), cost.cycles.min(fewer))
            }
            Objective::Once | Objective::Size => (cost.ops + cost.ops / 2 + 1, u32::MAX),
        };
        let max_ops = max_ops.min(request.max_ops);
        Bar { max_ops, max_permutes: max_permutes.min(max_ops), best, is_survey: false }
    }
}

fn admits(goal: &Goal, round: Round, strategy: &Strategy) -> bool {
    let parts = &goal.parts;
    match round {
        Round::Leaf => true,
        _ if parts.has_free_outputs() => round == Round::Parts,
        _ if parts.components.len() > 1 => round == Round::Parts || strategy.spans_parts,
        _ => round != Round::Parts,
    }
}
