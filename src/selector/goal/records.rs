//! Sees the records in a goal with holes, and says what the holes would have held.
//!
//! A vector of records has some fields that are packed end to end in another vector. One record
//! further on, the packed lane is further on by the size of those fields:
//!
//! ```text
//! lane of the records   0 1 2 3 4 5 6 7 8
//! packed lane           0 _ s _ 3 s 4 _ _      records of 3, of which 2 are packed
//! completed             0 1 s 2 3 s 4 5 s
//! ```

use itertools::{Itertools, iproduct};

use crate::shuffle::bytes::LaneSet;

const LONGEST_REORDERING: usize = 12;

/// One vector of records.
#[derive(Clone, Default, PartialEq)]
pub struct Records {
    /// `(lane, packed lane)` for the bytes of the packed fields, in order of lane.
    pub packed: Vec<(usize, usize)>,
    /// The lanes of the other fields.
    pub others: LaneSet,
}

/// The `vectors` without holes in their packed fields, if one size of record explains them all.
pub fn completed(vectors: &[Records], len: usize) -> Option<Vec<Records>> {
    // Fields may change places within a record, but no further.
    let is_in_order = |records: &Records| {
        let mut steps = records.packed.iter().tuple_windows();
        steps.all(|(a, b)| {
            (b.1 + len + LONGEST_REORDERING - a.1) % len <= b.0 - a.0 + 2 * LONGEST_REORDERING
        })
    };
    let has_holes = |records: &Records| records.packed.len() + records.others.count() < len;
    (vectors.iter().any(has_holes) && vectors.iter().all(is_in_order)).then_some(())?;
    iproduct!(2..=len / 2, 1..=len / 8).filter(|&(size, others)| 2 * others <= size).find_map(
        |(size, others)| {
            vectors.iter().map(|one| one.completed(size, size - others, len)).collect()
        },
    )
}

impl Records {
    fn completed(&self, size: usize, packed_size: usize, len: usize) -> Option<Records> {
        // The packed lane of each byte of a first record.
        let mut first = [None; 64];
        for &(lane, packed) in &self.packed {
            let start = (packed + len * size - lane / size * packed_size) % len;
            (*first[lane % size].get_or_insert(start) == start).then_some(())?;
        }
        self.others.iter().all(|lane| first[lane % size].is_none()).then_some(())?;
        let mut is_other = [false; 64];
        self.others.iter().for_each(|lane| is_other[lane % size] = true);
        // Counted from one record before the vector, so that every lane has neighbours.
        let known = (0..len + 2 * size).filter_map(|lane| {
            Some((lane, first[lane % size]? + lane / size * packed_size + len - packed_size))
        });
        let mut packed = Vec::new();
        for ((lane, place), (next, next_place)) in known.tuple_windows() {
            // Where the other fields lie between two known bytes, any byte of theirs bounds the runs.
            let others = (lane..next).filter(|other| is_other[other % size]).minmax().into_option();
            let (end, start) = match others {
                _ if (place + next - lane) % len == next_place % len => (next, next),
                Some((first, last)) => {
                    ((last + 1).saturating_sub(size - packed_size), first + size - packed_size)
                }
                None => (lane, next),
            };
            packed.extend((lane..end.max(lane + 1)).map(|own| (own, place + own - lane)));
            packed.extend((start..next).map(|own| (own, next_place + len + own - next)));
        }
        let inside = packed.into_iter().filter(|(lane, _)| (size..len + size).contains(lane));
        Some(Records {
            packed: inside.map(|(lane, place)| (lane - size, place % len)).collect(),
            others: self.others,
        })
    }
}
