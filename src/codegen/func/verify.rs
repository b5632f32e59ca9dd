//! The rules of a [`Func`]'s form, on which the allocator and the printers rely. The checker sees to its meaning.

use itertools::Itertools;
use typed_index_collections::{TiVec, ti_vec};

use super::{Carried, Func, Node, Region, Statement, Trips, ValueId};
use crate::machine::{Action, Bank, Kind};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unwritten,
    InScope,
    OutOfScope,
}

struct Verifier<'a> {
    func: &'a Func,
    states: TiVec<ValueId, State>,
    /// The values that are in scope, the latest last.
    scope: Vec<ValueId>,
}

impl Func {
    /// The error names the rule that is broken.
    pub fn verify(&self) -> Result<(), String> {
        let states = ti_vec![State::Unwritten; self.values.len()];
        let mut verifier = Verifier { func: self, states, scope: Vec::new() };
        let in_registers = self
            .parameters
            .iter()
            .map(|one| one.value)
            .filter(|&value| self.remake(value).is_none());
        in_registers
            .chain(self.vector_arguments.iter().copied())
            .try_for_each(|value| verifier.write(value))?;
        match self.body.counted_depth() {
            ..=2 => verifier.nodes(&self.body),
            depth => Err(format!("hardware loops nest {depth} deep")),
        }
    }
}

impl Verifier<'_> {
    fn write(&mut self, value: ValueId) -> Result<(), String> {
        self.scope.push(value);
        match std::mem::replace(&mut self.states[value], State::InScope) {
            State::Unwritten => Ok(()),
            _ => Err(format!("{value} is written twice")),
        }
    }

    /// A control is moved to a low register where it needs one, so the two banks of scalars are alike.
    fn read(&self, value: ValueId, bank: Option<Bank>) -> Result<(), String> {
        let kind = |bank| if bank == Bank::LowScalar { Bank::Scalar } else { bank };
        match bank {
            _ if self.states[value] != State::InScope => {
                Err(format!("{value} is read where it does not exist"))
            }
            Some(bank) if kind(bank) != kind(self.func.value(value).bank) => {
                Err(format!("{value} is no {bank:?}"))
            }
            _ => Ok(()),
        }
    }

    fn nodes(&mut self, region: &Region) -> Result<(), String> {
        for node in &region.nodes {
            let mut again = None;
            match node {
                Node::Statement(id) => self.statement(self.func.statement(*id))?,
                Node::If(one) => self.read(one.condition, Some(Bank::Condition))?,
                Node::Loop(one) => match one.trips {
                    Trips::Count { least: 0, .. } if self.func.straight(&one.body).is_none() => {
                        return Err(format!("the outer loop `{}` may have no trips", one.name));
                    }
                    Trips::Count { count, .. } => self.read(count, Some(Bank::Scalar))?,
                    Trips::While { again: condition, .. } => again = Some(condition),
                },
            }
            self.regions(node, again)?;
        }
        Ok(())
    }

    fn regions(&mut self, node: &Node, again: Option<ValueId>) -> Result<(), String> {
        let bank = |one: &Carried| Some(self.func.value(one.current).bank);
        let (carried, outer) = (node.carried(), self.scope.len());
        carried.iter().try_for_each(|one| self.read(one.initial, bank(one)))?;
        carried.iter().try_for_each(|one| self.write(one.current))?;
        for region in node.regions() {
            self.nodes(region)?;
            if region.yields.len() != carried.len() {
                return Err(format!(
                    "a region yields {} of {} variables",
                    region.yields.len(),
                    carried.len()
                ));
            }
            carried
                .iter()
                .zip(&region.yields)
                .try_for_each(|(one, &next)| self.read(next, bank(one)))?;
            again.into_iter().try_for_each(|again| self.read(again, Some(Bank::Condition)))?;
            self.leave(outer + carried.len());
        }
        self.leave(outer);
        carried.iter().try_for_each(|one| self.write(one.result))
    }

    fn leave(&mut self, scope: usize) {
        self.scope.drain(scope..).for_each(|value| self.states[value] = State::OutOfScope);
    }

    fn statement(&mut self, Statement { action, writes, reads }: &Statement) -> Result<(), String> {
        let banks = match action {
            Action::Hvx { op, .. } => {
                op.spec().operands.iter().flat_map(banks_of).copied().map(Some).collect_vec()
            }
            _ => vec![None; reads.len()],
        };
        if banks.len() != reads.len() {
            return Err(format!("{action:?} has {} operands", reads.len()));
        }
        reads.iter().zip(banks).try_for_each(|(&value, bank)| self.read(value, bank))?;
        writes.iter().try_for_each(|&value| self.write(value))
    }
}

fn banks_of(kind: &Kind) -> &'static [Bank] {
    match kind {
        Kind::Vector => &[Bank::Vector],
        Kind::Pair => &[Bank::Vector; 2],
        Kind::Predicate => &[Bank::Predicate],
        Kind::Scalar | Kind::LowScalar => &[Bank::Scalar],
        Kind::Immediate => &[],
    }
}
