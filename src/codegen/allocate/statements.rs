//! Registers for the operands and the results of one statement.

use arrayvec::ArrayVec;

use super::Allocator;
use super::homes::Style;
use crate::codegen::func::{Func, Role, Statement, ValueId};
use crate::codegen::{Fit, OutOfRegisters};
use crate::machine::MOST_READS;
use crate::machine::packet::{Inst, Reg};
use crate::machine::{Action, Bank};

type Regs = ArrayVec<Reg, 2>;

/// Visits `value`, and whatever must last if it is to be made again.
pub fn with_roots(func: &Func, value: ValueId, visit: &mut impl FnMut(ValueId)) {
    visit(value);
    if let Some(remake) = func.remake(value).filter(|_| func.value(value).has_roots) {
        remake.reads.iter().for_each(|&read| with_roots(func, read, visit));
    }
}

impl Allocator<'_> {
    pub(super) fn emit(&mut self, inst: Inst) {
        inst.reads.iter().chain(&inst.writes).for_each(|&reg| self.registers.touch(reg));
        self.slot_bases.retain(|(reg, _)| !inst.writes.contains(reg));
        self.blocks.open.insts.push(inst);
    }

    pub(super) fn is_data(&self, value: ValueId) -> bool {
        self.func.value(value).role == Role::Data
    }

    pub(super) fn copy(&mut self, value: ValueId, from: Reg, to: Reg) {
        self.emit(Inst::new(Action::Copy(to.bank()), &[to], &[from]).on_data(self.is_data(value)));
    }

    pub(super) fn consume(&mut self, value: ValueId) {
        with_roots(self.func, value, &mut |value| self.registers.consume_use(value));
    }

    /// A constant for a later loop waits if the registers are full, and is made when it is needed.
    pub(super) fn statement(&mut self, statement: &Statement) -> Fit {
        let can_wait = |&value: &ValueId| {
            let value = self.func.value(value);
            value.is_for_a_loop
                && value.remake.is_some()
                && self.registers.free_for_long(value.bank).is_none()
        };
        if statement.writes.first().is_some_and(can_wait) {
            statement.reads.iter().for_each(|&value| self.consume(value));
        } else {
            self.issue(statement, true)?;
        }
        statement.reads.iter().for_each(|&value| self.release_if_dead(value));
        if self.keeps_slack { self.free_some_registers() } else { Ok(()) }
    }

    /// Emits `statement`, in its own `turn` or to make its result again.
    pub(super) fn issue(&mut self, statement: &Statement, turn: bool) -> Fit {
        let (outer, emitted) = (self.registers.pinned, self.blocks.open.insts.len());
        let mut reads = self.operands(statement)?;
        // Only a value that was just fetched again can have raised the peak since the last write.
        if self.blocks.open.insts.len() > emitted {
            self.registers.measure(0);
        }
        statement.reads.iter().filter(|_| turn).for_each(|&value| self.consume(value));
        // A destination may be any of the sources, so they are up for eviction like other values.
        let sources = std::mem::replace(&mut self.registers.pinned, outer);

        let mut action = statement.action;
        if let Action::Scratch(bytes) = action {
            let slots = bytes as usize / self.func.len;
            self.slots[0].reserve(slots)?;
            self.frame.vectors = self.frame.vectors.max(slots);
            reads.push(Reg::VECTOR_SLOTS);
        }
        let (tied, others) = statement.writes.split_at(action.tied());
        let mut writes = if tied.is_empty() {
            Regs::new()
        } else {
            self.accumulator(statement, &mut reads, sources)?
        };
        match action {
            _ if others.is_empty() => {}
            Action::Hvx { op, .. }
                if op.in_place().is_some() && self.suits_in_place(statement, &reads) =>
            {
                action = Action::InPlace(op);
                writes.extend([reads[1], reads[0]]);
            }
            _ => {
                writes.iter().for_each(|&reg| self.registers.pin(reg));
                writes.extend(self.destination(others, sources)?);
                self.registers.pinned = outer;
            }
        }
        statement
            .writes
            .iter()
            .zip(&writes)
            .for_each(|(&value, &reg)| self.registers.assign(value, reg));
        if writes.iter().any(|reg| reg.bank() != Bank::Scalar) {
            let is_unread =
                |&&reg: &&Reg| reg.bank() == Bank::Vector && self.registers.live(reg).is_none();
            self.registers.measure(writes.iter().filter(is_unread).count());
        }
        if action != Action::Undefined {
            let on_data =
                statement.reads.iter().chain(&statement.writes).any(|&value| self.is_data(value));
            self.emit(Inst::new(action, &writes, &reads).on_data(on_data));
        }
        Ok(())
    }

    /// Brings each into a register, and pins it.
    fn operands(
        &mut self,
        Statement { action, reads, .. }: &Statement,
    ) -> Fit<ArrayVec<Reg, MOST_READS>> {
        for &value in reads {
            self.registers.place(value).inspect(|&reg| self.registers.pin(reg));
        }
        let control = reads.last().copied().filter(|_| action.has_a_low_control());
        let fetch = |&value: &ValueId| {
            if Some(value) == control { self.fetch_low(value) } else { self.fetch(value) }
        };
        reads.iter().map(fetch).collect()
    }

    fn free_home(&self, values: &[ValueId]) -> Option<Regs> {
        let at_home =
            |(half, value): (usize, &ValueId)| match (*self.homes.get(value)?, values.len()) {
                (home, 1) => Some([home].into_iter().collect()),
                (Reg::V(number), _) if usize::from(number) % 2 == half => {
                    Some([number & !1, number | 1].map(Reg::V).into())
                }
                _ => None,
            };
        let regs: Regs = values.iter().enumerate().find_map(at_home)?;
        regs.iter().all(|&reg| self.registers.is_free(reg)).then_some(regs)
    }

    /// A register, or an aligned pair, for `values`. The instruction still reads the `sources`.
    pub(super) fn destination(&mut self, values: &[ValueId], sources: u128) -> Fit<Regs> {
        let first = self.func.value(values[0]);
        let regs: Regs = match (self.free_home(values), values.len()) {
            (Some(home), _) => home,
            (None, 1) if first.starts_pair => {
                let [low, high] =
                    self.registers.cheapest_pair(Bank::Vector).ok_or(OutOfRegisters)?;
                self.registers.touch(high);
                [low].into_iter().collect()
            }
            (None, 1) => {
                let for_long =
                    first.is_for_a_loop.then(|| self.registers.free_for_long(first.bank));
                // A control that finds no low register is moved to one when it is used.
                let any_bank =
                    if first.bank == Bank::LowScalar { Bank::Scalar } else { first.bank };
                let cheapest = || {
                    self.registers
                        .cheapest(first.bank)
                        .or_else(|| self.registers.cheapest(any_bank))
                };
                [for_long.flatten().or_else(cheapest).ok_or(OutOfRegisters)?].into_iter().collect()
            }
            (None, _) => self.registers.cheapest_pair(first.bank).ok_or(OutOfRegisters)?.into(),
        };
        let outer = self.registers.pinned;
        self.registers.pinned |= sources;
        regs.iter().for_each(|&reg| self.registers.pin(reg));
        regs.iter().try_for_each(|&reg| self.evict(reg))?;
        self.registers.pinned = outer;
        Ok(regs)
    }

    /// In place needs no pair, but cannot take a load from its own packet, nor feed a store in it.
    fn suits_in_place(&self, statement: &Statement, reads: &[Reg]) -> bool {
        let possible =
            reads[0] != reads[1] && reads[..2].iter().all(|&reg| self.registers.is_free(reg));
        let pair_is_free = |pair: [Reg; 2]| pair.iter().all(|&reg| self.registers.is_free(reg));
        let has_a_pair = self.registers.cheapest_pair(Bank::Vector).is_some_and(pair_is_free);
        let lands_at_home = self.homes.get(&statement.writes[0]) == Some(&reads[1]);
        let is_wanted = self.is_in_registers() && (self.style == Style::InPlace || lands_at_home);
        possible && self.free_home(&statement.writes).is_none() && (is_wanted || !has_a_pair)
    }

    pub(super) fn is_in_registers(&self) -> bool {
        !self.func.vector_arguments.is_empty()
    }

    /// The registers of the operands that are overwritten: their own if they die here, and otherwise a copy's.
    fn accumulator(
        &mut self,
        statement: &Statement,
        reads: &mut [Reg],
        sources: u128,
    ) -> Fit<Regs> {
        let (own, halves_read) =
            (&mut reads[..statement.action.tied()], statement.action.tied_and_read());
        if halves_read < own.len() {
            own[1] = Reg::V(own[0].index() as u8 | 1);
        }
        let aligned = own.len() == 1
            || own[0].index().is_multiple_of(2) && own[1].index() == own[0].index() + 1;
        if !aligned || !own.iter().all(|&reg| self.registers.is_free(reg)) {
            let outer = std::mem::replace(&mut self.registers.pinned, sources);
            let copies = self.destination(&statement.writes[..own.len()], sources)?;
            self.registers.pinned = outer;
            (0..halves_read)
                .for_each(|half| self.copy(statement.reads[half], own[half], copies[half]));
            own.copy_from_slice(&copies);
        }
        Ok(own.iter().copied().collect())
    }
}
