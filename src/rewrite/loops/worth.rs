//! Whether a loop is to be lifted, and for how many records that pays.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};

use super::call::REST;
use super::find::Loop;
use super::graph::Graph;
use super::memory::Array;
use super::sum::Term;
use crate::api::Stream;
use crate::readers::ir::{self, tokens};
use crate::rewrite::scan::{Function, Outline};

/// No call pays for fewer bytes.
const FEWEST_BYTES: u64 = 32;
/// What the tests before the call take, and the trip after it.
const CYCLES_ROUND_THE_CALL: u64 = 30;
/// Keeps the bytes of an array, and the sums of them, within an `i32`.
const MOST_BYTES: u64 = 1 << 30;

/// The hints of a loop that LLVM has vectorised, or is told not to.
const HINTS: [(&str, &str); 3] =
    [("isvectorized", "1"), ("vectorize.width", "1"), ("vectorize.enable", "false")];

/// Whether the loop is the remainder of a vector loop or of a stream, or is to stay scalar.
pub fn is_spoken_for(one: &Loop, graph: &Graph, outline: &Outline) -> bool {
    let node = |name: &str| {
        let start = outline.definitions.get(name).into_iter();
        start
            .flat_map(|&at| {
                tokens(graph.module, at)
                    .map(|token| token.text)
                    .take_while_inclusive(|&word| word != "}")
            })
            .collect_vec()
    };
    let forbids = |hint: Vec<&str>| {
        let name =
            hint.get(2).and_then(|name| name.strip_prefix("!\"llvm.loop.")?.strip_suffix('"'));
        HINTS.iter().any(|(own, value)| name == Some(own) && hint.contains(value))
    };
    let hints = one.branch.after("!llvm.loop").map_or(Vec::new(), node);
    let label = graph.blocks[one.entry.from].label.map_or("", |label| label.text);
    hints.into_iter().map(node).any(forbids) || label.starts_with("hvx") && label.ends_with(REST)
}

/// Whether `function` has vectors in memory, and knows each of them to be aligned. LLVM's loop for a
/// [plain](super::memory::Memory::is_plain) record is then at the floor, and needs no call.
pub fn has_aligned_vectors(function: &Function, module: &str, len: usize) -> bool {
    let tokens = function.tokens(module).unwrap_or_default();
    let statements = ir::blocks(module, &tokens).into_iter().flat_map(|block| block.statements);
    let accesses = statements.filter(|one| matches!(one.opcode, "load" | "store") && one.has("<"));
    let alignments = accesses.map(|one| one.after("align").and_then(|bytes| bytes.parse().ok()));
    alignments.min().flatten() >= Some(len)
}

/// The most records that a stream could be given.
pub fn most_records(one: &Loop, graph: &Graph) -> u64 {
    let (inputs, outputs) = (&one.record.inputs, &one.record.outputs);
    let longest = inputs.iter().chain(outputs).map(Array::record_bytes).fold(1, i64::max) as u64;
    let until_they_meet = |(a, b): (&Array, &Array)| {
        let gap = b.address.start().plus(-1, &a.address.start()).value()?;
        let chaser = if (gap > 0) == (a.address.step() > 0) { a } else { b };
        let is_in_place = gap == 0 && one.record.works_in_place;
        (!is_in_place).then(|| gap.unsigned_abs() / chaser.record_bytes() as u64)
    };
    let pairs =
        iproduct!(inputs, outputs).chain(outputs.iter().array_combinations().map(|[a, b]| (a, b)));
    let limits = [MOST_BYTES / longest, one.trip.arithmetic.most_trips];
    let most = pairs.filter_map(until_they_meet).chain(most_trips(one, graph)).chain(limits).min();
    most.filter(|most| most * longest >= FEWEST_BYTES).unwrap_or(0)
}

/// The length of a loop may be a constant, or a remainder such as `n & 7`.
fn most_trips(one: &Loop, graph: &Graph) -> Option<u64> {
    let (distance, step) = (one.condition.distance(), one.condition.counter.step().unsigned_abs());
    let widest = u64::MAX >> (64 - distance.bits);
    let most_of = |(term, &factor): (&Term, &i64)| {
        let Term::Opaque(number) = *term else { return None };
        let definition = graph.definitions.get(&one.trip.opaques[number].local()?)?;
        let [_, [mask]] = definition.parts()[..] else { return None };
        let mask = mask
            .text
            .parse::<u32>()
            .ok()
            .filter(|_| matches!(definition.opcode, "and" | "urem"))?;
        (factor > 0).then_some(i128::from(factor) * i128::from(mask))
    };
    let terms: Option<i128> = distance.factors.iter().map(most_of).sum();
    let most = terms.and_then(|terms| u64::try_from(terms + i128::from(distance.constant)).ok());
    (most.unwrap_or(widest) / step).checked_add(1)
}

/// The counts of records that are possible, and for which the stream is quicker than the loop.
pub fn counts(one: &Loop, graph: &Graph, stream: &Stream) -> Option<RangeInclusive<u64>> {
    let records = stream.conversion().block_records() as u64;
    let ours = u64::from(stream.unaligned_cycles().unwrap_or(stream.cycles()));
    let theirs = scalar_cycles(one);
    let once = u64::from(stream.call_cycles()) + ours + CYCLES_ROUND_THE_CALL;
    let saved =
        (theirs * records).checked_sub(ours).filter(|&saved| 3 * saved > theirs * records)?;
    Some((once * records).div_ceil(saved)..=most_records(one, graph))
        .filter(|counts| !counts.is_empty())
}

/// For a trip. A packet has four instructions, of which two may touch memory.
fn scalar_cycles(one: &Loop) -> u64 {
    one.trip.memory.accesses.len().div_ceil(2).max(one.trip.steps / 4) as u64
}
