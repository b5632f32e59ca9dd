//! Brings to each element the bytes that its bits come from, in as few operands as will hold them.
//!
//! ```text
//! the halfword wants    bits 2..8 of byte 9, then bits 0..4 of byte 10
//! tight                 one operand:   9 10
//! aligned               two operands:  8 9  and  10 11      more arithmetic, but a simpler shuffle
//! ```

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Job, Lowering};
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets, VECTOR_BITS};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, MAX_LANES, Vector};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Window {
    /// Bytes in an element.
    pub size: usize,
    /// Whether operands hold whole elements of the input.
    pub is_aligned: bool,
}

impl Window {
    pub const ALL: [Window; 5] = [
        Window { size: 1, is_aligned: false },
        Window { size: 2, is_aligned: false },
        Window { size: 4, is_aligned: false },
        Window { size: 2, is_aligned: true },
        Window { size: 4, is_aligned: true },
    ];

    /// The input bytes that go to `element`, each with its place in the operands' elements, end to end.
    pub fn places(self, element: &[Octet]) -> Vec<(usize, usize)> {
        let (size, sources) = (self.size, element.iter().flat_map(|octet| octet.sources()));
        if self.is_aligned {
            let elements = sources.map(|byte| byte / size).dedup().unique();
            return elements
                .flat_map(|element| element * size..(element + 1) * size)
                .zip(0..)
                .collect();
        }
        let sources = sources.dedup().unique().collect_vec();
        let mut places = Vec::new();
        for (operand, chunk) in sources.chunks(size).enumerate() {
            // A sign is extended from the top; other bytes are best where they are first wanted.
            let first_use = element.iter().position(|octet| octet.sources().contains(&chunk[0]));
            let start = first_use
                .filter(|_| !ends_in_a_sign(element))
                .unwrap_or(size)
                .min(size - chunk.len());
            places.extend(chunk.iter().copied().zip(operand * size + start..));
        }
        places
    }
}

fn ends_in_a_sign(element: &[Octet]) -> bool {
    element.last().is_some_and(|Octet([.., below, top])| below == top && top.origin().is_some())
}

/// `element` with each bit named by the place of its byte, as if the places were the input.
pub fn by_place(
    element: &[Octet],
    places: &[(usize, usize)],
    number: impl Fn(usize) -> usize,
) -> Vec<Octet> {
    let rename = |bit: usize| {
        let place = places.iter().find(|&&(byte, _)| byte == bit / 8);
        place.map_or(Bit::ANY, |&(_, place)| Bit::of(number(place) + bit % 8))
    };
    element.iter().map(|octet| octet.relocated(rename)).collect()
}

/// A lowering in the making. Jobs share the operands that are equal.
pub struct Gatherer {
    len: usize,
    operands: IndexSet<Vector, FxBuildHasher>,
    jobs: Vec<Job>,
}

impl Gatherer {
    pub fn new(len: usize) -> Self {
        Gatherer { len, operands: IndexSet::default(), jobs: Vec::new() }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Vector> {
        self.operands.iter()
    }

    /// Adds a job that the first shuffle does by itself, and returns its number.
    pub fn pass(&mut self, want: Vector) -> usize {
        self.push(vec![want], bytes::identity(0, self.len).map(Octet::from))
    }

    /// Adds a job for `want`, and returns its number.
    pub fn compute(&mut self, want: &Octets, window: Window) -> usize {
        let (size, mut operands, mut local) = (window.size, Vec::new(), ANY_OCTETS);
        for start in (0..self.len).step_by(size) {
            let element = &want[start..start + size];
            let places = window.places(element);
            for &(byte, place) in &places {
                operands.resize(operands.len().max(place / size + 1), ANY_VECTOR);
                operands[place / size][start + place % size] =
                    Byte::of(byte / MAX_LANES, byte % MAX_LANES);
            }
            let first_bit = |place: usize| place / size * VECTOR_BITS + 8 * (start + place % size);
            local[start..start + size].copy_from_slice(&by_place(element, &places, first_bit));
        }
        self.push(operands, local)
    }

    fn push(&mut self, operands: Vec<Vector>, want: Octets) -> usize {
        let operands =
            operands.into_iter().map(|operand| self.operands.insert_full(operand).0).collect();
        self.jobs.push(Job { operands, want: Box::new(want) });
        self.jobs.len() - 1
    }

    pub fn finish(self, outputs: Vec<Vector>) -> Lowering {
        Lowering {
            operands: self.operands.into_iter().collect(),
            helpers: Vec::new(),
            jobs: self.jobs,
            outputs,
        }
    }
}
