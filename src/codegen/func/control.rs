//! Branches and loops. Each is given the initial values of the variables that it changes, and returns their results.

use itertools::Itertools;

use super::build::Open;
use super::{
    Builder, Carried, Expr, If, Loop, Node, Region, Role, Scheduling, Shortcut, Trips, Value,
    ValueId,
};
use crate::machine::{Action, Bank, Site};

/// There are two hardware loops.
const MOST_COUNTED_LOOPS: usize = 2;

/// The condition of a branch.
pub struct Test {
    pub condition: Expr,
    pub shortcut: Option<Shortcut>,
}

impl<T: Into<Expr>> From<T> for Test {
    fn from(condition: T) -> Test {
        Test { condition: condition.into(), shortcut: None }
    }
}

impl Shortcut {
    /// A test that never holds, if the checker has found that the function can do without it.
    pub fn unless_in(self, dropped: &[Shortcut], condition: impl Into<Expr>) -> Test {
        let condition = if dropped.contains(&self) { false.into() } else { condition.into() };
        Test { condition, shortcut: Some(self) }
    }
}

/// A counted loop, without its body.
pub struct Repeat {
    pub name: &'static str,
    pub count: ValueId,
    /// The count is known to be so much or more.
    pub least: usize,
    pub scheduling: Scheduling,
    pub is_linear: bool,
}

impl Repeat {
    /// For a count that is not zero.
    pub fn new(name: &'static str, count: ValueId) -> Repeat {
        Repeat { name, count, least: 1, scheduling: Scheduling::Search, is_linear: true }
    }

    /// For one whose trips need what those before them have made.
    pub fn in_turn(name: &'static str, count: ValueId) -> Repeat {
        Repeat { is_linear: false, ..Repeat::new(name, count) }
    }
}

impl Builder {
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
        let nodes = self.open.pop().expect("the region is open").nodes;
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

    fn site(&mut self) -> Site {
        self.func.sites += 1;
        Site::new(self.func.sites - 1)
    }

    pub fn when(&mut self, test: impl Into<Test>, then: impl FnOnce(&mut Builder)) {
        self.either(test, then, |_| ());
    }

    pub fn either(
        &mut self,
        test: impl Into<Test>,
        then: impl FnOnce(&mut Builder),
        otherwise: impl FnOnce(&mut Builder),
    ) {
        let then = |builder: &mut Builder, _: &[ValueId]| {
            then(builder);
            Vec::new()
        };
        self.branch(test.into(), &[], then, otherwise);
    }

    /// Changes some variables, if the test holds.
    pub fn update_when(
        &mut self,
        test: impl Into<Test>,
        initial: &[ValueId],
        then: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
    ) -> Vec<ValueId> {
        self.branch(test.into(), initial, then, |_| ())
    }

    /// Runs the first of `choices` whose test holds. The last is not tested.
    pub fn first_that_holds<T>(
        &mut self,
        choices: &[T],
        test: &dyn Fn(&mut Builder, &T) -> Test,
        run: &dyn Fn(&mut Builder, &T),
    ) {
        let (first, others) = choices.split_first().expect("a choice");
        if others.is_empty() {
            return run(self, first);
        }
        let holds = test(self, first);
        self.either(
            holds,
            |builder| run(builder, first),
            |builder| builder.first_that_holds(others, test, run),
        );
    }

    /// Only `then` changes the variables.
    fn branch(
        &mut self,
        Test { condition, shortcut }: Test,
        initial: &[ValueId],
        then: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
        otherwise: impl FnOnce(&mut Builder),
    ) -> Vec<ValueId> {
        let condition = self.value(condition);
        match self.known(condition) {
            Some(0) => {
                otherwise(self);
                return initial.to_vec();
            }
            Some(_) => return then(self, initial),
            None => {}
        }
        let site = self.site();
        let (carried, then) = self.region(false, initial, then);
        let (_, mut otherwise) = self.region(false, &[], |builder, _| {
            otherwise(builder);
            Vec::new()
        });
        otherwise.yields = carried.iter().map(|one| one.current).collect();
        let results = carried.iter().map(|one| one.result).collect();
        self.push(Node::If(Box::new(If { site, shortcut, condition, carried, then, otherwise })));
        results
    }

    pub fn repeat(
        &mut self,
        Repeat { name, count, least, scheduling, is_linear }: Repeat,
        initial: &[ValueId],
        body: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<ValueId>,
    ) -> Vec<ValueId> {
        match self.known(count) {
            Some(0) => return initial.to_vec(),
            Some(1) => return body(self, initial),
            _ => {}
        }
        let site = self.site();
        initial.iter().for_each(|&value| self.value_mut(value).is_for_a_loop = true);
        let (carried, body) = self.region(true, initial, body);
        let results = carried.iter().map(|one| one.result).collect_vec();
        let least = self.known(count).map_or(least, |count| count as usize);
        let mut one = Loop {
            site,
            name,
            trips: Trips::Count { count, least },
            scheduling,
            is_linear,
            carried,
            body,
        };
        if one.body.counted_depth() >= MOST_COUNTED_LOOPS {
            self.count_down(&mut one, count);
        }
        self.push(Node::Loop(Box::new(one)));
        results
    }

    /// Has a loop do its own counting.
    fn count_down(&mut self, one: &mut Loop, count: ValueId) {
        let counter = self.fresh(Bank::Scalar, Role::Other);
        self.emit(Action::Trips(one.site), &[counter], &[count]);
        let (carried, end) = self.region(false, &[counter], |builder, left| {
            let left = builder.value(left[0] - 1);
            one.trips = Trips::While { again: builder.value(left.above(0)), count: Some(counter) };
            vec![left]
        });
        one.carried.extend(carried);
        one.body.nodes.extend(end.nodes);
        one.body.yields.extend(end.yields);
    }

    /// Runs `body` until it returns zero, and gives it what it returned before, at first zero. Nothing is hoisted from it.
    pub fn until_zero(
        &mut self,
        name: &'static str,
        body: impl FnOnce(&mut Builder, ValueId) -> ValueId,
    ) {
        let (site, zero) = (self.site(), self.value(0));
        let mut again = zero;
        let (carried, body) = self.region(false, &[zero], |builder, current| {
            let next = body(builder, current[0]);
            again = builder.value(next.above(0));
            vec![next]
        });
        let trips = Trips::While { again, count: None };
        self.push(Node::Loop(Box::new(Loop {
            site,
            name,
            trips,
            scheduling: Scheduling::Search,
            is_linear: false,
            carried,
            body,
        })));
    }
}
