//! Runs a function on real registers, with packet semantics: every instruction sees the registers
//! as they were before its packet, but for `.cur` and `.tmp` loads and `.new` stores.

use arrayvec::ArrayVec;

use super::{Fault, compare};
use crate::bytes::{self, ANY_VECTOR, Byte, Vector};
use crate::isa::packet::{self, Action, Area, Forward, Inst, Packet, Reg};
use crate::isa::{self, Argument, Kind, Machine, Op};
use crate::sequence::Sequence;

/// What a register holds. Vectors are indices into the function's list of values.
#[derive(Clone, Copy, PartialEq)]
enum Held {
    Garbage,
    Number(i32),
    /// Bytes into an area.
    Address(Area, i32),
    /// Bytes from the caller's stack pointer, which is not vector-aligned.
    Stack(i32),
    Vector(usize),
}

type Writes = ArrayVec<(Reg, Held), 8>;

struct Processor<'a> {
    machine: &'a Machine,
    sequence: &'a Sequence,
    registers: [Held; Reg::COUNT],
    values: Vec<Vector>,
    outputs: Vec<Held>,
    spills: Vec<Held>,
}

/// Checks the packets of a kernel, or of a function whose vectors are `in_registers`.
pub fn check_packets(
    packets: &[Packet],
    in_registers: bool,
    sequence: &Sequence,
    wants: &[Vector],
    machine: &Machine,
) -> Result<(), Fault> {
    let mut cpu = Processor {
        machine,
        sequence,
        registers: [Held::Garbage; Reg::COUNT],
        values: Vec::with_capacity(3 * packets.len() + sequence.inputs),
        outputs: vec![Held::Garbage; wants.len()],
        spills: Vec::new(),
    };
    cpu.registers[Reg::STACK.index()] = Held::Stack(0);
    if in_registers {
        for input in 0..sequence.inputs {
            cpu.registers[input] = cpu.hold(bytes::identity(input, machine.len));
        }
    } else {
        cpu.registers[Reg::INPUT.index()] = Held::Address(Area::Input, 0);
        cpu.registers[Reg::OUTPUT.index()] = Held::Address(Area::Output, 0);
    }
    for (index, packet) in packets.iter().enumerate() {
        if packet.iter().any(|inst| inst.action == Action::Return) != (index + 1 == packets.len()) {
            return Err("the return is not in the last packet".into());
        }
        cpu.run(packet).map_err(|fault| format!("packet {index}: {fault}"))?;
    }
    if cpu.registers[Reg::STACK.index()] != Held::Stack(0) {
        return Err("the stack pointer is not restored".into());
    }
    let outputs = if in_registers { &cpu.registers[..wants.len()] } else { &cpu.outputs[..] };
    compare(outputs.iter().map(|&held| cpu.vector(held)), wants)
}

impl Processor<'_> {
    fn hold(&mut self, bytes: Vector) -> Held {
        self.values.push(bytes);
        Held::Vector(self.values.len() - 1)
    }

    fn vector(&self, held: Held) -> &Vector {
        if let Held::Vector(index) = held { &self.values[index] } else { &ANY_VECTOR }
    }

    fn run(&mut self, packet: &[Inst]) -> Result<(), Fault> {
        if !packet::fits(packet) {
            return Err("too few slots or units".into());
        }
        let phase = |inst: &Inst| match inst.forward {
            Forward::Cur | Forward::Tmp => 0,
            Forward::No => 1,
            Forward::New => 2,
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
            for (&reg, held) in inst.writes.iter().zip(self.execute(inst, &operands)?) {
                if !self.may_write(reg) || writes.iter().any(|write| write.0 == reg) {
                    return Err(format!("{reg:?} may not be written"));
                }
                if phase(inst) == 0 {
                    forwarded.push((reg, held));
                }
                if inst.forward != Forward::Tmp {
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
            Reg::R(number) => number < 16 || reg == Reg::FRAME || reg == Reg::STACK,
        }
    }

    fn execute(&mut self, inst: &Inst, operands: &[Held]) -> Result<[Held; 2], Fault> {
        let len = self.machine.len;
        let result = match (inst.action, operands) {
            (Action::Hvx { op, immediate }, _) => {
                legal_registers(inst, op)?;
                return self.compute(op, operands, immediate);
            }
            (Action::InPlace(op), _) if inst.writes[..] == [inst.reads[1], inst.reads[0]] => {
                return self.compute(op, operands, None);
            }
            (Action::Exchange, &[a, b]) => return Ok([a, b]),
            (Action::CopyPair, &[low, high]) if is_aligned_pair(&inst.writes) => {
                return Ok([low, high]);
            }
            (Action::Copy, &[held]) => held,
            (Action::Load { offset, .. }, &[base]) => match self.address(base, offset)? {
                (Area::Input, at) if at < self.sequence.inputs => {
                    self.hold(bytes::identity(at, len))
                }
                (Area::Tables, at) if at < self.sequence.tables.len() => self
                    .hold(bytes::vector(len, |lane| Byte::known(self.sequence.tables[at][lane]))),
                (Area::Spills, at) if at < self.spills.len() => self.spills[at],
                _ => return Err("a load is out of bounds".into()),
            },
            (Action::Store { offset, .. }, &[base, held]) => {
                match self.address(base, offset)? {
                    (Area::Output, at) if at < self.outputs.len() => self.outputs[at] = held,
                    (Area::Spills, at) => {
                        self.spills.resize(self.spills.len().max(at + 1), Held::Garbage);
                        self.spills[at] = held;
                    }
                    _ => return Err("a store is out of bounds".into()),
                }
                Held::Garbage
            }
            (Action::Set(value), []) => Held::Number(value),
            (Action::Add(bytes), &[Held::Address(area, at)]) => Held::Address(area, at + bytes),
            (Action::Add(bytes), &[Held::Stack(at)]) => Held::Stack(at + bytes),
            (Action::AlignDown, [Held::Stack(0)]) => Held::Address(Area::Spills, 0),
            (Action::TableAddress(table), []) => Held::Address(Area::Tables, (table * len) as i32),
            (Action::Return, []) => Held::Garbage,
            _ => return Err(format!("{:?} has unfit operands", inst.action)),
        };
        Ok([result, Held::Garbage])
    }

    /// The area and the vector in it. Spill slots count downwards, and must be within the frame.
    fn address(&self, base: Held, offset: i32) -> Result<(Area, usize), Fault> {
        let len = self.machine.len as i32;
        let (Held::Address(area, start), -8..=7) = (base, offset) else {
            return Err("an address is not valid".into());
        };
        let at = start + offset * len;
        let index = match (area, self.registers[Reg::STACK.index()]) {
            (Area::Spills, Held::Stack(top)) if at - 128 >= top => -at / len - 1,
            (Area::Spills, _) => -1,
            _ => at / len,
        };
        match usize::try_from(index) {
            Ok(index) if at % len == 0 => Ok((area, index)),
            _ => Err("an address is out of bounds".into()),
        }
    }

    fn compute(
        &mut self,
        op: Op,
        held: &[Held],
        immediate: Option<i32>,
    ) -> Result<[Held; 2], Fault> {
        let mut held = held.iter().copied();
        let mut next = || held.next().unwrap_or(Held::Garbage);
        let mut operands = ArrayVec::<Argument, 4>::new();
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
        let [low, high] = isa::execute(op, &operands, self.machine.len);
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
