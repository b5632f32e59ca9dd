//! From a sequence for one block to a whole function, checked and printed.

pub mod check;
pub mod codegen;
pub mod emit;
pub mod stream;
