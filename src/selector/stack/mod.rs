//! The ResultStack, on which strategies plan: a graph of instructions over sources and constants.

mod build;
mod fold;
mod graph;
mod operand;
#[cfg(test)]
pub mod tests;

use arrayvec::ArrayVec;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::machine::{Kind, Machine, Op};
use crate::shuffle::bytes::{Predicate, Table, Vector};
pub use graph::Graph;
pub use operand::{NodeId, OpRef, PredicateId, Results, TableId};

pub type Operands = ArrayVec<OpRef, 4>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub operands: Operands,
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

    /// Pushes an instruction that gives one vector.
    pub fn push(&mut self, op: Op, operands: &[OpRef]) -> OpRef {
        self.push_any(op, operands).whole
    }

    /// Pushes an instruction that gives a pair, and returns the low half and the high half.
    pub fn push_pair(&mut self, op: Op, operands: &[OpRef]) -> [OpRef; 2] {
        self.push_any(op, operands).halves
    }

    /// An instruction that moves constants becomes a constant.
    pub fn push_any(&mut self, op: Op, operands: &[OpRef]) -> Results {
        debug_assert_eq!(operands.len(), op.spec().operands.len(), "{op:?}");
        debug_assert!(
            operands
                .iter()
                .filter_map(|one| one.node())
                .all(|node| node.index() < self.nodes.len())
        );
        // Tables alone are numbers of a formula, which only the machine can work out.
        let are_numbers =
            || operands.iter().all(|operand| matches!(operand, OpRef::Table(_) | OpRef::Scalar(_)));
        let counts = |operand: &&OpRef| operand.is_data() || are_numbers();
        let Some(&data) = operands.iter().find(counts) else {
            return self.folded(op, operands);
        };
        let (op, operands) = self.lightest_form(op, operands);
        let defined = |&operand| if operand == OpRef::Undefined { data } else { operand };
        let node = Node { op, operands: operands.iter().map(defined).collect() };
        let node = NodeId::new(self.nodes.insert_full(node).0);
        match op.spec().result {
            Kind::Pair => Results {
                whole: OpRef::Result(node),
                halves: [OpRef::Low(node), OpRef::High(node)],
            },
            _ => Results::vector(OpRef::Result(node)),
        }
    }

    pub fn table(&mut self, table: Table) -> OpRef {
        OpRef::Table(self.table_id(table))
    }

    /// A vector that holds the known bytes of `bytes`.
    pub fn constant(&mut self, bytes: &Vector) -> OpRef {
        let table = Table::from_fn(self.machine.len, |lane| bytes[lane].value());
        match (table.care == Table::FREE.care, table.bits == Table::FREE.bits) {
            (true, _) => OpRef::Undefined,
            (_, true) => OpRef::Zero,
            _ => OpRef::Fill(self.table_id(table)),
        }
    }

    fn table_id(&mut self, table: Table) -> TableId {
        TableId::new(self.tables.insert_full(table).0)
    }

    fn predicate(&mut self, predicate: Predicate) -> OpRef {
        debug_assert!(!predicate.on.meets(predicate.off));
        OpRef::Predicate(PredicateId::new(self.predicates.insert_full(predicate).0))
    }

    pub fn node(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }

    /// How many nodes there are, dead or alive.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn find(&self, node: &Node) -> Option<NodeId> {
        self.nodes.get_index_of(node).map(NodeId::new)
    }

    pub fn table_of(&self, table: TableId) -> &Table {
        &self.tables[table.index()]
    }

    pub fn predicate_of(&self, predicate: PredicateId) -> Predicate {
        self.predicates[predicate.index()]
    }
}
