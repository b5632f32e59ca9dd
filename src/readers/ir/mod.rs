//! Reads textual LLVM IR, for pasted instructions and for whole modules alike.
//!
//! ```text
//! text ─ lex ─▶ Module ─▶ Function ─▶ Graph ─▶ Block ─▶ Statement ─▶ Typed operands
//!                                    ├─▶ Loops
//!                                    └─▶ Scalars: typed instructions
//! ```
//!
//! A function's [`Graph`] is made when it is wanted, so that memory grows with the largest function
//! and not with the module.

mod cursor;
mod definitions;
mod graph;
mod lex;
mod loops;
mod module;
mod operation;
mod scalars;
mod statement;
mod types;
mod value;

pub use cursor::{Cursor, Fault, constant_bytes};
pub use graph::{Edge, Graph};
pub use lex::{Name, Token, bracketed, tokens};
pub use loops::{Loop, Loops};
pub use module::{Attributes, Function, Module};
pub use operation::{Intrinsic, Operation, Word};
pub use scalars::{Foreign, Instruction, Local, Scalar, Scalars};
pub use statement::{Block, Statement, Typed};
pub use types::{Members, Types, scalar_bits};
pub use value::{Operand, VectorType, bits_of, element_bytes};
