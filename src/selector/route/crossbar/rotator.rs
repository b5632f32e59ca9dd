//! Networks that only rotate their wires. An odd stride needs no more: in every lane it leaves the
//! same order of registers, turned by some amount.
//!
//! ```text
//! stride 5   lane 0: a b c d e   lane 1: c d e a b   lane 2: e a b c d
//! ```
//!
//! The wires may come in any order, so the circle on which they turn is searched for.

use itertools::Itertools;

use super::{Network, Patterns};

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

pub fn network(patterns: &Patterns, size: usize) -> Option<Network> {
    let layout =
        ROTATORS.iter().find(|layout| layout.iter().flatten().max() == Some(&(size - 1)))?;
    // The sizes are prime, so any two wires can be the first two of the circle.
    let mut circles = (2..size).permutations(size - 2).map(|rest| [vec![0, 1], rest].concat());
    let (circle, places) =
        circles.find_map(|circle| Some((circle.clone(), output_places(patterns, &circle)?)))?;
    let layout = layout.iter().map(|pair| pair.map(|place| circle[place])).collect_vec();
    fitted(size, &layout, places.into_iter().map(|place| circle[place]).collect(), patterns)
}

/// A place on `circle` for each output, from which each pattern is one turn of the whole.
fn output_places(patterns: &Patterns, circle: &[usize]) -> Option<Vec<usize>> {
    let size = circle.len();
    let place_of =
        |wire: u16| circle.iter().position(|&other| other == usize::from(wire)).unwrap_or(0);
    let mut places = vec![None; patterns.keys().next()?.len()];
    // With holes, a pattern may say nothing until another has placed one of its outputs.
    while let Some(unplaced) = places.iter().position(Option::is_none) {
        places[unplaced] = (0..size).find(|&place| !places.contains(&Some(place)));
        for pattern in std::iter::repeat_n(patterns.keys(), places.len()).flatten() {
            let turn = |(takes, place): (&Option<u16>, &Option<usize>)| {
                Some(place_of((*takes)?) + size - (*place)?)
            };
            let Some(turn) = pattern.iter().zip(&places).find_map(turn) else { continue };
            for (wire, place) in pattern
                .iter()
                .zip(&mut places)
                .filter_map(|(takes, place)| Some(((*takes)?, place)))
            {
                let needed = (place_of(wire) + 2 * size - turn) % size;
                (*place.get_or_insert(needed) == needed).then_some(())?;
            }
        }
    }
    places.iter().all_unique().then(|| places.into_iter().flatten().collect())
}

/// `layout`, with a setting for each pattern, found by trying all.
fn fitted(
    size: usize,
    layout: &[[usize; 2]],
    outputs: Vec<usize>,
    patterns: &Patterns,
) -> Option<Network> {
    // What each wire ends up with, under each setting: bit `n` of its number crosses switch `n`.
    let mut settings = vec![[0u8, 1, 2, 3, 4, 5, 6]];
    for &[a, b] in layout {
        let straight = settings.len();
        settings.extend_from_within(..);
        settings[straight..].iter_mut().for_each(|holds| holds.swap(a, b));
    }
    let mut network = Network::new(size, layout, outputs.clone());
    for (pattern, &lanes) in patterns {
        let gives = |holds: &[u8; 7]| {
            outputs
                .iter()
                .zip(pattern)
                .all(|(&wire, takes)| takes.is_none_or(|takes| takes == u16::from(holds[wire])))
        };
        let crossed = settings.iter().position(gives)?;
        network.record(pattern, lanes, |switch| crossed >> switch & 1 == 1);
    }
    Some(network)
}
