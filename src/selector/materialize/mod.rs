//! Turns the live nodes of a graph into a sequence.

mod order;
mod passes;
mod setup;

use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::machine::{Kind, Op};
use crate::selector::goal::Numbering;
use crate::selector::stack::{Graph, OpRef};
use crate::sequence::{Arg, Call, Sequence};
pub use order::Order;
pub use setup::Forms;
use setup::Setup;

/// `numbering` gives the place of each of the graph's sources among `inputs`, and of each output.
pub fn materialize(
    graph: &Graph,
    numbering: &Numbering,
    inputs: usize,
    order: Order,
    forms: Forms,
) -> Sequence {
    let (stack, order) = (&graph.stack, order.of(graph, numbering));
    let operands =
        || order.iter().flat_map(|&node| &stack.node(node).operands).chain(&graph.outputs).copied();
    let constants: indexmap::IndexSet<OpRef, FxBuildHasher> =
        operands().filter(|operand| !operand.is_data()).collect();
    let Setup { steps, tables, args, .. } =
        Setup::new(stack, &constants.into_iter().collect_vec(), forms);

    // Not the same as the halves in use: an accumulator reads a pair without naming either.
    let mut named_halves = vec![[false; 2]; stack.len()];
    for operand in operands() {
        if let OpRef::Low(node) | OpRef::High(node) = operand {
            named_halves[node.index()][usize::from(matches!(operand, OpRef::High(_)))] = true;
        }
    }
    let mut names =
        Names { sources: &numbering.sources, constants: args, results: vec![[0; 3]; stack.len()] };
    let (setup_steps, mut steps) = (steps.len(), steps.into_iter().collect_vec());
    for &id in &order {
        let (node, whole) = (stack.node(id), steps.len());
        steps.push(Call {
            op: node.op,
            args: node.operands.iter().filter_map(|&operand| names.arg(operand)).collect(),
        });
        names.results[id.index()][0] = whole;
        for (half, op) in [Op::Low, Op::High].into_iter().enumerate() {
            if named_halves[id.index()][half] {
                debug_assert_eq!(node.op.spec().result, Kind::Pair);
                names.results[id.index()][1 + half] = steps.len();
                steps.push(Call { op, args: [Arg::Step(whole)].into_iter().collect() });
            }
        }
    }
    let mut outputs = vec![None; graph.outputs.len()];
    for (&output, &place) in graph.outputs.iter().zip(&numbering.outputs) {
        outputs[place] = names.arg(output);
    }
    let len = stack.machine.len;
    let tables = tables.iter().map(|table| table.bits[..len].to_vec()).collect();
    Sequence { len, inputs, steps, setup_steps, tables, outputs }
}

/// What the values of the graph are called in the sequence.
struct Names<'a> {
    sources: &'a [usize],
    constants: FxHashMap<OpRef, Arg>,
    /// The steps that give each node's whole result, low half and high half.
    results: Vec<[usize; 3]>,
}

impl Names<'_> {
    fn arg(&self, operand: OpRef) -> Option<Arg> {
        match operand {
            OpRef::Input(input) => Some(Arg::Input(self.sources[input as usize])),
            OpRef::Result(node) => Some(Arg::Step(self.results[node.index()][0])),
            OpRef::Low(node) => Some(Arg::Step(self.results[node.index()][1])),
            OpRef::High(node) => Some(Arg::Step(self.results[node.index()][2])),
            OpRef::Argument(number) => Some(Arg::Argument(number as usize)),
            OpRef::Scalar(value) => Some(Arg::Scalar(value)),
            constant => self.constants.get(&constant).copied(),
        }
    }
}
