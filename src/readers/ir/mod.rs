//! Reads textual LLVM IR, for pasted instructions and for whole modules alike.

mod cursor;
mod lex;
mod statement;
mod types;
mod value;

pub use cursor::{Cursor, Fault, constant_bytes};
pub use lex::{Name, Token, bracketed, tokens};
pub use statement::{Block, Statement, Typed, blocks};
pub use types::{Members, Types, scalar_bits};
pub use value::{Operand, VectorType, bits_of, element_bytes};
