//! The part of a plan in which no byte changes lane: vmux trees, or a network of vswaps.

use itertools::Itertools;

use crate::bytes::{Byte, LaneSet, Predicate, Vector};
use crate::route::crossbar::{self, Choices, Network};
use crate::stack::{OpRef, ResultStack};

/// The choices of a want whose bytes are all in place. Zeros take the wire after the `sources`.
pub fn choices(want: &Vector, sources: usize) -> Option<Choices> {
    let mut choices = [None; 128];
    for (lane, byte) in want.iter().enumerate().filter(|(_, byte)| **byte != Byte::ANY) {
        let (wire, from) = byte.origin().unwrap_or((sources, lane));
        choices[lane] = Some(Some(wire as u16).filter(|_| from == lane)?);
    }
    Some(choices)
}

/// Gives each output, in each lane, the byte of the wire that it chooses.
pub fn push(stack: &mut ResultStack, wires: &[OpRef], outputs: &[Choices]) -> Vec<OpRef> {
    let branches = outputs.iter().map(|choices| branches(choices, wires.len())).collect_vec();
    let muxes: usize = branches.iter().map(|branches| branches.len().saturating_sub(1)).sum();
    // Trees are best where each wire is joined once; a network is of use only beyond that.
    let network = (outputs.len() > 1 && muxes >= wires.len())
        .then(|| crossbar::network(outputs, wires.len()));
    match network.flatten().filter(|network| switches_in_use(network) < muxes) {
        Some(network) => {
            let mut wires = wires.to_vec();
            wires.resize(wires.len().max(outputs.len()), OpRef::Undefined);
            for switch in &network.switches {
                let ([a, b], [keeps_a, keeps_b]) = (switch.wires, switch.keeps);
                [wires[a], wires[b]] =
                    match keeps_a.merged(&keeps_b).filter(|_| mixes(keeps_a) && mixes(keeps_b)) {
                        Some(keeps) => stack.swap(keeps, wires[a], wires[b]),
                        None => [
                            stack.mux(keeps_a, wires[a], wires[b]),
                            stack.mux(keeps_b, wires[b], wires[a]),
                        ],
                    };
            }
            network.outputs.iter().map(|&wire| wires[wire]).collect()
        }
        None => branches.iter().map(|branches| tree(stack, wires, branches).0).collect(),
    }
}

fn mixes(select: Predicate) -> bool {
    !select.on.is_empty() && !select.off.is_empty()
}

fn switches_in_use(network: &Network) -> usize {
    network.switches.iter().filter(|switch| switch.keeps.into_iter().any(mixes)).count()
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

/// The lane-wise goal of an attempt, offered whole.
pub fn offer(attempt: &super::Attempt) -> Option<()> {
    let goal = attempt.goal;
    let outputs: Vec<Choices> =
        goal.wants.iter().map(|want| choices(want, goal.sources)).collect::<Option<_>>()?;
    let wires =
        attempt.inputs.iter().copied().chain(goal.has_zeros.then_some(OpRef::Zero)).collect_vec();
    let mut draft = attempt.draft(0)?;
    let outputs = push(&mut draft.stack, &wires, &outputs);
    draft.offer(outputs)
}
