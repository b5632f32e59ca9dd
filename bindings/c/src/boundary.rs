//! Pointers in, and results and errors out.

use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use crate::failure;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Does `work`, and puts the message of a failure or a panic in `error`.
pub unsafe fn guarded<T>(error: *mut *mut c_char, work: impl FnOnce() -> Outcome<T>) -> Option<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(hvx_shuffle::Error::Internal("a panic".into()).into()));
    failure::record(outcome.as_ref().err().map(AsRef::as_ref));
    let message = outcome.as_ref().err().map(|failure| failure.to_string().replace('\0', " "));
    unsafe { put_text(error, message) };
    outcome.ok()
}

/// [`guarded`], for a result that the caller gets as a handle.
pub unsafe fn new_handle<T>(error: *mut *mut c_char, work: impl FnOnce() -> Outcome<T>) -> *mut T {
    unsafe { guarded(error, work) }.map_or(null_mut(), |value| Box::into_raw(Box::new(value)))
}

/// [`guarded`], for text.
pub unsafe fn new_text(
    error: *mut *mut c_char,
    work: impl FnOnce() -> Outcome<String>,
) -> *mut c_char {
    unsafe { guarded(error, || Ok(CString::new(work()?)?)) }.map_or(null_mut(), CString::into_raw)
}

/// Gives the caller `text`, or null, if there is a place for it.
pub unsafe fn put_text(place: *mut *mut c_char, text: Option<String>) {
    if !place.is_null() {
        let text = text.and_then(|text| CString::new(text).ok());
        unsafe { place.write(text.map_or(null_mut(), CString::into_raw)) };
    }
}

pub unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        drop(unsafe { Box::from_raw(handle) });
    }
}

pub unsafe fn required<'a, T>(pointer: *const T, name: &str) -> Outcome<&'a T> {
    Ok(unsafe { pointer.as_ref() }.ok_or_else(|| format!("`{name}` is null"))?)
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    unsafe { required(pointer, name) }?;
    Ok(unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| format!("`{name}` is not UTF-8"))?)
}

/// An empty C++ vector may have a null pointer.
pub unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    unsafe { required(pointer, name) }?;
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// Frees a message, or any other text that this library returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hvx_shuffle_text_free(text: *mut c_char) {
    if !text.is_null() {
        drop(unsafe { CString::from_raw(text) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_message() {
        let mut error = null_mut();
        assert!(unsafe { new_handle::<u8>(&mut error, || panic!("a bug")) }.is_null());
        assert!(unsafe { text(error, "error") }.unwrap().starts_with("internal error"));
        assert!(failure::hvx_shuffle_last_failure() == failure::HvxShuffleFailure::Internal);
        unsafe { hvx_shuffle_text_free(error) };
    }
}
