//! What the caller asks of the selector.

use crate::error::{Result, invalid};
use crate::shuffle::job::Aligned;

use crate::effort::Effort;
use crate::machine::cost::Objective;
use crate::machine::packet::Reg;
use crate::machine::{Arch, Convention, Instruction, Machine, OpSet};
use crate::shuffle::mask::Mask;

/// The target, the objective and the limits of a selection. They are checked when they are used.
///
/// ```
/// use hvx_shuffle::{Effort, Instruction, Options};
///
/// // For a back end that has no look-ups, and keeps two predicates for itself.
/// let options = Options::new()
///     .arch("v62".parse()?)
///     .effort(Effort::Fast)
///     .instructions(Instruction::all().filter(|op| !op.name().starts_with("vlut")))
///     .predicate_registers(2);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Options {
    pub(crate) arch: Option<Arch>,
    pub(crate) objective: Objective,
    pub(crate) effort: Effort,
    pub(crate) convention: Convention,
    pub(crate) parallel: bool,
    pub(crate) aligned: Aligned,
    pub(crate) strided: bool,
    pub(crate) lifts_loops: bool,
    prefetch: usize,
    skipped: Vec<String>,
    instructions: Option<OpSet>,
    vector_registers: usize,
    predicate_registers: usize,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            arch: None,
            objective: Objective::default(),
            effort: Effort::default(),
            convention: Convention::default(),
            parallel: true,
            aligned: Aligned::NEITHER,
            strided: false,
            lifts_loops: true,
            prefetch: 0,
            skipped: Vec::new(),
            instructions: None,
            vector_registers: Machine::VECTOR_REGISTERS,
            predicate_registers: Machine::PREDICATE_REGISTERS,
        }
    }
}

impl Options {
    /// The defaults: a kernel for a loop, at default effort, with every instruction and register.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the architecture. Unset, it is v66, or v65 for 64-byte vectors.
    pub fn arch(self, arch: Arch) -> Self {
        Options { arch: Some(arch), ..self }
    }

    /// Sets what to minimise.
    pub fn objective(self, objective: Objective) -> Self {
        Options { objective, ..self }
    }

    /// Sets how hard to search.
    pub fn effort(self, effort: Effort) -> Self {
        Options { effort, ..self }
    }

    /// Sets the calling convention of the assembly, and so of the cost.
    pub fn convention(self, convention: Convention) -> Self {
        Options { convention, ..self }
    }

    /// With `false`, works on the calling thread alone. Otherwise, long searches and batches use
    /// the rayon pool that the caller is in, or the global one. The result is the same.
    pub fn parallel(self, parallel: bool) -> Self {
        Options { parallel, ..self }
    }

    /// With `true`, promises that every pointer and stride given to a [`stream`](crate::stream) is a
    /// multiple of the vector length, which leaves out the loops for those that are not.
    pub fn aligned(self, aligned: bool) -> Self {
        self.aligned_inputs(aligned).aligned_outputs(aligned)
    }

    /// The same promise, for the inputs alone.
    pub fn aligned_inputs(self, inputs: bool) -> Self {
        Options { aligned: Aligned { inputs, ..self.aligned }, ..self }
    }

    /// The same promise, for the outputs alone.
    pub fn aligned_outputs(self, outputs: bool) -> Self {
        Options { aligned: Aligned { outputs, ..self.aligned }, ..self }
    }

    /// With `true`, a [`stream`](crate::stream) converts images: rows, with a stride for each array.
    pub fn strided(self, strided: bool) -> Self {
        Options { strided, ..self }
    }

    /// Has a [`stream`](crate::stream) prefetch its inputs into L2, about so many bytes ahead: 1,024 to
    /// 32,768, or 0 for not at all. It suits data in DDR, for which 8,192 is usual.
    pub fn prefetch(self, bytes: usize) -> Self {
        Options { prefetch: bytes, ..self }
    }

    pub(crate) fn prefetch_distance(&self) -> Result<Option<usize>> {
        match self.prefetch {
            0 => Ok(None),
            bytes @ 1024..=Machine::MOST_FETCHED_BYTES => Ok(Some(bytes)),
            bytes => invalid!(
                "a prefetch {bytes} bytes ahead; allowed are 1024 to {}",
                Machine::MOST_FETCHED_BYTES
            ),
        }
    }

    /// Has [`rewrite`](crate::rewrite()) leave the function with this name alone. A `*` at the end
    /// stands for any rest of a name.
    pub fn skip_function(mut self, name: &str) -> Self {
        self.skipped.push(name.trim_start_matches('@').into());
        self
    }

    /// With `false`, [`rewrite`](crate::rewrite()) leaves loops alone, and replaces only shuffles.
    pub fn lift_loops(self, lifts_loops: bool) -> Self {
        Options { lifts_loops, ..self }
    }

    pub(crate) fn skips(&self, function: &str) -> bool {
        self.skipped.iter().any(|name| {
            name.strip_suffix('*').map_or(name == function, |start| function.starts_with(start))
        })
    }

    /// Allows only these instructions in the steps, set-up and `lo` and `hi` included. A
    /// [`stream`](crate::stream) keeps to them in its loops too, or names the one that it needs.
    pub fn instructions(self, allowed: impl IntoIterator<Item = Instruction>) -> Self {
        Options {
            instructions: Some(allowed.into_iter().map(|instruction| instruction.0).collect()),
            ..self
        }
    }

    /// Uses only the first `count` vector registers: 6 to 32. A kernel spills if it must, and its
    /// spills count as ops.
    pub fn vector_registers(self, count: usize) -> Self {
        Options { vector_registers: count, ..self }
    }

    /// Uses only the first `count` predicate registers: 0 to 4.
    pub fn predicate_registers(self, count: usize) -> Self {
        Options { predicate_registers: count, ..self }
    }

    /// Checks the options for `mask`, as [`select`](crate::select) would, without searching.
    ///
    /// # Errors
    /// If a number of registers is not allowed, or the architecture lacks the vector length.
    pub fn check(&self, mask: &Mask) -> Result<()> {
        self.machine(mask.vector_bytes()).map(drop)
    }

    /// The architecture that `mask` would be selected for.
    ///
    /// # Errors
    /// If the architecture that was set lacks the vector length.
    pub fn arch_for(&self, mask: &Mask) -> Result<Arch> {
        Arch::resolve(self.arch, mask.vector_bytes())
    }

    pub(crate) fn machine(&self, vector_bytes: usize) -> Result<Machine> {
        let Options { vector_registers, predicate_registers, .. } = *self;
        // An accumulating vlut16 holds two pairs, its indices and its table.
        if !(6..=Machine::VECTOR_REGISTERS).contains(&vector_registers) {
            invalid!("{vector_registers} vector registers; allowed are 6 to 32");
        }
        if predicate_registers > Machine::PREDICATE_REGISTERS {
            invalid!("{predicate_registers} predicate registers; allowed are 0 to 4");
        }
        let arch = Arch::resolve(self.arch, vector_bytes)?;
        let ops = OpSet::of_arch(arch);
        let ops = self
            .instructions
            .map_or(ops, |allowed| allowed.intersection(ops))
            .usable(predicate_registers > 0);
        let (len, scalar_registers) = (vector_bytes, Reg::SAVED.start);
        Ok(Machine { arch, len, ops, vector_registers, predicate_registers, scalar_registers })
    }
}
