//! Plans for a tile whose records are converted: the conversion's own blocks, between two byte shuffles.
//!
//! ```text
//! h w -> w h, of RGB565 to RGBA       transpose halfwords ─ convert each block ─ (nothing)
//!                               or    (nothing) ─ convert each block ─ transpose words
//! ```

use std::sync::Arc;

use itertools::{Itertools, iproduct};

use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::fields::leaders;
use crate::selector::goal::Numbering;
use crate::selector::plan::Plan;
use crate::selector::search::{Candidate, LOOP_OBJECTIVES, Planner, Plans, Shuffler};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::Vector;
use crate::shuffle::conversion::Conversion;

/// The two shuffles for one order of the records.
pub struct Shuffles {
    /// The inputs of each block in turn, from those of the tile.
    pub before: Vec<Vector>,
    /// The outputs of the tile, from those of each block in turn.
    pub after: Vec<Vector>,
}

pub struct Between {
    blocks: Box<dyn Planner>,
    block_inputs: usize,
    /// Of the tile.
    inputs: usize,
    orders: Vec<Shuffles>,
    shuffler: Shuffler,
    machine: Machine,
}

impl Between {
    pub fn new(
        conversion: &Conversion,
        inputs: usize,
        orders: Vec<Shuffles>,
        options: &Options,
        machine: Machine,
    ) -> Between {
        let blocks = super::planner(conversion, &LOOP_OBJECTIVES, options, machine);
        let shuffler = Shuffler::new(options, machine);
        Between {
            blocks,
            block_inputs: conversion.whole_bytes.inputs(),
            inputs,
            orders,
            shuffler,
            machine,
        }
    }

    fn joined(&self, before: &Plan, block: &Plan, after: &Plan) -> Option<Candidate> {
        let (mut stack, numbering) = (ResultStack::new(self.machine), self.blocks.numbering());
        let records =
            stack.splice(&before.graph, &(0..self.inputs).map(OpRef::input).collect_vec());
        let convert = |inputs| block.splice_into(&mut stack, &numbering, inputs);
        let converted = records.chunks(self.block_inputs).flat_map(convert).collect_vec();
        let outputs = stack.splice(&after.graph, &converted);
        Some(Candidate { strategy: "between", plan: Arc::new(Plan::new(stack, outputs)?) })
    }
}

impl Planner for Between {
    fn numbering(&self) -> Numbering {
        Numbering {
            sources: (0..self.inputs).collect(),
            outputs: (0..self.orders[0].after.len()).collect(),
        }
    }

    fn lower_bound(&self) -> u32 {
        self.blocks.lower_bound()
    }

    fn plans(&mut self, effort: Effort) -> Plans {
        let blocks =
            self.blocks.plans(effort).into_iter().flat_map(|(_, plans)| plans).collect_vec();
        let mut candidates = Vec::new();
        for Shuffles { before, after } in &self.orders {
            let [befores, afters] =
                [before, after].map(|wants| self.shuffler.shortest_and_quickest(wants, effort));
            let parts = iproduct!(&befores, leaders(&blocks), &afters);
            candidates.extend(
                parts.filter_map(|(before, block, after)| self.joined(before, &block.plan, after)),
            );
        }
        vec![(LOOP_OBJECTIVES[1], candidates)]
    }
}
