//! A selected and checked loop.

use super::Program;
use crate::backend::stream::{self as loops, Loops};
use crate::error::Result;
use crate::machine::Convention;
use crate::selector::search::Options;
use crate::shuffle::conversion::Conversion;

/// A function that converts whole arrays: `void f(const void *in..., void *out..., size_t records)`.
///
/// It is right for any count and any alignment, and writes exactly the bytes of its outputs. Its
/// cycles are those of the assembly, in a model of the pipeline without caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub(crate) conversion: Conversion,
    pub(crate) block: Program,
    pub(crate) loops: Loops,
}

/// The quickest loop found for `conversion`, checked against it.
///
/// Of the options, the objective, the convention and the register caps do not apply.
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
/// If an option is not allowed, or the caller's restrictions leave no sequence.
pub fn stream(conversion: &Conversion, options: &Options) -> Result<Stream> {
    let (arch, machine) = options.machine_for_a_stream(conversion.vector_bytes)?;
    let (loops, selection) = loops::generate(conversion, options, machine)?;
    let block = Program::of_block(conversion, arch, Convention::Registers, selection);
    Ok(Stream { conversion: conversion.clone(), block, loops })
}

impl Stream {
    /// The conversion that it performs.
    pub fn conversion(&self) -> &Conversion {
        &self.conversion
    }

    /// The steps for one block, for a compiler that writes its own loop. Its cost is a kernel's.
    pub fn block(&self) -> &Program {
        &self.block
    }

    /// The cycles that one more block adds, if every pointer is aligned.
    pub fn cycles(&self) -> u32 {
        self.loops.aligned.cycles
    }

    /// The same if some pointer is not; `None` if that was [ruled out](Options::aligned).
    pub fn unaligned_cycles(&self) -> Option<u32> {
        self.loops.unaligned.map(|pace| pace.cycles)
    }

    /// The cycles that a block's loads or its stores take, whichever are more. An array that is
    /// not read is not loaded.
    pub fn floor(&self) -> u32 {
        let vectors = self.conversion.vectors();
        let read =
            (0..self.conversion.input_sizes().len()).filter(|&array| self.conversion.reads(array));
        read.map(|array| vectors[array]).sum::<usize>().max(self.block.mask.outputs()) as u32
    }

    /// What sets the [`cycles`](Self::cycles), such as `permute unit`. The words are for people, and may change.
    pub fn limit(&self) -> &str {
        self.loops.aligned.limit
    }
}
