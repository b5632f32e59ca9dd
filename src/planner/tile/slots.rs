//! Tiles for an axis that turns out much shorter than its extent. Where the next axis follows on in
//! memory, a vector has several of its *slots*, and one delta pass spreads or packs them:
//!
//! ```text
//! in memory     a a a b b b c c c . . .
//! in the tile   a a a . b b b . c c c .
//! ```

use itertools::Itertools;

use super::{Along, Tile};
use crate::selector::route::delta::{self, Direction};
use crate::shuffle::job::Job;

/// A tile of fewer vectors costs little, however short an axis is.
const WORTH_A_SLOT: usize = 8;
/// By how much an extent is divided, to give a slot.
const SLOT_DIVISORS: [usize; 4] = [4, 8, 16, 32];
/// Each slot must move at most this share of the vectors that the one before does.
const LEAST_GAIN: f64 = 0.75;

/// If slots of `short` can be packed in `array`: the next axis, and how many of its indices fill a vector.
pub(super) fn packed_along(
    job: &Job,
    extents: &[usize],
    array: usize,
    short: usize,
) -> Option<Along> {
    let (_, axis) = job
        .chain(array)
        .into_iter()
        .tuple_windows()
        .find(|pair: &(usize, usize)| pair.0 == short)?;
    let slot = job.axes[short].strides[array].known()? * extents[short];
    let count = job.vector_bytes() / slot;
    let is_unpadded =
        |axis: usize| job.padded().all(|(track, _)| job.axes[axis].strides[track].is_zero());
    let can_fill = job.axes[axis].size.known().is_none_or(|size| size >= count);
    let divides = extents[axis].is_power_of_two() || extents[axis].is_multiple_of(count.max(1));
    let can_pack = slot.is_power_of_two() && count > 1 && can_fill && divides;
    (can_pack && is_unpadded(short) && is_unpadded(axis)).then_some(Along { axis, count })
}

impl Tile {
    /// The longest slot of each axis comes first.
    pub fn with_slots(&self) -> Vec<Tile> {
        let mut tiles = Vec::new();
        let can_be_short = |&axis: &usize| {
            self.most_vectors() >= WORTH_A_SLOT && self.job.axes[axis].size.known().is_none()
        };
        for axis in (0..self.extents.len()).filter(can_be_short).filter(|_| !self.job.is_a_stream) {
            let traffic = |tile: &Tile| {
                (tile.vectors(true) + tile.vectors(false)) as f64
                    / (tile.records() / tile.extents[axis]) as f64
            };
            let least = (self.job.axes[axis].size.factor as usize).max(2);
            let mut to_beat = traffic(self);
            for slot in SLOT_DIVISORS
                .map(|divisor| self.extents[axis] / divisor)
                .into_iter()
                .filter(|&slot| slot >= least)
            {
                if let Some(tile) =
                    self.with_slot(axis, slot).filter(|tile| traffic(tile) <= LEAST_GAIN * to_beat)
                {
                    to_beat = traffic(&tile);
                    tiles.push(tile);
                }
            }
        }
        tiles
    }

    fn with_slot(&self, axis: usize, slot: usize) -> Option<Tile> {
        let mut extents = self.extents.clone();
        extents[axis] = slot;
        for array in 0..self.faces.len() {
            if let Some(next) = packed_along(&self.job, &extents, array, axis) {
                extents[next.axis] = extents[next.axis].max(next.count);
            }
        }
        let tile = Tile::new(&self.job, extents, Some(axis));
        let mut packed =
            tile.faces.iter().positions(|face| face.is_packed).cartesian_product(1..=slot);
        let is_routed = packed.all(|(array, size)| tile.packing(array, size).is_some());
        (is_routed && tile.most_vectors() <= self.most_vectors()).then_some(tile)
    }

    /// The control of the vdelta that spreads a packed input into its slots, or of the vrdelta that
    /// packs an output, if the short axis has this `size`.
    pub fn packing(&self, array: usize, size: usize) -> Option<Vec<u8>> {
        let short = self.short?;
        let stride = &self.job.axes[short].strides[array];
        let (slot, used) = (stride.known()? * self.extents[short], stride.known()? * size);
        let skipped = if stride.is_backwards() { slot - used } else { 0 };
        let paths = (0..self.faces[array].row_bytes / slot * used)
            .map(|packed| (packed / used * slot + skipped + packed % used, packed));
        let control = match self.job.arrays[array].is_input {
            true => delta::control(paths, Direction::Down),
            false => delta::control(paths.map(|(spread, packed)| (packed, spread)), Direction::Up),
        };
        Some(control?.bits[..self.job.vector_bytes()].to_vec())
    }
}
