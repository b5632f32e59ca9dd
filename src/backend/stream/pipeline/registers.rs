//! Gives each value of a scheduled loop a register.
//!
//! Registers do not rotate, so a value that outlives an interval needs the loop unrolled, and a
//! register for each copy. Lives are then arcs on a circle of packets, and are fitted first come.
//!
//! ```text
//! packet    0 1 | 2 3      an interval of 2, unrolled twice
//! v0        . a   a a      a lives for 3 packets
//! v1        a a   . a      the next block's a
//! ```

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::UNROLLINGS;
use super::body::{Body, Place};
use super::bundles::Bundles;
use super::residents::Residents;
use crate::backend::codegen::Bank;
use crate::machine::packet::{Forward, Reg};

pub struct Assignment {
    pub unrolling: usize,
    /// For each value: its web, and which half of that it is.
    members: Vec<(usize, u8)>,
    /// For each web, its first register in each copy of the loop.
    registers: Vec<Vec<Reg>>,
}

impl Assignment {
    /// The register of `place` for block number `block`.
    pub fn register(&self, place: Place, block: i32) -> Reg {
        let (value, age) = match place {
            Place::Fixed(reg) => return reg,
            Place::Value(value) => (value, 0),
            Place::Carried(value) => (value, 1),
        };
        let (web, half) = self.members[value.index()];
        match self.registers[web][(block - age).rem_euclid(self.unrolling as i32) as usize] {
            Reg::V(first) => Reg::V(first + half),
            other => other,
        }
    }
}

/// Values that share a register or a pair, since each accumulates on the one before.
struct Web {
    bank: Bank,
    /// For each half, the packets at whose start its register is taken.
    lives: Vec<RangeInclusive<i32>>,
}

/// On failure: how many vector registers would have been needed.
pub fn assign(
    body: &Body,
    bundles: &Bundles,
    times: &[i32],
    residents: &Residents,
) -> Result<Assignment, usize> {
    let (webs, members) = webs(body, bundles, times);
    let longest =
        webs.iter().flat_map(|web| &web.lives).map(|life| life.clone().count()).max().unwrap_or(0);
    let unrollings =
        UNROLLINGS.into_iter().filter(|unrolling| unrolling * bundles.interval as usize >= longest);
    let mut needed = 0;
    for unrolling in unrollings.take(2) {
        let registers = fitted(&webs, bundles.interval, unrolling);
        let taken = |bank: Bank| {
            let own = webs.iter().zip(&registers).filter(|(web, _)| web.bank == bank);
            own.flat_map(|(web, numbers)| {
                numbers.iter().map(|&number| usize::from(number) + web.lives.len())
            })
            .max()
            .unwrap_or(0)
        };
        needed = taken(Bank::Vector);
        if needed <= residents.spare_vectors
            && taken(Bank::Predicate) <= residents.spare_predicates
            && taken(Bank::LowScalar) <= residents.spare_scalars
        {
            let named = |(web, numbers): (&Web, Vec<u8>)| {
                let name = match web.bank {
                    Bank::Vector => Reg::V,
                    Bank::Predicate => Reg::Q,
                    _ => Reg::R,
                };
                numbers.into_iter().map(name).collect()
            };
            return Ok(Assignment {
                unrolling,
                members,
                registers: webs.iter().zip(registers).map(named).collect(),
            });
        }
    }
    Err(needed)
}

fn webs(body: &Body, bundles: &Bundles, times: &[i32]) -> (Vec<Web>, Vec<(usize, u8)>) {
    let (mut webs, mut members) = (Vec::<Web>::new(), vec![(0, 0); body.values.len()]);
    for (number, task) in body.tasks.iter().enumerate() {
        // A packet reads before it writes, so a result takes its register only after it.
        let (forward, fresh) = (bundles.forwards[number], webs.len());
        let start = times[number] + i32::from(!matches!(forward, Forward::Cur | Forward::Tmp));
        // A result that is stored as `.new` may not take the register of a `.tmp` load beside it.
        let is_beside = |other: usize| (times[other] - times[number]) % bundles.interval == 0;
        let outlasts_its_packet = forward == Forward::Cur
            || forward == Forward::Tmp
                && bundles.forwards.iter().positions(|&one| one == Forward::New).any(is_beside);
        for (half, (id, _)) in task.writes.iter().filter_map(|place| place.value()).enumerate() {
            let value = body.value(id);
            let read_at = |&(reader, at): &(usize, usize)| {
                times[reader]
                    + bundles.interval
                        * body.tasks[reader].reads[at].value().map_or(0, |(_, age)| age)
            };
            let end = value
                .readers
                .iter()
                .map(read_at)
                .fold(start + i32::from(outlasts_its_packet), i32::max);
            match task
                .reads
                .get(half)
                .and_then(|place| place.value())
                .filter(|_| task.accumulates_on(half))
            {
                Some((accumulator, _)) => {
                    let (web, half) = members[accumulator.index()];
                    let life = &mut webs[web].lives[usize::from(half)];
                    (*life, members[id.index()]) = (*life.start()..=end, (web, half));
                }
                None => {
                    webs.resize_with(fresh + 1, || Web { bank: value.bank, lives: Vec::new() });
                    webs[fresh].lives.push(start..=end);
                    members[id.index()] = (fresh, half as u8);
                }
            }
        }
    }
    (webs, members)
}

/// For each web and each copy, the lowest register that is free; as if there were 128.
fn fitted(webs: &[Web], interval: i32, unrolling: usize) -> Vec<Vec<u8>> {
    const EVEN: u128 = u128::MAX / 3;
    let circle = interval * unrolling as i32;
    let mut taken = [(); 3].map(|()| vec![0u128; circle as usize]);
    let mut registers = vec![vec![0; unrolling]; webs.len()];
    // Pairs and long lives are the hardest to fit.
    let difficulty = |&web: &usize| {
        (
            webs[web].lives.len(),
            webs[web].lives.iter().map(|life| life.clone().count()).sum::<usize>(),
        )
    };
    for (number, copy) in
        (0..webs.len()).sorted_by_key(difficulty).rev().cartesian_product(0..unrolling)
    {
        let web = &webs[number];
        let taken = &mut taken[usize::from(web.bank == Bank::Predicate)
            + 2 * usize::from(web.bank == Bank::LowScalar)];
        let packets = |life: &RangeInclusive<i32>| {
            life.clone().map(|time| (time + copy as i32 * interval).rem_euclid(circle) as usize)
        };
        let mut free = if web.lives.len() == 2 { EVEN } else { u128::MAX };
        for (half, life) in web.lives.iter().enumerate() {
            packets(life).for_each(|packet| free &= !(taken[packet] >> half));
        }
        let first = free.trailing_zeros().min(126) as usize;
        for (half, life) in web.lives.iter().enumerate() {
            packets(life).for_each(|packet| taken[packet] |= 1 << (first + half));
        }
        registers[number][copy] = first as u8;
    }
    registers
}
