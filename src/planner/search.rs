//! Chooses a job's tiles. They compete on the cycles of their loops.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::judge;
use super::plan::{Case, Plan, Variant};
use super::tile::Tile;
use crate::machine::Machine;
use crate::options::Options;
use crate::shuffle::job::Job;

/// About what it takes to enter and leave a loop, and how many trips one of unknown length has in the
/// catalogue's patterns at their benchmark's sizes.
const LOOP_OVERHEAD: f64 = 16.0;
const USUAL_TRIPS: usize = 8;

pub struct Search<'a> {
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
    /// The cycles for a vector's worth of output in its first version, with a share of the loop's ends.
    pub fn pace(&self) -> f64 {
        let Variant { tile, versions, .. } = &self.variant;
        let trips =
            tile.loops().into_iter().map(|axis| tile.count(axis).unwrap_or(USUAL_TRIPS)).max();
        let overhead = trips.map_or(0.0, |trips| LOOP_OVERHEAD / trips as f64);
        let bytes = tile.records() * tile.job.conversion.output_sizes().iter().sum::<usize>();
        (f64::from(versions[0].body.cycles) + overhead) * tile.job.vector_bytes() as f64
            / bytes as f64
    }
}

impl Search<'_> {
    /// The plan, and the contenders for its general tile with the winner first. `None` if no tile fits the registers.
    pub fn plan(&self) -> Option<(Plan, Vec<Contender>)> {
        let choices = self.job.sizes().map(|parameter| {
            let likely = self.job.parameters[parameter].likely.iter();
            likely.map(|&size| Some((parameter, size))).chain([None]).collect_vec()
        });
        let choices = choices
            .multi_cartesian_product()
            .map(|known| known.into_iter().flatten().collect_vec());
        let cases = self.each(&choices.collect_vec(), |known| self.case(known));
        let (cases, mut contests): (Vec<_>, Vec<_>) = cases.into_iter().collect::<Option<_>>()?;
        Some((Plan { cases, prefetch: self.prefetch, dropped: Vec::new() }, contests.pop()?))
    }

    fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
        match self.options.parallel && items.len() > 1 {
            true => items.par_iter().with_max_len(1).map(work).collect(),
            false => items.iter().map(work).collect(),
        }
    }

    fn case(&self, known: &[(usize, usize)]) -> Option<(Case, Vec<Contender>)> {
        let job = Arc::new(self.job.simplified(known));
        // A fetch is a box, which the rows of a tile that has grown are not.
        let mut contenders =
            self.contenders(&Tile::candidates(&job, self.most_vectors, self.prefetch.is_none()));
        contenders.sort_by(|one, other| one.pace().total_cmp(&other.pace()));
        let general = contenders.first()?.variant.clone();
        let slots = if known.is_empty() { general.tile.with_slots() } else { Vec::new() };
        let short = self.contenders(&slots).into_iter().rev().map(|one| one.variant).collect();
        Some((Case { known: known.to_vec(), short, general }, contenders))
    }

    fn contenders(&self, tiles: &[Tile]) -> Vec<Contender> {
        let contender = |tile: &Tile| {
            let mut variant = Variant::new(tile.clone());
            let mut planner = tile.planner(variant.strands.as_ref(), self.options, *self.machine);
            variant.versions =
                judge::versions(&variant, &mut *planner, self.machine, self.options)?;
            Some(Contender { variant, lower_bound: planner.lower_bound() })
        };
        self.each(tiles, contender).into_iter().flatten().collect()
    }
}
