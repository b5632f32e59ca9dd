//! A plan in the making, and the smaller goals that it hands back to the search.

use std::sync::Arc;

use super::{Attempt, Context, OrStop, Outcome, Stop};
use crate::effort::Effort;
use crate::id::id;
use crate::machine::cost::Cost;
use crate::selector::goal::{Goal, Numbering};
use crate::selector::plan::Plan;
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::Vector;

id! {
    /// A canonical goal that the search has met.
    GoalId
}

/// The search, as strategies see it.
pub trait Solver {
    fn context(&self) -> Context;
    /// The canonical goal for `wants`.
    fn intern(&self, wants: &[Vector]) -> Interned;
    fn solve(&self, goal: GoalId, request: Request) -> Answer;
}

pub struct Interned {
    pub id: GoalId,
    pub goal: Arc<Goal>,
    pub numbering: Numbering,
}

/// How a goal is to be searched.
#[derive(Clone, Copy)]
pub struct Request {
    pub effort: Effort,
    /// How many reductions lie between the caller's mask and this goal.
    pub depth: u32,
    /// A plan with more ops is of no use to whoever asks.
    pub max_ops: u32,
}

pub struct Answer {
    pub plan: Option<Arc<Plan>>,
    pub steps: u64,
    /// The greatest effort at which the answer would be the same.
    pub same_through: Effort,
}

pub struct Draft<'a> {
    attempt: &'a Attempt<'a>,
    pub stack: ResultStack,
    /// The ops that the plan will have at the least.
    spent: u32,
}

impl Attempt<'_> {
    /// A new draft that will itself add at least `ops` instructions.
    pub fn draft(&self, ops: usize) -> Outcome<Draft<'_>> {
        self.affords(ops)?;
        Ok(Draft {
            attempt: self,
            stack: ResultStack::new(self.context.machine),
            spent: ops as u32,
        })
    }

    /// The facts about a smaller goal, without solving it.
    pub fn examine(&self, wants: &[Vector]) -> Arc<Goal> {
        self.solver.intern(wants).goal
    }
}

impl Draft<'_> {
    /// Solves a smaller goal, whose source `n` is `sources[n]`.
    pub fn solve(&mut self, sources: &[OpRef], wants: &[Vector]) -> Outcome<Vec<OpRef>> {
        self.solve_each(sources, [wants])
    }

    /// Solves several goals apart, and returns their outputs in a row. It stops as soon as their
    /// lower bounds show that the plan cannot win.
    pub fn solve_each<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: impl IntoIterator<Item = W>,
    ) -> Outcome<Vec<OpRef>> {
        let goal = self.attempt.goal;
        let their_effort = |own: Effort| match goal.sources > 1
            && goal.links() > own.budget().links_for_patient_reduction
        {
            true => Effort::Fast,
            false => own.min(Effort::Default),
        };
        self.solve_at(sources, goals, their_effort, self.attempt.request.depth + 1)
    }

    /// Solves two goals, of which the second has the outputs of the first for its sources.
    pub fn solve_in_turn(
        &mut self,
        sources: &[OpRef],
        [first, second]: [&[Vector]; 2],
    ) -> Outcome<Vec<OpRef>> {
        let kept_back = self.attempt.examine(second).lower_bound;
        self.spend(kept_back)?;
        let (effort, depth) =
            (|own: Effort| own.min(Effort::Default), self.attempt.request.depth + 1);
        let between = self.solve_at(sources, [first], effort, depth - 1)?;
        self.spent -= kept_back;
        self.solve_at(&between, [second], effort, depth)
    }

    /// The same, for goals that hold the real work, such as independent parts. They keep the full effort.
    pub fn solve_parts<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: Vec<W>,
    ) -> Outcome<Vec<OpRef>> {
        let count = goals.len();
        let their_effort = |own: Effort| {
            if count > own.budget().parts_at_full_effort { own.min(Effort::Default) } else { own }
        };
        self.solve_at(sources, goals, their_effort, self.attempt.request.depth)
    }

    fn solve_at<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: impl IntoIterator<Item = W>,
        their_effort: impl Fn(Effort) -> Effort,
        depth: u32,
    ) -> Outcome<Vec<OpRef>> {
        let (attempt, mut interned) = (self.attempt, Vec::new());
        for wants in goals {
            let one = attempt.solver.intern(wants.as_ref());
            self.spend(one.goal.lower_bound)?;
            interned.push(one);
        }
        let mut outputs = Vec::new();
        for Interned { id, goal, numbering } in interned {
            let max_ops = goal.lower_bound.saturating_add(attempt.bar.max_ops - self.spent);
            let answer = attempt.solver.solve(
                id,
                Request { effort: their_effort(attempt.request.effort), depth, max_ops },
            );
            attempt.count_steps(1 + answer.steps);
            attempt.stays_the_same_while(|effort| their_effort(effort) <= answer.same_through);
            let plan = answer.plan.ok_or(Stop::CannotWin)?;
            self.spend(plan.estimate.ops.saturating_sub(goal.lower_bound))?;
            outputs.extend(plan.splice_into(&mut self.stack, &numbering, sources));
        }
        Ok(outputs)
    }

    fn spend(&mut self, ops: u32) -> Outcome {
        self.spent += ops;
        self.attempt.affords(self.spent as usize)
    }

    /// It does not apply if the plan needs an instruction that the machine lacks.
    pub fn offer(self, outputs: Vec<OpRef>) -> Outcome {
        self.offer_priced(outputs).map(drop)
    }

    /// The same, returning the plan's estimated cost.
    pub fn offer_priced(self, outputs: Vec<OpRef>) -> Outcome<Cost> {
        debug_assert_eq!(outputs.len(), self.attempt.goal.wants.len());
        let plan = Plan::new(self.stack, outputs).or_stop()?;
        let cost = plan.estimate;
        self.attempt.offered.borrow_mut().push(plan);
        Ok(cost)
    }
}
