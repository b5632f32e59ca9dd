//! Registers and packet semantics: every instruction sees the registers as they were before its
//! packet, but for `.cur` and `.tmp` loads and `.new` stores. Memory is the caller's business.

use arrayvec::ArrayVec;

use super::Fault;
use crate::machine::packet::{self, Action, Area, Forward, Inst, Reg};
use crate::machine::{Argument, Kind, Lanes, Machine, Op, Symbol};
use crate::shuffle::bytes::Byte;

/// What a register holds. Vectors are indices into the function's list of values.
#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    Garbage,
    Number(i32),
    /// Bytes into an area.
    Address(Area, i32),
    /// Bytes from the caller's stack pointer, which is not vector-aligned.
    Stack(i32),
    Vector(usize),
}

type Writes = ArrayVec<(Reg, Held), 8>;

/// What a function works on, beyond its registers.
pub trait Surroundings<S> {
    /// The results of an instruction that the processor leaves to it.
    fn execute(
        &mut self,
        cpu: &mut Processor<S>,
        action: Action,
        operands: &[Held],
    ) -> Result<[Held; 2], Fault>;
}

pub struct Processor<S> {
    pub machine: Machine,
    pub registers: [Held; Reg::COUNT],
    values: Vec<Lanes<S>>,
}

impl<S: Symbol> Processor<S> {
    pub fn new(machine: Machine, values: usize) -> Self {
        Processor {
            machine,
            registers: [Held::Garbage; Reg::COUNT],
            values: Vec::with_capacity(values),
        }
    }

    pub fn hold(&mut self, bytes: Lanes<S>) -> Held {
        self.values.push(bytes);
        Held::Vector(self.values.len() - 1)
    }

    pub fn vector(&self, held: Held) -> &Lanes<S> {
        if let Held::Vector(index) = held { &self.values[index] } else { S::GARBAGE }
    }

    pub fn run(
        &mut self,
        packet: &[Inst],
        surroundings: &mut impl Surroundings<S>,
    ) -> Result<(), Fault> {
        if !packet::fits(packet) {
            return Err("too few slots or units".into());
        }
        if let Some(rule) = packet::hazard(packet, self.machine.arch) {
            return Err(rule.into());
        }
        let phase = |inst: &Inst| match inst.forward {
            Forward::Cur | Forward::Tmp => 0,
            _ if inst.action.stores_a_vector() || matches!(inst.action, Action::StoreWord(_)) => 2,
            _ => 1,
        };
        let mut ordered: ArrayVec<&Inst, 4> = packet.iter().collect();
        ordered.sort_unstable_by_key(|inst| phase(inst));
        let (mut forwarded, mut writes) = (Writes::new(), Writes::new());
        for inst in ordered {
            let written = |writes: &Writes, reg: Reg| {
                writes.iter().find(|write| write.0 == reg).map(|write| write.1)
            };
            let read = |&reg: &Reg| match (inst.forward, reg) {
                (Forward::New, Reg::V(_)) => written(&writes, reg).unwrap_or(Held::Garbage),
                _ => written(&forwarded, reg).unwrap_or(self.registers[reg.index()]),
            };
            let operands: ArrayVec<Held, 5> = inst.reads.iter().map(read).collect();
            for (&reg, held) in
                inst.writes.iter().zip(self.execute(inst, &operands, surroundings)?)
            {
                if !self.may_write(reg) || writes.iter().any(|write| write.0 == reg) {
                    return Err(format!("{reg:?} may not be written"));
                }
                let is_forwarded = phase(inst) == 0 && matches!(reg, Reg::V(_));
                if is_forwarded {
                    forwarded.push((reg, held));
                }
                if !is_forwarded || inst.forward == Forward::Cur {
                    writes.push((reg, held));
                }
            }
        }
        writes.into_iter().for_each(|(reg, held)| self.registers[reg.index()] = held);
        Ok(())
    }

    fn may_write(&self, reg: Reg) -> bool {
        match reg {
            Reg::V(number) => usize::from(number) < self.machine.vector_registers,
            Reg::Q(number) => usize::from(number) < self.machine.predicate_registers,
            Reg::P(number) => number < 4,
            Reg::R(number) => number < 16 || reg == Reg::FRAME || reg == Reg::STACK,
        }
    }

    fn execute(
        &mut self,
        inst: &Inst,
        operands: &[Held],
        surroundings: &mut impl Surroundings<S>,
    ) -> Result<[Held; 2], Fault> {
        let result = match (inst.action, operands) {
            (Action::Hvx { op, immediate }, _) => {
                legal_registers(inst, op)?;
                return self.compute(op, operands, immediate);
            }
            (Action::InPlace(op), _) if inst.writes[..] == [inst.reads[1], inst.reads[0]] => {
                return self.compute(op, operands, None);
            }
            (Action::AndNot, &[kept, dropped]) => {
                let (kept, dropped) = (self.vector(kept), self.vector(dropped));
                let lane = |lane: usize| match (kept[lane].value(), dropped[lane].value()) {
                    (Some(kept), Some(dropped)) => Byte::known(kept & !dropped),
                    _ => Byte::ANY,
                };
                self.hold(S::vector(self.machine.len, lane))
            }
            (Action::Exchange, &[a, b]) => return Ok([a, b]),
            (Action::CopyPair, &[low, high]) if is_aligned_pair(&inst.writes) => {
                return Ok([low, high]);
            }
            (Action::Copy, &[held]) => held,
            (Action::CopyIf, &[old, new, Held::Number(holds)])
                if inst.writes[0] == inst.reads[0] =>
            {
                if holds == 1 {
                    new
                } else {
                    old
                }
            }
            (Action::Set(value), []) => Held::Number(value),
            (action, _) => return surroundings.execute(self, action, operands),
        };
        Ok([result, Held::Garbage])
    }

    fn compute(
        &mut self,
        op: Op,
        held: &[Held],
        immediate: Option<i32>,
    ) -> Result<[Held; 2], Fault> {
        let mut held = held.iter().copied();
        let mut next = || held.next().unwrap_or(Held::Garbage);
        let mut operands = ArrayVec::<Argument<S>, 4>::new();
        for kind in op.spec().operands {
            operands.push(match (kind, immediate) {
                (Kind::Vector | Kind::Predicate, _) => Argument::Vector(self.vector(next())),
                (Kind::Pair, _) => Argument::Pair(self.vector(next()), self.vector(next())),
                (Kind::Immediate, Some(value @ 0..=7)) => Argument::Scalar(value),
                _ => match next() {
                    Held::Number(value) => Argument::Scalar(value),
                    _ => return Err("a control is not set".into()),
                },
            });
        }
        let [low, high] = S::execute(op, &operands, self.machine.len);
        drop(operands);
        let high = if op.spec().result == Kind::Pair { self.hold(high) } else { Held::Garbage };
        Ok([self.hold(low), high])
    }
}

fn is_aligned_pair(registers: &[Reg]) -> bool {
    matches!(*registers, [Reg::V(low), Reg::V(high)] if low % 2 == 0 && high == low + 1)
}

fn legal_registers(inst: &Inst, op: Op) -> Result<(), Fault> {
    let spec = op.spec();
    let aligned = is_aligned_pair(&inst.writes) == (spec.result == Kind::Pair);
    let tied = !op.accumulates() || inst.reads.starts_with(&inst.writes);
    let low_scalar = spec.operands.last() != Some(&Kind::LowScalar)
        || matches!(inst.reads.last(), Some(Reg::R(0..8)));
    if aligned && tied && low_scalar {
        Ok(())
    } else {
        Err(format!("{} has illegal registers", spec.name))
    }
}
