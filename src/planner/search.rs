//! Chooses a job's tiles. They compete on the cycles of their loops.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::cases::{self, Case};
use super::dynamic::{self, Dynamic};
use super::plan::{Plan, Thrift, Variant};
use super::tile::Tile;
use super::{judge, nest};
use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::conversions::Stages;
use crate::selector::materialize::{Forms, Order, materialize};
use crate::selector::search::Planner;
use crate::shuffle::job::Job;

/// About what it takes to enter and leave a loop, and how many trips one of unknown length has in the
/// catalogue's patterns at their benchmark's sizes.
const LOOP_OVERHEAD: f64 = 16.0;
const USUAL_TRIPS: usize = 8;

/// A case that the caller has not asked for gets no larger tile: that of 2 by 2 pixels.
const MOST_VECTORS_GUESSED: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Speed,
    /// The two ways to a small function: each tile alone.
    OneTile,
    DynamicTile,
}

pub struct Search<'a> {
    pub aim: Aim,
    pub job: &'a Job,
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub prefetch: Option<usize>,
    /// On either side of a tile.
    pub most_vectors: usize,
}

/// A tile with its loops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contender {
    pub variant: Variant,
    /// On the ops of its sequence.
    pub lower_bound: u32,
}

impl Contender {
    /// Whether it has so much else to do that aligned arrays would save it less than a fifth.
    fn is_busy(&self) -> bool {
        let Variant { tile, versions, .. } = &self.variant;
        versions[0].body.cycles as usize > 2 * (tile.accesses(true) + tile.accesses(false))
    }

    /// The cycles for a vector's worth of output in its first version, with a share of the loop's ends.
    pub fn pace(&self) -> f64 {
        let Variant { tile, versions, .. } = &self.variant;
        let trips =
            tile.loops().into_iter().map(|axis| tile.count(axis).unwrap_or(USUAL_TRIPS)).max();
        let overhead = trips.map_or(0.0, |trips| LOOP_OVERHEAD / trips as f64);
        // The last tile along a fixed axis does some of it again.
        let fresh = |(axis, &extent): (usize, &usize)| {
            tile.job.axes[axis]
                .size
                .known()
                .zip(tile.count(axis))
                .map_or(extent as f64, |(size, tiles)| size as f64 / tiles as f64)
        };
        let records: f64 = tile.extents.iter().enumerate().map(fresh).product();
        let bytes = records * tile.job.conversion.output_sizes().iter().sum::<usize>() as f64;
        (f64::from(versions[0].body.cycles) + overhead) * tile.job.vector_bytes() as f64 / bytes
    }
}

impl Search<'_> {
    /// The plan, and the contenders for each case with the winner first. `None` if no tile fits the registers.
    pub fn plan(&self) -> Option<(Plan, Vec<Vec<Contender>>)> {
        let mut cases = cases::all(self.job);
        let dynamic = self.dynamic(&cases.last().expect("a case").1);
        match self.aim {
            Aim::Speed => {}
            Aim::OneTile => drop(cases.drain(..cases.len() - 1)),
            Aim::DynamicTile => cases.clear(),
        }
        let contests =
            self.each(&cases, |(case, job)| self.contenders(case, job, dynamic.as_ref()));
        if dynamic.is_none() && contests.last()?.is_empty() {
            return None;
        }
        let variants =
            contests.iter().filter_map(|all| Some(all.first()?.variant.clone())).collect();
        let mut plan = Plan { variants, dynamic, prefetch: self.prefetch, dropped: Vec::new() };
        nest::drop_what_is_never_taken(self.job, &mut plan);
        Some((plan, contests))
    }

    fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
        match self.options.parallel && items.len() > 1 {
            true => items.par_iter().with_max_len(1).map(work).collect(),
            false => items.iter().map(work).collect(),
        }
    }

    fn dynamic(&self, job: &Arc<Job>) -> Option<Dynamic> {
        let dynamic = (!job.is_a_stream && self.aim != Aim::OneTile)
            .then(|| Dynamic::new(job, self.machine))??;
        let dynamic = Dynamic { prefetches: self.prefetch.is_some(), ..dynamic };
        if job.conversion.is_a_copy() {
            return Some(dynamic);
        }
        let mut planner = Stages::new(job.conversion.clone(), self.options, *self.machine);
        let plans = planner.plans(Effort::Fast).into_iter().flat_map(|own| own.1);
        let shortest = plans.min_by_key(|one| one.plan.estimate.ops)?;
        let inputs = job.conversion.whole_bytes.inputs();
        let block = materialize(
            &shortest.plan.graph,
            &planner.numbering(),
            inputs,
            Order::Frugal,
            Forms::Computed,
        );
        Some(Dynamic { block: Some(Arc::new(block)), ..dynamic })
    }

    /// The winner first.
    fn contenders(
        &self,
        case: &Case,
        job: &Arc<Job>,
        fallback: Option<&Dynamic>,
    ) -> Vec<Contender> {
        let with_thrift = |tile: &Tile, thrift: Thrift| {
            let mut variant = Variant { thrift, ..Variant::new(case.clone(), tile.clone()) };
            if case.is_a_guess
                && (variant.strands.is_none() || tile.most_vectors() > MOST_VECTORS_GUESSED)
            {
                return None;
            }
            let mut planner = tile.planner(variant.strands.as_ref(), self.options, *self.machine);
            let scopes = variant.scopes(fallback.is_some());
            variant.versions =
                judge::versions(&variant, scopes, &mut *planner, self.machine, self.options)?;
            Some(Contender { variant, lower_bound: planner.lower_bound() })
        };
        let thrift = match self.aim {
            Aim::Speed if case.is_a_guess && self.prefetch.is_none() => Thrift::WideRows,
            Aim::Speed => Thrift::None,
            Aim::OneTile | Aim::DynamicTile => Thrift::Least,
        };
        let contender = |tile: &Tile| {
            let may_spare = job.spares_code && job.is_a_stream && job.conversion.block().is_none();
            let one_loop = may_spare.then(|| with_thrift(tile, Thrift::Least)).flatten();
            one_loop.filter(Contender::is_busy).or_else(|| with_thrift(tile, thrift))
        };
        // A fetch is a box, which the rows of a tile that has grown are not.
        let mut tiles = Tile::candidates(
            job,
            self.most_vectors,
            self.prefetch.is_none() && self.aim == Aim::Speed,
        );
        tiles.retain(|tile| fallback.is_none_or(|dynamic| could_beat(tile, dynamic)));
        let all = self.each(&tiles, contender).into_iter().flatten();
        all.sorted_by(|one, other| one.pace().total_cmp(&other.pace())).collect()
    }
}

/// A row that is part of a vector takes two loads, or two stores, and its share of the shuffle.
fn could_beat(tile: &Tile, dynamic: &Dynamic) -> bool {
    const CYCLES_AN_ACCESS: usize = 2;
    let tiles = tile.loops().into_iter().map(|axis| tile.count(axis));
    let cycles = CYCLES_AN_ACCESS * (tile.accesses(true) + tile.accesses(false));
    let is_brief = tiles
        .product::<Option<usize>>()
        .is_some_and(|tiles| tiles * cycles < dynamic::SET_UP_CYCLES);
    is_brief
        || cycles * tile.job.vector_bytes()
            <= dynamic.pace * tile.records() * tile.job.point_bytes()
}
