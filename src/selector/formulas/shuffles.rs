//! The shuffles at the two ends of a layout, each solved once.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::effort::Effort;
use crate::selector::fields::{Contest, leaders};
use crate::selector::plan::Plan;
use crate::shuffle::bits::{Bit, Octet, Octets, VECTOR_BITS, as_bytes};
use crate::shuffle::bytes::{Byte, MAX_LANES, Vector};

/// Moves of bits take so many times as long to solve as those of bytes, on the catalogue's conversions.
const TIME_FOR_BITS: usize = 6;

/// A plan for some of the wanted vectors, and the number of each of its sources.
pub type Part = (Vec<usize>, Rc<Plan>);

/// What a shuffle promises before it is solved.
#[derive(Clone, Copy, Default)]
pub struct Promise {
    pub least_ops: u32,
    /// Between its sources and its outputs.
    pub links: usize,
    /// About how long it takes to solve, in links of bytes.
    pub time: usize,
}

pub struct Shuffles {
    pub contest: Contest,
    known: FxHashMap<(Vec<Octets>, Effort), Vec<Rc<Plan>>>,
}

/// `wants` in runs that each read few enough vectors, with those numbered from zero.
fn runs(wants: &[Octets]) -> Vec<(Vec<usize>, Vec<Octets>)> {
    let read =
        wants.iter().flatten().flat_map(|octet| octet.sources()).map(|byte| byte / MAX_LANES);
    let read: IndexSet<usize> = read.dedup().sorted().collect();
    if read.len() > Byte::MAX_SOURCES && wants.len() > 1 {
        return wants.chunks(wants.len().div_ceil(2)).flat_map(runs).collect();
    }
    let renamed = |bit: usize| {
        Bit::of(
            read.get_index_of(&(bit / VECTOR_BITS)).expect("it is read") * VECTOR_BITS
                + bit % VECTOR_BITS,
        )
    };
    let renamed = wants.iter().map(|want| want.map(|octet| octet.relocated(renamed))).collect();
    (!wants.is_empty()).then(|| (read.into_iter().collect(), renamed)).into_iter().collect()
}

impl Shuffles {
    pub fn new(contest: Contest) -> Shuffles {
        Shuffles { contest, known: FxHashMap::default() }
    }

    /// Each byte that is made of bits stands for the first of their bytes, and an op for its vector.
    pub fn promise(&self, wants: &[Octets]) -> Promise {
        let roughly = |octet: Octet| {
            octet.sources().next().map_or(octet, Octet::of).as_byte().unwrap_or(Byte::ANY)
        };
        let mut promise = Promise::default();
        for (_, wants) in runs(wants) {
            let (ops, links) = self
                .contest
                .shuffler
                .size(&wants.iter().map(|want| want.map(roughly)).collect::<Vec<Vector>>());
            let of_bits = wants.iter().filter(|want| as_bytes(want).is_none()).count();
            promise.least_ops += ops + of_bits as u32;
            promise.links += links;
            promise.time += links * if of_bits > 0 { TIME_FOR_BITS } else { 1 };
        }
        promise
    }

    /// The ways that are worth trying; none, if the machine has no way.
    pub fn solve(&mut self, wants: &[Octets], effort: Effort) -> Vec<Vec<Part>> {
        let mut parts = Vec::new();
        for (sources, wants) in runs(wants) {
            let plans = self.known.entry((wants, effort)).or_insert_with_key(|(wants, _)| {
                self.contest.effort = effort;
                let candidates = if sources.len() <= Byte::MAX_SOURCES {
                    self.contest.moves(sources.len(), wants)
                } else {
                    Vec::new()
                };
                leaders(&candidates).into_iter().map(|own| Rc::new((*own.plan).clone())).collect()
            });
            parts.push((sources, plans.clone()));
        }
        let ways = parts.iter().map(|part| part.1.len()).min().unwrap_or(1);
        (0..ways)
            .map(|way| {
                parts.iter().map(|(sources, plans)| (sources.clone(), plans[way].clone())).collect()
            })
            .collect()
    }
}
