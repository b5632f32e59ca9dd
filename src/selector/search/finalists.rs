//! The search for one mask, from its goal to checked results.

use itertools::Itertools;

use super::contest::{Aim, Contest};
use super::judge::Judge;
use super::memo::Memo;
use super::{Contenders, Options};
use crate::backend::check;
use crate::backend::codegen::Function;
use crate::error::{Error, Result};
use crate::machine::cost::Objective;
use crate::machine::{Lanes, Machine, Symbol};
use crate::selector::sequence::Sequence;
use crate::selector::strategy::{Context, Effort, Interned, Report, Request, Solver};
use crate::shuffle::mask::Mask;

/// A checked result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selection {
    pub strategy: &'static str,
    pub sequence: Sequence,
    pub function: Function,
    pub lower_bound: u32,
}

pub struct Findings {
    /// The winner, and then any others, cheapest first. Never empty.
    pub selections: Vec<Selection>,
    /// How each strategy fared, if all were asked for.
    pub reports: Vec<(&'static str, Option<Report>)>,
}

/// The objectives whose plans compete. An estimate guesses packets and bytes badly, and a plan made
/// of the best parts need not be the best, so the plans that suit the others get a chance too.
fn viewpoints(objective: Objective) -> &'static [Objective] {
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

/// With `all`, strategies that cannot win have their say too.
pub fn search(mask: &Mask, options: &Options, machine: Machine, all: bool) -> Result<Findings> {
    let wants = mask.wants();
    let memo_for =
        |&objective| Memo::new(Context { machine, objective, parallel: options.parallel });
    let memos: Vec<Memo> = viewpoints(options.objective).iter().map(memo_for).collect();
    let Interned { goal, numbering, .. } = memos[0].intern(&wants);
    let mut judge = Judge::new(options, machine, mask.inputs(), numbering, goal.lower_bound);
    let mut contests: Vec<Contest> = memos.iter().map(|_| Contest::new(goal.clone())).collect();
    let survey = |effort, max_ops| {
        let mut contest = Contest::new(goal.clone());
        (contest.run(&memos[0], Request { effort, depth: 0, max_ops }, Aim::Survey), contest)
    };

    // Each effort starts from the winner of the one below, and so never does worse.
    let mut losers = Vec::new();
    for effort in options.effort.with_lesser() {
        for (contest, memo) in contests.iter_mut().zip(&memos) {
            let candidates =
                contest.run(memo, Request { effort, depth: 0, max_ops: u32::MAX }, Aim::Win);
            judge.challenge(memo.context().objective, &candidates);
            losers.extend(candidates.into_iter().filter(|_| all));
        }
        // The plans that lost on their estimates may need fewer copies.
        if let Some(ops) = judge.ops_with_copies().filter(|_| effort < Effort::Max) {
            judge.challenge(options.objective, &survey(effort, ops - 1).0);
        }
    }
    let mut findings = Findings {
        selections: vec![judge.take_winner().ok_or(Error::NoSequence)?],
        reports: Vec::new(),
    };
    if all {
        let (candidates, contest) =
            survey(options.effort, 4 * findings.selections[0].function.cost.ops + 8);
        losers.extend(candidates);
        for other in judge.build_all(&losers) {
            if !findings.selections.contains(&other) {
                findings.selections.push(other);
            }
        }
        findings.reports = contest.reports().collect();
    }
    findings.selections.iter().try_for_each(|selection| verify(selection, &wants, &machine))?;
    Ok(findings)
}

/// The best of plans that were made elsewhere; with `all`, the others after it. They are checked.
pub fn judged<S: Symbol>(
    Contenders { candidates, numbering, lower_bound }: Contenders,
    wants: &[Lanes<S>],
    options: &Options,
    machine: Machine,
    all: bool,
) -> Result<Vec<Selection>> {
    let mut judge = Judge::new(options, machine, numbering.sources.len(), numbering, lower_bound);
    viewpoints(options.objective)
        .iter()
        .for_each(|&viewpoint| judge.challenge(viewpoint, &candidates));
    let mut selections = vec![judge.take_winner().ok_or(Error::NoSequence)?];
    if all {
        let others =
            judge.build_all(&candidates).filter(|other| other.strategy != selections[0].strategy);
        selections.extend(others.unique_by(|other| other.strategy).collect_vec());
    }
    selections.iter().try_for_each(|selection| verify(selection, wants, &machine))?;
    Ok(selections)
}

/// Checks a result before and after register allocation.
pub fn verify<S: Symbol>(
    selection: &Selection,
    wants: &[Lanes<S>],
    machine: &Machine,
) -> Result<()> {
    let Selection { strategy, sequence, function, .. } = selection;

    check::check_sequence(sequence, wants, machine)
        .and_then(|()| {
            check::check_packets(&function.packets, function.convention, sequence, wants, machine)
        })
        .map_err(|fault| Error::Internal(format!("{strategy}: {fault}")))
}
