//! Which loop invariants keep a register throughout. The others are made again for each use.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::variables::Variables;
use crate::codegen::func::{Func, Statement, ValueId};
use crate::machine::packet::Reg;
use crate::machine::{Action, Bank, Machine, Op};

/// Two scalars and a condition count the trips.
const CONDITIONS: usize = Reg::CONDITIONS as usize - 1;
const COUNTING_SCALARS: usize = 2;
const LOW_SCALARS: usize = Reg::LOW_SCALARS as usize;
/// For scalars that are made again, and for those that the body works out.
const SPARES_FOR_REMAKING: usize = 2;
const SPARES_FOR_ADDRESSES: usize = 3;

/// The registers that invariants must leave for temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spares {
    pub vectors: usize,
    /// Also for conditions. It applies only if they do not all fit.
    pub predicates: usize,
}

impl Spares {
    pub const FEWEST: Spares = Spares { vectors: 8, predicates: 1 };
}

/// How many registers of each bank are left for temporaries. The scalars include the low ones.
#[derive(Clone, Default)]
pub struct Room(pub [usize; 5]);

#[derive(Default)]
pub struct Invariants {
    pub residents: IndexMap<ValueId, Bank, FxBuildHasher>,
    pub variable_banks: Vec<Bank>,
    pub room: Room,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Invariant(ValueId),
    Variable(usize),
}

#[derive(Clone, Copy, Default)]
struct Demand {
    uses: usize,
    needs_low: bool,
}

struct Census<'a> {
    func: &'a Func,
    variables: &'a Variables<'a>,
    demands: IndexMap<Holder, Demand, FxBuildHasher>,
}

/// How `value` is made again within a loop. An argument's place is not known until the frame is.
pub fn remake(func: &Func, value: ValueId) -> Option<&Statement> {
    func.remake(value)
        .filter(|statement| !matches!(statement.action, Action::Argument(_) | Action::Undefined))
}

impl Census<'_> {
    fn count(&mut self, statement: &Statement, times: usize) {
        for (at, &value) in statement.reads.iter().enumerate() {
            let variable =
                self.variables.stand_in(statement, at).or(self.variables.of.get(&value).copied());
            let holder = match variable {
                Some(variable) => Holder::Variable(variable),
                None if self.variables.is_invariant(value) => Holder::Invariant(value),
                None => continue,
            };
            let demand = self.demands.entry(holder).or_default();
            demand.uses += times;
            demand.needs_low |=
                statement.action.has_a_low_control() && at + 1 == statement.reads.len();
        }
    }

    fn bank(&self, holder: Holder) -> Bank {
        match holder {
            Holder::Variable(variable) => self.variables.banks[variable],
            Holder::Invariant(value) if self.func.value(value).bank == Bank::LowScalar => {
                Bank::Scalar
            }
            Holder::Invariant(value) => self.func.value(value).bank,
        }
    }

    fn of_bank(&self, bank: Bank) -> Vec<(Holder, Demand)> {
        self.demands
            .iter()
            .filter(|(holder, _)| self.bank(**holder) == bank)
            .map(|(&holder, &demand)| (holder, demand))
            .collect()
    }

    fn remake(&self, holder: Holder) -> Option<&Statement> {
        if let Holder::Invariant(value) = holder { remake(self.func, value) } else { None }
    }

    /// A table is only a load, and a vand takes only a multiplier, where a vsetq takes the permute unit.
    fn is_dear_to_remake(&self, holder: Holder) -> bool {
        let is_cheap =
            |action| matches!(action, Action::Load(_) | Action::Hvx { op: Op::ToPredicate, .. });
        self.remake(holder).is_none_or(|statement| !is_cheap(statement.action))
    }

    /// How many values of `bank` the body makes that are not variables.
    fn temporaries(&self, bank: Bank) -> usize {
        let made = self.variables.statements.iter().flat_map(|statement| &statement.writes);
        made.filter(|value| {
            !self.variables.of.contains_key(value) && self.bank(Holder::Invariant(**value)) == bank
        })
        .count()
    }
}

impl Invariants {
    /// `None` if those that cannot be made again are too many.
    pub fn choose(
        func: &Func,
        variables: &Variables,
        machine: &Machine,
        spares: Spares,
    ) -> Option<Invariants> {
        let mut census = Census { func, variables, demands: IndexMap::default() };
        census.demands.extend(
            (0..variables.banks.len())
                .map(|variable| (Holder::Variable(variable), Demand::default())),
        );
        variables.statements.iter().for_each(|statement| census.count(statement, 1));
        for &(_, value) in variables.copies.iter().filter(|copy| variables.is_invariant(copy.1)) {
            census.demands.entry(Holder::Invariant(value)).or_default().uses += 1;
        }
        let mut invariants =
            Invariants { variable_banks: variables.banks.clone(), ..Invariants::default() };

        for (bank, registers) in
            [(Bank::Condition, CONDITIONS), (Bank::Predicate, machine.predicate_registers)]
        {
            let all_fit = census.of_bank(bank).len() <= registers && census.temporaries(bank) == 0;
            invariants.keep(
                &mut census,
                bank,
                registers,
                if all_fit { 0 } else { spares.predicates },
            )?;
        }
        invariants.keep(&mut census, Bank::Vector, machine.vector_registers, spares.vectors)?;
        invariants
            .keep_scalars(&census, usize::from(machine.scalar_registers) - COUNTING_SCALARS)?;
        Some(invariants)
    }

    /// Keeps as many as leave `spare` registers, and counts what the others are made from.
    fn keep(
        &mut self,
        census: &mut Census,
        bank: Bank,
        registers: usize,
        spare: usize,
    ) -> Option<()> {
        let mut demands = census.of_bank(bank);
        let worth = |&(holder, demand): &(Holder, Demand)| {
            (census.remake(holder).is_none(), census.is_dear_to_remake(holder), demand.uses)
        };
        demands.sort_by_key(|demand| Reverse(worth(demand)));
        let needed = demands.iter().filter(|demand| worth(demand).0).count();
        let kept = registers.saturating_sub(spare).max(needed).min(demands.len());
        self.room.0[bank as usize] = registers.checked_sub(kept)?;
        for (at, (holder, demand)) in demands.into_iter().enumerate() {
            match holder {
                Holder::Invariant(value) if at < kept => _ = self.residents.insert(value, bank),
                Holder::Invariant(value) => census.count(remake(census.func, value)?, demand.uses),
                Holder::Variable(_) => {}
            }
        }
        Some(())
    }

    /// What cannot be made again gets a register, and numbers get those that are left. A control that
    /// gets no low one is copied to a spare for each use.
    fn keep_scalars(&mut self, census: &Census, registers: usize) -> Option<()> {
        let demands = census.of_bank(Bank::Scalar);
        let for_addresses = census.temporaries(Bank::Scalar).min(SPARES_FOR_ADDRESSES);
        let controls = demands.iter().filter(|(_, demand)| demand.needs_low).count();
        let all_fit = controls <= LOW_SCALARS && demands.len() + for_addresses <= registers;
        let for_remaking = if all_fit { 0 } else { SPARES_FOR_REMAKING };
        let (mut low, mut all) = (LOW_SCALARS, registers);
        let mut needed =
            demands.iter().filter(|(holder, _)| census.remake(*holder).is_none()).count();
        for (holder, demand) in demands
            .into_iter()
            .sorted_by_key(|(_, demand)| Reverse((demand.needs_low, demand.uses)))
        {
            let is_needed = census.remake(holder).is_none();
            needed -= usize::from(is_needed);
            let gets_low = demand.needs_low && low > for_remaking;
            let has_room =
                all > needed + for_remaking + for_addresses && gets_low == demand.needs_low;
            if !is_needed && !has_room {
                continue;
            }
            (low, all) = (low - usize::from(gets_low), all.checked_sub(1)?);
            let bank = if gets_low { Bank::LowScalar } else { Bank::Scalar };
            match holder {
                Holder::Invariant(value) => _ = self.residents.insert(value, bank),
                Holder::Variable(variable) => self.variable_banks[variable] = bank,
            }
        }
        (self.room.0[Bank::LowScalar as usize], self.room.0[Bank::Scalar as usize]) =
            (low.min(all), all);
        Some(())
    }
}
