//! The search as a service, for a caller whose plans have byte shuffles as their parts.

use itertools::Itertools;

use super::memo::Memo;
use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::plan::Plan;
use crate::selector::stack::{OpRef, ResultStack};
use crate::selector::strategy::{Context, Interned, Request, Solver};
use crate::shuffle::bytes::{Byte, Vector};
use crate::shuffle::mask::MAX_VECTORS;

/// It looks for few ops and for few cycles.
pub struct Shuffler {
    memos: [Memo; 2],
}

impl Shuffler {
    pub fn new(options: &Options, machine: Machine) -> Self {
        let memo =
            |objective| Memo::new(Context { machine, objective, parallel: options.parallel });
        Shuffler { memos: super::LOOP_OBJECTIVES.map(memo) }
    }

    pub fn machine(&self) -> Machine {
        self.memos[0].context().machine
    }

    /// The lower bound on ops, and the links, with which the time to solve it grows.
    pub fn size(&self, wants: &[Vector]) -> (u32, usize) {
        let goals = wants.chunks(MAX_VECTORS).map(|share| self.memos[0].intern(share).goal);
        goals.fold((0, 0), |(ops, links), goal| (ops + goal.lower_bound, links + goal.links()))
    }

    /// The plan with the fewest ops, if it has at most `slack` above the lower bound.
    pub fn shortest(&self, wants: &[Vector], effort: Effort, slack: u32) -> Option<Plan> {
        best(&self.memos[0], wants, effort, slack)
    }

    /// That, and the one with the fewest cycles if it differs.
    pub fn shortest_and_quickest(&self, wants: &[Vector], effort: Effort) -> Vec<Plan> {
        let plans = self.memos.iter().filter_map(|memo| best(memo, wants, effort, u32::MAX));
        plans.dedup_by(Plan::costs_as).collect()
    }
}

/// In the caller's numbering.
fn best(memo: &Memo, wants: &[Vector], effort: Effort, slack: u32) -> Option<Plan> {
    let sources = (0..Byte::MAX_SOURCES).map(OpRef::input).collect_vec();
    let (mut stack, mut outputs) = (ResultStack::new(memo.context().machine), Vec::new());
    for share in wants.chunks(MAX_VECTORS) {
        let Interned { id, goal, numbering } = memo.intern(share);
        let (max_ops, mut plan) = (goal.lower_bound.saturating_add(slack), None);
        for effort in effort.with_lesser() {
            plan = memo.solve(id, Request { effort, depth: 0, max_ops }).plan;
        }
        outputs.extend(plan?.splice_into(&mut stack, &numbering, &sources));
    }
    Plan::new(stack, outputs)
}
