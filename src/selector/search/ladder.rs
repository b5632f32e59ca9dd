//! The one ladder of efforts. A planner offers plans for each effort in turn, from the least, and a
//! judge keeps the best so far. What a lesser effort did is done again exactly, so more is never worse.

use super::contest::{Aim, Candidate, Contest};
use super::memo::Memo;
use crate::effort::Effort;
use crate::machine::Machine;
use crate::machine::cost::Objective;
use crate::selector::goal::{Goal, Numbering};
use crate::selector::strategy::{Context, Interned, Report, Request, Solver};
use crate::shuffle::bytes::Vector;

/// The objectives whose plans make good loops.
pub const LOOP_OBJECTIVES: [Objective; 2] = [Objective::Loop, Objective::Throughput];

/// Plans, with the objective under which they were found.
pub type Plans = Vec<(Objective, Vec<Candidate>)>;

/// How each strategy fared, by its name.
pub type Reports = Vec<(&'static str, Option<Report>)>;

pub trait Planner {
    /// Where the sources and the outputs of its plans are among the caller's.
    fn numbering(&self) -> Numbering;
    fn lower_bound(&self) -> u32;
    /// Those that are new at this effort.
    fn plans(&mut self, effort: Effort) -> Plans;
    /// Every plan of up to so many ops, though it cannot win.
    fn survey(&self, _effort: Effort, _max_ops: u32) -> (Vec<Candidate>, Reports) {
        Default::default()
    }
}

/// Shows `judge` the plans of each effort up to `top`.
pub fn climb(
    planner: &mut dyn Planner,
    top: Effort,
    mut judge: impl FnMut(Effort, Plans, &dyn Planner),
) {
    for effort in top.with_lesser() {
        judge(effort, planner.plans(effort), planner);
    }
}

/// The planner for whole bytes: the strategies.
pub struct Strategies {
    goal: std::sync::Arc<Goal>,
    numbering: Numbering,
    /// One for each objective.
    contests: Vec<(Memo, Contest)>,
}

impl Strategies {
    pub fn new(
        wants: &[Vector],
        objectives: &[Objective],
        machine: Machine,
        parallel: bool,
    ) -> Strategies {
        let memos: Vec<Memo> = objectives
            .iter()
            .map(|&objective| Memo::new(Context { machine, objective, parallel }))
            .collect();
        let Interned { goal, numbering, .. } = memos[0].intern(wants);
        let contests = memos.into_iter().map(|memo| (memo, Contest::new(goal.clone()))).collect();
        Strategies { goal, numbering, contests }
    }

    /// Whether it only rearranges the bits of an index, which is quick to solve at any size.
    pub fn is_perfect(&self) -> bool {
        self.goal.index_bits().is_some()
    }
}

impl Planner for Strategies {
    fn numbering(&self) -> Numbering {
        self.numbering.clone()
    }

    fn lower_bound(&self) -> u32 {
        self.goal.lower_bound
    }

    fn plans(&mut self, effort: Effort) -> Plans {
        let request = Request { effort, depth: 0, max_ops: u32::MAX };
        self.contests
            .iter_mut()
            .map(|(memo, contest)| (memo.context().objective, contest.run(memo, request, Aim::Win)))
            .collect()
    }

    fn survey(&self, effort: Effort, max_ops: u32) -> (Vec<Candidate>, Reports) {
        let mut contest = Contest::new(self.goal.clone());
        let candidates =
            contest.run(&self.contests[0].0, Request { effort, depth: 0, max_ops }, Aim::Survey);
        (candidates, contest.reports().collect())
    }
}
