//! Arithmetic on the fields of a record, as it was written. Numbers are whole and unbounded.
//!
//! ```text
//! (a + b + 1) >> 1       0: field 0     2: 0 + 1     4: 2 + 3      the last part is the value;
//!                        1: field 1     3: 1         5: 4 >> 3     each has a range
//! ```
//!
//! Only constants are folded here. The checker holds code to this form, so all cleverness is the selector's.

mod application;
mod argument;
mod bounds;
mod builder;
pub mod floats;
mod moves;
mod number;
mod operator;
mod range;
#[cfg(test)]
mod tests;
mod text;
mod types;

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use typed_index_collections::TiVec;

use crate::id::id;
pub use application::{Application, Applications, Recipe};
pub use argument::Argument;
pub use builder::{ConversionBuilder, LookUp};
pub use number::{Draft, Number};
pub use operator::Operator;
pub use range::Range;
pub use types::{External, FieldType};

id! {
    /// A node of a formula.
    Part
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Number(i128),
    Field {
        number: usize,
        bits: usize,
        is_signed: bool,
    },
    /// The word at this place among the argument bytes.
    Argument {
        start: usize,
        range: Range,
    },
    Binary(Operator, [Part; 2]),
    Magnitude(Part),
    /// How many bits a number has that is not negative: 3 for 5, and 0 for 0.
    Length(Part),
    /// The condition, then the value unless that is zero, then the value if it is.
    Choice([Part; 3]),
    Entry(Table, Part),
    Call(Arc<External>, Vec<Part>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Table {
    Known(Arc<[i128]>),
    /// Among the argument bytes. The range is that of a type.
    Given {
        start: usize,
        count: usize,
        range: Range,
    },
}

impl Table {
    pub const MOST_ENTRIES: usize = 4096;

    pub fn count(&self) -> usize {
        match self {
            Table::Known(entries) => entries.len(),
            Table::Given { count, .. } => *count,
        }
    }

    pub fn part(&self, indices: std::ops::Range<usize>) -> Table {
        match *self {
            Table::Known(ref entries) => Table::Known(entries[indices].into()),
            Table::Given { start, range, .. } => Table::Given {
                start: start + indices.start * range.bits() / 8,
                count: indices.len(),
                range,
            },
        }
    }

    /// That of the entries at `indices`.
    pub fn range(&self, indices: Range) -> Range {
        match self {
            Table::Known(entries) => {
                Range::around(entries[indices.low as usize..=indices.high as usize].iter().copied())
            }
            Table::Given { range, .. } => *range,
        }
    }
}

impl Node {
    pub fn operands(&self) -> &[Part] {
        match self {
            Node::Number(_) | Node::Field { .. } | Node::Argument { .. } => &[],
            Node::Binary(_, parts) => parts,
            Node::Choice(parts) => parts,
            Node::Call(_, parts) => parts,
            Node::Magnitude(part) | Node::Length(part) | Node::Entry(_, part) => {
                std::slice::from_ref(part)
            }
        }
    }

    fn with_operands(&self, new: impl Fn(Part) -> Part) -> Node {
        match self {
            Node::Number(_) | Node::Field { .. } | Node::Argument { .. } => self.clone(),
            Node::Binary(operator, parts) => Node::Binary(*operator, parts.map(new)),
            Node::Choice(parts) => Node::Choice(parts.map(new)),
            Node::Call(external, parts) => {
                Node::Call(external.clone(), parts.iter().copied().map(new).collect())
            }
            Node::Magnitude(part) => Node::Magnitude(new(*part)),
            Node::Length(part) => Node::Length(new(*part)),
            Node::Entry(table, part) => Node::Entry(table.clone(), new(*part)),
        }
    }
}

/// Operands point backwards, and equal nodes are one.
#[derive(Clone, Debug, Default, Eq)]
pub struct Formula {
    nodes: IndexSet<Node, FxBuildHasher>,
    ranges: TiVec<Part, Range>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Formula) -> bool {
        self.nodes.as_slice() == other.nodes.as_slice()
    }
}

/// It is hashed for each record that it is applied to, so not all of it counts.
impl Hash for Formula {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.nodes.len(), self.ranges.last()).hash(state);
    }
}

impl Formula {
    /// Of a part.
    pub const MOST_BITS: usize = 64;
    /// As they are written, in all the formulas of a conversion.
    pub const MOST_OPERATIONS: usize = 4096;

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> + Clone {
        self.nodes.iter()
    }

    pub fn node(&self, part: Part) -> &Node {
        &self.nodes[part.index()]
    }

    pub fn range(&self, part: Part) -> Range {
        self.ranges[part]
    }

    pub fn root(&self) -> Part {
        self.ranges.last_key().expect("a formula has a part")
    }

    pub fn number(&mut self, value: i128) -> Part {
        self.insert(Node::Number(value))
    }

    /// Adds a node that a user has written. The error says why it cannot be had.
    pub fn push(&mut self, node: Node) -> Result<Part, String> {
        let range = |part: &Part| self.range(*part);
        match &node {
            Node::Binary(Operator::Divide | Operator::Remainder, [_, divisor]) => match range(divisor).single() {
                None => return Err("divides by a variable; a divisor must be a constant, so multiply by an entry of a table of reciprocals".into()),
                Some(0) => return Err("divides by zero".into()),
                Some(_) => {}
            },
            Node::Binary(Operator::ShiftUp | Operator::ShiftDown, [_, count]) if range(count).is_signed() => {
                return Err(format!("shifts by {}, which may be negative", range(count)));
            }
            Node::Entry(table, index) => range(index).check_index(table.count())?,
            Node::Call(external, parts) => {
                let unfit = parts.iter().zip(external.parameters()).find(|(part, own)| !own.range().holds(range(part)));
                if let Some((part, own)) = unfit {
                    return Err(format!("gives {} to a parameter of type `{own}`; write `clamp` or `&`", range(part)));
                }
            }
            _ => {}
        }
        let compared = node.operands().iter().map(range).filter(|_| compares(&node));
        if compared.fold(self.range_of(&node), Range::hull).bits() > Formula::MOST_BITS {
            return Err(format!("may need more than the limit of {} bits", Formula::MOST_BITS));
        }
        Ok(self.insert(node))
    }

    /// Adds a node that is known to be sound.
    pub fn insert(&mut self, node: Node) -> Part {
        let range = self.range_of(&node);
        let node = match node {
            _ if range.low == range.high => Node::Number(range.low),
            Node::Choice([condition, yes, _]) if !self.range(condition).has(0) => return yes,
            Node::Choice([condition, _, no]) if self.range(condition) == Range::only(0) => {
                return no;
            }
            node => node,
        };
        let (index, is_new) = self.nodes.insert_full(node);
        self.ranges.extend(is_new.then_some(range));
        Part::new(index)
    }

    /// The formula of `root` alone, and the number here of each of its fields. Formulas that differ only in
    /// their fields come out equal.
    pub fn extract(&self, root: Part) -> (Formula, Vec<usize>) {
        let (mut own, mut fields) = (Formula::default(), Vec::new());
        let mut copies = FxHashMap::<Part, Part>::default();
        let mut wanted = vec![root];
        while let Some(&part) = wanted.last() {
            let node = self.node(part);
            if let Some(&absent) = node.operands().iter().find(|own| !copies.contains_key(own)) {
                wanted.push(absent);
                continue;
            }
            let mut copy = node.with_operands(|operand| copies[&operand]);
            if let Node::Field { number, .. } = &mut copy {
                fields.push(*number);
                *number = fields.len() - 1;
            }
            copies.insert(part, own.insert(copy));
            wanted.pop();
        }
        (own, fields)
    }

    /// Whether it depends on more than its fields: on an argument, or on a function of the caller's.
    pub fn is_open(&self) -> bool {
        self.nodes().any(|node| {
            matches!(
                node,
                Node::Argument { .. } | Node::Entry(Table::Given { .. }, _) | Node::Call(..)
            )
        })
    }

    /// The numbers that it names.
    pub fn constants(&self) -> Vec<i128> {
        self.nodes()
            .filter_map(|node| if let Node::Number(value) = node { Some(*value) } else { None })
            .collect_vec()
    }

    /// Its value, given the bits of each field. Every argument is within its range. `values` is only room.
    pub fn value(
        &self,
        field: &dyn Fn(usize) -> u64,
        argument_byte: &dyn Fn(usize) -> u8,
        values: &mut Vec<i128>,
    ) -> i128 {
        let given = |start: usize, bytes: usize, range: Range| {
            let word = (start..start + bytes)
                .rev()
                .fold(0, |word, at| word << 8 | u64::from(argument_byte(at)));
            extended(word, 8 * bytes, range.is_signed())
        };
        values.clear();
        for node in self.nodes() {
            let of = |part: Part| values[part.index()];
            values.push(match *node {
                Node::Number(value) => value,
                Node::Field { number, bits, is_signed } => extended(field(number), bits, is_signed),
                Node::Argument { start, range } => given(start, 4, range),
                Node::Binary(operator, [left, right]) => {
                    operator.apply(of(left), of(right)).expect("it is within its range")
                }
                Node::Magnitude(part) => of(part).abs(),
                Node::Length(part) => length(of(part)),
                Node::Choice([condition, yes, no]) => of(if of(condition) != 0 { yes } else { no }),
                Node::Call(ref external, ref parts) => {
                    external.stand_in(parts.iter().map(|&part| of(part) as u64))
                }
                Node::Entry(Table::Known(ref entries), index) => entries[of(index) as usize],
                Node::Entry(Table::Given { start, range, .. }, index) => {
                    let bytes = range.bits() / 8;
                    given(start + bytes * of(index) as usize, bytes, range)
                }
            });
        }
        values[values.len() - 1]
    }
}

/// Whether its operands must have one type.
fn compares(node: &Node) -> bool {
    matches!(node, Node::Binary(own, _) if own.compares() || matches!(own, Operator::Min | Operator::Max))
}

fn length(value: i128) -> i128 {
    Range::only(value).bits() as i128
}

/// The number that the lowest `bits` of `word` stand for.
pub fn extended(word: u64, bits: usize, is_signed: bool) -> i128 {
    let top = word << (64 - bits);
    if is_signed { (top as i64 >> (64 - bits)).into() } else { (top >> (64 - bits)).into() }
}
