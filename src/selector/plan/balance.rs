//! Moves shifts to the multipliers, where the one shifter would set the pace.
//!
//! ```text
//! vasl(a, 8) and vasl(b, 8), two packets   =   vasl(a, 8) and vmpyi(b, 256), one packet
//! ```

use crate::machine::{Op, Units};
use crate::selector::stack::{Graph, Node, NodeId, OpRef, ResultStack, Results};
use crate::shuffle::bytes::Table;

/// What a multiply takes beside the vector.
#[derive(Clone, Copy)]
enum Factor {
    Scalar(i32),
    /// This word in every element of a vector.
    Splat(u32),
}

/// A shift, its distance in bits, and the multiply that does the same.
const MULTIPLIES: [(Op, i32, Op, Factor); 6] = [
    (Op::ShiftDownH, 8, Op::PickOfTwo, Factor::Scalar(0x0100_0100)),
    (Op::ShiftDownW, 24, Op::PickOfFour, Factor::Scalar(0x0100_0000)),
    (Op::ShiftUpW, 16, Op::TimesHighH, Factor::Splat(0x0001_0000)),
    (Op::ShiftUpW, 24, Op::TimesHighH, Factor::Splat(0x0100_0000)),
    (Op::ShiftUpW, 8, Op::TimesW, Factor::Scalar(0x0100_0100)),
    (Op::ShiftUpH, 8, Op::TimesEachH, Factor::Splat(0x0100_0100)),
];

fn multiply_for(stack: &ResultStack, node: &Node) -> Option<(Op, Factor)> {
    let same = |(shift, bits, ..): &&(Op, i32, Op, Factor)| {
        *shift == node.op && node.operands[1] == OpRef::Scalar(*bits)
    };
    let &(_, _, multiply, factor) = MULTIPLIES.iter().find(same)?;
    stack.machine.has(multiply).then_some((multiply, factor))
}

/// The graph with as few shifts moved as give it the fewest cycles, if that is fewer than now.
pub fn improved(graph: &Graph) -> Option<Graph> {
    let stack = &graph.stack;
    let movable: Vec<(NodeId, (Op, Factor))> = graph
        .live_nodes()
        .filter_map(|(id, node)| Some((id, multiply_for(stack, node)?)))
        .collect();
    if movable.is_empty() {
        return None;
    }
    let mut units = Units::default();
    graph.live_nodes().for_each(|(_, node)| units += node.op.class());
    let (mut fewest, mut count) = (units.cycles(0), 0);
    for (moved, (_, (multiply, _))) in (1..).zip(&movable) {
        (units.shift, units.total) = (units.shift - 1, units.total - 1);
        units += multiply.class();
        if units.cycles(0) < fewest {
            (fewest, count) = (units.cycles(0), moved);
        }
    }
    let rewrite = |new: &mut ResultStack,
                   id: NodeId,
                   operands: crate::selector::stack::Operands| {
        let Ok(at) = movable[..count].binary_search_by_key(&id, |moved| moved.0) else {
            return new.push_any(stack.node(id).op, &operands);
        };
        let (multiply, factor) = movable[at].1;
        let factor = match factor {
            Factor::Scalar(value) => OpRef::Scalar(value),
            Factor::Splat(word) => new
                .table(Table::from_fn(new.machine.len, |lane| Some(word.to_le_bytes()[lane % 4]))),
        };
        Results::vector(new.push(multiply, &[operands[0], factor]))
    };
    (count > 0).then(|| graph.rewritten(stack.machine, rewrite))
}
