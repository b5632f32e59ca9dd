//! A function for whole arrays or images, selected and checked.

use super::Program;
use crate::backend::check::{self, Subject};
use crate::backend::codegen::{self, Code, Hint, Pace, Tuning};
use crate::backend::func::Func;
use crate::backend::nest::{self, Aligned, Arrays, Prefetch, Version};
use crate::error::{Error, Result, invalid};
use crate::machine::{Convention, Machine, Op};
use crate::selector::fields::Stages;
use crate::selector::search::{self, Options, Planner, Selection, Winner};
use crate::shuffle::array_order::ArrayOrder;
use crate::shuffle::bits::Octet;
use crate::shuffle::conversion::Conversion;

/// A function that converts whole arrays: `void f(const void *in..., void *out..., size_t records)`.
/// If it is [strided](Options::strided), a `ptrdiff_t` stride follows each pointer, and it ends with
/// `size_t width, size_t height`.
///
/// It is right for any sizes and any alignment, and writes exactly the bytes of its outputs. Its
/// cycles are those of the assembly, in a model of the pipeline without caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) conversion: Conversion,
    pub(crate) block: Program,
    pub(crate) promised: Aligned,
    pub(crate) arrays: Arrays,
    pub(crate) prefetch: Option<Prefetch>,
    pub(crate) func: Func,
    pub(crate) code: Code,
    /// The cycles beyond those of the blocks: for each row, and once.
    overheads: [u32; 2],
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
    let machine = options.machine(conversion.vector_bytes)?.with_saved_scalars();
    let order = ArrayOrder::of(conversion);
    let reordered = (!order.is_the_callers()).then(|| order.applied(conversion)).transpose()?;
    let planned = reordered.as_ref().unwrap_or(conversion);
    let mut arrays = Arrays::of(planned, options.aligned, options.strided);
    arrays.all.iter_mut().for_each(|array| array.number = order.0[array.number]);
    check_needs(&arrays, &machine)?;
    let distance = options.prefetch_distance()?;

    let mut planner = Stages::new(planned, options, machine);
    let winners = search::quickest_loops(
        &mut planner,
        &arrays,
        conversion.whole_bytes.inputs(),
        &machine,
        options,
    );
    let winners = winners.ok_or(Error::NoSequence)?;
    let block = block_of(&winners[0], &order, planner.lower_bound(), conversion, &machine)?;
    let hints: Vec<Hint> = winners
        .iter()
        .map(|winner| (winner.version.aligned.name(), winner.schedule.clone()))
        .collect();
    let versions: Vec<Version> = winners.into_iter().map(|winner| winner.version).collect();

    let prefetch = distance.and_then(|distance| Prefetch::new(&arrays, distance, &versions));
    let func = nest::stream(&arrays, &versions, prefetch);
    let code = codegen::compile(&func, &machine, Tuning { effort: options.effort, hints: &hints })
        .ok_or(Error::NoSequence)?;
    let mut stream = Stream {
        conversion: conversion.clone(),
        block,
        promised: options.aligned,
        arrays,
        prefetch,
        func,
        code,
        overheads: [0; 2],
    };
    let verdict = check::check_stream(stream.subject(&machine))
        .and_then(|()| stream.measure_overheads(&machine));
    stream.overheads = verdict
        .map_err(|fault| Error::Internal(format!("the function for `{conversion}`: {fault}")))?;
    Ok(stream)
}

/// Refuses limits that leave no way to deal with the ends of an array.
fn check_needs(arrays: &Arrays, machine: &Machine) -> Result<()> {
    let Aligned { inputs, outputs } = arrays.promised;
    let needs = [(Op::Prefix, true), (Op::Align, !inputs), (Op::LeftAlign, !outputs)];
    let predicates = if outputs { 1 } else { 2 };
    if machine.predicate_registers < predicates {
        invalid!("this stream needs {predicates} predicate registers, for the ends of its outputs");
    }
    match needs.into_iter().find(|&(op, is_needed)| is_needed && !machine.has(op)) {
        Some((op, _)) => invalid!(
            "this stream needs the instruction `{}`, for the ends of its arrays",
            op.spec().name
        ),
        None => Ok(()),
    }
}

fn block_of(
    winner: &Winner,
    order: &ArrayOrder,
    lower_bound: u32,
    conversion: &Conversion,
    machine: &Machine,
) -> Result<Program> {
    let sequence = winner.version.sequence.renumbered(&order.vectors(conversion));
    let kernel =
        codegen::kernel(&sequence, Convention::Kernel, machine).ok_or(Error::NoSequence)?;
    let selection = Selection { strategy: winner.strategy, sequence, kernel, lower_bound };
    match conversion.block() {
        Some(mask) => search::verify(&selection, &mask.wants().into(), machine)?,
        None => search::verify::<Octet>(&selection, &conversion.block_of_bits().into(), machine)?,
    }
    Ok(Program {
        is_too_large: false,
        ..Program::of_block(conversion, machine.arch, Convention::Registers, selection)
    })
}

impl Stream {
    pub(crate) fn subject<'a>(&'a self, machine: &'a Machine) -> Subject<'a> {
        let Stream { conversion, arrays, func, code, prefetch, .. } = self;
        Subject { conversion, arrays, prefetch: *prefetch, machine, func, code }
    }

    /// From aligned calls whose rows are long enough for any loop, and end in a block that lacks a record.
    fn measure_overheads(&self, machine: &Machine) -> Result<[u32; 2], String> {
        const BLOCKS: usize = 12;
        let (width, rows) = (
            (BLOCKS * self.arrays.block_records).max(BLOCKS + 1) - 1,
            1 + usize::from(self.arrays.has_rows),
        );
        let blocks = width.div_ceil(self.arrays.block_records) as u32 * self.cycles();
        let [call, with_more] =
            check::cycles_of_a_call(self.subject(machine), [(width, rows), (width, 2 * rows - 1)])?;
        let row = (with_more - call).max(blocks);
        Ok([row - blocks, call.saturating_sub(rows as u32 * row)])
    }

    /// `None` if there is no loop for that alignment.
    pub(crate) fn pace(&self, aligned: Aligned) -> Option<Pace> {
        self.code.pace(aligned.name())
    }

    /// The conversion that it performs.
    pub fn conversion(&self) -> &Conversion {
        &self.conversion
    }

    /// The steps for one block, for a compiler that writes its own loop. Its C and its IR take vectors;
    /// its cost and its assembly are a kernel's.
    pub fn block(&self) -> &Program {
        &self.block
    }

    /// The cycles that one more block adds, if every pointer is aligned.
    pub fn cycles(&self) -> u32 {
        self.pace(Aligned::BOTH).map_or(0, |pace| pace.cycles)
    }

    /// The same at the worst alignment that is allowed; `None` if all was [promised](Options::aligned).
    pub fn unaligned_cycles(&self) -> Option<u32> {
        self.pace(self.arrays.promised)
            .filter(|_| self.promised != Aligned::BOTH)
            .map(|pace| pace.cycles)
    }

    /// The cycles that an aligned row takes beyond those of its blocks, if it is [strided](Options::strided).
    pub fn row_cycles(&self) -> Option<u32> {
        self.arrays.has_rows.then_some(self.overheads[0])
    }

    /// The cycles that an aligned call takes beyond those of its blocks and its rows.
    pub fn call_cycles(&self) -> u32 {
        self.overheads[1]
    }

    /// The bytes of stack that the assembly takes.
    pub fn stack_bytes(&self) -> u32 {
        self.code.stack_bytes
    }

    /// The cycles that a block's loads or its stores take, whichever are more. An array that is
    /// not read is not loaded.
    pub fn floor(&self) -> u32 {
        [Aligned::INPUTS, Aligned::OUTPUTS]
            .map(|other_side| self.arrays.unaligned_vectors(other_side))
            .into_iter()
            .fold(0, usize::max) as u32
    }

    /// What sets the [`cycles`](Self::cycles), such as `permute unit`. The words are for people, and may change.
    pub fn limit(&self) -> &str {
        self.pace(Aligned::BOTH).map_or("", |pace| pace.limit)
    }
}
