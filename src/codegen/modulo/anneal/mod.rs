//! Schedules a loop that is long, or short of registers, by mending a faulty timetable.
//!
//! Placement cannot see the registers, and what it ties stays tied. Here every task moves by itself, and
//! a full row, a stall and a missing register are all just faults. A timetable without any is squeezed
//! into a shorter interval, and mended again.
//!
//! ```text
//! interval 45   from the plan's order     61 faults ─▶ 0
//! interval 44   without its emptiest row   5 faults ─▶ 0
//! interval 43   the same again             4 faults ─▶ 1      so 44 it is
//! ```

mod moves;
mod problem;
mod start;
mod timetable;

use fastrand::Rng;

use super::body::{Body, Times};
use super::invariants::{Room, Spares};
use super::{Pipeline, Schedule, prepared, registers};
use crate::codegen::func::{Func, Loop};
use crate::effort::Fuel;
use crate::machine::{Bank, Machine};
use problem::Problem;
use timetable::Timetable;

/// Vector registers for temporaries, beyond those that the plan's order needs: at first, and at least.
const MARGINS: [usize; 2] = [6, 2];
/// So many choices of spare registers are tried.
const MOST_DESCENTS: usize = 3;
/// A descent ends with so many squeezes that could not be mended.
const MOST_FAILURES: usize = 4;
/// The first squeeze takes one row in so many. After one that is hard to mend, they take half as many.
const ROWS_FOR_EACH_TAKEN: u32 = 16;
/// Moves for each task: that make a squeeze hard, and that a start near the bound may take.
const HARD_SQUEEZE: u32 = 3;
const TIGHT_START: u32 = 200;
/// Lives that are never too many at once may still not fit. Each further try leaves a register more.
const FITTINGS: usize = 4;

/// Why an interval failed.
#[derive(Clone, Copy)]
enum Lack {
    Packets,
    Registers,
}

/// Ever shorter intervals for one body.
struct Descent<'a> {
    problem: Problem<'a>,
    room: &'a Room,
    spares: Spares,
    /// No interval is shorter.
    least: u32,
    fuel: &'a mut Fuel,
    random: &'a mut Rng,
}

/// The schedule with the shortest interval that is found, if that is `most` or less.
pub fn search(
    func: &Func,
    one: &Loop,
    machine: &Machine,
    mut most: u32,
    fuel: &mut Fuel,
) -> Option<Pipeline> {
    let live = prepared(func, one, machine, Spares::FEWEST)?.1.most_live_vectors();
    let ([wanted, fewest], registers) =
        (MARGINS.map(|margin| live + margin), machine.vector_registers);
    (fewest <= registers).then_some(())?;
    let mut spares = Spares { vectors: wanted.min(registers), predicates: 2 };
    let (mut best, mut descents, random) = (None, 0, &mut Rng::with_seed(most.into()));
    while descents < MOST_DESCENTS && fuel.left() > 0 {
        let Some((invariants, body)) = prepared(func, one, machine, spares) else { break };
        let least = body.least_usage().bottleneck().0.max(1);
        // Fewer spares mean fewer constants to make again.
        if least > most {
            match spares {
                Spares { vectors, .. } if vectors > fewest => spares.vectors -= 1,
                Spares { predicates: 2.., .. } => spares.predicates -= 1,
                _ => break,
            }
            continue;
        }
        let (problem, room) = (Problem::new(&body), &invariants.room);
        let (found, lack) =
            Descent { problem, room, spares, least, fuel, random }.run(most, descents);
        if let Some(schedule) = found.filter(|found| found.interval <= most) {
            most = schedule.interval - 1;
            best = Pipeline::of(invariants, body, schedule).ok().or(best);
        }
        descents += 1;
        match lack {
            Some(Lack::Registers) => spares.vectors = registers.min(spares.vectors + 2),
            Some(Lack::Packets) => spares.predicates = 3,
            None => {}
        }
    }
    best
}

/// Whether `schedule` keeps every dependence of `body`, and each of its rows fits a packet.
pub fn allows(body: &Body, Schedule { interval, times, forwards, .. }: &Schedule) -> bool {
    times.len() == body.tasks.len() && {
        let problem = Problem::new(body);
        let table = Timetable::new(&problem, *interval as i32, times.clone(), &Room::default());
        table.clashes == 0 && table.forwards == *forwards
    }
}

impl Descent<'_> {
    /// The last schedule, and what stopped the next. It aims below `most`, but may not get there.
    fn run(mut self, most: u32, number: usize) -> (Option<Schedule>, Option<Lack>) {
        let tasks = self.problem.nodes.len() as u32;
        let mut best = match self.first(most, number) {
            Ok(first) => first,
            Err(lack) => return (None, Some(lack)),
        };
        let (mut failures, mut rows) = (0, 1 + best.interval / ROWS_FOR_EACH_TAKEN);
        while best.interval > self.least {
            rows = rows.min(best.interval - self.least);
            let times = start::without_rows(&best, rows as usize, self.random);
            let before = self.fuel.left();
            match self.mended(best.interval - rows, times) {
                Ok(shorter) => best = shorter,
                Err(lack) if failures + 1 == MOST_FAILURES => return (Some(best), Some(lack)),
                Err(_) => failures += 1,
            }
            if before - self.fuel.left() > HARD_SQUEEZE * tasks {
                rows = rows.div_ceil(2);
            }
        }
        (Some(best), None)
    }

    /// One near the bound; or, failing that, one in which trips hardly overlap.
    fn first(&mut self, most: u32, number: usize) -> Result<Schedule, Lack> {
        let (alone, least) = (start::Alone::new(&self.problem), self.least);
        let (tight, loose) = (most.min(least + 1 + least / 4), alone.length().max(least));
        if self.fuel.left() / TIGHT_START >= self.problem.nodes.len() as u32 {
            // If its phases need different units, they must overlap with those of the next trip.
            let span = if number % 2 == 1 { tight } else { 3 * tight / 2 };
            if let Ok(found) = self.mended(tight, alone.squeezed(&self.problem, tight, span)) {
                return Ok(found);
            }
        }
        self.mended(loose, alone.squeezed(&self.problem, loose, loose))
    }

    /// A schedule near `times` that has no fault and fits the registers.
    fn mended(&mut self, interval: u32, mut times: Times) -> Result<Schedule, Lack> {
        // Tasks may move a little beyond either end, but not so far as to deepen the pipeline much.
        const LEEWAY: i32 = 2;
        let from = |times: &Times, start: i32| {
            let first = times.iter().min().expect("a task");
            times.iter().map(|time| time - first + start).collect::<Times>()
        };
        let (rows, body, mut allowed) = (interval as i32, self.problem.body, self.room.clone());
        for _ in 0..FITTINGS {
            let mut table = Timetable::new(&self.problem, rows, from(&times, LEEWAY), &allowed);
            let horizon = table.times.iter().max().expect("a task") + 1 + LEEWAY;
            if !moves::mend(&mut table, horizon, self.fuel, self.random) {
                return Err(if table.shortage > table.clashes {
                    Lack::Registers
                } else {
                    Lack::Packets
                });
            }
            times = from(&table.times, 0);
            let Err(taken) = registers::assign(body, rows, &times, &table.forwards, self.room)
            else {
                return Ok(Schedule {
                    interval,
                    spares: self.spares,
                    times,
                    forwards: table.forwards,
                });
            };
            let over = (0..taken.len()).find(|&bank| taken[bank] > self.room.0[bank]);
            let registers = &mut allowed.0[over.unwrap_or(Bank::Scalar as usize)];
            *registers = registers.saturating_sub(1).max(1);
        }
        Err(Lack::Registers)
    }
}
