//! Puts both halves of a pair result to use, or drops the idle one.
//!
//! Two instructions that are the halves of one pair instruction become it (vpacke and vpacko become
//! vdeal, opposite vmuxes a vswap), and a pair instruction with an idle half becomes the single one.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::{Node, OpRef, Plan, Predicate, ResultStack};
use crate::isa::Op;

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
        later: usize,
    },
    Swap {
        select: Predicate,
        later: usize,
    },
}

/// The plan's stack and outputs after the changes, if there are any.
pub fn improved(plan: &Plan) -> Option<(ResultStack, Vec<OpRef>)> {
    let changes = changes(plan);
    if changes.is_empty() {
        return None;
    }
    let old = &plan.stack;
    let mut new = ResultStack::new(old.machine);
    // What each old node's whole result, low half and high half have become.
    let mut moved: Vec<Option<[OpRef; 3]>> = vec![None; old.nodes.len()];
    let import = |new: &mut ResultStack, moved: &[Option<[OpRef; 3]>], operand| {
        let part =
            |node: u32, part: usize| moved[node as usize].map_or(OpRef::Undefined, |all| all[part]);
        match operand {
            OpRef::Input(_) => operand,
            OpRef::Result(node) => part(node, 0),
            OpRef::Low(node) => part(node, 1),
            OpRef::High(node) => part(node, 2),
            _ => new.import(operand, old, &[], &[]),
        }
    };
    for (index, node) in plan.live_nodes() {
        if moved[index].is_some() {
            continue;
        }
        let mut operands: ArrayVec<OpRef, 4> =
            node.operands.iter().map(|&operand| import(&mut new, &moved, operand)).collect();
        moved[index] = Some(match changes.get(&index) {
            None => {
                let whole = new.push(node.op, &operands);
                [whole, whole.halves()[0], whole.halves()[1]]
            }
            Some(&Change::Narrow(Op::Mux, half)) => {
                [new.push(Op::Mux, &[operands[0], operands[1 + half], operands[2 - half]]); 3]
            }
            Some(&Change::Narrow(op, _)) => [new.push(op, &operands[..2]); 3],
            Some(&Change::Fuse { op, control, half, later }) => {
                operands.extend(control.map(OpRef::Scalar));
                let halves = new.push(op, &operands).halves();
                moved[later] = Some([halves[1 - half]; 3]);
                [halves[half]; 3]
            }
            Some(&Change::Swap { select, later }) => {
                let [low, high] = new.swap(select, operands[1], operands[2]);
                moved[later] = Some([high; 3]);
                [low; 3]
            }
        });
    }
    let outputs = plan.outputs.iter().map(|&output| import(&mut new, &moved, output)).collect();
    Some((new, outputs))
}

fn changes(plan: &Plan) -> FxHashMap<usize, Change> {
    let stack = &plan.stack;
    let mut changes = FxHashMap::default();
    // Vmuxes still alone, by their vectors: the node, and where it takes the lesser vector.
    let mut muxes: FxHashMap<[OpRef; 2], Vec<(usize, Predicate)>> = FxHashMap::default();
    for (index, node) in plan.live_nodes() {
        if let Some(change) = narrowing(plan, index, node).or_else(|| fusion(plan, index, node)) {
            changes.insert(index, change);
        } else if let (Op::Mux, &[OpRef::Predicate(select), a, b]) = (node.op, &node.operands[..])
            && stack.machine.has(Op::Swap)
        {
            let oriented = |select: Predicate, flip| if flip { select.inverted() } else { select };
            let lesser = oriented(stack.predicates[select as usize], a > b);
            let alone = muxes.entry([a.min(b), a.max(b)]).or_default();
            let opposite = |(at, (_, earlier)): (usize, &(usize, Predicate))| {
                Some((at, earlier.merged(&lesser.inverted())?))
            };
            if let Some((at, both)) = alone.iter().enumerate().find_map(opposite) {
                let earlier = alone.swap_remove(at).0;
                let operands = &stack.nodes[earlier].operands;
                let select = oriented(both, operands[1] > operands[2]);
                changes.insert(earlier, Change::Swap { select, later: index });
            } else {
                alone.push((index, lesser));
            }
        }
    }
    changes
}

fn narrowing(plan: &Plan, index: usize, node: &Node) -> Option<Change> {
    let machine = plan.stack.machine;
    let same_control = |control: Option<i32>| match (control, node.operands.last()) {
        (Some(a), Some(&OpRef::Scalar(b))) => (a ^ b) & (machine.len as i32 - 1) == 0,
        _ => true,
    };
    let singles = match node.op {
        Op::Swap => [Op::Mux; 2],
        op => PAIRS.iter().find(|pair| pair.0 == op && same_control(pair.1))?.2,
    };
    let [low, high] = plan.halves_used(index);
    let half = usize::from(high);
    (low != high && machine.has(singles[half])).then_some(Change::Narrow(singles[half], half))
}

fn fusion(plan: &Plan, index: usize, node: &Node) -> Option<Change> {
    let &(op, control, singles) = PAIRS.iter().find(|pair| pair.2.contains(&node.op))?;
    let half = usize::from(node.op == singles[1]);
    let twin = Node { op: singles[1 - half], operands: node.operands.clone() };
    let later = plan.stack.nodes.get_index_of(&twin)?;
    let fuses = later > index && plan.halves_used(later)[0] && plan.stack.machine.has(op);
    fuses.then_some(Change::Fuse { op, control, half, later })
}
