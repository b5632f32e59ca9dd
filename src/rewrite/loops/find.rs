//! Finds out whether a block is the header of a loop that converts a record in each trip.

use itertools::Itertools;

use super::memory::Record;
use super::sum::{Sum, Term};
use super::trip::Trip;
use super::value::Value;
use crate::readers::ir::{Edge, Graph, Statement, Token, Typed, Types, scalar_bits};

pub struct Loop<'a, 'b, 'c> {
    pub header: usize,
    pub entry: Edge<'a>,
    /// The one that leads back to the header.
    pub branch: Statement<'a, 'b>,
    pub counters: Vec<Counter<'a, 'b>>,
    pub condition: Condition,
    pub trip: Trip<'a, 'b, 'c>,
    pub record: Record,
}

/// A `phi` of the header.
pub struct Counter<'a, 'b> {
    name: Token<'a>,
    pub start: Typed<'a, 'b>,
    /// The word for the block that `start` comes from.
    pub source: Token<'a>,
    pub step: i64,
}

/// The loop goes round again while `counter predicate bound`.
pub struct Condition {
    /// It moves towards the bound.
    pub counter: Sum,
    pub predicate: &'static str,
    pub bound: Sum,
}

impl Condition {
    /// How far the counter can move from its first value, and still go round again; or, for `ne`, until it does not.
    pub fn distance(&self) -> Sum {
        let to_the_bound =
            self.bound.plus(-1, &self.counter.start()).times(self.counter.step().signum());
        to_the_bound.offset(-i64::from(self.predicate.ends_with('t')))
    }
}

/// Each predicate, with its opposite and the one for swapped operands.
const PREDICATES: [[&str; 3]; 10] = [
    ["eq", "ne", "eq"],
    ["ne", "eq", "ne"],
    ["ult", "uge", "ugt"],
    ["ule", "ugt", "uge"],
    ["ugt", "ule", "ult"],
    ["uge", "ult", "ule"],
    ["slt", "sge", "sgt"],
    ["sle", "sgt", "sge"],
    ["sgt", "sle", "slt"],
    ["sge", "slt", "sle"],
];

/// A first trip, from any values of the counters, shows their steps. A second one, in which they
/// are `start + step * trip`, shows the arrays.
pub fn at<'a, 'b, 'c>(
    header: usize,
    graph: &'c Graph<'a, 'b>,
    types: &'c Types<'a, 'c>,
) -> Option<Loop<'a, 'b, 'c>> {
    (graph.entries[header].len() == 2 && graph.phis(header).next().is_some()).then_some(())?;
    let (counters, latch) = counters(header, graph, types)?;

    let mut trip = Trip::new(graph, types);
    for Counter { name, start, step, .. } in &counters {
        let start = trip.operand(*start, 0)?.sum()?;
        trip.define(*name, Value::Sum(start.plus(*step, &Sum::of(start.bits, Term::Trip))))?;
    }
    let (_, branch) = trip.run(header).filter(|end| end.0 == latch)?;
    let is_an_entry = |edge: &&Edge| !trip.blocks.contains(&edge.from);
    let entry = *graph.entries[header]
        .iter()
        .find(is_an_entry)
        .filter(|edge| matches!(edge.opcode, "br" | "switch"))?;
    let condition = condition(&branch, header, graph, &mut trip)?;
    let record = trip.memory.record()?;
    record
        .inputs
        .iter()
        .chain(&record.outputs)
        .try_for_each(|array| trip.base(&array.address).map(drop))?;
    Some(Loop { header, entry, branch, counters, condition, trip, record })
}

/// Also the block that leads back to the header.
fn counters<'a, 'b>(
    header: usize,
    graph: &Graph<'a, 'b>,
    types: &Types<'a, '_>,
) -> Option<(Vec<Counter<'a, 'b>>, usize)> {
    let (mut trip, mut phis) = (Trip::new(graph, types), Vec::new());
    for phi in graph.phis(header) {
        let (name, incoming) = (phi.result?, phi.incoming()?);
        // They stand in no list, since nothing is printed of this trip.
        let bits = scalar_bits(incoming[0].0.kind).filter(|&bits| bits <= 64)?;
        let own = Sum::of(bits, Term::Opaque(usize::MAX - phis.len()));
        trip.define(name, Value::Sum(own.clone()))?;
        phis.push((name, incoming, own));
    }
    let (latch, _) = trip.run(header)?;
    let mut counters = Vec::new();
    for (name, incoming, own) in phis {
        let by_edge = incoming.into_iter().sorted_by_key(|one| graph.block(one.1) == Some(latch));
        let ((start, source), (next, _)) = by_edge.collect_tuple()?;
        let step = trip.operand(next, 0)?.sum()?.plus(-1, &own).value()?;
        counters.push(Counter { name, start, source, step });
    }
    Some((counters, latch))
}

fn condition<'a, 'b>(
    branch: &Statement<'a, 'b>,
    header: usize,
    graph: &Graph<'a, 'b>,
    trip: &mut Trip<'a, 'b, '_>,
) -> Option<Condition> {
    let [flag, _, _] = branch.parts()[..] else { return None };
    let comparison =
        graph.definitions.get(&Typed::of(flag)?.local()?).filter(|one| one.opcode == "icmp")?;
    let [[predicate, first @ ..], second] = comparison.parts()[..] else { return None };
    let related =
        |predicate: &str, how: usize| Some(PREDICATES.iter().find(|own| own[0] == predicate)?[how]);
    let leaves_if_true = graph.block(branch.targets().next()?) != Some(header);
    let predicate = related(predicate.text, usize::from(leaves_if_true))?;
    let [a, b] = trip.pair(first, second, 0)?.map(|value| value.sum());
    let (counter, predicate, bound) = match (a?, b?) {
        (a, b) if b.step() == 0 => (a, predicate, b),
        (a, b) if a.step() == 0 => (b, related(predicate, 2)?, a),
        _ => return None,
    };
    let steps = match &predicate[predicate.len() - 2..] {
        "lt" | "le" => 1..=i32::MAX,
        "gt" | "ge" => -i32::MAX..=-1,
        "ne" if counter.step() != 0 => -i32::MAX..=i32::MAX,
        _ => return None,
    };
    steps.contains(&counter.step().try_into().ok()?).then_some(Condition {
        counter,
        predicate,
        bound,
    })
}
