//! Networks of lane-wise switches: bytes change register and keep their lane.

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::bytes::{LaneSet, MAX_LANES, Predicate};

/// For one output, the wire that each lane takes.
pub type Choices = [Option<u16>; MAX_LANES];

/// For each output, the wire that it takes in some lane.
type Pattern = Vec<Option<u16>>;

/// A switch between two wires. Each of them keeps its own byte where its predicate is on, and takes
/// the other's where it is off.
pub struct Switch {
    pub wires: [usize; 2],
    pub keeps: [Predicate; 2],
}

pub struct Network {
    pub switches: Vec<Switch>,
    /// The wire on which each output ends up.
    pub outputs: Vec<usize>,
}

/// The shortest known networks that rotate 5 and 7 wires by any amount. Waksman's take 8 and 14.
const ROTATORS: [&[[usize; 2]]; 2] = [
    &[[3, 2], [4, 3], [0, 4], [1, 2], [1, 4], [3, 1], [2, 0]],
    &[
        [4, 1],
        [2, 3],
        [5, 6],
        [0, 6],
        [1, 0],
        [1, 3],
        [3, 4],
        [6, 4],
        [5, 2],
        [1, 6],
        [2, 0],
        [3, 5],
    ],
];

/// A network for `outputs`, unless two of them take the same wire in one lane.
pub fn network(outputs: &[Choices], wires: usize) -> Option<Network> {
    let mut patterns = IndexMap::<Pattern, LaneSet, FxBuildHasher>::default();
    for lane in 0..MAX_LANES {
        patterns
            .entry(outputs.iter().map(|choices| choices[lane]).collect())
            .or_default()
            .insert(lane);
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
    short_network(&patterns, size).or_else(|| {
        let mut layout = Vec::new();
        waksman_layout(&(0..size).collect_vec(), &mut layout);
        let mut network = Network::new(&layout, (0..outputs.len()).collect());
        let mut crossed = Vec::with_capacity(layout.len());
        let mut scratch = vec![None; 7 * size + 32];
        for (pattern, &lanes) in &patterns {
            crossed.clear();
            let (takes, scratch) = scratch.split_at_mut(size);
            takes.fill(None);
            takes[..pattern.len()].copy_from_slice(pattern);
            waksman_settings(takes, scratch, &mut crossed);
            network.record(pattern, lanes, |switch| crossed[switch]);
        }
        Some(network)
    })
}

impl Network {
    fn new(layout: &[[usize; 2]], outputs: Vec<usize>) -> Network {
        let switches =
            layout.iter().map(|&wires| Switch { wires, keeps: Default::default() }).collect();
        Network { switches, outputs }
    }

    /// Sets the switches in `lanes`, but only where a wanted byte passes.
    fn record(&mut self, pattern: &Pattern, lanes: LaneSet, crossed: impl Fn(usize) -> bool) {
        let wires =
            self.switches.iter().flat_map(|switch| switch.wires).fold(pattern.len(), usize::max);
        let mut wanted = vec![false; wires + 1];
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

/// A network shorter than Waksman's, if one is known that gives every pattern.
fn short_network(
    patterns: &IndexMap<Pattern, LaneSet, FxBuildHasher>,
    size: usize,
) -> Option<Network> {
    let count = patterns.keys().next()?.len();
    if size == 3 {
        let layouts = [[0, 1], [0, 2], [1, 2]].into_iter().permutations(2);
        let orders = (0..size).permutations(count).collect_vec();
        return layouts.into_iter().find_map(|layout| fitted(&layout, &orders, patterns));
    }
    // An odd stride leaves, in every lane, the same order of registers, rotated.
    let layout =
        ROTATORS.iter().find(|layout| layout.iter().flatten().max() == Some(&(size - 1)))?;
    let is_rotation = |order: &Vec<usize>, pattern: &Pattern| {
        order
            .iter()
            .zip(pattern)
            .filter_map(|(wire, takes)| Some((usize::from((*takes)?) + size - wire) % size))
            .all_equal()
    };
    let orders = (1..size).map(|step| (0..count).map(|output| output * step % size).collect_vec());
    let order = orders
        .into_iter()
        .find(|order| patterns.keys().all(|pattern| is_rotation(order, pattern)))?;
    fitted(layout, &[order], patterns)
}

/// `layout`, with its outputs on the first of `orders` for which each pattern has a setting.
fn fitted(
    layout: &[[usize; 2]],
    orders: &[Vec<usize>],
    patterns: &IndexMap<Pattern, LaneSet, FxBuildHasher>,
) -> Option<Network> {
    // What each wire ends up with, under each setting: bit `n` of its number crosses switch `n`.
    let mut settings = vec![[0u8, 1, 2, 3, 4, 5, 6]];
    for &[a, b] in layout {
        let straight = settings.len();
        settings.extend_from_within(..);
        settings[straight..].iter_mut().for_each(|holds| holds.swap(a, b));
    }
    orders.iter().find_map(|order| {
        let mut network = Network::new(layout, order.clone());
        for (pattern, &lanes) in patterns {
            let gives = |holds: &[u8; 7]| {
                order
                    .iter()
                    .zip(pattern)
                    .all(|(&wire, takes)| takes.is_none_or(|takes| takes == holds[wire].into()))
            };
            let crossed = settings.iter().position(gives)?;
            network.record(pattern, lanes, |switch| crossed >> switch & 1 == 1);
        }
        Some(network)
    })
}

/// Waksman's network for any number of wires: a layer of switches, a network on the even wires and
/// one on the rest, and another layer, which needs no switch on the last wire.
fn waksman_layout(wires: &[usize], layout: &mut Vec<[usize; 2]>) {
    if wires.len() > 1 {
        let pairs = wires.as_chunks::<2>().0;
        layout.extend(pairs);
        waksman_layout(&pairs.iter().map(|pair| pair[0]).collect_vec(), layout);
        let odd = pairs.iter().map(|pair| pair[1]).chain(wires.as_chunks::<2>().1.iter().copied());
        waksman_layout(&odd.collect_vec(), layout);
        layout.extend(&pairs[..(wires.len() - 1) / 2]);
    }
}

/// Appends, in the order of the layout, which switches cross so that output `i` gets `takes[i]`.
fn waksman_settings(takes: &[Option<u16>], scratch: &mut [Option<u16>], crossed: &mut Vec<bool>) {
    let (size, half) = (takes.len(), takes.len() / 2);
    if size <= 2 {
        crossed.extend((size == 2).then(|| takes[0] == Some(1) || takes[1] == Some(0)));
        return;
    }
    // For each output, 0 or 1 for the even or the odd network; and for each wire, its output.
    let (side, scratch) = scratch.split_at_mut(size);
    let (inner, scratch) = scratch.split_at_mut(size);
    let feeds = &mut scratch[..size];
    side.fill(None);
    feeds.fill(None);
    for (output, wire) in takes.iter().enumerate() {
        wire.inspect(|&wire| feeds[usize::from(wire)] = Some(output as u16));
    }
    let by_output = |output: usize| takes.get(output ^ 1)?.map(|_| output ^ 1);
    let by_wire =
        |output: usize| Some(usize::from((*feeds.get(usize::from(takes[output]?) ^ 1)?)?));
    // The last output has no switch, nor has the last wire of an odd number.
    let last_wire =
        feeds[size - 1].filter(|_| size % 2 == 1).map(|output| (usize::from(output), 1));
    let forced = [Some((size - 1, 1)), (size % 2 == 0).then_some((size - 2, 0)), last_wire];
    let free = takes.iter().enumerate().map(|(output, wire)| (output, wire.unwrap_or(0) % 2));
    for (start, colour) in forced.into_iter().flatten().chain(free) {
        if takes[start].is_none() || side[start].is_some() {
            continue;
        }
        side[start] = Some(colour);
        for mut via_wire in [true, false] {
            let (mut at, mut colour) = (start, colour);
            while let Some(next) = if via_wire { by_wire(at) } else { by_output(at) }
                .filter(|&next| side[next].is_none())
            {
                (at, colour, via_wire) = (next, colour ^ 1, !via_wire);
                side[at] = Some(colour);
            }
        }
    }

    let first = crossed.len();
    crossed.resize(first + half, false);
    inner.fill(None);
    for (output, (&wire, &side)) in takes.iter().zip(side.iter()).enumerate() {
        if let (Some(wire), Some(side)) = (wire, side) {
            inner[usize::from(side) * half + output / 2] = Some(wire / 2);
            if usize::from(wire) < 2 * half {
                crossed[first + usize::from(wire / 2)] = wire % 2 != side;
            }
        }
    }
    waksman_settings(&inner[..half], scratch, crossed);
    waksman_settings(&inner[half..], scratch, crossed);
    crossed.extend(
        (0..(size - 1) / 2).map(|pair| side[2 * pair] == Some(1) || side[2 * pair + 1] == Some(0)),
    );
}
