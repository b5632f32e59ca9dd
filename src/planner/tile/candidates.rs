//! The tiles that are worth comparing.

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::{Face, Tile};
use crate::shuffle::job::{Array, Job};

/// On each side, of a tile of whole vectors: those of a transpose of bytes.
pub const MOST_VECTORS: usize = 128;
/// Of any other, whose masked stores make its code three times as long: on a side; or on both together, if it is a
/// transpose and so is quick to solve.
const MOST_PARTIAL_VECTORS: usize = 48;
const MOST_TRANSPOSED_VECTORS: usize = 192;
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
        let least = Tile::least(job, len).with_a_whole_block();
        let most_partial = MOST_PARTIAL_VECTORS.min(limit);
        if job.is_a_stream {
            return vec![least];
        }
        if least.most_vectors()
            > if least.has_whole_vectors() && !least.splits_odd_units() {
                limit
            } else {
                most_partial
            }
        {
            return Tile::partial(job, limit, may_grow);
        }
        let limits = GROWN_VECTORS.iter().filter(|&&most| may_grow && most <= limit);
        let grown = limits.map(|&most| least.grown(most)).collect_vec();
        [least].into_iter().chain(grown).dedup().collect()
    }

    /// For a conversion that has been widened.
    fn with_a_whole_block(self) -> Tile {
        let (widening, mut extents) = (self.job.conversion.widening(), self.extents.clone());
        self.loops().last().inspect(|&&axis| extents[axis] *= widening);
        Tile::new(&self.job, extents)
    }

    /// Whether its least tile is a block of its conversion, in rows of any length.
    pub fn is_a_block(job: &Job) -> bool {
        let tile = Tile::least(&Arc::new(job.simplified(&[])), job.vector_bytes());
        let is_open = |axis: usize| tile.job.axes[axis].size.known().is_none();
        tile.strands()
            .is_some_and(|strands| strands.records == tile.records() && is_open(strands.axis))
    }

    /// Those whose rows are parts of vectors.
    fn partial(job: &Arc<Job>, limit: usize, may_grow: bool) -> Vec<Tile> {
        let len = job.vector_bytes();
        let fits = |tile: &Tile| {
            let [inputs, outputs] = [true, false].map(|is_input| tile.vectors(is_input));
            let is_small =
                tile.most_vectors() <= MOST_PARTIAL_VECTORS && inputs * outputs <= MOST_LINKS;
            let is_simple =
                inputs.saturating_add(outputs) <= MOST_TRANSPOSED_VECTORS && tile.is_a_transpose();
            tile.most_vectors() <= limit && (is_small || is_simple)
        };
        let lopsided = [[len, len / 2], [len / 2, len]].map(|bytes| Tile::filling(job, bytes));
        let lopsided = lopsided.into_iter().filter(Tile::is_a_transpose);
        let is_slow_to_solve = |tile: &Tile| {
            tile.splits_odd_units() && tile.vectors(true) * tile.vectors(false) > MOST_LINKS / 4
        };
        let filling = [Tile::filling(job, [len, len])].into_iter().chain(lopsided).find(fits);
        let filling = filling.filter(|tile| !is_slow_to_solve(tile));
        let grown = filling
            .as_ref()
            .filter(|_| may_grow)
            .map(|tile| tile.grown(GROWN_VECTORS[0].min(limit)));
        let halves = (0..len.ilog2()).rev().map(|bits| Tile::least(job, 1 << bits));
        let halves = halves.filter(fits).dedup().take(PARTIAL_TILES);
        let one_record = Tile::new(job, vec![1; job.axes.len()]);
        let tiles =
            filling.into_iter().chain(grown).chain(halves).unique_by(|tile| tile.extents.clone());
        tiles
            .pad_using(usize::from(one_record.most_vectors() <= limit), |_| one_record.clone())
            .collect()
    }

    /// Whether it moves units such as pixels of 3 bytes among many rows. They lie across vectors, which takes long to solve.
    fn splits_odd_units(&self) -> bool {
        let unit = |face: &Face| {
            face.run
                .first()
                .map(|own| own.axis)
                .filter(|&axis| !self.extents[axis].is_power_of_two())
        };
        let has_many_rows = self.faces.iter().any(|face| face.rows >= GROWN_VECTORS[0]);
        has_many_rows
            && self.faces.iter().map(unit).all_equal_value().is_ok_and(|axis| axis.is_some())
    }

    /// Whether each row is within a vector, and all but a power of two of its bytes leave it for rows of their own;
    /// or whether its slots do.
    fn is_a_transpose(&self) -> bool {
        if self.slot_bytes().is_some() {
            return true;
        }
        let [from, to] = &self.faces[..] else { return false };
        let shared = izip!(&from.run, &to.run)
            .take_while(|(one, other)| one == other && one.count.is_power_of_two())
            .count();
        let is_apart = from.run[shared..].iter().all(|own| own.count == 1 || !to.run.contains(own));
        self.job.conversion.is_a_copy() && from.row_vectors == 1 && to.row_vectors == 1 && is_apart
    }

    /// The least whose rows are multiples of `granule` bytes.
    fn least(job: &Arc<Job>, granule: usize) -> Tile {
        Tile::with_rows(job, |_, bytes| (granule >> bytes.trailing_zeros()).max(1))
    }

    /// The least with rows that nearly fill so many bytes, in the inputs and in the outputs, as 42 pixels do 128.
    fn filling(job: &Arc<Job>, [inputs, outputs]: [usize; 2]) -> Tile {
        Tile::with_rows(job, |array, bytes| {
            (if array.is_input { inputs } else { outputs } / bytes).max(1)
        })
    }

    /// A row of so many bytes so far takes the `wanted` indices of the next axis in its chain, or all that it has.
    fn with_rows(job: &Arc<Job>, wanted: impl Fn(&Array, usize) -> usize) -> Tile {
        let mut extents = vec![1; job.axes.len()];
        for (number, array) in job.arrays.iter().enumerate() {
            let mut bytes = array.record_bytes;
            for axis in job.chain(number) {
                let wanted = wanted(array, bytes);
                let extent = job.axes[axis].size.known().map_or(wanted, |size| size.min(wanted));
                extents[axis] = extents[axis].max(extent);
                bytes *= extent;
                if extent == wanted && job.axes[axis].size.known() != Some(extent) {
                    break;
                }
            }
        }
        Tile::new(job, extents)
    }

    /// With all of as many fixed axes as fit, which saves their short loops.
    fn grown(&self, most_vectors: usize) -> Tile {
        let mut tile = self.clone();
        for (axis, own) in self.job.axes.iter().enumerate().rev() {
            let mut extents = tile.extents.clone();
            extents[axis] = own.size.known().unwrap_or(extents[axis]);
            let larger = Tile::new(&self.job, extents);
            if larger.most_vectors() <= most_vectors {
                tile = larger;
            }
        }
        tile
    }
}
