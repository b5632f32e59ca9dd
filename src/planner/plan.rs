//! All that decides a function.
//!
//! ```text
//! plan ─ a case for each likely size ─ a variant for each tile ─ a version for each alignment, and for edges
//! ```

use std::sync::Arc;

use itertools::Itertools;

use super::tile::{SMALL_TILE, Strands, Tile};
use crate::codegen::func::{Scheduling, Shortcut};
use crate::sequence::Sequence;
use crate::shuffle::job::Aligned;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The first that suits is taken. The last knows no size.
    pub cases: Vec<Case>,
    /// In bytes.
    pub prefetch: Option<usize>,
    /// Those that no call of the checker's has been found to reach.
    pub dropped: Vec<Shortcut>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// Parameters, and their values.
    pub known: Vec<(usize, usize)>,
    /// The first whose slot is long enough is taken.
    pub short: Vec<Variant>,
    pub general: Variant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub tile: Tile,
    /// If its loops run along its rows, and hand vectors from tile to tile.
    pub strands: Option<Strands>,
    /// The first that suits is taken, and the last suits all.
    pub versions: Vec<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub scope: Scope,
    pub body: Body,
}

/// What a loop can deal with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub aligned: Aligned,
    /// The axes that may be shorter than the tile.
    pub cut: Vec<usize>,
    pub pads: bool,
}

/// What a loop does to a tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub strategy: &'static str,
    pub sequence: Arc<Sequence>,
    /// Whether masks are made by a comparison, since vsetq would take the busiest unit.
    pub spares_permutes: bool,
    pub scheduling: Scheduling,
    /// As the judge has found them.
    pub cycles: u32,
    /// With so many tiles, its loop is in full swing.
    pub trips_to_fill: usize,
}

impl Plan {
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.cases.iter().flat_map(Case::variants)
    }

    /// The one for sizes that are neither likely nor short.
    pub fn general(&self) -> &Variant {
        &self.cases.last().expect("a case").general
    }
}

impl Case {
    pub fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.short.iter().chain([&self.general])
    }

    /// The least size of `axis` that no variant before `variant` takes.
    pub fn least_size(&self, variant: &Variant, axis: usize) -> usize {
        let earlier = self.short.iter().take_while(|one| !std::ptr::eq(*one, variant));
        let slots = earlier.filter(|one| one.tile.short == Some(axis));
        slots.map(|one| one.tile.extents[axis] + 1).fold(1, usize::max)
    }
}

impl Scope {
    pub fn whole(aligned: Aligned) -> Scope {
        Scope { aligned, cut: Vec::new(), pads: false }
    }

    /// That of its loop.
    pub fn name(&self) -> &'static str {
        if self.pads || !self.cut.is_empty() { "edges" } else { self.aligned.name() }
    }
}

impl Variant {
    /// Without versions yet.
    pub fn new(tile: Tile) -> Variant {
        Variant { strands: tile.strands(), tile, versions: Vec::new() }
    }

    pub fn certainly_aligned(&self) -> Aligned {
        self.tile.certainly_aligned(self.strands.as_ref().map(|strands| strands.axis))
    }

    /// Those that are worth a version.
    pub fn scopes(&self) -> Vec<Scope> {
        let (tile, job) = (&self.tile, &self.tile.job);
        let (certain, possible) = (self.certainly_aligned(), tile.possibly_aligned());
        let mut scopes = certain
            .possible()
            .filter(|&one| possible.includes(one))
            .map(Scope::whole)
            .collect_vec();
        if self.strands.is_some() {
            return scopes;
        }
        let cut = (0..job.axes.len()).filter(|&axis| tile.can_be_cut(axis)).collect_vec();
        let pads = !job.paddings.is_empty();
        match tile.short {
            Some(_) if tile.most_vectors() > SMALL_TILE => scopes.clear(),
            Some(short) => scopes = vec![Scope { cut: vec![short], ..Scope::whole(certain) }],
            None if pads => scopes.extend(self.scopes_for_padding(&cut)),
            None => {}
        }
        scopes.push(Scope { aligned: certain, cut, pads });
        scopes.into_iter().unique().collect()
    }

    /// Small tensors in a padded layout are mostly edges. The padding is there to align the other
    /// side, and cuts across the outputs' rows need no masks.
    fn scopes_for_padding(&self, cut: &[usize]) -> Vec<Scope> {
        let (tile, job) = (&self.tile, &self.tile.job);
        let (certain, possible) = (self.certainly_aligned(), tile.possibly_aligned());
        let unpadded = job.sides_where(|number| {
            let array = &job.arrays[number];
            certain.covers(array)
                || possible.covers(array)
                    && job.paddings.iter().all(|one| one.is_input != array.is_input)
        });
        let needs_masks = |axis: usize| {
            tile.side(false).any(|array| {
                let is_in_the_run = tile.faces[array].run.iter().any(|own| own.axis == axis);
                is_in_the_run && !job.axes[axis].strides[array].is_multiple_of(job.vector_bytes())
            })
        };
        let cut = cut.iter().copied().filter(|&axis| !needs_masks(axis)).collect_vec();
        let scope = |aligned, pads| Scope { aligned, cut: cut.clone(), pads };
        let only_cut = (!cut.is_empty() && job.paddings.len() > 1).then(|| scope(unpadded, false));
        only_cut.into_iter().chain([scope(unpadded, true), scope(certain, true)]).collect()
    }

    /// With more tiles than this, every loop has been in full swing.
    pub fn tiles_to_fill(&self) -> usize {
        self.versions.iter().map(|version| version.body.trips_to_fill + 1).fold(2, usize::max)
    }
}
