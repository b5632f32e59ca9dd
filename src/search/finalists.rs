//! Takes the most promising plans all the way to packets, checks them, and ranks their real costs.

use std::sync::Mutex;

use super::Options;
use super::rounds::{Candidate, Contest, Search};
use crate::bytes::Vector;
use crate::check;
use crate::codegen::{self, Convention, Function};
use crate::error::{Error, Result};
use crate::isa::Machine;
use crate::mask::Mask;

use crate::stack::{self, Forms, Objective, Rank, Sequence};
use crate::strategy::{Effort, Goal, Request, Round};

/// A checked result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub strategy: &'static str,
    pub sequence: Sequence,
    pub function: Function,
    pub lower_bound: u32,
}

struct Judge<'a> {
    options: &'a Options,
    machine: Machine,
    inputs: usize,
    /// The input that each source of the goal is.
    sources: Vec<usize>,
    lower_bound: u32,
}

/// The winner, and with `all` the other candidates after it, cheapest first. Never empty.
pub fn finalists(
    mask: &Mask,
    options: &Options,
    machine: Machine,
    all: bool,
) -> Result<Vec<Selection>> {
    let wants = mask.wants();
    let (goal, sources) = Goal::new(&wants, machine.len);
    let search = Search {
        machine,
        objective: options.objective,
        parallel: options.parallel,
        memo: Mutex::default(),
    };
    let lower_bound = goal.lower_bound(&machine);
    let request = Request { effort: options.effort, depth: 0, lower_bound, max_ops: u32::MAX };
    let mut contest = Contest::new(&search, &goal, request);
    let judge = Judge { options, machine, inputs: mask.inputs(), sources, lower_bound };

    // Each effort starts from the winner of the one below, and so never does worse.
    let (mut winner, mut losers) = (None, Vec::new());
    for effort in [Effort::Fast, Effort::Default, Effort::Max]
        .into_iter()
        .filter(|&effort| effort <= options.effort)
    {
        let mut candidates =
            contest.run(if effort == Effort::Fast { Round::Leaf } else { Round::Parts }, effort);
        candidates.sort_by_key(|candidate| options.objective.rank(&candidate.plan.estimate));
        judge.challenge(&mut winner, &candidates);
        if all {
            losers.extend(candidates);
        }
    }
    let mut finalists = vec![winner.ok_or(Error::NoSequence)?];
    if all {
        contest.exhaustive = true;
        losers.extend(contest.run(Round::Parts, options.effort));
        let mut others: Vec<Selection> =
            losers.iter().filter_map(|candidate| judge.build(candidate)).collect();
        others.sort_by_key(|other| judge.rank(other));
        for other in others {
            if !finalists.contains(&other) {
                finalists.push(other);
            }
        }
    }
    finalists.iter().try_for_each(|finalist| verify(finalist, &wants, &machine))?;
    Ok(finalists)
}

/// Checks a result before and after register allocation.
pub fn verify(selection: &Selection, wants: &[Vector], machine: &Machine) -> Result<()> {
    let Selection { strategy, sequence, function, .. } = selection;
    let in_registers = function.convention == Convention::Registers;
    check::check_sequence(sequence, wants, machine)
        .and_then(|()| {
            check::check_packets(&function.packets, in_registers, sequence, wants, machine)
        })
        .map_err(|fault| Error::Internal(format!("{strategy}: {fault}")))
}

impl Judge<'_> {
    /// A function in the convention that was asked for beats any that had to fall back.
    fn rank(&self, selection: &Selection) -> (bool, Rank) {
        (
            selection.function.convention != self.options.convention,
            self.options.objective.rank(&selection.function.cost),
        )
    }

    /// Builds the first few `candidates` whose estimates say that they might beat the winner.
    fn challenge(&self, winner: &mut Option<Selection>, candidates: &[Candidate]) {
        let objective = self.options.objective;
        let most = if matches!(objective, Objective::Once | Objective::Size) { 12 } else { 3 };
        for candidate in candidates.iter().take(most) {
            let to_beat = winner.as_ref().map(|winner| self.rank(winner));
            if to_beat
                .is_some_and(|to_beat| (false, objective.rank(&candidate.plan.estimate)) >= to_beat)
            {
                break;
            }
            if let Some(built) = self
                .build(candidate)
                .filter(|built| to_beat.is_none_or(|to_beat| self.rank(built) < to_beat))
            {
                *winner = Some(built);
            }
        }
    }

    fn build(&self, candidate: &Candidate) -> Option<Selection> {
        let forms: &[Forms] = match self.options.objective {
            Objective::Once => &[Forms::Computed, Forms::Loaded],
            _ => &[Forms::Computed],
        };
        let build = |&forms| {
            let sequence = stack::materialize(&candidate.plan, &self.sources, self.inputs, forms);
            let generate = |convention| codegen::generate(&sequence, convention, &self.machine);
            let function =
                generate(self.options.convention).or_else(|| generate(Convention::Kernel))?;
            Some(Selection {
                strategy: candidate.strategy,
                sequence,
                function,
                lower_bound: self.lower_bound,
            })
        };
        forms.iter().filter_map(build).min_by_key(|built| self.rank(built))
    }
}
