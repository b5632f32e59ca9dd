//! Builds a [`Func`]. A pure statement is made once, and outside every counted loop that does not
//! change its operands, so a caller asks for each value where it needs it.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::{Func, Node, Parameter, Region, Role, Statement, StatementId, Value, ValueId, prune};
use crate::machine::MOST_READS;
use crate::machine::packet::Reg;
use crate::machine::{Access, Action, Area, Bank, Op, Scalar, base_and_offset};
use crate::shuffle::job::ParameterKind;

/// A region that is being built.
#[derive(Default)]
pub(super) struct Open {
    pub nodes: Vec<Node>,
    pub known: FxHashMap<(Action, ArrayVec<ValueId, MOST_READS>), ValueId>,
    /// Whether invariants are moved out of it.
    pub hoists: bool,
}

/// Where one of the vectors of a conversion's arguments comes from.
#[derive(Clone, Copy)]
pub enum ArgumentVector {
    Number(ValueId),
    /// These bytes of a table, which may have any alignment.
    Part {
        table: ValueId,
        first: usize,
        last: usize,
    },
}

pub struct Builder {
    pub func: Func,
    pub argument_vectors: Vec<ArgumentVector>,
    /// The outermost first.
    pub(super) open: Vec<Open>,
}

impl Builder {
    pub fn new(len: usize) -> Builder {
        Builder {
            func: Func { len, ..Func::default() },
            argument_vectors: Vec::new(),
            open: vec![Open::default()],
        }
    }

    pub fn finish(mut self, yields: Vec<ValueId>) -> Func {
        debug_assert_eq!(self.open.len(), 1);
        self.func.body = Region { nodes: self.open.swap_remove(0).nodes, yields };
        if !self.func.keeps_parameters {
            prune::prune(&mut self.func);
        }
        self.func
    }

    pub fn parameter(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        kind: ParameterKind,
    ) -> ValueId {
        let value = match self.func.parameters.len().checked_sub(Reg::ARGUMENTS) {
            None => self.fresh(Bank::Scalar, Role::Other),
            Some(place) => self.pure(Bank::Scalar, Action::Argument(place), &[]),
        };
        if matches!(kind, ParameterKind::Input | ParameterKind::Output | ParameterKind::Table) {
            self.value_mut(value).role = Role::Address;
        }
        self.func.parameters.push(Parameter { name: name.into(), kind, value });
        value
    }

    /// The number of the first of `tables` among the function's.
    pub fn tables(&mut self, tables: &[Vec<u8>]) -> usize {
        let all = &mut self.func.tables;
        (0..all.len()).find(|&first| all[first..].starts_with(tables)).unwrap_or_else(|| {
            all.extend_from_slice(tables);
            all.len() - tables.len()
        })
    }

    /// Loads table `number` of those that start at `first`.
    pub fn table(&mut self, first: usize, number: usize) -> ValueId {
        let (base, offset) = base_and_offset(number);
        let base = self.pure(Bank::Scalar, Action::TableAddress(first + base), &[]);
        self.pure(Bank::Vector, Action::Load(Access::aligned(Area::Tables, offset)), &[base])
    }

    pub fn value_mut(&mut self, value: ValueId) -> &mut Value {
        &mut self.func.values[value]
    }

    pub fn fresh(&mut self, bank: Bank, role: Role) -> ValueId {
        self.func.values.push_and_get_key(Value {
            bank,
            role,
            depth: self.open.len() - 1,
            remake: None,
            has_roots: false,
            is_for_a_loop: false,
            starts_pair: false,
        })
    }

    /// A statement that stays where it is.
    pub fn emit(&mut self, action: Action, writes: &[ValueId], reads: &[ValueId]) -> StatementId {
        self.emit_at(self.open.len() - 1, action, writes, reads)
    }

    fn emit_at(
        &mut self,
        depth: usize,
        action: Action,
        writes: &[ValueId],
        reads: &[ValueId],
    ) -> StatementId {
        if let Some(&control) = reads.last().filter(|_| action.has_a_low_control()) {
            self.value_mut(control).bank = Bank::LowScalar;
        }
        let (writes, reads) = (writes.iter().copied().collect(), reads.iter().copied().collect());
        let statement = self.func.statements.push_and_get_key(Statement { action, writes, reads });
        self.open[depth].nodes.push(Node::Statement(statement));
        statement
    }

    /// A vector that is made from the input.
    pub fn data(&mut self, action: Action, reads: &[ValueId]) -> ValueId {
        let value = self.fresh(Bank::Vector, Role::Data);
        self.emit(action, &[value], reads);
        value
    }

    /// A value that is made here, and may be made again later.
    pub fn remakeable(
        &mut self,
        bank: Bank,
        role: Role,
        action: Action,
        reads: &[ValueId],
    ) -> ValueId {
        let value = self.fresh(bank, role);
        let statement = self.emit(action, &[value], reads);
        self.allow_remaking(value, statement);
        value
    }

    fn allow_remaking(&mut self, value: ValueId, statement: StatementId) {
        let func = &self.func;
        let is_rooted =
            |&read: &ValueId| func.value(read).remake.is_none() || func.value(read).has_roots;
        let has_roots =
            !func.keeps_parameters && func.statement(statement).reads.iter().any(is_rooted);
        let value = self.value_mut(value);
        (value.remake, value.has_roots) = (Some(statement), has_roots);
    }

    /// Where a statement goes that depends on `reads` alone.
    fn depth_for(&self, reads: &[ValueId]) -> usize {
        let innermost = self.open.len() - 1;
        let operands_depth =
            reads.iter().map(|&read| self.func.value(read).depth).max().unwrap_or(0);
        (operands_depth..innermost).find(|depth| self.open[depth + 1].hoists).unwrap_or(innermost)
    }

    fn fresh_at(&mut self, depth: usize, bank: Bank, role: Role) -> ValueId {
        let (value, is_for_a_loop) = (self.fresh(bank, role), depth + 1 < self.open.len());
        self.value_mut(value).depth = depth;
        self.value_mut(value).is_for_a_loop = is_for_a_loop;
        value
    }

    /// So many vectors that are worked out from the arguments. They are spilled rather than made again.
    pub fn invariant(
        &mut self,
        action: Action,
        reads: &[ValueId],
        count: usize,
    ) -> ArrayVec<ValueId, 2> {
        let key = (action, reads.iter().copied().collect());
        if let Some(first) = self.open.iter().find_map(|open| open.known.get(&key)) {
            return (0..count).map(|half| ValueId::new(first.index() + half)).collect();
        }
        let depth = self.depth_for(reads);
        let writes: ArrayVec<ValueId, 2> =
            (0..count).map(|_| self.fresh_at(depth, Bank::Vector, Role::Other)).collect();
        self.emit_at(depth, action, &writes, reads);
        self.open[depth].known.insert(key, writes[0]);
        writes
    }

    /// No vector is loaded that has none of a table's bytes.
    pub fn argument_vector(&mut self, number: usize) -> ValueId {
        match self.argument_vectors[number] {
            ArgumentVector::Number(value) => {
                self.invariant(Action::hvx(Op::SplatW), &[value], 1)[0]
            }
            ArgumentVector::Part { table, first, last } => {
                let load =
                    Action::Load(Access { is_aligned: false, ..Access::aligned(Area::Input, 0) });
                let [high, low] = [last, first].map(|byte| {
                    let address = self.plus(table, byte as u32);
                    self.invariant(load, &[address], 1)[0]
                });
                self.invariant(Action::hvx(Op::Align), &[high, low, table], 1)[0]
            }
        }
    }

    /// A value that depends on its operands alone.
    pub fn pure(&mut self, bank: Bank, action: Action, reads: &[ValueId]) -> ValueId {
        let key = (action, reads.iter().copied().collect());
        if let Some(&known) = self.open.iter().find_map(|open| open.known.get(&key)) {
            return known;
        }
        let depth = self.depth_for(reads);
        let moves_an_address = matches!(
            action,
            Action::Add(_) | Action::Scalar(Scalar::Sum | Scalar::PlusTimes(_) | Scalar::Min)
        );
        let role = match action {
            Action::Scalar(Scalar::Choose) => self.func.value(reads[1]).role,
            _ if moves_an_address => self.func.value(reads[0]).role,
            _ => Role::Other,
        };
        let value = self.fresh_at(depth, bank, role);
        let statement = self.emit_at(depth, action, &[value], reads);
        // A scalar is cheaper to spill than its operands are to keep.
        if bank != Bank::Scalar || reads.is_empty() || self.func.keeps_parameters {
            self.allow_remaking(value, statement);
        }
        self.open[depth].known.insert(key, value);
        value
    }
}
