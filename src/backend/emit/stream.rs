//! A stream as a whole file, in each language.

use itertools::Itertools;

use super::file::{File, alignment};
use super::{scalar_c, summary};
use crate::api::Stream;
use crate::backend::codegen::Pace;
use crate::backend::nest::Aligned;
use crate::error::Result;

impl Stream {
    /// Packetised, position-independent assembly, with software-pipelined loops.
    ///
    /// # Errors
    /// If `name` is no identifier, or is a register or keyword.
    pub fn assembly(&self, name: &str) -> Result<String> {
        self.file(name).assembly()
    }

    /// A C and C++ header with the function's prototype.
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn c_header(&self, name: &str) -> Result<String> {
        self.file(name).c_header()
    }

    /// A C and C++ source file. The compiler schedules its loops, so they are slower than those of
    /// the assembly. Without HVX it builds as plain scalar code. It also has the inline functions
    /// of the [`block`](Self::block). `command`, unless it is empty, is quoted as the way to regenerate the file.
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn c_source(&self, name: &str, command: &str) -> Result<String> {
        let scalar_body = scalar_c::of_conversion(&self.func, &self.conversion);
        self.file(name).c_source(command, &scalar_body, Some(&self.block))
    }

    /// An LLVM module with the function. LLVM schedules its loops, so they are slower than those of
    /// the assembly.
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn llvm_ir(&self, name: &str) -> Result<String> {
        self.file(name).llvm_ir()
    }

    pub(crate) fn file<'a>(&'a self, name: &'a str) -> File<'a> {
        let (conversion, len) = (&self.conversion, self.func.len);
        let (count, what) = if self.arrays.has_rows {
            ("any size", "pointers and strides")
        } else {
            ("any count", "pointers")
        };
        let alignment = alignment(self.promised, what, len);
        let overlap =
            if self.arrays.works_in_place() { "in place, or no overlap" } else { "no overlap" };
        let prefetch = if self.prefetch.is_some() { "; prefetches its inputs" } else { "" };
        let [inputs, outputs] = [conversion.input_sizes(), conversion.output_sizes()]
            .map(|sizes| sizes.iter().join(", "));
        let terms = vec![
            format!(
                "bytes a record {inputs} -> {outputs}; {count}; {alignment}; {overlap}{prefetch}"
            ),
            format!("records a block {}: {}", conversion.block_records(), summary(&self.block)),
        ];
        File {
            name,
            func: &self.func,
            code: &self.code,
            arch: self.block.arch(),
            works_in_place: self.arrays.works_in_place(),
            purpose: conversion.to_string(),
            terms,
            figures: self.figures(),
        }
    }

    fn figures(&self) -> Vec<String> {
        let Pace { cycles, limit } =
            self.pace(Aligned::BOTH).unwrap_or(Pace { cycles: 0, limit: "" });
        let others = [Aligned::OUTPUTS, Aligned::INPUTS, Aligned::NEITHER].into_iter();
        let others = others
            .filter_map(|aligned| {
                Some(format!("; {} {}", aligned.name(), self.pace(aligned)?.cycles))
            })
            .join("");
        let row = self.row_cycles().map_or(String::new(), |cycles| format!("a row {cycles}, "));
        let (call, stack) = (self.call_cycles(), self.stack_bytes());
        vec![
            format!("cycles a block {cycles} (limit: {limit}), floor {}{others}", self.floor()),
            format!("cycles more, if aligned: {row}a call {call}; stack bytes {stack}"),
        ]
    }
}
