//! Offsets, inversions and tables: functions of one field, between two moves of bits.
//!
//! ```text
//! lo:4 hi:4 -> t[hi] t[lo]
//! inputs ─ move ─▶ arguments ─ stations ─▶ results ─ move ─▶ outputs
//!                  all hi, all lo   vlut32              interleaved
//! ```
//!
//! A `placement` says where each argument is while a `station` works on it. An inversion needs no
//! place of its own: it is a vxor before a move or after it.

mod inversion;
mod placement;
mod station;

use std::sync::Arc;

use indexmap::IndexSet;
use itertools::{Itertools, iproduct};

use super::contest::Contest;
use crate::machine::cost::Cost;
use crate::selector::plan::{Plan, Traffic};
use crate::selector::search::Candidate;
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bits::{Bit, Octets, VECTOR_BITS};
use crate::shuffle::bytes::{Byte, MAX_LANES};
use crate::shuffle::conversion::Block;
use placement::Placement;

/// So many ways through the moves so far are carried on.
const WAYS: usize = 4;

/// A plan in the making, and its vectors so far: the inputs, then each round's arguments and results.
type Way = (ResultStack, Vec<OpRef>);

pub fn plans(contest: &mut Contest, inputs: usize, block: &Block) -> Vec<Candidate> {
    if block.applications.is_empty() {
        return inversion::plans(contest, inputs, &block.wants);
    }
    let mut candidates = Vec::new();
    for placement in Placement::ALL {
        let plans = placed(contest, inputs, block.clone(), placement).into_iter().flatten();
        let strategy = placement.name();
        candidates.extend(plans.map(|plan| Candidate { strategy, plan: Arc::new(plan) }));
    }
    candidates
}

/// It takes more than one round only where a sum waits for a carry.
fn placed(
    contest: &mut Contest,
    inputs: usize,
    mut block: Block,
    placement: Placement,
) -> Option<Vec<Plan>> {
    let machine = contest.machine;
    let mut ways = vec![(ResultStack::new(machine), (0..inputs).map(OpRef::input).collect_vec())];
    let mut is_done = vec![false; block.applications.len()];
    while is_done.contains(&false) {
        let stations = placement.round(&mut block, &mut is_done, ways.first()?.1.len(), machine)?;
        let arguments = stations.iter().map(|station| *station.arguments).collect_vec();
        let moved = moved(contest, &ways, &arguments)?.into_iter().take(WAYS);
        let applied = |((mut stack, mut vectors), arguments): (Way, Vec<OpRef>)| {
            for (station, argument) in stations.iter().zip(arguments) {
                vectors.push(argument);
                vectors.extend(station.push(&mut stack, argument));
            }
            (stack, vectors)
        };
        ways = moved.map(applied).collect();
    }
    let finished = moved(contest, &ways, &block.wants)?.into_iter();
    Some(finished.filter_map(|((stack, _), outputs)| Plan::new(stack, outputs)).collect())
}

/// Each of the `ways` with each good move to `wants`, and where those are. `None` if they read too many vectors.
fn moved(contest: &mut Contest, ways: &[Way], wants: &[Octets]) -> Option<Vec<(Way, Vec<OpRef>)>> {
    let read =
        wants.iter().flatten().flat_map(|octet| octet.sources()).map(|byte| byte / MAX_LANES);
    let read: IndexSet<usize> = read.dedup().sorted().collect();
    (read.len() <= Byte::MAX_SOURCES).then_some(())?;
    let renamed = |bit: usize| {
        let source = read.get_index_of(&(bit / VECTOR_BITS));
        source.map_or(Bit::ANY, |source| Bit::of(source * VECTOR_BITS + bit % VECTOR_BITS))
    };
    let wants = wants.iter().map(|want| want.map(|octet| octet.relocated(renamed))).collect_vec();
    let candidates = inversion::plans(contest, read.len(), &wants);
    let spliced = |(way, candidate): (&Way, &Candidate)| {
        let (mut way, sources) = (way.clone(), read.iter().map(|&at| way.1[at]).collect_vec());
        let outputs = way.0.splice(&candidate.plan.graph, &sources);
        (way, outputs)
    };
    Some(iproduct!(ways, leaders(&candidates)).map(spliced).collect())
}

/// Those with the fewest ops, the quickest loop, and the most of the permute unit left for look-ups.
pub fn leaders(candidates: &[Candidate]) -> Vec<&Candidate> {
    let measures: [fn(&Plan) -> u32; 3] =
        [|plan| plan.estimate.ops, |plan| plan.pace(Traffic::default()), |plan| plan.units.permute];
    let best = |measure: fn(&Plan) -> u32| {
        let rank = |plan: &Plan| {
            let Cost { ops, nonresident_constants, setup, .. } = plan.estimate;
            (measure(plan), ops, nonresident_constants, setup)
        };
        candidates.iter().position_min_by_key(|candidate| rank(&candidate.plan))
    };
    measures.into_iter().filter_map(best).unique().map(|at| &candidates[at]).collect()
}
