//! One pass that makes a given number of copies of each lane, and leaves them wherever it can.
//!
//! The first stage decides which half of the lanes a copy ends in, and each half has room for only
//! so many. Two lanes that share a switch must go to different halves, whole. A lane that has its
//! switch to itself can divide its copies freely, which evens the halves out.
//!
//! ```text
//! copies   a:3  b:0  c:0  d:1      a shares a switch with c, and b with d
//! halves   a:2  0  |  a:1  d:1     a divides, and d goes where there is room
//! result   a a a d
//! ```

use super::delta::Direction;
use super::seeded;
use crate::effort::Fuel;

/// A lane of the source, and how many copies of it this lane is to give rise to.
#[derive(Clone, Copy, Default)]
struct Load {
    source: usize,
    copies: usize,
}

const TRIES_A_LEVEL: usize = 4;

/// The source of each lane after the pass. The `fuel` counts retries.
pub fn spread(
    copies: &[usize],
    direction: Direction,
    fuel: &mut Fuel,
) -> Option<Vec<Option<usize>>> {
    let loads: Vec<Load> =
        copies.iter().enumerate().map(|(source, &copies)| Load { source, copies }).collect();
    let spread = divide(&loads, direction, &mut seeded(copies), fuel)?;
    Some(spread.into_iter().map(|load| (load.copies > 0).then_some(load.source)).collect())
}

fn divide(
    loads: &[Load],
    direction: Direction,
    random: &mut fastrand::Rng,
    fuel: &mut Fuel,
) -> Option<Vec<Load>> {
    if loads.iter().all(|load| load.copies <= 1) {
        return Some(loads.to_vec());
    }
    let room = loads.len() / 2;
    let lane = |switch: usize, half: usize| {
        if direction == Direction::Down { half * room + switch } else { 2 * switch + half }
    };
    let switches: Vec<[Load; 2]> =
        (0..room).map(|switch| [0, 1].map(|half| loads[lane(switch, half)])).collect();
    for _ in 0..TRIES_A_LEVEL {
        if let Some([low, high]) = halves(&switches, random)
            && let Some(low) = divide(&low, direction, random, fuel)
            && let Some(high) = divide(&high, direction, random, fuel)
        {
            let mut whole = loads.to_vec();
            (0..room).for_each(|switch| {
                [whole[lane(switch, 0)], whole[lane(switch, 1)]] = [low[switch], high[switch]]
            });
            return Some(whole);
        }
        fuel.spend(1)?;
    }
    None
}

/// Sets one stage so that neither half has more copies than lanes.
fn halves(switches: &[[Load; 2]], random: &mut fastrand::Rng) -> Option<[Vec<Load>; 2]> {
    let room = switches.len();
    let (mut halves, mut totals) =
        ([vec![Load::default(); room], vec![Load::default(); room]], [0, 0]);
    let mut order: Vec<usize> = (0..room).collect();
    random.shuffle(&mut order);
    // What cannot be divided goes first, the most uneven pairs before the others.
    let is_lone = |at: usize| switches[at].iter().any(|load| load.copies == 0);
    order.sort_by_key(|&at| {
        (is_lone(at), std::cmp::Reverse(switches[at][0].copies.abs_diff(switches[at][1].copies)))
    });
    for &at in &order {
        let [a, b] = switches[at];
        let (heavy, light) = if a.copies >= b.copies { (a, b) } else { (b, a) };
        let (heavy, light) = match is_lone(at) {
            true => (
                Load { copies: heavy.copies.div_ceil(2), ..heavy },
                Load { copies: heavy.copies / 2, ..heavy },
            ),
            false => (heavy, light),
        };
        let emptier = usize::from(totals[1] < totals[0]);
        for (half, load) in [(emptier, heavy), (1 - emptier, light)] {
            (halves[half][at], totals[half]) = (load, totals[half] + load.copies);
        }
    }
    let fuller = usize::from(totals[1] > totals[0]);
    let mut excess = totals[fuller].saturating_sub(room);
    for &at in order.iter().filter(|&&at| is_lone(at)) {
        let moved = excess.min(halves[fuller][at].copies);
        halves[fuller][at].copies -= moved;
        halves[1 - fuller][at].copies += moved;
        excess -= moved;
    }
    (excess == 0 && room > 0).then_some(halves)
}
