//! Users' text: masks and conversions as people write them, and textual LLVM IR.

pub mod ir;
pub mod notation;
