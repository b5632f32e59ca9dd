//! hvx-shuffle for C and C++. The comments on what is exported become `include/hvx_shuffle.h`.

// One contract holds for every function. It is in cbindgen.toml, and heads the header.
#![allow(clippy::missing_safety_doc)]

mod boundary;
mod failure;
mod options;
mod program;
mod rearrange;
mod rewrite;
mod steps;
mod stream;

#[cfg(panic = "abort")]
compile_error!("a panic must unwind, so that the caller gets it as an error");
