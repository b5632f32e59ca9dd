//! From the sequence for one block to a whole function, checked and printed.
//!
//! ```text
//! Sequence ─ nest ─▶ Func ─┬─ emit ─▶ C, LLVM IR
//!                          └─ codegen ─▶ packets ─ emit ─▶ assembly
//!               check runs the Func, and then the packets
//! ```

pub mod check;
pub mod codegen;
pub mod emit;
pub mod func;
pub mod nest;
