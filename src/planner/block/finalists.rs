//! The search for one block, from a planner to checked results.

use super::judge::Judge;
use crate::check::{self, Wanted};
use crate::codegen::Kernel;
use crate::effort::Effort;
use crate::error::{Error, Result};
use crate::machine::cost::Objective;
use crate::machine::{Machine, Symbol};
use crate::options::Options;
use crate::selector::search::{Planner, Reports, climb};
use crate::sequence::Sequence;

/// A checked result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub strategy: &'static str,
    pub sequence: Sequence,
    pub kernel: Kernel,
    pub lower_bound: u32,
}

pub struct Findings {
    /// The winner, and then any others, cheapest first. Never empty.
    pub selections: Vec<Selection>,
    /// How each strategy fared, if all were asked for.
    pub reports: Reports,
}

/// The objectives whose plans compete. An estimate guesses packets and bytes badly, and a plan made
/// of the best parts need not be the best, so the plans that suit the others get a chance too.
pub fn viewpoints(objective: Objective) -> &'static [Objective] {
    match objective {
        Objective::Loop => &[Objective::Loop],
        Objective::Throughput => &[Objective::Throughput, Objective::Loop],
        Objective::Once => {
            &[Objective::Once, Objective::Size, Objective::Loop, Objective::Throughput]
        }
        Objective::Size => {
            &[Objective::Size, Objective::Once, Objective::Loop, Objective::Throughput]
        }
    }
}

/// With `all`, plans that cannot win have their say too.
pub fn search<S: Symbol>(
    planner: &mut dyn Planner,
    wanted: &Wanted<S>,
    options: &Options,
    machine: Machine,
    all: bool,
) -> Result<Findings> {
    let mut judge = Judge::new(
        options,
        machine,
        (wanted.inputs.len() - wanted.arguments, wanted.arguments),
        planner.numbering(),
        planner.lower_bound(),
    );
    let mut losers = Vec::new();
    climb(planner, options.effort, |effort, plans, planner| {
        for (viewpoint, candidates) in plans {
            judge.challenge(viewpoint, &candidates);
            losers.extend(candidates.into_iter().filter(|_| all));
        }
        // The plans that lost on their estimates may need fewer copies.
        if let Some(ops) = judge.ops_with_copies().filter(|_| effort < Effort::Max) {
            judge.challenge(options.objective, &planner.survey(effort, ops - 1).0);
        }
    });
    let mut findings = Findings {
        selections: vec![judge.take_winner().ok_or(Error::NoSequence)?],
        reports: Vec::new(),
    };
    if all {
        let candidates;
        (candidates, findings.reports) =
            planner.survey(options.effort, 4 * findings.selections[0].kernel.cost.ops + 8);
        losers.extend(candidates);
        for other in judge.build_all(&losers) {
            if !findings.selections.contains(&other) {
                findings.selections.push(other);
            }
        }
    }
    findings.selections.iter().try_for_each(|selection| verify(selection, wanted, &machine))?;
    Ok(findings)
}

/// Checks a result before and after register allocation.
pub fn verify<S: Symbol>(
    selection: &Selection,
    wanted: &Wanted<S>,
    machine: &Machine,
) -> Result<()> {
    let Selection { strategy, sequence, kernel, .. } = selection;
    check::check_sequence(sequence, wanted, machine)
        .and_then(|()| check::check_kernel_code(kernel, sequence, wanted, machine))
        .map_err(|fault| Error::Internal(format!("{strategy}: {fault}")))
}
