//! `stream`, and what it returns.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::program::Program;
use crate::{arguments, raised};

/// The quickest loop found for a conversion such as 'r g b -> b g r 255', or for any mask.
///
/// Options include hvx, arch, effort, aligned, strided and prefetch.
#[pyfunction]
#[pyo3(signature = (conversion, **options))]
pub fn stream(conversion: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Stream> {
    let (py, settings) = (conversion.py(), arguments::settings(options)?);
    let (conversion, warning) = arguments::shuffle(conversion, &settings)?.into_conversion();
    arguments::warn(py, warning)?;
    py.detach(|| hvx_shuffle::stream(&conversion, &settings.options)).map(Stream).map_err(raised)
}

/// A checked function `void NAME(const void *in..., void *out..., size_t records)`; or, if it is
/// strided, with a stride after each pointer and then a width and a height.
#[pyclass(frozen, module = "hvx_shuffle")]
pub struct Stream(hvx_shuffle::Stream);

#[pymethods]
impl Stream {
    /// The steps for one block.
    #[getter]
    fn block(&self) -> Program {
        Program(self.0.block().clone())
    }

    #[getter]
    fn block_records(&self) -> usize {
        self.0.conversion().block_records()
    }

    /// The cycles that one more aligned block adds, in a model.
    #[getter]
    fn cycles(&self) -> u32 {
        self.0.cycles()
    }

    #[getter]
    fn unaligned_cycles(&self) -> Option<u32> {
        self.0.unaligned_cycles()
    }

    /// The cycles that an aligned row takes beyond those of its blocks; None unless it is strided.
    #[getter]
    fn row_cycles(&self) -> Option<u32> {
        self.0.row_cycles()
    }

    /// The cycles that an aligned call takes beyond those of its blocks and its rows.
    #[getter]
    fn call_cycles(&self) -> u32 {
        self.0.call_cycles()
    }

    #[getter]
    fn code_bytes(&self) -> u32 {
        self.0.code_bytes()
    }

    #[getter]
    fn stack_bytes(&self) -> u32 {
        self.0.stack_bytes()
    }

    /// The cycles that a block's loads or its stores take.
    #[getter]
    fn floor(&self) -> u32 {
        self.0.floor()
    }

    /// What sets the cycles.
    #[getter]
    fn limit(&self) -> &str {
        self.0.limit()
    }

    /// Assembly, with software-pipelined loops.
    #[pyo3(signature = (name = "shuffle"))]
    fn assembly(&self, name: &str) -> PyResult<String> {
        self.0.assembly(name).map_err(raised)
    }

    /// The function's prototype.
    #[pyo3(signature = (name = "shuffle"))]
    fn c_header(&self, name: &str) -> PyResult<String> {
        self.0.c_header(name).map_err(raised)
    }

    /// A C file, which also builds as scalar code without HVX.
    #[pyo3(signature = (name = "shuffle"))]
    fn c_source(&self, name: &str) -> PyResult<String> {
        self.0.c_source(name, "").map_err(raised)
    }

    /// An LLVM module.
    #[pyo3(signature = (name = "shuffle"))]
    fn llvm_ir(&self, name: &str) -> PyResult<String> {
        self.0.llvm_ir(name).map_err(raised)
    }

    fn __repr__(&self) -> String {
        format!("<Stream: cycles a block {}, floor {}>", self.cycles(), self.floor())
    }
}
