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

use crate::effort::Fuel;
use crate::selector::matching::passes;
use crate::selector::route::delta::{self, Direction};
use crate::selector::route::{self, Demand, benes};
use crate::selector::stack::{OpRef, ResultStack};
use crate::selector::strategy::shared::lanewise;
use crate::selector::strategy::{Attempt, Budget, OrStop, Outcome, applies};
use crate::shuffle::bytes::MAX_LANES;

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    let least_ops = |sources: usize| sources + goal.wants.len() + sources - 1;
    applies(!goal.has_constants && goal.sources + goal.wants.len() > 2)?;
    attempt.affords(least_ops(goal.sources))?;
    let size = route::widest_element(&goal.wants, goal.len);
    let (mut demands, lanes) = (route::element_demands(&goal.wants, size), goal.len / size);
    let retries = |budget: &Budget| budget.network_retries * 128 / demands.len().max(128) as u32;
    for first in Direction::BOTH {
        let middle =
            attempt.search(retries, |fuel| benes::middle_lanes(&demands, lanes, first, fuel));
        if middle
            .and_then(|middle| offer(attempt, attempt.inputs, &demands, &middle, size, first))
            .is_ok()
        {
            return Ok(());
        }
    }
    let sources = copy_sources(&mut demands, attempt.inputs);
    applies(sources.len() <= goal.links())?;
    attempt.affords(least_ops(sources.len()))?;
    let middle =
        benes::middle_lanes(&demands, lanes, Direction::Down, &mut Fuel::new(0)).or_stop()?;
    offer(attempt, &sources, &demands, &middle, size, Direction::Down)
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
    middle: &[u8],
    size: usize,
    first: Direction,
) -> Outcome {
    let outputs = attempt.goal.wants.len();

    let (mut inward, mut outward) = (vec![Vec::new(); sources.len()], vec![Vec::new(); outputs]);
    let mut choices = vec![[None; MAX_LANES]; outputs];
    for (demand, middle) in demands.iter().zip(middle.iter().map(|&lane| usize::from(lane))) {
        let (source, output) = (demand.from / MAX_LANES, demand.to / MAX_LANES);
        inward[source].push((middle, demand.from % MAX_LANES));
        outward[output].push((demand.to % MAX_LANES, middle));
        choices[output][middle * size..][..size].fill(Some(source as u16));
    }

    let mut draft = attempt.draft(0)?;
    let wires = pass_each(&mut draft.stack, sources, inward, size, first)?;
    let sorted = lanewise::push(&mut draft.stack, &wires, &choices);
    let outputs = pass_each(&mut draft.stack, &sorted, outward, size, first.opposite())?;
    draft.offer(outputs)
}

/// A pass on each of `values`, along its `(to, from)` paths of elements.
fn pass_each(
    stack: &mut ResultStack,
    values: &[OpRef],
    paths: Vec<Vec<(usize, usize)>>,
    size: usize,
    direction: Direction,
) -> Outcome<Vec<OpRef>> {
    let pass = |(&value, paths): (&OpRef, Vec<_>)| {
        let control = delta::element_control(paths.into_iter(), size, direction).or_stop()?;
        Ok(passes::push(stack, value, &[(direction, control)]))
    };
    values.iter().zip(paths).map(pass).collect()
}
