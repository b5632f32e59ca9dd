//! The one form of every function: instructions on values that are written once, in nested regions.
//!
//! ```text
//! blocks = records >> 7
//! loop blocks times, carrying from = in, to = out        a region yields what is carried on
//!     from', v = load from++;  w = vdelta(v, k);  to' = store to++, w
//! if records % 128 > 0
//!     ...
//! ```
//!
//! The planner builds it, the checker runs it, and the rest of `codegen` makes packets of it.

mod build;
mod control;
mod expr;
mod fold;
mod prune;
#[cfg(test)]
pub mod tests;
mod verify;

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use typed_index_collections::TiVec;

use super::Schedule;
use crate::id::id;
use crate::machine::MOST_READS;
use crate::machine::{Action, Bank, Site};
use crate::shuffle::formula::External;
use crate::shuffle::job::ParameterKind;
pub use build::{ArgumentVector, Builder};
pub use control::{Repeat, Test};
pub use expr::Expr;

id! {
    /// A place in [`Func::values`].
    ValueId
}

id! {
    /// A place in [`Func::statements`].
    StatementId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It holds bytes of the input.
    Data,
    /// It points into an array.
    Address,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub bank: Bank,
    pub role: Role,
    /// How many regions are round the one in which it is made.
    pub depth: usize,
    /// The statement that can make it again, which is cheaper than a spill.
    pub remake: Option<StatementId>,
    /// Whether that needs values which cannot be made again themselves, and so must last as long.
    pub has_roots: bool,
    /// Whether it is made ahead for a loop, rather than just before its use.
    pub is_for_a_loop: bool,
    /// Whether it is to become the low half of an accumulator.
    pub starts_pair: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub action: Action,
    pub writes: ArrayVec<ValueId, 2>,
    pub reads: ArrayVec<ValueId, MOST_READS>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Statement(StatementId),
    If(Box<If>),
    Loop(Box<Loop>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub nodes: Vec<Node>,
    /// The new value of each thing that its node carries.
    pub yields: Vec<ValueId>,
}

/// A variable that a node changes, under its names before, within and after the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Carried {
    pub initial: ValueId,
    pub current: ValueId,
    pub result: ValueId,
}

/// The name of a branch that only saves time, so that the planner can leave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortcut {
    pub kind: &'static str,
    pub variant: usize,
    pub version: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct If {
    pub site: Site,
    pub shortcut: Option<Shortcut>,
    pub condition: ValueId,
    pub carried: Vec<Carried>,
    pub then: Region,
    pub otherwise: Region,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub site: Site,
    /// For people.
    pub name: &'static str,
    pub trips: Trips,
    pub scheduling: Scheduling,
    /// Whether each trip moves its scalars by as much, so that a check may leave trips out.
    pub is_linear: bool,
    pub carried: Vec<Carried>,
    pub body: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// So many, which are `least` or more. Only a loop of plain statements may have none.
    Count { count: ValueId, least: usize },
    /// One, and then more while the condition `again` of the body holds. If the loop only counts its
    /// trips for want of a hardware loop, it has that `count` too.
    While { again: ValueId, count: Option<ValueId> },
}

/// What is known of how to schedule an innermost loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scheduling {
    #[default]
    Search,
    /// A search has found this for a loop like it.
    Known(Arc<Schedule>),
    /// It does better with spills.
    AllocateFirst,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: std::borrow::Cow<'static, str>,
    pub kind: ParameterKind,
    pub value: ValueId,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Func {
    /// Bytes in a vector.
    pub len: usize,
    pub parameters: Vec<Parameter>,
    /// In the register convention: the values in v0, v1, ... on entry, and the register of each
    /// value that the body yields.
    pub vector_arguments: Vec<ValueId>,
    pub result_registers: Vec<usize>,
    /// Whether its parameters stay in their registers throughout, so that all can be made again from them.
    pub keeps_parameters: bool,
    /// Whether its loops are so many that they give up a few cycles for much less code.
    pub is_compact: bool,
    pub values: TiVec<ValueId, Value>,
    pub statements: TiVec<StatementId, Statement>,
    /// How many branches and loops have been numbered.
    pub sites: usize,
    /// For people: the number of each tile, and its share of those.
    pub parts: Vec<(usize, Range<usize>)>,
    pub tables: Vec<Vec<u8>>,
    /// The functions of the caller's that it calls.
    pub externals: Vec<External>,
    pub body: Region,
}

/// A region, by its node.
#[derive(Clone, Copy)]
pub struct Within<'a> {
    pub node: &'a Node,
    pub is_otherwise: bool,
}

impl Func {
    pub fn value(&self, value: ValueId) -> &Value {
        &self.values[value]
    }

    pub fn statement(&self, statement: StatementId) -> &Statement {
        &self.statements[statement]
    }

    pub fn remake(&self, value: ValueId) -> Option<&Statement> {
        self.value(value).remake.map(|statement| self.statement(statement))
    }

    /// The statements of a region that has nothing else.
    pub fn straight(&self, region: &Region) -> Option<Vec<&Statement>> {
        let statement = |node: &Node| match *node {
            Node::Statement(statement) => Some(self.statement(statement)),
            _ => None,
        };
        region.nodes.iter().map(statement).collect()
    }

    /// Visits each value that `node` reads, in its regions too.
    pub fn each_read(&self, node: &Node, visit: &mut impl FnMut(ValueId)) {
        match node {
            Node::Statement(statement) => {
                self.statement(*statement).reads.iter().copied().for_each(visit)
            }
            _ => {
                node.reads_on_entry().for_each(&mut *visit);
                self.each_read_within(node, visit);
            }
        }
    }

    /// The same, in its regions alone.
    pub fn each_read_within(&self, node: &Node, visit: &mut impl FnMut(ValueId)) {
        for region in node.regions() {
            region.nodes.iter().for_each(|inner| self.each_read(inner, visit));
            region.yields.iter().copied().for_each(&mut *visit);
        }
        if let Node::Loop(one) = node
            && let Trips::While { again, .. } = one.trips
        {
            visit(again);
        }
    }
}

impl Node {
    pub fn site(&self) -> Option<Site> {
        match self {
            Node::Statement(_) => None,
            Node::If(one) => Some(one.site),
            Node::Loop(one) => Some(one.site),
        }
    }

    pub fn carried(&self) -> &[Carried] {
        match self {
            Node::Statement(_) => &[],
            Node::If(one) => &one.carried,
            Node::Loop(one) => &one.carried,
        }
    }

    pub fn regions(&self) -> ArrayVec<&Region, 2> {
        match self {
            Node::Statement(_) => ArrayVec::new(),
            Node::If(one) => [&one.then, &one.otherwise].into(),
            Node::Loop(one) => [&one.body].into_iter().collect(),
        }
    }

    /// What an `If` or a `Loop` reads before its regions run.
    pub fn reads_on_entry(&self) -> impl Iterator<Item = ValueId> {
        let control = match self {
            Node::Statement(_) => None,
            Node::If(one) => Some(one.condition),
            Node::Loop(one) => match one.trips {
                Trips::Count { count, .. } => Some(count),
                Trips::While { .. } => None,
            },
        };
        control.into_iter().chain(self.carried().iter().map(|carried| carried.initial))
    }
}

impl Region {
    /// Visits each branch and loop, after those that are round it.
    pub fn each_site<'a>(
        &'a self,
        around: &mut Vec<Within<'a>>,
        visit: &mut impl FnMut(&'a Node, &[Within<'a>]),
    ) {
        for node in self.nodes.iter().filter(|node| node.site().is_some()) {
            visit(node, around);
            for (region, own) in node.regions().into_iter().enumerate() {
                around.push(Within { node, is_otherwise: region == 1 });
                own.each_site(around, visit);
                around.pop();
            }
        }
    }

    /// How deep the counted loops in it nest.
    pub fn counted_depth(&self) -> usize {
        let depth = |node: &Node| {
            let is_counted =
                matches!(node, Node::Loop(one) if matches!(one.trips, Trips::Count { .. }));
            let within = node.regions().into_iter().map(Region::counted_depth).max();
            within.unwrap_or(0) + usize::from(is_counted)
        };
        self.nodes.iter().map(depth).max().unwrap_or(0)
    }
}
