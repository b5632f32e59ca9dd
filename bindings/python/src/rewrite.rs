//! `rewrite`, and what it returns.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::{arguments, raised};

/// Lifts the loops and replaces the shuffles of a textual LLVM module, where that promises a gain.
///
/// Options include hvx, arch, effort, skip and lift.
#[pyfunction]
#[pyo3(signature = (module, **options))]
pub fn rewrite(py: Python, module: &str, options: Option<&Bound<PyDict>>) -> PyResult<Rewritten> {
    let settings = arguments::settings(options)?;
    py.detach(|| hvx_shuffle::rewrite(module, settings.vector_bytes, &settings.options))
        .map(Rewritten)
        .map_err(raised)
}

/// A module after `rewrite`.
#[pyclass(frozen, module = "hvx_shuffle")]
pub struct Rewritten(hvx_shuffle::Rewritten);

#[pymethods]
impl Rewritten {
    /// Its text.
    #[getter]
    fn module(&self) -> &str {
        self.0.module()
    }

    /// Each function that has shuffles or was changed.
    #[getter]
    fn functions(&self) -> Vec<FunctionReport> {
        self.0.functions().iter().cloned().map(FunctionReport).collect()
    }

    #[getter]
    fn replaced(&self) -> usize {
        self.0.replaced()
    }

    #[getter]
    fn left(&self) -> usize {
        self.0.left()
    }

    #[getter]
    fn lifted(&self) -> usize {
        self.0.lifted()
    }

    /// A line for each function, and one with the totals.
    #[getter]
    fn summary(&self) -> String {
        self.0.summary()
    }

    fn __repr__(&self) -> String {
        format!("<Rewritten: replaced {}, left {}>", self.replaced(), self.left())
    }
}

/// What `rewrite` did to one function.
#[pyclass(frozen, module = "hvx_shuffle")]
pub struct FunctionReport(hvx_shuffle::FunctionReport);

#[pymethods]
impl FunctionReport {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn replaced(&self) -> usize {
        self.0.replaced()
    }

    /// The ops of the replacements.
    #[getter]
    fn ops(&self) -> u32 {
        self.0.ops()
    }

    /// The reason for each shuffle that stays as it was.
    #[getter]
    fn left(&self) -> Vec<&str> {
        self.0.left().collect()
    }

    /// The conversion of each loop that now calls a stream.
    #[getter]
    fn lifted(&self) -> Vec<String> {
        self.0.lifted().iter().map(ToString::to_string).collect()
    }

    fn __repr__(&self) -> String {
        format!("<{}>", self.0)
    }
}
