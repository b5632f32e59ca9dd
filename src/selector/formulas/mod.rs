//! Conversions with formulas: arithmetic between two moves of bits.
//!
//! ```text
//! inputs ─ move ─▶ operands ─ rules, on slabs of lanes ─▶ results ─ move ─▶ outputs
//! ```
//!
//! Formulas that are alike form `bundles`. The `rules` lower their `normal` form for one `slab`, in some style. The lanes
//! may then have any of several `orders`, and each gives a `layout` with other `shuffles` at its ends. Layouts compete: the
//! promising ones with a quick search of their shuffles, and the leaders with the full one.

mod bundles;
mod layout;
mod normal;
mod orders;
mod rules;
mod shuffles;
mod slab;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use itertools::{Itertools, iproduct};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::Contest;
use super::goal::Numbering;
use super::plan::{Plan, Traffic};
use super::search::{Candidate, Planner, Plans};
use crate::effort::Effort;
use crate::machine::Machine;
use crate::machine::cost::Objective;
use crate::options::Options;
use crate::shuffle::bits::Octets;
use crate::shuffle::conversion::Conversion;
use bundles::{Bundle, Use};
use layout::{Layout, Placed};
use orders::Order;
use rules::Style;
use shuffles::Shuffles;
use slab::Slab;

/// All that decides a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Choice {
    grouping: usize,
    style: Style,
    order: Order,
    reuses_operands: bool,
}

struct Entrant {
    choice: Choice,
    layout: Layout,
    /// A guess at its ops, by which the more promising are tried first.
    guess: u32,
    /// No plan for it takes fewer.
    least_cycles: u32,
    time: usize,
    /// The effort that its shuffles have had, and the cycles and the ops of its best plan.
    tried: Option<(Effort, (u32, u32))>,
}

pub struct Formulas {
    conversion: Conversion,
    objectives: Vec<Objective>,
    wants: Vec<Octets>,
    uses: Vec<Use>,
    groupings: Vec<Vec<Bundle>>,
    shuffles: Shuffles,
    /// For each bundle of a grouping.
    slabs: FxHashMap<(usize, Style), Option<Vec<Rc<Slab>>>>,
    chosen: FxHashSet<Choice>,
    entrants: Vec<Entrant>,
}

impl Choice {
    /// Those that differ from it in one of the lesser ways.
    fn variations(self) -> [Choice; 5] {
        let style @ Style { loads_wide, stays_wide, stores_as_is, shares_terms, .. } = self.style;
        [
            Choice { style: Style { loads_wide: !loads_wide, ..style }, ..self },
            Choice { style: Style { stays_wide: !stays_wide, ..style }, ..self },
            Choice { style: Style { stores_as_is: !stores_as_is, ..style }, ..self },
            Choice { style: Style { shares_terms: !shares_terms, ..style }, ..self },
            Choice { reuses_operands: !self.reuses_operands, ..self },
        ]
    }
}

impl Formulas {
    pub fn new(
        conversion: &Conversion,
        objectives: &[Objective],
        options: &Options,
        machine: Machine,
    ) -> Formulas {
        let uses = bundles::uses(conversion);
        let grouping = |bundles: Vec<_>| {
            bundles.into_iter().map(|instances| Bundle::new(conversion, &uses, instances)).collect()
        };
        let mut formulas = Formulas {
            conversion: conversion.clone(),
            objectives: objectives.into(),
            wants: conversion.block_of_bits(),
            groupings: bundles::groupings(conversion, &uses).into_iter().map(grouping).collect(),
            uses,
            shuffles: Shuffles::new(Contest::new(conversion.sizes().collect(), options, machine)),
            slabs: FxHashMap::default(),
            chosen: FxHashSet::default(),
            entrants: Vec::new(),
        };
        for (grouping, narrowest, neighbours) in
            iproduct!(0..formulas.groupings.len(), [1, 2, 4], [1, 2, 4])
        {
            let style = Style {
                narrowest,
                neighbours,
                loads_wide: false,
                stays_wide: false,
                stores_as_is: false,
                shares_terms: false,
            };
            for order in Order::all(conversion, narrowest) {
                formulas.enter(Choice { grouping, style, order, reuses_operands: true });
            }
        }
        formulas
    }

    /// Those of an earlier style, if they come out alike.
    fn slabs(&mut self, grouping: usize, style: Style) -> Option<Vec<Rc<Slab>>> {
        if !self.slabs.contains_key(&(grouping, style)) {
            let shuffler = &self.shuffles.contest.shuffler;
            let new: Option<Vec<_>> = self.groupings[grouping]
                .iter()
                .map(|bundle| Slab::new(bundle, style, shuffler).map(Rc::new))
                .collect();
            let is_like = |old: &&Vec<Rc<Slab>>| {
                new.as_ref()
                    .is_some_and(|new| old.iter().zip(new).all(|(old, new)| old.is_like(new)))
            };
            let earlier = self
                .slabs
                .iter()
                .filter(|(key, _)| key.0 == grouping && key.1.narrowest == style.narrowest);
            let earlier = earlier.filter_map(|own| own.1.as_ref()).find(is_like).cloned();
            self.slabs.insert((grouping, style), earlier.or(new));
        }
        self.slabs[&(grouping, style)].clone()
    }

    /// Unless it does not apply, or gives a layout that there is already.
    fn enter(
        &mut self,
        choice @ Choice { grouping, style, order, reuses_operands }: Choice,
    ) -> Option<()> {
        self.chosen.insert(choice).then_some(())?;
        let slabs = self.slabs(grouping, style)?;
        let placed = |(bundle, slab)| {
            Some(Placed {
                bundle,
                slab,
                lanes: order.lanes(&self.conversion, &self.uses, bundle, style.narrowest)?,
            })
        };
        let placed: Vec<_> =
            self.groupings[grouping].iter().zip(slabs).map(placed).collect::<Option<_>>()?;
        let layout = Layout::new(&self.conversion, &self.wants, &placed, reuses_operands);
        let (ops, mut units) = layout.arithmetic();
        let is_like = |old: &Entrant| {
            old.layout.arithmetic() == (ops, units)
                && old.layout.operands == layout.operands
                && old.layout.outputs == layout.outputs
        };
        (!self.entrants.iter().any(is_like)).then_some(())?;
        let [front, back] =
            [&layout.operands, &layout.outputs].map(|wants| self.shuffles.promise(wants));
        let Traffic { loads, stores, .. } = self.traffic();
        let moves = front.least_ops + back.least_ops;
        units.total += moves;
        self.entrants.push(Entrant {
            choice,
            guess: units.total + (front.links + back.links) as u32 / 2,
            least_cycles: units.cycles(ops + moves + loads + stores).max(loads).max(stores),
            time: front.time + back.time + ops as usize / 8,
            tried: None,
            layout,
        });
        Some(())
    }

    fn traffic(&self) -> Traffic {
        Traffic {
            loads: self.conversion.whole_bytes.inputs() as u32,
            stores: self.wants.len() as u32,
            aligns: 0,
        }
    }

    fn solve(&mut self, number: usize, effort: Effort) -> Vec<Plan> {
        let (traffic, entrant) = (self.traffic(), &mut self.entrants[number]);
        let [fronts, backs] = [&entrant.layout.operands, &entrant.layout.outputs]
            .map(|wants| self.shuffles.solve(wants, effort));
        let machine = self.shuffles.contest.machine;
        let plans = iproduct!(&fronts, &backs)
            .filter_map(|(front, back)| entrant.layout.plan(machine, [front, back]))
            .collect_vec();
        let best = plans
            .iter()
            .map(|plan| (plan.pace(traffic), plan.units.total))
            .min()
            .unwrap_or((u32::MAX, 0));
        entrant.tried = Some((effort, entrant.tried.map_or(best, |old| old.1.min(best))));
        plans
    }

    /// The best first.
    fn leaders(&self) -> Vec<usize> {
        let tried = self
            .entrants
            .iter()
            .enumerate()
            .filter_map(|(number, own)| Some((own.tried?.1, number)));
        tried.sorted().map(|own| own.1).collect()
    }

    /// Tries the entrants from `first` on that could lead, the most promising first, for so much `time`.
    fn screen(&mut self, first: usize, mut time: usize) -> Vec<Plan> {
        let mut plans = Vec::new();
        for number in
            (first..self.entrants.len()).sorted_by_key(|&number| self.entrants[number].guess)
        {
            let to_beat = self
                .entrants
                .iter()
                .filter_map(|own| Some(own.tried?.1.0))
                .min()
                .unwrap_or(u32::MAX);
            let entrant = &self.entrants[number];
            if entrant.tried.is_none()
                && entrant.least_cycles <= to_beat
                && (entrant.time <= time || to_beat == u32::MAX)
            {
                time = time.saturating_sub(entrant.time);
                plans.extend(self.solve(number, Effort::Fast));
            }
        }
        plans
    }
}

impl Planner for Formulas {
    fn numbering(&self) -> Numbering {
        Numbering {
            sources: (0..self.conversion.whole_bytes.inputs()).collect(),
            outputs: (0..self.wants.len()).collect(),
        }
    }

    /// A formula may turn out to be a constant, or a field.
    fn lower_bound(&self) -> u32 {
        0
    }

    fn plans(&mut self, effort: Effort) -> Plans {
        const ROUNDS_OF_VARIATIONS: usize = 2;
        let budget = effort.budget();
        let mut plans = self.screen(0, budget.links_of_layouts);
        for _ in 0..ROUNDS_OF_VARIATIONS {
            let (first, leaders) =
                (self.entrants.len(), self.leaders().into_iter().take(budget.leading_layouts));
            let variations =
                leaders.flat_map(|number| self.entrants[number].choice.variations()).collect_vec();
            variations.into_iter().for_each(|choice| _ = self.enter(choice));
            plans.extend(self.screen(first, budget.links_of_layouts / 2));
        }
        let mut time = 0;
        for number in self
            .leaders()
            .into_iter()
            .take(budget.leading_layouts)
            .filter(|_| effort > Effort::Fast)
        {
            if time <= budget.links_of_layouts / 4 {
                time += self.entrants[number].time;
                plans.extend(self.solve(number, effort));
            }
        }
        let candidates = plans
            .into_iter()
            .map(|plan| Candidate { strategy: "formulas", plan: Arc::new(plan) })
            .collect_vec();
        self.objectives.iter().map(|&objective| (objective, candidates.clone())).collect()
    }
}
