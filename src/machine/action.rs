//! What an instruction does, whether its operands are values or registers.

use super::{Class, Kind, Op, Scalar};
use crate::id::id;

id! {
    /// A place in a function that is jumped to.
    Label
}

id! {
    /// A branch or a loop of a function, by which the checker finds it among the packets.
    Site
}

/// The registers that one action may read.
pub const MOST_READS: usize = 6;

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Vector,
    Predicate,
    Scalar,
    /// r0 to r7, which alone can control a permute.
    LowScalar,
    Condition,
}

/// Accesses to different areas never meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    Input,
    Output,
    /// Arrays that may be converted in place: no store may pass an earlier load.
    Shared,
    Tables,
    Spills,
    /// The function's own buffer. No trip of a loop loads what another stores there.
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// So many vectors from the base, from -8 to 7.
    Offset(i32),
    /// At the base, which is also the first result, so many vectors further on: 1 or -1.
    PostIncrement(i32),
}

/// The aligned vector that holds an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub area: Area,
    pub addressing: Addressing,
    /// Whether the base is known to be aligned. A core drops the low bits anyway, and C does not.
    pub is_aligned: bool,
}

impl Access {
    pub fn aligned(area: Area, offset: i32) -> Access {
        Access { area, addressing: Addressing::Offset(offset), is_aligned: true }
    }
}

/// Splits a vector's number into a multiple of 16 and the offset that an access can add.
pub fn base_and_offset(index: usize) -> (usize, i32) {
    let base = (index + 8) & !15;
    (base, index as i32 - base as i32)
}

/// An access to a word of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// Accesses to different columns never meet.
    pub column: u8,
    /// By how many words the address moves on: at most 7.
    pub step: u8,
}

/// What a store's third operand decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Always,
    /// A condition. If it is false, the base does not move either.
    If,
    /// A predicate: the lanes in which it is as given are stored.
    Where(bool),
}

/// A pair takes two places among the operands or the results, low half first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Hvx {
        op: Op,
        immediate: Option<i32>,
    },
    /// The lanes of one predicate that are not in another.
    AndNot,
    /// The lanes in which one vector has a greater byte than another.
    Above {
        is_signed: bool,
    },
    /// Its second operand if the third, a condition, is as given; and otherwise its first.
    CopyIf(bool),
    /// A vector of which no lane matters. It takes no instruction.
    Undefined,
    /// Reads a base. The vector is its last result.
    Load(Access),
    /// Reads a base and a vector.
    Store(Access, Guard),
    Set(i32),
    /// A copy of the count of a loop that does its own counting, in which the checker can steer it.
    Trips(Site),
    /// A condition.
    Truth(bool),
    Add(i32),
    Scalar(Scalar),
    /// The address of this one of the function's tables.
    TableAddress(usize),
    /// This one of the arguments on the stack.
    Argument(usize),
    /// The aligned address of so many bytes of stack, which are the function's to the end of the region.
    Scratch(u32),
    /// These two read an address in those bytes, which is also their first result, once it has moved on.
    LoadEntry(Entry),
    StoreEntry(Entry),
    /// Two scalars as a pair.
    Combine,
    /// l2fetch. Reads an address, and a pair: `width << 16 | height`, then the stride. One that
    /// `is_cold` is for the first loads of a loop, and so cannot be far ahead of them.
    Prefetch {
        is_cold: bool,
    },

    // Only on registers.
    /// Reads the high half, the low half and the control; writes the low and the high half.
    InPlace(Op),
    Copy(Bank),
    /// vcombine: reads the low and the high half, in any two registers, and writes an aligned pair.
    CopyPair,
    /// Two copies that swap their registers.
    Exchange(Bank),
    /// allocframe: pushes the frame pointer and the return address, and then so many bytes. It reads and
    /// writes the stack pointer and the frame pointer. A core traps here if the stack overflows.
    AllocateFrame(u32),
    /// Rounds an address down to the longest vector.
    AlignDown,
    /// These two count bytes from the stack pointer, which is their first operand. Either may move a pair.
    LoadWord(i32),
    StoreWord(i32),
    Jump(Label),
    /// Jumps if a condition is as given.
    Branch(bool, Label),
    /// Sets up hardware loop 0 or 1. Reads how often the packets at the label are to run.
    Loop(usize, Label),
    Return,
}

impl Action {
    pub const fn hvx(op: Op) -> Action {
        Action::Hvx { op, immediate: None }
    }

    pub fn access(self) -> Option<Access> {
        match self {
            Action::Load(access) | Action::Store(access, _) => Some(access),
            _ => None,
        }
    }

    pub fn area(self) -> Option<Area> {
        self.access().map(|access| access.area)
    }

    /// For an access to the frame: a number that any other access to its slot shares. The bases of
    /// vectors are 16 slots apart.
    pub fn slot_class(self) -> Option<usize> {
        match (self, self.access()) {
            (
                _,
                Some(Access { area: Area::Spills, addressing: Addressing::Offset(offset), .. }),
            ) => Some(offset.rem_euclid(16) as usize),
            (Action::LoadWord(offset) | Action::StoreWord(offset), _) => {
                Some(16 + 256 + offset as usize / 4)
            }
            (Action::LoadEntry(entry) | Action::StoreEntry(entry), _) => {
                Some(16 + usize::from(entry.column))
            }
            _ => None,
        }
    }

    pub fn uses_scratch(self) -> bool {
        matches!(self, Action::LoadEntry(_) | Action::StoreEntry(_))
            || self.area() == Some(Area::Scratch)
    }

    pub fn loads_a_vector(self) -> bool {
        matches!(self, Action::Load(_))
    }

    pub fn stores_a_vector(self) -> bool {
        matches!(self, Action::Store(..))
    }

    /// How many of its first results share the registers of its first operands.
    pub fn tied(self) -> usize {
        match self {
            Action::Hvx { op, .. } if op.accumulates() => {
                1 + usize::from(op.spec().result == Kind::Pair)
            }
            Action::CopyIf(_) | Action::LoadEntry(_) | Action::StoreEntry(_) => 1,
            Action::Load(access) | Action::Store(access, _) => {
                usize::from(matches!(access.addressing, Addressing::PostIncrement(_)))
            }
            _ => 0,
        }
    }

    /// How many of those operands it reads: vasrinto overwrites its high half unseen.
    pub fn tied_and_read(self) -> usize {
        if matches!(self, Action::Hvx { op: Op::ShiftInto, .. }) { 1 } else { self.tied() }
    }

    /// Whether its last operand must be in [`Bank::LowScalar`].
    pub fn has_a_low_control(self) -> bool {
        matches!(self, Action::Hvx { op, .. } if op.spec().operands.last() == Some(&Kind::LowScalar))
    }

    /// Whether `reader` can take its vector within one packet: as `.cur` or `.tmp`, or as `.new`.
    pub fn forwards_to(self, reader: Action) -> bool {
        matches!(
            (self, reader),
            (Action::Load(_), Action::Hvx { .. })
                | (Action::Hvx { .. }, Action::Store(_, Guard::Always | Guard::If))
        )
    }

    /// The packets by which it must come after `writer`, which makes its operand number `at` in
    /// `bank`, if it is not to stall. The reader sets this, and an accumulator is read late.
    pub fn latency(self, at: usize, bank: Bank, writer: Action) -> u32 {
        let is_early = bank == Bank::Vector && self.class().reads_early() && at >= self.tied();
        // A product, or a sum with the program counter, comes too late for the address stage.
        let is_late = match writer {
            Action::Scalar(scalar) => scalar.multiplies(),
            _ => matches!(writer, Action::TableAddress(_)),
        };
        1 + u32::from(is_early || is_late && self.access().is_some())
    }

    /// The units that it takes, unless it is forwarded.
    pub fn class(self) -> Class {
        match self {
            Action::Hvx { op, .. } | Action::InPlace(op) => op.class(),
            Action::Copy(Bank::Vector)
            | Action::CopyIf(_)
            | Action::Above { .. }
            | Action::Load(_)
            | Action::Store(..) => Class::Alu,
            Action::Exchange(Bank::Vector)
            | Action::Copy(Bank::Predicate)
            | Action::CopyPair
            | Action::AndNot => Class::DoubleAlu,
            _ => Class::Free,
        }
    }

    /// Instruction words, with the extender that a long constant needs.
    pub fn words(self) -> u32 {
        match self {
            Action::Set(value) | Action::Add(value) if i16::try_from(value).is_err() => 2,
            Action::LoadWord(4096..) | Action::StoreWord(4096..) => 2,
            Action::Scalar(scalar) if scalar.is_extended() => 2,
            Action::TableAddress(_) | Action::Exchange(_) => 2,
            // These are extended if the label, or the argument, turns out to be far.
            Action::Branch(..) | Action::Loop(..) | Action::Argument(_) => 2,
            _ => 1,
        }
    }
}
