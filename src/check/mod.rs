//! Runs results on symbolic bytes and compares them with what is wanted. It knows no strategy.
//!
//! Each input byte is a name of its own, so one run is a proof for all inputs.

mod arrays;
mod loops;
mod packets;
mod processor;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::bytes::{self, Vector};
use crate::isa::Machine;
use crate::sequence::Sequence;
pub use loops::check_loops;
pub use packets::check_packets;

/// What is wrong with a result.
pub type Fault = String;

pub fn symbolic_inputs(count: usize, len: usize) -> Vec<Vector> {
    (0..count).map(|input| bytes::identity(input, len)).collect()
}

/// Checks a sequence, before registers are chosen.
pub fn check_sequence(
    sequence: &Sequence,
    wants: &[Vector],
    machine: &Machine,
) -> Result<(), Fault> {
    if let Some(step) = sequence.steps.iter().find(|step| !machine.has(step.op)) {
        return Err(format!("{} is not allowed", step.op.spec().name));
    }
    let inputs = symbolic_inputs(sequence.inputs, sequence.len);
    let trace = sequence.run(&inputs);
    compare(sequence.outputs.iter().map(|&output| trace.vector(output)), wants)
}

fn compare<'a>(
    outputs: impl ExactSizeIterator<Item = &'a Vector>,
    wants: &[Vector],
) -> Result<(), Fault> {
    if outputs.len() != wants.len() {
        return Err(format!("{} outputs, not {}", outputs.len(), wants.len()));
    }
    match outputs.zip(wants).find_position(|(have, want)| !bytes::satisfies(have, want)) {
        Some((output, _)) => Err(format!("output {output} has a wrong byte")),
        None => Ok(()),
    }
}
