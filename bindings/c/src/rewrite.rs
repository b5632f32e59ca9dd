//! LLVM modules.

use std::ffi::c_char;

use crate::boundary::{new_text, put_text, text};
use crate::options::{HvxShuffleOptions, settings};

/// A textual LLVM module with its loops lifted and its shuffles replaced. `summary`, unless it is
/// null, gets a line for each function and one with the totals; or null on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rewrite(
    llvm_module: *const c_char,
    options: *const HvxShuffleOptions,
    summary: *mut *mut c_char,
    error: *mut *mut c_char,
) -> *mut c_char {
    unsafe {
        put_text(summary, None);
        new_text(error, || {
            let (settings, module) = (settings(options), text(llvm_module, "llvm_module")?);
            let rewritten = hvx_shuffle::rewrite(module, settings.vector_bytes, &settings.options)?;
            put_text(summary, Some(rewritten.summary()));
            Ok(rewritten.module().into())
        })
    }
}
