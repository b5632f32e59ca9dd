//! Any number of vectors to any number, with no structure at all: a pass on each source, vswaps or
//! vmuxes in the middle, and an opposite pass on each output.
//!
//! ```text
//! b1 a3 a0 b2 | a2 b0 b3 a1   =   vrdelta, twice, of vswap(vdelta(a), vdelta(b))
//! ```
//!
//! Where duplicates defeat the colouring, each further use of a byte reads a copy of its source,
//! which gets a pass of its own.

use itertools::Itertools;

use crate::bytes::MAX_LANES;
use crate::matching::passes;
use crate::route::delta::{self, Direction};
use crate::route::{self, Demand, benes};
use crate::stack::OpRef;
use crate::strategy::{Attempt, lanewise};

pub fn run(attempt: &Attempt) -> Option<()> {
    let goal = attempt.goal;
    let outputs = goal.wants.len();
    let least = |sources: usize| sources + outputs + sources - 1;
    if goal.has_zeros || goal.sources + outputs == 2 || !attempt.affords(least(goal.sources)) {
        return None;
    }
    let size = route::widest_element(&goal.wants, goal.len);
    let mut demands = route::element_demands(&goal.wants, size);
    let retries = attempt.limits.effort.pick([8, 300, 3000]) * 128 / demands.len().max(128) as u32;
    let routed = |direction| offer(attempt, attempt.inputs, &demands, size, direction, retries);
    Direction::BOTH.into_iter().find_map(routed).or_else(|| {
        let sources = copy_sources(&mut demands, attempt.inputs);
        (attempt.affords(least(sources.len())) && sources.len() <= goal.links()).then_some(())?;
        offer(attempt, &sources, &demands, size, Direction::Down, 0)
    })
}

/// Points each demand at a copy of its source in which nothing else wants its element.
fn copy_sources(demands: &mut [Demand], inputs: &[OpRef]) -> Vec<OpRef> {
    let mut sources = inputs.to_vec();
    let mut copies = (0..inputs.len()).map(|source| vec![source]).collect_vec();
    let mut uses = vec![0; inputs.len() * MAX_LANES];
    for demand in demands {
        let (source, copy) = (demand.from / MAX_LANES, uses[demand.from]);
        uses[demand.from] += 1;
        if copy == copies[source].len() {
            copies[source].push(sources.len());
            sources.push(inputs[source]);
        }
        demand.from = copies[source][copy] * MAX_LANES + demand.from % MAX_LANES;
    }
    sources
}

fn offer(
    attempt: &Attempt,
    sources: &[OpRef],
    demands: &[Demand],
    size: usize,
    first: Direction,
    retries: u32,
) -> Option<()> {
    let outputs = attempt.goal.wants.len();
    let middle = benes::middle_lanes(demands, attempt.goal.len / size, first, retries)?;
    let (mut inward, mut outward) = (vec![Vec::new(); sources.len()], vec![Vec::new(); outputs]);
    let mut choices = vec![[None; MAX_LANES]; outputs];
    for (demand, middle) in demands.iter().zip(middle.into_iter().map(usize::from)) {
        let (source, output) = (demand.from / MAX_LANES, demand.to / MAX_LANES);
        inward[source].push((middle, demand.from % MAX_LANES));
        outward[output].push((demand.to % MAX_LANES, middle));
        choices[output][middle * size..][..size].fill(Some(source as u16));
    }

    let mut draft = attempt.draft(0)?;
    let pass_each =
        |stack: &mut _, values: &[OpRef], paths: Vec<Vec<(usize, usize)>>, direction| {
            let pass = |(&value, paths): (&OpRef, Vec<_>)| {
                Some(passes::push(
                    stack,
                    value,
                    &[(direction, delta::element_control(paths.into_iter(), size, direction)?)],
                ))
            };
            values.iter().zip(paths).map(pass).collect::<Option<Vec<_>>>()
        };
    let wires = pass_each(&mut draft.stack, sources, inward, first)?;
    let sorted = lanewise::push(&mut draft.stack, &wires, &choices);
    let outputs = pass_each(&mut draft.stack, &sorted, outward, first.opposite())?;
    draft.offer(outputs)
}
