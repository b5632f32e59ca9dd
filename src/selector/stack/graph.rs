//! A ResultStack with its outputs, which say what is live; and copying that to another stack.

use super::{Node, NodeId, OpRef, Operands, ResultStack, Results};
use crate::machine::Machine;

#[derive(Clone, Debug)]
pub struct Graph {
    pub stack: ResultStack,
    pub outputs: Vec<OpRef>,
    /// For each node: whether its low half (or only result), and its high half, is used.
    used: Vec<[bool; 2]>,
}

impl Graph {
    pub fn new(stack: ResultStack, outputs: Vec<OpRef>) -> Graph {
        let mut used = vec![[false; 2]; stack.len()];
        outputs.iter().for_each(|&output| mark(&mut used, output));
        for (index, node) in stack.nodes.iter().enumerate().rev() {
            if used[index] != [false; 2] {
                node.operands.iter().for_each(|&operand| mark(&mut used, operand));
            }
        }
        Graph { stack, outputs, used }
    }

    pub fn halves_used(&self, node: NodeId) -> [bool; 2] {
        self.used[node.index()]
    }

    pub fn live_nodes(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        let nodes =
            self.stack.nodes.iter().enumerate().map(|(index, node)| (NodeId::new(index), node));
        nodes.filter(|&(id, _)| self.halves_used(id) != [false; 2])
    }

    /// A new graph for `machine`, in which `rewrite` has pushed what stands for each live node.
    pub fn rewritten(
        &self,
        machine: Machine,
        mut rewrite: impl FnMut(&mut ResultStack, NodeId, Operands) -> Results,
    ) -> Graph {
        let (mut stack, mut copy) = (ResultStack::new(machine), Transcription::new(self, None));
        for (id, node) in self.live_nodes() {
            let operands = copy.operands(&mut stack, node);
            copy.results[id.index()] = rewrite(&mut stack, id, operands);
        }
        let outputs = copy.outputs(&mut stack);
        Graph::new(stack, outputs)
    }
}

fn mark(used: &mut [[bool; 2]], operand: OpRef) {
    if let Some(node) = operand.node() {
        used[node.index()][usize::from(matches!(operand, OpRef::High(_)))] = true;
    }
}

impl ResultStack {
    /// Copies the live nodes of `graph`, with `sources` for its inputs, and returns its outputs.
    pub fn splice(&mut self, graph: &Graph, sources: &[OpRef]) -> Vec<OpRef> {
        let mut copy = Transcription::new(graph, Some(sources));
        for (id, node) in graph.live_nodes() {
            let operands = copy.operands(self, node);
            copy.results[id.index()] = self.push_any(node.op, &operands);
        }
        copy.outputs(self)
    }
}

/// What the values of a graph have become on another stack.
struct Transcription<'a> {
    from: &'a Graph,
    /// What stands for each input, if they do not stand for themselves.
    sources: Option<&'a [OpRef]>,
    results: Vec<Results>,
}

impl<'a> Transcription<'a> {
    fn new(from: &'a Graph, sources: Option<&'a [OpRef]>) -> Self {
        Transcription {
            from,
            sources,
            results: vec![Results::vector(OpRef::Undefined); from.stack.len()],
        }
    }

    fn operands(&self, to: &mut ResultStack, node: &Node) -> Operands {
        node.operands.iter().map(|&operand| self.operand(to, operand)).collect()
    }

    fn outputs(&self, to: &mut ResultStack) -> Vec<OpRef> {
        self.from.outputs.iter().map(|&output| self.operand(to, output)).collect()
    }

    fn operand(&self, to: &mut ResultStack, operand: OpRef) -> OpRef {
        let from = &self.from.stack;
        match operand {
            OpRef::Input(source) => {
                self.sources.map_or(operand, |sources| sources[source as usize])
            }
            OpRef::Result(node) => self.results[node.index()].whole,
            OpRef::Low(node) => self.results[node.index()].halves[0],
            OpRef::High(node) => self.results[node.index()].halves[1],
            OpRef::Fill(table) => OpRef::Fill(to.table_id(*from.table_of(table))),
            OpRef::Table(table) => to.table(*from.table_of(table)),
            OpRef::Predicate(predicate) => to.predicate(from.predicate_of(predicate)),
            OpRef::Argument(_) | OpRef::Undefined | OpRef::Zero | OpRef::Scalar(_) => operand,
        }
    }
}
