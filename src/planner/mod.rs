//! From a [`Job`] to a whole function, checked.
//!
//! ```text
//! job ─ search ─▶ tile ─ selector ─▶ plans ─ judge ─▶ Plan ─ nest ─▶ Func ─ codegen ─▶ packets
//!                                                       └─ calls ─▶ check ───────────────┘
//! ```
//!
//! `block` is the like for a function without loops.

pub mod block;
mod calls;
#[cfg(test)]
pub mod damage_tests;
mod judge;
mod nest;
pub mod plan;
mod search;
pub mod tile;

use crate::check::{self, Call, Fault, JobChecker};
use crate::codegen::func::Func;
use crate::codegen::{self, Code};
use crate::error::{Error, Result, invalid};
use crate::machine::{Machine, Op};
use crate::options::Options;
use crate::shuffle::job::{Aligned, Job};
use plan::Plan;
pub use search::Contender;
use search::Search;

/// A worker thread has 16 KB.
const MOST_STACK_BYTES: u32 = 13 * 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub job: Job,
    pub machine: Machine,
    pub plan: Plan,
    /// For the general tile, with the winner first.
    pub contenders: Vec<Contender>,
    pub func: Func,
    pub code: Code,
}

/// The quickest function found for `job`.
pub fn function(job: Job, options: &Options) -> Result<Function> {
    // Each row of a tile has an address, so more scalars are worth saving.
    let machine = options.machine(job.vector_bytes())?.with_saved_scalars();
    let prefetch =
        options.prefetch_distance()?.filter(|_| job.accessed().any(|(_, array)| array.is_input));
    check_needs(&job, &machine)?;
    // A smaller tile needs less stack, and fewer registers.
    let mut most_vectors = tile::MOST_VECTORS;
    while most_vectors > 0 {
        let search = Search { job: &job, options, machine: &machine, prefetch, most_vectors };
        if let Some((mut plan, contenders)) = search.plan() {
            let built = build(&job, &mut plan, &machine, options).map_err(Error::Internal)?;
            if let Some((func, code)) = built {
                return Ok(Function { job, machine, plan, contenders, func, code });
            }
            most_vectors = plan.variants().map(|one| one.tile.most_vectors()).fold(0, usize::max);
        }
        most_vectors = if job.is_a_stream { 0 } else { most_vectors / 2 };
    }
    Err(Error::NoSequence)
}

/// `None` if it does not fit. A shortcut that the checker cannot reach all of is dropped from the plan.
fn build(
    job: &Job,
    plan: &mut Plan,
    machine: &Machine,
    options: &Options,
) -> Result<Option<(Func, Code)>, Fault> {
    let mut checker = JobChecker::new(job, machine, plan.prefetch.is_some());
    loop {
        let func = nest::function(job, plan, machine);
        let calls = calls::all(job, plan, &func);
        let coverage = checker.check_func(&func, &calls)?;
        let unreached = coverage.unreached(&func)?;
        if unreached.is_empty() {
            let code = codegen::compile(&func, machine, options.effort).ok();
            let Some(code) =
                code.filter(|code| job.is_a_stream || code.stack_bytes <= MOST_STACK_BYTES)
            else {
                return Ok(None);
            };
            checker.check_code(&func, &code, &calls, &coverage)?;
            return Ok(Some((func, code)));
        }
        plan.dropped.extend(unreached);
    }
}

/// Refuses limits that leave no way to deal with the ends of rows.
fn check_needs(job: &Job, machine: &Machine) -> Result<()> {
    let Aligned { inputs, outputs } =
        job.sides_where(|array| job.is_a_stream && job.promised.covers(&job.arrays[array]));
    let along_rows = [(Op::Prefix, true), (Op::Align, !inputs), (Op::LeftAlign, !outputs)];
    let mut needs =
        along_rows.into_iter().chain(nest::NEEDED_ACROSS_ROWS.map(|op| (op, !job.is_a_stream)));
    let what = if job.is_a_stream { "this stream" } else { "a tensor" };
    let predicates = if job.is_a_stream && !outputs { 2 } else { 1 };
    if machine.predicate_registers < predicates {
        invalid!("{what} needs {predicates} predicate registers, for the ends of its outputs");
    }
    if let Some((op, _)) = needs.find(|&(op, is_needed)| is_needed && !machine.has(op)) {
        invalid!("{what} needs the instruction `{}`, for the ends of its rows", op.spec().name);
    }
    Ok(())
}

impl Function {
    /// The packets and stalls of a call with these `sizes`, on aligned arrays whose rows have gaps if they can.
    pub fn cycles_of_a_call(&self, sizes: &[usize]) -> Result<u32, Fault> {
        let arguments =
            Call::aligned(sizes.into()).arguments(&self.job).ok_or("no memory holds its arrays")?;
        let arguments: Vec<u32> = arguments.into_iter().map(|argument| argument as u32).collect();
        check::cycles_of_a_call(&self.code, &self.machine, &arguments)
    }
}
