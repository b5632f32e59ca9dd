//! Innermost loops, which are software-pipelined.
//!
//! A loop that fits the registers is scheduled first, and then given the registers that it asks for.
//! One that does not is allocated first, spills and all, and its trips then overlap as far as those
//! registers allow.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Allocator;
use super::regions::placed;
use crate::codegen::func::{Func, Loop, Role, Scheduling, ValueId};
use crate::codegen::modulo::{self, Control, Pipeline, RegisterMap};
use crate::codegen::{Budget, Fit, InnerLoop, Pace, list};
use crate::machine::packet::{self, Inst, Reg};
use crate::machine::{Action, Area, Bank, Scalar, Usage};

impl Allocator<'_> {
    pub(super) fn innermost(&mut self, one: &Loop, count: ValueId, least: usize) -> Fit {
        let outer = self.registers.pinned;
        let laid_out = match self.pipeline(one) {
            Some(pipeline) => {
                let map = self.registers_for(one, &pipeline)?;
                let control = self.control(one, count, least)?;
                self.end_block();
                let laid_out = pipeline.lay_out(one.name, &map, control, &mut self.blocks);
                let results = one.carried.iter().map(|carried| carried.result);
                placed(results, &map.variables, &[])
                    .into_iter()
                    .for_each(|(value, reg)| self.registers.assign(value, reg));
                laid_out
            }
            None => self.overlapped(one, count, least)?,
        };
        self.registers.pinned = outer;
        self.loops.extend((!self.is_rehearsing).then_some(laid_out));
        Ok(())
    }

    /// `None` if the loop is to be allocated first.
    fn pipeline(&mut self, one: &Loop) -> Option<Rc<Pipeline>> {
        let Allocator { func, machine, effort, .. } = *self;
        let search = || {
            Pipeline::search(func, one, machine, u32::MAX, &mut Budget::for_a_lesser_loop(effort))
        };
        let schedule = || match &one.scheduling {
            Scheduling::Known(known) => Pipeline::again(func, one, machine, known).or_else(search),
            Scheduling::Search if most_live(func, one) < machine.vector_registers => search(),
            Scheduling::Search | Scheduling::AllocateFirst => None,
        };
        self.pipelines.entry(one.site).or_insert_with(|| schedule().map(Rc::new)).clone()
    }

    /// Pins every register that `pipeline` uses, with its invariants and its initial values in place.
    fn registers_for(&mut self, one: &Loop, pipeline: &Pipeline) -> Fit<RegisterMap> {
        let mut map = RegisterMap {
            variables: vec![Reg::STACK; one.carried.len()],
            ..RegisterMap::default()
        };
        for bank in [Bank::Condition, Bank::Predicate, Bank::Vector, Bank::LowScalar, Bank::Scalar]
        {
            let count = pipeline.temporaries(bank);
            if bank == Bank::Vector {
                // These hold pairs, and so keep their numbers.
                map.temporaries[bank as usize] = (0..count as u8).map(Reg::V).collect();
                map.temporaries[bank as usize].iter().for_each(|&reg| self.registers.pin(reg));
                map.temporaries[bank as usize].iter().try_for_each(|&reg| self.evict(reg))?;
            }
            for value in pipeline.residents(bank) {
                let reg = if bank == Bank::LowScalar {
                    self.fetch_low(value)?
                } else {
                    self.fetch(value)?
                };
                map.invariants.insert(value, reg);
            }
            for variable in pipeline.variables(bank) {
                map.variables[variable] = self.bind_one(&one.carried[variable], bank)?;
            }
            if bank != Bank::Vector {
                map.temporaries[bank as usize] =
                    (0..count).map(|_| self.scratch(bank)).collect::<Fit<_>>()?;
            }
        }
        Ok(map)
    }

    /// Pins the registers that count the trips.
    fn control(&mut self, one: &Loop, count: ValueId, least: usize) -> Fit<Control> {
        let test = self.scratch(Bank::Condition)?;
        let trips = self.fetch(count)?;
        self.consume(count);
        Ok(Control { site: one.site, trips, least, spare: self.scratch(Bank::Scalar)?, test })
    }

    fn overlapped(&mut self, one: &Loop, count: ValueId, least: usize) -> Fit<InnerLoop> {
        let mut control = self.control(one, count, least)?;
        // The count may be moved meanwhile, if it is needed again.
        let trips = self.scratch(Bank::Scalar)?;
        self.copy(count, control.trips, trips);
        self.registers.unpin(std::mem::replace(&mut control.trips, trips));
        self.keeps_slack = true;
        self.plain_loop(one, |_, _| Ok(()))?;
        (self.keeps_slack, self.registers.spared) = (false, None);

        let body = self.blocks.closed.pop().expect("the body is one block");
        self.blocks.open = self.blocks.closed.pop().expect("a block comes before it");
        let packets = list::pack_for_cycles(body.insts.clone(), !body.dead_vectors);
        let cycles = packets.len() as u32 + packet::stalls(&packets);
        let overlap = (!self.is_rehearsing)
            .then(|| modulo::overlap(&body.insts, cycles, self.func.is_compact))
            .flatten();
        let cycles = overlap.as_ref().map_or(cycles, |(pipeline, _)| pipeline.pace.cycles);
        let bound = packets
            .iter()
            .flatten()
            .map(|inst| Usage::of(inst.action, inst.forward))
            .sum::<Usage>()
            .bottleneck();
        let limit = match bound {
            _ if body.insts.iter().any(|inst| inst.action.area() == Some(Area::Spills)) => {
                "registers"
            }
            (bound, limit) if bound >= cycles => limit,
            _ => "schedule",
        };
        let pace = Pace { cycles, limit };
        if let Some((pipeline, map)) = overlap {
            return Ok(InnerLoop {
                pace,
                ..pipeline.lay_out(one.name, &map, control, &mut self.blocks)
            });
        }
        let head = body.section.label.expect("a loop has a head");
        let end = self.blocks.label();
        self.blocks.open.insts.push(Inst::new(Action::Loop(0, head), &[], &[trips]).at(one.site));
        if least == 0 {
            self.blocks.open.insts.push(
                Inst::new(Action::Scalar(Scalar::IsAbove(0)), &[control.test], &[trips])
                    .at(one.site),
            );
            self.blocks.leave(Inst::new(Action::Branch(false, end), &[], &[control.test]));
        }
        self.blocks.start_loop(head, one.name);
        self.blocks.scheduled(packets);
        self.blocks.end_loop(0);
        self.blocks.start(end);
        Ok(InnerLoop { site: one.site, name: one.name, pace, head, counts: least.min(1)..=2 })
    }
}

/// The most vectors of the body that are live at once, in the order of its statements.
fn most_live(func: &Func, one: &Loop) -> usize {
    let (mut live, mut most) = (FxHashSet::default(), 0);
    let is_made = |value: &&ValueId| {
        let value = func.value(**value);
        value.bank == Bank::Vector && value.role == Role::Data
    };
    for statement in func.straight(&one.body).into_iter().flatten().rev() {
        statement.writes.iter().for_each(|value| _ = live.remove(value));
        live.extend(statement.reads.iter().filter(is_made).copied());
        most = most.max(live.len());
    }
    most
}
