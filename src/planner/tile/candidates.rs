//! The tiles that are worth comparing.

use std::sync::Arc;

use itertools::Itertools;

use super::Tile;
use crate::shuffle::job::Job;

/// On each side, of a tile of whole vectors: those of a transpose of bytes.
pub const MOST_VECTORS: usize = 128;
/// Of any other, whose masked stores make its code three times as long.
const MOST_PARTIAL_VECTORS: usize = 48;
/// Between the inputs and the outputs of such a tile. A transpose of 42 by 42 pixels takes four times as long
/// to solve as one of 32 by 32, and gains a seventh.
const MOST_LINKS: usize = 1024;
/// Fixed axes are taken into a tile until it has so many vectors: what fits the registers, and what takes two passes.
const GROWN_VECTORS: [usize; 2] = [16, 64];
/// So many tiles with ever shorter rows are tried.
const PARTIAL_TILES: usize = 3;

impl Tile {
    /// Each has at most `limit` vectors a side.
    pub fn candidates(job: &Arc<Job>, limit: usize, may_grow: bool) -> Vec<Tile> {
        let len = job.vector_bytes();
        let least = Tile::least(job, len);
        let most_partial = MOST_PARTIAL_VECTORS.min(limit);
        if job.is_a_stream {
            return vec![least];
        }
        if least.most_vectors() > if least.has_whole_vectors() { limit } else { most_partial } {
            let fits = |tile: &Tile| {
                tile.most_vectors() <= most_partial
                    && tile.vectors(true) * tile.vectors(false) <= MOST_LINKS
            };
            let halves = (0..len.ilog2()).rev().map(|bits| Tile::least(job, 1 << bits));
            let halves = halves.filter(fits).dedup().take(PARTIAL_TILES);
            let one_record = Tile::new(job, vec![1; job.axes.len()], None);
            let tiles = [Tile::filling(job)]
                .into_iter()
                .filter(fits)
                .chain(halves)
                .unique_by(|tile| tile.extents.clone());
            return tiles
                .pad_using(usize::from(one_record.most_vectors() <= limit), |_| one_record.clone())
                .collect();
        }
        let limits = GROWN_VECTORS.iter().filter(|&&most| may_grow && most <= limit);
        let grown = limits.map(|&most| least.grown(most)).collect_vec();
        [least].into_iter().chain(grown).dedup().collect()
    }

    /// The least whose rows are multiples of `granule` bytes.
    fn least(job: &Arc<Job>, granule: usize) -> Tile {
        Tile::with_rows(job, |bytes| (granule >> bytes.trailing_zeros()).max(1))
    }

    /// The least with rows that nearly fill a vector, as 42 pixels of 3 bytes do.
    fn filling(job: &Arc<Job>) -> Tile {
        Tile::with_rows(job, |bytes| (job.vector_bytes() / bytes).max(1))
    }

    /// A row of so many bytes so far takes the `wanted` indices of the next axis in its chain, or all that it has.
    fn with_rows(job: &Arc<Job>, wanted: impl Fn(usize) -> usize) -> Tile {
        let mut extents = vec![1; job.axes.len()];
        for (number, array) in job.arrays.iter().enumerate() {
            let mut bytes = array.record_bytes;
            for axis in job.chain(number) {
                let wanted = wanted(bytes);
                let extent = job.axes[axis].size.known().map_or(wanted, |size| size.min(wanted));
                extents[axis] = extents[axis].max(extent);
                bytes *= extent;
                if extent == wanted && job.axes[axis].size.known() != Some(extent) {
                    break;
                }
            }
        }
        Tile::new(job, extents, None)
    }

    /// With all of as many fixed axes as fit, which saves their short loops.
    fn grown(&self, most_vectors: usize) -> Tile {
        let mut tile = self.clone();
        for (axis, own) in self.job.axes.iter().enumerate().rev() {
            let mut extents = tile.extents.clone();
            extents[axis] = own.size.known().unwrap_or(extents[axis]);
            let larger = Tile::new(&self.job, extents, None);
            if larger.most_vectors() <= most_vectors {
                tile = larger;
            }
        }
        tile
    }
}
