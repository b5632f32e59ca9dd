//! The planner for a shuffle that its caller knows to be several simple ones, one after another.

use std::sync::Arc;

use itertools::Itertools;

use super::{Candidate, LOOP_OBJECTIVES, Planner, Plans, Shuffler};
use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::goal::Numbering;
use crate::selector::plan::Plan;
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::Vector;

pub struct Chain {
    inputs: usize,
    /// The sources of each are the outputs of the one before.
    stages: Vec<Vec<Vector>>,
    shuffler: Shuffler,
    machine: Machine,
}

impl Chain {
    pub fn new(
        inputs: usize,
        stages: Vec<Vec<Vector>>,
        options: &Options,
        machine: Machine,
    ) -> Chain {
        Chain { inputs, stages, shuffler: Shuffler::new(options, machine), machine }
    }
}

impl Planner for Chain {
    fn numbering(&self) -> Numbering {
        let outputs = self.stages.last().map_or(self.inputs, Vec::len);
        Numbering { sources: (0..self.inputs).collect(), outputs: (0..outputs).collect() }
    }

    fn lower_bound(&self) -> u32 {
        0
    }

    fn plans(&mut self, effort: Effort) -> Plans {
        let choices = self
            .stages
            .iter()
            .map(|wants| self.shuffler.shortest_and_quickest(wants, effort))
            .collect_vec();
        let joined = |stages: Vec<&Plan>| {
            let (mut stack, inputs) =
                (ResultStack::new(self.machine), (0..self.inputs).map(OpRef::input).collect_vec());
            let outputs = stages
                .into_iter()
                .fold(inputs, |vectors, stage| stack.splice(&stage.graph, &vectors));
            Some(Candidate { strategy: "rounded up", plan: Arc::new(Plan::new(stack, outputs)?) })
        };
        vec![(
            LOOP_OBJECTIVES[1],
            choices.iter().multi_cartesian_product().filter_map(joined).collect(),
        )]
    }
}
