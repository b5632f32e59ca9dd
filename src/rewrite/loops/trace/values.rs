//! The values of a nest as expressions in LLVM's arithmetic, with equal ones merged and constants folded.
//! The tests and the arguments of its call are such values too.

use std::cell::RefCell;

use arrayvec::ArrayVec;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Sum;
use crate::id::id;
use crate::readers::ir::{Intrinsic, Local, Operation, Word};
use crate::shuffle::formula::{Operator, Range};

id! {
    /// One of the [`Values`]. Its operands come before it.
    Id
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Number(u64),
    /// From before the nest.
    Outside(Local),
    /// The trips that the loop at this level has made. The outermost is level 0.
    Trip(usize),
    /// A `phi` that is not known to be a counter.
    Carried(Local),
    /// What is there before the nest starts.
    Load {
        address: Id,
        alignment: usize,
    },
    Compute(Operation, ArrayVec<Id, 3>),
}

#[derive(Clone, Copy)]
struct Facts {
    /// A bit for each level whose trips change it, and [`CARRIED`].
    changes: u32,
    /// Of its longest chain of operands.
    depth: usize,
}

const CARRIED: u32 = 1 << 31;

#[derive(Default)]
pub struct Values {
    /// Each with its width.
    nodes: RefCell<IndexMap<(Node, usize), Facts, FxBuildHasher>>,
    pub(super) sums: RefCell<FxHashMap<(Id, usize), Sum>>,
    /// The way back, for sums without their constants: the first fixed value that was one, and its constant.
    pub(super) spellings: RefCell<FxHashMap<Sum, (Id, i64)>>,
    /// For some levels: the trips up to which those sums hold.
    pub(super) most_trips: RefCell<FxHashMap<usize, u64>>,
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        match self {
            Node::Load { address, .. } => std::slice::from_ref(address),
            Node::Compute(_, operands) => operands,
            _ => &[],
        }
    }
}

impl Values {
    pub fn insert(&self, node: Node, bits: usize) -> Id {
        let own = match node {
            Node::Trip(level) => 1 << level,
            Node::Carried(_) => CARRIED,
            _ => 0,
        };
        let facts = node.operands().iter().map(|&id| self.facts(id)).fold(
            Facts { changes: own, depth: 0 },
            |all, one| Facts {
                changes: all.changes | one.changes,
                depth: all.depth.max(one.depth + 1),
            },
        );
        Id::new(self.nodes.borrow_mut().insert_full((node, bits), facts).0)
    }

    fn facts(&self, id: Id) -> Facts {
        self.nodes.borrow()[id.index()]
    }

    pub fn node(&self, id: Id) -> Node {
        self.nodes.borrow().keys()[id.index()].0.clone()
    }

    pub fn bits(&self, id: Id) -> usize {
        self.nodes.borrow().keys()[id.index()].1
    }

    pub fn depth(&self, id: Id) -> usize {
        self.facts(id).depth
    }

    /// Whether the nest never changes it.
    pub fn is_fixed(&self, id: Id) -> bool {
        self.facts(id).changes == 0
    }

    pub fn is_carried(&self, id: Id) -> bool {
        self.facts(id).changes & CARRIED != 0
    }

    pub fn constant(&self, id: Id) -> Option<Word> {
        let Node::Number(value) = self.node(id) else { return None };
        Some(Word { value, bits: self.bits(id) })
    }

    pub fn number(&self, number: i128, bits: usize) -> Id {
        self.insert(Node::Number(Word::new(number, bits).value), bits)
    }

    pub fn trip(&self, level: usize) -> Id {
        self.insert(Node::Trip(level), 32)
    }

    /// `roots` and all that they depend on, each once.
    pub fn cone(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        let (mut unseen, mut all) = (std::collections::BTreeSet::from_iter(roots), Vec::new());
        while let Some(id) = unseen.pop_last() {
            unseen.extend(self.node(id).operands());
            all.push(id);
        }
        all.reverse();
        all
    }

    pub fn compute(&self, operation: Operation, operands: &[Id], bits: usize) -> Id {
        use Operator::*;
        let constants = operands.iter().map(|&id| self.constant(id)).collect_vec();
        if let Some(words) = constants.iter().copied().collect::<Option<Vec<_>>>() {
            return self.number(operation.apply(&words, bits).number(false), bits);
        }
        let last = constants[operands.len() - 1].map(|word| word.number(true));
        match (operation, operands) {
            (Operation::Resize { .. }, &[only]) if self.bits(only) == bits => only,
            (Operation::Select, &[_, yes, no]) if yes == no => yes,
            (Operation::Select, &[_, yes, no]) if constants[0].is_some() => {
                if constants[0].is_some_and(|word| word.value != 0) { yes } else { no }
            }
            (
                Operation::Binary { operator: Add | Multiply | And | Or | Xor, .. },
                &[left, right],
            ) if constants[0].is_some() => self.compute(operation, &[right, left], bits),
            (Operation::Binary { operator, .. }, &[left, right]) => match (operator, last) {
                (Add | Subtract | Or | Xor | ShiftUp | ShiftDown, Some(0))
                | (Multiply | Divide, Some(1))
                | (And, Some(-1)) => left,
                (Multiply | And, Some(0)) | (Or, Some(-1)) => right,
                _ => {
                    self.insert(Node::Compute(operation, operands.iter().copied().collect()), bits)
                }
            },
            _ => self.insert(Node::Compute(operation, operands.iter().copied().collect()), bits),
        }
    }

    pub fn with_signs(&self, is_signed: bool, operator: Operator, left: Id, right: Id) -> Id {
        let bits = if operator.compares() { 1 } else { self.bits(left) };
        self.compute(Operation::Binary { operator, is_signed }, &[left, right], bits)
    }

    /// On numbers without signs.
    pub fn binary(&self, operator: Operator, left: Id, right: Id) -> Id {
        self.with_signs(false, operator, left, right)
    }

    /// Likewise, with a constant on the right.
    pub fn by(&self, operator: Operator, left: Id, right: i128) -> Id {
        self.binary(operator, left, self.number(right, self.bits(left)))
    }

    pub fn select(&self, condition: Id, yes: Id, no: Id) -> Id {
        self.compute(Operation::Select, &[condition, yes, no], self.bits(yes))
    }

    pub fn resized(&self, id: Id, bits: usize, is_signed: bool) -> Id {
        self.compute(Operation::Resize { is_signed }, &[id], bits)
    }

    /// In plain instructions.
    pub fn intrinsic(&self, intrinsic: Intrinsic, operands: &[Id]) -> Id {
        use Operator::*;
        let (first, bits) = (operands[0], self.bits(operands[0]));
        let extreme = |operator, is_signed, left, right| {
            self.select(
                self.with_signs(
                    is_signed,
                    if operator == Min { Less } else { Greater },
                    left,
                    right,
                ),
                left,
                right,
            )
        };
        match intrinsic {
            Intrinsic::Bounded { operator: operator @ (Min | Max), is_signed } => {
                extreme(operator, is_signed, first, operands[1])
            }
            Intrinsic::Bounded { operator, is_signed } => {
                let [left, right] = [0, 1].map(|at| self.resized(operands[at], 64, is_signed));
                let Range { low, high } = Range::of_bits(bits, is_signed);
                let below =
                    extreme(Min, true, self.binary(operator, left, right), self.number(high, 64));
                self.resized(extreme(Max, true, below, self.number(low, 64)), bits, false)
            }
            Intrinsic::Magnitude => {
                let zero = self.number(0, bits);
                self.select(
                    self.with_signs(true, Less, first, zero),
                    self.binary(Subtract, zero, first),
                    first,
                )
            }
            Intrinsic::Reverse(group) => {
                (0..bits).step_by(group).fold(self.number(0, bits), |all, at| {
                    let own = self.by(And, self.by(ShiftDown, first, at as i128), (1 << group) - 1);
                    self.binary(Or, all, self.by(ShiftUp, own, (bits - group - at) as i128))
                })
            }
            Intrinsic::Funnel { is_leftwards } => {
                let count = self.by(Remainder, operands[2], bits as i128);
                let rest = self.binary(Subtract, self.number(bits as i128, bits), count);
                let (up, down, unmoved) =
                    if is_leftwards { (count, rest, first) } else { (rest, count, operands[1]) };
                let moved = self.binary(
                    Or,
                    self.binary(ShiftUp, first, up),
                    self.binary(ShiftDown, operands[1], down),
                );
                self.select(self.by(Equal, count, 0), unmoved, moved)
            }
        }
    }

    /// Each of `ids` in one `trip` of the loop at `level`.
    pub fn in_trip(&self, ids: &[Id], level: usize, trip: Id) -> Vec<Id> {
        let mut new = FxHashMap::<Id, Id>::default();
        let changed = self
            .cone(ids.iter().copied())
            .into_iter()
            .filter(|&id| self.facts(id).changes >> level & 1 == 1);
        for id in changed {
            let (node, bits) = (self.node(id), self.bits(id));
            let operands =
                node.operands().iter().map(|own| *new.get(own).unwrap_or(own)).collect_vec();
            new.insert(
                id,
                match node {
                    Node::Compute(operation, _) => self.compute(operation, &operands, bits),
                    Node::Load { alignment, .. } => {
                        self.insert(Node::Load { address: operands[0], alignment }, bits)
                    }
                    _ => trip,
                },
            );
        }
        ids.iter().map(|id| *new.get(id).unwrap_or(id)).collect()
    }
}
