//! Streams and tensors as whole files, in each language, with what their comments say.

use itertools::Itertools;

use super::file::File;
use super::summary;
use crate::api::{Rearrangement, Stream};
use crate::error::Result;
use crate::planner::Function;
use crate::planner::dynamic::SET_UP_CYCLES;
use crate::planner::plan::DYNAMIC_TILE;
use crate::shuffle::job::Aligned;
use crate::shuffle::pattern::{Axis, Fill, OUTPUT};

/// The two have the same outputs.
macro_rules! outputs {
    ($($kind:ty),*) => {$(
        impl $kind {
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

            /// A C and C++ source file that carries the assembly, and without HVX builds as plain scalar
            /// code. A stream's also has the inline functions of its [`block`](Stream::block). `command`,
            /// unless it is empty, is quoted as the way to regenerate the file.
            ///
            /// # Errors
            /// As for [`assembly`](Self::assembly).
            pub fn c_source(&self, name: &str, command: &str) -> Result<String> {
                File { command, ..self.file(name) }.c_source()
            }

            /// An LLVM module that carries the assembly.
            ///
            /// # Errors
            /// As for [`assembly`](Self::assembly).
            pub fn llvm_ir(&self, name: &str) -> Result<String> {
                self.file(name).llvm_ir()
            }
        }
    )*};
}
outputs!(Stream, Rearrangement);

impl Stream {
    pub(crate) fn file<'a>(&'a self, name: &'a str) -> File<'a> {
        let (function, conversion) = (&self.function, self.conversion());
        let sizes = if self.row_cycles().is_some() { "any size" } else { "any count" };
        let row = self.row_cycles().map_or(String::new(), |cycles| format!("a row {cycles}, "));
        let lines = vec![
            format!(
                "bytes a record {}; {sizes}; {}",
                [conversion.input_sizes(), conversion.output_sizes()]
                    .map(|sizes| sizes.iter().join(", "))
                    .join(" -> "),
                terms(function)
            ),
            format!("records a block {}: {}", conversion.block_records(), summary(self.block())),
            format!(
                "cycles a block {} (limit: {}), floor {}{}",
                self.cycles(),
                self.limit(),
                self.floor(),
                other_loops(function)
            ),
            format!("cycles more, if aligned: {row}a call {}", self.call_cycles()),
            bytes(function),
        ];
        File {
            name,
            function,
            block: Some(self.block()),
            purpose: conversion.to_string(),
            lines,
            command: "",
        }
    }
}

impl Rearrangement {
    pub(crate) fn file<'a>(&'a self, name: &'a str) -> File<'a> {
        let (function, pattern) = (&self.function, self.pattern());
        let padding = pattern.ragged().map(|one| {
            let past = match (one.side, pattern.fill()) {
                (OUTPUT, _) => "output is not written".into(),
                (_, Fill::Constant(0)) => "input reads as zero".into(),
                (_, Fill::Constant(value)) => format!("input reads as {value}"),
                (_, Fill::Argument) => "input reads as the last argument".into(),
            };
            match &pattern.axes[one.axis] {
                Axis { name, bracket: None, .. } => {
                    format!("{name} is the true length of its bracket; past it the {past}")
                }
                Axis { name, .. } => {
                    format!("past the true length of the bracket of {name}, the {past}")
                }
            }
        });
        let (purpose, element) = match pattern.conversion() {
            Some(conversion) => (
                format!("{pattern}; each element {conversion}"),
                format!(
                    "a record {}",
                    [0, 1].map(|side| pattern.record_bytes(side).iter().join(", ")).join(" -> ")
                ),
            ),
            None => (pattern.to_string(), format!("an element {}", pattern.element_bytes())),
        };
        let (machine, plan) = (&function.machine, &function.plan);
        let opening = [
            format!("bytes {element}; any sizes; {}", terms(function)),
            format!(
                "vectors of {} bytes, {}; cycles for a vector of output:",
                machine.len, machine.arch
            ),
        ];
        let variants = (0..plan.variants.len()).map(|number| variant(function, number));
        let dynamic = plan.dynamic.iter().map(|own| {
            format!("  {DYNAMIC_TILE}: about {}, and {SET_UP_CYCLES} for the call", own.pace)
        });
        let lines = padding
            .chain(opening)
            .chain(variants)
            .chain(dynamic)
            .chain([bytes(function)])
            .collect();
        File { name, function, block: None, purpose, lines, command: "" }
    }
}

/// What the whole tiles of one take.
fn variant(function: &Function, number: usize) -> String {
    let variant = &function.plan.variants[number];
    let for_a_vector =
        |cycles: usize| format!("{:.1}", cycles as f64 / variant.tile.vectors_of_output());
    let paces = function.paces(number).filter_map(|(name, pace)| {
        Some(format!("{name} {}, ", for_a_vector(pace?.cycles as usize)))
    });
    format!(
        "  {}: {}floor {}",
        variant.describe(),
        paces.collect::<String>(),
        for_a_vector(variant.tile.floor())
    )
}

fn bytes(function: &Function) -> String {
    format!(
        "code and tables about {} bytes; stack bytes {}",
        function.bytes(),
        function.code.stack_bytes
    )
}

/// What the caller must see to, and whether it prefetches.
fn terms(Function { job, plan, .. }: &Function) -> String {
    let what = if job.arrays.iter().all(|array| array.strides.is_empty()) {
        "pointers"
    } else {
        "pointers and strides"
    };
    let promise = format!("{what} aligned to {} bytes", job.vector_bytes());
    let alignment = match job.promised {
        Aligned::NEITHER => "any alignment".into(),
        Aligned::BOTH => promise,
        Aligned::INPUTS => format!("input {promise}"),
        Aligned::OUTPUTS => format!("output {promise}"),
    };
    let overlap = if job.works_in_place() { "in place, or no overlap" } else { "no overlap" };
    format!(
        "{alignment}; {overlap}{}",
        if plan.prefetch.is_some() { "; prefetches its inputs" } else { "" }
    )
}

/// The cycles of a tile in the versions after the first.
fn other_loops(function: &Function) -> String {
    function
        .paces(0)
        .skip(1)
        .filter_map(|(name, pace)| Some(format!("; {name} {}", pace?.cycles)))
        .collect()
}
