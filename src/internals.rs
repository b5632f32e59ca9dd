//! What the package's own command, benchmarks and tests need beyond the API.

use crate::api::Program;
use crate::error::Result;
use crate::mask::Mask;
use crate::search::{self, Options};
use crate::strategy::Stop;

/// Both symbolic checks.
pub fn check(program: &Program, options: &Options) -> Result<()> {
    let (_, machine) = options.machine(program.mask().vector_bytes())?;
    search::verify(&program.selection, &program.mask().wants(), &machine)
}

/// Register allocation and scheduling. It returns the number of packets.
pub fn codegen(program: &Program, options: &Options) -> Result<Option<u32>> {
    let (_, machine) = options.machine(program.mask().vector_bytes())?;
    let function =
        crate::codegen::generate(&program.selection.sequence, program.convention(), &machine);
    Ok(function.map(|function| function.cost.packets))
}

/// The name of each strategy.
pub fn strategies() -> impl Iterator<Item = &'static str> {
    crate::strategy::all().map(|strategy| strategy.name)
}

/// How a strategy fared.
pub struct Verdict {
    /// Its name.
    pub strategy: &'static str,
    /// Why it gave nothing, if it did not.
    pub stop: Option<&'static str>,
    /// The steps that it spent on routing, searching and smaller goals.
    pub steps: u64,
}

/// [`candidates`](crate::candidates), with a verdict on every strategy.
pub fn survey(mask: &Mask, options: &Options) -> Result<(Vec<Program>, Vec<Verdict>)> {
    let (programs, reports) = crate::api::programs(mask, options, true)?;
    let words = |stop| match stop {
        Stop::DoesNotApply => "does not apply",
        Stop::CannotWin => "cannot win",
        Stop::OutOfBudget => "out of budget",
    };
    let verdicts = reports.into_iter().map(|(strategy, report)| Verdict {
        strategy,
        stop: report.map_or(Some(Stop::DoesNotApply), |report| report.stop).map(words),
        steps: report.map_or(0, |report| report.steps),
    });
    Ok((programs, verdicts.collect()))
}
