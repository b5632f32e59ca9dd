//! A program's steps as plain data.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::ptr::null;

use hvx_shuffle::{Operand, Program, Type};

use crate::boundary::Outcome;

#[repr(C)]
#[derive(Clone, Copy)]
pub enum HvxShuffleType {
    Vector,
    /// Two vectors.
    Pair,
    /// One bit for each byte of a vector.
    Predicate,
    /// A 32-bit constant, which some instructions need to stay one.
    Scalar,
}

#[repr(C)]
pub enum HvxShuffleKind {
    /// The input vector whose number is `value`.
    Input,
    /// The result of the step whose number is `value`.
    Step,
    /// `value` itself.
    Scalar,
    /// A constant vector: the `value` bytes at `table`.
    Table,
    /// An output of which no lane matters.
    Any,
}

#[repr(C)]
pub struct HvxShuffleOperand {
    pub kind: HvxShuffleKind,
    pub value_type: HvxShuffleType,
    pub value: i32,
    pub table: *const u8,
}

/// A call of one intrinsic.
#[repr(C)]
pub struct HvxShuffleStep {
    /// Such as "vdelta".
    pub name: *const c_char,
    /// Such as "Q6_V_vdelta_VV".
    pub c_intrinsic: *const c_char,
    /// Such as "llvm.hexagon.V6.vdelta.128B".
    pub llvm_intrinsic: *const c_char,
    pub result_type: HvxShuffleType,
    /// It does not depend on the input, so a loop can hoist it.
    pub is_setup: bool,
    /// In the order that both intrinsics take them.
    pub operands: *const HvxShuffleOperand,
    pub operand_count: usize,
}

/// Its pointers lead to the heap blocks of its own private fields, and to the program's tables.
#[derive(Default)]
pub struct Steps {
    pub steps: Vec<HvxShuffleStep>,
    pub outputs: Vec<HvxShuffleOperand>,
    names: HashMap<String, Vec<u8>>,
    operands: Vec<Vec<HvxShuffleOperand>>,
}

impl Steps {
    /// The result must not outlive `program`.
    pub fn of(program: &Program) -> Outcome<Steps> {
        let outputs = program.outputs().map(|output| operand(Type::Vector, output));
        let mut all = Steps { outputs: outputs.collect::<Outcome<_>>()?, ..Steps::default() };
        for step in program.steps() {
            let operands = step.operands().map(|(kind, value)| operand(kind, Some(value)));
            let operands: Vec<_> = operands.collect::<Outcome<_>>()?;
            let step = HvxShuffleStep {
                name: all.keep(step.instruction().name())?,
                c_intrinsic: all
                    .keep(step.external().map_or(step.c_intrinsic(), |own| own.name()))?,
                llvm_intrinsic: all.keep(&step.llvm_intrinsic())?,
                result_type: type_of(step.result_type())?,
                is_setup: step.is_setup(),
                operands: operands.as_ptr(),
                operand_count: operands.len(),
            };
            all.steps.push(step);
            all.operands.push(operands);
        }
        Ok(all)
    }

    fn keep(&mut self, name: &str) -> Outcome<*const c_char> {
        let terminated = CString::new(name)?.into_bytes_with_nul();
        Ok(self.names.entry(name.into()).or_insert(terminated).as_ptr().cast())
    }
}

fn type_of(kind: Type) -> Outcome<HvxShuffleType> {
    Ok(match kind {
        Type::Vector => HvxShuffleType::Vector,
        Type::Pair => HvxShuffleType::Pair,
        Type::Predicate => HvxShuffleType::Predicate,
        Type::Scalar => HvxShuffleType::Scalar,
        other => return Err(format!("internal error: C has no name for {other:?}").into()),
    })
}

fn operand(value_type: Type, operand: Option<Operand>) -> Outcome<HvxShuffleOperand> {
    let (kind, value, table) = match operand {
        Some(Operand::Input(input)) => (HvxShuffleKind::Input, input as i32, null()),
        Some(Operand::Step(step)) => (HvxShuffleKind::Step, step as i32, null()),
        Some(Operand::Scalar(value)) => (HvxShuffleKind::Scalar, value, null()),
        Some(Operand::Table(bytes)) => (HvxShuffleKind::Table, bytes.len() as i32, bytes.as_ptr()),
        None => (HvxShuffleKind::Any, 0, null()),
    };
    Ok(HvxShuffleOperand { kind, value_type: type_of(value_type)?, value, table })
}
