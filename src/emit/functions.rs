//! Streams and tensors as whole files, in each language, with what their comments say.

use itertools::Itertools;

use super::file::File;
use super::summary;
use crate::api::{Rearrangement, Stream};
use crate::error::Result;
use crate::planner::Function;
use crate::shuffle::job::Aligned;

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
                self.file(name).c_source(command)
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
            format!(
                "cycles more, if aligned: {row}a call {}; stack bytes {}",
                self.call_cycles(),
                self.stack_bytes()
            ),
        ];
        File { name, function, block: Some(self.block()), purpose: conversion.to_string(), lines }
    }
}

impl Rearrangement {
    pub(crate) fn file<'a>(&'a self, name: &'a str) -> File<'a> {
        let (function, pattern) = (&self.function, self.pattern());
        let general = function.plan.general();
        let padding = pattern.ragged().map(|one| {
            let past = ["input reads as zero", "output is not written"][one.side];
            format!(
                "{} is the true length of its bracket; past it the {past}",
                pattern.axes[one.axis].name
            )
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
        let tile = Some(general.tile.describe())
            .filter(|text| !text.is_empty())
            .unwrap_or("one element".into());
        let lines = [
            format!("bytes {element}; any sizes; {}", terms(function)),
            format!(
                "a tile has {tile}: vectors of {} bytes, {}, strategy {}",
                function.machine.len, function.machine.arch, general.versions[0].body.strategy
            ),
            format!(
                "cycles a tile {}, floor {}{}",
                self.cycles(),
                self.floor(),
                other_loops(function)
            ),
            format!("stack bytes {}", self.stack_bytes()),
        ];
        File { name, function, block: None, purpose, lines: padding.chain(lines).collect() }
    }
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
fn other_loops(Function { plan, code, .. }: &Function) -> String {
    let names = plan.general().versions.iter().map(|version| version.scope.name()).dedup().skip(1);
    names.filter_map(|name| Some(format!("; {name} {}", code.pace(name)?.cycles))).collect()
}
