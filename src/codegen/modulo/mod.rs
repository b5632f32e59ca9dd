//! Modulo scheduling: a new trip starts every few packets, while earlier ones are still under way.
//! That number is the *initiation interval*.
//!
//! ```text
//! packet    0      1      2      3      4      5
//! trip 0    load   load   .      deal   store  store
//! trip 1                  load   load   .      deal   store  store
//! trip 2                                load   load   .      deal   store  store
//!                                       ^^^^^^^^^^^^ the kernel, with an interval of 2
//! ```
//!
//! An attempt chooses the `invariants` that stay in registers, lists the tasks of the `body` and their
//! `dependences`, ties into `bundles` those that forward a vector, and gives each a time (`placement`)
//! and each temporary a register (`registers`). The interval grows until an attempt succeeds.
//! Placement cannot see the registers, so long or tight loops go to `anneal`, which can.

mod anneal;
mod body;
mod bundles;
mod dependences;
mod invariants;
mod layout;
mod placement;
mod registers;
#[cfg(test)]
mod tests;
mod variables;

use fastrand::Rng;

use super::Pace;
use crate::codegen::func::{Func, Loop, ValueId};
use crate::effort::Effort;
use crate::effort::Fuel;
use crate::machine::packet::{Forward, Inst};
use crate::machine::{Bank, Machine};
use body::{Body, PerTask, Times};
use bundles::Bundles;
use invariants::{Invariants, Spares};
pub use layout::{Control, RegisterMap};
use registers::Assignment;

/// How often the kernel may be unrolled. A temporary may live for so many intervals.
const UNROLLINGS: [usize; 3] = [1, 2, 4];
/// Short lives need few registers and no unrolling, but leave the least freedom. Attempts take these in turn.
const LONGEST_LIVES: [i32; 5] = [1, 2, 1, 2, 4];
/// So many attempts at an interval forward every vector that they can.
const ATTEMPTS_WITH_ALL_TIES: u32 = 2;
/// Intervals that are tried for one loop. They grow faster and faster.
const MOST_INTERVALS: u32 = 12;
/// An attempt takes time with the square of the tasks. A loop of more gets fewer attempts, so that
/// time grows as the loop does.
const TASKS_FOR_ALL_ATTEMPTS: usize = 300;
/// A loop of more has not been seen to fit the registers.
const MOST_TASKS: usize = 1500;

/// Up to this interval a loop is small: all attempts are made, for the shallowest.
pub const SHORT_INTERVAL: u32 = 24;

/// What a search for a schedule may spend.
pub struct Budget {
    /// Attempts by placement, at each interval.
    pub placements: u32,
    /// Moves of annealing.
    pub moves: Fuel,
}

impl Budget {
    /// For the loop of one version, among all its finalists. On the catalogue's conversions, the
    /// default is what keeps the slowest within about two seconds.
    pub fn of(effort: Effort) -> Budget {
        let (placements, moves) = match effort {
            Effort::Fast => (5, 30_000),
            Effort::Default => (10, 250_000),
            Effort::Max => (200, 4_000_000),
        };
        Budget { placements, moves: Fuel::new(moves) }
    }

    /// For a loop that no judge has seen, such as that of an edge. A function may have dozens.
    pub fn for_a_lesser_loop(effort: Effort) -> Budget {
        let all = Budget::of(effort);
        Budget { moves: Fuel::new(all.moves.left() / 8), ..all }
    }
}

/// All that decides a try by iterative placement.
#[derive(Clone, Copy)]
struct Attempt {
    interval: u32,
    /// Among those at its interval.
    number: u32,
    spares: Spares,
}

/// What a search finds. The rest of a [`Pipeline`] follows from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    interval: u32,
    spares: Spares,
    times: Times,
    forwards: PerTask<Forward>,
}

pub enum Failure {
    /// Values that cannot be made again are too many.
    Invariants,
    /// The units allow no such interval.
    Resources,
    /// A cycle of dependences is longer than it.
    Recurrence,
    /// No time was found for some task.
    Placement,
    /// So many vector registers would have been needed, or more of another bank.
    Registers(usize),
}

pub struct Pipeline {
    pub pace: Pace,
    pub schedule: Schedule,
    invariants: Invariants,
    body: Body,
    assignment: Assignment,
}

impl Attempt {
    fn new(interval: u32, number: u32, spare_vectors: usize) -> Attempt {
        Attempt {
            interval,
            number,
            spares: Spares { vectors: spare_vectors, predicates: 1 + number as usize % 2 },
        }
    }

    fn longest_life(self) -> i32 {
        LONGEST_LIVES[self.number as usize % LONGEST_LIVES.len()]
    }
}

impl Pipeline {
    /// No schedule of the loop has a shorter interval.
    pub fn least_interval(func: &Func, one: &Loop, machine: &Machine) -> Option<u32> {
        let (_, body) = prepared(func, one, machine, Spares::FEWEST)?;
        Some(body.least_usage().bottleneck().0.max(1))
    }

    /// The schedule with the shortest interval that is found, if that is `most` or less: by placement,
    /// and then by annealing if the units would allow a shorter one.
    pub fn search(
        func: &Func,
        one: &Loop,
        machine: &Machine,
        most: u32,
        budget: &mut Budget,
    ) -> Option<Pipeline> {
        let placed = Pipeline::placed(func, one, machine, most, budget.placements);
        if budget.moves.left() == 0
            || placed.as_ref().is_some_and(|found| found.pace.limit != "schedule")
        {
            return placed;
        }
        let most = placed.as_ref().map_or(most, |found| found.pace.cycles - 1);
        anneal::search(func, one, machine, most, &mut budget.moves).or(placed)
    }

    /// Among a small loop's schedules, it takes the one with the least overhead, which every row pays.
    fn placed(
        func: &Func,
        one: &Loop,
        machine: &Machine,
        most: u32,
        attempts: u32,
    ) -> Option<Pipeline> {
        let (_, body) = prepared(func, one, machine, Spares::FEWEST)?;
        let (least, tasks) = (body.least_usage().bottleneck().0.max(1), body.tasks.len());
        if tasks > MOST_TASKS {
            return None;
        }
        let share = TASKS_FOR_ALL_ATTEMPTS as f64 / tasks.max(TASKS_FOR_ALL_ATTEMPTS) as f64;
        let attempts = (f64::from(attempts) * share).ceil() as u32;
        let mut spare_vectors = Spares::FEWEST.vectors;
        let growing = (0..MOST_INTERVALS).map(|step| least + step + least * step * step / 128);
        for interval in growing.take_while(|&interval| interval <= most) {
            let mut best: Option<Pipeline> = None;
            for number in 0..attempts {
                match Pipeline::attempt(
                    func,
                    one,
                    machine,
                    Attempt::new(interval, number, spare_vectors),
                ) {
                    Ok(pipeline) if interval > SHORT_INTERVAL => return Some(pipeline),
                    Ok(pipeline) => {
                        best = best.into_iter().chain([pipeline]).min_by_key(Pipeline::overhead)
                    }
                    // Fewer spares mean fewer tables to load again.
                    Err(Failure::Resources | Failure::Invariants) => {
                        spare_vectors = Spares::FEWEST.vectors.max(spare_vectors - 1);
                    }
                    // Another bank is short.
                    Err(Failure::Registers(needed)) if needed + 2 < spare_vectors => {}
                    Err(Failure::Registers(needed)) => {
                        spare_vectors =
                            (spare_vectors + 1).max(needed).min(Machine::VECTOR_REGISTERS);
                    }
                    Err(Failure::Recurrence | Failure::Placement) => {}
                }
            }
            if best.is_some() {
                return best;
            }
        }
        None
    }

    /// With the schedule that a search has found for a loop like this one, if it is right for this too.
    pub fn again(
        func: &Func,
        one: &Loop,
        machine: &Machine,
        schedule: &Schedule,
    ) -> Option<Pipeline> {
        let (invariants, body) = prepared(func, one, machine, schedule.spares)?;
        anneal::allows(&body, schedule).then_some(())?;
        Pipeline::of(invariants, body, schedule.clone()).ok()
    }

    fn attempt(
        func: &Func,
        one: &Loop,
        machine: &Machine,
        attempt: Attempt,
    ) -> Result<Pipeline, Failure> {
        let (invariants, body) =
            prepared(func, one, machine, attempt.spares).ok_or(Failure::Invariants)?;
        Pipeline::scheduled(invariants, body, attempt)
    }

    fn scheduled(
        invariants: Invariants,
        body: Body,
        attempt: Attempt,
    ) -> Result<Pipeline, Failure> {
        let Attempt { interval, number, spares } = attempt;
        if body.least_usage().bottleneck().0 > interval {
            return Err(Failure::Resources);
        }
        let random = &mut Rng::with_seed(u64::from(interval) << 32 | u64::from(number));
        let drops_ties = number >= ATTEMPTS_WITH_ALL_TIES;
        let bundles = Bundles::tie(
            &body,
            interval as i32,
            attempt.longest_life().min(body.longest_life()),
            drops_ties,
            random,
        )
        .ok_or(Failure::Recurrence)?;
        let times = placement::place(&body, &bundles, &invariants.room, random)
            .ok_or(Failure::Placement)?;
        Pipeline::of(
            invariants,
            body,
            Schedule { interval, spares, times, forwards: bundles.forwards },
        )
    }

    fn of(invariants: Invariants, body: Body, schedule: Schedule) -> Result<Pipeline, Failure> {
        let Schedule { interval, ref times, ref forwards, .. } = schedule;
        let assignment =
            registers::assign(&body, interval as i32, times, forwards, &invariants.room)
                .map_err(|taken| Failure::Registers(taken[Bank::Vector as usize]))?;
        let (least, limit) = body.least_usage().bottleneck();
        let pace =
            Pace { cycles: interval, limit: if least == interval { limit } else { "schedule" } };
        Ok(Pipeline { pace, schedule, invariants, body, assignment })
    }

    /// How many registers of `bank` its temporaries take.
    pub fn temporaries(&self, bank: Bank) -> usize {
        self.assignment.taken[bank as usize]
    }

    /// The invariants that it keeps in `bank`.
    pub fn residents(&self, bank: Bank) -> impl Iterator<Item = ValueId> {
        self.invariants
            .residents
            .iter()
            .filter(move |(_, own)| **own == bank)
            .map(|(&value, _)| value)
    }

    /// The numbers of the carried variables that it keeps in `bank`.
    pub fn variables(&self, bank: Bank) -> impl Iterator<Item = usize> {
        itertools::Itertools::positions(self.body.variable_banks.iter(), move |&own| own == bank)
    }
}

fn prepared(
    func: &Func,
    one: &Loop,
    machine: &Machine,
    spares: Spares,
) -> Option<(Invariants, Body)> {
    let variables = variables::Variables::of(func, one)?;
    let invariants = Invariants::choose(func, &variables, machine, spares)?;
    let body = Body::new(func, &variables, &invariants)?;
    Some((invariants, body))
}

/// A schedule of instructions that have their registers already, if it takes fewer than `cycles`.
pub fn overlap(insts: &[Inst], cycles: u32, is_compact: bool) -> Option<(Pipeline, RegisterMap)> {
    const ATTEMPTS: u32 = 2;
    // The ends of a longer body are too small a share of it to be worth the search, or twice the code.
    const MOST_INSTRUCTIONS: usize = 400;
    if insts.len() > MOST_INSTRUCTIONS / if is_compact { 4 } else { 1 } {
        return None;
    }
    let (body, map) = Body::allocated(insts, is_compact);
    let (mut failing, mut working, mut best) =
        (body.least_usage().bottleneck().0.saturating_sub(1), cycles, None);
    // Halving the range. Within a fiftieth, the rest is not worth the time.
    while working > failing + 1 + cycles / 50 {
        let interval = (failing + working).div_ceil(2);
        let schedule = |number| {
            Pipeline::scheduled(
                Invariants::default(),
                body.clone(),
                Attempt::new(interval, number, 0),
            )
            .ok()
        };
        match (0..ATTEMPTS).find_map(schedule) {
            Some(pipeline) => (working, best) = (interval, Some(pipeline)),
            None => failing = interval,
        }
    }
    best.map(|pipeline| (pipeline, map))
}
