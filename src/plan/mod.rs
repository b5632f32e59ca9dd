//! A finished graph, improved by peepholes, with a quick estimate of its cost.

mod balance;
mod estimate;
mod pairing;
#[cfg(test)]
mod tests;
mod variants;

use crate::cost::Cost;
use crate::isa::Units;
use crate::stack::{Graph, OpRef, ResultStack};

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

    fn priced(graph: Graph) -> Option<Plan> {
        if !graph.live_nodes().all(|(_, node)| graph.stack.machine.has(node.op)) {
            return None;
        }
        let (estimate, units) = estimate::of(&graph);
        Some(Plan { graph, estimate, units })
    }
}
