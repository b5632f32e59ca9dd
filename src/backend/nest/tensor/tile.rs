//! A tile: so many indices of each axis. On either side it is some *rows*, each a run of bytes.
//!
//! ```text
//! n p c -> n c p, c=3     tile: 128 of p, 3 of c     input:  1 row of 384 bytes
//!                                                    output: 3 rows of 128 bytes
//! ```
//!
//! An axis that is much shorter than that gets tiles with a smaller *slot* for it. Where the next
//! axis follows on in memory, several slots are packed into each vector.

use itertools::Itertools;

use super::space::Space;
use crate::selector::route::delta::{self, Direction};
use crate::shuffle::bytes::{self, Byte, Vector};
use crate::shuffle::pattern::{INPUT, OUTPUT, product};

/// On each side: of a tile of whole vectors, and of any other.
pub const MOST_VECTORS: [usize; 2] = [128, 48];
/// Fixed axes are taken into a tile until it has so many vectors.
const GROWN_VECTORS: [usize; 2] = [16, 64];
/// So many tiles with partial vectors are tried.
const PARTIAL_TILES: usize = 3;
/// A tile of fewer vectors costs little, however short an axis is.
const WORTH_A_SLOT: usize = 8;
/// By how much an extent is divided, to give a slot.
const SLOT_DIVISORS: [usize; 4] = [4, 8, 16, 32];

/// A tile on one side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Face {
    /// The axes within a row, from the innermost, and how many indices of each it has.
    pub run: Vec<(usize, usize)>,
    /// The others, from the outermost.
    pub across: Vec<Across>,
    /// Whether the short axis is inside the run, so that a row has fewer bytes than its slots.
    pub is_packed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Across {
    pub axis: usize,
    pub rows: usize,
    /// How many indices lie between two rows.
    pub step: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    pub extents: Vec<usize>,
    /// The axis that is known to be no longer than its extent.
    pub short: Option<usize>,
    pub faces: [Face; 2],
    len: usize,
}

impl Face {
    fn new(space: &Space, extents: &[usize], side: usize, short: Option<usize>) -> Face {
        let (mut run, mut bytes, mut is_packed) = (Vec::new(), 1, false);
        for axis in space.chain(side) {
            let count =
                if is_packed { extents[axis].min(space.len / bytes) } else { extents[axis] };
            run.push((axis, count));
            bytes *= count;
            if is_packed {
                break;
            }
            is_packed =
                short == Some(axis) && slots_in_a_vector(space, extents, side, axis).is_some();
            if !is_packed && space.axes[axis].size.known() != Some(count) {
                break;
            }
        }
        let across = |axis: usize| {
            let step = run.iter().find(|own| own.0 == axis).map_or(1, |own| own.1);
            let is_read_again = space.axes[axis].strides[side].is_zero();
            Some(Across { axis, rows: extents[axis] / step, step })
                .filter(|across| across.rows > 1 && !is_read_again)
        };
        Face { across: (0..extents.len()).filter_map(across).collect(), run, is_packed }
    }

    pub fn rows(&self) -> usize {
        product(self.across.iter().map(|across| across.rows))
    }

    pub fn row_bytes(&self) -> usize {
        product(self.run.iter().map(|own| own.1))
    }

    /// Each axis across the rows, and its index in this one.
    pub fn indices(&self, row: usize) -> Vec<(usize, usize)> {
        let mut rows_within = self.rows();
        let index = |across: &Across| {
            rows_within /= across.rows;
            (across.axis, row / rows_within % across.rows * across.step)
        };
        self.across.iter().map(index).collect()
    }
}

/// If slots of `short` can be packed on `side`: the next axis, and how many of its indices fill a vector.
fn slots_in_a_vector(
    space: &Space,
    extents: &[usize],
    side: usize,
    short: usize,
) -> Option<(usize, usize)> {
    let chain = space.chain(side);
    let (_, next) =
        chain.into_iter().tuple_windows().find(|pair: &(usize, usize)| pair.0 == short)?;
    let slot = space.axes[short].strides[side].known()? * extents[short];
    let slots = space.len / slot;
    let is_plain =
        |axis: usize| space.axes[axis].strides[2..].iter().all(|weight| weight.is_zero());
    let can_fill = space.axes[next].size.known().is_none_or(|size| size >= slots);
    let divides = extents[next].is_power_of_two() || extents[next].is_multiple_of(slots.max(1));
    (slot.is_power_of_two()
        && slots > 1
        && can_fill
        && divides
        && is_plain(short)
        && is_plain(next))
    .then_some((next, slots))
}

impl Tile {
    fn new(space: &Space, extents: Vec<usize>, short: Option<usize>) -> Tile {
        let faces = [INPUT, OUTPUT].map(|side| Face::new(space, &extents, side, short));
        Tile { extents, short, faces, len: space.len }
    }

    /// The tiles that are worth comparing, of at most `limit` vectors a side.
    pub fn candidates(space: &Space, limit: usize, may_grow: bool) -> Vec<Tile> {
        let whole = Tile::least(space, space.len);
        let is_whole = whole.faces.iter().all(|face| face.row_bytes().is_multiple_of(space.len));
        let [most, most_partial] = MOST_VECTORS.map(|most| most.min(limit));
        if whole.most_vectors() > if is_whole { most } else { most_partial } {
            let halves = (0..space.len.ilog2()).rev().map(|bits| Tile::least(space, 1 << bits));
            let fitting = halves.filter(|tile| tile.most_vectors() <= most_partial);
            return fitting.dedup().take(PARTIAL_TILES).collect();
        }
        let limits = GROWN_VECTORS.iter().filter(|&&most| may_grow && most <= limit);
        let grown = limits.map(|&most| whole.grown(space, most)).collect_vec();
        [whole].into_iter().chain(grown).dedup().collect()
    }

    /// The least whose rows are multiples of `granule` bytes, as far as the chains reach.
    fn least(space: &Space, granule: usize) -> Tile {
        let mut extents = vec![1; space.axes.len()];
        for side in [INPUT, OUTPUT] {
            let mut bytes = 1usize;
            for axis in space.chain(side) {
                let wanted = (granule >> bytes.trailing_zeros()).max(1);
                let extent = space.axes[axis].size.known().map_or(wanted, |size| size.min(wanted));
                extents[axis] = extents[axis].max(extent);
                bytes *= extent;
                if extent == wanted {
                    break;
                }
            }
        }
        Tile::new(space, extents, None)
    }

    /// With all of as many fixed axes as fit, which saves their short loops.
    fn grown(&self, space: &Space, most_vectors: usize) -> Tile {
        let mut tile = self.clone();
        for (axis, own) in space.axes.iter().enumerate().rev() {
            let mut extents = tile.extents.clone();
            extents[axis] = own.size.known().unwrap_or(extents[axis]);
            let larger = Tile::new(space, extents, None);
            if larger.most_vectors() <= most_vectors {
                tile = larger;
            }
        }
        tile
    }

    /// Tiles for short axes, the longest slot of each axis first. Each moves far fewer vectors than
    /// the one before.
    pub fn with_slots(&self, space: &Space) -> Vec<Tile> {
        let mut tiles = Vec::new();
        let can_be_short = |&axis: &usize| {
            self.most_vectors() >= WORTH_A_SLOT && space.axes[axis].size.known().is_none()
        };
        for axis in (0..self.extents.len()).filter(can_be_short) {
            let traffic = |tile: &Tile| {
                let others = product(tile.extents.iter().copied()) / tile.extents[axis];
                (tile.vectors(INPUT) + tile.vectors(OUTPUT)) as f64 / others as f64
            };
            let (mut to_beat, unit) = (traffic(self), space.axes[axis].size.factor as usize);
            for slot in SLOT_DIVISORS.map(|divisor| self.extents[axis] / divisor) {
                let tile =
                    (slot >= unit.max(2)).then(|| self.with_slot(space, axis, slot)).flatten();
                if let Some(tile) = tile.filter(|tile| traffic(tile) <= 0.75 * to_beat) {
                    to_beat = traffic(&tile);
                    tiles.push(tile);
                }
            }
        }
        tiles
    }

    fn with_slot(&self, space: &Space, axis: usize, slot: usize) -> Option<Tile> {
        let mut extents = self.extents.clone();
        extents[axis] = slot;
        for side in [INPUT, OUTPUT] {
            if let Some((next, slots)) = slots_in_a_vector(space, &extents, side, axis) {
                extents[next] = extents[next].max(slots);
            }
        }
        let tile = Tile::new(space, extents, Some(axis));
        let is_routed = |side: usize| {
            !tile.faces[side].is_packed
                || (1..=slot).all(|size| tile.packing(space, side, size).is_some())
        };
        (tile.most_vectors() <= self.most_vectors() && is_routed(INPUT) && is_routed(OUTPUT))
            .then_some(tile)
    }

    /// The control of the vdelta that spreads a packed input into its slots, or of the vrdelta that
    /// packs an output, if the short axis has this `size`.
    pub fn packing(&self, space: &Space, side: usize, size: usize) -> Option<Vec<u8>> {
        let short = self.short?;
        let stride = &space.axes[short].strides[side];
        let (slot, used) = (stride.known()? * self.extents[short], stride.known()? * size);
        let skipped = if stride.factor < 0 { slot - used } else { 0 };
        let paths = (0..self.faces[side].row_bytes() / slot * used)
            .map(|packed| (packed / used * slot + skipped + packed % used, packed));
        let control = match side {
            INPUT => delta::control(paths, Direction::Down),
            _ => delta::control(paths.map(|(spread, packed)| (packed, spread)), Direction::Up),
        };
        Some(control?.bits[..self.len].to_vec())
    }

    pub fn row_vectors(&self, side: usize) -> usize {
        self.faces[side].row_bytes().div_ceil(self.len)
    }

    pub fn vectors(&self, side: usize) -> usize {
        self.faces[side].rows().saturating_mul(self.row_vectors(side))
    }

    pub fn most_vectors(&self) -> usize {
        self.vectors(INPUT).max(self.vectors(OUTPUT))
    }

    /// That it writes.
    pub fn bytes(&self) -> usize {
        product(self.extents.iter().copied())
    }

    /// The shuffle from its input vectors to its output vectors, which are both numbered by rows.
    pub fn wants(&self, space: &Space) -> Vec<Vector> {
        let (output, row_vectors) = (&self.faces[OUTPUT], self.row_vectors(OUTPUT));
        let want = |(row, vector): (usize, usize)| {
            let mut first = vec![0; self.extents.len()];
            output.indices(row).into_iter().for_each(|(axis, index)| first[axis] = index);
            bytes::vector(self.len, |lane| {
                let (mut indices, mut rest) = (first.clone(), vector * self.len + lane);
                for &(axis, count) in &output.run {
                    indices[axis] += rest % count;
                    rest /= count;
                }
                if rest == 0 { self.source(space, &indices) } else { Byte::ANY }
            })
        };
        (0..output.rows()).cartesian_product(0..row_vectors).map(want).collect()
    }

    fn source(&self, space: &Space, indices: &[usize]) -> Byte {
        let Face { run, across, .. } = &self.faces[INPUT];
        let row = across.iter().fold(0, |row, one| row * one.rows + indices[one.axis] / one.step);
        let place = run.iter().rev().fold(0, |place, &(axis, count)| {
            let (index, is_backwards) =
                (indices[axis] % count, space.axes[axis].strides[INPUT].factor < 0);
            place * count + if is_backwards { count - 1 - index } else { index }
        });
        Byte::of(row * self.row_vectors(INPUT) + place / self.len, place % self.len)
    }
}
