//! Tests of the instruction table against LLVM and QEMU. The solver and the checker share that
//! table, so nothing else would see a mistake in it.

mod every_instruction;
mod short_vectors;
#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../../tests/common/tools.rs"]
mod tools;
