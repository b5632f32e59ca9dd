//! Runs a [`Func`], as the C and the IR that are printed from it do.

use arrayvec::ArrayVec;
use rustc_hash::FxHashMap;

use super::Fault;
use super::core::Core;
use super::vectors::Held;
use crate::backend::func::{Carried, Func, Loop, Node, Region, StatementId, Trips, ValueId};
use crate::machine::Symbol;

/// No call that is checked has a loop as long.
pub const MOST_TRIPS: u32 = 1 << 16;

/// For each branch, whether it has gone either way. A loop's second trip is its branch.
pub type Outcomes<Site> = FxHashMap<Site, [bool; 2]>;

struct Interpreter<'a, 'b, S> {
    func: &'a Func,
    core: &'a mut Core<'b, S>,
    values: Vec<Held>,
    outcomes: &'a mut Outcomes<*const Node>,
}

pub fn run<S: Symbol>(
    func: &Func,
    core: &mut Core<S>,
    arguments: &[u32],
    outcomes: &mut Outcomes<*const Node>,
) -> Result<(), Fault> {
    let mut values = vec![Held::Garbage; func.values.len()];
    func.parameters.iter().zip(arguments).for_each(|(parameter, &argument)| {
        values[parameter.value.index()] = Held::Number(argument)
    });
    core.push_arguments(arguments);
    Interpreter { func, core, values, outcomes }.region(&func.body, &[])
}

/// Whether every branch of `region` has gone both ways.
pub fn is_covered(region: &Region, outcomes: &Outcomes<*const Node>) -> bool {
    region.nodes.iter().filter(|node| !matches!(node, Node::Statement(_))).all(|node| {
        outcomes.get(&std::ptr::from_ref(node)) == Some(&[true; 2])
            && node.regions().iter().all(|region| is_covered(region, outcomes))
    })
}

/// Visits the statements of `region` that have run.
pub fn each_reached(
    region: &Region,
    outcomes: &Outcomes<*const Node>,
    visit: &mut impl FnMut(StatementId),
) {
    for node in &region.nodes {
        let [went_past, went_in] =
            outcomes.get(&std::ptr::from_ref(node)).copied().unwrap_or_default();
        let regions = match node {
            Node::Statement(statement) => {
                visit(*statement);
                continue;
            }
            Node::If(one) => [went_in.then_some(&one.then), went_past.then_some(&one.otherwise)],
            Node::Loop(one) => [Some(&one.body), None],
        };
        regions.into_iter().flatten().for_each(|region| each_reached(region, outcomes, visit));
    }
}

impl<S: Symbol> Interpreter<'_, '_, S> {
    fn held(&self, value: ValueId) -> Held {
        self.values[value.index()]
    }

    fn assign(&mut self, to: impl Iterator<Item = ValueId>, from: impl Iterator<Item = ValueId>) {
        let held: Vec<Held> = from.map(|value| self.held(value)).collect();
        to.zip(held).for_each(|(value, held)| self.values[value.index()] = held);
    }

    /// It leaves its yields in the variables.
    fn region(&mut self, region: &Region, carried: &[Carried]) -> Result<(), Fault> {
        region.nodes.iter().try_for_each(|node| self.node(node))?;
        self.assign(carried.iter().map(|one| one.current), region.yields.iter().copied());
        Ok(())
    }

    fn node(&mut self, node: &Node) -> Result<(), Fault> {
        let carried = match node {
            Node::Statement(id) => {
                let statement = self.func.statement(*id);
                let operands: ArrayVec<Held, 5> =
                    statement.reads.iter().map(|&value| self.held(value)).collect();
                let results = self.core.execute(statement.action, &operands)?;
                statement
                    .writes
                    .iter()
                    .zip(results)
                    .for_each(|(value, held)| self.values[value.index()] = held);
                return Ok(());
            }
            Node::If(one) => &one.carried,
            Node::Loop(one) => &one.carried,
        };
        self.assign(carried.iter().map(|one| one.current), carried.iter().map(|one| one.initial));
        let seen = match node {
            Node::If(one) => {
                let holds = self.held(one.condition).number()? == 1;
                self.region(if holds { &one.then } else { &one.otherwise }, carried)?;
                [!holds, holds]
            }
            Node::Loop(one) => [true, self.repeat(one)? > 1],
            Node::Statement(_) => [true; 2],
        };
        let outcomes = self.outcomes.entry(node).or_default();
        *outcomes = [outcomes[0] | seen[0], outcomes[1] | seen[1]];
        self.assign(carried.iter().map(|one| one.result), carried.iter().map(|one| one.current));
        Ok(())
    }

    /// It returns the number of trips.
    fn repeat(&mut self, one: &Loop) -> Result<u32, Fault> {
        for trip in 0..MOST_TRIPS {
            let goes_on = match one.trips {
                Trips::Count { count, least } if (self.held(count).number()? as usize) < least => {
                    return Err(format!("the loop `{}` has too few trips", one.name));
                }
                Trips::Count { count, .. } => trip < self.held(count).number()?,
                Trips::While(again) => trip == 0 || self.held(again).number()? == 1,
            };
            if !goes_on {
                return Ok(trip);
            }
            self.region(&one.body, &one.carried)?;
        }
        Err("it does not end".into())
    }
}
