//! A time for every task, allowed or not, and a count of its faults that follows each move.

use std::ops::Range;

use typed_index_collections::{TiVec, ti_vec};

use super::problem::{Link, Problem};
use crate::codegen::modulo::body::{PerTask, TaskId, TemporaryId, Times};
use crate::codegen::modulo::invariants::Room;
use crate::machine::Usage;
use crate::machine::packet::Forward;

/// A temporary may live for so many intervals.
const LONGEST_LIFE: i32 = 2;

#[derive(Clone, Default)]
struct Row {
    usage: Usage,
    excess: i32,
    tasks: Vec<TaskId>,
    /// The temporaries of each bank that are live at its start.
    live: [i32; 5],
}

pub struct Timetable<'a> {
    pub problem: &'a Problem<'a>,
    pub interval: i32,
    pub times: Times,
    pub forwards: PerTask<Forward>,
    /// Packets by which dependences are too short, and what the rows hold beyond a packet.
    pub clashes: i32,
    /// Registers that are missing, summed over the rows.
    pub shortage: i32,
    room: [i32; 5],
    rows: Vec<Row>,
    lives: TiVec<TemporaryId, Range<i32>>,
}

impl<'a> Timetable<'a> {
    pub fn new(problem: &'a Problem<'a>, interval: i32, times: Times, room: &Room) -> Self {
        let mut table = Timetable {
            problem,
            interval,
            forwards: ti_vec![Forward::No; times.len()],
            times,
            clashes: 0,
            shortage: 0,
            room: room.0.map(|registers| registers as i32),
            rows: vec![Row::default(); interval as usize],
            lives: ti_vec![0..0; problem.body.temporaries.len()],
        };
        for task in problem.body.tasks.keys() {
            table.enter(task);
            let own = problem.node(task).links.iter().filter(|link| link.later == task);
            table.clashes += own.map(|link| table.shortfall(link)).sum::<i32>();
        }
        problem.body.tasks.keys().for_each(|task| table.follow_lives(task));
        table
    }

    pub fn time(&self, task: TaskId) -> i32 {
        self.times[task]
    }

    fn row(&self, time: i32) -> usize {
        // Most times are in the first two intervals, and a division is slow.
        let time = if time < self.interval { time } else { time - self.interval };
        (if time < self.interval { time } else { time % self.interval }) as usize
    }

    pub fn tasks_at(&self, time: i32) -> &[TaskId] {
        &self.rows[self.row(time)].tasks
    }

    /// Whether moving it might mend a fault.
    pub fn is_troubled(&self, task: TaskId) -> bool {
        let (node, row) = (self.problem.node(task), &self.rows[self.row(self.time(task))]);
        let is_crowded = |&id: &TemporaryId| {
            let (life, bank) = (&self.lives[id], self.problem.bank(id) as usize);
            life.len() as i32 > LONGEST_LIFE.min(self.problem.body.longest_life()) * self.interval
                || [life.start, life.end - 1]
                    .iter()
                    .any(|&time| self.rows[self.row(time)].live[bank] > self.room[bank])
        };
        row.excess > 0
            || self.shortfalls(task) > 0
            || self.shortage > 0 && node.temporaries.iter().any(is_crowded)
    }

    /// The fewest clashes that `chosen` could leave. Most moves break a dependence, which is quick to see.
    pub fn least_clashes_after(&mut self, chosen: &[(TaskId, i32)]) -> i32 {
        let mut clashes = self.clashes;
        for &(task, by) in chosen {
            clashes -= self.shortfalls(task) + self.rows[self.row(self.time(task))].excess;
            self.times[task] += by;
            clashes += self.shortfalls(task);
        }
        chosen.iter().for_each(|&(task, by)| self.times[task] -= by);
        clashes
    }

    /// Leaves `shortage` to [`Self::follow_lives`], which only a move that may be kept is worth.
    pub fn shift(&mut self, task: TaskId, by: i32) {
        self.clashes -= self.shortfalls(task);
        self.leave(task);
        self.times[task] += by;
        self.enter(task);
        self.clashes += self.shortfalls(task);
        for &partner in &self.problem.node(task).partners {
            if self.form(partner) != self.forwards[partner] {
                self.leave(partner);
                self.enter(partner);
            }
        }
    }

    /// Brings up to date the lives of the temporaries that `task` reads or writes.
    pub fn follow_lives(&mut self, task: TaskId) {
        for &id in &self.problem.node(task).temporaries {
            let (new, bank) = (self.life(id), self.problem.bank(id) as usize);
            let old = std::mem::replace(&mut self.lives[id], new.clone());
            if old == new {
                continue;
            }
            let overrun = |life: &Range<i32>| {
                (life.len() as i32
                    - LONGEST_LIFE.min(self.problem.body.longest_life()) * self.interval)
                    .max(0)
            };
            self.shortage += overrun(&new) - overrun(&old);
            for (own, other, change) in [(&old, &new, -1), (&new, &old, 1)] {
                let (before, after) =
                    (own.start..own.end.min(other.start), own.start.max(other.end)..own.end);
                before.chain(after).for_each(|time| self.count_live(time, bank, change));
            }
        }
    }

    fn count_live(&mut self, time: i32, bank: usize, change: i32) {
        let row = self.row(time);
        let (live, room) = (&mut self.rows[row].live[bank], self.room[bank]);
        self.shortage += (*live + change - room).max(0) - (*live - room).max(0);
        *live += change;
    }

    /// The packets at whose start it takes a register.
    fn life(&self, id: TemporaryId) -> Range<i32> {
        let temporary = &self.problem.body.temporaries[id];
        let (made, form) = (self.time(temporary.maker), self.forwards[temporary.maker]);
        let start = made + i32::from(form == Forward::No);
        let last = temporary.readers.iter().map(|read| self.time(read.0)).fold(made + 1, i32::max);
        start..if form == Forward::Tmp { start + 1 } else { last + 1 }
    }

    fn shortfalls(&self, task: TaskId) -> i32 {
        self.problem.node(task).links.iter().map(|link| self.shortfall(link)).sum()
    }

    fn shortfall(&self, link: &Link) -> i32 {
        let gap = self.time(link.later) - self.time(link.earlier) + link.distance * self.interval;
        match link.may_forward && gap <= 0 {
            true => -gap,
            false => (link.latency - gap).max(0),
        }
    }

    fn form(&self, task: TaskId) -> Forward {
        let node = self.problem.node(task);
        let is_beside = |&partner: &TaskId| self.time(partner) == self.time(task);
        node.forward.filter(|_| node.partners.iter().any(is_beside)).unwrap_or(Forward::No)
    }

    fn usage(&self, task: TaskId) -> Usage {
        match self.forwards[task] {
            Forward::Tmp | Forward::New => self.problem.node(task).forwarded_usage,
            Forward::No | Forward::Cur => self.problem.node(task).usage,
        }
    }

    fn enter(&mut self, task: TaskId) {
        self.forwards[task] = self.form(task);
        let row = self.row(self.time(task));
        self.rows[row].tasks.push(task);
        self.set_usage(row, self.rows[row].usage + self.usage(task));
    }

    fn leave(&mut self, task: TaskId) {
        let row = self.row(self.time(task));
        self.rows[row].tasks.retain(|&other| other != task);
        self.set_usage(row, self.rows[row].usage - self.usage(task));
    }

    fn set_usage(&mut self, row: usize, usage: Usage) {
        let (row, excess) = (&mut self.rows[row], usage.excess() as i32);
        self.clashes += excess - row.excess;
        (row.usage, row.excess) = (usage, excess);
    }
}
