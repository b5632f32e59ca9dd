//! Loops whose trips run one after another.
//!
//! A loop is allocated twice. The *rehearsal* only shows which values it keeps in registers; those
//! are then put there before it, and the others are spilled before it, so that its back edge has
//! nothing to mend.

use itertools::Itertools;

use super::Allocator;
use super::frame::{Frame, Slots};
use super::regions::{Placements, placed};
use crate::codegen::Fit;
use crate::codegen::blocks::Blocks;
use crate::codegen::func::{Loop, Trips, ValueId};
use crate::machine::packet::{Inst, Reg};
use crate::machine::{Action, Bank, Label};

/// The mask of a cut row takes the most: it is shifted from two vectors, each cut from two more.
const REGISTERS_TO_REMAKE: usize = 4;

/// Where a trip of a loop leaves the values from outside it.
struct Rehearsal {
    in_registers: Placements,
    spilled: Vec<ValueId>,
}

/// What a rehearsal takes back.
struct Checkpoint {
    blocks: Blocks,
    slots: [Slots; 2],
    slot_bases: Vec<(Reg, usize)>,
    frame: Frame,
    pinned: u128,
}

impl Allocator<'_> {
    pub(super) fn repeat(&mut self, one: &Loop) -> Fit {
        let Trips::Count { count, least } = one.trips else {
            return self.plain_loop(one, |_, _| Ok(()));
        };
        if self.func.straight(&one.body).is_some() {
            return self.innermost(one, count, least);
        }
        self.plain_loop(one, |allocator, head| {
            let outer = allocator.registers.pinned;
            let reg = allocator.fetch(count)?;
            allocator.consume(count);
            allocator.registers.pinned = outer;
            allocator.emit(
                Inst::new(Action::Loop(one.body.counted_depth(), head), &[], &[reg]).at(one.site),
            );
            Ok(())
        })
    }

    /// `set_up` is given the label of its head.
    pub(super) fn plain_loop(
        &mut self,
        one: &Loop,
        set_up: impl FnOnce(&mut Self, Label) -> Fit,
    ) -> Fit {
        let outer = self.registers.pinned;
        let head = self.blocks.label();
        let variables = self.bind(&one.carried)?;
        set_up(self, head)?;
        self.homes.extend(one.body.yields.iter().copied().zip(variables.iter().copied()));
        let again = if let Trips::While { again, .. } = one.trips { Some(again) } else { None };
        let mut others = self.placements_to_keep();
        if !self.is_rehearsing {
            others = self.settle_ahead(one, &variables, outer)?;
        }
        others.retain(|&(_, reg)| again.is_none() || reg.bank() != Bank::Condition);
        self.end_block();
        self.registers.pinned = outer;

        let slots = self.slots.clone();
        self.blocks.start_loop(head, one.name);
        self.registers.adopt(&placed(
            one.carried.iter().map(|carried| carried.current),
            &variables,
            &others,
        ));
        self.inside(&one.body, again)?;
        match one.trips {
            Trips::While { again, count } => {
                // A condition that has lost its register is made again, in any.
                let reg = self.registers.place(again).unwrap_or(Reg::P(0));
                self.finish_region(
                    &one.body,
                    &variables,
                    &[&others[..], &[(again, reg)]].concat(),
                )?;
                self.consume(again);
                let site = count.is_none().then_some(one.site);
                self.blocks
                    .leave(Inst { site, ..Inst::new(Action::Branch(true, head), &[], &[reg]) });
            }
            Trips::Count { .. } => {
                self.finish_region(&one.body, &variables, &others)?;
                self.blocks.end_loop(one.body.counted_depth());
            }
        }
        self.registers.adopt(&placed(
            one.carried.iter().map(|carried| carried.result),
            &variables,
            &others,
        ));
        self.slots = slots;
        Ok(())
    }

    /// To make a vector again from others takes registers for those, which a back edge may not have.
    fn placements_to_keep(&self) -> Placements {
        let mut all = self.registers.placements();
        let vectors = all.iter().filter(|(_, reg)| reg.bank() == Bank::Vector).count();
        if vectors + REGISTERS_TO_REMAKE > self.machine.vector_registers {
            let is_a_vector = |&read: &ValueId| self.func.value(read).bank == Bank::Vector;
            let remake = |value| self.func.remake(value);
            all.retain(|&(value, _)| {
                remake(value).is_none_or(|own| !own.reads.iter().any(is_a_vector))
            });
        }
        all
    }

    /// Puts the values from outside the loop where a trip leaves them, and returns those places.
    fn settle_ahead(
        &mut self,
        one: &Loop,
        variables: &[Reg],
        pinned_within: u128,
    ) -> Fit<Placements> {
        let entry = self.registers.placements();
        let Rehearsal { in_registers, spilled } = self.rehearse(one, variables, pinned_within)?;
        self.registers.adopt(&placed(
            one.carried.iter().map(|carried| carried.current),
            variables,
            &entry,
        ));
        for &(value, _) in &entry {
            if spilled.contains(&value) || in_registers.iter().all(|other| other.0 != value) {
                self.save(value)?;
            }
        }
        self.arrange(&in_registers)?;
        Ok(in_registers)
    }

    /// Allocates one trip, and takes back all but what it did to the registers.
    fn rehearse(&mut self, one: &Loop, variables: &[Reg], pinned_within: u128) -> Fit<Rehearsal> {
        let checkpoint = Checkpoint {
            blocks: std::mem::take(&mut self.blocks),
            slots: self.slots.clone(),
            slot_bases: std::mem::take(&mut self.slot_bases),
            frame: self.frame,
            pinned: std::mem::replace(&mut self.registers.pinned, pinned_within),
        };
        self.is_rehearsing = true;
        self.inside(&one.body, None)?;
        self.finish_region(&one.body, variables, &[])?;
        self.is_rehearsing = false;

        let mut in_registers = self.placements_to_keep();
        in_registers.retain(|(_, reg)| !variables.contains(reg));
        let spilled = self.slots.iter().flat_map(Slots::values).collect_vec();
        Checkpoint {
            blocks: self.blocks,
            slots: self.slots,
            slot_bases: self.slot_bases,
            frame: self.frame,
            pinned: self.registers.pinned,
        } = checkpoint;
        Ok(Rehearsal { in_registers, spilled })
    }
}
