//! Routing algorithms. They know lanes and switches, and nothing of instructions or costs.
//! docs/routing.md explains each with pictures.

pub mod benes;
pub mod copies;
pub mod crossbar;
pub mod delta;
pub mod layers;
pub mod negotiate;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hash};

use crate::shuffle::bytes::{self, MAX_LANES, Vector};

/// An element that must travel. Each end is `vector * MAX_LANES + element`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Demand {
    pub from: usize,
    pub to: usize,
}

/// The widest element, up to half a vector, that `wants` never breaks up. Zeros are ignored.
pub fn widest_element(wants: &[Vector], len: usize) -> usize {
    // Any bit in which a byte's two lanes differ, or two neighbours' journeys do, is a seam.
    let mut seams = len / 2;
    for want in wants {
        let mut previous = None;
        for (to, source, from) in bytes::demands(want) {
            let journey = (source, to ^ from);
            seams |= journey.1;
            if let Some((neighbour, _)) = previous.filter(|&(_, other)| other != journey) {
                seams |= 1 << usize::ilog2(neighbour ^ to);
            }
            previous = Some((to, journey));
        }
    }
    1 << seams.trailing_zeros()
}

/// The demands of `wants`, in elements of `size` bytes.
pub fn element_demands(wants: &[Vector], size: usize) -> Vec<Demand> {
    let (mut demands, shift) = (Vec::with_capacity(wants.len() * MAX_LANES / size), size.ilog2());
    for (output, want) in wants.iter().enumerate() {
        demands.extend(bytes::demands(want).map(|(to, source, from)| Demand {
            from: source * MAX_LANES + (from >> shift),
            to: output * MAX_LANES + (to >> shift),
        }));
    }
    demands.dedup();
    demands
}

/// A generator seeded from the problem, so that the same problem gets the same routing.
fn seeded(problem: impl Hash) -> fastrand::Rng {
    fastrand::Rng::with_seed(rustc_hash::FxBuildHasher.hash_one(problem))
}
