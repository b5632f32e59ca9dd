//! The ResultStack, on which strategies plan, and the way from it to a [`Sequence`].

mod build;
mod cost;
mod materialize;
mod order;
mod pairing;
mod plan;
mod sequence;
mod setup;

use arrayvec::ArrayVec;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::bytes::{Predicate, Table};
use crate::isa::{Machine, Op};

pub use cost::{Cost, Objective, Rank};
pub use materialize::materialize;
pub use plan::Plan;
pub use sequence::{Arg, Sequence, Step};
pub use setup::Forms;

/// An operand of a planned instruction, or an output of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OpRef {
    Input(u32),
    /// A node's whole result: a vector or a pair.
    Result(u32),
    Low(u32),
    High(u32),
    /// A vector of which no byte matters.
    Undefined,
    Zero,
    Scalar(i32),
    Table(u32),
    Predicate(u32),
}

impl OpRef {
    pub fn input(source: usize) -> OpRef {
        OpRef::Input(source as u32)
    }

    /// The node that computes it.
    pub fn node(self) -> Option<usize> {
        match self {
            OpRef::Result(node) | OpRef::Low(node) | OpRef::High(node) => Some(node as usize),
            _ => None,
        }
    }

    /// The low and the high half of a pair result. Any other operand stands for both.
    pub fn halves(self) -> [OpRef; 2] {
        match self {
            OpRef::Result(node) => [OpRef::Low(node), OpRef::High(node)],
            other => [other; 2],
        }
    }

    fn is_data(self) -> bool {
        matches!(self, OpRef::Input(_)) || self.node().is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    op: Op,
    operands: ArrayVec<OpRef, 4>,
}

/// An append-only list of planned instructions, whose operands point backwards. Equal nodes and
/// equal constants merge. Failed tries leave dead nodes, which cost nothing.
#[derive(Clone, Debug)]
pub struct ResultStack {
    pub machine: Machine,
    nodes: IndexSet<Node, FxBuildHasher>,
    tables: IndexSet<Table, FxBuildHasher>,
    predicates: IndexSet<Predicate, FxBuildHasher>,
}

impl ResultStack {
    pub fn new(machine: Machine) -> Self {
        let (nodes, tables, predicates) = Default::default();
        ResultStack { machine, nodes, tables, predicates }
    }

    pub fn push(&mut self, op: Op, operands: &[OpRef]) -> OpRef {
        // With no data there is nothing to move: every instruction turns zeros into zeros.
        let Some(&data) = operands.iter().find(|operand| operand.is_data()) else {
            return if operands.contains(&OpRef::Zero) { OpRef::Zero } else { OpRef::Undefined };
        };
        let defined = |&operand| if operand == OpRef::Undefined { data } else { operand };
        let node = Node { op, operands: operands.iter().map(defined).collect() };
        OpRef::Result(self.nodes.insert_full(node).0 as u32)
    }

    pub fn table(&mut self, table: Table) -> OpRef {
        OpRef::Table(self.tables.insert_full(table).0 as u32)
    }

    fn predicate(&mut self, predicate: Predicate) -> OpRef {
        OpRef::Predicate(self.predicates.insert_full(predicate).0 as u32)
    }

    /// Copies the live nodes of `plan`, with `sources` for its inputs, and returns its outputs.
    pub fn splice(&mut self, plan: &Plan, sources: &[OpRef]) -> Vec<OpRef> {
        let mut copies = vec![OpRef::Undefined; plan.stack.nodes.len()];
        for (index, node) in plan.live_nodes() {
            let operands = node.operands.iter();
            let operands: ArrayVec<_, 4> = operands
                .map(|&operand| self.import(operand, &plan.stack, sources, &copies))
                .collect();
            copies[index] = self.push(node.op, &operands);
        }
        plan.outputs
            .iter()
            .map(|&output| self.import(output, &plan.stack, sources, &copies))
            .collect()
    }

    fn import(
        &mut self,
        operand: OpRef,
        from: &Self,
        sources: &[OpRef],
        copies: &[OpRef],
    ) -> OpRef {
        match operand {
            OpRef::Input(source) => sources[source as usize],
            OpRef::Result(node) => copies[node as usize],
            OpRef::Low(node) => copies[node as usize].halves()[0],
            OpRef::High(node) => copies[node as usize].halves()[1],
            OpRef::Table(table) => self.table(from.tables[table as usize]),
            OpRef::Predicate(predicate) => self.predicate(from.predicates[predicate as usize]),
            OpRef::Undefined | OpRef::Zero | OpRef::Scalar(_) => operand,
        }
    }
}
