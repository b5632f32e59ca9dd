//! From a [`Func`] to packets on real registers.
//!
//! `allocate` walks the function once. It has `modulo` schedule each innermost loop, and leaves the
//! rest as basic blocks, which `list` packs.

mod allocate;
mod blocks;
mod cost;
mod list;
mod modulo;
mod sink;
#[cfg(test)]
mod tests;

use super::func::{Func, Loop, Node};
use super::nest;
use crate::machine::cost::Cost;
use crate::machine::packet::Section;
use crate::machine::{Convention, Machine};
use crate::selector::sequence::Sequence;
use crate::selector::strategy::Effort;
pub use modulo::{Pipeline, SHORT_INTERVAL, Schedule};

/// What one more trip of a loop adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub cycles: u32,
    pub limit: &'static str,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub sections: Vec<Section>,
    pub stack_bytes: u32,
    /// Of each innermost loop, by its name.
    pub paces: Vec<(&'static str, Pace)>,
}

/// What is known of a loop from an earlier search: its schedule, if it has one.
pub type Hint = (&'static str, Option<Schedule>);

/// How hard to schedule.
#[derive(Clone, Copy)]
pub struct Tuning<'a> {
    pub effort: Effort,
    pub hints: &'a [Hint],
}

/// `None` if the machine has too few registers.
pub fn compile(func: &Func, machine: &Machine, tuning: Tuning) -> Option<Code> {
    Some(allocate::allocate(func, machine, tuning)?.into_code(machine.arch))
}

/// A function for one block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub convention: Convention,
    pub code: Code,
    pub cost: Cost,
}

/// `None` if the machine has too few registers for this convention.
pub fn kernel(sequence: &Sequence, convention: Convention, machine: &Machine) -> Option<Kernel> {
    let is_too_wide = sequence.inputs.max(sequence.outputs.len()) > machine.vector_registers;
    if convention == Convention::Registers && is_too_wide {
        return None;
    }
    let tuning = Tuning { effort: Effort::Fast, hints: &[] };
    let allocation = allocate::allocate(&nest::kernel(sequence, convention), machine, tuning)?;
    let (peak, code) = (allocation.peak, allocation.into_code(machine.arch));
    Some(Kernel { convention, cost: cost::of_kernel(&code, peak, sequence, machine), code })
}

impl Code {
    pub fn pace(&self, name: &str) -> Option<Pace> {
        self.paces.iter().find(|(own, _)| *own == name).map(|&(_, pace)| pace)
    }
}

/// The first loop at the top of `func`.
pub fn first_loop(func: &Func) -> Option<&Loop> {
    func.body
        .nodes
        .iter()
        .find_map(|node| if let Node::Loop(one) = node { Some(&**one) } else { None })
}
