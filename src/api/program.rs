//! A selected and checked sequence.

use std::sync::Arc;

use super::{Operand, Step};
use crate::check::{self, Wanted};
use crate::codegen::func::Func;
use crate::codegen::lower;
use crate::error::{Error, Result};
use crate::machine::cost::Cost;
use crate::machine::{Arch, Convention, Kind, Lanes, Symbol};
use crate::options::Options;
use crate::planner::block::Selection;
use crate::shuffle::bits::{Octet, Octets};
use crate::shuffle::bytes::Byte;
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::External;
use crate::shuffle::mask::{Lane, Mask};

/// A sequence of HVX instructions that performs a mask, or one block of a conversion.
///
/// A compiler can lower it without knowing any opcode:
///
/// ```
/// use hvx_shuffle::{Layout, Mask, Operand, Options, select};
///
/// let evens = Mask::new((0..128).map(|i| 2 * i), Layout::new())?;
/// let program = select(&evens, &Options::new())?;
/// let mut code = String::new();
/// for (n, step) in program.steps().enumerate() {
///     let args: Vec<String> = step
///         .operands()
///         .map(|(_type, operand)| match operand {
///             Operand::Input(input) => format!("in{input}"),
///             Operand::Step(step) => format!("t{step}"),
///             Operand::Scalar(value) => value.to_string(),
///             Operand::Table(bytes) => format!("{bytes:?}"),
///         })
///         .collect();
///     code += &format!("t{n} = {}({});", step.c_intrinsic(), args.join(", "));
/// }
/// assert_eq!(code, "t0 = Q6_Vb_vpacke_VhVh(in1, in0);");
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub(crate) mask: Mask,
    pub(crate) bit_fields: Option<Arc<Conversion>>,
    pub(crate) arch: Arch,
    /// That of its C and its IR.
    pub(crate) requested: Convention,
    /// Whether its assembly is not what was asked for.
    pub(crate) is_too_large: bool,
    pub(crate) selection: Selection,
}

impl Program {
    pub(crate) fn of_mask(
        mask: &Mask,
        arch: Arch,
        requested: Convention,
        selection: Selection,
    ) -> Program {
        let is_too_large = selection.kernel.convention != requested;
        Program { mask: mask.clone(), bit_fields: None, arch, requested, is_too_large, selection }
    }

    pub(crate) fn of_block(
        conversion: &Conversion,
        arch: Arch,
        requested: Convention,
        selection: Selection,
    ) -> Program {
        let bit_fields = conversion.block().is_none().then(|| Arc::new(conversion.clone()));
        let mask = conversion.whole_bytes.with_inputs(selection.sequence.inputs);
        Program { bit_fields, ..Program::of_mask(&mask, arch, requested, selection) }
    }

    /// The form from which its C is printed, if that is a kernel's. It is checked too.
    pub(crate) fn kernel_func(&self) -> Result<Option<Func>> {
        if self.requested == Convention::Registers {
            return Ok(None);
        }
        let func = Func {
            externals: self.externals().into(),
            ..lower::kernel(&self.selection.sequence, self.requested)
        };
        match &self.bit_fields {
            Some(conversion) => self.check(&func, &Wanted::of(conversion))?,
            None => self.check(&func, &Wanted::of_mask(&self.mask))?,
        }
        Ok(Some(func))
    }

    fn externals(&self) -> &[External] {
        self.bit_fields().map_or(&[], Conversion::externals)
    }

    /// Refuses to give `what`, if it calls a function of the caller's.
    pub(crate) fn check_has_no_external(&self, what: &str) -> Result<()> {
        self.bit_fields().map_or(Ok(()), |own| own.check_has_no_external(what))
    }

    fn check<S: Symbol>(&self, func: &Func, wanted: &Wanted<S>) -> Result<()> {
        let machine = Options::new().arch(self.arch).machine(func.len)?;
        check::check_kernel_func(func, self.requested, &self.selection.sequence, wanted, &machine)
            .map_err(Error::Internal)
    }

    /// The mask that it performs. A byte that is made from [bit fields](Self::bit_fields) is a don't-care in it.
    /// Its inputs include those of a conversion's [arguments](Conversion::argument_vectors).
    pub fn mask(&self) -> &Mask {
        &self.mask
    }

    /// The conversion of which it performs a block, if that moves more than whole bytes.
    pub fn bit_fields(&self) -> Option<&Conversion> {
        self.bit_fields.as_deref()
    }

    /// The architecture that it was selected for.
    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// The steps in order: all set-up first, and operands before their users.
    pub fn steps(&self) -> impl ExactSizeIterator<Item = Step<'_>> {
        let sequence = &self.selection.sequence;
        (0..sequence.steps.len()).map(move |index| Step {
            sequence,
            index,
            externals: self.externals(),
        })
    }

    /// Where each output vector is; `None` for one of which no lane matters.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Option<Operand<'_>>> {
        let sequence = &self.selection.sequence;
        sequence.outputs.iter().map(|output| output.map(|arg| Operand::of(arg, sequence)))
    }

    /// The constant vectors that its operands name.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.selection.sequence.tables.iter().map(Vec::as_slice)
    }

    /// Its cost, as a function in its [`convention`](Self::convention).
    pub fn cost(&self) -> Cost {
        self.selection.kernel.cost
    }

    /// The convention that was asked for; or [`Convention::Kernel`], if the registers are too few.
    pub fn convention(&self) -> Convention {
        self.selection.kernel.convention
    }

    /// No sequence of the allowed instructions, with constant controls, has fewer ops than this.
    pub fn lower_bound(&self) -> u32 {
        self.selection.lower_bound
    }

    /// Whether its ops meet the [`lower_bound`](Self::lower_bound).
    pub fn is_minimal(&self) -> bool {
        self.cost().ops == self.lower_bound()
    }

    /// The strategy that found it. The names are for people, and may change.
    pub fn strategy(&self) -> &str {
        self.selection.strategy
    }

    /// Executes the steps on `input`. A don't-care output byte may hold anything.
    ///
    /// # Errors
    /// If `input` is not exactly as long as the mask's input vectors, or a step is [external](Step::external).
    pub fn run(&self, input: &[u8]) -> Result<Vec<u8>> {
        self.check_has_no_external("way to run it here")?;
        self.mask.validate_input(input)?;
        let sequence = &self.selection.sequence;
        let inputs: Vec<Octets> = input.chunks(sequence.len).map(Octet::known_vector).collect();
        let trace = sequence.run(&inputs);
        let bytes =
            sequence.outputs.iter().flat_map(|&output| &trace.vector(output)[..sequence.len]);
        Ok(bytes.map(|byte| byte.value().unwrap_or(0)).collect())
    }

    /// For each step, which input byte each byte of its result is; a pair's low half comes first.
    /// Constant bytes other than zero show as [`Lane::Fill`], and what is made of bits as [`Lane::Any`].
    pub fn trace(&self) -> Vec<Vec<Lane>> {
        self.traced(|byte: Byte| byte)
    }

    /// The trace on other symbols, each shown as a byte.
    pub(crate) fn traced<S: Symbol>(&self, shown: impl Fn(S) -> Byte) -> Vec<Vec<Lane>> {
        let sequence = &self.selection.sequence;
        let inputs = check::symbolic_inputs::<S>(sequence.inputs, sequence.len);
        let results = sequence.run(&inputs).steps.into_iter().zip(&sequence.steps);
        let lanes = |(result, step): ([Lanes<S>; 2], &crate::sequence::Call)| {
            let halves = 1 + usize::from(step.op.spec().result == Kind::Pair);
            Lane::of_bytes(&result.map(|half| half.map(&shown))[..halves], sequence.len)
        };
        results.map(lanes).collect()
    }
}
