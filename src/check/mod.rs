//! Runs results on symbolic bytes, or bits, and compares them with what is wanted. It knows no strategy.
//!
//! Why its runs are enough:
//!
//! - Each input byte or bit is a name of its own, and no address or branch depends on data: a
//!   vector never reaches a scalar. So one run is a proof for all contents of the arrays.
//! - A sum with a constant, or an entry of a table, is named by the gates that compute it from the input.
//! - A kernel has one path, and so that is a proof of all of it.
//! - A function with loops is called with sizes either side of its tiles and guards, at every kind of
//!   alignment. Each statement of its [`Func`](crate::codegen::func::Func) must run in some call, or it
//!   is rejected. Addresses and masks are thus sampled, not proved.
//! - Its packets run those calls too. Then both forms are [steered](steering) through each branch and each
//!   count of each loop, and must make the same accesses. Every branch must have gone both ways by then.
//! - A loop's packets are the same on each trip, and the registers of an unrolled kernel come round
//!   within one. So a kernel that has run twice has handed on all that it ever hands on.
//!
//! `interpreter` runs a `Func`, and `processor` runs packets. Both use one `core`, whose *world* is
//! `symbolic`, or is that of `steering`.

mod call;
mod core;
mod frame;
mod interpreter;
mod job;
mod kernel;
mod prefetches;
mod processor;
mod reference;
mod scratch;
mod steering;
mod symbolic;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tool_tests;
mod vectors;

use itertools::Itertools;

use crate::machine::{Lanes, Machine, Symbol};
use crate::sequence::Sequence;
use crate::shuffle::bits::{self, Bit, Gates, Octet};
use crate::shuffle::conversion::Block;
pub use call::{Call, Starts, Strides};
pub use job::JobChecker;
pub use kernel::{check_kernel_code, check_kernel_func};
pub use steering::time_a_call;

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
