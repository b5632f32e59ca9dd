//! What the package's own command, bindings, benchmarks and tests need beyond the API.

pub mod catalogue;
mod picture;
mod settings;
pub mod spellings;
mod tiling;
mod values;

pub use crate::api::decode::split_row;
use crate::api::{Program, Rearrangement, Stream};
pub use crate::emit::File;
use crate::error::Result;
use crate::machine::Instruction;
use crate::options::Options;
use crate::planner::block;
pub use crate::readers::ir::Module as IrModule;
pub use crate::readers::notation::{Shuffle, parse};
pub use crate::rewrite::loops::{is_hopeful as may_have_loops_to_lift, lift as lift_loops};
pub use crate::rewrite::shuffles::replace as replace_shuffles;
use crate::selector::strategy::Stop;
use crate::shuffle::conversion::Conversion;
pub use crate::shuffle::conversion::{FieldUse, NamedField};
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern, Shape};
pub use picture::{picture, title};
pub use settings::{EFFORTS, NamedPattern, OBJECTIVES, Settings};
pub use tiling::{Section, Whole};
pub use values::{Values, elements};

/// Both symbolic checks.
pub fn check(program: &Program, options: &Options) -> Result<()> {
    let machine = options.machine(program.mask().vector_bytes())?;
    block::verify(&program.selection, &crate::check::Wanted::of_mask(program.mask()), &machine)
}

/// Register allocation and scheduling. It returns the number of packets.
pub fn codegen(program: &Program, options: &Options) -> Result<Option<u32>> {
    let machine = options.machine(program.mask().vector_bytes())?;
    let kernel =
        crate::codegen::kernel(&program.selection.sequence, program.convention(), &machine);
    Ok(kernel.ok().map(|kernel| kernel.cost.packets))
}

/// The name of each strategy.
pub fn strategies() -> impl Iterator<Item = &'static str> {
    crate::selector::strategy::all().map(|strategy| strategy.name)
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
pub fn survey(shuffle: &Shuffle, options: &Options) -> Result<(Vec<Program>, Vec<Verdict>)> {
    if let Some(conversion) = shuffle.bit_fields() {
        return Ok((crate::api::bit_programs(conversion, options, true)?, Vec::new()));
    }
    let (programs, reports) = crate::api::programs(shuffle.whole_bytes(), options, true)?;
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

/// Each repetition of each named field of the input records.
pub fn fields(conversion: &Conversion) -> &[NamedField] {
    &conversion.fields
}

/// The instruction with this name in LLVM or C, in any letter case.
pub fn instruction(name: &str) -> Option<Instruction> {
    let has_it = |op: &Instruction| {
        [op.name(), op.c_intrinsic()].iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    Instruction::all().find(has_it)
}

/// Whether [`decode`](crate::decode) needs a control for it.
pub fn has_a_control(instruction: Instruction) -> bool {
    crate::api::decode::control_place(instruction.0).is_some()
}

/// Of the input and of the output, without gaps.
pub fn dense_bytes(pattern: &Pattern, arguments: &[usize]) -> [usize; 2] {
    [INPUT, OUTPUT].map(|side| Shape::new(pattern, arguments).bytes(side))
}

/// The loops of a stream as intrinsics in C, which the compiler schedules.
pub fn c_intrinsics(stream: &Stream, name: &str) -> String {
    stream.file(name).c_intrinsics()
}

/// A stream's file, which quotes the `command` that regenerates it in every language.
pub fn file_of_a_stream<'a>(stream: &'a Stream, name: &'a str, command: &'a str) -> File<'a> {
    File { command, ..stream.file(name) }
}

/// The same for a tensor.
pub fn file_of_a_tensor<'a>(
    tensor: &'a Rearrangement,
    name: &'a str,
    command: &'a str,
) -> File<'a> {
    File { command, ..tensor.file(name) }
}
