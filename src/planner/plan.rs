//! All that decides a function.
//!
//! ```text
//! plan ─┬─ a variant for each case ─ a version for each alignment, and for edges
//!       └─ the dynamic tile, for the calls that none of those suits
//! ```

use std::sync::Arc;

use itertools::Itertools;

use super::cases::Case;
use super::dynamic::Dynamic;
use super::tile::{SMALL_TILE, Strands, Tile};
use crate::codegen::func::{Scheduling, Shortcut};
use crate::sequence::Sequence;
use crate::shuffle::job::{Aligned, Term};

/// For people.
pub const DYNAMIC_TILE: &str = "short axes: a tile that is laid out at the call";

/// A tile of more vectors is cut only where that needs no masks. They would triple its code.
const MOST_VECTORS_CUT: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The first that suits is taken. Without a dynamic tile, the last suits all.
    pub variants: Vec<Variant>,
    pub dynamic: Option<Dynamic>,
    /// In bytes.
    pub prefetch: Option<usize>,
    /// Those that no call of the checker's has been found to reach.
    pub dropped: Vec<Shortcut>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variant {
    pub case: Case,
    pub tile: Tile,
    pub thrift: Thrift,
    /// If its loops run along its rows, and hand vectors from tile to tile.
    pub strands: Option<Strands>,
    /// The first that suits is taken, and the last suits all that are not too short for it.
    pub versions: Vec<Version>,
}

/// What a variant does without, to save code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thrift {
    None,
    /// It leaves narrow rows to others, and has no loops for one aligned side.
    WideRows,
    /// It has one loop that suits any call, and a tensor one for whole, aligned tiles.
    Least,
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
    /// The one that assumes least; `None` if the dynamic tile takes all but likely sizes.
    pub fn general(&self) -> Option<&Variant> {
        self.variants.last().filter(|last| last.case.name.is_none())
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
    pub fn new(case: Case, tile: Tile) -> Variant {
        Variant { case, thrift: Thrift::None, strands: tile.strands(), tile, versions: Vec::new() }
    }

    /// When it is taken, and its tile, for people.
    pub fn describe(&self) -> String {
        let job = &self.tile.job;
        let equation = |(parameter, value): &(usize, Term)| {
            format!("{} = {}", job.parameters[*parameter].name, value.factor)
        };
        let alternatives =
            self.case.alternatives.iter().map(|known| known.iter().map(equation).join(" and "));
        let when = if self.case.always_holds() {
            "long axes".into()
        } else {
            alternatives.collect_vec().join(", or ")
        };
        let extents = Some(self.tile.describe()).filter(|text| !text.is_empty());
        format!("{when}: a tile of {}", extents.as_deref().unwrap_or("one element"))
    }

    pub fn certainly_aligned(&self) -> Aligned {
        self.tile.certainly_aligned(self.strands.as_ref().map(|strands| strands.axis))
    }

    /// Those that are worth a version. If there is a dynamic tile, it takes the dearest edges.
    pub fn scopes(&self, has_a_fallback: bool) -> Vec<Scope> {
        let (tile, job) = (&self.tile, &self.tile.job);
        let (certain, possible) = (self.certainly_aligned(), tile.possibly_aligned());
        let mut scopes = certain
            .possible()
            .filter(|&one| possible.includes(one))
            .map(Scope::whole)
            .collect_vec();
        if self.thrift == Thrift::WideRows {
            scopes.retain(|one| one.aligned == Aligned::BOTH || one.aligned == certain);
        }
        let cut = (0..job.axes.len())
            .filter(|&axis| self.strands.is_none() && tile.can_be_cut(axis))
            .collect_vec();
        let pads = !job.paddings.is_empty();
        if self.thrift == Thrift::Least {
            // That loop is a fifth of the code, and up to four times as quick.
            let first = scopes
                .into_iter()
                .take(usize::from(!job.is_a_stream && tile.most_vectors() <= SMALL_TILE));
            return first.chain([Scope { aligned: certain, cut, pads }]).unique().collect();
        }
        if self.strands.is_some() {
            return scopes;
        }
        let is_complete = !has_a_fallback || !pads && tile.most_vectors() <= MOST_VECTORS_CUT;
        if pads {
            let padded = self.scope_for_padding(&cut);
            scopes.retain(|one| one.aligned.includes(padded.aligned));
            let only_cut = Scope { pads: false, ..padded.clone() };
            scopes.extend((!padded.cut.is_empty() && job.paddings.len() > 1).then_some(only_cut));
            // If the sizes alone can spoil the alignment, that is no rare call.
            let is_fragile = |(number, array)| {
                let mut distances = tile.distances(number);
                padded.aligned.covers(array)
                    && distances.any(|bytes| {
                        !bytes.is_multiple_of(job.vector_bytes()) && !job.is_callers_stride(&bytes)
                    })
            };
            let anyhow = job
                .accessed()
                .any(is_fragile)
                .then(|| Scope { aligned: certain, ..padded.clone() });
            scopes.extend([padded].into_iter().chain(anyhow));
        } else if tile.most_vectors() >= 2 * SMALL_TILE {
            scopes.retain(|one| one.aligned == possible || one.aligned == certain);
        }
        scopes.extend(is_complete.then_some(Scope { aligned: certain, cut, pads }));
        scopes.into_iter().unique().collect()
    }

    /// Whether `axis` may be shorter than the tile, in the calls that it takes.
    pub fn cuts(&self, axis: usize) -> bool {
        self.versions
            .last()
            .map_or(self.tile.can_be_cut(axis), |last| last.scope.cut.contains(&axis))
    }

    /// Small tensors in a padded layout are mostly edges. The padding is there to align the other
    /// side, and cuts across the outputs' rows need no masks.
    fn scope_for_padding(&self, cut: &[usize]) -> Scope {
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
        Scope { aligned: unpadded, cut, pads: true }
    }

    /// About what a tile takes if it is cut, or else if it is not aligned.
    pub fn cycles_at_an_edge(&self) -> usize {
        let last = self.versions.last().expect("a version");
        let is_judged =
            self.strands.is_none() && self.versions[0].scope.aligned == Aligned::NEITHER;
        last.body.cycles as usize
            + if is_judged { 0 } else { self.tile.accesses(true) + self.tile.accesses(false) }
    }

    /// With more tiles than this, every loop has been in full swing.
    pub fn tiles_to_fill(&self) -> usize {
        self.versions.iter().map(|version| version.body.trips_to_fill + 1).fold(2, usize::max)
    }
}
