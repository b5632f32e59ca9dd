//! A pass has spare lanes, and where they go can serve another part of the mask.
//!
//! To merge a small field, the *guest*, into records: each output is one pass over its *host* bytes,
//! which stay in the lanes that they have when packed. Completed to a permutation, that pass fills
//! the guest's places from the lanes that the hosts leave empty. Those gaps differ from output to
//! output, so one vector can hold the guests of all, and a chain of vswaps deals them out.
//!
//! ```text
//! a0 a1 a2 s0 | a3 b0 b1 s1 | b2 b3 c0 s2 | c1 c2 c3 s3   =   a pass over each of
//! a0 a1 a2 s0 | b0 b1 s1 a3 | c0 s2 b2 b3 | s3 c1 c2 c3,   which are 3 vswaps of a, b, c and s3 s2 s1 s0
//! ```
//!
//! Constants are a guest that needs no arranging. A split is the same backwards.

use itertools::Itertools;

use crate::selector::goal::Goal;
use crate::selector::goal::records::{self, Records};
use crate::selector::matching::passes::{self, Pass};
use crate::selector::route::delta::{self, Direction};
use crate::selector::strategy::{Attempt, OrStop, Outcome, Stop, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, LaneSet, MAX_LANES, Vector};

pub fn run(attempt: &Attempt) -> Outcome {
    let goal = attempt.goal;
    applies(goal.sources > 1 && goal.wants.len() > 1)?;
    attempt.affords(goal.sources.min(goal.wants.len()) + goal.sources - 1)?;
    let mut fan_outs = vec![0; goal.sources];
    goal.reads.iter().flatten().for_each(|&source| fan_outs[source] += 1);
    let fan_ins = goal.reads.iter().map(Vec::len).collect_vec();

    let only_constants = goal.has_constants.then(|| vec![false; goal.sources]);
    let mut outcomes = Vec::new();
    for guests in only_constants.into_iter().chain(busiest(&fan_outs)) {
        let records = goal.wants.iter().map(|want| merged_records(want, &guests)).collect();
        outcomes
            .extend(readings(records, goal.len).map(|records| merge(attempt, &guests, &records)));
    }
    if let Some(guests) = busiest(&fan_ins) {
        let records = split_records(goal, &guests);
        outcomes.extend(readings(records, goal.len).map(|records| split(attempt, &records)));
    }
    Err(if outcomes.contains(&Err(Stop::CannotWin)) { Stop::CannotWin } else { Stop::DoesNotApply })
}

/// A guest has to do with more vectors than any host: packed records touch at most two each.
fn busiest(links: &[usize]) -> Option<Vec<bool>> {
    let guests = links.iter().map(|&count| count > 2).collect_vec();
    (guests.contains(&true) && guests.contains(&false)).then_some(guests)
}

/// Each output as records, with the hosts as their packed fields. `guests` are sources.
fn merged_records(want: &Vector, guests: &[bool]) -> Records {
    let hosts = bytes::demands(want).filter(|&(_, source, _)| !guests[source]);
    let packed = hosts.map(|(to, _, from)| (to, from)).collect_vec();
    let cares = bytes::lanes_where(want, |byte| byte != Byte::ANY);
    Records { others: cares - packed.iter().map(|&(lane, _)| lane).collect(), packed }
}

/// The same for each source. `guests` are outputs.
fn split_records(goal: &Goal, guests: &[bool]) -> Vec<Records> {
    let mut sources = vec![Records::default(); goal.sources];
    for (want, &is_guest) in goal.wants.iter().zip(guests) {
        for (to, source, from) in bytes::demands(want) {
            if is_guest {
                sources[source].others.insert(from);
            } else {
                sources[source].packed.push((from, to));
            }
        }
    }
    sources.iter_mut().for_each(|source| source.packed.sort_unstable());
    sources
}

/// The gaps of different passes keep apart only if each pass is that of whole records.
fn readings(records: Vec<Records>, len: usize) -> impl Iterator<Item = Vec<Records>> {
    let whole = records::completed(&records, len).filter(|whole| *whole != records);
    whole.into_iter().chain([records])
}

/// A direction in which one pass carries `paths` and loses nothing, and where each lane comes from.
fn completed(
    attempt: &Attempt,
    paths: impl Iterator<Item = (usize, usize)> + Clone,
    first: Direction,
) -> Outcome<(Direction, [u8; MAX_LANES])> {
    let mut directions = [first, first.opposite()]
        .into_iter()
        .filter(|&way| attempt.context.machine.has(passes::op(way)));
    directions
        .find_map(|way| Some((way, delta::permutation(paths.clone(), way, attempt.goal.len)?)))
        .or_stop()
}

/// The pass that serves the `needed` lanes only, which leaves the rest of its control free.
fn pass(direction: Direction, from: &[u8], needed: impl Iterator<Item = usize>) -> Outcome<Pass> {
    Ok((direction, delta::control(needed.map(|to| (to, from[to].into())), direction).or_stop()?))
}

/// Takes a pass off the back of each output. `guests` are sources.
fn merge(attempt: &Attempt, guests: &[bool], records: &[Records]) -> Outcome {
    let goal = attempt.goal;
    let (mut wants, mut last_passes) = (Vec::new(), Vec::new());
    // The gaps that each guest has been given; the constants' last.
    let mut gaps = vec![LaneSet::default(); goal.sources + 1];
    for (want, records) in goal.wants.iter().zip(records) {
        let (direction, from) =
            completed(attempt, records.packed.iter().copied(), Direction::Down)?;
        let (mut before, needed) = (ANY_VECTOR, bytes::lanes_where(want, |byte| byte != Byte::ANY));
        for (to, lane) in needed.iter().map(|to| (to, usize::from(from[to]))) {
            before[lane] = want[to];
            let source = want[to].origin().map_or(goal.sources, |(source, _)| source);
            if guests.get(source) != Some(&false) {
                applies(!gaps[source].contains(lane))?;
                gaps[source].insert(lane);
            }
        }
        wants.push(before);
        last_passes.push(pass(direction, &from, needed.iter())?);
    }
    applies(wants != goal.wants)?;
    let mut draft =
        attempt.draft(last_passes.iter().filter(|pass| passes::moves_anything(pass)).count())?;
    let values = draft.solve(attempt.inputs, &wants)?;
    let outputs = values
        .into_iter()
        .zip(last_passes)
        .map(|(value, pass)| passes::push(&mut draft.stack, value, &[pass]))
        .collect();
    draft.offer(outputs)
}

/// Takes a pass off the front of each source.
fn split(attempt: &Attempt, records: &[Records]) -> Outcome {
    let goal = attempt.goal;
    let (mut first_passes, mut places) = (Vec::new(), Vec::new());
    for (source, records) in records.iter().enumerate() {
        let paths = records.packed.iter().map(|&(from, to)| (to, from));
        let (direction, from) = completed(attempt, paths, Direction::Up)?;
        let (read, mut place) = (goal.lanes_read(source), [0; MAX_LANES]);
        (0..goal.len).for_each(|to| place[usize::from(from[to])] = to);
        first_passes.push(pass(direction, &from, read.iter().map(|lane| place[lane]))?);
        places.push(place);
    }
    let moved = |want: &Vector| {
        bytes::relocated(want, |source, from| Byte::of(source, places[source][from]))
    };
    let wants = goal.wants.iter().map(moved).collect_vec();
    let has_own_lanes = |want: &Vector| bytes::demands(want).map(|(_, _, from)| from).all_unique();
    applies(wants != goal.wants && wants.iter().all(has_own_lanes))?;
    let mut draft =
        attempt.draft(first_passes.iter().filter(|pass| passes::moves_anything(pass)).count())?;
    let sources = attempt
        .inputs
        .iter()
        .zip(first_passes)
        .map(|(&input, pass)| passes::push(&mut draft.stack, input, &[pass]))
        .collect_vec();
    let outputs = draft.solve(&sources, &wants)?;
    draft.offer(outputs)
}
