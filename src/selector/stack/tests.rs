//! Tests of the stack, and what the tests of other layers share.

use super::*;
use crate::Options;
use crate::check::symbolic_inputs;
use crate::selector::goal::Numbering;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::sequence::Sequence;
use crate::shuffle::bytes::{self, Byte, LaneSet};

pub const A: OpRef = OpRef::Input(0);
pub const B: OpRef = OpRef::Input(1);
pub const INPUTS: usize = 4;

pub fn new_stack() -> ResultStack {
    ResultStack::new(Options::new().machine(128).unwrap())
}

pub fn sequence(graph: &Graph) -> Sequence {
    let numbering =
        Numbering { sources: (0..INPUTS).collect(), outputs: (0..graph.outputs.len()).collect() };
    materialize(graph, &numbering, INPUTS, Order::Frugal, Forms::Computed)
}

/// What the outputs hold, for inputs whose bytes are their own names.
pub fn run(graph: &Graph) -> Vec<Vector> {
    let (sequence, inputs) = (sequence(graph), symbolic_inputs(INPUTS, 128));
    let trace = sequence.run(&inputs);
    sequence.outputs.iter().map(|&output| *trace.vector(output)).collect()
}

pub fn predicate(is_on: impl Fn(usize) -> bool) -> Predicate {
    Predicate { on: LaneSet::from_fn(&is_on), off: LaneSet::from_fn(|lane| !is_on(lane)) }
}

#[test]
fn equal_nodes_merge_and_dead_ones_do_not_count() {
    let mut stack = new_stack();
    let [first, again, dead] = [5, 5, 9].map(|offset| stack.align(B, A, offset));
    assert!(first == again && first != dead);
    let graph = Graph::new(stack, vec![first]);
    assert_eq!(graph.live_nodes().count(), 1);
    assert_eq!(
        run(&graph),
        [bytes::vector(128, |lane| Byte::of((lane + 5) / 128, (lane + 5) % 128))]
    );
}

#[test]
fn an_instruction_on_constants_is_a_constant() {
    let mut stack = new_stack();
    let ramp = stack.constant(&bytes::vector(128, |lane| Byte::known(lane as u8)));
    let halves = stack.push_pair(Op::ShuffPair, &[OpRef::Zero, ramp, OpRef::Scalar(-1)]);
    assert_eq!(stack.len(), 0);
    let widened = |start: usize| {
        bytes::vector(128, |lane| {
            Byte::known(if lane % 2 == 0 { (start + lane / 2) as u8 } else { 0 })
        })
    };
    assert_eq!(run(&Graph::new(stack, halves.into())), [widened(0), widened(64)]);
}

#[test]
fn every_spelling_of_a_choice_gives_the_same_bytes() {
    let choices =
        [predicate(|lane| lane < 9), predicate(|lane| lane >= 9), predicate(|lane| lane % 3 == 0)];
    let bans: [&[Op]; 3] = [&[], &[Op::Mux], &[Op::And, Op::Or, Op::KeepWhere, Op::KeepUnless]];
    for (select, banned, fill) in itertools::iproduct!(choices, bans, [0, 7, 0xff]) {
        let mut stack = new_stack();
        stack.machine.ops = stack.machine.ops.filter(|op| !banned.contains(&op));
        let constant = stack.constant(&[Byte::known(fill); 128]);
        let outputs = vec![stack.mux(select, A, constant), stack.mux(select, constant, A)];
        let graph = Graph::new(stack, outputs);
        let expected = |own: LaneSet| {
            bytes::vector(128, |lane| {
                if own.contains(lane) { Byte::of(0, lane) } else { Byte::known(fill) }
            })
        };
        assert_eq!(run(&graph), [expected(select.on), expected(select.off)]);
        assert!(graph.live_nodes().all(|(_, node)| !banned.contains(&node.op)));
    }
}

#[test]
fn a_spliced_graph_reads_the_sources_that_it_is_given() {
    let mut inner = new_stack();
    let packed = inner.push(Op::PackEvenB, &[B, A]);
    let (inner, mut outer) = (Graph::new(inner, vec![packed]), new_stack());
    let outputs = outer.splice(&inner, &[OpRef::Input(3), OpRef::Zero]);
    let expected =
        bytes::vector(128, |lane| if lane < 64 { Byte::of(3, 2 * lane) } else { Byte::ZERO });
    assert_eq!(run(&Graph::new(outer, outputs)), [expected]);
}
