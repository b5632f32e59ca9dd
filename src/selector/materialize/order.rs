//! Puts the live nodes of a graph in an order that suits the registers.

use arrayvec::ArrayVec;
use itertools::Itertools;

use super::passes;
use crate::selector::goal::Numbering;
use crate::selector::stack::{Graph, NodeId, OpRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Keeps few vectors live.
    Frugal,
    /// The same, for a loop whose inputs arrive in order: outputs are made as their inputs come.
    Streaming,
    /// For a network that overflows the registers.
    InPasses,
    /// For outputs that take the registers of the inputs: each is made only after the input in its
    /// register has been read for the last time, where that can be.
    InputsFirst,
    /// The same, with the values that an output overwrites in place held back too.
    ChainsLast,
}

impl Order {
    pub(super) fn of(self, graph: &Graph, numbering: &Numbering) -> Vec<NodeId> {
        let uses = Uses::of(graph, numbering.sources.len());
        let outputs = match self {
            Order::Streaming => by_last_input(graph, numbering),
            _ => graph.outputs.clone(),
        };
        let frugal = frugal(graph, &uses, &outputs);
        match self {
            Order::Frugal | Order::Streaming => frugal,
            Order::InPasses => passes::in_passes(&uses, frugal),
            _ => homeward(
                &uses,
                frugal,
                &displaced(graph, numbering, &uses, self == Order::ChainsLast),
            ),
        }
    }
}

/// Who reads what. Vectors are numbered: two for each node, then the inputs.
pub struct Uses {
    pub nodes: usize,
    pub reads: Vec<ArrayVec<usize, 4>>,
    pub readers: Vec<Vec<NodeId>>,
}

impl Uses {
    fn of(graph: &Graph, inputs: usize) -> Uses {
        let nodes = graph.stack.len();
        let mut uses = Uses {
            nodes,
            reads: vec![ArrayVec::new(); nodes],
            readers: vec![Vec::new(); 2 * nodes + inputs],
        };
        for (id, node) in graph.live_nodes() {
            for &operand in &node.operands {
                if let Some(vector) =
                    uses.number(operand).filter(|vector| !uses.reads[id.index()].contains(vector))
                {
                    uses.reads[id.index()].push(vector);
                    uses.readers[vector].push(id);
                }
            }
        }
        uses
    }

    fn number(&self, operand: OpRef) -> Option<usize> {
        match operand {
            OpRef::Input(input) => Some(2 * self.nodes + input as usize),
            OpRef::High(node) => Some(2 * node.index() + 1),
            other => other.node().map(|node| 2 * node.index()),
        }
    }

    pub fn maker(&self, vector: usize) -> Option<NodeId> {
        (vector < 2 * self.nodes).then(|| NodeId::new(vector / 2))
    }
}

/// The outputs, by the last of the caller's inputs that they need, and then in the caller's order.
fn by_last_input(graph: &Graph, numbering: &Numbering) -> Vec<OpRef> {
    let last_of = |of_nodes: &[usize], value: OpRef| match value {
        OpRef::Input(input) => numbering.sources[input as usize],
        _ => value.node().map_or(0, |node| of_nodes[node.index()]),
    };
    let mut of_nodes = vec![0; graph.stack.len()];
    for (id, node) in graph.live_nodes() {
        let lasts = node.operands.iter().map(|&operand| last_of(&of_nodes, operand));
        of_nodes[id.index()] = lasts.fold(0, usize::max);
    }
    let outputs = graph.outputs.iter().copied().zip(&numbering.outputs);
    let outputs = outputs.sorted_by_key(|&(output, &place)| (last_of(&of_nodes, output), place));
    outputs.map(|(output, _)| output).collect()
}

/// Depth first from each output; but a node runs as soon as it can if it frees as many registers as
/// it takes. In a butterfly network that finishes each block before the next one is loaded.
fn frugal(graph: &Graph, uses: &Uses, outputs: &[OpRef]) -> Vec<NodeId> {
    let mut unread = uses.readers.iter().map(Vec::len).collect_vec();
    let mut present = vec![false; uses.readers.len()];
    let mut wanted = outputs.iter().rev().filter_map(|output| output.node()).collect_vec();
    let (mut order, mut eager) = (Vec::new(), Vec::<NodeId>::new());
    loop {
        let next = if let Some(node) = eager.pop() {
            let reads = &uses.reads[node.index()];
            let takes = graph.halves_used(node).into_iter().filter(|&used| used).count();
            let frees = reads.iter().filter(|&&vector| unread[vector] == 1).count();
            Some(node).filter(|_| frees >= takes && reads.iter().all(|&vector| present[vector]))
        } else if let Some(&node) = wanted.last() {
            let absent = uses.reads[node.index()].iter().rev().filter(|&&vector| !present[vector]);
            match absent.copied().find_map(|vector| uses.maker(vector)) {
                Some(maker) => {
                    wanted.push(maker);
                    None
                }
                None => wanted.pop(),
            }
        } else {
            return order;
        };
        let Some(node) = next.filter(|node| !present[2 * node.index()]) else { continue };
        order.push(node);
        for &vector in &uses.reads[node.index()] {
            present[vector] = true;
            unread[vector] -= 1;
            if unread[vector] == 1 {
                eager.extend(&uses.readers[vector]);
            }
        }
        for vector in [2 * node.index() + 1, 2 * node.index()] {
            present[vector] = true;
            eager.extend(uses.readers[vector].iter().rev());
        }
    }
}

/// For each node, the input vectors whose registers its results should take.
fn displaced(
    graph: &Graph,
    numbering: &Numbering,
    uses: &Uses,
    through_chains: bool,
) -> Vec<Vec<usize>> {
    let mut displaced = vec![Vec::new(); uses.nodes];
    for (&output, register) in graph.outputs.iter().zip(&numbering.outputs) {
        let Some(input) = numbering.sources.iter().position(|source| source == register) else {
            continue;
        };
        let mut value = output;
        while let Some(id) = value.node() {
            displaced[id.index()].push(2 * uses.nodes + input);
            let node = graph.stack.node(id);
            value = match value {
                _ if node.op.accumulates() => node.operands[0],
                OpRef::Low(_) if through_chains && node.op.in_place().is_some() => node.operands[1],
                OpRef::High(_) if through_chains && node.op.in_place().is_some() => {
                    node.operands[0]
                }
                _ => break,
            };
        }
    }
    displaced
}

/// `waiting`, with each node held back while an input that it displaces has other readers to come.
fn homeward(uses: &Uses, mut waiting: Vec<NodeId>, displaced: &[Vec<usize>]) -> Vec<NodeId> {
    let (mut order, mut done) = (Vec::new(), vec![false; uses.nodes]);
    while !waiting.is_empty() {
        let is_ready = |node: NodeId| {
            uses.reads[node.index()]
                .iter()
                .filter_map(|&vector| uses.maker(vector))
                .all(|maker| done[maker.index()])
        };
        let is_harmless = |node: NodeId| {
            let mut readers =
                displaced[node.index()].iter().flat_map(|&input| &uses.readers[input]);
            readers.all(|&reader| reader == node || done[reader.index()])
        };
        let next =
            waiting.iter().position(|&node| is_ready(node) && is_harmless(node)).unwrap_or(0);
        done[waiting[next].index()] = true;
        order.push(waiting.remove(next));
    }
    order
}
