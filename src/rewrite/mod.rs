//! Makes the changes of layout in a textual LLVM module quicker: first its loops, then its shuffles.
//! Everything else is copied byte for byte.

mod edits;
mod gathers;
pub mod loops;
mod report;
pub mod shuffles;
mod target;

use crate::error::Result;
use crate::options::Options;
use crate::readers::ir::Module;
use crate::shuffle::mask::Layout;
pub use report::{FunctionReport, LeftLoop, Rewritten};

/// Replaces the shuffles of `module` with sequences of HVX intrinsics, and gives each nest of loops that
/// performs a [conversion](crate::Conversion) a function to call, where that promises a gain.
///
/// A shuffle is any chain of instructions that only moves bytes. Those of the same sources in one
/// block are solved together. Each function's target comes from its attributes or Halide's module
/// flags, unless `vector_bytes` or [`Options::arch`] says otherwise.
///
/// ```
/// use hvx_shuffle::{Options, rewrite};
///
/// let module = r#"
/// define <32 x float> @broadcast(<32 x float> %a) "target-features"="+hvxv66,+hvx-length128b" {
///   %r = shufflevector <32 x float> %a, <32 x float> poison, <32 x i32> splat (i32 7)
///   ret <32 x float> %r
/// }"#;
/// let rewritten = rewrite(module, None, &Options::new())?;
/// assert_eq!((rewritten.replaced(), rewritten.left()), (1, 0));
/// assert!(!rewritten.module().contains("shufflevector"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If the text is not a whole module, an option is not allowed, or a selection fails.
pub fn rewrite(module: &str, vector_bytes: Option<usize>, options: &Options) -> Result<Rewritten> {
    let len = vector_bytes.unwrap_or(128);
    Layout::new().vector_bytes(len).validate()?;
    options.machine(len)?;
    let mut module = Module::parse(module)?;
    let lifted = loops::lift(&module, &Module::parse("")?, vector_bytes, options)?;
    if !lifted.reports.is_empty() {
        module = Module::parse(&lifted.module)?;
    }
    Ok(shuffles::replace(&module, vector_bytes, options)?.after(&lifted))
}
