//! A finished graph, improved by peepholes, with a quick estimate of its cost.

mod balance;
mod estimate;
mod pace;
mod pairing;
#[cfg(test)]
mod tests;
mod variants;

use crate::machine::Units;
use crate::machine::cost::Cost;
use crate::selector::goal::Numbering;
use crate::selector::stack::{Graph, OpRef, ResultStack};
pub use pace::Traffic;

#[derive(Clone, Debug)]
pub struct Plan {
    pub graph: Graph,
    /// Exact in `ops` and `cycles`, but for copies and spills; a guess in the rest.
    pub estimate: Cost,
    pub units: Units,
}

impl Plan {
    /// `None` if it needs an instruction that the machine lacks.
    pub fn new(stack: ResultStack, outputs: Vec<OpRef>) -> Option<Plan> {
        let graph = Graph::new(stack, outputs);
        let graph = pairing::improved(&graph).unwrap_or(graph);
        let graph = balance::improved(&graph).unwrap_or(graph);
        Plan::priced(graph)
    }

    pub fn costs_as(&self, other: &Plan) -> bool {
        (self.estimate, self.units) == (other.estimate, other.units)
    }

    /// Copies the plan of a canonical goal. `sources` and the outputs are in the caller's numbering.
    pub fn splice_into(
        &self,
        stack: &mut ResultStack,
        numbering: &Numbering,
        sources: &[OpRef],
    ) -> Vec<OpRef> {
        let sources: Vec<OpRef> = numbering.sources.iter().map(|&source| sources[source]).collect();
        let mut outputs = vec![OpRef::Undefined; numbering.outputs.len()];
        for (value, &place) in
            stack.splice(&self.graph, &sources).into_iter().zip(&numbering.outputs)
        {
            outputs[place] = value;
        }
        outputs
    }

    fn priced(graph: Graph) -> Option<Plan> {
        if !graph.live_nodes().all(|(_, node)| graph.stack.machine.has(node.op)) {
            return None;
        }
        let (estimate, units) = estimate::of(&graph);
        Some(Plan { graph, estimate, units })
    }
}
