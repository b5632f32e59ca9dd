//! Takes the most promising plans all the way to packets, and keeps the one whose real cost is least.

use itertools::Itertools;

use super::Selection;
use crate::codegen;
use crate::machine::cost::{Objective, Rank};
use crate::machine::{Convention, Machine};
use crate::options::Options;
use crate::selector::goal::Numbering;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::selector::plan::Plan;
use crate::selector::search::Candidate;

/// How many plans of one contest are built, where their estimates are good, and where they are not.
const FEW_FINALISTS: usize = 3;
const MANY_FINALISTS: usize = 12;

pub struct Judge<'a> {
    options: &'a Options,
    machine: Machine,
    /// The vectors of its arrays, and those of its arguments.
    inputs: usize,
    arguments: usize,
    numbering: Numbering,
    lower_bound: u32,
    /// With the ops of its plan.
    winner: Option<(Selection, u32)>,
}

impl<'a> Judge<'a> {
    pub fn new(
        options: &'a Options,
        machine: Machine,
        (inputs, arguments): (usize, usize),
        numbering: Numbering,
        lower_bound: u32,
    ) -> Self {
        Judge { options, machine, inputs, arguments, numbering, lower_bound, winner: None }
    }

    pub fn take_winner(&mut self) -> Option<Selection> {
        self.winner.take().map(|(winner, _)| winner)
    }

    /// The winner's ops, if some of them only copy a result to its register.
    pub fn ops_with_copies(&self) -> Option<u32> {
        let (Selection { kernel, .. }, planned) = self.winner.as_ref()?;
        (kernel.convention == Convention::Registers && kernel.cost.ops > *planned)
            .then_some(kernel.cost.ops)
    }

    /// A function in the convention that was asked for beats any that had to fall back.
    fn rank(&self, selection: &Selection) -> (bool, Rank) {
        (
            selection.kernel.convention != self.options.convention,
            self.options.objective.rank(&selection.kernel.cost),
        )
    }

    /// Builds the `candidates` that are best from `viewpoint`, if they might beat the winner.
    pub fn challenge(&mut self, viewpoint: Objective, candidates: &[Candidate]) {
        let objective = self.options.objective;
        let is_guess = |objective| matches!(objective, Objective::Once | Objective::Size);
        let best_first =
            candidates.iter().sorted_by_key(|candidate| viewpoint.rank(&candidate.plan.estimate));
        for (built, candidate) in best_first.take(MANY_FINALISTS).enumerate() {
            if built >= FEW_FINALISTS && !is_guess(viewpoint) && self.ops_with_copies().is_none() {
                break;
            }
            let to_beat = self.winner.as_ref().map(|(winner, _)| self.rank(winner));
            let is_hopeless =
                |to_beat| (false, objective.rank(&candidate.plan.estimate)) >= to_beat;
            // A guess may be too high as well, so the first few are always built.
            if to_beat.is_some_and(is_hopeless) && (!is_guess(objective) || built >= FEW_FINALISTS)
            {
                continue;
            }
            if let Some(selection) =
                self.build(candidate).filter(|new| to_beat.is_none_or(|old| self.rank(new) < old))
            {
                self.winner = Some((selection, candidate.plan.estimate.ops));
            }
        }
    }

    /// Cheapest first.
    pub fn build_all(&self, candidates: &[Candidate]) -> impl Iterator<Item = Selection> {
        candidates
            .iter()
            .filter_map(|candidate| self.build(candidate))
            .sorted_by_key(|built| self.rank(built))
    }

    /// The best way to build a plan. Other spellings and orders are tried while it has extra ops.
    fn build(&self, candidate: &Candidate) -> Option<Selection> {
        let (plan, in_registers) =
            (&*candidate.plan, self.options.convention == Convention::Registers);
        let mut best = self.build_as(candidate.strategy, plan, Order::Frugal)?;
        let is_tight = |best: &Selection| best.kernel.cost.ops <= plan.estimate.ops;
        if is_tight(&best) {
            return Some(best);
        }
        let fits_registers = in_registers
            && self.inputs.max(self.numbering.outputs.len()) <= self.machine.vector_registers;
        let orders = if fits_registers {
            &[Order::Frugal, Order::InputsFirst, Order::ChainsLast][..]
        } else {
            &[Order::Frugal]
        };
        let turned =
            fits_registers.then(|| plan.with_swaps_turned(&self.numbering.outputs)).flatten();
        let in_place = turned.as_ref().unwrap_or(plan).in_place();
        let spellings = [Some(plan), turned.as_ref(), in_place.as_ref()].into_iter().flatten();
        for (plan, &order) in spellings.cartesian_product(orders).skip(1) {
            if !is_tight(&best) {
                best = self
                    .build_as(candidate.strategy, plan, order)
                    .filter(|other| self.rank(other) < self.rank(&best))
                    .unwrap_or(best);
            }
        }
        Some(best)
    }

    fn build_as(&self, strategy: &'static str, plan: &Plan, order: Order) -> Option<Selection> {
        let forms: &[Forms] = match self.options.objective {
            Objective::Once => &[Forms::Computed, Forms::Loaded],
            _ => &[Forms::Computed],
        };
        let build = |&forms| {
            let sequence = materialize(&plan.graph, &self.numbering, self.inputs, order, forms)
                .with_arguments_as_inputs(self.arguments);
            let generate = |convention| codegen::kernel(&sequence, convention, &self.machine);
            let kernel =
                generate(self.options.convention).or_else(|_| generate(Convention::Kernel)).ok()?;
            Some(Selection { strategy, sequence, kernel, lower_bound: self.lower_bound })
        };
        forms.iter().filter_map(build).min_by_key(|built| self.rank(built))
    }
}
