//! hvx-shuffle for Python. `hvx_shuffle.pyi` has the types, and docs/bindings.md the manual.

mod arguments;
mod program;
mod rearrange;
mod rewrite;
mod steps;
mod stream;

use hvx_shuffle::Error;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Finds the cheapest Hexagon HVX instruction sequence for a constant shuffle mask.
#[pymodule(name = "hvx_shuffle")]
mod module {
    #[pymodule_export]
    use crate::program::{Cost, Program, select};
    #[pymodule_export]
    use crate::rearrange::{Rearrangement, rearrange};
    #[pymodule_export]
    use crate::rewrite::{FunctionReport, Rewritten, rewrite};
    #[pymodule_export]
    use crate::steps::{Operand, Step};
    #[pymodule_export]
    use crate::stream::{Stream, stream};
}

fn raised(error: Error) -> PyErr {
    match error {
        Error::Internal(_) => PyRuntimeError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
