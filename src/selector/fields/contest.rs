//! Lowerings compete: all with a quick search of their shuffles, and the leaders with the full one.

use std::rc::Rc;
use std::sync::Arc;

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

use super::arithmetic::Arithmetic;
use super::lowered::Lowered;
use super::lowering::{Choice, Lowering};
use super::widening;
use crate::effort::Effort;
use crate::machine::Machine;
use crate::options::Options;
use crate::selector::plan::{Plan, Traffic};
use crate::selector::search::{Candidate, Shuffler};
use crate::selector::stack::{Graph, OpRef, ResultStack};
use crate::shuffle::bits::{Octets, as_bytes};

pub struct Contest {
    /// Of the wants that are being planned.
    inputs: usize,
    /// Of a record in each array.
    array_sizes: Vec<usize>,
    pub machine: Machine,
    pub effort: Effort,
    pub shuffler: Shuffler,
    arithmetic: Arithmetic,
    /// Each effort asks for the same again. The wants go by their place in `asked`.
    lowered: FxHashMap<(usize, Choice), Option<Rc<Lowered>>>,
    asked: Vec<Vec<Octets>>,
}

struct Entrant {
    choice: Choice,
    lowered: Rc<Lowered>,
    plans: Vec<Plan>,
}

impl Contest {
    pub fn new(array_sizes: Vec<usize>, options: &Options, machine: Machine) -> Self {
        let (shuffler, arithmetic) = (Shuffler::new(options, machine), Arithmetic::new(machine));
        Contest {
            inputs: 0,
            array_sizes,
            machine,
            effort: options.effort,
            shuffler,
            arithmetic,
            lowered: FxHashMap::default(),
            asked: Vec::new(),
        }
    }

    /// `wants` name only plain bits of so many `inputs`.
    pub fn run(&mut self, inputs: usize, wants: &[Octets]) -> Vec<Candidate> {
        self.inputs = inputs;
        if let Some(bytes) = wants.iter().map(as_bytes).collect::<Option<Vec<_>>>() {
            let plans = self.shuffler.shortest_and_quickest(&bytes, self.effort).into_iter();
            return plans
                .map(|plan| Candidate { strategy: "bytes", plan: Arc::new(plan) })
                .collect();
        }
        let mut entrants = Vec::new();
        self.screen(&mut entrants, Choice::all(wants), wants);
        let leaders = self.leaders(&entrants, wants).into_iter();
        let variations = leaders.flat_map(|at| entrants[at].choice.variations(&self.array_sizes));
        let variations = variations.collect_vec();
        self.screen(&mut entrants, variations, wants);
        for at in self.leaders(&entrants, wants) {
            let Lowering { operands, outputs, .. } = &entrants[at].lowered.lowering;
            let [fronts, backs] = [operands, outputs]
                .map(|wants| self.shuffler.shortest_and_quickest(wants, self.effort));
            let middles = entrants[at].lowered.middles(&mut self.arithmetic);
            entrants[at].plans = self.joined(&fronts, middles, &backs);
        }

        let mut candidates = Vec::new();
        for Entrant { choice, plans, .. } in entrants {
            let strategy = choice.name();
            candidates
                .extend(plans.into_iter().map(|plan| Candidate { strategy, plan: Arc::new(plan) }));
        }
        candidates.extend(self.widened(wants));
        candidates
    }

    /// Adds the `choices` that apply, the most promising first, so that they bound the others.
    fn screen(&mut self, entrants: &mut Vec<Entrant>, choices: Vec<Choice>, wants: &[Octets]) {
        let number = self.asked.iter().position(|old| old == wants).unwrap_or_else(|| {
            self.asked.push(wants.to_vec());
            self.asked.len() - 1
        });
        let mut fresh = Vec::<Entrant>::new();
        for choice in choices {
            if !self.lowered.contains_key(&(number, choice)) {
                let is_new = |lowering: &Lowering| {
                    entrants.iter().chain(&fresh).all(|old| old.lowered.lowering != *lowering)
                };
                let lowering = choice.lower(wants, self.machine.len).filter(is_new);
                let lowered = lowering.and_then(|lowering| {
                    Lowered::new(lowering, &mut self.arithmetic, &self.shuffler)
                });
                self.lowered.insert((number, choice), lowered.map(Rc::new));
            }
            let lowered = self.lowered[&(number, choice)].clone();
            fresh.extend(lowered.map(|lowered| Entrant { choice, lowered, plans: Vec::new() }));
        }
        fresh.sort_by_key(|Entrant { lowered, .. }| lowered.least_ops as usize + lowered.links / 8);
        let mut links = 0;
        for mut entrant in fresh {
            // A plan with a few more ops may take fewer cycles.
            let plans = entrants.iter().flat_map(|entrant| &entrant.plans);
            let most = plans.map(|plan| plan.estimate.ops * 5 / 4 + 2).min();
            let is_affordable =
                links + entrant.lowered.links <= self.effort.budget().links_of_lowerings;
            if most.is_none_or(|most| is_affordable && entrant.lowered.least_ops <= most) {
                links += entrant.lowered.links;
                let slack = most.map_or(u32::MAX, |most| most - entrant.lowered.least_ops);
                entrant.plans = self.quick_plans(&entrant.lowered, slack).unwrap_or_default();
            }
            entrants.push(entrant);
        }
    }

    /// Each shuffle may take `slack` more ops than its lower bound.
    fn quick_plans(&mut self, lowered: &Lowered, slack: u32) -> Option<Vec<Plan>> {
        let front = self.shuffler.shortest(&lowered.lowering.operands, Effort::Fast, slack)?;
        let back = self.shuffler.shortest(&lowered.lowering.outputs, Effort::Fast, slack)?;
        let middles = lowered.middles(&mut self.arithmetic);
        Some(self.joined(&[front], middles, &[back]))
    }

    fn joined(&self, fronts: &[Plan], middles: &[Plan], backs: &[Plan]) -> Vec<Plan> {
        let whole = |(front, middle, back): (&Plan, &Plan, &Plan)| {
            let mut stack = ResultStack::new(self.machine);
            let inputs = (0..self.inputs).map(OpRef::input).collect_vec();
            let stages = [front, middle, back].into_iter();
            let outputs =
                stages.fold(inputs, |vectors, stage| stack.splice(&stage.graph, &vectors));
            Plan::new(stack, outputs)
        };
        iproduct!(fronts, middles, backs).filter_map(whole).collect()
    }

    /// The entrants with the fewest ops, and those with the fewest cycles in a loop.
    fn leaders(&self, entrants: &[Entrant], wants: &[Octets]) -> Vec<usize> {
        let traffic = Traffic { loads: self.inputs as u32, stores: wants.len() as u32, aligns: 0 };
        let cycles = |plan: &Plan| plan.pace(traffic);
        let best_by = |measure: &dyn Fn(&Plan) -> (u32, u32)| {
            let scored = entrants
                .iter()
                .enumerate()
                .filter_map(|(at, entrant)| Some((entrant.plans.iter().map(measure).min()?, at)));
            scored
                .k_smallest(self.effort.budget().leading_lowerings)
                .map(|(_, at)| at)
                .collect_vec()
        };
        let by_ops = best_by(&|plan| (plan.estimate.ops, cycles(plan)));
        let mut links = 0;
        let is_affordable = |&at: &usize| {
            links += entrants[at].lowered.links;
            links == entrants[at].lowered.links || links <= self.effort.budget().links_of_lowerings
        };
        let by_cycles = best_by(&|plan| (cycles(plan), plan.estimate.ops));
        by_ops.into_iter().interleave(by_cycles).unique().take_while(is_affordable).collect()
    }

    fn widened(&mut self, wants: &[Octets]) -> Vec<Candidate> {
        let (machine, mut candidates) = (self.machine, Vec::new());
        for (op, width) in widening::UNPACKS.into_iter().filter(|&(op, _)| machine.has(op)) {
            let Some(narrow) = widening::narrowed(wants, width, machine.len) else { continue };
            for Candidate { plan, .. } in self.run(self.inputs, &narrow) {
                let Graph { mut stack, outputs, .. } = Arc::unwrap_or_clone(plan).graph;
                let outputs =
                    outputs.iter().flat_map(|&narrow| stack.push_pair(op, &[narrow])).collect();
                let plan = Plan::new(stack, outputs).map(Arc::new);
                candidates.extend(plan.map(|plan| Candidate { strategy: "widening", plan }));
            }
        }
        candidates
    }
}
