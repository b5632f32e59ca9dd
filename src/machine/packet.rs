//! Instructions on real registers, and the rules that let them share a packet.

use arrayvec::ArrayVec;

use super::{Arch, Class, Label, Op, Scalar, Usage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reg {
    V(u8),
    Q(u8),
    R(u8),
    /// A scalar condition.
    P(u8),
}

impl Reg {
    pub const COUNT: usize = 72;
    /// Points just above the spill slots, and is vector-aligned.
    pub const FRAME: Reg = Reg::R(28);
    pub const STACK: Reg = Reg::R(29);
    /// Scalar arguments after so many are on the stack.
    pub const ARGUMENTS: usize = 6;

    /// A number below [`Reg::COUNT`].
    pub fn index(self) -> usize {
        usize::from(match self {
            Reg::V(number) => number,
            Reg::R(number) => 32 + number,
            Reg::Q(number) => 64 + number,
            Reg::P(number) => 68 + number,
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
    /// Inputs that may also be outputs.
    Arrays,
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
    Scalar(Scalar),
    Return,

    // Only in functions that convert whole arrays.
    /// Reads a pointer; writes a vector, and the pointer a vector further on.
    LoadNext,
    /// Reads a pointer and a vector; writes the pointer a vector further on.
    StoreNext,
    /// Reads a base register, a vector and a condition. The offset counts vectors.
    StoreIf(i32),
    /// Reads an address, a vector and a predicate, and stores the lanes in which that is as given.
    StoreWhere(bool),
    /// Reads its own register, another, and the condition on which that is copied.
    CopyIf,
    /// The lanes of one predicate that are not in another.
    AndNot,
    /// These three count bytes from the frame pointer.
    LoadWord(i32),
    StoreWord(i32),
    FrameAddress(i32),
    /// Makes a frame of so many bytes.
    Enter(i32),
    /// Frees the frame, and returns.
    Leave,
    Jump(Label),
    JumpUnless(Label),
    /// Reads how often the packets at the label are to run, once they are reached.
    Loop(Label),
}

impl Action {
    pub fn loads_a_vector(self) -> bool {
        matches!(self, Action::Load { .. } | Action::LoadNext)
    }

    pub fn stores_a_vector(self) -> bool {
        matches!(
            self,
            Action::Store { .. } | Action::StoreNext | Action::StoreIf(_) | Action::StoreWhere(_)
        )
    }

    /// Whether its first operand and its result share a register.
    pub fn accumulates(self) -> bool {
        matches!(self, Action::Hvx { op, .. } if op.accumulates()) || self == Action::CopyIf
    }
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

/// Packets that run in a row, and then lead to the next section, unless the last one jumps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub label: Option<Label>,
    pub packets: Vec<Packet>,
    /// Whether it is the body of a hardware loop.
    pub repeats: bool,
}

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
            Action::Scalar(scalar) if scalar.is_extended() => 2,
            // The assembler extends these if the label is far.
            Action::JumpUnless(_) | Action::Loop(_) => 2,
            _ => 1,
        }
    }

    pub fn class(&self) -> Class {
        match (self.action, self.forward) {
            (Action::Hvx { op, .. } | Action::InPlace(op), _) => op.class(),
            (_, Forward::Tmp | Forward::New) => Class::Free,
            (Action::Copy | Action::CopyIf, _) => Class::Alu,
            (action, _) if action.loads_a_vector() || action.stores_a_vector() => Class::Alu,
            (Action::Exchange | Action::CopyPair | Action::AndNot, _) => Class::DoubleAlu,
            _ => Class::Free,
        }
    }

    /// Whether it stalls if `writer`, in the previous packet, wrote `reg`.
    pub fn waits_for(&self, writer: &Inst, reg: Reg) -> bool {
        let accesses_memory = matches!(self.action, Action::Load { .. } | Action::Store { .. });
        // A product, or a sum with the program counter, comes too late for the address stage.
        let is_late =
            matches!(writer.action, Action::TableAddress(_) | Action::Scalar(Scalar::PlusTimes(_)));
        self.reads_early(reg) || accesses_memory && is_late
    }

    /// Accumulators are read late.
    fn reads_early(&self, reg: Reg) -> bool {
        let accumulator = self.action.accumulates()
            && self.reads.iter().rposition(|&read| read == reg) < Some(self.writes.len());
        matches!(reg, Reg::V(_)) && self.class().reads_early() && !accumulator
    }
}

/// Whether each instruction can have a slot and the units that it needs.
pub fn fits(packet: &[Inst]) -> bool {
    packet.iter().map(Usage::of).fold(Usage::default(), |sum, usage| sum + usage).fits_one_packet()
}

/// A rule that `packet` breaks, of those that the assembler and QEMU let pass and a core may not.
pub fn hazard(packet: &[Inst], arch: Arch) -> Option<&'static str> {
    let with = |forward| packet.iter().filter(move |inst| inst.forward == forward);
    // The store names its producer by a distance, and the assembler may pick the load.
    if with(Forward::Tmp)
        .any(|load| with(Forward::New).any(|store| store.reads[1] == load.writes[0]))
    {
        return Some("one register is loaded as .tmp and stored as .new");
    }
    let returns = packet.iter().any(|inst| matches!(inst.action, Action::Return | Action::Leave));
    let accesses = |inst: &Inst| inst.action.loads_a_vector() || inst.action.stores_a_vector();
    (arch == Arch::FIRST && returns && packet.iter().any(accesses))
        .then_some("on v60 a vector access may not share a packet with a return")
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
