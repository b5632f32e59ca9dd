//! The timetable that annealing starts from: the tasks in their order, as a trip would run by itself,
//! squeezed to fit. So few values are live, and the faults are local.

use fastrand::Rng;
use itertools::Itertools;

use super::problem::Problem;
use crate::codegen::modulo::Schedule;
use crate::codegen::modulo::body::{PerTask, TaskId, Times};
use crate::machine::Usage;

/// A task waits for up to so many packets for a row with room, and overtakes by up to so many.
const LONGEST_WAIT: i32 = 3;
const LONGEST_LEAD: i32 = 2;

/// The times of a trip that has the machine to itself.
pub struct Alone(Times);

impl Alone {
    pub fn new(problem: &Problem) -> Alone {
        let never_wraps = (LONGEST_WAIT + 2) * problem.nodes.len() as i32;
        Alone(in_order(problem, never_wraps, |_, latest| latest - LONGEST_LEAD))
    }

    pub fn length(&self) -> u32 {
        self.0.iter().minmax().into_option().map_or(1, |(first, last)| (last - first + 1) as u32)
    }

    /// Within about `span` packets, which may be more than the interval.
    pub fn squeezed(&self, problem: &Problem, interval: u32, span: u32) -> Times {
        let (span, length) = (span.min(self.length()) as i32, self.length() as i32);
        in_order(problem, interval as i32, |task, _| self.0[task] * span / length)
    }
}

/// The times of `schedule`, with so many of its emptier rows each merged into the next.
pub fn without_rows(schedule: &Schedule, count: usize, random: &mut Rng) -> Times {
    let interval = schedule.interval as usize;
    let mut tasks = vec![0; interval];
    schedule.times.iter().for_each(|&time| tasks[time as usize % interval] += 1);
    let crowding = |&row: &usize| tasks[row] + tasks[(row + 1) % interval] + random.usize(..3);
    let taken = (0..interval).sorted_by_cached_key(crowding).take(count).collect_vec();
    let squeezed = |&time: &i32| {
        let (stage, row) = (time as usize / interval, time as usize % interval);
        time - (stage * count + taken.iter().filter(|&&gone| gone < row).count()) as i32
    };
    schedule.times.iter().map(squeezed).collect()
}

/// `not_before` has a task, and the latest time so far.
fn in_order(problem: &Problem, interval: i32, not_before: impl Fn(TaskId, i32) -> i32) -> Times {
    let body = problem.body;
    let mut times = PerTask::from(vec![None; body.tasks.len()]);
    let mut rows = vec![Usage::default(); interval as usize];
    let row = |time: i32| time.rem_euclid(interval) as usize;
    let usage = |task: TaskId| problem.node(task).forwarded_usage;
    let mut latest = 0;
    for task in body.tasks.keys().filter(|&task| body.tasks[task].serves.is_none()) {
        let links = problem.node(task).links.iter();
        let ready =
            links.filter(|link| link.later == task && link.distance == 0).filter_map(|link| {
                Some(times[link.earlier]? + if link.may_forward { 0 } else { link.latency })
            });
        let earliest = ready.fold(not_before(task, latest), i32::max);
        let family = with_servants(problem, task, 0);
        let added_excess = |time: &i32| {
            let added = |&(one, offset): &(TaskId, i32)| {
                let row = rows[row(time + offset)];
                (row + usage(one)).excess() - row.excess()
            };
            family.iter().map(added).sum::<u16>()
        };
        let time = (earliest..=earliest + LONGEST_WAIT).min_by_key(added_excess).expect("a time");
        latest = latest.max(time);
        for (one, offset) in family {
            times[one] = Some(time + offset);
            rows[row(time + offset)] = rows[row(time + offset)] + usage(one);
        }
    }
    times.into_iter().flatten().collect()
}

/// `task` at `time`, and those that make its invariants again, each just in time.
fn with_servants(problem: &Problem, task: TaskId, time: i32) -> Vec<(TaskId, i32)> {
    let servants = problem.node(task).servants.iter().flat_map(|&servant| {
        let lead = problem.body.tasks[servant].serves.map_or(0, |(_, lead)| lead);
        with_servants(problem, servant, time - lead)
    });
    servants.chain([(task, time)]).collect()
}
