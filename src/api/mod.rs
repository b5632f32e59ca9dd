//! The entry points, and read-only views of what they return.

pub(crate) mod decode;
mod program;
mod rearrangement;
mod step;
mod stream;

use std::time::{Duration, Instant};

use itertools::Itertools;
use rayon::prelude::*;

use crate::check::Wanted;
use crate::effort::Effort;
use crate::error::Result;
use crate::names;
use crate::options::Options;
use crate::planner::block::{self, Findings};
use crate::selector::conversions;
use crate::selector::search::{Reports, Strategies};
use crate::shuffle::bits::Octet;
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::Argument;
use crate::shuffle::job::Job;
use crate::shuffle::mask::Mask;
pub use decode::{decode, decode_bytes};
pub use program::Program;
pub use rearrangement::{CallCost, Rearrangement, rearrange};
pub use step::{Operand, Step};
pub use stream::{Stream, stream};

/// The cheapest sequence found for `mask`, checked against it.
///
/// The same mask and options give the same program, on any number of threads.
///
/// ```
/// use hvx_shuffle::{Layout, Mask, Options, select};
///
/// let reverse = Mask::new((0..128).rev(), Layout::new())?;
/// let program = select(&reverse, &Options::new())?;
/// assert!(program.is_minimal());
///
/// let input: Vec<u8> = (0..128).collect();
/// assert_eq!(program.run(&input)?[..3], [127, 126, 125]);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If an option is not allowed, or the caller's restrictions leave no sequence.
pub fn select(mask: &Mask, options: &Options) -> Result<Program> {
    Ok(programs(mask, options, false)?.0.swap_remove(0))
}

/// [`select`] for one block of a conversion, whose fields may have any width. Its
/// [arguments](Conversion::argument_vectors) are further input vectors.
///
/// ```
/// use hvx_shuffle::{Conversion, Layout, Options, select_block};
///
/// let unpack = Conversion::parse("a:4 b:4 -> a:s8 b:s8", Layout::new())?;
/// let program = select_block(&unpack, &Options::new())?;
/// assert_eq!(program.run(&[0xf3; 128])?[..2], [3, 0xff]);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// As for [`select`].
pub fn select_block(conversion: &Conversion, options: &Options) -> Result<Program> {
    match conversion.block() {
        Some(mask) => select(mask, options),
        None => Ok(bit_programs(conversion, options, false)?.swap_remove(0)),
    }
}

/// The best; with `all`, then the best of each other lowering.
pub(crate) fn bit_programs(
    conversion: &Conversion,
    options: &Options,
    all: bool,
) -> Result<Vec<Program>> {
    let machine = options.machine(conversion.vector_bytes)?;
    let mut planner =
        conversions::planner(conversion, block::viewpoints(options.objective), options, machine);
    let wanted = &Wanted::of(conversion);
    let selections =
        block::search::<Octet>(&mut *planner, wanted, options, machine, all)?.selections;
    let program =
        |selection| Program::of_block(conversion, machine.arch, options.convention, selection);
    Ok(selections.into_iter().unique_by(|selection| selection.strategy).map(program).collect())
}

/// [`select`] for each mask, in parallel unless the options say otherwise. Put the programs in one
/// [`Module`](crate::Module) to share their constants.
pub fn select_all(masks: &[Mask], options: &Options) -> Vec<Result<Program>> {
    // Starting threads takes as long as dozens of easy masks, so they wait until there has been
    // work to speak of, and as much again seems to be left. That changes no result.
    const TIME_BEFORE_FORKING: Duration = Duration::from_millis(10);
    let is_easy =
        |mask: &&Mask| mask.inputs() + mask.outputs() <= 64 && options.effort < Effort::Max;
    let (started, select) = (Instant::now(), |mask| select(mask, options));
    let is_worth_forking = |done: usize| {
        let (spent, left) = (started.elapsed(), (masks.len() - done) as f64 / done.max(1) as f64);
        spent.min(spent.mul_f64(left)) >= TIME_BEFORE_FORKING
    };
    let in_line = masks
        .iter()
        .enumerate()
        .take_while(|(done, mask)| !options.parallel || is_easy(mask) && !is_worth_forking(*done));
    let mut programs: Vec<_> = in_line.map(|(_, mask)| select(mask)).collect();
    match &masks[programs.len()..] {
        rest @ [_, _, ..] => programs.par_extend(rest.par_iter().with_max_len(1).map(select)),
        rest => programs.extend(rest.iter().map(select)),
    }
    programs
}

/// What [`select`] returns, then what the other strategies find, cheapest first. Each is checked.
///
/// This runs strategies that `select` would skip as hopeless, and so takes several times as long.
///
/// # Errors
/// As for [`select`].
pub fn candidates(mask: &Mask, options: &Options) -> Result<Vec<Program>> {
    Ok(programs(mask, options, true)?.0)
}

pub(crate) fn programs(
    mask: &Mask,
    options: &Options,
    all: bool,
) -> Result<(Vec<Program>, Reports)> {
    let (machine, wants) = (options.machine(mask.vector_bytes())?, mask.wants());
    let mut planner =
        Strategies::new(&wants, block::viewpoints(options.objective), machine, options.parallel);
    let Findings { selections, reports } =
        block::search(&mut planner, &Wanted::of_mask(mask), options, machine, all)?;
    let program = |selection| Program::of_mask(mask, machine.arch, options.convention, selection);
    Ok((selections.into_iter().map(program).collect(), reports))
}

/// Gives `job` the parameters of its conversion, after those that it has.
fn add_arguments(job: &mut Job) {
    let taken = job.parameters.iter().map(|own| &*own.name).collect_vec();
    let names =
        names::argument_names(job.conversion.arguments().iter().map(Argument::name), &taken);
    job.add_arguments(names);
}
