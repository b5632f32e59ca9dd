//! Transposes bits between operands before the jobs start, so that one shift moves many of them.
//!
//! ```text
//! a    a3 a2 a1 a0      at a distance of 2      b1 b0 a1 a0
//! b    b3 b2 b1 b0                              b3 b2 a3 a2
//! ```
//!
//! A job that wants `b0 _ a0` then has one term, not two. Eight planes of bits take two rounds of
//! these, and jobs of two terms each instead of eight.

use itertools::Itertools;

use super::{Job, Lowering};
use crate::shuffle::bits::{self, Bit, Octets, VECTOR_BITS, bit};

/// An exchange is two jobs of two terms each.
const TERMS_OF_AN_EXCHANGE: usize = 4;

/// The bits of `operands[0]` whose place has `distance` set change places with those of `operands[1]`
/// whose place has not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Exchange {
    operands: [usize; 2],
    distance: usize,
}

impl Exchange {
    /// Where a bit goes, as the number of one of the two and a place; or, just the same, where it is from.
    fn moved(self, which: usize, place: usize) -> (usize, usize) {
        (usize::from(place & self.distance != 0), place & !self.distance | (which * self.distance))
    }

    fn jobs(self, len: usize) -> [Job; 2] {
        [0, 1].map(|which| {
            let source = |place| {
                let (operand, from) = self.moved(which, place);
                Bit::of(operand * VECTOR_BITS + from)
            };
            Job { operands: self.operands.to_vec(), want: Box::new(bits::octets(len, source)) }
        })
    }

    /// `job`, if it reads the results instead, the first of which is operand number `first`.
    fn rewired(self, job: &Job, first: usize) -> Job {
        let source = |number: usize| {
            let (operand, place) = (job.operands[number / VECTOR_BITS], number % VECTOR_BITS);
            match self.operands.iter().position(|&own| own == operand) {
                Some(which) => (first + self.moved(which, place).0, self.moved(which, place).1),
                None => (operand, place),
            }
        };
        let operands = origins(&job.want).map(|(_, from)| source(from).0).unique().collect_vec();
        let renamed = |number: usize| {
            let (operand, place) = source(number);
            let local = operands.iter().position(|&own| own == operand);
            local.map_or(Bit::ANY, |local| Bit::of(local * VECTOR_BITS + place))
        };
        Job { want: Box::new(job.want.map(|octet| octet.relocated(renamed))), operands }
    }
}

/// `None` if no exchange pays.
pub fn with_exchanges(mut lowering: Lowering, len: usize) -> Option<Lowering> {
    for distance in [4, 2, 1] {
        let proposed = lowering.jobs.iter().flat_map(|job| proposals(job, distance));
        for exchange in proposed.unique().collect_vec() {
            let first = lowering.operands.len() + lowering.helpers.len();
            let reads =
                |job: &&mut Job| exchange.operands.iter().any(|one| job.operands.contains(one));
            let readers = lowering.jobs.iter_mut().filter(reads).collect_vec();
            let rewired = readers.iter().map(|job| exchange.rewired(job, first)).collect_vec();
            let before = readers.iter().map(|job| terms(job)).sum::<usize>();
            if rewired.iter().map(terms).sum::<usize>() + TERMS_OF_AN_EXCHANGE <= before {
                readers.into_iter().zip(rewired).for_each(|(job, new)| *job = new);
                lowering.helpers.extend(exchange.jobs(len));
            }
        }
    }
    (!lowering.helpers.is_empty()).then_some(lowering)
}

/// For the first byte of a job with many operands: those whose like bits it wants so far apart.
fn proposals(job: &Job, distance: usize) -> impl Iterator<Item = Exchange> {
    (0..8).filter_map(move |place| {
        (job.operands.len() > 2 && place & distance == 0).then_some(())?;
        let low = bit(&job.want, place).origin()?;
        let high = bit(&job.want, place + distance).origin()?;
        let operands = [low, high].map(|origin| job.operands[origin / VECTOR_BITS]);
        (low != high && low % VECTOR_BITS == high % VECTOR_BITS)
            .then_some(Exchange { operands, distance })
    })
}

/// Each place that wants a bit of an operand, with that bit.
fn origins(want: &Octets) -> impl Iterator<Item = (usize, usize)> {
    (0..VECTOR_BITS).filter_map(|to| Some((to, bit(want, to).origin()?)))
}

/// How many groups of its bits move together.
fn terms(job: &Job) -> usize {
    origins(&job.want).map(|(to, from)| from.wrapping_sub(to)).unique().count()
}
