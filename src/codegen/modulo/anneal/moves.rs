//! Mends a timetable by focused Metropolis search: a task with a fault moves at random, and the move
//! is kept if it mends more than it breaks, and now and then even if not.

use arrayvec::ArrayVec;
use fastrand::Rng;

use super::problem::Link;
use super::timetable::Timetable;
use crate::codegen::modulo::body::{PerTask, TaskId};
use crate::effort::Fuel;

/// For each so many faults that a move adds, it is half as likely to be kept.
const HEAT: f32 = 0.15;
/// A register that is missing in one row counts for so much of a clash.
const WEIGHT_OF_A_SHORTAGE: f32 = 0.3;
/// The search gives up after so many moves without progress, and so many more for each task.
const PATIENCE: [usize; 2] = [2_500, 8];
/// With no more faults than these, it is so many times as patient.
const NEARLY_THERE: (f32, usize) = (2.0, 3);
/// The chances that a neighbour moves instead, that a task leaves its company, and that one from the
/// other row moves the other way.
const FOR_A_NEIGHBOUR: f32 = 0.4;
const ALONE: f32 = 0.25;
const SWAP: f32 = 0.5;
/// How far a move may go; each is as likely.
const REACHES: [i32; 8] = [1, 1, 1, 1, 3, 3, 3, 8];

/// Tasks, each with the packets by which it is delayed.
type Move = ArrayVec<(TaskId, i32), 16>;

/// The tasks that may have faults.
struct Suspects {
    list: Vec<TaskId>,
    is_listed: PerTask<bool>,
}

impl Suspects {
    fn add(&mut self, task: TaskId) {
        if !std::mem::replace(&mut self.is_listed[task], true) {
            self.list.push(task);
        }
    }

    fn add_around(&mut self, task: TaskId, table: &Timetable) {
        table.tasks_at(table.time(task)).iter().for_each(|&other| self.add(other));
        for link in &table.problem.node(task).links {
            self.add(link.earlier);
            self.add(link.later);
        }
    }

    /// One that has a fault. Those that turn out to have none are dropped.
    fn pick(&mut self, table: &Timetable, random: &mut Rng) -> Option<TaskId> {
        while !self.list.is_empty() {
            let at = random.usize(..self.list.len());
            if table.is_troubled(self.list[at]) {
                return Some(self.list[at]);
            }
            self.is_listed[self.list.swap_remove(at)] = false;
        }
        None
    }
}

/// Whether no fault is left. No time reaches `horizon`.
pub fn mend(table: &mut Timetable, horizon: i32, fuel: &mut Fuel, random: &mut Rng) -> bool {
    let tasks = table.times.len();
    let patience = |faults: f32| {
        (PATIENCE[0] + PATIENCE[1] * tasks)
            * if faults <= NEARLY_THERE.0 { NEARLY_THERE.1 } else { 1 }
    };
    let mut suspects = Suspects { list: Vec::new(), is_listed: vec![false; tasks].into() };
    let (mut fewest, mut idle) = (faults(table), 0);
    while fewest > 0.0 && idle < patience(fewest) && fuel.spend(1).is_some() {
        idle += 1;
        // A move can crowd a life that is no neighbour of it.
        if idle % tasks == 0 || suspects.list.is_empty() {
            table.problem.body.tasks.keys().for_each(|task| suspects.add(task));
        }
        let Some(task) = suspects.pick(table, random) else { continue };
        let chosen = random_move(table, task, random);
        let most = faults(table) + HEAT * random.u32(..).trailing_zeros() as f32;
        let stays_within =
            |&(task, by): &(TaskId, i32)| (0..horizon).contains(&(table.time(task) + by));
        if chosen.iter().all(stays_within) && make(table, &chosen, most) {
            chosen.iter().for_each(|&(task, _)| suspects.add_around(task, table));
        }
        if faults(table) < fewest {
            (fewest, idle) = (faults(table), 0);
        }
    }
    fewest == 0.0
}

fn faults(table: &Timetable) -> f32 {
    table.clashes as f32 + WEIGHT_OF_A_SHORTAGE * table.shortage as f32
}

/// Makes a move, unless it leaves more faults than `most`. The cheapest tests come first.
fn make(table: &mut Timetable, chosen: &Move, most: f32) -> bool {
    if table.least_clashes_after(chosen) as f32 > most {
        return false;
    }
    chosen.iter().for_each(|&(task, by)| table.shift(task, by));
    let followed = if table.clashes as f32 <= most { &chosen[..] } else { &[] };
    followed.iter().for_each(|&(task, _)| table.follow_lives(task));
    let is_kept = faults(table) <= most;
    if !is_kept {
        chosen.iter().for_each(|&(task, by)| table.shift(task, -by));
        followed.iter().for_each(|&(task, _)| table.follow_lives(task));
    }
    is_kept
}

fn random_move(table: &Timetable, mut task: TaskId, random: &mut Rng) -> Move {
    while random.f32() < FOR_A_NEIGHBOUR {
        task = neighbour(table, task, random);
    }
    let reach = REACHES[random.usize(..REACHES.len())];
    let (by, mut chosen) =
        (random.i32(1..=reach) * if random.bool() { 1 } else { -1 }, Move::new());
    add(&mut chosen, table, task, by, random.f32() >= ALONE);
    if random.f32() < SWAP
        && let Some(&other) = random.choice(table.tasks_at((table.time(task) + by).max(0)))
    {
        add(&mut chosen, table, other, -by, random.f32() >= ALONE);
    }
    chosen
}

/// One that depends on `task` or the other way round, or one in a row nearby.
fn neighbour(table: &Timetable, task: TaskId, random: &mut Rng) -> TaskId {
    let (links, time) = (&table.problem.node(task).links, table.time(task) + random.i32(-3..=3));
    let other_end = |link: &Link| if link.earlier == task { link.later } else { link.earlier };
    match random.bool() {
        true => random.choice(links).map_or(task, other_end),
        false => random.choice(table.tasks_at(time.max(0))).map_or(task, |&other| other),
    }
}

/// Adds `task`, and if it goes `in_company` those that share its packet or serve it.
fn add(chosen: &mut Move, table: &Timetable, task: TaskId, by: i32, in_company: bool) {
    if chosen.iter().any(|&(other, _)| other == task) || chosen.try_push((task, by)).is_err() {
        return;
    }
    if in_company {
        let node = table.problem.node(task);
        let beside = node.partners.iter().filter(|&&other| table.time(other) == table.time(task));
        beside.chain(&node.servants).for_each(|&other| add(chosen, table, other, by, true));
    }
}
