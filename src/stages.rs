//! What the package's own benchmarks and tests need beyond the API: single stages of a selection,
//! repeated on its result, and the list of strategies.

use crate::api::Program;
use crate::error::Result;
use crate::search::{self, Options};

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

/// The name of each strategy, as often as it is listed.
pub fn strategies() -> impl Iterator<Item = &'static str> {
    crate::strategy::STRATEGIES.iter().map(|strategy| strategy.name)
}
