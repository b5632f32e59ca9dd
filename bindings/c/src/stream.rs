//! Functions that convert whole arrays.

use std::ffi::c_char;
use std::ptr::null;

use hvx_shuffle::{Stream, stream};

use crate::boundary::{free, new_handle, new_text, required, text};
use crate::options::{HvxShuffleOptions, settings};
use crate::program::HvxShuffleProgram;

/// A whole function in a language. Streams and rearrangements have the same printers.
macro_rules! printed {
    ($function:expr, $language:expr, $name:expr) => {
        match $language {
            "asm" => Ok($function.assembly($name)?),
            "c" => Ok($function.c_source($name, "")?),
            "llvm" => Ok($function.llvm_ir($name)?),
            "header" => Ok($function.c_header($name)?),
            _ => Err("the language is not known; allowed are asm, c, llvm and header".into()),
        }
    };
}
pub(crate) use printed;

/// A checked function `void NAME(const void *in..., void *out..., size_t records)`; or, with the
/// option "strided", with a stride after each pointer and then a width and a height.
pub struct HvxShuffleStream {
    stream: Stream,
    block: HvxShuffleProgram,
}

/// The quickest loop found for a conversion such as "r g b -> b g r 255", or for any mask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream(
    conversion: *const c_char,
    options: *const HvxShuffleOptions,
    error: *mut *mut c_char,
) -> *mut HvxShuffleStream {
    unsafe {
        new_handle(error, || {
            let settings = settings(options);
            let (shuffle, warnings) = settings.read(text(conversion, "conversion")?)?;
            let (conversion, warning) = shuffle.into_conversion();
            let warnings: Vec<String> =
                warnings.iter().map(ToString::to_string).chain(warning).collect();
            let stream = stream(&conversion, &settings.options)?;
            let block = HvxShuffleProgram::new(stream.block().clone(), &warnings)?;
            Ok(HvxShuffleStream { stream, block })
        })
    }
}

/// The steps for one block, with any warnings about the text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_block(
    stream: *const HvxShuffleStream,
) -> *const HvxShuffleProgram {
    unsafe { stream.as_ref() }.map_or(null(), |stream| &stream.block)
}

/// The cycles that one more aligned block adds, in a model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_cycles(stream: *const HvxShuffleStream) -> u32 {
    unsafe { stream.as_ref() }.map_or(0, |stream| stream.stream.cycles())
}

/// The cycles that a block's loads or its stores take.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_floor(stream: *const HvxShuffleStream) -> u32 {
    unsafe { stream.as_ref() }.map_or(0, |stream| stream.stream.floor())
}

/// The records in a block: the fewest that fill whole vectors in every array; with formulas, up to four times that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_block_records(
    stream: *const HvxShuffleStream,
) -> usize {
    unsafe { stream.as_ref() }.map_or(0, |stream| stream.stream.conversion().block_records())
}

/// The function `name`, in the language "asm", "c" or "llvm"; or, for "header", its prototype.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_print(
    stream: *const HvxShuffleStream,
    language: *const c_char,
    name: *const c_char,
    error: *mut *mut c_char,
) -> *mut c_char {
    unsafe {
        new_text(error, || {
            let (stream, name) = (&required(stream, "stream")?.stream, text(name, "name")?);
            printed!(stream, text(language, "language")?, name)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_stream_free(stream: *mut HvxShuffleStream) {
    unsafe { free(stream) }
}
