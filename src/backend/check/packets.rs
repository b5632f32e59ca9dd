//! Runs a straight-line function on real registers.

use super::processor::{Held, Processor, Surroundings};
use super::{Fault, compare};
use crate::machine::packet::{Action, Area, Packet, Reg};
use crate::machine::{Convention, Lanes, Machine, Symbol};
use crate::selector::sequence::Sequence;

/// Vectors from row to row of the input and the output. They are primes beyond the reach of any
/// offset, so only the right stride, added the right number of times, comes to a row.
const STRIDES: [i32; 2] = [1009, 1013];

struct Memory<'a> {
    sequence: &'a Sequence,
    /// Vectors from one input to the next, and from one output to the next.
    strides: [i32; 2],
    outputs: Vec<Held>,
    spills: Vec<Held>,
}

pub fn check_packets<S: Symbol>(
    packets: &[Packet],
    convention: Convention,
    sequence: &Sequence,
    wants: &[Lanes<S>],
    machine: &Machine,
) -> Result<(), Fault> {
    let mut cpu = Processor::new(*machine, 3 * packets.len() + sequence.inputs);
    let in_registers = convention == Convention::Registers;
    let strides = if convention == Convention::Strided { STRIDES } else { [1, 1] };
    let mut memory =
        Memory { sequence, strides, outputs: vec![Held::Garbage; wants.len()], spills: Vec::new() };
    cpu.registers[Reg::STACK.index()] = Held::Stack(0);
    if in_registers {
        for input in 0..sequence.inputs {
            cpu.registers[input] = cpu.hold(S::identity(input, machine.len));
        }
    }
    let pointers = [Area::Input, Area::Output].map(|area| Held::Address(area, 0));
    let arguments =
        pointers.into_iter().chain(strides.map(|stride| Held::Number(stride * machine.len as i32)));
    for (register, held) in convention.scalar_arguments().iter().zip(arguments) {
        cpu.registers[register.index()] = held;
    }
    for (index, packet) in packets.iter().enumerate() {
        if packet.iter().any(|inst| inst.action == Action::Return) != (index + 1 == packets.len()) {
            return Err("the return is not in the last packet".into());
        }
        cpu.run(packet, &mut memory).map_err(|fault| format!("packet {index}: {fault}"))?;
    }
    if cpu.registers[Reg::STACK.index()] != Held::Stack(0) {
        return Err("the stack pointer is not restored".into());
    }
    let outputs = if in_registers { &cpu.registers[..wants.len()] } else { &memory.outputs[..] };
    compare(outputs.iter().map(|&held| cpu.vector(held)), wants)
}

impl<S: Symbol> Surroundings<S> for Memory<'_> {
    fn execute(
        &mut self,
        cpu: &mut Processor<S>,
        action: Action,
        operands: &[Held],
    ) -> Result<[Held; 2], Fault> {
        let len = cpu.machine.len;
        let result = match (action, operands) {
            (Action::Load { offset, .. }, &[base]) => {
                match address(cpu, base, offset, self.strides)? {
                    (Area::Input, at) if at < self.sequence.inputs => {
                        cpu.hold(S::identity(at, len))
                    }
                    (Area::Tables, at) if at < self.sequence.tables.len() => {
                        cpu.hold(S::known_vector(&self.sequence.tables[at]))
                    }
                    (Area::Spills, at) if at < self.spills.len() => self.spills[at],
                    _ => return Err("a load is out of bounds".into()),
                }
            }
            (Action::Store { offset, .. }, &[base, held]) => {
                match address(cpu, base, offset, self.strides)? {
                    (Area::Output, at) if at < self.outputs.len() => self.outputs[at] = held,
                    (Area::Spills, at) => {
                        self.spills.resize(self.spills.len().max(at + 1), Held::Garbage);
                        self.spills[at] = held;
                    }
                    _ => return Err("a store is out of bounds".into()),
                }
                Held::Garbage
            }
            (Action::Add(bytes), &[Held::Address(area, at)]) => Held::Address(area, at + bytes),
            (Action::Scalar(function), &[Held::Address(area, at), Held::Number(bytes)]) => {
                Held::Address(area, function.execute([at as u32, bytes as u32, 0]) as i32)
            }
            (Action::Add(more), &[Held::Number(number)]) => Held::Number(number + more),
            (Action::Add(bytes), &[Held::Stack(at)]) => Held::Stack(at + bytes),
            (Action::AlignDown, [Held::Stack(0)]) => Held::Address(Area::Spills, 0),
            (Action::TableAddress(table), []) => Held::Address(Area::Tables, (table * len) as i32),
            (Action::Return, []) => Held::Garbage,
            _ => return Err(format!("{action:?} has unfit operands")),
        };
        Ok([result, Held::Garbage])
    }
}

/// The area and the vector in it. Spill slots count downwards, and must be within the frame.
fn address<S>(
    cpu: &Processor<S>,
    base: Held,
    offset: i32,
    strides: [i32; 2],
) -> Result<(Area, usize), Fault> {
    let len = cpu.machine.len as i32;
    let (Held::Address(area, start), -8..=7) = (base, offset) else {
        return Err("an address is not valid".into());
    };
    let at = start + offset * len;
    let step = len
        * match area {
            Area::Input => strides[0],
            Area::Output => strides[1],
            _ => 1,
        };
    let index = match (area, cpu.registers[Reg::STACK.index()]) {
        (Area::Spills, Held::Stack(top)) if at - 128 >= top => -at / len - 1,
        (Area::Spills, _) => -1,
        _ => at / step,
    };
    match usize::try_from(index) {
        Ok(index) if at % step == 0 => Ok((area, index)),
        _ => Err("an address is out of bounds".into()),
    }
}
