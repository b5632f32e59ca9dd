//! Other spellings of a plan, with as many ops, that may suit the registers better.

use super::Plan;
use crate::machine::{Machine, Op};
use crate::selector::stack::{NodeId, OpRef, Operands, ResultStack, Results};

impl Plan {
    /// With pair vshuff for each vshuffoe. It is slower, but can work in place, in any two registers.
    pub fn in_place(&self) -> Option<Plan> {
        let stride = |op: Op| {
            [Op::ShuffBothB, Op::ShuffBothH].iter().position(|&both| both == op).map(|at| 1 << at)
        };
        self.graph.live_nodes().find_map(|(_, node)| stride(node.op))?;
        let old = &self.graph.stack;
        let machine =
            Machine { ops: old.machine.ops.filter(|op| stride(op).is_none()), ..old.machine };
        let rewrite =
            |new: &mut ResultStack, id: NodeId, operands: Operands| match stride(old.node(id).op) {
                Some(stride) => {
                    new.push_any(Op::ShuffPair, &[operands[0], operands[1], OpRef::Scalar(stride)])
                }
                None => new.push_any(old.node(id).op, &operands),
            };
        Plan::priced(self.graph.rewritten(machine, rewrite))
    }

    /// With the halves of a vswap exchanged where that puts outputs in their own half of a register
    /// pair. `numbers[n]` is the register of output `n`.
    pub fn with_swaps_turned(&self, numbers: &[usize]) -> Option<Plan> {
        let old = &self.graph.stack;
        let mut in_wrong_half = vec![0; old.len()];
        for (&output, number) in self.graph.outputs.iter().zip(numbers) {
            if let Some(node) = output.node().filter(|&node| old.node(node).op == Op::Swap) {
                let is_right = matches!(output, OpRef::High(_)) == (number % 2 == 1);
                in_wrong_half[node.index()] += if is_right { -1 } else { 1 };
            }
        }
        in_wrong_half.iter().find(|&&count| count > 0)?;
        let rewrite = |new: &mut ResultStack, id: NodeId, operands: Operands| {
            if in_wrong_half[id.index()] <= 0 {
                return new.push_any(old.node(id).op, &operands);
            }
            let [high, low] = new.push_pair(Op::Swap, &[operands[0], operands[2], operands[1]]);
            Results::apart([low, high])
        };
        Plan::priced(self.graph.rewritten(old.machine, rewrite))
    }
}
