//! A tile: so many indices of each axis of a job. In each array it is some *rows*, each a run of bytes.
//!
//! ```text
//! n p c -> n c p, c=3     tile: 128 of p, 3 of c     input:  1 row of 384 bytes
//!                                                    output: 3 rows of 128 bytes
//! ```
//!
//! Its vectors are numbered by side, and there by array, row and place.

mod candidates;
mod grid;
mod shuffles;
mod strands;

use std::sync::Arc;

use itertools::Itertools;

use crate::shuffle::job::Job;
use crate::shuffle::pattern::product;
pub use candidates::MOST_VECTORS;
pub use strands::{NARROW_TILES, Strand, Strands};

/// A tile of more vectors a side overflows the registers, and is long code.
pub const SMALL_TILE: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub job: Arc<Job>,
    pub extents: Vec<usize>,
    /// For each array.
    pub faces: Vec<Face>,
}

/// A tile in one array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Face {
    /// The axes within a row, from the innermost.
    pub run: Vec<Along>,
    /// The others, from the outermost.
    pub across: Vec<Along>,
    pub rows: usize,
    pub row_bytes: usize,
    pub row_vectors: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Along {
    pub axis: usize,
    /// How many of its indices the tile has.
    pub count: usize,
}

/// One vector of a tile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot {
    pub array: usize,
    pub row: usize,
    pub at: usize,
}

impl Face {
    fn new(job: &Job, extents: &[usize], array: usize) -> Face {
        let len = job.vector_bytes();
        let mut run = Vec::new();
        let mut row_bytes = job.arrays[array].record_bytes;
        for axis in job.chain(array) {
            let count = extents[axis];
            run.push(Along { axis, count });
            row_bytes = row_bytes.saturating_mul(count);
            if job.axes[axis].size.known() != Some(count) {
                break;
            }
        }
        let across = |axis: usize| {
            let is_read_again = job.axes[axis].strides[array].is_zero();
            let is_across = extents[axis] > 1 && run.iter().all(|own| own.axis != axis);
            (is_across && !is_read_again).then_some(Along { axis, count: extents[axis] })
        };
        let across = (0..extents.len()).filter_map(across).collect_vec();
        let rows = product(across.iter().map(|across| across.count));
        Face { run, across, rows, row_bytes, row_vectors: row_bytes.div_ceil(len) }
    }

    pub fn vectors(&self) -> usize {
        self.rows.saturating_mul(self.row_vectors)
    }

    /// Each axis across the rows, and its index in this one.
    pub fn indices(&self, row: usize) -> Vec<(usize, usize)> {
        let mut rows_within = self.rows;
        let index = |across: &Along| {
            rows_within /= across.count;
            (across.axis, row / rows_within % across.count)
        };
        self.across.iter().map(index).collect()
    }
}

impl Tile {
    pub fn new(job: &Arc<Job>, extents: Vec<usize>) -> Tile {
        let faces = (0..job.arrays.len()).map(|array| Face::new(job, &extents, array)).collect();
        Tile { job: job.clone(), extents, faces }
    }

    /// The numbers of the arrays of a side.
    pub fn side(&self, is_input: bool) -> impl Iterator<Item = usize> + Clone {
        self.job.arrays.iter().positions(move |array| array.is_input == is_input)
    }

    pub fn vectors(&self, is_input: bool) -> usize {
        self.side(is_input).map(|array| self.faces[array].vectors()).fold(0, usize::saturating_add)
    }

    pub fn most_vectors(&self) -> usize {
        self.vectors(true).max(self.vectors(false))
    }

    /// The same, without the inputs that are not read.
    pub fn accesses(&self, is_input: bool) -> usize {
        let side = self.job.accessed().filter(|(_, array)| array.is_input == is_input);
        side.map(|(number, _)| self.faces[number].vectors()).sum()
    }

    /// A packet has one load and one store.
    pub fn floor(&self) -> usize {
        self.accesses(true).max(self.accesses(false))
    }

    pub fn records(&self) -> usize {
        product(self.extents.iter().copied())
    }

    /// As many as its output's bytes would fill.
    pub fn vectors_of_output(&self) -> f64 {
        (self.records() * self.job.conversion.output_sizes().iter().sum::<usize>()) as f64
            / self.job.vector_bytes() as f64
    }

    pub fn has_whole_vectors(&self) -> bool {
        self.faces.iter().all(|face| face.row_bytes.is_multiple_of(self.job.vector_bytes()))
    }

    /// Where the vector with this `number` is.
    pub fn spot(&self, is_input: bool, mut number: usize) -> Spot {
        for array in self.side(is_input) {
            let face = &self.faces[array];
            if number < face.vectors() {
                return Spot {
                    array,
                    row: number / face.row_vectors,
                    at: number % face.row_vectors,
                };
            }
            number -= face.vectors();
        }
        unreachable!("the tile has that vector")
    }

    /// The row that has the record with these `indices`, and its first byte there.
    pub fn locate(&self, array: usize, indices: &[usize]) -> (usize, usize) {
        let Face { run, across, .. } = &self.faces[array];
        let row = across.iter().fold(0, |row, one| row * one.count + indices[one.axis]);
        let place = run.iter().rev().fold(0, |place, &Along { axis, count }| {
            let index = indices[axis];
            place * count
                + if self.job.axes[axis].strides[array].is_backwards() {
                    count - 1 - index
                } else {
                    index
                }
        });
        (row, place * self.job.arrays[array].record_bytes)
    }

    /// The indices of each record, in the outputs' order.
    pub fn points(&self) -> impl Iterator<Item = Vec<usize>> {
        self.extents.iter().map(|&extent| 0..extent).multi_cartesian_product()
    }
}
