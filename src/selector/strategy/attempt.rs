//! What a strategy is given, and what it reports.

use std::cell::{Cell, RefCell};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::{Budget, Request, Solver, Strategy};
use crate::effort::Effort;
use crate::effort::Fuel;
use crate::machine::Machine;
use crate::machine::cost::{Cost, Objective};
use crate::selector::goal::Goal;
use crate::selector::plan::Plan;
use crate::selector::stack::OpRef;

/// Why a strategy gives nothing, or nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The goal is not of its kind, whatever the bar and the budget.
    DoesNotApply,
    /// Its plan would have too many ops.
    CannotWin,
    /// More effort might find something.
    OutOfBudget,
}

pub type Outcome<T = ()> = Result<T, Stop>;

pub fn applies(condition: bool) -> Outcome {
    if condition { Ok(()) } else { Err(Stop::DoesNotApply) }
}

pub trait OrStop<T> {
    /// `None` means that the strategy does not apply.
    fn or_stop(self) -> Outcome<T>;
}

impl<T> OrStop<T> for Option<T> {
    fn or_stop(self) -> Outcome<T> {
        self.ok_or(Stop::DoesNotApply)
    }
}

/// What is the same for every goal of one search.
#[derive(Clone, Copy)]
pub struct Context {
    pub machine: Machine,
    pub objective: Objective,
    pub parallel: bool,
}

/// What a plan has to beat.
#[derive(Clone, Copy)]
pub struct Bar {
    /// No plan with more ops can win.
    pub max_ops: u32,
    /// The same, for a plan in which every instruction needs the permute unit.
    pub max_permutes: u32,
    pub best: Option<Cost>,
    /// Whether plans that only tie are of interest too.
    pub is_survey: bool,
}

/// How an attempt went.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    /// Why it offered no plan, if it did not.
    pub stop: Option<Stop>,
    /// Of routing and searching, its smaller goals included. Each of those counts one more.
    pub steps: u64,
    /// The greatest effort at which it would do just the same.
    pub same_through: Effort,
}

pub struct Attempt<'a> {
    pub goal: &'a Goal,
    /// `OpRef::Input(n)` for each source.
    pub inputs: &'a [OpRef],
    pub context: Context,
    pub request: Request,
    pub bar: Bar,
    pub(super) solver: &'a dyn Solver,
    pub(super) offered: RefCell<Vec<Plan>>,
    steps: Cell<u64>,
    same_through: Cell<Effort>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        goal: &'a Goal,
        inputs: &'a [OpRef],
        request: Request,
        bar: Bar,
        solver: &'a dyn Solver,
    ) -> Self {
        let (context, same_through) = (solver.context(), Cell::new(Effort::Max));
        Attempt {
            goal,
            inputs,
            context,
            request,
            bar,
            solver,
            offered: RefCell::default(),
            steps: Cell::new(0),
            same_through,
        }
    }

    /// Gives the attempt to `strategy`, and returns the plans that it offers.
    pub fn run(self, strategy: &Strategy) -> (Vec<Plan>, Report) {
        let outcome =
            self.affords(self.goal.lower_bound as usize).and_then(|()| (strategy.run)(&self));
        let (plans, same_through) = (self.offered.into_inner(), self.same_through.get());
        let stop = match outcome {
            _ if !plans.is_empty() => None,
            Err(Stop::DoesNotApply) | Ok(()) if same_through < Effort::Max => {
                Some(Stop::OutOfBudget)
            }
            Err(stop) => Some(stop),
            Ok(()) => Some(Stop::DoesNotApply),
        };
        (plans, Report { stop, steps: self.steps.get(), same_through })
    }

    pub fn budget(&self) -> &'static Budget {
        self.request.effort.budget()
    }

    pub fn affords(&self, ops: usize) -> Outcome {
        if ops <= self.bar.max_ops as usize { Ok(()) } else { Err(Stop::CannotWin) }
    }

    pub fn affords_permutes(&self, ops: usize) -> Outcome {
        if ops <= self.bar.max_permutes as usize { Ok(()) } else { Err(Stop::CannotWin) }
    }

    /// Says that `limit` cut the work short. The strategy runs again at an effort that raises it.
    pub fn ran_out_of<T: PartialEq>(&self, limit: impl Fn(&Budget) -> T) -> Stop {
        self.stays_the_same_while(|effort| limit(effort.budget()) == limit(self.budget()));
        Stop::OutOfBudget
    }

    pub(super) fn stays_the_same_while(&self, holds: impl Fn(Effort) -> bool) {
        let higher = Effort::ALL.into_iter().filter(|&effort| effort > self.request.effort);
        let last = higher.take_while(|&effort| holds(effort)).last().unwrap_or(self.request.effort);
        self.same_through.set(self.same_through.get().min(last));
    }

    pub fn count_steps(&self, steps: u64) {
        self.steps.set(self.steps.get() + steps);
    }

    /// Runs a search that may take as many steps as `limit` says.
    pub fn search<R>(
        &self,
        limit: impl Fn(&Budget) -> u32,
        run: impl FnOnce(&mut Fuel) -> Option<R>,
    ) -> Outcome<R> {
        let mut fuel = Fuel::new(limit(self.budget()));
        let found = run(&mut fuel);
        self.settle(fuel, limit, found)
    }

    fn settle<R>(
        &self,
        fuel: Fuel,
        limit: impl Fn(&Budget) -> u32,
        found: Option<R>,
    ) -> Outcome<R> {
        self.count_steps(fuel.spent);
        let stop = if fuel.ran_out { self.ran_out_of(limit) } else { Stop::DoesNotApply };
        found.ok_or(stop)
    }

    /// The first of `tries` that succeeds, each a [`search`](Self::search) with a limit of its own.
    pub fn first_success<T: Sync, R: Send>(
        &self,
        tries: &[T],
        limit: impl Fn(&Budget, &T) -> u32 + Sync,
        run: impl Fn(&T, &mut Fuel) -> Option<R> + Sync,
    ) -> Outcome<R> {
        let (budget, first_found) = (self.budget(), AtomicUsize::new(usize::MAX));
        let attempt = |(at, one): (usize, &T)| {
            (at < first_found.load(Relaxed)).then_some(())?;
            let mut fuel = Fuel::new(limit(budget, one));
            let found = run(one, &mut fuel).inspect(|_| _ = first_found.fetch_min(at, Relaxed));
            Some((at, fuel, found))
        };
        // Threads take the tries in order, so that none is run far beyond the first success.
        let mut results: Vec<_> =
            match self.context.parallel && budget.forks_tries && tries.len() > 1 {
                true => tries.iter().enumerate().par_bridge().filter_map(attempt).collect(),
                false => tries.iter().enumerate().filter_map(attempt).collect(),
            };
        results.sort_by_key(|&(at, ..)| at);
        let mut outcome = Err(Stop::DoesNotApply);
        for (at, fuel, found) in results {
            outcome =
                outcome.or_else(|_| self.settle(fuel, |budget| limit(budget, &tries[at]), found));
        }
        outcome
    }
}
