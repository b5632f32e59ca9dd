//! Runs results on symbolic bytes, or bits, and compares them with what is wanted. It knows no strategy.
//!
//! Each input byte or bit is a name of its own, so one run is a proof for all inputs.

mod arrays;
mod loops;
mod packets;
mod processor;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::machine::{Lanes, Machine, Symbol};
use crate::selector::sequence::Sequence;
pub use loops::check_loops;
pub use packets::check_packets;

/// What is wrong with a result.
pub type Fault = String;

pub fn symbolic_inputs<S: Symbol>(count: usize, len: usize) -> Vec<Lanes<S>> {
    (0..count).map(|input| S::identity(input, len)).collect()
}

/// Checks a sequence, before registers are chosen.
pub fn check_sequence<S: Symbol>(
    sequence: &Sequence,
    wants: &[Lanes<S>],
    machine: &Machine,
) -> Result<(), Fault> {
    if let Some(step) = sequence.steps.iter().find(|step| !machine.has(step.op)) {
        return Err(format!("{} is not allowed", step.op.spec().name));
    }
    let inputs = symbolic_inputs(sequence.inputs, sequence.len);
    let trace = sequence.run(&inputs);
    compare(sequence.outputs.iter().map(|&output| trace.vector(output)), wants)
}

fn compare<'a, S: Symbol>(
    outputs: impl ExactSizeIterator<Item = &'a Lanes<S>>,
    wants: &[Lanes<S>],
) -> Result<(), Fault> {
    if outputs.len() != wants.len() {
        return Err(format!("{} outputs, not {}", outputs.len(), wants.len()));
    }
    match outputs.zip(wants).find_position(|(have, want)| !S::holds(have, want)) {
        Some((output, _)) => Err(format!("output {output} has a wrong byte")),
        None => Ok(()),
    }
}
