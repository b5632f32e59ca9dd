//! Values that lose their registers, and get them back.

use itertools::Itertools;

use super::Allocator;
use super::frame::Slots;
use super::registers::Loss;
use super::statements::with_roots;
use crate::codegen::func::ValueId;
use crate::codegen::{Fit, OutOfRegisters};
use crate::machine::packet::{Inst, Reg};
use crate::machine::{Access, Action, Area, Bank, Guard, base_and_offset};

/// How many registers of a bank are kept free in a long loop, but at most one in so many.
const SLACK: [(Bank, usize, usize); 5] = [
    (Bank::Vector, 8, 4),
    (Bank::Scalar, 6, 3),
    (Bank::LowScalar, 4, 2),
    (Bank::Condition, 2, 1),
    (Bank::Predicate, 2, 2),
];
/// A vector is not spilled ahead of need if that takes the frame past so many.
const MOST_SLOTS_FOR_SLACK: usize = 90;

impl Allocator<'_> {
    fn is_vector(&self, value: ValueId) -> bool {
        self.func.value(value).bank == Bank::Vector
    }

    fn slots_for(&mut self, value: ValueId) -> &mut Slots {
        &mut self.slots[usize::from(!self.is_vector(value))]
    }

    pub(super) fn slot(&self, value: ValueId) -> Option<usize> {
        self.slots[usize::from(!self.is_vector(value))].of(value)
    }

    pub(super) fn release_if_dead(&mut self, value: ValueId) {
        with_roots(self.func, value, &mut |value| {
            if self.registers.next_use(value).is_none() {
                self.slots_for(value).release(value);
            }
        });
    }

    /// Brings `value` into a register, and pins it.
    pub(super) fn fetch(&mut self, value: ValueId) -> Fit<Reg> {
        match (self.registers.place(value), self.func.remake(value)) {
            (Some(_), _) => {}
            (None, Some(statement)) => self.issue(statement, false)?,
            (None, None) => self.reload(value)?,
        }
        let reg = self.registers.place(value).expect("it has just been fetched");
        self.registers.pin(reg);
        Ok(reg)
    }

    /// The same, where it can control a permute.
    pub(super) fn fetch_low(&mut self, value: ValueId) -> Fit<Reg> {
        let from = self.fetch(value)?;
        if from.is_in(Bank::LowScalar) {
            return Ok(from);
        }
        let low = self.scratch(Bank::LowScalar)?;
        self.copy(value, from, low);
        self.registers.assign(value, low);
        self.registers.unpin(from);
        Ok(low)
    }

    /// An empty register, which is pinned.
    pub(super) fn scratch(&mut self, bank: Bank) -> Fit<Reg> {
        let reg = self.registers.cheapest(bank).ok_or(OutOfRegisters)?;
        self.registers.pin(reg);
        self.evict(reg)?;
        Ok(reg)
    }

    /// Keeps the value in `reg` available, if it is needed, when `reg` is overwritten. `reg` is pinned.
    pub(super) fn evict(&mut self, reg: Reg) -> Fit {
        let is_worth_keeping = |&value: &ValueId| {
            (self.is_data(value) || self.func.value(value).remake.is_none())
                && self.slot(value).is_none()
        };
        if let Some(value) = self.registers.live(reg).filter(is_worth_keeping) {
            let bearable = if reg.bank() == Bank::Scalar { Loss::Nothing } else { Loss::Little };
            let spare = self
                .registers
                .cheapest(reg.bank())
                .filter(|&spare| self.registers.loss(spare).0 <= bearable);
            match spare {
                Some(spare) => {
                    self.copy(value, reg, spare);
                    self.registers.assign(value, spare);
                }
                None if self.is_in_registers() => return Err(OutOfRegisters),
                None => self.save(value)?,
            }
        }
        self.registers.vacate(reg);
        Ok(())
    }

    /// Spills ahead of need. With every register taken, each instruction would wait for the one
    /// that frees its register, and the scheduler could overlap nothing.
    pub(super) fn free_some_registers(&mut self) -> Fit {
        for (bank, slack, share) in SLACK {
            let (free, taken): (Vec<_>, Vec<_>) = self
                .registers
                .candidates(bank)
                .partition(|&reg| self.registers.live(reg).is_none());
            let mut missing =
                slack.min((free.len() + taken.len()) / share).saturating_sub(free.len());
            if bank == Bank::Vector {
                missing = missing
                    .min(MOST_SLOTS_FOR_SLACK.saturating_sub(self.slots[0].values().count()));
            }
            let has_slots = !matches!(bank, Bank::Condition | Bank::Predicate);
            let held = taken.into_iter().filter_map(|reg| Some((reg, self.registers.live(reg)?)));
            let held = held.filter(|&(_, value)| has_slots || self.is_safe(value));
            for (reg, value) in
                held.k_largest_by_key(missing, |&(_, value)| self.registers.next_use(value))
            {
                let outer = self.registers.pinned;
                self.registers.pin(reg);
                self.save(value)?;
                self.registers.vacate(reg);
                self.registers.pinned = outer;
            }
        }
        Ok(())
    }

    /// Whether `value` could be had again if it lost its register.
    pub(super) fn is_safe(&self, value: ValueId) -> bool {
        self.func.value(value).remake.is_some() || self.slot(value).is_some()
    }

    /// Spills `value`, unless it could be had again already. A condition has no slot.
    pub(super) fn save(&mut self, value: ValueId) -> Fit {
        if self.is_safe(value) {
            return Ok(());
        }
        let reg = self.registers.place(value).expect("a value that is not safe has a register");
        let slot = self.slots_for(value).take(value);
        let store = match reg {
            Reg::V(_) => {
                self.frame.vectors = self.frame.vectors.max(slot + 1);
                let (base, access) = self.slot_address(slot)?;
                Inst::new(Action::Store(access, Guard::Always), &[], &[base, reg]).on_data(true)
            }
            Reg::R(_) => {
                self.frame.words = self.frame.words.max(slot + 1);
                Inst::new(Action::StoreWord(4 * slot as i32), &[], &[Reg::STACK, reg])
            }
            Reg::Q(_) | Reg::P(_) => return Err(OutOfRegisters),
        };
        self.emit(store);
        Ok(())
    }

    fn reload(&mut self, value: ValueId) -> Fit {
        let reg = self.destination(&[value], self.registers.pinned)?[0];
        let slot = self.slot(value).expect("a value that has lost its register is spilled");
        let load = if self.is_vector(value) {
            let (base, access) = self.slot_address(slot)?;
            Inst::new(Action::Load(access), &[reg], &[base]).on_data(true)
        } else {
            Inst::new(Action::LoadWord(4 * slot as i32), &[reg], &[Reg::STACK])
        };
        self.registers.assign(value, reg);
        self.emit(load);
        Ok(())
    }

    fn slot_address(&mut self, slot: usize) -> Fit<(Reg, Access)> {
        let (base, offset) = base_and_offset(slot);
        let access = Access::aligned(Area::Spills, -1 - offset);
        if base == 0 {
            return Ok((Reg::VECTOR_SLOTS, access));
        }
        if let Some(&(reg, _)) = self.slot_bases.iter().find(|known| known.1 == base) {
            return Ok((reg, access));
        }
        let reg = self.scratch(Bank::Scalar)?;
        self.registers.unpin(reg);
        self.registers.spared = self.keeps_slack.then_some(reg);
        self.emit(Inst::new(
            Action::Add(-((base * self.func.len) as i32)),
            &[reg],
            &[Reg::VECTOR_SLOTS],
        ));
        self.slot_bases.push((reg, base));
        Ok((reg, access))
    }
}
