//! Networks of lane-wise switches: bytes change register and keep their lane.
//!
//! ```text
//! lane      0 1 2     wires a and b are swapped in lanes 1 and 2,
//! output 0  a b b     and what is then on b is swapped with c in lane 2:
//! output 1  b a c     two switches, where a vmux tree for each output takes four
//! output 2  c c a
//! ```
//!
//! Lanes that make the same choices are one *pattern*. Three kinds of network compete.

mod chain;
mod rotator;
mod waksman;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::shuffle::bytes::{LaneSet, MAX_LANES, Predicate};

/// For one output, the wire that each lane takes.
pub type Choices = [Option<u16>; MAX_LANES];

/// For each output, the wire that it takes in some lane.
type Pattern = Vec<Option<u16>>;

type Patterns = IndexMap<Pattern, LaneSet, FxBuildHasher>;

/// A switch between two wires. Each of them keeps its own byte where its predicate is on, and takes
/// the other's where it is off.
pub struct Switch {
    pub wires: [usize; 2],
    pub keeps: [Predicate; 2],
}

pub struct Network {
    wires: usize,
    pub switches: Vec<Switch>,
    /// The wire on which each output ends up.
    pub outputs: Vec<usize>,
}

/// A network for `outputs`, unless two of them take the same wire in one lane.
pub fn network(outputs: &[Choices], wires: usize) -> Option<Network> {
    let mut patterns = Patterns::default();
    let mut pattern = Pattern::new();
    for lane in 0..MAX_LANES {
        pattern.clear();
        pattern.extend(outputs.iter().map(|choices| choices[lane]));
        let known = patterns.get_index_of(&pattern);
        let at =
            known.unwrap_or_else(|| patterns.insert_full(pattern.clone(), LaneSet::default()).0);
        patterns[at].insert(lane);
    }
    let size = wires.max(outputs.len());
    let injective = |pattern: &Pattern| {
        let mut taken = vec![false; size];
        pattern
            .iter()
            .flatten()
            .all(|&wire| !std::mem::replace(&mut taken[usize::from(wire)], true))
    };
    if !patterns.keys().all(injective) {
        return None;
    }
    let chain = chain::network(&patterns, size);
    // Joining all the wires takes one switch fewer than there are wires.
    let network = if chain.as_ref().is_some_and(|chain| chain.switches_in_use() < size) {
        chain
    } else {
        let general =
            rotator::network(&patterns, size).unwrap_or_else(|| waksman::network(&patterns, size));
        [Some(general), chain].into_iter().flatten().min_by_key(Network::switches_in_use)
    };
    debug_assert!(network.as_ref().is_some_and(|network| network.gives(outputs)));
    network
}

impl Switch {
    /// Whether each wire takes from both, and so needs an instruction.
    pub fn mixes(&self) -> [bool; 2] {
        self.keeps.map(|keeps| !keeps.on.is_empty() && !keeps.off.is_empty())
    }
}

impl Network {
    pub fn switches_in_use(&self) -> usize {
        self.switches.iter().filter(|switch| switch.mixes().contains(&true)).count()
    }

    /// Whether, in every lane, each output gets the wire that it chooses.
    pub fn gives(&self, outputs: &[Choices]) -> bool {
        (0..MAX_LANES).all(|lane| {
            let mut holds: Vec<Option<u16>> = (0..self.wires as u16).map(Some).collect();
            for Switch { wires: [a, b], keeps } in &self.switches {
                let taken = |keeps: Predicate, own, other| match (
                    keeps.on.contains(lane),
                    keeps.off.contains(lane),
                ) {
                    (true, _) => own,
                    (_, true) => other,
                    _ => None,
                };
                (holds[*a], holds[*b]) =
                    (taken(keeps[0], holds[*a], holds[*b]), taken(keeps[1], holds[*b], holds[*a]));
            }
            outputs
                .iter()
                .zip(&self.outputs)
                .all(|(choices, &wire)| choices[lane].is_none() || choices[lane] == holds[wire])
        })
    }

    fn new(wires: usize, layout: &[[usize; 2]], outputs: Vec<usize>) -> Network {
        let switches =
            layout.iter().map(|&wires| Switch { wires, keeps: Default::default() }).collect();
        Network { wires, switches, outputs }
    }

    /// Sets the switches in `lanes`, but only where a wanted byte passes.
    fn record(&mut self, pattern: &Pattern, lanes: LaneSet, crossed: impl Fn(usize) -> bool) {
        let mut wanted = vec![false; self.wires];
        for (&wire, takes) in self.outputs.iter().zip(pattern) {
            wanted[wire] = takes.is_some();
        }
        for (index, Switch { wires, keeps }) in self.switches.iter_mut().enumerate().rev() {
            let crossed = crossed(index);
            for (&wire, keeps) in wires.iter().zip(keeps) {
                let set = if crossed { &mut keeps.off } else { &mut keeps.on };
                *set = *set | if wanted[wire] { lanes } else { LaneSet::default() };
            }
            if crossed {
                wanted.swap(wires[0], wires[1]);
            }
        }
    }
}
