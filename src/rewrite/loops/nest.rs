//! All that is known of a nest that could be lifted.

use std::sync::Arc;

use itertools::Itertools;

use super::body::Body;
use super::guard::{self, Guard};
use super::job::{self, Call};
use super::obstacle::{Attempt, Obstacle};
use super::record::{self, Given, Record};
use super::space::{PAGE_BYTES, Space};
use super::trace::{self, Exit, Id, Node, Sum, Trace};
use crate::readers::ir::{Edge, Instruction, Local, Loop};
use crate::shuffle::formula::Operator;
use crate::shuffle::job::Job;

/// Keeps the bytes along an axis, and the sums of them, within an `i32`.
const MOST_BYTES: u64 = 1 << 30;
/// No call pays for fewer.
pub const FEWEST_BYTES: u64 = 32;

pub struct Nest<'a, 'b> {
    pub root: &'b Loop,
    pub entry: Edge<'a>,
    pub exit: Exit,
    pub trace: Trace,
    pub record: Record,
    pub space: Space,
    pub job: Job,
    /// For each of the job's parameters.
    pub arguments: Vec<Id>,
    /// That the trace holds, and that no count is past a limit. These come before the guard's tests.
    pub conditions: Vec<Id>,
    pub guard: Guard,
    /// The scalars that are used after it, with their last values.
    pub results: Vec<(Local, Id)>,
    /// Of all its loops together.
    pub most_trips: u64,
}

/// One way to see a nest.
struct Reading {
    trace: Trace,
    record: Record,
    space: Space,
    call: Call,
}

impl<'a, 'b> Nest<'a, 'b> {
    pub fn of(root: &'b Loop, body: &Body<'a, '_>, vector_bytes: usize) -> Attempt<Self> {
        let foreign = root.blocks.iter().sorted().flat_map(|&block| &body.scalars.blocks[block]);
        if let Some(&Instruction::Foreign(kind)) =
            foreign.into_iter().find(|own| matches!(own, Instruction::Foreign(_)))
        {
            return Err(Obstacle::Foreign(kind));
        }
        let exit = Exit::of(root, &body.scalars, &body.loops)?;
        let entries = body.graph.entries[root.header].iter().filter(|edge| edge.from != exit.latch);
        let entry = *entries
            .exactly_one()
            .ok()
            .filter(|edge| matches!(edge.opcode, "br" | "switch"))
            .ok_or(Obstacle::Edges)?;
        let Reading { trace, record, space, call } =
            best_reading(root, entry.from, body, vector_bytes)?;
        let values = &trace.values;

        let is_one_object = |start: &Sum, bytes: i64| {
            let global = start
                .atoms()
                .exactly_one()
                .ok()
                .filter(|&atom| start.factor_of(atom).value() == Some(1));
            let Some(Node::Outside(local)) = global.map(|atom| values.node(atom)) else {
                return false;
            };
            let size = body.module.global_bytes(body.scalars.all[local].spelling, body.types);
            start.constant >= 0 && size.is_some_and(|size| start.constant + bytes <= size.into())
        };
        let guard = guard::of(&trace, &record, &space, call.job.is_a_stream, &is_one_object);
        let Call { job, arguments } = match values.constant(guard.leaves_the_last) {
            Some(_) => call,
            None => {
                let mut fewer = space.clone();
                fewer.sizes[0] =
                    &fewer.sizes[0] - &values.sum(values.resized(guard.leaves_the_last, 32, false));
                call_for(&record, &fewer)?
            }
        };
        let given = record.arguments.keys().map(|given| match given {
            Given::Number(value) => *value,
            Given::Table { start, .. } => values.of_sum(start),
        });
        let arguments = arguments.iter().map(|own| values.of_sum(own)).chain(given).collect();

        let result = |local: Local| {
            let value = *trace
                .last
                .get(&local)
                .filter(|&&own| values.is_fixed(own) && !body.scalars.all[local].kind.is_empty())?;
            Some((local, value))
        };
        let results = body
            .used_after(root)
            .and_then(|all| all.into_iter().map(result).collect())
            .ok_or(Obstacle::LeavesAValue)?;
        let (conditions, most_trips) = conditions(&trace, &space, &job);
        let nest = Nest {
            root,
            entry,
            exit,
            trace,
            record,
            space,
            job,
            arguments,
            conditions,
            guard,
            results,
            most_trips,
        };
        if most_trips.saturating_mul(nest.trip_bytes()) < FEWEST_BYTES {
            Err(Obstacle::Short)
        } else {
            Ok(nest)
        }
    }

    pub fn innermost_latches(&self) -> &[usize] {
        &self.trace.findings.levels.last().expect("a loop").latches
    }

    pub fn why_no_call_passes(&self) -> Obstacle {
        let is_long = |given: &Given| matches!(given, Given::Table { entries, entry_bytes, .. } if (entries * entry_bytes) as i64 > PAGE_BYTES / 2);
        if self.record.arguments.keys().any(is_long) { Obstacle::Table } else { Obstacle::Overlap }
    }

    /// The points of the job that a trip of the innermost loop does.
    pub fn trip_points(&self) -> u64 {
        self.space.sizes[self.trace.findings.levels.len()..]
            .iter()
            .map(|size| size.constant as u64)
            .product()
    }

    /// On the larger side.
    pub fn trip_bytes(&self) -> u64 {
        self.trip_points() * self.job.point_bytes() as u64
    }
}

/// Also the most trips that they allow.
fn conditions(Trace { values, findings, .. }: &Trace, space: &Space, job: &Job) -> (Vec<Id>, u64) {
    let (mut conditions, mut most_trips) = (findings.assumptions.clone(), 1u64);
    let unrolled: i64 =
        space.sizes[findings.levels.len()..].iter().map(|size| size.constant).product();
    for (number, level) in findings.levels.iter().enumerate() {
        let limit = values
            .most_trips(number)
            .min(MOST_BYTES / (unrolled as u64 * job.point_bytes() as u64));
        let but_one = values.of_sum(&space.sizes[number].offset(-1));
        conditions.push(values.by(Operator::Less, but_one, limit.into()));
        most_trips = most_trips
            .saturating_mul(limit.min(record::range(values, level.trips, true).high.max(0) as u64));
    }
    (conditions, most_trips)
}

/// A stream is best, since it is the least code; and then what unrolls least.
fn best_reading(root: &Loop, entry: usize, body: &Body, vector_bytes: usize) -> Attempt<Reading> {
    let mut best = Err(Obstacle::TooLong);
    for unrolled_height in 0..=root.height {
        let trace = trace::trace(&body.scalars, &body.loops, (root, entry), unrolled_height);
        match trace.and_then(|trace| reading(trace, vector_bytes)) {
            Ok(stream) if stream.call.job.is_a_stream => return Ok(stream),
            other if best.is_err() => best = other,
            _ => {}
        }
    }
    best
}

fn reading(trace: Trace, vector_bytes: usize) -> Attempt<Reading> {
    let record = Record::of(&trace, vector_bytes)?;
    let with_its_call = |space: Space| Ok((call_for(&record, &space)?, space));
    let by_records: Attempt<_> = Space::of(&trace, &record).and_then(with_its_call);
    let (call, space) = match by_records {
        Ok((call, space)) if call.job.is_a_stream => (call, space),
        other => Space::rolled_up(&trace, &record)
            .and_then(|space| with_its_call(space).ok())
            .map_or(other, Ok)?,
    };
    Ok(Reading { trace, record, space, call })
}

fn call_for(record: &Record, space: &Space) -> Attempt<Call> {
    let pairs = space.inputs.iter().cartesian_product(&space.outputs).filter(|_| !space.is_a_copy);
    let shared = pairs
        .filter(|(input, output)| guard::works_in_place(record, input, output))
        .map(|own| own.0.record_bytes);
    job::call(space, Arc::new(record.conversion(space)?), &shared.collect_vec())
}
