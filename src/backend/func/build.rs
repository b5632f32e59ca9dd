//! Builds a [`Func`]. A pure statement is made once, and outside every counted loop that does not
//! change its operands, so a caller asks for each value where it needs it.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{
    Carried, Func, If, Loop, Node, Parameter, ParameterKind, Region, Role, Statement, StatementId,
    Trips, Value, ValueId, prune,
};
use crate::machine::packet::Reg;
use crate::machine::{Access, Action, Area, Bank, Scalar, base_and_offset};

/// There are two hardware loops.
const MOST_COUNTED_LOOPS: usize = 2;

/// A region that is being built.
#[derive(Default)]
struct Open {
    nodes: Vec<Node>,
    known: FxHashMap<(Action, ArrayVec<ValueId, 5>), ValueId>,
    /// Whether invariants are moved out of it.
    hoists: bool,
}

pub struct Builder {
    pub func: Func,
    /// The outermost first.
    open: Vec<Open>,
}

impl Builder {
    pub fn new(len: usize) -> Builder {
        Builder { func: Func { len, ..Func::default() }, open: vec![Open::default()] }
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
        if matches!(kind, ParameterKind::Input | ParameterKind::Output) {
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

    pub fn last_store(&self) -> Option<StatementId> {
        self.func
            .statements
            .iter()
            .rposition(|one| one.action.stores_a_vector())
            .map(StatementId::new)
    }

    pub fn value_mut(&mut self, value: ValueId) -> &mut Value {
        &mut self.func.values[value.index()]
    }

    pub fn fresh(&mut self, bank: Bank, role: Role) -> ValueId {
        self.func.values.push(Value {
            bank,
            role,
            depth: self.open.len() - 1,
            remake: None,
            has_roots: false,
            is_for_a_loop: false,
            starts_pair: false,
        });
        ValueId::new(self.func.values.len() - 1)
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
        let statement = StatementId::new(self.func.statements.len());
        self.func.statements.push(Statement { action, writes, reads });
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

    /// A value that depends on its operands alone.
    pub fn pure(&mut self, bank: Bank, action: Action, reads: &[ValueId]) -> ValueId {
        let key = (action, reads.iter().copied().collect());
        if let Some(&known) = self.open.iter().find_map(|open| open.known.get(&key)) {
            return known;
        }
        let innermost = self.open.len() - 1;
        let operands_depth =
            reads.iter().map(|&read| self.func.value(read).depth).max().unwrap_or(0);
        let depth = (operands_depth..innermost)
            .find(|depth| self.open[depth + 1].hoists)
            .unwrap_or(innermost);
        let moves_an_address = matches!(
            action,
            Action::Add(_) | Action::Scalar(Scalar::Sum | Scalar::PlusTimes(_) | Scalar::Min)
        );
        let role = match action {
            Action::Scalar(Scalar::Choose) => self.func.value(reads[1]).role,
            _ if moves_an_address => self.func.value(reads[0]).role,
            _ => Role::Other,
        };
        let value = self.fresh(bank, role);
        (self.value_mut(value).depth, self.value_mut(value).is_for_a_loop) =
            (depth, depth < innermost);
        let statement = self.emit_at(depth, action, &[value], reads);
        // A scalar is cheaper to spill than its operands are to keep.
        if bank != Bank::Scalar || reads.is_empty() || self.func.keeps_parameters {
            self.allow_remaking(value, statement);
        }
        self.open[depth].known.insert(key, value);
        value
    }

    /// Makes here what `build` asks for, as if it were hoisted from a loop.
    pub fn ahead(&mut self, build: impl FnOnce(&mut Builder)) {
        let nothing = self.region(true, &[], |builder, _| {
            build(builder);
            Vec::new()
        });
        debug_assert!(nothing.1.nodes.is_empty());
    }

    /// A region, which is given the current value of each variable and returns the new ones.
    fn region(
        &mut self,
        hoists: bool,
        initial: &[ValueId],
        build: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
    ) -> (Vec<Carried>, Region) {
        let results = self.like(initial);
        self.open.push(Open { hoists, ..Open::default() });
        let current = self.like(initial);
        let yields = build(self, &current);
        debug_assert_eq!(yields.len(), initial.len());
        let nodes = self.open.pop().map(|open| open.nodes).unwrap_or_default();
        let carried = itertools::izip!(initial, current, results);
        let carried =
            carried.map(|(&initial, current, result)| Carried { initial, current, result });
        (carried.collect(), Region { nodes, yields })
    }

    fn like(&mut self, values: &[ValueId]) -> Vec<ValueId> {
        let like = |&value: &ValueId| match *self.func.value(value) {
            Value { bank: Bank::Vector, .. } => self.fresh(Bank::Vector, Role::Data),
            Value { bank: Bank::LowScalar, role, .. } => self.fresh(Bank::Scalar, role),
            Value { bank, role, .. } => self.fresh(bank, role),
        };
        values.iter().map(like).collect()
    }

    fn push(&mut self, node: Node) {
        let innermost = self.open.len() - 1;
        self.open[innermost].nodes.push(node);
    }

    pub fn when(&mut self, condition: ValueId, then: impl FnOnce(&mut Builder)) {
        self.either(condition, then, |_| ());
    }

    pub fn either(
        &mut self,
        condition: ValueId,
        then: impl FnOnce(&mut Builder),
        otherwise: impl FnOnce(&mut Builder),
    ) {
        match self.known(condition) {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let (then, otherwise) = (self.branch(then), self.branch(otherwise));
                self.push(Node::If(Box::new(If {
                    condition,
                    carried: Vec::new(),
                    then,
                    otherwise,
                })));
            }
        }
    }

    /// Runs the first of `count` choices whose condition holds. The last is not tested.
    pub fn first_that_holds(
        &mut self,
        count: usize,
        condition: &mut dyn FnMut(&mut Builder, usize) -> ValueId,
        choice: &mut dyn FnMut(&mut Builder, usize),
    ) {
        let Some(rest) = count.checked_sub(1).filter(|&rest| rest > 0) else {
            return choice(self, 0);
        };
        let (holds, choice) = (condition(self, 0), std::cell::RefCell::new(choice));
        let others = |builder: &mut Builder| {
            let condition = &mut |builder: &mut Builder, at| condition(builder, at + 1);
            builder.first_that_holds(rest, condition, &mut |builder, at| {
                choice.borrow_mut()(builder, at + 1)
            });
        };
        self.either(holds, |builder| choice.borrow_mut()(builder, 0), others);
    }

    fn branch(&mut self, build: impl FnOnce(&mut Builder)) -> Region {
        let build = |builder: &mut Builder, _: &[ValueId]| {
            build(builder);
            Vec::new()
        };
        self.region(false, &[], build).1
    }

    /// Changes some variables, if `condition` holds.
    pub fn update_when(
        &mut self,
        condition: ValueId,
        initial: &[ValueId],
        then: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
    ) -> Vec<ValueId> {
        match self.known(condition) {
            Some(0) => return initial.to_vec(),
            Some(_) => return then(self, initial),
            None => {}
        }
        let (carried, then) = self.region(false, initial, then);
        let otherwise =
            Region { nodes: Vec::new(), yields: carried.iter().map(|one| one.current).collect() };
        let results = carried.iter().map(|one| one.result).collect();
        self.push(Node::If(Box::new(If { condition, carried, then, otherwise })));
        results
    }

    /// Runs `body` `count` times, which is known to be `least` or more.
    pub fn repeat(
        &mut self,
        name: &'static str,
        (count, least): (ValueId, usize),
        initial: &[ValueId],
        body: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
    ) -> Vec<ValueId> {
        match self.known(count) {
            Some(0) => return initial.to_vec(),
            Some(1) => return body(self, initial),
            _ => {}
        }
        initial.iter().for_each(|&value| self.value_mut(value).is_for_a_loop = true);
        let (carried, body) = self.region(true, initial, body);
        debug_assert!(least > 0 || self.func.straight(&body).is_some());
        let results = carried.iter().map(|one| one.result).collect_vec();
        let least = self.known(count).map_or(least, |count| count as usize);
        let mut one = Loop { name, trips: Trips::Count { count, least }, carried, body };
        if one.body.counted_depth() >= MOST_COUNTED_LOOPS {
            self.count_down(&mut one, count);
        }
        self.push(Node::Loop(Box::new(one)));
        results
    }

    /// Has a loop do its own counting.
    fn count_down(&mut self, one: &mut Loop, count: ValueId) {
        let (carried, end) = self.region(false, &[count], |builder, left| {
            let left = builder.plus(left[0], -1);
            one.trips = Trips::While(builder.is_above(left, 0));
            vec![left]
        });
        one.carried.extend(carried);
        one.body.nodes.extend(end.nodes);
        one.body.yields.extend(end.yields);
    }

    /// Runs `body` until it returns a false condition. Nothing is hoisted from it.
    pub fn repeat_while(
        &mut self,
        name: &'static str,
        initial: &[ValueId],
        body: impl FnOnce(&mut Builder, &[ValueId]) -> (Vec<ValueId>, ValueId),
    ) {
        let mut trips = None;
        let (carried, body) = self.region(false, initial, |builder, current| {
            let (yields, again) = body(builder, current);
            trips = Some(Trips::While(again));
            yields
        });
        if let Some(trips) = trips {
            self.push(Node::Loop(Box::new(Loop { name, trips, carried, body })));
        }
    }
}
