//! Runs results on symbolic bytes, or bits, and compares them with what is wanted. It knows no strategy.
//!
//! Why its runs are enough:
//!
//! - Each input byte or bit is a name of its own, and no address or branch depends on data: a
//!   vector never reaches a scalar. So one run is a proof for all contents of the arrays.
//! - A number that is worked out from one record gets a name, a [term](crate::machine::terms). That it is the
//!   formula's value is a claim, which [`claims`] settles on every input, or on samples if those are too many.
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
mod claims;
mod core;
mod frame;
mod interpreter;
mod job;
mod kernel;
mod prefetches;
mod processor;
mod reference;
mod samples;
mod scratch;
mod steering;
mod symbolic;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tool_tests;
mod vectors;
mod wanted;

use itertools::Itertools;

use crate::machine::{Lanes, Machine, Symbol, Terms};
use crate::sequence::Sequence;
pub use call::{Call, Starts, Strides};
pub use job::JobChecker;
pub use kernel::{check_kernel_code, check_kernel_func};
pub use steering::time_a_call;
pub use wanted::Wanted;

/// What is wrong with a result.
pub type Fault = String;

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
    let mut trace = sequence.run_with(&wanted.inputs, wanted.terms.clone());
    let terms = &mut std::mem::take(&mut trace.terms);
    compare(sequence.outputs.iter().map(|&output| trace.vector(output)), &wanted.vectors, terms)
}

fn compare<'a, S: Symbol>(
    outputs: impl ExactSizeIterator<Item = &'a Lanes<S>>,
    wants: &[Lanes<S>],
    terms: &mut Terms,
) -> Result<(), Fault> {
    if outputs.len() != wants.len() {
        return Err(format!("{} outputs, not {}", outputs.len(), wants.len()));
    }
    let mut may_hold = |have: &Lanes<S>, want: &Lanes<S>| {
        S::holds(have, want)
            || have.iter().zip(want).all(|(have, &want)| have.may_satisfy(want, terms))
    };
    match outputs.zip(wants).find_position(|(have, want)| !may_hold(have, want)) {
        Some((output, _)) => Err(format!("output {output} has a wrong byte")),
        None => claims::settle(terms),
    }
}
