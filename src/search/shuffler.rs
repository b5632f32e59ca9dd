//! The search as a service, for a caller whose plans have byte shuffles as their parts.

use itertools::Itertools;

use super::Options;
use super::contest::{Aim, Candidate, Contest};
use super::memo::Memo;
use crate::bytes::{Byte, Vector};
use crate::cost::Objective;
use crate::goal::Numbering;
use crate::isa::Machine;
use crate::mask::MAX_VECTORS;
use crate::plan::Plan;
use crate::stack::{Graph, OpRef, ResultStack};
use crate::strategy::{Context, Effort, Interned, Request, Solver};

/// Plans for a caller that judges them itself.
pub struct Contenders {
    pub candidates: Vec<Candidate>,
    pub numbering: Numbering,
    pub lower_bound: u32,
}

/// It looks for few ops and for few cycles.
pub struct Shuffler {
    memos: [Memo; 2],
}

impl Shuffler {
    pub fn new(options: &Options, machine: Machine) -> Self {
        let memo =
            |objective| Memo::new(Context { machine, objective, parallel: options.parallel });
        Shuffler { memos: [Objective::Loop, Objective::Throughput].map(memo) }
    }

    /// Every plan that is found on the way to the best ones.
    pub fn contenders(&self, wants: &[Vector], effort: Effort) -> Contenders {
        let (Interned { goal, numbering, .. }, mut candidates) =
            (self.memos[0].intern(wants), Vec::new());
        for memo in &self.memos {
            let mut contest = Contest::new(goal.clone());
            for effort in effort.with_lesser() {
                candidates.extend(contest.run(
                    memo,
                    Request { effort, depth: 0, max_ops: u32::MAX },
                    Aim::Win,
                ));
            }
        }
        Contenders { candidates, numbering, lower_bound: goal.lower_bound }
    }

    pub fn lower_bound(&self, wants: &[Vector]) -> u32 {
        wants.chunks(MAX_VECTORS).map(|share| self.memos[0].intern(share).goal.lower_bound).sum()
    }

    /// The best plans with at most `slack` ops above the lower bound, in the caller's numbering.
    pub fn graphs(&self, wants: &[Vector], effort: Effort, slack: u32) -> Vec<Graph> {
        let sources = (0..Byte::MAX_SOURCES).map(OpRef::input).collect_vec();
        let best = |memo: &Memo| {
            let (mut stack, mut outputs) = (ResultStack::new(memo.context().machine), Vec::new());
            for share in wants.chunks(MAX_VECTORS) {
                let Interned { id, goal, numbering } = memo.intern(share);
                let max_ops = goal.lower_bound.saturating_add(slack);
                let answers = effort
                    .with_lesser()
                    .map(|effort| memo.solve(id, Request { effort, depth: 0, max_ops }).plan);
                let plan = answers.fold(None, |_, latest| latest)?;
                outputs.extend(plan.splice_into(&mut stack, &numbering, &sources));
            }
            Plan::new(stack, outputs)
        };
        // If there is no plan with few ops, there is none.
        self.memos.iter().map_while(best).dedup_by(Plan::costs_as).map(|plan| plan.graph).collect()
    }
}
