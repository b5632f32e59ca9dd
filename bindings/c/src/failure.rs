//! The kind of a failure, for a caller that acts on it.

use std::cell::Cell;

use hvx_shuffle::Error;

/// Later releases may add kinds.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum HvxShuffleFailure {
    None,
    /// Text that cannot be read, or an argument or option that is not allowed.
    BadInput,
    /// The input is good, but the allowed instructions and registers leave no way to perform it.
    NoSequence,
    /// Assembly was asked for in the register convention, and the shuffle does not fit.
    TooLargeForRegisters,
    /// A bug in this library. No wrong code is returned.
    Internal,
}

thread_local! {
    static LAST: Cell<HvxShuffleFailure> = const { Cell::new(HvxShuffleFailure::None) };
}

pub fn record(error: Option<&(dyn std::error::Error + 'static)>) {
    LAST.set(match error.map(|error| error.downcast_ref()) {
        None => HvxShuffleFailure::None,
        Some(Some(Error::NoSequence)) => HvxShuffleFailure::NoSequence,
        Some(Some(Error::TooLargeForRegisters(_))) => HvxShuffleFailure::TooLargeForRegisters,
        Some(Some(Error::Internal(_))) => HvxShuffleFailure::Internal,
        Some(_) => HvxShuffleFailure::BadInput,
    });
}

/// How this thread's last call of a function that takes `error` ended.
#[unsafe(no_mangle)]
pub extern "C" fn hvx_shuffle_last_failure() -> HvxShuffleFailure {
    LAST.get()
}
