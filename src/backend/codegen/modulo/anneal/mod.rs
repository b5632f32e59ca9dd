//! Schedules a loop that is long, or short of registers, by mending a faulty timetable.
//!
//! Placement cannot see the registers, and what it ties stays tied. Here every task moves by itself, and
//! a full row, a stall and a missing register are all just faults. A timetable without any is squeezed
//! into a shorter interval, and mended again.
//!
//! ```text
//! interval 45   from the plan's order   61 faults ─▶ 0
//! interval 43   from that, squeezed      9 faults ─▶ 0
//! interval 42   from that, squeezed      4 faults ─▶ 1      so 43 it is
//! ```

mod moves;
mod problem;
mod start;
mod timetable;

use fastrand::Rng;
use itertools::Itertools;

use super::body::Body;
use super::invariants::{Invariants, Room, Spares};
use super::{Pipeline, Schedule, prepared, registers};
use crate::backend::func::{Func, Loop};
use crate::machine::{Bank, Machine};
use crate::selector::route::Fuel;
use problem::Problem;
use timetable::Timetable;

/// Vector registers for temporaries, beyond those that the plan's order needs: at first, and at least.
const MARGINS: [usize; 2] = [6, 2];
/// The search ends with so many intervals that could not be mended.
const MOST_FAILURES: u32 = 3;
/// Lives that are never too many at once may still not fit. Each further try leaves a register more.
const FITTINGS: usize = 4;

/// Why an interval failed.
enum Lack {
    Packets,
    Registers,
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
    let [wanted, fewest] = MARGINS.map(|margin| live + margin);
    (fewest <= machine.vector_registers).then_some(())?;
    let mut spares = Spares { vectors: wanted.min(machine.vector_registers), predicates: 2 };
    let (mut best, mut failures, mut is_warm) = (None::<Pipeline>, 0, false);
    while failures < MOST_FAILURES && fuel.left() > 0 {
        let Some((invariants, body)) = prepared(func, one, machine, spares) else { break };
        let least = body.least_usage().bottleneck().0.max(1);
        // Fewer spares mean fewer constants to make again.
        if least > most {
            match spares {
                Spares { vectors, .. } if vectors > fewest => spares.vectors -= 1,
                Spares { predicates: 2.., .. } => spares.predicates -= 1,
                _ => break,
            }
            is_warm = false;
            continue;
        }
        let interval = match best {
            None => most.min(least + 1 + least * (1 + 2 * failures) / 6),
            Some(_) => most - (most - least) / 4,
        };
        let problem = Problem::new(&body);
        let times = match best.as_ref().filter(|_| is_warm) {
            Some(best) => best.schedule.times_within(interval),
            // If its phases need different units, they must overlap with those of the next trip.
            None if failures == 1 => start::times(&problem, interval as i32, 3 * interval as i32 / 2),
            None => start::times(&problem, interval as i32, interval as i32),
        };
        let random = &mut Rng::with_seed(u64::from(interval) << 32 | u64::from(failures));
        let found = mended(&problem, &invariants, interval, times, fuel, random);
        if std::env::var("LOG").is_ok() { eprintln!("{} tasks {} live {live} {spares:?} least {least} at {interval} fuel {}: {}", one.name, body.tasks.len(), fuel.left(), match &found { Ok(_) => "ok", Err(Lack::Packets) => "packets", _ => "regs" }); }
        is_warm = found.is_ok();
        match found {
            Ok(Timetable { times, forwards, .. }) => {
                let schedule = Schedule { interval, spares, times, forwards };
                best = Some(Pipeline::of(invariants, body, schedule).ok()?);
                most = interval - 1;
            }
            Err(lack) => {
                failures += if best.is_none() && interval == most { 2 } else { 1 };
                match lack {
                    Lack::Registers => spares.vectors = machine.vector_registers.min(spares.vectors + 2),
                    Lack::Packets if failures == 2 => spares.predicates = 3,
                    Lack::Packets => {}
                }
            }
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

impl Schedule {
    fn times_within(&self, interval: u32) -> Vec<i32> {
        self.times.iter().map(|time| time * interval as i32 / self.interval as i32).collect()
    }
}

/// A timetable that starts at 0, has no fault and fits the registers.
fn mended<'a>(
    problem: &'a Problem,
    Invariants { room, .. }: &Invariants,
    interval: u32,
    mut times: Vec<i32>,
    fuel: &mut Fuel,
    random: &mut Rng,
) -> Result<Timetable<'a>, Lack> {
    // Tasks may move a little beyond either end, but not so far as to deepen the pipeline much.
    const LEEWAY: i32 = 2;
    let from = |times: &[i32], start: i32| {
        let first = times.iter().min().copied().unwrap_or(0);
        times.iter().map(|time| time - first + start).collect_vec()
    };
    let (interval, mut allowed) = (interval as i32, room.clone());
    for _ in 0..FITTINGS {
        let mut table = Timetable::new(problem, interval, from(&times, LEEWAY), &allowed);
        let horizon = table.times.iter().max().unwrap_or(&0) + 1 + LEEWAY + interval / 8;
        if !moves::mend(&mut table, horizon, fuel, random) {
            return Err(if table.shortage > table.clashes { Lack::Registers } else { Lack::Packets });
        }
        times = from(&table.times, 0);
        let Err(taken) = registers::assign(problem.body, interval, &times, &table.forwards, room)
        else {
            return Ok(Timetable::new(problem, interval, times, room));
        };
        let over = (0..taken.len()).find(|&bank| taken[bank] > room.0[bank]);
        let registers = &mut allowed.0[over.unwrap_or(Bank::Scalar as usize)];
        *registers = registers.saturating_sub(1).max(1);
    }
    Err(Lack::Registers)
}
