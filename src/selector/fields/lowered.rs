//! A lowering with its arithmetic, and what it promises before its shuffles are solved.

use std::cell::OnceCell;

use itertools::Itertools;

use super::arithmetic::{Arithmetic, Taste};
use super::lowering::{Job, Lowering};
use crate::selector::plan::Plan;
use crate::selector::search::Shuffler;
use crate::selector::stack::{OpRef, ResultStack};

/// Of more irregular jobs than this, so many stand for the rest until the lowering is worth a plan.
const SAMPLES: usize = 2;

pub struct Lowered {
    pub lowering: Lowering,
    /// No plan for it has fewer ops, as far as the samples show.
    pub least_ops: u32,
    /// Between the sources and the outputs of both shuffles.
    pub links: usize,
    middles: OnceCell<Vec<Plan>>,
}

impl Lowered {
    /// `None` if the machine lacks the instructions.
    pub fn new(
        lowering: Lowering,
        arithmetic: &mut Arithmetic,
        shuffler: &Shuffler,
    ) -> Option<Lowered> {
        let [front, back] =
            [&lowering.operands, &lowering.outputs].map(|wants| shuffler.size(wants));
        let (least_ops, links) = (front.0 + back.0, front.1 + back.1);
        let mut lowered = Lowered { lowering, least_ops, links, middles: OnceCell::new() };
        lowered.least_ops += lowered.ops_of_the_middle(arithmetic)?;
        Some(lowered)
    }

    fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.lowering.helpers.iter().chain(&self.lowering.jobs)
    }

    fn ops_of_the_middle(&self, arithmetic: &mut Arithmetic) -> Option<u32> {
        let (irregular, regular): (Vec<_>, Vec<_>) =
            self.jobs().partition(|job| arithmetic.is_irregular(&job.want));
        if irregular.len() <= SAMPLES {
            return self.middles(arithmetic).iter().map(|plan| plan.estimate.ops).min();
        }
        let mut ops = |jobs: &[&Job]| {
            let ops =
                |job: &&Job| Some(arithmetic.solve(&job.want, Taste::FewOps)?.live_nodes().count());
            jobs.iter().map(ops).sum::<Option<usize>>()
        };
        Some((ops(&regular)? + ops(&irregular[..SAMPLES])? * irregular.len() / SAMPLES) as u32)
    }

    /// From the operands to the results, for each taste that makes a difference.
    pub fn middles(&self, arithmetic: &mut Arithmetic) -> &[Plan] {
        self.middles.get_or_init(|| {
            let plans = Taste::ALL.into_iter().filter_map(|taste| self.middle(arithmetic, taste));
            plans.dedup_by(Plan::costs_as).collect()
        })
    }

    fn middle(&self, arithmetic: &mut Arithmetic, taste: Taste) -> Option<Plan> {
        let mut stack = ResultStack::new(arithmetic.machine);
        let mut values = (0..self.lowering.operands.len()).map(OpRef::input).collect_vec();
        for job in self.jobs() {
            let operands = job.operands.iter().map(|&operand| values[operand]).collect_vec();
            values.extend(stack.splice(arithmetic.solve(&job.want, taste)?, &operands));
        }
        Plan::new(stack, values.split_off(values.len() - self.lowering.jobs.len()))
    }
}
