//! A function for whole arrays or images, selected and checked.

use std::sync::Arc;

use itertools::Itertools;

use super::Program;
use crate::check::Wanted;
use crate::codegen::{self, Pace};
use crate::error::{Error, Result};
use crate::machine::Convention;
use crate::options::Options;
use crate::planner::block::{self, Selection};
use crate::planner::{self, Function};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::job::{Aligned, Axis, Job, Term};

/// A function that converts whole arrays: `void f(const void *in..., void *out..., size_t records)`.
/// If it is [strided](Options::strided), a `ptrdiff_t` stride follows each pointer, and it ends with
/// `size_t width, size_t height`. The [arguments](Conversion::arguments) of the conversion come last.
///
/// It is right for any sizes and any alignment, and writes exactly the bytes of its outputs. Its
/// cycles are those of the assembly, in a model of the pipeline without caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) function: Function,
    block: Program,
    /// Beyond those of the blocks.
    row_cycles: Option<u32>,
    call_cycles: u32,
}

/// The quickest function found for `conversion`, checked against it.
///
/// Of the options, the objective and the convention do not apply.
///
/// ```
/// use hvx_shuffle::{Conversion, Layout, Options, stream};
///
/// let split = stream(&Conversion::parse("r g b -> r, g, b", Layout::new())?, &Options::new())?;
/// assert_eq!(split.cycles(), split.floor());
/// println!("{}", split.assembly("rgb_split")?);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If an option is not allowed, or the caller's restrictions leave no function.
pub fn stream(conversion: &Conversion, options: &Options) -> Result<Stream> {
    let function = planner::function(job(conversion, options), options)
        .map_err(|error| error.about(conversion))?;
    let mut stream =
        Stream { block: block_of(&function)?, function, row_cycles: None, call_cycles: 0 };
    stream.measure_overheads().map_err(|fault| Error::Internal(fault).about(conversion))?;
    Ok(stream)
}

/// The front end: an axis for the records, and one for the rows if there are any.
fn job(conversion: &Conversion, options: &Options) -> Job {
    let strides = Vec::from_iter(options.strided.then(|| "stride".to_owned()));
    let mut job = Job::new(Arc::new(conversion.clone()), [&strides; 2], options.aligned);
    job.is_a_stream = true;
    let (inputs, outputs) = (conversion.input_sizes(), conversion.output_sizes());
    for array in &mut job.arrays {
        let has_its_like =
            inputs.contains(&array.record_bytes) && outputs.contains(&array.record_bytes);
        array.may_be_shared =
            has_its_like && (options.strided || inputs.len() + outputs.len() == 2);
    }
    let mut add_axis = |name: &str, strides: Vec<Term>| {
        let size = Term::unknown(job.add_size(name, &[]), 1);
        job.axes.insert(0, Axis { names: vec![name.into()], size, strides, depths: [0; 2] });
    };
    let rows =
        (0..conversion.sizes().count()).map(|array| Term::unknown(2 * array + 1, 1)).collect_vec();
    add_axis(
        if options.strided { "width" } else { "records" },
        conversion.sizes().map(Term::number).collect(),
    );
    if options.strided {
        add_axis("height", rows);
    }
    super::add_arguments(&mut job);
    job
}

/// The steps of the aligned loop, as a program of their own.
fn block_of(Function { job, machine, contenders, .. }: &Function) -> Result<Program> {
    let (conversion, winner) = (&*job.conversion, &contenders[0]);
    let body = &winner.variant.versions[0].body;
    let sequence = body
        .sequence
        .renumbered(&winner.variant.strands.as_ref().expect("a stream has strands").numbers);
    let arguments = conversion.block().map_or(conversion.argument_vector_count(), |_| 0);
    let sequence = sequence.with_arguments_as_inputs(arguments);
    let kernel =
        codegen::kernel(&sequence, Convention::Kernel, machine).map_err(|_| Error::NoSequence)?;
    let selection =
        Selection { strategy: body.strategy, sequence, kernel, lower_bound: winner.lower_bound };
    match conversion.block() {
        Some(mask) => block::verify(&selection, &Wanted::of_mask(mask), machine)?,
        None => block::verify(&selection, &Wanted::of(conversion), machine)?,
    }
    Ok(Program {
        is_too_large: false,
        ..Program::of_block(conversion, machine.arch, Convention::Registers, selection)
    })
}

impl Stream {
    /// From aligned calls whose rows are long enough for any loop, and end in a block that lacks a record.
    fn measure_overheads(&mut self) -> Result<(), String> {
        const BLOCKS: usize = 12;
        let records = self.conversion().block_records();
        let width = (BLOCKS * records).max(BLOCKS + 1) - 1;
        let blocks = width.div_ceil(records) as u32 * self.cycles();
        if self.function.job.axes.len() == 1 {
            self.call_cycles = self.function.cycles_of_a_call(&[width])?.saturating_sub(blocks);
        } else {
            let two_rows = self.function.cycles_of_a_call(&[width, 2])?;
            let row = (self.function.cycles_of_a_call(&[width, 3])? - two_rows).max(blocks);
            self.row_cycles = Some(row - blocks);
            self.call_cycles = two_rows.saturating_sub(2 * row);
        }
        Ok(())
    }

    /// `None` if that alignment is ruled out.
    pub(crate) fn pace(&self, aligned: Aligned) -> Option<Pace> {
        self.function.pace_when(aligned)
    }

    fn aligned_pace(&self) -> Pace {
        self.pace(Aligned::BOTH).expect("every stream has that loop")
    }

    /// The conversion that it performs.
    pub fn conversion(&self) -> &Conversion {
        &self.function.job.conversion
    }

    /// The steps for one block, for a compiler that writes its own loop. Its C and its IR take vectors;
    /// its cost and its assembly are a kernel's.
    pub fn block(&self) -> &Program {
        &self.block
    }

    /// The cycles that one more block adds, if every pointer is aligned.
    pub fn cycles(&self) -> u32 {
        self.aligned_pace().cycles
    }

    /// The same at the worst alignment that is allowed; `None` if all was [promised](Options::aligned).
    pub fn unaligned_cycles(&self) -> Option<u32> {
        let worst = self.pace(self.function.plan.variants[0].certainly_aligned());
        worst.filter(|_| self.function.job.promised != Aligned::BOTH).map(|pace| pace.cycles)
    }

    /// The cycles that an aligned row takes beyond those of its blocks, if it is [strided](Options::strided).
    pub fn row_cycles(&self) -> Option<u32> {
        self.row_cycles
    }

    /// The cycles that an aligned call takes beyond those of its blocks and its rows.
    pub fn call_cycles(&self) -> u32 {
        self.call_cycles
    }

    /// About the bytes of the assembly's code and tables.
    pub fn code_bytes(&self) -> u32 {
        self.function.bytes()
    }

    /// The bytes of stack that the assembly takes.
    pub fn stack_bytes(&self) -> u32 {
        self.function.code.stack_bytes
    }

    /// The cycles that a block's loads or its stores take, whichever are more. An array that is
    /// not read is not loaded.
    pub fn floor(&self) -> u32 {
        self.function.plan.variants[0].tile.floor() as u32
    }

    /// What sets the [`cycles`](Self::cycles), such as `permute unit`. The words are for people, and may change.
    pub fn limit(&self) -> &str {
        self.aligned_pace().limit
    }
}
