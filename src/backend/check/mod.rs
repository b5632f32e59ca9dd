//! Runs results on symbolic bytes, or bits, and compares them with what is wanted. It knows no strategy.
//!
//! Why its runs are enough:
//!
//! - Each input byte or bit is a name of its own, and no address or branch depends on data: a
//!   vector never reaches a scalar. So one run is a proof for all contents of the arrays.
//! - A sum with a constant, or an entry of a table, is named by the gates that compute it from the input.
//! - A kernel has one path, and so that is a proof of all of it.
//! - A stream's path depends on its sizes and addresses only through its guards. The calls take
//!   their sizes from those, one on either side of each, with every kind of alignment. Every branch
//!   must go both ways and every loop must repeat, or the function is rejected.
//! - A loop's packets are the same on each trip, and the registers of an unrolled kernel come round
//!   within one. So a kernel that has run twice has handed on all that it ever hands on.
//! - Within a path, an address is a sum of the arguments, and a mask is of its low bits. Those are
//!   sampled, not proved: the calls put the end of an array in each vector of a block in turn.
//! - A tensor's path depends on its sizes only through the tiles and slots that they give. The calls
//!   take their sizes from those, and every version of every tile must run.
//!
//! A function is run as its [`Func`](super::func::Func), which the C and the IR spell out, and again as
//! packets on real registers. Both use one [`memory`], in which a stray access is a fault.

mod calls;
mod core;
mod form;
mod kernel;
mod memory;
mod prefetches;
mod processor;
mod stream;
#[cfg(test)]
mod stream_tests;
mod tensor;
mod tensor_calls;
#[cfg(test)]
mod tests;
mod vectors;

use itertools::Itertools;

use crate::machine::{Lanes, Machine, Symbol};
use crate::selector::sequence::Sequence;
use crate::shuffle::bits::{self, Bit, Gates, Octet};
use crate::shuffle::conversion::Block;
pub use kernel::{check_kernel_code, check_kernel_func};
pub use stream::{Subject, check_stream, cycles_of_a_call};
pub use tensor::TensorChecker;

/// What is wrong with a result.
pub type Fault = String;

/// What the output vectors of a block must hold.
pub struct Wanted<S> {
    pub vectors: Vec<Lanes<S>>,
    /// Those that they name.
    pub gates: Gates,
}

impl<S> From<Vec<Lanes<S>>> for Wanted<S> {
    fn from(vectors: Vec<Lanes<S>>) -> Self {
        Wanted { vectors, gates: Gates::default() }
    }
}

impl From<Block> for Wanted<Octet> {
    fn from(Block { wants, applications }: Block) -> Self {
        let mut gates = Gates::default();
        let held = bits::evaluated(&applications, Bit::of, &mut gates);
        let vectors = wants.iter().map(|want| want.map(|octet| octet.relocated(&held))).collect();
        Wanted { vectors, gates }
    }
}

pub fn symbolic_inputs<S: Symbol>(count: usize, len: usize) -> Vec<Lanes<S>> {
    (0..count).map(|input| S::identity(input, len)).collect()
}

/// Checks a sequence, before registers are chosen.
pub fn check_sequence<S: Symbol>(
    sequence: &Sequence,
    wanted: &Wanted<S>,
    machine: &Machine,
) -> Result<(), Fault> {
    if let Some(step) = sequence.steps.iter().find(|step| !machine.has(step.op)) {
        return Err(format!("{} is not allowed", step.op.spec().name));
    }
    let inputs = symbolic_inputs(sequence.inputs, sequence.len);
    let trace = sequence.run_with(&inputs, wanted.gates.clone());
    compare(sequence.outputs.iter().map(|&output| trace.vector(output)), &wanted.vectors)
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
