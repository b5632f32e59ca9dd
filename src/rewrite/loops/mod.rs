//! Lifts the loops that are conversions: each gets a stream to call.
//!
//! ```text
//! for (x = 0; x < n; x++)       ─ trip ─▶  stores %d + t  =  loads %s + 4t + 3  ─ notation ─▶  _:24 a -> a
//!     d[x] = s[4 * x + 3];
//! ```

mod call;
mod find;
mod graph;
mod memory;
mod notation;
mod streams;
mod sum;
mod trip;
mod value;
mod worth;

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{self, first_free_number};
use super::report::{FunctionReport, Rewritten};
use super::scan::{self, Function, Outline};
use super::target;
use crate::error::Result;
use crate::machine::Arch;
use crate::options::Options;
use crate::readers::ir::Types;
use find::Loop;
use graph::Graph;
use streams::{Streams, Target};
use worth::Vectors;

/// The first half of [`rewrite`](super::rewrite). If LLVM is yet to vectorise the module, `preview` is
/// what it would make of it; otherwise it is empty.
pub fn lift(
    module: &str,
    preview: &str,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Result<Rewritten> {
    let (outline, previews) = (scan::outline(module)?, scan::outline(preview)?.functions);
    let previews: FxHashMap<_, _> = previews.iter().map(|one| (one.name, one)).collect();
    let types = Types::new(module, &outline.definitions);
    let (mut streams, mut edits, mut reports) =
        (Streams::new(&outline, options), Vec::new(), Vec::new());
    for (function, (arch, len)) in functions(&outline, vector_bytes, options) {
        let target = Target { arch, len, section: function.attributes.section };
        let Some(tokens) = function.tokens(module) else { continue };
        let Some(graph) = Graph::of(module, &tokens) else { continue };
        let vectors = previews
            .get(function.name)
            .map_or(Vectors::None, |later| Vectors::of(later, preview, len));
        let is_left_to_llvm = |one: &Loop| {
            worth::is_spoken_for(one, &graph, &outline)
                || vectors == Vectors::Aligned && one.trip.memory.is_plain(&one.record)
        };
        let mut number = first_free_number(&function.parameters, &tokens);
        let (mut report, mut lifted_blocks) = (FunctionReport::of(function), FxHashSet::default());
        // An outer loop comes before those within it.
        for one in candidates(&graph, &types).sorted_by_key(|one| Reverse(one.trip.blocks.len())) {
            if lifted_blocks.is_disjoint(&one.trip.blocks)
                && !is_left_to_llvm(&one)
                && let Some((name, stream)) = streams.of(&one.record, target)?
                && let Some(counts) = worth::counts(&one, &graph, stream, vectors)
                && let Some(own) =
                    call::edits(&one, &graph, (&name, counts), &format!("hvx{number}"))
            {
                report.lifted.push(stream.conversion().clone());
                edits.extend(own);
                streams.define(name, call::pointer_type(&one));
                lifted_blocks.extend(one.trip.blocks);
                number += 1;
            }
        }
        reports.extend((!report.lifted.is_empty()).then_some(report));
    }
    edits.extend(streams.definitions().map(|text| (module.len()..module.len(), text)));
    Ok(Rewritten { module: edits::applied(module, edits, &outline.use_list_orders), reports })
}

/// Whether a loop could perhaps have been lifted, before LLVM vectorised and unrolled the module.
#[cfg(feature = "internals")]
pub fn is_hopeful(module: &str, options: &Options) -> Result<bool> {
    let outline = scan::outline(module)?;
    let (types, is_vectorised) =
        (Types::new(module, &outline.definitions), module.contains("llvm.loop.isvectorized"));
    let has_a_candidate = |function: &Function| {
        let tokens = function.tokens(module).unwrap_or_default();
        Graph::of(module, &tokens).is_some_and(|graph| candidates(&graph, &types).next().is_some())
    };
    Ok(functions(&outline, None, options)
        .any(|(function, _)| is_vectorised || has_a_candidate(function)))
}

/// Those whose loops may be lifted, each with its architecture and vector length.
fn functions<'a, 'b>(
    outline: &'b Outline<'a>,
    vector_bytes: Option<usize>,
    options: &Options,
) -> impl Iterator<Item = (&'b Function<'a>, (Arch, usize))> {
    let is_open = move |function: &&Function| {
        // A stream may use any register.
        let reserves_one =
            function.attributes.features.is_some_and(|list| list.contains("+reserved-r"));
        options.lifts_loops
            && function.has_stores
            && !function.attributes.shuns_speed
            && !reserves_one
    };
    let open = outline.functions.iter().filter(is_open);
    open.filter_map(move |one| Some((one, target::of(one, outline, vector_bytes, options).ok()?)))
}

fn candidates<'a, 'b, 'c>(
    graph: &'c Graph<'a, 'b>,
    types: &'c Types<'a, 'c>,
) -> impl Iterator<Item = Loop<'a, 'b, 'c>> {
    let loops = (0..graph.blocks.len()).filter_map(|header| find::at(header, graph, types));
    loops.filter(|one| worth::most_records(one, graph) > 0)
}
