//! A tile with its sequence, and the versions of its loops: by alignment, and for edges.

use itertools::Itertools;

use super::space::Space;
use super::term::Term;
use super::tile::Tile;
use crate::backend::nest::Aligned;
use crate::selector::sequence::Sequence;
use crate::shuffle::pattern::{INPUT, OUTPUT, product};

/// A tile of more vectors is long code, so the tiles for its short axes have one version each.
pub const SMALL_TILE: usize = 32;
/// If the fixed loops move more vectors, the checker may cut them short.
const MOST_VECTORS_IN_FULL: usize = 512;

/// What a loop can deal with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub aligned: Aligned,
    /// The axes that may be shorter than the tile.
    pub cut: Vec<usize>,
    pub pads: bool,
    /// Whether a call picks the innermost loop. The ends of a loop are little beside a large tile.
    pub sorts_its_loops: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub space: Space,
    pub tile: Tile,
    pub sequence: Sequence,
    /// The first that suits is taken, and the last suits all.
    pub versions: Vec<Version>,
    /// Whether masks are made by a comparison, since vsetq would take the busiest unit.
    pub spares_permutes: bool,
}

impl Variant {
    pub fn new(space: &Space, tile: &Tile, sequence: Sequence) -> Variant {
        let mut variant = Variant {
            space: space.clone(),
            tile: tile.clone(),
            sequence,
            versions: Vec::new(),
            spares_permutes: false,
        };
        variant.versions = variant.all_versions();
        variant
    }

    fn all_versions(&self) -> Vec<Version> {
        let (certain, possible) = (self.certainly_aligned(), self.possibly_aligned());
        let (short, pads) = (Vec::from_iter(self.tile.short), !self.space.paddings.is_empty());
        let cut = (0..self.space.axes.len()).filter(|&axis| self.can_be_cut(axis)).collect_vec();
        let is_possible =
            |one: &Aligned| [INPUT, OUTPUT].iter().all(|&side| one.on(side) <= possible.on(side));
        let can_sort = self.tile.most_vectors() <= SMALL_TILE && self.loops().len() > 1;
        let sorts_its_loops = can_sort && self.streaming_axis().is_none();
        let mut versions = Vec::new();
        let whole = |aligned| Version { aligned, cut: short.clone(), pads: false, sorts_its_loops };
        match self.tile.short {
            None => versions.extend(certain.possible().filter(is_possible).map(whole)),
            Some(_) if self.tile.most_vectors() <= SMALL_TILE => versions.push(whole(certain)),
            Some(_) => {}
        }
        // It takes the narrow patches from the versions that stream.
        if can_sort && !sorts_its_loops && short.is_empty() && certain != Aligned::BOTH {
            versions.push(Version { sorts_its_loops: true, ..whole(certain) });
        }
        // Small tensors in a padded layout are mostly edges. The padding is there to align the other
        // side, and cuts across the output's rows need no masks.
        let is_plain = |side| self.space.paddings.iter().all(|padding| padding.side != side);
        let plain =
            Aligned::by_side(|side| certain.on(side) || possible.on(side) && is_plain(side));
        if pads && short.is_empty() {
            let needs_masks = |axis: usize| {
                self.tile.faces[OUTPUT].run.iter().any(|own| own.0 == axis)
                    && !self.space.axes[axis].strides[OUTPUT].is_multiple_of(self.space.len)
            };
            let cut = cut.iter().copied().filter(|&axis| !needs_masks(axis)).collect_vec();
            let version =
                |aligned, pads| Version { aligned, cut: cut.clone(), pads, sorts_its_loops };
            versions.extend(
                (!cut.is_empty() && self.space.paddings.len() > 1).then(|| version(plain, false)),
            );
            versions.extend([version(plain, true), version(certain, true)]);
        }
        versions.push(Version { aligned: certain, cut, pads, sorts_its_loops: can_sort });
        versions.into_iter().unique().collect()
    }

    pub fn can_be_cut(&self, axis: usize) -> bool {
        let least = self.space.axes[axis].size.factor as usize;
        least < self.tile.extents[axis] || self.tile.short == Some(axis)
    }

    /// The axes that may take more than one tile, outermost first.
    pub fn loops(&self) -> Vec<usize> {
        let is_one_tile = |axis: usize| {
            self.tile.short == Some(axis)
                || self.space.axes[axis].size.known() == Some(self.tile.extents[axis])
        };
        (0..self.space.axes.len()).filter(|&axis| !is_one_tile(axis)).collect()
    }

    /// Whether the last tile along `axis` may be unlike the others.
    pub fn has_an_edge(&self, axis: usize) -> bool {
        !self.space.axes[axis].size.is_multiple_of(self.tile.extents[axis])
            || self.space.padding_at(axis).is_some()
    }

    /// How many tiles there are along `axis`, if that is known.
    pub fn tiles(&self, axis: usize) -> Option<usize> {
        Some(self.space.axes[axis].size.known()?.div_ceil(self.tile.extents[axis]))
    }

    /// What the least call moves.
    pub fn fixed_vectors(&self) -> usize {
        let tiles = |(own, extent): (&super::space::Axis, &usize)| {
            (own.size.factor as usize).div_ceil(*extent)
        };
        product(
            self.space
                .axes
                .iter()
                .zip(&self.tile.extents)
                .map(tiles)
                .chain([self.tile.most_vectors()]),
        )
    }

    pub fn is_too_long_to_check(&self) -> bool {
        self.fixed_vectors() > MOST_VECTORS_IN_FULL
    }

    /// On `track`, from one tile to the next along `axis`.
    pub fn step(&self, axis: usize, track: usize) -> Term {
        self.space.axes[axis].strides[track].scaled(self.tile.extents[axis])
    }

    /// The axis, if there is one, along which the rows of both sides go on in the next tile.
    pub fn streaming_axis(&self) -> Option<usize> {
        let goes_on = |axis: usize, side: usize| {
            let face = &self.tile.faces[side];
            !face.is_packed && face.run.last().is_some_and(|last| last.0 == axis)
        };
        self.loops().pop().filter(|&axis| goes_on(axis, INPUT) && goes_on(axis, OUTPUT))
    }

    /// The distances between the rows of `side`, in a tile and from tile to tile.
    pub fn distances(&self, side: usize) -> Vec<Term> {
        let across = self.tile.faces[side].across.iter();
        let across = across.map(|one| self.space.axes[one.axis].strides[side].scaled(one.step));
        across.chain(self.loops().into_iter().map(|axis| self.step(axis, side))).collect()
    }

    /// Whether the place in a padded dimension matters from tile to tile. If only its edge has a
    /// loop, all tiles before the last are whole.
    pub fn moves_on(&self, track: usize) -> bool {
        track < 2
            || self.loops().into_iter().any(|axis| {
                let is_its_edge =
                    self.space.padding_at(axis) == Some(&self.space.paddings[track - 2]);
                !self.step(axis, track).is_zero() && !is_its_edge
            })
    }

    fn possibly_aligned(&self) -> Aligned {
        Aligned::by_side(|side| {
            let (face, len) = (&self.tile.faces[side], self.space.len);
            let may_be_whole = |bytes: &Term| bytes.known().is_none() || bytes.is_multiple_of(len);
            let gains = side == INPUT || face.row_bytes().is_multiple_of(len);
            gains && !face.is_packed && self.distances(side).iter().all(may_be_whole)
        })
    }

    /// A tile that is moved inwards or read backwards starts from the end of its axis.
    pub fn certainly_aligned(&self) -> Aligned {
        Aligned::by_side(|side| {
            let ends = self.loops().into_iter().filter_map(|axis| {
                let own = &self.space.axes[axis];
                (self.has_an_edge(axis) || own.strides[side].factor < 0)
                    .then(|| own.strides[side].times(&own.size))
            });
            let mut all = ends.chain(self.distances(side)).chain([Term::ZERO]);
            self.tile.short.is_none()
                && self.possibly_aligned().on(side)
                && all.all(|bytes| self.space.is_promised_aligned(side, &bytes))
        })
    }
}
