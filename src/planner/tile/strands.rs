//! A tile whose rows all go on in the next tile is walked along them. Each row is then a *strand*: an
//! array of its own, with a record for each index of that axis.
//!
//! ```text
//! p c -> c p, c=3       is the conversion       a b c -> a, b, c        with strands p bytes apart
//! ```

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::Tile;
use crate::machine::Area;
use crate::shuffle::array_order::ArrayOrder;
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::Application;

/// Rows of up to so many tiles are too short for a loop of their own, whose ends take about as long.
pub const NARROW_TILES: usize = 4;
/// Each takes a pointer, and up to two vectors if it is not aligned. A conversion may have as many arrays.
const MOST_STRANDS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strand {
    pub array: usize,
    pub row: usize,
    pub is_input: bool,
    pub is_backwards: bool,
    pub record_bytes: usize,
    /// Its vectors among the inputs, or the outputs, of a sequence.
    pub vectors: Range<usize>,
    pub area: Area,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Strands {
    pub axis: usize,
    /// Of a tile.
    pub records: usize,
    /// Those that are accessed, inputs first. They are in one order however the caller wrote them.
    pub all: Vec<Strand>,
    /// From the records of the strands to those of the others; `None` if some strand runs backwards.
    pub conversion: Option<Arc<Conversion>>,
    /// The tile's number for each input vector of a sequence, and for each output vector.
    pub numbers: [Vec<usize>; 2],
    /// Whether the caller is free to give any count of records, and any address to each row of each strand.
    pub are_free: bool,
}

impl Tile {
    /// `None` if it is not to be walked along its rows.
    pub fn strands(&self) -> Option<Strands> {
        let job = &self.job;
        let axis = self.loops().pop()?;
        let records = self.extents[axis];
        let goes_on =
            self.faces.iter().all(|face| face.run.last().is_some_and(|last| last.axis == axis));
        let is_wide = job.axes[axis].size.known().is_none_or(|size| size > NARROW_TILES * records);
        let has_no_other_edge =
            self.loops().into_iter().all(|other| other == axis || self.extents[other] == 1);
        let rows = (0..self.faces.len())
            .flat_map(|array| (0..self.faces[array].rows).map(move |row| (array, row)))
            .collect_vec();
        let is_plain = job.paddings.is_empty() && self.has_whole_vectors();
        if !(goes_on && is_wide && has_no_other_edge && is_plain && rows.len() <= MOST_STRANDS) {
            return None;
        }

        let is_backwards = |array: usize| job.axes[axis].strides[array].is_backwards();
        let conversion = self.conversion_along(axis).filter(|one| {
            one.block_records() == records && !(0..self.faces.len()).any(is_backwards)
        });
        let order =
            conversion.as_deref().map_or(ArrayOrder((0..rows.len()).collect()), ArrayOrder::of);
        let counts = rows.iter().map(|&(array, _)| self.faces[array].row_vectors).collect_vec();
        let mut all = Vec::new();
        let (mut inputs, mut outputs) = (0, 0);
        for (array, row) in order.0.iter().map(|&strand| rows[strand]) {
            let (own, face) = (&job.arrays[array], &self.faces[array]);
            let first = if own.is_input { &mut inputs } else { &mut outputs };
            let vectors = *first..*first + face.row_vectors;
            *first = vectors.end;
            let (is_input, is_backwards, record_bytes) =
                (own.is_input, is_backwards(array), face.row_bytes / records);
            all.extend(own.is_accessed.then_some(Strand {
                array,
                row,
                is_input,
                is_backwards,
                record_bytes,
                vectors,
                area: self.area(array),
            }));
        }
        let is_free = |strand: &Strand| {
            let mut outer = self.loops().into_iter().filter(|&other| other != axis);
            let has_free_strides =
                outer.all(|other| job.is_callers_stride(&job.axes[other].strides[strand.array]));
            strand.row == 0 && !strand.is_backwards && has_free_strides
        };
        let size = &job.axes[axis].size;
        let are_free = size.factor == 1 && size.known().is_none() && all.iter().all(is_free);
        let numbers = order.vectors(&counts, inputs);
        let conversion = conversion.map(|own| {
            if order.is_the_callers() { own.clone() } else { Arc::new(order.applied(&own)) }
        });
        Some(Strands { axis, records, all, conversion, numbers, are_free })
    }

    pub fn area(&self, array: usize) -> Area {
        match &self.job.arrays[array] {
            own if own.may_be_shared => Area::Shared,
            own if own.is_input => Area::Input,
            _ => Area::Output,
        }
    }

    /// With an array for each row, and a record for each index of `axis`. `None` past a limit of conversions.
    fn conversion_along(&self, axis: usize) -> Option<Arc<Conversion>> {
        let (job, own) = (&self.job, &self.job.conversion);
        let mut extents = self.extents.clone();
        extents[axis] = 1;
        let slice = Tile::new(job, extents);
        if slice.records() == 1 {
            return Some(own.clone());
        }
        let sizes = |is_input| {
            slice
                .side(is_input)
                .flat_map(|array| vec![slice.faces[array].row_bytes; slice.faces[array].rows])
                .collect_vec()
        };
        let mut octets = vec![Octet::ANY; sizes(false).iter().sum()];
        let mut applications = Vec::new();
        for point in slice.points() {
            let [from, to] = [true, false]
                .map(|is_input| slice.bytes_of(&point, is_input, |face| face.row_bytes));
            let earlier = applications.len();
            let moved = |bit: usize| match Application::of_result(bit) {
                Some((number, place)) => Application::result(earlier + number, place),
                None => Bit::of(8 * from[bit / 8] + bit % 8),
            };
            applications.extend(own.applications.iter().map(|one| one.relocated(moved)));
            to.into_iter()
                .zip(&own.octets)
                .for_each(|(to, octet)| octets[to] = octet.relocated(moved));
        }
        let mut octets = octets.into_iter();
        let outputs =
            sizes(false).into_iter().map(|size| octets.by_ref().take(size).collect()).collect();
        own.rearranged(sizes(true), outputs, applications).ok().map(Arc::new)
    }
}
