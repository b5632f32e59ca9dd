//! The timetable that annealing starts from: the tasks in their order, spread evenly.
//! So few values are live, and the faults are local.

use itertools::Itertools;

use super::problem::Problem;
use crate::backend::codegen::modulo::body::TaskId;
use crate::machine::Usage;

/// A task waits for up to so many packets for a row with room.
const LONGEST_WAIT: i32 = 3;

/// They are spread over `span` packets, which may be more than the interval.
pub fn times(problem: &Problem, interval: i32, span: i32) -> Vec<i32> {
    let body = problem.body;
    let mut times = vec![None; body.tasks.len()];
    let mut rows = vec![Usage::default(); interval as usize];
    let row = |time: i32| time.rem_euclid(interval) as usize;
    let usage = |task: TaskId| problem.node(task).forwarded_usage;
    let leaders = body.task_ids().filter(|&task| body.task(task).serves.is_none()).collect_vec();
    for (number, &task) in (0..).zip(&leaders) {
        let links = problem.node(task).links.iter();
        let ready = links.filter(|link| link.later == task && link.distance == 0).filter_map(|link| {
            Some(times[link.earlier.index()]? + if link.may_forward { 0 } else { link.latency })
        });
        let earliest = ready.fold(number * span / leaders.len() as i32, i32::max);
        let family = with_servants(problem, task, 0);
        let added_excess = |time: &i32| {
            let added = |&(one, offset): &(TaskId, i32)| {
                let row = rows[row(time + offset)];
                (row + usage(one)).excess() - row.excess()
            };
            family.iter().map(added).sum::<u16>()
        };
        let time = (earliest..=earliest + LONGEST_WAIT).min_by_key(added_excess).unwrap_or(earliest);
        for (one, offset) in family {
            times[one.index()] = Some(time + offset);
            rows[row(time + offset)] = rows[row(time + offset)] + usage(one);
        }
    }
    times.into_iter().flatten().collect()
}

/// `task` at `time`, and those that make its invariants again, each just in time.
fn with_servants(problem: &Problem, task: TaskId, time: i32) -> Vec<(TaskId, i32)> {
    let servants = problem.node(task).servants.iter().flat_map(|&servant| {
        let lead = problem.body.task(servant).serves.map_or(0, |(_, lead)| lead);
        with_servants(problem, servant, time - lead)
    });
    servants.chain([(task, time)]).collect()
}
