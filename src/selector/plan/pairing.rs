//! Puts both halves of a pair result to use, or drops the idle one.
//!
//! Two instructions that are the halves of one pair instruction become it (vpacke and vpacko become
//! vdeal, opposite vmuxes a vswap), and a pair instruction with an idle half becomes the single one.

use rustc_hash::FxHashMap;

use crate::machine::Op;
use crate::selector::stack::{Graph, Node, NodeId, OpRef, Operands, ResultStack, Results};
use crate::shuffle::bytes::Predicate;

/// A pair instruction, its control, and the instructions that give its low and its high half.
const PAIRS: [(Op, Option<i32>, [Op; 2]); 4] = [
    (Op::ShuffBothB, None, [Op::ShuffEvenB, Op::ShuffOddB]),
    (Op::ShuffBothH, None, [Op::ShuffEvenH, Op::ShuffOddH]),
    (Op::DealPair, Some(-1), [Op::PackEvenB, Op::PackOddB]),
    (Op::DealPair, Some(-2), [Op::PackEvenH, Op::PackOddH]),
];

enum Change {
    /// Only this half is used.
    Narrow(Op, usize),
    /// This node, which is this half of a pair, and a later one become that pair.
    Fuse {
        op: Op,
        control: Option<i32>,
        half: usize,
        later: NodeId,
    },
    Swap {
        select: Predicate,
        later: NodeId,
    },
}

/// The graph after the changes, if there are any.
pub fn improved(graph: &Graph) -> Option<Graph> {
    let changes = changes(graph);
    if changes.is_empty() {
        return None;
    }
    // The later nodes that an earlier one has already given a half of its pair.
    let mut given: FxHashMap<NodeId, OpRef> = FxHashMap::default();
    let rewrite = |new: &mut ResultStack, id: NodeId, mut operands: Operands| {
        Results::vector(match (given.remove(&id), changes.get(&id)) {
            (Some(half), _) => half,
            (_, None) => return new.push_any(graph.stack.node(id).op, &operands),
            (_, Some(&Change::Narrow(Op::Mux, half))) => {
                new.push(Op::Mux, &[operands[0], operands[1 + half], operands[2 - half]])
            }
            (_, Some(&Change::Narrow(op, _))) => new.push(op, &operands[..2]),
            (_, Some(&Change::Fuse { op, control, half, later })) => {
                operands.extend(control.map(OpRef::Scalar));
                let halves = new.push_pair(op, &operands);
                given.insert(later, halves[1 - half]);
                halves[half]
            }
            (_, Some(&Change::Swap { select, later })) => {
                let [low, high] = new.swap(select, operands[1], operands[2]);
                given.insert(later, high);
                low
            }
        })
    };
    Some(graph.rewritten(graph.stack.machine, rewrite))
}

fn changes(graph: &Graph) -> FxHashMap<NodeId, Change> {
    let stack = &graph.stack;
    let mut changes = FxHashMap::default();
    // Vmuxes still alone, by their vectors: the node, and where it takes the lesser vector.
    let mut muxes: FxHashMap<[OpRef; 2], Vec<(NodeId, Predicate)>> = FxHashMap::default();
    for (id, node) in graph.live_nodes() {
        if let Some(change) = narrowing(graph, id, node).or_else(|| fusion(graph, id, node)) {
            changes.insert(id, change);
        } else if let (Op::Mux, &[OpRef::Predicate(select), a, b]) = (node.op, &node.operands[..])
            && stack.machine.has(Op::Swap)
        {
            let lesser = inverted_if(a > b, stack.predicate_of(select));
            let alone = muxes.entry([a.min(b), a.max(b)]).or_default();
            let mut opposites =
                alone.iter().map(|(_, earlier)| earlier.merged(&lesser.inverted())).enumerate();
            if let Some((at, both)) = opposites.find_map(|(at, both)| Some((at, both?))) {
                let earlier = alone.swap_remove(at).0;
                let operands = &stack.node(earlier).operands;
                let select = inverted_if(operands[1] > operands[2], both);
                changes.insert(earlier, Change::Swap { select, later: id });
            } else {
                alone.push((id, lesser));
            }
        }
    }
    changes
}

fn inverted_if(condition: bool, select: Predicate) -> Predicate {
    if condition { select.inverted() } else { select }
}

fn narrowing(graph: &Graph, id: NodeId, node: &Node) -> Option<Change> {
    let machine = graph.stack.machine;
    let same_control = |control: Option<i32>| match (control, node.operands.last()) {
        (Some(a), Some(&OpRef::Scalar(b))) => (a ^ b) & (machine.len as i32 - 1) == 0,
        _ => true,
    };
    let singles = match node.op {
        Op::Swap => [Op::Mux; 2],
        op => PAIRS.iter().find(|pair| pair.0 == op && same_control(pair.1))?.2,
    };
    let [low, high] = graph.halves_used(id);
    let half = usize::from(high);
    (low != high && machine.has(singles[half])).then_some(Change::Narrow(singles[half], half))
}

fn fusion(graph: &Graph, id: NodeId, node: &Node) -> Option<Change> {
    let &(op, control, singles) = PAIRS.iter().find(|pair| pair.2.contains(&node.op))?;
    let half = usize::from(node.op == singles[1]);
    let twin = Node { op: singles[1 - half], operands: node.operands.clone() };
    let later = graph.stack.find(&twin)?;
    let fuses = later > id && graph.halves_used(later)[0] && graph.stack.machine.has(op);
    fuses.then_some(Change::Fuse { op, control, half, later })
}
