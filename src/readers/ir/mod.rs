//! Reads textual LLVM IR, for pasted instructions and for whole modules alike.

mod cursor;
mod lex;
mod value;

pub use cursor::{Cursor, Fault, constant_bytes};
pub use lex::{Name, Token, bracketed, tokens};
pub use value::{Operand, VectorType, element_bytes};
