//! `select`, and what it returns.

use hvx_shuffle::internals::{picture, title};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMemoryView};

use crate::steps::{Operand, Step};
use crate::{arguments, raised};

/// The cheapest sequence found for a mask, checked against it.
///
/// The mask is text, a sequence or an array of indices. In a sequence, -1 and None are don't-cares
/// and 'z' is zero. Options include elem, inputs, hvx, arch, objective, effort and convention.
#[pyfunction]
#[pyo3(signature = (mask, **options))]
pub fn select(mask: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Program> {
    let settings = arguments::settings(options)?;
    let shuffle = arguments::shuffle(mask, &settings)?;
    mask.py().detach(|| settings.select(&shuffle)).map(Program).map_err(raised)
}

/// A checked sequence of HVX instructions.
#[pyclass(frozen, eq, module = "hvx_shuffle")]
#[derive(PartialEq)]
pub struct Program(pub hvx_shuffle::Program);

/// What a program costs. Cycles and stalls come from a model.
#[pyclass(frozen, eq, get_all, module = "hvx_shuffle")]
#[derive(Debug, PartialEq)]
pub struct Cost {
    ops: u32,
    cycles: u32,
    packets: u32,
    stalls: u32,
    setup: u32,
    code_bytes: u32,
    table_bytes: u32,
    vector_registers: u32,
    predicate_registers: u32,
    nonresident_constants: u32,
    stack_bytes: u32,
}

#[pymethods]
impl Cost {
    fn __repr__(&self) -> String {
        format!("{self:?}").replace(" { ", "(").replace(": ", "=").replace(" }", ")")
    }
}

#[pymethods]
impl Program {
    #[getter]
    fn cost(&self) -> Cost {
        let hvx_shuffle::Cost {
            ops,
            cycles,
            packets,
            stalls,
            setup,
            code_bytes,
            table_bytes,
            vector_registers,
            predicate_registers,
            nonresident_constants,
            stack_bytes,
            ..
        } = self.0.cost();
        Cost {
            ops,
            cycles,
            packets,
            stalls,
            setup,
            code_bytes,
            table_bytes,
            vector_registers,
            predicate_registers,
            nonresident_constants,
            stack_bytes,
        }
    }

    /// No sequence has fewer ops.
    #[getter]
    fn lower_bound(&self) -> u32 {
        self.0.lower_bound()
    }

    #[getter]
    fn is_minimal(&self) -> bool {
        self.0.is_minimal()
    }

    #[getter]
    fn strategy(&self) -> &str {
        self.0.strategy()
    }

    /// How many vectors it takes.
    #[getter]
    fn inputs(&self) -> usize {
        self.0.mask().inputs()
    }

    /// Set-up comes first, and operands before their users.
    #[getter]
    fn steps(&self) -> Vec<Step> {
        self.0.steps().map(Step::from).collect()
    }

    /// Where each output vector is; None for one of which no lane matters.
    #[getter]
    fn outputs(&self) -> Vec<Option<Operand>> {
        self.0.outputs().map(|output| Some((hvx_shuffle::Type::Vector, output?).into())).collect()
    }

    /// Packetised assembly.
    #[pyo3(signature = (name = "shuffle"))]
    fn assembly(&self, name: &str) -> PyResult<String> {
        self.0.assembly(name).map_err(raised)
    }

    /// A C and C++ header of intrinsics.
    #[pyo3(signature = (name = "shuffle"))]
    fn c_header(&self, name: &str) -> PyResult<String> {
        self.0.c_header(name).map_err(raised)
    }

    /// An LLVM module.
    #[pyo3(signature = (name = "shuffle"))]
    fn llvm_ir(&self, name: &str) -> PyResult<String> {
        self.0.llvm_ir(name).map_err(raised)
    }

    /// Executes the steps on the bytes of all input vectors, or on an array that holds them.
    fn run(&self, data: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let bytes = PyMemoryView::from(data)?.call_method0("tobytes")?;
        let input: &[u8] = bytes.extract()?;
        data.py().detach(|| self.0.run(input)).map_err(raised)
    }

    /// A picture of the lanes after each step.
    #[pyo3(signature = (name = "shuffle"))]
    fn svg(&self, name: &str) -> PyResult<String> {
        picture(name, &self.0).map_err(raised)
    }

    /// A notebook shows text for a program that is too large to draw.
    fn _repr_svg_(&self) -> Option<String> {
        self.svg("shuffle").ok()
    }

    fn __repr__(&self) -> String {
        format!("<{}; ops {}>", title("Program", &self.0), self.0.cost().ops)
    }
}
