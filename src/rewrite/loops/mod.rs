//! Lifts the loops that are conversions: each gets a stream to call.
//!
//! ```text
//! for (x = 0; x < n; x++)       ─ trip ─▶  stores %d + t  =  loads %s + 4t + 3  ─ notation ─▶  _:24 a -> a
//!     d[x] = s[4 * x + 3];
//! ```

mod call;
mod find;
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
use super::target;
use crate::error::Result;
use crate::machine::Arch;
use crate::options::Options;
use crate::readers::ir::{Function, Graph, Module, Types};
use find::Loop;
use streams::{Streams, Target};
use worth::Vectors;

/// The first half of [`rewrite`](super::rewrite). If LLVM is yet to vectorise the module, `preview` is
/// what it would make of it; otherwise it is empty.
pub fn lift(
    module: &Module,
    preview: &Module,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Result<Rewritten> {
    let previews: FxHashMap<_, _> = preview.functions.iter().map(|one| (one.name, one)).collect();
    let types = Types::new(module.text, &module.definitions);
    let (mut streams, mut edits, mut reports) =
        (Streams::new(module, options), Vec::new(), Vec::new());
    for (function, (arch, len)) in functions(module, vector_bytes, options) {
        let target = Target { arch, len, section: function.attributes.section };
        let Some(tokens) = function.tokens(module.text) else { continue };
        let graph = Graph::of(module.text, &tokens);
        let vectors = previews
            .get(function.name)
            .map_or(Vectors::None, |later| Vectors::of(later, preview.text, len));
        let is_left_to_llvm = |one: &Loop| {
            worth::is_spoken_for(one, &graph, module)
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
    edits.extend(streams.definitions().map(|text| (module.text.len()..module.text.len(), text)));
    Ok(Rewritten { module: edits::applied(module, edits), reports })
}

/// Whether a loop could perhaps have been lifted, before LLVM vectorised and unrolled the module.
#[cfg(feature = "internals")]
pub fn is_hopeful(module: &Module, options: &Options) -> bool {
    let (types, is_vectorised) = (
        Types::new(module.text, &module.definitions),
        module.text.contains("llvm.loop.isvectorized"),
    );
    let has_a_candidate = |function: &Function| {
        let tokens = function.tokens(module.text).unwrap_or_default();
        candidates(&Graph::of(module.text, &tokens), &types).next().is_some()
    };
    functions(module, None, options).any(|(function, _)| is_vectorised || has_a_candidate(function))
}

/// Those whose loops may be lifted, each with its architecture and vector length.
fn functions<'a, 'b>(
    module: &'b Module<'a>,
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
    let open = module.functions.iter().filter(is_open);
    open.filter_map(move |one| Some((one, target::of(one, module, vector_bytes, options).ok()?)))
}

fn candidates<'a, 'b, 'c>(
    graph: &'c Graph<'a, 'b>,
    types: &'c Types<'a, 'c>,
) -> impl Iterator<Item = Loop<'a, 'b, 'c>> {
    let headers = (0..graph.blocks.len()).filter(|_| graph.has_all_edges);
    let loops = headers.filter_map(|header| find::at(header, graph, types));
    loops.filter(|one| worth::most_records(one, graph) > 0)
}
