//! Options, set by name.

use std::ffi::c_char;

use hvx_shuffle::internals::Settings;

use crate::boundary::{free, guarded, text};

/// How a mask is read, and what is asked of the selector.
#[derive(Default)]
pub struct HvxShuffleOptions(Settings);

pub unsafe fn settings(options: *const HvxShuffleOptions) -> Settings {
    unsafe { options.as_ref() }.map(|options| options.0.clone()).unwrap_or_default()
}

/// The defaults: a kernel on 128-byte vectors of bytes, for v66.
#[unsafe(no_mangle)]
pub extern "C" fn hvx_shuffle_options_new() -> *mut HvxShuffleOptions {
    Box::into_raw(Box::default())
}

/// Sets one option, such as "elem" to "2" or "arch" to "v73". docs/bindings.md lists them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_options_set(
    options: *mut HvxShuffleOptions,
    name: *const c_char,
    value: *const c_char,
    error: *mut *mut c_char,
) -> bool {
    unsafe {
        guarded(error, || {
            let options = options.as_mut().ok_or("`options` is null")?;
            Ok(options.0.set(text(name, "name")?, text(value, "value")?)?)
        })
        .is_some()
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_options_free(options: *mut HvxShuffleOptions) {
    unsafe { free(options) }
}
