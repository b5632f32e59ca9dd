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
pub mod cases;
pub mod costs;
#[cfg(test)]
pub mod damage_tests;
pub mod dynamic;
mod footprint;
mod judge;
mod nest;
mod packing;
pub mod plan;
mod search;
mod terms;
pub mod tile;

use std::sync::Arc;

use crate::check::{Fault, JobChecker};
use crate::codegen::func::Func;
use crate::codegen::{self, Code};
use crate::error::{Error, Result, invalid};
use crate::machine::cost::Objective;
use crate::machine::{Machine, Op};
use crate::options::Options;
use crate::selector::conversions;
use crate::shuffle::job::{Aligned, Fill, Job};
use plan::Plan;
pub use search::Contender;
use search::{Aim, Search};
use tile::Tile;

/// A worker thread has 16 KB.
const MOST_STACK_BYTES: u32 = 13 * 1024;

/// A core has an instruction cache, which the model has not. Past this a tensor gets a smaller tile, if it has one.
const MOST_CODE_BYTES: u32 = 48 * 1024;
const CODE_BYTES_A_LIKELY_SIZE: u32 = 16 * 1024;

/// Up to here, the dynamic tile alone would save a kilobyte or so, and be twice as slow.
const SMALL_FUNCTION_BYTES: u32 = 7 * 1024;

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
pub fn function(mut job: Job, options: &Options) -> Result<Function> {
    // Each row of a tile has an address, so more scalars are worth saving.
    let machine = options.machine(job.vector_bytes())?.with_saved_scalars();
    let prefetch =
        options.prefetch_distance()?.filter(|_| job.accessed().any(|(_, array)| array.is_input));
    check_needs(&job, &machine)?;
    if job.conversion.may_widen && Tile::is_a_block(&job) {
        job.conversion = Arc::new(conversions::widened(&job.conversion, options, machine));
    }
    let found = |aim, is_bounded| {
        let search = Search {
            aim,
            job: &job,
            options,
            machine: &machine,
            prefetch,
            most_vectors: tile::MOST_VECTORS,
        };
        first_that_fits(search, is_bounded).map_err(Error::Internal)
    };
    if options.objective != Objective::Size {
        return match found(Aim::Speed, !job.is_a_stream)? {
            Some(function) => Ok(function),
            None => found(Aim::Speed, false)?.ok_or(Error::NoSequence),
        };
    }
    let one_tile = found(Aim::OneTile, false)?;
    let is_small = one_tile.as_ref().is_some_and(|own| own.bytes() <= SMALL_FUNCTION_BYTES);
    let dynamic = if is_small { None } else { found(Aim::DynamicTile, false)? };
    one_tile.into_iter().chain(dynamic).min_by_key(Function::bytes).ok_or(Error::NoSequence)
}

/// A smaller tile needs less stack, fewer registers, and less code if that `is_bounded`.
fn first_that_fits(mut search: Search, is_bounded: bool) -> Result<Option<Function>, Fault> {
    let Search { job, machine, options, .. } = search;
    while search.most_vectors > 0 {
        if let Some((mut plan, contests)) = search.plan() {
            let likely = plan.variants.iter().filter(|one| one.case.is_likely()).count() as u32;
            let fits = |code: &Code| {
                (job.is_a_stream || code.stack_bytes <= MOST_STACK_BYTES)
                    && (!is_bounded
                        || code.bytes() <= MOST_CODE_BYTES + likely * CODE_BYTES_A_LIKELY_SIZE)
            };
            if let Some((func, code)) = build(job, &mut plan, machine, options, &fits)? {
                let is_general = |all: &Vec<Contender>| {
                    all.first().is_some_and(|own| Some(&own.variant) == plan.general())
                };
                let contenders = contests.into_iter().rfind(is_general).unwrap_or_default();
                return Ok(Some(Function {
                    job: job.clone(),
                    machine: *machine,
                    plan,
                    contenders,
                    func,
                    code,
                }));
            }
            search.most_vectors =
                plan.variants.iter().map(|one| one.tile.most_vectors()).fold(0, usize::max);
        }
        search.most_vectors = if job.is_a_stream || search.aim == Aim::DynamicTile {
            0
        } else {
            search.most_vectors / 2
        };
    }
    Ok(None)
}

/// `None` if it does not fit. A shortcut that the checker cannot reach all of is dropped from the plan.
fn build(
    job: &Job,
    plan: &mut Plan,
    machine: &Machine,
    options: &Options,
    fits: &dyn Fn(&Code) -> bool,
) -> Result<Option<(Func, Code)>, Fault> {
    let mut checker = JobChecker::new(job, machine, plan.prefetch.is_some());
    loop {
        let func = nest::function(job, plan, machine);
        let calls = calls::all(job, plan, &func, machine);
        let coverage = checker.check_func(&func, &calls)?;
        let unreached = coverage.unreached(&func)?;
        if unreached.is_empty() {
            let code = codegen::compile(&func, machine, options.effort).ok();
            let Some(code) = code.filter(fits) else {
                return Ok(None);
            };
            checker.check_code(&func, &code, &calls, &coverage)?;
            return Ok(Some((func, code)));
        }
        match unreached.iter().find(|shortcut| shortcut.kind == nest::CHOICE) {
            Some(choice) => {
                plan.variants.remove(choice.variant);
                plan.dropped.clear();
            }
            None => plan.dropped.extend(unreached),
        }
    }
}

/// Refuses limits that leave no way to deal with the ends of rows.
fn check_needs(job: &Job, machine: &Machine) -> Result<()> {
    let Aligned { inputs, outputs } =
        job.sides_where(|array| job.is_a_stream && job.promised.covers(&job.arrays[array]));
    let along_rows = [(Op::Prefix, true), (Op::Align, !inputs), (Op::LeftAlign, !outputs)];
    let needs = along_rows
        .into_iter()
        .chain(nest::NEEDED_ACROSS_ROWS.map(|op| (op, !job.is_a_stream || job.has_gaps())));
    let filling = [Op::Xor, Op::Or].map(|op| (op, job.fill != Fill::ZERO));
    let arguments = job.arguments().map(|(_, own)| own.entries().map_or(Op::SplatW, |_| Op::Align));
    if let Some(op) = arguments.into_iter().find(|&op| !machine.has(op)) {
        invalid!("an argument needs the instruction `{}`", op.spec().name);
    }
    let mut needs = needs.chain(filling);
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
