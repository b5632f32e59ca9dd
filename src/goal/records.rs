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

use crate::bytes::LaneSet;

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
    let is_in_order = |records: &Records| {
        let mut steps = records.packed.iter().tuple_windows();
        steps.all(|(a, b)| (1..=b.0 - a.0).contains(&((b.1 + len - a.1) % len)))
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
        let known = (0..len)
            .filter_map(|lane| {
                Some((lane, (first[lane % size]? + lane / size * packed_size) % len))
            })
            .collect_vec();
        // Between two bytes that are as far apart in both vectors, no other field can lie.
        let mut packed = Vec::new();
        for (at, &(lane, place)) in known.iter().enumerate() {
            let run = match known.get(at + 1) {
                Some(&(next, next_place)) if (place + next - lane) % len == next_place => {
                    next - lane
                }
                _ => 1,
            };
            packed.extend((0..run).map(|step| (lane + step, (place + step) % len)));
        }
        Some(Records { packed, others: self.others })
    }
}
