//! Gives each bundle a time, so that all that fall in one row of the kernel fit one packet.
//!
//! This is iterative modulo scheduling. A bundle takes the first time with room, from its earliest.
//! If no row has room it takes one by force, and those that it pushes out, or that now come too soon
//! after it, are placed again.

use std::collections::BTreeSet;
use std::ops::Add;

use fastrand::Rng;
use itertools::Itertools;
use typed_index_collections::ti_vec;

use super::body::{Body, PerTask, TaskId, Times};
use super::bundles::Bundles;
use super::invariants::Room;
use crate::machine::{Bank, Usage};

/// How often each bundle may be placed, on average.
const PLACINGS: usize = 8;
/// The banks in which few registers are left for temporaries.
const SCARCE: [Bank; 3] = [Bank::Predicate, Bank::LowScalar, Bank::Condition];

/// What tasks take of a row: also a register of each scarce bank for each temporary that they make.
#[derive(Clone, Copy, Default)]
struct Demand {
    usage: Usage,
    registers: [usize; SCARCE.len()],
}

impl Add for Demand {
    type Output = Demand;

    fn add(self, other: Demand) -> Demand {
        Demand {
            usage: self.usage + other.usage,
            registers: std::array::from_fn(|at| self.registers[at] + other.registers[at]),
        }
    }
}

#[derive(Clone, Default)]
struct Row {
    total: Demand,
    bundles: Vec<(TaskId, Demand)>,
}

#[derive(Clone, Default)]
struct Bundle {
    /// What it takes of each row, counted from its leader's.
    demands: Vec<(i32, Demand)>,
    /// Those that must come after it, and by how much.
    followers: Vec<(TaskId, i32)>,
    /// If it is placed, its time; otherwise its earliest.
    time: i32,
    is_placed: bool,
}

/// The modulo reservation table.
struct Table<'a> {
    interval: i32,
    room: &'a Room,
    rows: Vec<Row>,
    /// By their leaders.
    bundles: PerTask<Bundle>,
    /// By time alone, all the first steps of a long block come first, and their results wait.
    follows_the_plan: bool,
    /// The most urgent first.
    waiting: BTreeSet<(i32, TaskId)>,
}

/// The time of each task, from 0.
pub fn place(body: &Body, bundles: &Bundles, room: &Room, random: &mut Rng) -> Option<Times> {
    let mut table = Table::new(body, bundles, room, random.bool());
    let leaders = body.tasks.keys().filter(|&task| bundles.of[task].0 == task).collect_vec();
    leaders.iter().for_each(|&bundle| table.wait(bundle, bundles.earliest[bundle]));
    for _ in 0..=PLACINGS * leaders.len() {
        let Some((_, bundle)) = table.waiting.pop_first() else {
            table.tighten(body, bundles, &leaders);
            let times = bundles
                .of
                .iter()
                .map(|&(bundle, offset)| table.time(bundle) + offset)
                .collect_vec();
            let first = times.iter().min()?;
            return Some(times.iter().map(|time| time - first).collect());
        };
        let mut times = table.time(bundle)..table.time(bundle) + bundles.interval;
        let forced = random.i32(times.clone());
        let time = times.find(|&time| table.has_room(bundle, time)).unwrap_or(forced);
        table.make_room(bundle, time, random)?;
        table.insert(bundle, time);
        table.delay_followers(bundle);
    }
    None
}

impl<'a> Table<'a> {
    fn new(body: &Body, tied: &Bundles, room: &'a Room, follows_the_plan: bool) -> Self {
        let mut bundles: PerTask<Bundle> = ti_vec![Bundle::default(); body.tasks.len()];
        for ((task, &(bundle, offset)), &forward) in
            body.tasks.iter().zip(&tied.of).zip(&tied.forwards)
        {
            let bank = task
                .writes
                .first()
                .and_then(|place| place.temporary())
                .map(|made| body.temporaries[made].bank);
            let demand = Demand {
                usage: Usage::of(task.action, forward),
                registers: SCARCE.map(|own| usize::from(bank == Some(own))),
            };
            let (row, demands) = (offset.rem_euclid(tied.interval), &mut bundles[bundle].demands);
            match demands.iter_mut().find(|(other, _)| *other == row) {
                Some((_, total)) => *total = *total + demand,
                None => demands.push((row, demand)),
            }
        }
        tied.constraints
            .iter()
            .for_each(|one| bundles[one.earlier].followers.push((one.later, one.least)));
        let rows = vec![Row::default(); tied.interval as usize];
        Table {
            interval: tied.interval,
            room,
            rows,
            bundles,
            follows_the_plan,
            waiting: BTreeSet::new(),
        }
    }

    fn time(&self, bundle: TaskId) -> i32 {
        self.bundles[bundle].time
    }

    fn row(&self, time: i32) -> usize {
        time.rem_euclid(self.interval) as usize
    }

    fn urgency(&self, bundle: TaskId) -> (i32, TaskId) {
        (if self.follows_the_plan { 0 } else { self.time(bundle) }, bundle)
    }

    /// Has `bundle` wait to be placed, at `earliest` or later.
    fn wait(&mut self, bundle: TaskId, earliest: i32) {
        match self.bundles[bundle].is_placed {
            true => self.remove(bundle),
            false => _ = self.waiting.remove(&self.urgency(bundle)),
        }
        self.bundles[bundle].time = earliest;
        self.waiting.insert(self.urgency(bundle));
    }

    /// A row that is too full for `bundle` at `time`.
    fn full_row(&self, bundle: TaskId, time: i32) -> Option<usize> {
        self.bundles[bundle].demands.iter().find_map(|&(offset, demand)| {
            let row = self.row(time + offset);
            let Demand { usage, registers } = self.rows[row].total + demand;
            let has_registers = SCARCE
                .iter()
                .zip(registers)
                .all(|(&bank, count)| count <= self.room.0[bank as usize]);
            (!usage.fits_one_packet() || !has_registers).then_some(row)
        })
    }

    fn has_room(&self, bundle: TaskId, time: i32) -> bool {
        self.full_row(bundle, time).is_none()
    }

    /// `None` if the bundle does not fit even by itself.
    fn make_room(&mut self, bundle: TaskId, time: i32, random: &mut Rng) -> Option<()> {
        while let Some(row) = self.full_row(bundle, time) {
            let (other, _) = *random.choice(&self.rows[row].bundles)?;
            self.wait(other, self.time(other));
        }
        Some(())
    }

    fn insert(&mut self, bundle: TaskId, time: i32) {
        for &(offset, demand) in &self.bundles[bundle].demands {
            let row = self.row(time + offset);
            self.rows[row].total = self.rows[row].total + demand;
            self.rows[row].bundles.push((bundle, demand));
        }
        let bundle = &mut self.bundles[bundle];
        (bundle.time, bundle.is_placed) = (time, true);
    }

    fn remove(&mut self, bundle: TaskId) {
        for &(offset, _) in &self.bundles[bundle].demands {
            let row = self.row(self.time(bundle) + offset);
            let Row { total, bundles } = &mut self.rows[row];
            bundles.retain(|(other, _)| *other != bundle);
            *total = bundles.iter().fold(Demand::default(), |total, &(_, demand)| total + demand);
        }
        self.bundles[bundle].is_placed = false;
    }

    fn delay_followers(&mut self, bundle: TaskId) {
        let mut delayed = vec![bundle];
        while let Some(earlier) = delayed.pop() {
            for at in 0..self.bundles[earlier].followers.len() {
                let (later, least) = self.bundles[earlier].followers[at];
                if self.time(later) < self.time(earlier) + least {
                    self.wait(later, self.time(earlier) + least);
                    delayed.push(later);
                }
            }
        }
    }

    /// Delays, as far as the others allow, each bundle that starts at least as many lives as it ends.
    fn tighten(&mut self, body: &Body, tied: &Bundles, leaders: &[TaskId]) {
        let (mut pull, bundle_of) =
            (PerTask::from(vec![0; body.tasks.len()]), |task: TaskId| tied.of[task].0);
        for temporary in &body.temporaries {
            if let Some(last) = temporary
                .readers
                .iter()
                .map(|read| bundle_of(read.0))
                .max_by_key(|&bundle| self.time(bundle))
            {
                pull[bundle_of(temporary.maker)] += 1;
                pull[last] -= 1;
            }
        }
        let latest_first =
            leaders.iter().copied().sorted_by_key(|&bundle| -self.time(bundle)).collect_vec();
        // None is delayed past the end, which would only deepen the pipeline.
        let end = latest_first.first().map_or(0, |&bundle| self.time(bundle));
        for bundle in latest_first.into_iter().filter(|&bundle| pull[bundle] >= 0) {
            let bounds = self.bundles[bundle]
                .followers
                .iter()
                .map(|&(later, least)| self.time(later) - least);
            let (now, latest) = (self.time(bundle), bounds.fold(end, i32::min));
            if latest > now {
                self.remove(bundle);
                let time = (now..=latest).rfind(|&time| self.has_room(bundle, time));
                self.insert(bundle, time.unwrap_or(now));
            }
        }
    }
}
