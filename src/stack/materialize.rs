//! Turns the live nodes of a plan into a sequence.

use itertools::Itertools;

use super::order::order;
use super::setup::Setup;
use super::{Arg, Forms, OpRef, Plan, Sequence, Step};
use crate::isa::{Kind, Op};

/// Source `n` of the plan is input `sources[n]`, of `inputs` in all.
pub fn materialize(plan: &Plan, sources: &[usize], inputs: usize, forms: Forms) -> Sequence {
    let stack = &plan.stack;
    let order = order(plan, sources.len());
    let operands = order.iter().flat_map(|&node| &stack.nodes[node].operands).chain(&plan.outputs);
    let constants = operands.copied().filter(|operand| !operand.is_data()).unique().collect_vec();
    let Setup { steps, tables, args: constants, .. } = Setup::new(stack, &constants, forms);

    let mut steps = steps.into_iter().collect_vec();
    let setup_steps = steps.len();
    // The steps that give each node's whole result, low half and high half.
    let mut results = vec![[0; 3]; stack.nodes.len()];
    let arg = |results: &[[usize; 3]], operand: OpRef| match operand {
        OpRef::Input(input) => Some(Arg::Input(sources[input as usize])),
        OpRef::Result(node) => Some(Arg::Step(results[node as usize][0])),
        OpRef::Low(node) => Some(Arg::Step(results[node as usize][1])),
        OpRef::High(node) => Some(Arg::Step(results[node as usize][2])),
        OpRef::Scalar(value) => Some(Arg::Scalar(value)),
        constant => constants.get(&constant).copied(),
    };
    // Not the same as the halves in use: an accumulator reads a pair without naming either.
    let mut named_halves = vec![[false; 2]; stack.nodes.len()];
    let operands = order.iter().flat_map(|&node| &stack.nodes[node].operands).chain(&plan.outputs);
    for operand in operands {
        if let OpRef::Low(node) | OpRef::High(node) = *operand {
            named_halves[node as usize][usize::from(matches!(operand, OpRef::High(_)))] = true;
        }
    }
    for index in order {
        let node = &stack.nodes[index];
        let whole = steps.len();
        let args = node.operands.iter().filter_map(|&operand| arg(&results, operand)).collect();
        steps.push(Step { op: node.op, args });
        results[index][0] = whole;
        for (half, op) in [Op::Low, Op::High].into_iter().enumerate() {
            if named_halves[index][half] {
                debug_assert_eq!(node.op.spec().result, Kind::Pair);
                results[index][1 + half] = steps.len();
                steps.push(Step { op, args: [Arg::Step(whole)].into_iter().collect() });
            }
        }
    }
    let len = stack.machine.len;
    Sequence {
        len,
        inputs,
        steps,
        setup_steps,
        tables: tables.iter().map(|table| table.bits[..len].to_vec()).collect(),
        outputs: plan.outputs.iter().map(|&output| arg(&results, output)).collect(),
    }
}
