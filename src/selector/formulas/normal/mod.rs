//! The normal form of formulas, in which the spellings of one operation are one node.
//!
//! ```text
//! (a + b + 1) / 2       (1 + b + a) >> 1       (2*a + 2*b + 2) >> 2            Average up of a and b
//! min(x, 255)           255 if x > 255 else x  x if x < 256 else 255           Clamp of x
//! ```
//!
//! Each operation has a constructor that simplifies. Every node has a range, from which its width follows.

mod choices;
mod division;
mod import;
mod shifts;
mod sums;
mod wide;

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use typed_index_collections::TiVec;

use crate::id::id;
use crate::shuffle::bits::Bit;
use crate::shuffle::formula::{External, Operator, Range, Table};
pub use import::Slots;
pub use sums::Sum;

id! {
    /// A node of a [`Graph`].
    Id
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Bits of the [`Slots`].
    Leaf {
        bits: Vec<Bit>,
        is_signed: bool,
    },
    /// A slot that has a constant for each instance.
    Constants(usize),
    /// That which starts at this argument byte.
    Argument(usize),
    /// One without terms is a constant.
    Sum(Sum),
    Product([Id; 2]),
    /// Down, by a constant.
    Shift(Id, u32),
    ShiftUpBy([Id; 2]),
    ShiftDownBy([Id; 2]),
    Average(Halving, [Id; 2]),
    Clamp(Id, Range),
    /// Its lowest 8, 16 or 32 bits, as a signed number.
    Wrapped(Id, usize),
    /// `Min`, `Max`, `And`, `Or` or `Xor`.
    Binary(Operator, [Id; 2]),
    Magnitude(Id),
    /// In an element of so many bits.
    LeadingZeros(Id, usize),
    /// The value if the test holds, and the value if not.
    Select(Test, [Id; 2]),
    /// The index is a byte, and the table has at most as many entries.
    Entry(Table, Id),
    Call(Arc<External>, Vec<Id>),
    /// What a rule has already put in vectors, by its number.
    Lowered(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Halving {
    /// (a + b) >> 1
    Down,
    /// (a + b + 1) >> 1
    Up,
    /// (a - b) >> 1
    Difference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal([Id; 2]),
    Greater([Id; 2]),
}

/// What a node depends on. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variability {
    Constant,
    /// On which instance a lane has.
    Instance,
    Arguments,
    Record,
}

#[derive(Clone, Copy)]
struct Facts {
    range: Range,
    variability: Variability,
}

#[derive(Clone, Default)]
pub struct Graph {
    nodes: IndexSet<Node, FxBuildHasher>,
    facts: TiVec<Id, Facts>,
    /// What [`high`](Self::high) has given.
    highs: FxHashMap<Id, Id>,
}

/// Formulas may be deeper than a thread's stack.
pub fn with_stack<T>(recurse: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 8 << 20, recurse)
}

impl Node {
    pub fn operands(&self) -> Vec<Id> {
        match *self {
            Node::Leaf { .. } | Node::Constants(_) | Node::Argument(_) | Node::Lowered(_) => {
                Vec::new()
            }
            Node::Call(_, ref ids) => ids.clone(),
            Node::Sum(ref sum) => sum.terms.iter().map(|term| term.0).collect(),
            Node::Shift(id, _)
            | Node::Clamp(id, _)
            | Node::Wrapped(id, _)
            | Node::Magnitude(id)
            | Node::LeadingZeros(id, _)
            | Node::Entry(_, id) => vec![id],
            Node::Product(ids)
            | Node::ShiftUpBy(ids)
            | Node::ShiftDownBy(ids)
            | Node::Average(_, ids)
            | Node::Binary(_, ids) => ids.into(),
            Node::Select(Test::Equal(compared) | Test::Greater(compared), arms) => {
                [compared, arms].concat()
            }
        }
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn range(&self, id: Id) -> Range {
        self.facts[id].range
    }

    /// That of both.
    pub fn hull(&self, [left, right]: [Id; 2]) -> Range {
        self.range(left).hull(self.range(right))
    }

    pub fn variability(&self, id: Id) -> Variability {
        self.facts[id].variability
    }

    pub fn value(&self, id: Id) -> Option<i128> {
        self.range(id).single()
    }

    pub fn constant(&mut self, value: i128) -> Id {
        self.source(Node::Sum(Sum::constant(value)), Range::only(value), Variability::Constant)
    }

    /// A node without operands.
    pub fn source(&mut self, node: Node, range: Range, variability: Variability) -> Id {
        let (index, is_new) = self.nodes.insert_full(node);
        self.facts.extend(is_new.then_some(Facts { range, variability }));
        Id::new(index)
    }

    pub fn leaf(&mut self, bits: Vec<Bit>, is_signed: bool) -> Id {
        let range = Range::of_bits(bits.len(), is_signed);
        self.source(Node::Leaf { bits, is_signed }, range, Variability::Record)
    }

    /// `node` as it is, unless its range has one value.
    fn insert(&mut self, node: Node, range: Range) -> Id {
        match node.operands().into_iter().map(|id| self.variability(id)).max() {
            Some(variability) if range.single().is_none() => self.source(node, range, variability),
            _ => self.constant(range.low),
        }
    }

    /// `id`, whose every value is known to lie in `range`.
    pub fn within(&mut self, id: Id, range: Range) -> Id {
        self.facts[id].range = self.range(id).within(range);
        self.value(id).map_or(id, |value| self.constant(value))
    }

    /// The nodes that `roots` depend on, each with its readers.
    pub fn readers(&self, roots: impl Iterator<Item = Id>) -> FxHashMap<Id, Vec<Id>> {
        let mut readers: FxHashMap<Id, Vec<Id>> = roots.map(|root| (root, Vec::new())).collect();
        for id in self.facts.keys().rev() {
            if readers.contains_key(&id) {
                self.node(id)
                    .operands()
                    .into_iter()
                    .for_each(|operand| readers.entry(operand).or_default().push(id));
            }
        }
        readers
    }

    /// An `And`, an `Or` or a `Xor`.
    pub fn logic(&mut self, operator: Operator, mut ids: [Id; 2]) -> Id {
        ids.sort_by_key(|&id| (self.value(id).is_some(), id));
        let [left, right] = ids;
        let (range, is_a_mask) =
            (self.range(left), |value: i128| value & value.wrapping_add(1) == 0);
        match (operator, self.value(right), self.node(left)) {
            (Operator::And, Some(mask), _)
                if mask == -1 || is_a_mask(mask) && Range::new(0, mask).holds(range) =>
            {
                left
            }
            (Operator::And, Some(mask), &Node::Binary(Operator::And, [inner, other]))
                if self.value(other).is_some() =>
            {
                let both = self.constant(mask & self.range(other).low);
                self.logic(operator, [inner, both])
            }
            (Operator::And, Some(mask @ 0..), Node::Sum(sum))
                if sum.constant != 0
                    && sum.constant.trailing_zeros() as usize >= Range::only(mask).bits() =>
            {
                let lesser = self.sum(sum.with_constant(0));
                self.logic(operator, [lesser, right])
            }
            (Operator::And | Operator::Or, ..) if left == right => left,
            (Operator::Or | Operator::Xor, ..)
                if self.are_disjoint(left, right) || self.are_disjoint(right, left) =>
            {
                self.plus(left, right)
            }
            _ => self.insert(Node::Binary(operator, ids), operator.range(range, self.range(right))),
        }
    }

    /// The lowest `bits` of `id`.
    pub fn masked(&mut self, id: Id, bits: u32) -> Id {
        let mask = self.constant((1 << bits) - 1);
        self.logic(Operator::And, [id, mask])
    }

    /// Whether all bits of `low` lie below those of `high`.
    fn are_disjoint(&self, high: Id, low: Id) -> bool {
        !self.range(low).is_signed()
            && self.range(low).bits() <= self.as_sum(high).trailing_zeros() as usize
    }

    pub fn magnitude(&mut self, id: Id) -> Id {
        match self.range(id) {
            Range { low: 0.., .. } => id,
            Range { high: ..=0, .. } => self.times(id, -1),
            range => self.insert(Node::Magnitude(id), range.magnitude()),
        }
    }

    /// How many bits it has.
    pub fn length(&mut self, id: Id) -> Id {
        let range = self.range(id);
        if range.bits() > 32 {
            return self.length_by_words(id);
        }
        let bits = range.bits().next_multiple_of(16).max(16);
        let zeros = Range::around(
            [range.low.max(0), range.high].map(|end| (bits - Range::only(end).bits()) as i128),
        );
        let [bits, zeros] =
            [self.constant(bits as i128), self.insert(Node::LeadingZeros(id, bits), zeros)];
        self.minus(bits, zeros)
    }

    /// A look-up reaches 256 entries, so a longer table is halved.
    pub fn entry(&mut self, table: &Table, index: Id) -> Id {
        self.entry_among(
            table,
            index,
            self.range(index).within(Range::new(0, table.count() as i128 - 1)),
        )
    }

    fn entry_among(&mut self, table: &Table, index: Id, indices: Range) -> Id {
        const WINDOW: i128 = 256;
        let [first, last] = [indices.low, indices.high].map(|end| end / WINDOW);
        if first < last {
            let middle = (first + last + 1) / 2 * WINDOW;
            let halves = [Range::new(middle, indices.high), Range::new(indices.low, middle - 1)];
            let (arms, end) = (
                halves.map(|half| self.entry_among(table, index, half)),
                self.constant(middle - 1),
            );
            return self.select(Test::Greater([index, end]), arms);
        }
        let window = table.part((first * WINDOW) as usize..indices.high as usize + 1);
        let within = self.masked(index, WINDOW.ilog2());
        let range =
            window.range(self.range(within).within(Range::new(0, window.count() as i128 - 1)));
        let id = self.insert(Node::Entry(window, within), range);
        if matches!(table, Table::Given { .. }) { self.at_run_time(id) } else { id }
    }

    pub fn call(&mut self, external: &Arc<External>, ids: Vec<Id>) -> Id {
        let id = self.insert(Node::Call(external.clone(), ids), external.result().range());
        self.at_run_time(id)
    }

    /// `id`, which is not known before then, even if its operands are.
    fn at_run_time(&mut self, id: Id) -> Id {
        self.facts[id].variability = self.variability(id).max(Variability::Arguments);
        id
    }
}
