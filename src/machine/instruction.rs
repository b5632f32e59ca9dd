//! The instruction table as callers see it.

use std::fmt;

use super::{Kind, Op};

/// An HVX instruction, or an intrinsic that only names a pair or one of its halves.
///
/// Later releases may add instructions. A back end that cannot take whatever intrinsic a step names
/// lists those that it knows in [`Options::instructions`](crate::Options::instructions).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction(pub(crate) Op);

impl Instruction {
    /// Every instruction that the selector may use, on any architecture.
    pub fn all() -> impl Iterator<Item = Instruction> {
        Op::ALL.iter().copied().filter(|op| !op.is_external()).map(Instruction)
    }

    /// The instruction with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Instruction> {
        Instruction::all().find(|instruction| instruction.name() == name)
    }

    /// Its LLVM intrinsic without prefix and suffix, such as `vdelta` or `vshuffvdd`.
    pub fn name(self) -> &'static str {
        self.0.spec().name
    }

    /// Its macro in `hvx_hexagon_protos.h`, such as `Q6_V_vdelta_VV`.
    pub fn c_intrinsic(self) -> &'static str {
        self.0.spec().c_name
    }

    /// Its LLVM intrinsic for this vector length, such as `llvm.hexagon.V6.vdelta.128B`.
    pub fn llvm_intrinsic(self, vector_bytes: usize) -> String {
        let suffix = if vector_bytes == 128 { ".128B" } else { "" };
        format!("llvm.hexagon.V6.{}{suffix}", self.name())
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The type of an operand or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// One vector.
    Vector,
    /// Two vectors.
    Pair,
    /// One bit for each byte of a vector.
    Predicate,
    /// A 32-bit integer. It is always a constant, and some instructions need it to stay one.
    Scalar,
}

impl Type {
    /// Its spelling in LLVM IR, such as `<32 x i32>`.
    pub fn llvm(self, vector_bytes: usize) -> String {
        match self {
            Type::Vector => format!("<{} x i32>", vector_bytes / 4),
            Type::Pair => format!("<{} x i32>", vector_bytes / 2),
            Type::Predicate => format!("<{vector_bytes} x i1>"),
            Type::Scalar => "i32".into(),
        }
    }

    pub(crate) fn of(kind: Kind) -> Type {
        match kind {
            Kind::Vector => Type::Vector,
            Kind::Pair => Type::Pair,
            Kind::Predicate => Type::Predicate,
            Kind::Scalar | Kind::LowScalar | Kind::Immediate => Type::Scalar,
        }
    }
}
