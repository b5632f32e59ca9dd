//! Whether a loop is to be lifted, and for how many records that pays.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};

use super::call::REST;
use super::find::Loop;
use super::memory::Array;
use super::sum::Term;
use crate::api::Stream;
use crate::readers::ir::{Function, Graph, Module, tokens};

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
pub fn is_spoken_for(one: &Loop, graph: &Graph, module: &Module) -> bool {
    let node = |name: &str| {
        let start = module.definitions.get(name).into_iter();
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

/// How LLVM, left to itself, would access memory in a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Vectors {
    /// It would load or store no vectors.
    None,
    Unaligned,
    /// Its loop for a [plain](super::memory::Memory::is_plain) record is then at the floor, and needs no call.
    Aligned,
}

impl Vectors {
    pub fn of(function: &Function, module: &str, len: usize) -> Vectors {
        let tokens = function.tokens(module).unwrap_or_default();
        let graph = Graph::of(module, &tokens);
        let statements = graph.statements().map(|own| own.1);
        let accesses =
            statements.filter(|one| matches!(one.opcode, "load" | "store") && one.has("<"));
        let accesses = accesses.collect_vec();
        let alignments =
            accesses.iter().map(|one| one.after("align").and_then(|bytes| bytes.parse().ok()));
        match () {
            _ if accesses.iter().map(|one| one.opcode).all_equal() => Vectors::None,
            _ if alignments.min().flatten() >= Some(len) => Vectors::Aligned,
            _ => Vectors::Unaligned,
        }
    }
}

/// The counts of records that are possible, and for which the stream is quicker than the loop.
pub struct Counts {
    /// It beats a scalar loop on these.
    pub range: RangeInclusive<u64>,
    pub vector_loop: Option<VectorLoop>,
}

/// LLVM's vector loop has no call to pay for, but leaves what fills no block to a scalar loop.
pub struct VectorLoop {
    pub block_records: u64,
    /// The stream beats it from so many records, if at all; and on fewer, if so many are left over.
    pub beaten_from: u64,
    pub least_left_over: u64,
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

pub fn counts(one: &Loop, graph: &Graph, stream: &Stream, vectors: Vectors) -> Option<Counts> {
    let block_records = stream.conversion().block_records() as u64;
    let ours = u64::from(stream.unaligned_cycles().unwrap_or(stream.cycles()));
    let once = u64::from(stream.call_cycles()) + ours + CYCLES_ROUND_THE_CALL;
    let to_beat = |theirs: u64| {
        let saved = theirs.checked_sub(ours).filter(|&saved| saved > 0);
        saved.map_or(MOST_BYTES, |saved| (once * block_records).div_ceil(saved))
    };
    let scalar = scalar_cycles(one) * block_records;
    let range = to_beat(scalar)..=most_records(one, graph);
    if range.is_empty() || 2 * scalar <= 3 * ours {
        return None;
    }
    // An unaligned access takes two cycles and the permute unit, so little else is hidden behind it.
    let accesses: usize = stream.conversion().vectors().iter().sum();
    let beaten_from = to_beat(2 * accesses as u64 + u64::from(stream.block().cost().ops));
    let vector_loop = VectorLoop { block_records, beaten_from, least_left_over: *range.start() };
    let is_a_rival = vectors != Vectors::None && beaten_from > *range.start();
    Some(Counts { range, vector_loop: is_a_rival.then_some(vector_loop) })
}

/// For a trip. A packet has four instructions, of which two may touch memory.
fn scalar_cycles(one: &Loop) -> u64 {
    one.trip.memory.accesses.len().div_ceil(2).max(one.trip.steps / 4) as u64
}
