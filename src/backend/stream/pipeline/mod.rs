//! Modulo scheduling: a new block starts every few packets, while earlier ones are still under way.
//!
//! ```text
//! packet    0      1      2      3      4      5
//! block 0   load   load   .      deal   store  store
//! block 1                 load   load   .      deal   store  store
//! block 2                               load   load   .      deal   store  store
//!                                       ^^^^^^^^^^^^ the loop, with an interval of 2
//! ```
//!
//! Each try chooses the constants that stay in registers (`residents`), lists the instructions of a
//! block (`body`), ties together those that forward a vector (`bundles`), gives each a time
//! (`placement`) and each value a register (`registers`). The interval grows until a try succeeds.

mod body;
mod bundles;
mod layout;
mod placement;
mod registers;
mod residents;
mod setup;

use std::ops::Range;

use fastrand::Rng;

use super::{Access, Pace};
use crate::machine::packet::Forward;
use crate::selector::sequence::Sequence;
use crate::selector::strategy::Effort;
use crate::shuffle::conversion::Conversion;
use body::Body;
use bundles::Bundles;
use registers::Assignment;
use residents::{Residents, Spares};

/// How often the loop may be unrolled. A value may live for so many intervals.
const UNROLLINGS: [usize; 3] = [1, 2, 4];
/// Intervals that are tried for one plan. They grow faster and faster.
const MOST_INTERVALS: u32 = 12;

pub struct Pipeline {
    pub sequence: Sequence,
    pub pace: Pace,
    access: Access,
    residents: Residents,
    body: Body,
    forwards: Vec<Forward>,
    /// The packet of each task, counted from the first of its block.
    times: Vec<i32>,
    assignment: Assignment,
}

/// No loop for `sequence` has a shorter interval.
pub fn fewest_cycles(sequence: &Sequence, conversion: &Conversion, access: Access) -> Option<u32> {
    let residents = Residents::choose(sequence, conversion, access, Spares::FEWEST)?;
    Some(Body::new(sequence, conversion, access, &residents).least_usage().bottleneck().0)
}

impl Pipeline {
    /// The loop with the shortest of the `intervals` that is found.
    pub fn find(
        sequence: Sequence,
        conversion: &Conversion,
        access: Access,
        intervals: Range<u32>,
        effort: Effort,
    ) -> Option<Pipeline> {
        let growing = (0..MOST_INTERVALS)
            .map(|step| intervals.start + step + intervals.start * step * step / 128);
        let (mut random, mut spares) = (Rng::with_seed(1), Spares::FEWEST);
        for interval in growing.take_while(|interval| intervals.contains(interval)) {
            for attempt in 0..effort.budget().schedules {
                spares.predicates = 1 + attempt as usize % 2;
                let residents = Residents::choose(&sequence, conversion, access, spares)?;
                let body = Body::new(&sequence, conversion, access, &residents);
                let (fewest, limit) = body.least_usage().bottleneck();
                if fewest > interval {
                    spares.vectors = Spares::FEWEST.vectors.max(spares.vectors - 1);
                    continue;
                }
                // Short lives need few registers and no unrolling, but leave the least freedom.
                let longest_life = [1, 2, 1, 2, 4][attempt as usize % 5];
                let Some(bundles) =
                    Bundles::tie(&body, interval as i32, longest_life, attempt > 1, &mut random)
                else {
                    continue;
                };
                let Some(times) = placement::place(&body, &bundles, &residents, &mut random) else {
                    continue;
                };
                match registers::assign(&body, &bundles, &times, &residents) {
                    Ok(assignment) => {
                        let pace = Pace {
                            cycles: interval,
                            limit: if fewest == interval { limit } else { "schedule" },
                        };
                        let forwards = bundles.forwards;
                        return Some(Pipeline {
                            sequence,
                            pace,
                            access,
                            residents,
                            body,
                            forwards,
                            times,
                            assignment,
                        });
                    }
                    Err(vectors) => {
                        spares.vectors = (spares.vectors + 1).max(vectors).min(Spares::MOST_VECTORS)
                    }
                }
            }
        }
        None
    }
}
