//! How tiles cover a job: which axes have loops and edges, and what is known of their alignment.

use itertools::Itertools;

use super::Tile;
use crate::shuffle::job::{Aligned, Axis, Term};

impl Tile {
    /// The axes that may take more than one tile, outermost first.
    pub fn loops(&self) -> Vec<usize> {
        let is_one_tile =
            |axis: usize| self.job.axes[axis].size.known() == Some(self.extents[axis]);
        (0..self.extents.len()).filter(|&axis| !is_one_tile(axis)).collect()
    }

    /// How many tiles there are along `axis`, if that is known.
    pub fn count(&self, axis: usize) -> Option<usize> {
        Some(self.job.axes[axis].size.known()?.div_ceil(self.extents[axis]))
    }

    /// Whether `axis` may be shorter than the tile.
    pub fn can_be_cut(&self, axis: usize) -> bool {
        (self.job.axes[axis].size.factor as usize) < self.extents[axis]
    }

    /// Whether the last tile along `axis` may be unlike the others.
    pub fn has_an_edge(&self, axis: usize) -> bool {
        !self.job.axes[axis].size.is_multiple_of(self.extents[axis])
            || self.job.padding_at(axis).is_some()
    }

    /// On `track`, from one tile to the next along `axis`.
    pub fn step(&self, axis: usize, track: usize) -> Term {
        self.job.axes[axis].strides[track].scaled(self.extents[axis])
    }

    /// Between the rows of `array` within a tile.
    pub fn row_distances(&self, array: usize) -> impl Iterator<Item = Term> {
        self.faces[array]
            .across
            .iter()
            .map(move |one| self.job.axes[one.axis].strides[array].clone())
    }

    /// Those, and from tile to tile.
    pub fn distances(&self, array: usize) -> impl Iterator<Item = Term> {
        self.row_distances(array)
            .chain(self.loops().into_iter().map(move |axis| self.step(axis, array)))
    }

    /// Whether the place in the padded dimension of `track` matters from tile to tile. If only its edge has
    /// a loop, all tiles before the last are whole.
    pub fn moves_in_padding(&self, track: usize) -> bool {
        let is_its_edge = |axis: usize| self.job.padding_at(axis).is_some_and(|own| own.0 == track);
        self.loops().into_iter().any(|axis| !self.step(axis, track).is_zero() && !is_its_edge(axis))
    }

    /// The sides on which some call can have aligned rows, and would gain by it.
    pub fn possibly_aligned(&self) -> Aligned {
        let len = self.job.vector_bytes();
        self.job.sides_where(|array| {
            let face = &self.faces[array];
            let gains = self.job.arrays[array].is_input || face.row_bytes.is_multiple_of(len);
            gains
                && self
                    .distances(array)
                    .all(|bytes| bytes.known().is_none() || bytes.is_multiple_of(len))
        })
    }

    /// The spans of the axes along which some tile is placed from the far end: one that is read backwards, or is
    /// moved inwards. None is moved on the axis that is `walked` along.
    pub fn far_ends(&self, array: usize, walked: Option<usize>) -> impl Iterator<Item = Term> {
        self.loops().into_iter().filter_map(move |axis| {
            let Axis { size, strides, .. } = &self.job.axes[axis];
            let is_moved = self.has_an_edge(axis) && walked != Some(axis);
            (is_moved || strides[array].is_backwards()).then(|| strides[array].times(size))
        })
    }

    /// The sides on which every call has aligned rows.
    pub fn certainly_aligned(&self, walked: Option<usize>) -> Aligned {
        let (job, possible) = (&self.job, self.possibly_aligned());
        job.sides_where(|array| {
            let is_whole = |bytes: Term| {
                job.is_callers_stride(&bytes) || bytes.is_multiple_of(job.vector_bytes())
            };
            let own = &job.arrays[array];
            job.promised.covers(own)
                && possible.covers(own)
                && self.far_ends(array, walked).chain(self.distances(array)).all(is_whole)
        })
    }

    /// The indices that it has of each axis of more than one, for people.
    pub fn describe(&self) -> String {
        let extents = self.job.axes.iter().zip(&self.extents).filter(|own| *own.1 > 1);
        extents.map(|(axis, extent)| format!("{extent} of {}", axis.name())).join(", ")
    }
}
