//! The one error type of the library, and its warnings.

/// Why a request could not be answered. Its `Display` text is written for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text that cannot be read: a mask, a formula, a control table or an LLVM module.
    #[error("line {line}, column {column}: {message}")]
    #[non_exhaustive]
    Syntax {
        /// The line of the offending text, from 1.
        line: usize,
        /// Its column, in characters, from 1.
        column: usize,
        /// What is wrong, and what is allowed.
        message: String,
    },
    /// A lane, size, option or name that is not allowed.
    #[error("{0}")]
    Invalid(String),
    /// Assembly was asked for in the register convention, and the shuffle does not fit.
    #[error("`{0}` is too large for registers alone")]
    TooLargeForRegisters(String),
    /// The caller's restrictions leave no way to perform the mask.
    #[error("no sequence was found within the allowed instructions and registers")]
    NoSequence,
    /// The checker rejected a sequence. This is a bug in the library; no wrong code is returned.
    #[error("internal error, please report it with the mask: {0}")]
    Internal(String),
}

impl Error {
    /// A bug is reported with what was asked for.
    pub(crate) fn about(self, request: &impl std::fmt::Display) -> Error {
        match self {
            Error::Internal(fault) => {
                Error::Internal(format!("the function for `{request}`: {fault}"))
            }
            other => other,
        }
    }

    /// A syntax error at byte `at` of `text`.
    pub(crate) fn at(text: &str, at: usize, message: String) -> Error {
        let (line, column) = position(text, at);
        Error::Syntax { line, column, message }
    }
}

/// Text that was read, but is probably a slip. It displays as a message for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    line: usize,
    column: usize,
    message: String,
}

impl Warning {
    /// A warning at byte `at` of `text`.
    pub(crate) fn at(text: &str, at: usize, message: String) -> Warning {
        let (line, column) = position(text, at);
        Warning { line, column, message }
    }
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)
    }
}

/// The line and column of byte `at`, both from 1.
fn position(text: &str, at: usize) -> (usize, usize) {
    let before = text[..at].replace("\r\n", "\n");
    let (line, current) = before.split(['\n', '\r']).enumerate().last().unwrap_or_default();
    (line + 1, current.chars().count() + 1)
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::error::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use invalid;

/// A user's text as a message quotes it: on one line, and short.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 40;
    let shown: String = text.chars().take(SHOWN).collect();
    let cut = if shown.len() < text.len() { "…" } else { "" };
    format!("`{}{cut}`", shown.replace(char::is_control, "\u{fffd}"))
}
