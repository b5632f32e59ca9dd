//! From a [`Func`] to packets on real registers.
//!
//! `func` is the form, and `lower` puts a sequence into it. `allocate` walks a function once. It has
//! `modulo` schedule each innermost loop, and leaves the rest as basic blocks, which `list` packs.

mod allocate;
mod blocks;
mod cost;
pub mod func;
mod list;
pub mod lower;
mod modulo;
pub mod print;
mod sink;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use crate::effort::Effort;
use crate::machine::cost::Cost;
use crate::machine::packet::Section;
use crate::machine::{Action, Convention, Label, Machine, Site};
use crate::sequence::Sequence;
use func::Func;
pub use modulo::{Budget, Pipeline, SHORT_INTERVAL, Schedule};

/// The machine has too few registers. Any other failure of this part is a bug, and panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfRegisters;

pub type Fit<T = ()> = Result<T, OutOfRegisters>;

/// What one more trip of a loop adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub cycles: u32,
    pub limit: &'static str,
}

/// An innermost loop, as it is laid out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InnerLoop {
    pub site: Site,
    pub name: &'static str,
    pub pace: Pace,
    /// Of the packets that repeat.
    pub head: Label,
    /// From the fewest trips that it is made for, to enough for each way through it.
    pub counts: RangeInclusive<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub sections: Vec<Section>,
    pub stack_bytes: u32,
    pub loops: Vec<InnerLoop>,
}

pub fn compile(func: &Func, machine: &Machine, effort: Effort) -> Fit<Code> {
    debug_assert_eq!(func.verify(), Ok(()));
    Ok(allocate::allocate(func, machine, effort)?.into_code(machine.arch))
}

/// A function for one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub convention: Convention,
    pub code: Code,
    pub cost: Cost,
}

pub fn kernel(sequence: &Sequence, convention: Convention, machine: &Machine) -> Fit<Kernel> {
    let is_too_wide = sequence.inputs.max(sequence.outputs.len()) > machine.vector_registers;
    if convention == Convention::Registers && is_too_wide {
        return Err(OutOfRegisters);
    }
    let func = lower::kernel(sequence, convention);
    debug_assert_eq!(func.verify(), Ok(()));
    let allocation = allocate::allocate(&func, machine, Effort::Fast)?;
    let peak = allocation.peak;
    let code = allocation.into_code(machine.arch);
    Ok(Kernel { convention, cost: cost::of_kernel(&code, peak, sequence, machine), code })
}

impl Code {
    pub fn bytes(&self) -> u32 {
        // Few branches are far enough to need their second word.
        let words =
            |action: Action| if matches!(action, Action::Branch(..)) { 1 } else { action.words() };
        let insts = self.sections.iter().flat_map(|section| section.packets.iter().flatten());
        insts.map(|inst| 4 * words(inst.action)).sum()
    }

    /// Of the first loop with this name.
    pub fn pace(&self, name: &str) -> Option<Pace> {
        self.loops.iter().find(|one| one.name == name).map(|one| one.pace)
    }
}
