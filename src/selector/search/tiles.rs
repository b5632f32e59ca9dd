//! Plans a tensor's function: tiles, and the plans for each, compete on the cycles of their loops.

use itertools::Itertools;
use rayon::prelude::*;

use super::ladder::{self, Planner, Strategies};
use super::loops::{LOOP_OBJECTIVES, promising};
use super::options::Options;
use crate::backend::codegen::{self, Tuning};
use crate::backend::nest::tensor::{self, Case, Plan, SMALL_TILE, Signature, Space, Tile, Variant};
use crate::machine::{Machine, Op};
use crate::selector::plan::Traffic;
use crate::selector::sequence::{self, Forms, Order};
use crate::selector::strategy::Effort;
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern};

/// So many plans for a small tile are scheduled, and for a large one.
const FINALISTS: [usize; 2] = [3, 1];
/// So many vectors a side, or fewer.
const FITS_THE_REGISTERS: usize = 16;
/// About what it takes to enter and leave a loop, and how many trips one of unknown length has.
const LOOP_OVERHEAD: f64 = 16.0;
const USUAL_TRIPS: usize = 8;

/// A tile, and how it fared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contender {
    pub variant: Variant,
    pub strategy: &'static str,
    /// Of a tile, in its most aligned loop.
    pub cycles: u32,
}

impl Contender {
    /// The cycles for a vector's worth of output, with a share of the loop's ends.
    pub fn pace(&self) -> f64 {
        let trips = |axis| self.variant.tiles(axis).unwrap_or(USUAL_TRIPS);
        let trips = self.variant.loops().into_iter().map(trips).max();
        let overhead = trips.map_or(0.0, |trips| LOOP_OVERHEAD / trips as f64);
        (f64::from(self.cycles) + overhead) * self.variant.space.len as f64
            / self.variant.tile.bytes() as f64
    }
}

pub struct TilePlanner<'a> {
    pub pattern: &'a Pattern,
    pub options: &'a Options,
    pub machine: &'a Machine,
    pub prefetch: Option<usize>,
    /// On either side of a tile.
    pub most_vectors: usize,
}

impl TilePlanner<'_> {
    /// The plan, and the contenders for its general tile with the winner first.
    pub fn plan(&self) -> Option<(Plan, Vec<Contender>)> {
        let signature = Signature::new(self.pattern, self.options.strided, self.options.aligned);
        let choices = self.pattern.argument_axes().map(|axis| {
            self.pattern.axes[axis].likely.iter().copied().map(Some).chain([None]).collect_vec()
        });
        let choices = choices.multi_cartesian_product().collect_vec();
        let cases = self.each(&choices, |known| self.case(signature, known));
        let (cases, mut contests): (Vec<_>, Vec<_>) = cases.into_iter().collect::<Option<_>>()?;
        Some((Plan { signature, cases, prefetch: self.prefetch }, contests.pop()?))
    }

    fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
        match self.options.parallel && items.len() > 1 {
            true => items.par_iter().with_max_len(1).map(work).collect(),
            false => items.iter().map(work).collect(),
        }
    }

    fn case(
        &self,
        signature: Signature,
        known: &[Option<usize>],
    ) -> Option<(Case, Vec<Contender>)> {
        let space = Space::new(self.pattern, signature, known);
        // A fetch is a box, which the rows of a tile that has grown are not.
        let tiles = Tile::candidates(&space, self.most_vectors, self.prefetch.is_none());
        let mut contenders = self
            .each(&tiles, |tile| self.contender(&space, tile))
            .into_iter()
            .flatten()
            .collect_vec();
        contenders.sort_by(|one, other| one.pace().total_cmp(&other.pace()));
        let general = contenders.first()?.variant.clone();
        let is_likely = known.iter().any(Option::is_some);
        let slots = if is_likely { Vec::new() } else { general.tile.with_slots(&space) };
        let short = self.each(&slots, |tile| self.contender(&space, tile)).into_iter().flatten();
        let variants = short.rev().map(|contender| contender.variant).chain([general]).collect();
        Some((Case { known: known.to_vec(), variants }, contenders))
    }

    fn contender(&self, space: &Space, tile: &Tile) -> Option<Contender> {
        let (inputs, wants) = (tile.vectors(INPUT), tile.wants(space));
        let mut planner =
            Strategies::new(&wants, &LOOP_OBJECTIVES, *self.machine, self.options.parallel);
        let (numbering, mut candidates, mut best) =
            (planner.numbering(), Vec::new(), None::<Contender>);
        let finalists =
            FINALISTS[usize::from(tile.most_vectors() > SMALL_TILE || tile.short.is_some())];
        let order =
            if tile.most_vectors() > FITS_THE_REGISTERS { Order::InPasses } else { Order::Frugal };
        let mut tried = Vec::new();
        ladder::climb(&mut planner, self.options.effort, |_, plans, _| {
            candidates.extend(plans.into_iter().flat_map(|(_, plans)| plans));
            let (loads, stores) = (inputs as u32, tile.vectors(OUTPUT) as u32);
            for candidate in
                promising(&candidates, Traffic { loads, stores, aligns: 0 }).take(finalists)
            {
                let least =
                    candidate.plan.units.cycles(candidate.plan.estimate.ops + loads + stores);
                let graph = &candidate.plan.graph;
                let sequence =
                    sequence::materialize(graph, &numbering, inputs, order, Forms::Computed);
                if best.as_ref().is_some_and(|best| best.cycles <= least)
                    || tried.contains(&sequence)
                {
                    continue;
                }
                tried.push(sequence.clone());
                let spares_permutes = self.machine.has(Op::SplatB)
                    && candidate.plan.units.permute as usize > tile.vectors(OUTPUT);
                let variant = Variant { spares_permutes, ..Variant::new(space, tile, sequence) };
                if let Some(cycles) = self.cycles(&variant)
                    && best.as_ref().is_none_or(|best| cycles < best.cycles)
                {
                    best = Some(Contender { variant, strategy: candidate.strategy, cycles });
                }
            }
        });
        // If it is as quick with steps that are not known, a call is free to pick its innermost loop.
        let mut best = best?;
        if best.variant.streaming_axis().is_some()
            && best.variant.loops().len() > 1
            && self.prefetch.is_none()
        {
            let mut free = best.variant.clone();
            free.versions[0].sorts_its_loops = true;
            if self.cycles(&free).is_some_and(|cycles| cycles <= best.cycles) {
                best.variant = free;
            }
        }
        Some(best)
    }

    fn cycles(&self, variant: &Variant) -> Option<u32> {
        let func = tensor::trial(variant, &variant.versions[0], self.pattern.arguments().count());
        let code =
            codegen::compile(&func, self.machine, Tuning { effort: Effort::Fast, hints: &[] })?;
        code.paces.first().map(|(_, pace)| pace.cycles)
    }
}
