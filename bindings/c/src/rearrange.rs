//! Functions that rearrange whole tensors.

use std::ffi::c_char;

use hvx_shuffle::{Rearrangement, rearrange};

use crate::boundary::{free, new_handle, new_text, required, text};
use crate::options::{HvxShuffleOptions, settings};
use crate::stream::printed;

/// A checked function `void NAME(const void *in, void *out, size_t sizes...)`; or, with the option
/// "strided", with a stride after each pointer for each of its dimensions but the last.
pub struct HvxShuffleRearrangement(Rearrangement);

/// The quickest function found for a pattern in the notation of einops, such as "h w -> w -h".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rearrange(
    pattern: *const c_char,
    options: *const HvxShuffleOptions,
    error: *mut *mut c_char,
) -> *mut HvxShuffleRearrangement {
    unsafe {
        new_handle(error, || {
            let settings = settings(options);
            let pattern = settings.read_pattern(text(pattern, "pattern")?)?.pattern;
            Ok(HvxShuffleRearrangement(rearrange(&pattern, &settings.options)?))
        })
    }
}

/// The cycles that one more tile adds at the best alignment, in a model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rearrangement_cycles(
    function: *const HvxShuffleRearrangement,
) -> u32 {
    unsafe { function.as_ref() }.map_or(0, |function| function.0.cycles())
}

/// The cycles that a tile's loads or its stores take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rearrangement_floor(
    function: *const HvxShuffleRearrangement,
) -> u32 {
    unsafe { function.as_ref() }.map_or(0, |function| function.0.floor())
}

/// The function `name`, in the language "asm", "c" or "llvm"; or, for "header", its prototype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rearrangement_print(
    function: *const HvxShuffleRearrangement,
    language: *const c_char,
    name: *const c_char,
    error: *mut *mut c_char,
) -> *mut c_char {
    unsafe {
        new_text(error, || {
            let (function, name) = (&required(function, "function")?.0, text(name, "name")?);
            printed!(function, text(language, "language")?, name)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_rearrangement_free(function: *mut HvxShuffleRearrangement) {
    unsafe { free(function) }
}
