//! One step of a program, as data that a compiler can lower.

use arrayvec::ArrayVec;

use crate::machine::{Instruction, Type};
use crate::sequence::{Arg, Sequence};
use crate::shuffle::formula::External;

/// An operand of a step, or an output of a program.
///
/// This list is closed, so that a back end can match on it in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand<'a> {
    /// The input vector with this number.
    Input(usize),
    /// The result of the step with this number.
    Step(usize),
    /// A 32-bit constant.
    Scalar(i32),
    /// A constant vector.
    Table(&'a [u8]),
}

impl<'a> Operand<'a> {
    pub(super) fn of(arg: Arg, sequence: &'a Sequence) -> Self {
        match arg {
            Arg::Input(input) => Operand::Input(input),
            Arg::Argument(_) => unreachable!("a program has its arguments as inputs"),
            Arg::Step(step) => Operand::Step(step),
            Arg::Scalar(value) => Operand::Scalar(value),
            Arg::Table(table) => Operand::Table(&sequence.tables[table]),
        }
    }
}

/// A call of one intrinsic. The halves of a pair are named by steps of their own, which cost nothing.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub(super) sequence: &'a Sequence,
    pub(super) index: usize,
    pub(super) externals: &'a [External],
}

impl<'a> Step<'a> {
    /// Its instruction.
    pub fn instruction(self) -> Instruction {
        Instruction(self.sequence.steps[self.index].op)
    }

    /// The function of the caller's that it stands for, if any. Its operands and its result are then that function's.
    pub fn external(self) -> Option<&'a External> {
        let step = &self.sequence.steps[self.index];
        let Some(&Arg::Scalar(number)) = step.args.last().filter(|_| step.op.is_external()) else {
            return None;
        };
        Some(&self.externals[number as usize])
    }

    /// The macro of `hvx_hexagon_protos.h`, such as `Q6_V_vdelta_VV`; empty, if it is [external](Self::external).
    pub fn c_intrinsic(self) -> &'static str {
        self.instruction().c_intrinsic()
    }

    /// The LLVM intrinsic for the program's vector length, such as `llvm.hexagon.V6.vdelta.128B`; or the name of
    /// an [external](Self::external).
    pub fn llvm_intrinsic(self) -> String {
        self.external().map_or_else(
            || self.instruction().llvm_intrinsic(self.sequence.len),
            |own| own.name().into(),
        )
    }

    /// The type of its result.
    pub fn result_type(self) -> Type {
        Type::of(self.instruction().0.spec().result)
    }

    /// Its operands, in the order that both intrinsics take them.
    pub fn operands(self) -> impl ExactSizeIterator<Item = (Type, Operand<'a>)> {
        let step = &self.sequence.steps[self.index];
        // An external's vectors are held by the steps that pair them, high half first.
        let of_a_call = |(place, is_a_pair): (usize, bool)| match step.args[place / 2] {
            Arg::Step(pair) if !is_a_pair => {
                (Type::Vector, self.sequence.steps[pair].args[1 - place % 2])
            }
            pair => (Type::Pair, pair),
        };
        let typed: ArrayVec<_, { External::MOST_VECTORS }> = match self.external() {
            Some(external) => external.places().map(of_a_call).collect(),
            None => step
                .op
                .spec()
                .operands
                .iter()
                .map(|&kind| Type::of(kind))
                .zip(step.args.iter().copied())
                .collect(),
        };
        typed.into_iter().map(move |(kind, arg)| (kind, Operand::of(arg, self.sequence)))
    }

    /// Whether it is set-up: it does not depend on the input, and a loop can hoist it.
    pub fn is_setup(self) -> bool {
        self.index < self.sequence.setup_steps
    }
}

impl std::fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple(self.instruction().name())
            .field(&self.operands().collect::<Vec<_>>())
            .finish()
    }
}
