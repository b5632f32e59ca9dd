//! Instructions on real registers, and the rules that let them share a packet.

use arrayvec::ArrayVec;

use super::{Class, Op, Units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    V(u8),
    Q(u8),
    R(u8),
}

impl Reg {
    pub const COUNT: usize = 68;
    pub const INPUT: Reg = Reg::R(0);
    pub const OUTPUT: Reg = Reg::R(1);
    /// Points just above the spill slots, and is vector-aligned.
    pub const FRAME: Reg = Reg::R(28);
    pub const STACK: Reg = Reg::R(29);

    /// A number below [`Reg::COUNT`].
    pub fn index(self) -> usize {
        usize::from(match self {
            Reg::V(number) => number,
            Reg::R(number) => 32 + number,
            Reg::Q(number) => 64 + number,
        })
    }
}

/// A region of memory, addressed in whole vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Input,
    Output,
    Tables,
    Spills,
}

/// How a vector passes between two instructions of one packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forward {
    No,
    /// A load that the packet sees.
    Cur,
    /// A load that only the packet sees.
    Tmp,
    /// A store of a result of the packet.
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A pair takes two places in `reads` or `writes`, low half first.
    Hvx {
        op: Op,
        immediate: Option<i32>,
    },
    /// Reads the high half, the low half and the control; writes the low and the high half.
    InPlace(Op),
    Copy,
    /// vcombine: reads the low and the high half, in any two registers, and writes an aligned pair.
    CopyPair,
    /// Two copies that swap their registers.
    Exchange,
    /// Reads a base register, from which `offset` counts vectors.
    Load {
        area: Area,
        offset: i32,
    },
    /// Reads a base register and a vector.
    Store {
        area: Area,
        offset: i32,
    },
    Set(i32),
    Add(i32),
    /// Rounds an address down to a whole vector.
    AlignDown,
    /// The address of this one of the function's tables.
    TableAddress(usize),
    Return,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub action: Action,
    pub writes: ArrayVec<Reg, 2>,
    pub reads: ArrayVec<Reg, 5>,
    pub forward: Forward,
    /// Whether it handles bytes of the input, rather than constants or addresses.
    pub on_data: bool,
}

pub type Packet = ArrayVec<Inst, 4>;

impl Inst {
    pub fn new(action: Action, writes: &[Reg], reads: &[Reg], on_data: bool) -> Inst {
        let (writes, reads) = (writes.iter().copied().collect(), reads.iter().copied().collect());
        Inst { action, writes, reads, forward: Forward::No, on_data }
    }

    /// Instruction words, with the extender that a long constant needs.
    pub fn words(&self) -> u32 {
        match self.action {
            Action::Set(value) | Action::Add(value) if i16::try_from(value).is_err() => 2,
            Action::TableAddress(_) | Action::Exchange => 2,
            _ => 1,
        }
    }

    pub fn class(&self) -> Class {
        match (self.action, self.forward) {
            (Action::Hvx { op, .. } | Action::InPlace(op), _) => op.class(),
            (_, Forward::Tmp | Forward::New) => Class::Free,
            (Action::Copy | Action::Load { .. } | Action::Store { .. }, _) => Class::Alu,
            (Action::Exchange | Action::CopyPair, _) => Class::DoubleAlu,
            _ => Class::Free,
        }
    }

    /// Whether it stalls if `writer`, in the previous packet, wrote `reg`.
    pub fn waits_for(&self, writer: &Inst, reg: Reg) -> bool {
        let accesses_memory = matches!(self.action, Action::Load { .. } | Action::Store { .. });
        // The sum with the program counter comes too late for the address stage.
        self.reads_early(reg) || accesses_memory && matches!(writer.action, Action::TableAddress(_))
    }

    /// Accumulators are read late.
    fn reads_early(&self, reg: Reg) -> bool {
        let accumulator = matches!(self.action, Action::Hvx { op, .. } if op.accumulates())
            && self.reads.iter().rposition(|&read| read == reg) < Some(self.writes.len());
        matches!(reg, Reg::V(_)) && self.class().reads_early() && !accumulator
    }
}

/// Whether each instruction can have a slot and the units that it needs.
pub fn fits(packet: &[Inst]) -> bool {
    let count = |test: fn(&Inst) -> bool| packet.iter().filter(|inst| test(inst)).count();
    let needs_slot_2_or_3 = |inst: &Inst| {
        matches!(inst.action, Action::TableAddress(_) | Action::Return) || inst.class().multiplies()
    };
    let mut units = Units::default();
    packet.iter().for_each(|inst| units += inst.class());
    units.fit_one_packet()
        && packet.iter().map(Inst::words).sum::<u32>() <= 4
        && count(|inst| matches!(inst.action, Action::Load { .. })) <= 1
        && count(|inst| matches!(inst.action, Action::Store { .. })) <= 1
        && count(|inst| matches!(inst.action, Action::TableAddress(_))) <= 1
        && count(needs_slot_2_or_3) <= 2
}

/// Packets in which the pipeline waits for an early operand.
pub fn stalls(packets: &[Packet]) -> u32 {
    let waits = |(before, packet): (&Packet, &Packet)| {
        let mut writers = before.iter().filter(|writer| writer.forward != Forward::Tmp);
        writers.any(|writer| {
            let waits = |inst: &Inst| {
                writer
                    .writes
                    .iter()
                    .any(|reg| inst.reads.contains(reg) && inst.waits_for(writer, *reg))
            };
            packet.iter().any(waits)
        })
    };
    packets.iter().zip(packets.iter().skip(1)).filter(|&pair| waits(pair)).count() as u32
}
