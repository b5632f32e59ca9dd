//! Instructions on real registers, and the rules that let them share a packet.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::{Action, Arch, Bank, Label, Site, Usage};
use crate::machine::MOST_READS;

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
    /// Points just above the spill slots of vectors, and is aligned.
    pub const VECTOR_SLOTS: Reg = Reg::R(28);
    pub const STACK: Reg = Reg::R(29);
    pub const FRAME: Reg = Reg::R(30);
    /// Scalar arguments after so many are on the stack.
    pub const ARGUMENTS: usize = 6;
    /// The scalar registers that a function must leave as it found them.
    pub const SAVED: Range<u8> = 16..28;
    /// So many, from r0, can control a permute.
    pub const LOW_SCALARS: u8 = 8;
    pub const CONDITIONS: u8 = 4;

    /// A number below [`Reg::COUNT`].
    pub fn index(self) -> usize {
        usize::from(match self {
            Reg::V(number) => number,
            Reg::R(number) => 32 + number,
            Reg::Q(number) => 64 + number,
            Reg::P(number) => 68 + number,
        })
    }

    pub fn bank(self) -> Bank {
        match self {
            Reg::V(_) => Bank::Vector,
            Reg::Q(_) => Bank::Predicate,
            Reg::R(_) => Bank::Scalar,
            Reg::P(_) => Bank::Condition,
        }
    }

    pub fn is_in(self, bank: Bank) -> bool {
        self.bank() == bank || bank == Bank::LowScalar && matches!(self, Reg::R(..Reg::LOW_SCALARS))
    }
}

/// How a value passes between two instructions of one packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forward {
    No,
    /// A load that the packet sees.
    Cur,
    /// A load that only the packet sees.
    Tmp,
    /// A store of a result of the packet, or a branch on one.
    New,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub action: Action,
    pub writes: ArrayVec<Reg, 2>,
    pub reads: ArrayVec<Reg, MOST_READS>,
    pub forward: Forward,
    /// Whether it handles bytes of the input, rather than constants or addresses.
    pub on_data: bool,
    /// The branch or loop whose condition or count is its first operand.
    pub site: Option<Site>,
}

pub type Packet = ArrayVec<Inst, 4>;

/// Packets that run in a row, and then lead to the next section, unless the last one jumps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    pub label: Option<Label>,
    /// The name of the loop of which it is the head.
    pub starts_loop: Option<&'static str>,
    pub packets: Vec<Packet>,
    /// The hardware loop that its last packet ends.
    pub ends_loop: Option<usize>,
}

impl Inst {
    /// One that handles no data.
    pub fn new(action: Action, writes: &[Reg], reads: &[Reg]) -> Inst {
        let (writes, reads) = (writes.iter().copied().collect(), reads.iter().copied().collect());
        Inst { action, writes, reads, forward: Forward::No, on_data: false, site: None }
    }

    pub fn on_data(self, on_data: bool) -> Inst {
        Inst { on_data, ..self }
    }

    pub fn at(self, site: Site) -> Inst {
        Inst { site: Some(site), ..self }
    }

    /// Whether it stalls if `writer`, in the previous packet, wrote `reg`.
    pub fn waits_for(&self, writer: &Inst, reg: Reg) -> bool {
        let at = self.reads.iter().rposition(|&read| read == reg);
        at.is_some_and(|at| self.action.latency(at, reg.bank(), writer.action) > 1)
    }
}

/// Whether each instruction can have a slot and the units that it needs.
pub fn fits(packet: &[Inst]) -> bool {
    packet.iter().map(|inst| Usage::of(inst.action, inst.forward)).sum::<Usage>().fits_one_packet()
}

/// A rule that `packet` breaks, of those that the assembler and QEMU let pass and a core may not.
pub fn hazard(packet: &[Inst], arch: Arch) -> Option<&'static str> {
    let with = |forward| packet.iter().filter(move |inst| inst.forward == forward);
    // The store names its producer by a distance, and the assembler may pick the load.
    if with(Forward::Tmp)
        .any(|load| with(Forward::New).any(|store| store.reads.get(1) == load.writes.last()))
    {
        return Some("one register is loaded as .tmp and stored as .new");
    }
    let returns = packet.iter().any(|inst| inst.action == Action::Return);
    (arch == Arch::FIRST && returns && packet.iter().any(|inst| inst.action.access().is_some()))
        .then_some("on v60 a vector access may not share a packet with a return")
}

/// Whether the pipeline waits in `packet` for a result of the one `before`.
pub fn stalls_after(before: &[Inst], packet: &[Inst]) -> bool {
    before.iter().filter(|writer| writer.forward != Forward::Tmp).any(|writer| {
        packet.iter().any(|inst| writer.writes.iter().any(|&reg| inst.waits_for(writer, reg)))
    })
}

/// How many of `packets` wait so.
pub fn stalls(packets: &[Packet]) -> u32 {
    packets.windows(2).filter(|two| stalls_after(&two[0], &two[1])).count() as u32
}
