//! Each instruction once: its spellings, units, first architecture and meaning.

mod action;
mod arch;
mod arithmetic;
mod bitwise;
mod carry;
mod convention;
pub mod cost;
mod elements;
mod execute;
mod external;
mod instruction;
mod lookup;
mod numeric;
pub mod packet;
mod scalar;
mod set;
mod symbol;
mod table;
pub mod terms;
mod units;
mod usage;

pub use action::{
    Access, Action, Addressing, Area, Bank, Entry, Guard, Label, MOST_READS, Site, base_and_offset,
};
pub use arch::Arch;
pub use carry::carry;
pub use convention::Convention;
pub use execute::{Argument, exchange, execute};
pub use instruction::{Instruction, Type};
pub use lookup::{REACH, entry_place};
pub use numeric::{Element, Numeric, Verb};
pub use scalar::Scalar;
pub use set::OpSet;
pub use symbol::{Lanes, Symbol};
pub use table::{Kind, Op};
pub use terms::Terms;
pub use units::{Class, Units};
pub use usage::Usage;

/// What a sequence may use: the architecture, narrowed by the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub arch: Arch,
    /// Bytes in a vector.
    pub len: usize,
    pub ops: OpSet,
    pub vector_registers: usize,
    pub predicate_registers: usize,
    /// From r0. Any of [`Reg::SAVED`](packet::Reg::SAVED) among them cost a store and a load a call.
    pub scalar_registers: u8,
}

impl Machine {
    pub const VECTOR_REGISTERS: usize = 32;
    pub const PREDICATE_REGISTERS: usize = 4;
    /// The most that one `l2fetch` may ask for, and how many may be pending.
    pub const MOST_FETCHED_BYTES: usize = 1 << 15;
    pub const MOST_PENDING_FETCHES: usize = 3;

    /// For a function that may save and use the scalars of its caller.
    pub fn with_saved_scalars(self) -> Machine {
        Machine { scalar_registers: packet::Reg::SAVED.end, ..self }
    }

    pub fn has(&self, op: Op) -> bool {
        self.ops.contains(op) || op.is_external()
    }
}
