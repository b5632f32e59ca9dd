//! What a strategy is given, and how it builds and offers a plan.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::Goal;
use crate::bytes::Vector;
use crate::isa::{Machine, Op};
use crate::matching::{Match, Moves};
use crate::stack::{Cost, Objective, OpRef, Plan, ResultStack};

/// How hard to search. Budgets count steps, never time, and more effort never gives a dearer result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// The direct strategies, and no search for longer compositions.
    Fast,
    /// Adds searches of up to a few milliseconds.
    #[default]
    Default,
    /// Adds searches of up to about a second.
    Max,
}

impl Effort {
    /// The one of three budgets that goes with this effort.
    pub(crate) fn pick<T: Copy>(self, budgets: [T; 3]) -> T {
        budgets[self as usize]
    }
}

/// The search, as strategies see it.
pub trait Solver: Sync {
    /// The best plan for a goal. It depends on the arguments alone.
    fn solve(&self, goal: &Goal, request: Request) -> Option<Arc<Plan>>;
}

/// How a goal is to be searched. The fields are those of [`Limits`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    pub effort: Effort,
    pub depth: u32,
    pub lower_bound: u32,
    pub max_ops: u32,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub machine: Machine,
    pub objective: Objective,
    pub effort: Effort,
    /// How many reductions lie between the caller's mask and this goal.
    pub depth: u32,
    pub parallel: bool,
    /// No plan has fewer ops than this, and none with more than `max_ops` can win.
    pub lower_bound: u32,
    pub max_ops: u32,
    /// The same, for a plan in which every instruction needs the permute unit.
    pub max_permutes: u32,
    /// The cost to beat.
    pub best: Option<Cost>,
}

impl Limits {
    /// The result of the first of `tries` that succeeds. Only the longest searches repay forking.
    pub fn first_success<T: Sync, R: Send>(
        &self,
        tries: &[T],
        run: impl Fn(&T) -> Option<R> + Sync,
    ) -> Option<R> {
        if !self.parallel || self.effort < Effort::Max || tries.len() == 1 {
            return tries.iter().find_map(run);
        }
        // Threads take the tries in order, so that none is run far beyond the first success.
        let found = AtomicUsize::new(usize::MAX);
        let in_turn =
            tries.iter().enumerate().par_bridge().filter(|&(at, _)| at < found.load(Relaxed));
        let successes = in_turn.filter_map(|(at, one)| {
            run(one).inspect(|_| _ = found.fetch_min(at, Relaxed)).map(|result| (at, result))
        });
        successes.min_by_key(|&(at, _)| at).map(|(_, result)| result)
    }
}

pub struct Attempt<'a> {
    pub goal: &'a Goal,
    pub limits: Limits,
    /// `OpRef::Input(n)` for each source.
    pub inputs: &'a [OpRef],
    pub solver: &'a dyn Solver,
    pub offered: RefCell<Vec<Plan>>,
}

/// A plan in the making.
pub struct Draft<'a> {
    attempt: &'a Attempt<'a>,
    pub stack: ResultStack,
    spent: u32,
}

impl Attempt<'_> {
    /// A new draft that will itself add at least `ops` instructions; `None` if that cannot win.
    pub fn draft(&self, ops: usize) -> Option<Draft<'_>> {
        let stack = ResultStack::new(self.limits.machine);
        self.affords(ops).then_some(Draft { attempt: self, stack, spent: ops as u32 })
    }

    pub fn affords(&self, ops: usize) -> bool {
        ops <= self.limits.max_ops as usize
    }

    /// Offers the plan that consists of `found`.
    pub fn offer_match(&self, found: &Match) -> Option<()> {
        let mut draft = self.draft(0)?;
        let results = found.push(&mut draft.stack, self.inputs);
        draft.offer(results[..self.goal.wants.len()].to_vec())
    }

    /// Offers each of `ops` that gives the whole goal, of one or two outputs, by itself.
    pub fn offer_moves(&self, ops: &[Op]) -> Option<()> {
        if self.limits.lower_bound != 1 {
            return None;
        }
        let (moves, mut left) = (Moves::of(self.goal.len), ops.to_vec());
        let offer = |found: Match| {
            if left.contains(&found.op()) && self.offer_match(&found).is_some() {
                left.retain(|&op| op != found.op());
            }
        };
        match self.goal.pair() {
            Some(wants) => moves.pair_matches(wants).for_each(offer),
            None => moves.matches(self.goal.single()?).for_each(offer),
        }
        Some(())
    }
}

impl Draft<'_> {
    /// Solves a smaller goal, whose source `n` is `sources[n]`.
    pub fn solve(&mut self, sources: &[OpRef], wants: &[Vector]) -> Option<Vec<OpRef>> {
        self.solve_each(sources, [wants])
    }

    /// Solves several goals apart, and returns their outputs in a row. It stops as soon as their
    /// lower bounds show that the plan cannot win.
    pub fn solve_each<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: impl IntoIterator<Item = W>,
    ) -> Option<Vec<OpRef>> {
        let Limits { effort, depth, .. } = self.attempt.limits;
        // The parts of a large goal are many, and so each gets less.
        let effort = if self.attempt.goal.sources > 1
            && self.attempt.goal.links() > effort.pick([0, 8, 64])
        {
            Effort::Fast
        } else {
            effort.min(Effort::Default)
        };
        self.solve_at(sources, goals, effort, depth + 1)
    }

    /// The same, for goals that are not reductions but independent parts, and keep the full effort.
    pub fn solve_parts<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: Vec<W>,
    ) -> Option<Vec<OpRef>> {
        let Limits { effort, depth, .. } = self.attempt.limits;
        let effort = if goals.len() > 8 { effort.min(Effort::Default) } else { effort };
        self.solve_at(sources, goals, effort, depth)
    }

    fn solve_at<W: AsRef<[Vector]>>(
        &mut self,
        sources: &[OpRef],
        goals: impl IntoIterator<Item = W>,
        effort: Effort,
        depth: u32,
    ) -> Option<Vec<OpRef>> {
        let machine = self.stack.machine;
        let mut bounded = Vec::new();
        for wants in goals {
            let (goal, used) = Goal::new(wants.as_ref(), machine.len);
            let bound = goal.lower_bound(&machine);
            self.spend(bound)?;
            bounded.push((goal, used, bound));
        }
        let mut outputs = Vec::new();
        for (goal, used, bound) in bounded {
            // A loose bound would prune little, and keep equal goals from sharing their answer.
            let slack = self.attempt.limits.max_ops - self.spent;
            let max_ops = if slack > 4 * bound + 4 { u32::MAX } else { bound + slack };
            let request = Request { effort, depth, lower_bound: bound, max_ops };
            let plan = self.attempt.solver.solve(&goal, request)?;
            self.spend(plan.estimate.ops.saturating_sub(bound))?;
            let used: Vec<OpRef> = used.into_iter().map(|source| sources[source]).collect();
            outputs.extend(self.stack.splice(&plan, &used));
        }
        Some(outputs)
    }

    fn spend(&mut self, ops: u32) -> Option<()> {
        self.spent += ops;
        self.attempt.affords(self.spent as usize).then_some(())
    }

    /// `None` if the plan needs an instruction that the machine lacks.
    pub fn offer(self, outputs: Vec<OpRef>) -> Option<()> {
        self.offer_priced(outputs).map(drop)
    }

    /// The same, returning the plan's estimated cost.
    pub fn offer_priced(self, outputs: Vec<OpRef>) -> Option<Cost> {
        let plan = Plan::new(self.stack, outputs)?;
        let cost = plan.estimate;
        self.attempt.offered.borrow_mut().push(plan);
        Some(cost)
    }
}
