//! The part of a plan in which no byte changes lane: vmux trees, or a network of vswaps.

use itertools::Itertools;

use crate::selector::route::crossbar::{self, Choices, Network};
use crate::selector::stack::{OpRef, ResultStack};
use crate::selector::strategy::{Attempt, OrStop, Outcome};
use crate::shuffle::bytes::{self, Byte, LaneSet, MAX_LANES, Predicate, Vector};

/// Offers the whole goal, if all its bytes are in place.
pub fn offer(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    let in_place = |want: &Vector| bytes::demands(want).all(|(lane, _, from)| from == lane);
    goal.wants.iter().all(in_place).then_some(()).or_stop()?;
    let mut draft = attempt.draft(0)?;
    let outputs =
        push_with_constants(&mut draft.stack, attempt.inputs, &goal.wants, |_, source| source);
    draft.offer(outputs)
}

/// Gives each want its constants, and each other byte from the wire `wire_of(output, source)`.
pub fn push_with_constants(
    stack: &mut ResultStack,
    wires: &[OpRef],
    wants: &[Vector],
    wire_of: impl Fn(usize, usize) -> usize,
) -> Vec<OpRef> {
    let choices = |(output, want): (usize, &Vector)| {
        let wire =
            |byte: Byte| byte.origin().map_or(wires.len(), |(source, _)| wire_of(output, source));
        want.map(|byte| (byte != Byte::ANY).then(|| wire(byte) as u16))
    };
    let outputs = wants.iter().enumerate().map(choices).collect_vec();
    if !wants.iter().any(|want| bytes::has(want, Byte::is_constant)) {
        return push(stack, wires, &outputs);
    }
    // Constants are on one more wire.
    let with = |stack: &mut ResultStack, constants: &Vector| {
        [wires, &[stack.constant(constants)]].concat()
    };
    if let Some(network) = shorter_network(&outputs, wires.len() + 1) {
        // In a network, no two outputs take that wire in the same lane.
        let constant_in =
            |lane: usize| wants.iter().map(|want| want[lane]).find(|byte| byte.is_constant());
        let wires =
            with(stack, &bytes::vector(MAX_LANES, |lane| constant_in(lane).unwrap_or(Byte::ANY)));
        return push_network(stack, &wires, &network);
    }
    let push_tree = |(want, choices): (&Vector, &Choices)| {
        let wires = with(stack, want);
        tree(stack, &wires, &branches(choices, wires.len())).0
    };
    wants.iter().zip(&outputs).map(push_tree).collect()
}

/// Gives each output, in each lane, the byte of the wire that it chooses.
pub fn push(stack: &mut ResultStack, wires: &[OpRef], outputs: &[Choices]) -> Vec<OpRef> {
    match shorter_network(outputs, wires.len()) {
        Some(network) => push_network(stack, wires, &network),
        None => outputs
            .iter()
            .map(|choices| tree(stack, wires, &branches(choices, wires.len())).0)
            .collect(),
    }
}

fn shorter_network(outputs: &[Choices], wires: usize) -> Option<Network> {
    let muxes_for = |choices: &Choices| branches(choices, wires).len().saturating_sub(1);
    let muxes: usize = if outputs.len() > 1 { outputs.iter().map(muxes_for).sum() } else { 0 };
    // Trees are best where each wire is joined once; a network is of use only beyond that.
    (muxes >= wires).then_some(())?;
    crossbar::network(outputs, wires).filter(|network| network.switches_in_use() < muxes)
}

fn push_network(stack: &mut ResultStack, wires: &[OpRef], network: &Network) -> Vec<OpRef> {
    let mut wires = wires.to_vec();
    wires.resize(wires.len().max(network.outputs.len()), OpRef::Undefined);
    for switch in &network.switches {
        let ([a, b], [keeps_a, keeps_b]) = (switch.wires, switch.keeps);
        [wires[a], wires[b]] =
            match keeps_a.merged(&keeps_b).filter(|_| switch.mixes() == [true; 2]) {
                Some(keeps) => stack.swap(keeps, wires[a], wires[b]),
                None => {
                    [stack.mux(keeps_a, wires[a], wires[b]), stack.mux(keeps_b, wires[b], wires[a])]
                }
            };
    }
    network.outputs.iter().map(|&wire| wires[wire]).collect()
}

/// The wires that an output takes, each with its lanes.
fn branches(choices: &Choices, wires: usize) -> Vec<(usize, LaneSet)> {
    let mut lanes = vec![LaneSet::default(); wires];
    for (lane, wire) in choices.iter().enumerate() {
        wire.inspect(|&wire| lanes[usize::from(wire)].insert(lane));
    }
    lanes.into_iter().enumerate().filter(|(_, lanes)| !lanes.is_empty()).collect()
}

fn tree(
    stack: &mut ResultStack,
    wires: &[OpRef],
    branches: &[(usize, LaneSet)],
) -> (OpRef, LaneSet) {
    match branches {
        [] => (OpRef::Undefined, LaneSet::default()),
        &[(wire, lanes)] => (wires[wire], lanes),
        _ => {
            let (left, right) = branches.split_at(branches.len().div_ceil(2));
            let ((a, on), (b, off)) = (tree(stack, wires, left), tree(stack, wires, right));
            (stack.mux(Predicate { on, off }, a, b), on | off)
        }
    }
}
