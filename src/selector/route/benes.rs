//! Routes through a pass on each source, a lane-wise choice of register, and an opposite pass on
//! each output: a Beneš network with the register bits innermost.
//!
//! Each level 2-colours the demands with one bit of their middle lane. A permutation always has a
//! colouring. With duplicates a level may have none, so free choices are retried at random.
//!
//! ```text
//! wanted   a2 a0 a1 a3      a0 and a1 share a first switch, so they go to different halves;
//!                           a2 and a0 share a last switch, so they come from different halves.
//! colours  a0 = a3 = even,  a1 = a2 = odd: the even middle lanes carry a0 and a3.
//! ```
//!
//! Each half is then the same problem on half the lanes.

use super::delta::Direction;
use super::{Demand, seeded};
use crate::effort::Fuel;
use crate::shuffle::bytes::MAX_LANES;

const NOBODY: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Path {
    /// The demand's two ends, with the bits that are already decided cleared.
    from: u32,
    to: u32,
    demand: u32,
    /// The path that stands for all whose colours are tied to this one's, and whether they differ.
    leader: u32,
    differs: bool,
    colour: bool,
}

struct Router<'a> {
    strides: Vec<usize>,
    /// The first path at each source node, and at each output node. `NOBODY` between uses.
    at_source: Vec<u32>,
    at_output: Vec<u32>,
    middle: Vec<u8>,
    random: fastrand::Rng,
    retries: &'a mut Fuel,
}

/// The middle lane of each demand, when the first pass runs in `direction` over `lanes` lanes.
pub fn middle_lanes(
    demands: &[Demand],
    lanes: usize,
    direction: Direction,
    retries: &mut Fuel,
) -> Option<Vec<u8>> {
    let nodes = |end: fn(&Demand) -> usize| {
        vec![NOBODY; demands.iter().map(end).max().unwrap_or(0) / MAX_LANES * MAX_LANES + MAX_LANES]
    };
    let mut router = Router {
        strides: direction.strides(lanes).collect(),
        at_source: nodes(|demand| demand.from),
        at_output: nodes(|demand| demand.to),
        middle: vec![0; demands.len()],
        random: seeded(demands),
        retries,
    };
    let path = |(demand, ends): (usize, &Demand)| {
        let (from, to) = (ends.from as u32, ends.to as u32);
        Path { from, to, demand: demand as u32, leader: 0, differs: false, colour: false }
    };
    // Level by level, each level's paths after the last one's.
    let mut paths: Vec<Path> = demands.iter().enumerate().map(path).collect();
    paths.resize(demands.len() * (router.strides.len() + 1), *paths.first()?);
    let (top, below) = paths.split_at_mut(demands.len());
    (router.tie(top, 0) && router.route(top, below, 0, 0)).then_some(router.middle)
}

impl Router<'_> {
    /// Ties the colours that depend on each other. False if they contradict.
    fn tie(&mut self, paths: &mut [Path], level: usize) -> bool {
        let Some(&stride) = self.strides.get(level) else { return true };
        for (index, path) in paths.iter_mut().enumerate().rev() {
            (path.leader, path.differs) = (index as u32, false);
            self.at_source[path.from as usize] = index as u32;
            self.at_output[path.to as usize] = index as u32;
        }
        let consistent = (0..paths.len()).all(|index| {
            let Path { from, to, .. } = paths[index];
            // A switch with both inputs in use sends each wholly to one side.
            let rival = self.at_source[from as usize ^ stride];
            let (twin, neighbour) =
                (self.at_output[to as usize], self.at_output[to as usize ^ stride]);
            (rival == NOBODY || join(paths, index, rival, true))
                && (twin == index as u32 || join(paths, index, twin, false))
                && (neighbour == NOBODY
                    || join(paths, index, neighbour, paths[neighbour as usize].from != from))
        });
        for path in paths {
            self.at_source[path.from as usize] = NOBODY;
            self.at_output[path.to as usize] = NOBODY;
        }
        consistent
    }

    /// Colours tied `paths`, whose middle lanes start with the bits of `lane`, and all below them.
    fn route(
        &mut self,
        paths: &mut [Path],
        scratch: &mut [Path],
        level: usize,
        lane: usize,
    ) -> bool {
        let Some(&stride) = self.strides.get(level).filter(|_| !paths.is_empty()) else {
            paths.iter().for_each(|path| self.middle[path.demand as usize] = lane as u8);
            return true;
        };
        let (children, deeper) = scratch.split_at_mut(paths.len());
        let mut tries = if level == 0 { u32::MAX } else { 12 };
        for attempt in 0.. {
            let (mut low, mut high, mut leaders) = (0, children.len(), 0);
            for index in 0..paths.len() {
                // A leader comes first among its paths, and at first stays on its own side.
                let (leader, differs) = find(paths, index);
                let path = paths[index];
                let colour = if leader == index {
                    leaders += 1;
                    if attempt == 0 { path.from as usize & stride != 0 } else { self.random.bool() }
                } else {
                    paths[leader].colour ^ differs
                };
                paths[index].colour = colour;
                let place = if colour { high - 1 } else { low };
                (low, high) = if colour { (low, high - 1) } else { (low + 1, high) };
                children[place] =
                    Path { from: path.from & !stride as u32, to: path.to & !stride as u32, ..path };
            }
            let (lower, upper) = children.split_at_mut(low);
            if self.tie(lower, level + 1)
                && self.tie(upper, level + 1)
                && self.route(lower, deeper, level + 1, lane)
                && self.route(upper, deeper, level + 1, lane | stride)
            {
                return true;
            }
            // Flipping every colour gives the same two subproblems.
            tries = tries.min(1 << leaders.min(16));
            if attempt + 1 >= tries || leaders == 1 || self.retries.spend(1).is_none() {
                break;
            }
        }
        false
    }
}

/// The leader of a path, and whether their colours differ.
fn find(paths: &mut [Path], index: usize) -> (usize, bool) {
    let (mut at, mut differs) = (index, false);
    loop {
        let parent = paths[at].leader as usize;
        if parent == at {
            return (at, differs);
        }
        // Halve the way for next time.
        paths[at].differs ^= paths[parent].differs;
        paths[at].leader = paths[parent].leader;
        differs ^= paths[at].differs;
        at = paths[at].leader as usize;
    }
}

fn join(paths: &mut [Path], a: usize, b: u32, differ: bool) -> bool {
    let ((a, a_differs), (b, b_differs)) = (find(paths, a), find(paths, b as usize));
    let differ = differ ^ a_differs ^ b_differs;
    if a != b {
        (paths[a.max(b)].leader, paths[a.max(b)].differs) = (a.min(b) as u32, differ);
    }
    a != b || !differ
}
