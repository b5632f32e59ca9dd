//! What a planned instruction reads.

use crate::id::id;

id! {
    /// An instruction on a ResultStack.
    NodeId
}
id! {
    /// A vector constant of a ResultStack.
    TableId
}
id! {
    /// A predicate constant of a ResultStack.
    PredicateId
}

/// An operand of a planned instruction, or an output of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OpRef {
    Input(u32),
    /// A vector of a conversion's arguments. It is no source, and keeps its number on every stack.
    Argument(u32),
    /// A node's whole result: a vector or a pair.
    Result(NodeId),
    Low(NodeId),
    High(NodeId),
    /// A vector of which no byte matters.
    Undefined,
    Zero,
    /// A constant vector whose bytes are moved as a source's are.
    Fill(TableId),
    Scalar(i32),
    /// A constant vector that controls an instruction.
    Table(TableId),
    Predicate(PredicateId),
}

impl OpRef {
    pub fn input(source: usize) -> OpRef {
        OpRef::Input(source as u32)
    }

    /// The node that computes it.
    pub fn node(self) -> Option<NodeId> {
        match self {
            OpRef::Result(node) | OpRef::Low(node) | OpRef::High(node) => Some(node),
            _ => None,
        }
    }

    /// Whether it depends on the input, or on the arguments.
    pub fn is_data(self) -> bool {
        matches!(self, OpRef::Input(_) | OpRef::Argument(_)) || self.node().is_some()
    }
}

/// The ways to name what an instruction gives. For a single vector, all three are that vector.
#[derive(Clone, Copy, Debug)]
pub struct Results {
    pub whole: OpRef,
    /// The low half, then the high half.
    pub halves: [OpRef; 2],
}

impl Results {
    pub fn vector(vector: OpRef) -> Results {
        Results { whole: vector, halves: [vector; 2] }
    }

    /// Two vectors that no one instruction gives.
    pub fn apart(halves: [OpRef; 2]) -> Results {
        Results { whole: halves[0], halves }
    }
}
