//! Which constants keep a register throughout a loop. The others are made again for each use.

use std::cmp::Reverse;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::Access;
use crate::backend::codegen::base_and_offset;
use crate::machine::packet::Reg;
use crate::machine::{Kind, Machine, Op};
use crate::selector::sequence::{Arg, Sequence};
use crate::shuffle::conversion::Conversion;

/// r0 to r7 can control a permute; r8 to r15 cannot.
const LOW_SCALARS: u8 = 8;
const SCALARS: u8 = 16;
const SPARE_SCALARS: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    /// A number, a table or the result of a set-up step.
    Arg(Arg),
    /// The address of this table, from which sixteen are in reach.
    Tables(usize),
    /// An array's pointer. It moves, but its low bits stay, and they are the amount for a valign.
    Pointer(usize),
}

/// The registers that residents must leave.
#[derive(Clone, Copy)]
pub struct Spares {
    pub vectors: usize,
    /// It applies only if the predicates do not all fit.
    pub predicates: usize,
}

impl Spares {
    pub const FEWEST: Spares = Spares { vectors: 8, predicates: 1 };
    pub const MOST_VECTORS: usize = Machine::VECTOR_REGISTERS;
}

#[derive(Default)]
pub struct Residents {
    /// Vectors, then predicates, then scalars: the order in which they can be set up.
    pub registers: IndexMap<Constant, Reg, FxBuildHasher>,
    /// How many registers of each bank, from the first, are left for other values.
    pub spare_vectors: usize,
    pub spare_predicates: usize,
    pub spare_scalars: usize,
}

#[derive(Default)]
struct Demand {
    uses: usize,
    needs_low: bool,
}

/// How the loop uses the constants of one bank.
type Demands = IndexMap<Constant, Demand, FxBuildHasher>;

#[derive(Default)]
struct Census {
    vectors: Demands,
    predicates: Demands,
    scalars: Demands,
}

impl Census {
    /// Counts the constants that `step` reads.
    fn count(&mut self, sequence: &Sequence, step: usize, times: usize) {
        let step = &sequence.steps[step];
        step.args
            .iter()
            .zip(step.op.spec().operands)
            .for_each(|(&arg, &kind)| self.note(sequence, arg, kind, times));
    }

    fn note(&mut self, sequence: &Sequence, arg: Arg, kind: Kind, times: usize) {
        let demands = match kind {
            _ if !sequence.is_constant(arg) => return,
            Kind::Immediate => return,
            Kind::Vector | Kind::Pair => &mut self.vectors,
            Kind::Predicate => &mut self.predicates,
            Kind::Scalar | Kind::LowScalar => &mut self.scalars,
        };
        let demand = demands.entry(Constant::Arg(arg)).or_default();
        demand.uses += times;
        demand.needs_low |= kind == Kind::LowScalar;
    }
}

impl Residents {
    /// `None` if the constants that cannot be made again are too many.
    pub fn choose(
        sequence: &Sequence,
        conversion: &Conversion,
        access: Access,
        spares: Spares,
    ) -> Option<Residents> {
        let (mut census, mut residents) = (Census::default(), Residents::default());
        (sequence.setup_steps..sequence.steps.len())
            .for_each(|step| census.count(sequence, step, 1));
        sequence
            .outputs
            .iter()
            .flatten()
            .for_each(|&arg| census.note(sequence, arg, Kind::Vector, 1));

        // A vsetq would take the permute unit; a vand takes only a multiplier.
        let maker = |constant: Constant| {
            if let Constant::Arg(Arg::Step(step)) = constant { Some(step) } else { None }
        };
        let is_prefix =
            |constant| maker(constant).is_some_and(|step| sequence.steps[step].op == Op::Prefix);
        let mut predicates = std::mem::take(&mut census.predicates).into_iter().collect_vec();
        predicates.sort_by_key(|(constant, demand)| Reverse((is_prefix(*constant), demand.uses)));
        if predicates.len() > Machine::PREDICATE_REGISTERS {
            residents.spare_predicates = spares.predicates;
            for (constant, demand) in
                predicates.split_off(Machine::PREDICATE_REGISTERS - spares.predicates)
            {
                census.count(sequence, maker(constant)?, demand.uses);
            }
        }

        // Only a table can be loaded again.
        let mut vectors = census.vectors.into_iter().collect_vec();
        vectors.sort_by_key(|&(constant, ref demand)| {
            Reverse((maker(constant).is_some(), demand.uses))
        });
        let computed = vectors.iter().filter(|(constant, _)| maker(*constant).is_some()).count();
        (computed + Spares::FEWEST.vectors <= Machine::VECTOR_REGISTERS).then_some(())?;
        let kept = (Machine::VECTOR_REGISTERS - spares.vectors).max(computed).min(vectors.len());
        for (constant, demand) in vectors.split_off(kept) {
            if let Constant::Arg(Arg::Table(table)) = constant {
                census
                    .scalars
                    .entry(Constant::Tables(base_and_offset(table).0))
                    .or_default()
                    .uses += demand.uses;
            }
        }
        residents.spare_vectors = Machine::VECTOR_REGISTERS - kept;
        let constants =
            |demands: Vec<(Constant, Demand)>| demands.into_iter().map(|(constant, _)| constant);
        residents
            .registers
            .extend(constants(vectors).zip((0..Machine::VECTOR_REGISTERS as u8).rev().map(Reg::V)));
        residents.registers.extend(
            constants(predicates).zip((0..Machine::PREDICATE_REGISTERS as u8).rev().map(Reg::Q)),
        );

        for (array, uses) in conversion.vectors().into_iter().enumerate() {
            census.scalars.insert(
                Constant::Pointer(array),
                Demand { uses, needs_low: access == Access::Unaligned },
            );
        }
        residents.place_scalars(census.scalars);
        Some(residents)
    }

    /// Every pointer gets a register; numbers get those that are left.
    fn place_scalars(&mut self, demands: Demands) {
        let needing_low = demands.values().filter(|demand| demand.needs_low).count();
        let all_fit = needing_low <= LOW_SCALARS.into() && demands.len() <= SCALARS.into();
        let spare = if all_fit { 0 } else { SPARE_SCALARS };
        let (mut low, mut high) = (spare..LOW_SCALARS, LOW_SCALARS..SCALARS);
        let is_pointer = |constant: &Constant| matches!(constant, Constant::Pointer(_));
        let mut pointers = demands.keys().filter(|constant| is_pointer(constant)).count();
        for (constant, demand) in
            demands.sorted_by(|_, a, _, b| (b.needs_low, b.uses).cmp(&(a.needs_low, a.uses)))
        {
            pointers -= usize::from(is_pointer(&constant));
            let number = match (is_pointer(&constant), demand.needs_low) {
                (false, _) if low.len() + high.len() <= pointers => None,
                (false, true) => low.next(),
                (true, true) => low.next().or_else(|| high.next()),
                (_, false) => high.next().or_else(|| low.next()),
            };
            self.registers.extend(number.map(|number| (constant, Reg::R(number))));
        }
        self.spare_scalars = spare.into();
    }

    pub fn pointer(&self, array: usize) -> Reg {
        self.registers[&Constant::Pointer(array)]
    }
}
