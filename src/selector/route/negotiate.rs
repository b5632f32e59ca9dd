//! Routes one vector, with duplicates, through any series of passes, by negotiated congestion.
//!
//! Each source grows a tree of shortest paths to its outputs. Trees may overlap at first; a node
//! that is fought over grows dearer, until every tree has found nodes of its own.
//!
//! ```text
//! sweep 1   a0 -> {0, 3} and a1 -> {1} both pass lane 1 after stage 2     its price rises
//! sweep 2   a1 is routed again, and lane 3 is now cheaper                 nothing is shared: done
//! ```

use itertools::Itertools;

use super::delta::Direction;
use super::{Demand, seeded};
use crate::effort::Fuel;
use crate::shuffle::bytes::{LaneSet, MAX_LANES};

type Row = [i16; MAX_LANES];

/// Small enough that a whole path's cost fits an `i16`, of which a vector instruction takes many.
const DEAREST_NODE: i16 = 700;
const UNREACHED: i16 = 16_000;
/// Hardly any routing takes fewer, for each node that the first sweep leaves contested.
const SEARCHES_FOR_A_CONTESTED_NODE: usize = 20;

struct Tree {
    source: usize,
    outputs: Vec<usize>,
    /// `(stage, lane after it)`.
    nodes: Vec<(u8, u8)>,
}

struct Network {
    lanes: usize,
    strides: Vec<usize>,
    /// After each stage, the bits in which a path's lane can differ from that of its nearer end.
    cones: Vec<usize>,
    users: Vec<Row>,
    history: Vec<Row>,
    /// What a tree pays for a node that it does not hold.
    price: Vec<Row>,
    distance: Vec<Row>,
    /// The weights of other users, and of other users on a node with a history.
    pressure: (i16, i16),
    random: fastrand::Rng,
}

/// For each demand, its lane after each pass. The `fuel` counts shortest-path searches.
pub fn route(
    demands: &[Demand],
    lanes: usize,
    passes: &[Direction],
    fuel: &mut Fuel,
) -> Option<Vec<Vec<usize>>> {
    // The first sweep routes every demand.
    fuel.promises(demands.len())?;
    let strides = passes.iter().flat_map(|pass| pass.strides(lanes)).collect_vec();
    let rows = |value| vec![[value; MAX_LANES]; strides.len()];
    let cone = |stage: usize| {
        let (done, to_go) = strides.split_at(stage + 1);
        let since_an_end = if stage < lanes.ilog2() as usize { done } else { to_go };
        since_an_end.iter().fold(0, |bits, stride| bits | stride)
    };
    let mut network = Network {
        lanes,
        cones: (0..strides.len()).map(cone).collect(),
        users: rows(0),
        history: rows(0),
        price: rows(1),
        distance: vec![[0; MAX_LANES]; strides.len() + 1],
        pressure: if passes.len() == 2 { (10, 1) } else { (8, 2) },
        random: seeded((demands, passes, fuel.left())),
        strides,
    };
    let by_source =
        demands.iter().sorted_by_key(|demand| demand.from).chunk_by(|demand| demand.from);
    let tree = |(source, group)| Tree {
        source,
        outputs: Iterator::map(group, |d: &Demand| d.to).collect(),
        nodes: Vec::new(),
    };
    let mut trees = by_source.into_iter().map(tree).collect_vec();

    for sweep in 1.. {
        network.random.shuffle(&mut trees);
        for tree in &mut trees {
            let contested = tree
                .nodes
                .iter()
                .any(|&(stage, lane)| network.users[stage as usize][lane as usize] > 1);
            if sweep == 1 || contested || network.random.u8(..16) == 0 {
                fuel.spend(tree.outputs.len() as u32)?;
                network.regrow(tree);
            }
        }
        let contested = network.raise_prices(passes.len() == 2 && sweep % 20 == 0);
        if contested == 0 {
            break;
        }
        if sweep == 1 {
            fuel.promises(contested * SEARCHES_FOR_A_CONTESTED_NODE)?;
        }
    }
    debug_assert!(network.users.iter().flatten().all(|&users| users <= 1));
    Some(network.stops(demands, &trees, passes.len()))
}

impl Network {
    fn reprice(&mut self, stage: usize, lane: usize) {
        let (users, history) =
            (i32::from(self.users[stage][lane]), i32::from(self.history[stage][lane]));
        let pressure = i32::from(self.pressure.0) + i32::from(self.pressure.1) * history;
        self.price[stage][lane] = (1 + history + users * pressure).min(DEAREST_NODE.into()) as i16;
    }

    fn occupy(&mut self, nodes: &[(u8, u8)], change: i16) {
        for &(stage, lane) in nodes {
            self.users[stage as usize][lane as usize] += change;
            self.reprice(stage.into(), lane.into());
        }
    }

    /// Ends a sweep, and returns the number of contested nodes.
    fn raise_prices(&mut self, forget: bool) -> usize {
        let mut contested = 0;
        for stage in 0..self.strides.len() {
            let overused = LaneSet::from_fn(|lane| self.users[stage][lane] > 1);
            contested += overused.count();
            for lane in if forget { LaneSet::below(self.lanes) } else { overused }.iter() {
                let history = &mut self.history[stage][lane];
                let raised = (*history + i16::from(overused.contains(lane))).min(DEAREST_NODE);
                *history = if forget { raised * 3 / 4 } else { raised };
                self.reprice(stage, lane);
            }
        }
        contested
    }

    fn regrow(&mut self, tree: &mut Tree) {
        self.occupy(&tree.nodes, -1);
        tree.nodes.clear();
        self.random.shuffle(&mut tree.outputs);
        let first_pass = self.lanes.ilog2() as usize;
        self.distance[..first_pass.max(1)].fill([UNREACHED; MAX_LANES]);
        self.distance[0][tree.source] = 0;
        for &output in &tree.outputs {
            for (stage, (&stride, &free)) in self.strides.iter().zip(&self.cones).enumerate() {
                let (before, after) = self.distance.split_at_mut(stage + 1);
                let end = if stage < first_pass { tree.source } else { output };
                relax(&before[stage], &self.price[stage], &mut after[0], stride, (end, free));
            }
            let (mut lane, mut coins) = (output, self.random.u32(..));
            for (stage, &stride) in self.strides.iter().enumerate().rev() {
                // A node of the tree costs nothing, and already has its way back to the source.
                if std::mem::take(&mut self.price[stage][lane]) == 0 {
                    break;
                }
                tree.nodes.push((stage as u8, lane as u8));
                let (straight, crossed) =
                    (self.distance[stage][lane], self.distance[stage][lane ^ stride]);
                if crossed < straight + (coins & 1) as i16 {
                    lane ^= stride;
                }
                coins >>= 1;
            }
        }
        self.occupy(&tree.nodes, 1);
    }

    /// Walks each demand back through the nodes that its source holds.
    fn stops(&self, demands: &[Demand], trees: &[Tree], passes: usize) -> Vec<Vec<usize>> {
        let mut holder = vec![[usize::MAX; MAX_LANES]; self.strides.len() + 1];
        for tree in trees {
            holder[0][tree.source] = tree.source;
            tree.nodes
                .iter()
                .for_each(|&(stage, lane)| holder[stage as usize + 1][lane as usize] = tree.source);
        }
        let walk = |demand: &Demand| {
            let (mut lane, mut stops) = (demand.to, vec![0; passes]);
            for (stage, &stride) in self.strides.iter().enumerate().rev() {
                if ((stage + 1) * passes).is_multiple_of(self.strides.len()) {
                    stops[stage * passes / self.strides.len()] = lane;
                }
                if holder[stage][lane] != demand.from {
                    lane ^= stride;
                }
            }
            stops
        };
        demands.iter().map(walk).collect()
    }
}

/// One stage of the shortest-path search, in blocks that the compiler turns into vector code. It takes
/// only the blocks that differ from that of the `end` in `free` bits.
fn relax(before: &Row, price: &Row, after: &mut Row, stride: usize, (end, free): (usize, usize)) {
    fn blocks<const WITHIN: usize>(
        [before, price]: [&Row; 2],
        after: &mut Row,
        across: usize,
        (end, free): (usize, usize),
    ) {
        let (before, price) = (before.as_chunks::<8>().0, price.as_chunks::<8>().0);
        let relax = |block: usize| {
            let (own, other) = (before[block % 16], before[(block ^ across) % 16]);
            after.as_chunks_mut::<8>().0[block % 16] = std::array::from_fn(|at| {
                own[at].min(other[at ^ WITHIN]).wrapping_add(price[block % 16][at])
            });
        };
        // The free bits are neighbours.
        let shift = free.trailing_zeros() % 16;
        match free {
            15 => (0..16).for_each(relax),
            _ => (0..(free >> shift) + 1).map(|n| end & !free | n << shift).for_each(relax),
        }
    }
    let (rows, cone) = ([before, price], (end / 8, free / 8));
    match stride {
        1 => blocks::<1>(rows, after, 0, cone),
        2 => blocks::<2>(rows, after, 0, cone),
        4 => blocks::<4>(rows, after, 0, cone),
        _ => blocks::<0>(rows, after, stride / 8, cone),
    }
}
