//! A program's steps as plain data.

use hvx_shuffle::Type;
use pyo3::prelude::*;

/// A call of one intrinsic.
#[pyclass(frozen, eq, get_all, module = "hvx_shuffle")]
#[derive(PartialEq)]
pub struct Step {
    name: &'static str,
    c_intrinsic: String,
    llvm_intrinsic: String,
    r#type: String,
    is_setup: bool,
    operands: Vec<Operand>,
}

/// The number of an input or a step, a scalar, or the bytes of a table.
#[pyclass(frozen, eq, get_all, module = "hvx_shuffle")]
#[derive(Clone, PartialEq)]
pub struct Operand {
    kind: &'static str,
    r#type: String,
    value: Value,
}

#[derive(Clone, PartialEq, IntoPyObject)]
enum Value {
    Number(i64),
    Bytes(Vec<u8>),
}

#[pymethods]
impl Step {
    fn __repr__(&self) -> String {
        let operands: Vec<_> = self.operands.iter().map(Operand::__repr__).collect();
        format!("{}({})", self.name, operands.join(", "))
    }
}

#[pymethods]
impl Operand {
    fn __repr__(&self) -> String {
        match self.value {
            Value::Number(number) => format!("<{} {number}>", self.kind),
            Value::Bytes(_) => format!("<{}>", self.kind),
        }
    }
}

impl From<hvx_shuffle::Step<'_>> for Step {
    fn from(step: hvx_shuffle::Step) -> Step {
        Step {
            name: step.instruction().name(),
            c_intrinsic: step.external().map_or(step.c_intrinsic(), |own| own.name()).into(),
            llvm_intrinsic: step.llvm_intrinsic(),
            r#type: name_of(step.result_type()),
            is_setup: step.is_setup(),
            operands: step.operands().map(Operand::from).collect(),
        }
    }
}

impl From<(Type, hvx_shuffle::Operand<'_>)> for Operand {
    fn from((its_type, operand): (Type, hvx_shuffle::Operand)) -> Operand {
        let (kind, value) = match operand {
            hvx_shuffle::Operand::Input(input) => ("input", Value::Number(input as i64)),
            hvx_shuffle::Operand::Step(step) => ("step", Value::Number(step as i64)),
            hvx_shuffle::Operand::Scalar(value) => ("scalar", Value::Number(value.into())),
            hvx_shuffle::Operand::Table(bytes) => ("table", Value::Bytes(bytes.into())),
        };
        Operand { kind, r#type: name_of(its_type), value }
    }
}

fn name_of(its_type: Type) -> String {
    format!("{its_type:?}").to_lowercase()
}
