//! Gives each temporary of a scheduled loop a register, by modulo variable expansion.
//!
//! Registers do not rotate, so a value that outlives an interval needs the kernel unrolled, and a
//! register for each copy. Lives are then arcs on a circle of packets, and are fitted first come.
//!
//! ```text
//! packet    0 1 | 2 3      an interval of 2, unrolled twice
//! v0        . a   a a      a lives for 3 packets
//! v1        a a   . a      the next trip's a
//! ```

use std::ops::RangeInclusive;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use typed_index_collections::{TiVec, ti_vec};

use super::UNROLLINGS;
use super::body::{Body, PerTask, TaskId, TemporaryId, Times};
use super::invariants::Room;
use crate::id::id;
use crate::machine::Bank;
use crate::machine::packet::Forward;

id! {
    /// A place in the list of [`Web`]s.
    WebId
}

type PerWeb<T> = TiVec<WebId, T>;
/// For each temporary: its web, and which half of that it is.
type Members = TiVec<TemporaryId, (WebId, usize)>;

pub struct Assignment {
    pub unrolling: usize,
    /// How many registers of each bank it takes.
    pub taken: [usize; 5],
    members: Members,
    /// For each web, the number of its first register in each copy of the kernel.
    numbers: PerWeb<Vec<usize>>,
}

impl Assignment {
    /// Which of the registers of its bank `temporary` has in this trip.
    pub fn number(&self, temporary: TemporaryId, trip: i32) -> usize {
        let (web, half) = self.members[temporary];
        self.numbers[web][trip.rem_euclid(self.unrolling as i32) as usize] + half
    }
}

/// Temporaries that share a register or a pair, since each accumulates on the one before.
struct Web {
    bank: Bank,
    /// For each half, the packets at whose start its register is taken.
    lives: Vec<RangeInclusive<i32>>,
}

/// On failure: how many registers of each bank would have been needed.
pub fn assign(
    body: &Body,
    interval: i32,
    times: &Times,
    forwards: &PerTask<Forward>,
    Room(room): &Room,
) -> Result<Assignment, [usize; 5]> {
    let (webs, members) = webs(body, interval, times, forwards);
    let longest =
        webs.iter().flat_map(|web| &web.lives).map(|life| life.clone().count()).max().unwrap_or(0);
    let unrollings = UNROLLINGS
        .into_iter()
        .filter(|&unrolling| unrolling as i32 <= body.longest_life())
        .filter(|unrolling| unrolling * interval as usize >= longest);
    let mut taken = [0; 5];
    for unrolling in unrollings.take(2) {
        let numbers = refitted(&webs, interval, unrolling, room);
        taken = [0; 5];
        for (web, numbers) in webs.iter().zip(&numbers) {
            let most = &mut taken[web.bank as usize];
            *most = numbers.iter().map(|number| number + web.lives.len()).fold(*most, usize::max);
        }
        let scalars = taken[Bank::Scalar as usize] + taken[Bank::LowScalar as usize];
        if taken.iter().zip(room).all(|(taken, room)| taken <= room)
            && scalars <= room[Bank::Scalar as usize]
        {
            return Ok(Assignment { unrolling, taken, members, numbers });
        }
    }
    Err(taken)
}

fn webs(
    body: &Body,
    interval: i32,
    times: &Times,
    forwards: &PerTask<Forward>,
) -> (PerWeb<Web>, Members) {
    let (mut webs, mut members): (_, Members) =
        (PerWeb::<Web>::new(), ti_vec![(WebId::new(0), 0); body.temporaries.len()]);
    let row = |task: TaskId| times[task] % interval;
    let rows_with_new_stores: FxHashSet<i32> =
        forwards.keys().filter(|&task| forwards[task] == Forward::New).map(row).collect();
    for (number, task) in body.tasks.iter_enumerated() {
        let fresh = webs.next_key();
        for (at, id) in
            task.writes.iter().enumerate().filter_map(|(at, place)| Some((at, place.temporary()?)))
        {
            let temporary = &body.temporaries[id];
            let forward =
                if temporary.bank == Bank::Vector { forwards[number] } else { Forward::No };
            // A packet reads before it writes, so a result takes its register only after it.
            let start = times[number] + i32::from(forward == Forward::No);
            // A result that is stored as `.new` may not take the register of a `.tmp` load beside it.
            let outlasts_its_packet = forward == Forward::Cur
                || forward == Forward::Tmp && rows_with_new_stores.contains(&row(number));
            let reads = temporary.readers.iter().map(|read| times[read.0]);
            let end = reads.fold(start + i32::from(outlasts_its_packet), i32::max);
            let accumulator = task
                .reads
                .get(at)
                .and_then(|place| place.temporary())
                .filter(|_| at < task.action.tied());
            members[id] = match accumulator.map(|accumulator| members[accumulator]) {
                Some((web, half)) if at < task.action.tied_and_read() => {
                    let life = &mut webs[web].lives[half];
                    *life = *life.start()..=end;
                    (web, half)
                }
                // The high half of a vasrinto joins the low one's web.
                joined => {
                    let web = joined.map_or(fresh, |(web, _)| web);
                    webs.resize_with(webs.len().max(web.index() + 1), || Web {
                        bank: temporary.bank,
                        lives: Vec::new(),
                    });
                    webs[web].lives.push(start..=end);
                    (web, webs[web].lives.len() - 1)
                }
            };
        }
    }
    (webs, members)
}

/// Pairs and long lives are the hardest to fit, and go first. Those that find no room go first in the
/// next try.
fn refitted(
    webs: &PerWeb<Web>,
    interval: i32,
    unrolling: usize,
    room: &[usize; 5],
) -> PerWeb<Vec<usize>> {
    const TRIES: usize = 12;
    let difficulty = |&web: &WebId| {
        let lives = &webs[web].lives;
        (lives.len(), lives.iter().map(|life| life.clone().count()).sum::<usize>())
    };
    let mut order = webs.keys().sorted_by_key(difficulty).rev().collect_vec();
    let mut numbers = fitted(webs, &order, interval, unrolling);
    for _ in 1..TRIES {
        let over = |web: WebId| {
            let end = numbers[web].iter().max().map_or(0, |last| last + webs[web].lives.len());
            end.saturating_sub(room[webs[web].bank as usize])
        };
        // Further off than a pair, no order helps.
        if !matches!(webs.keys().map(over).max(), Some(1..=2)) {
            break;
        }
        order.sort_by_key(|&web| over(web) == 0);
        numbers = fitted(webs, &order, interval, unrolling);
    }
    numbers
}

/// For each web and each copy, the lowest register that is free; as if there were 128.
fn fitted(
    webs: &PerWeb<Web>,
    order: &[WebId],
    interval: i32,
    unrolling: usize,
) -> PerWeb<Vec<usize>> {
    const EVEN: u128 = u128::MAX / 3;
    let circle = interval * unrolling as i32;
    let mut taken = [(); 5].map(|()| vec![0u128; circle as usize]);
    let mut numbers: PerWeb<_> = ti_vec![vec![0; unrolling]; webs.len()];
    for (&number, copy) in order.iter().cartesian_product(0..unrolling) {
        let web = &webs[number];
        let taken = &mut taken[web.bank as usize];
        let packets = |life: &RangeInclusive<i32>| {
            let first = (life.start() + copy as i32 * interval).rem_euclid(circle) as usize;
            let end = first + life.clone().count();
            (first..end.min(circle as usize)).chain(0..end.saturating_sub(circle as usize))
        };
        let mut free = if web.lives.len() == 2 { EVEN } else { u128::MAX };
        for (half, life) in web.lives.iter().enumerate() {
            packets(life).for_each(|packet| free &= !(taken[packet] >> half));
        }
        let first = free.trailing_zeros().min(126) as usize;
        for (half, life) in web.lives.iter().enumerate() {
            packets(life).for_each(|packet| taken[packet] |= 1 << (first + half));
        }
        numbers[number][copy] = first;
    }
    numbers
}
