//! `rearrange`, and what it returns.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::{arguments, raised};

/// The quickest function found for a pattern in the notation of einops, such as 'h w -> w -h'.
///
/// Options include elem, pad, pad_value, objective, hvx, arch, effort, aligned, strided and prefetch.
#[pyfunction]
#[pyo3(signature = (pattern, **options))]
pub fn rearrange(
    py: Python,
    pattern: &str,
    options: Option<&Bound<PyDict>>,
) -> PyResult<Rearrangement> {
    let settings = arguments::settings(options)?;
    let read = settings.read_pattern(pattern).map_err(raised)?;
    arguments::warn(py, read.warnings)?;
    let solve = || hvx_shuffle::rearrange(&read.pattern, &settings.options);
    py.detach(solve).map(Rearrangement).map_err(raised)
}

/// A checked function `void NAME(const void *in, void *out, size_t sizes...)`; or, if it is strided,
/// with a stride after each pointer for each of its dimensions but the last.
#[pyclass(frozen, module = "hvx_shuffle")]
pub struct Rearrangement(hvx_shuffle::Rearrangement);

#[pymethods]
impl Rearrangement {
    /// The axes whose sizes it takes, in order.
    #[getter]
    fn arguments(&self) -> Vec<&str> {
        self.0.pattern().arguments().collect()
    }

    /// How many indices a tile has of each axis.
    #[getter]
    fn tile(&self) -> Vec<(String, usize)> {
        self.0.tile().collect()
    }

    /// The cycles that one more tile adds at the best alignment, in a model.
    #[getter]
    fn cycles(&self) -> u32 {
        self.0.cycles()
    }

    /// The cycles that a tile's loads or its stores take.
    #[getter]
    fn floor(&self) -> u32 {
        self.0.floor()
    }

    /// What a call with these sizes takes on aligned, dense arrays: its cycles, its floor, and the version that runs.
    #[pyo3(signature = (*sizes))]
    fn cost_of_a_call(&self, py: Python, sizes: Vec<usize>) -> PyResult<(u32, u32, String)> {
        let cost = py.detach(|| self.0.cost_of_a_call(&sizes)).map_err(raised)?;
        Ok((cost.cycles, cost.floor, cost.version))
    }

    #[getter]
    fn code_bytes(&self) -> u32 {
        self.0.code_bytes()
    }

    #[getter]
    fn stack_bytes(&self) -> u32 {
        self.0.stack_bytes()
    }

    /// What the function writes for a dense input with these sizes, by the reference.
    #[pyo3(signature = (data, *sizes))]
    fn apply<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        sizes: Vec<usize>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.pattern().apply(data, &sizes).map_err(raised)?))
    }

    /// Assembly, with software-pipelined loops.
    #[pyo3(signature = (name = "rearrange"))]
    fn assembly(&self, name: &str) -> PyResult<String> {
        self.0.assembly(name).map_err(raised)
    }

    /// The function's prototype.
    #[pyo3(signature = (name = "rearrange"))]
    fn c_header(&self, name: &str) -> PyResult<String> {
        self.0.c_header(name).map_err(raised)
    }

    /// A C file, which also builds as scalar code without HVX.
    #[pyo3(signature = (name = "rearrange"))]
    fn c_source(&self, name: &str) -> PyResult<String> {
        self.0.c_source(name, "").map_err(raised)
    }

    /// An LLVM module.
    #[pyo3(signature = (name = "rearrange"))]
    fn llvm_ir(&self, name: &str) -> PyResult<String> {
        self.0.llvm_ir(name).map_err(raised)
    }

    fn __repr__(&self) -> String {
        format!(
            "<Rearrangement {}: cycles a tile {}, floor {}>",
            self.0.pattern(),
            self.cycles(),
            self.floor()
        )
    }
}
