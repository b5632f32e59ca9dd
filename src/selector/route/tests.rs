//! Each router by itself, against a plain simulation: no fallback can hide a fault here.

use fastrand::Rng;
use itertools::{Itertools, iproduct};

use super::crossbar::Choices;
use super::delta::Direction;
use super::layers::Bit;
use super::*;
use crate::effort::Fuel;
use crate::shuffle::bytes::Table;

fn shuffled(count: usize, random: &mut Rng) -> Vec<usize> {
    let mut numbers = (0..count).collect_vec();
    random.shuffle(&mut numbers);
    numbers
}

/// The lane that each lane comes from, stage by stage as the hardware does it.
fn simulate(control: &Table, direction: Direction, len: usize) -> Vec<usize> {
    let stage = |from: Vec<usize>, stride| {
        (0..len).map(|lane| from[lane ^ usize::from(control.bits[lane]) & stride]).collect()
    };
    direction.strides(len).fold((0..len).collect(), stage)
}

fn is_one_pass(
    paths: impl Iterator<Item = (usize, usize)> + Clone,
    direction: Direction,
    len: usize,
) -> bool {
    let from =
        delta::control(paths.clone(), direction).map(|control| simulate(&control, direction, len));
    from.is_some_and(|from| paths.into_iter().all(|(to, source)| from[to] == source))
}

#[test]
fn a_pass_is_found_for_whatever_some_control_does() {
    let mut random = Rng::with_seed(1);
    for (direction, len, _) in iproduct!(Direction::BOTH, [64, 128], 0..50) {
        let control = Table { bits: std::array::from_fn(|_| random.u8(..)), ..Table::FREE };
        let from = simulate(&control, direction, len);
        assert!(is_one_pass(from.iter().copied().enumerate(), direction, len));
    }
    assert!(delta::control([(0, 0), (1, 2)].into_iter(), Direction::Down).is_none());
}

#[test]
fn a_completed_pass_loses_no_lane() {
    let paths = (0..96).map(|byte| (byte / 3 * 4 + byte % 3, (byte + 64) % 128));
    let from = delta::permutation(paths.clone(), Direction::Down, 128).unwrap().map(usize::from);
    assert!(from.iter().all_unique() && paths.into_iter().all(|(to, source)| from[to] == source));
    assert!(is_one_pass(from.into_iter().enumerate(), Direction::Down, 128));
    assert!(delta::permutation([(0, 0), (1, 0)].into_iter(), Direction::Down, 128).is_none());
}

#[test]
fn colouring_routes_every_permutation_without_a_retry() {
    let mut random = Rng::with_seed(1);
    for (first, vectors, _) in iproduct!(Direction::BOTH, [1, 2, 5], 0..10) {
        let sources = shuffled(128 * vectors, &mut random);
        let demands =
            sources.into_iter().enumerate().map(|(to, from)| Demand { from, to }).collect_vec();
        let middle = benes::middle_lanes(&demands, 128, first, &mut Fuel::new(0)).unwrap();
        for vector in 0..vectors {
            let routed = demands.iter().zip(middle.iter().map(|&lane| usize::from(lane)));
            let inward = routed.clone().filter(|(demand, _)| demand.from / 128 == vector);
            let outward = routed.filter(|(demand, _)| demand.to / 128 == vector);
            assert!(is_one_pass(
                inward.map(|(demand, middle)| (middle, demand.from % 128)),
                first,
                128
            ));
            assert!(is_one_pass(
                outward.map(|(demand, middle)| (demand.to % 128, middle)),
                first.opposite(),
                128
            ));
        }
    }
}

#[test]
fn negotiation_routes_words_with_repeats_in_two_passes() {
    let mut random = Rng::with_seed(1);
    for direction in [Direction::BOTH; 10].concat() {
        let demands = (0..32).map(|to| Demand { from: random.usize(..32), to }).collect_vec();
        let stops =
            negotiate::route(&demands, 32, &[direction; 2], &mut Fuel::new(200_000)).unwrap();
        assert!(is_one_pass(
            stops.iter().zip(&demands).map(|(stops, demand)| (stops[0], demand.from)),
            direction,
            32
        ));
        assert!(is_one_pass(
            stops.iter().zip(&demands).map(|(stops, demand)| (demand.to, stops[0])),
            direction,
            32
        ));
        let mut little = Fuel::new(8);
        assert!(
            negotiate::route(&demands, 32, &[direction; 2], &mut little).is_none()
                && little.ran_out
        );
    }
}

#[test]
fn one_pass_makes_the_copies_of_most_random_gathers() {
    let (mut random, mut found) = (Rng::with_seed(1), 0);
    for direction in [Direction::BOTH; 50].concat() {
        let mut counts = [0; 128];
        (0..128).for_each(|_| counts[random.usize(..128)] += 1);
        let Some(sources) = copies::spread(&counts, direction, &mut Fuel::new(200)) else {
            continue;
        };
        assert!(
            (0..128).all(|lane| sources.iter().filter(|&&source| source == Some(lane)).count()
                == counts[lane])
        );
        assert!(is_one_pass(sources.iter().flatten().copied().enumerate(), direction, 128));
        found += 1;
    }
    assert!(found >= 70, "{found}");
}

/// The switches of a network in which, in each lane, the outputs take the wires in `order(lane)`.
fn switches(wires: usize, order: impl FnMut(usize) -> Vec<usize>) -> usize {
    let orders = (0..128).map(order).collect_vec();
    let choices = |output: usize| -> Choices {
        std::array::from_fn(|lane| Some(orders[lane][output] as u16))
    };
    let outputs = (0..orders[0].len()).map(choices).collect_vec();
    let network = crossbar::network(&outputs, wires).unwrap();
    assert!(network.gives(&outputs));
    network.switches_in_use()
}

#[test]
fn each_kind_of_network_is_as_short_as_it_should_be() {
    let mut random = Rng::with_seed(1);
    for (wires, waksman) in [(2, 1), (3, 3), (4, 5), (8, 17), (9, 21), (70, 363)] {
        assert!(switches(wires, |_| shuffled(wires, &mut random)) <= waksman);
    }
    for (wires, rotator) in [(5, 7), (7, 12)] {
        let (circle, places) = (shuffled(wires, &mut random), shuffled(wires, &mut random));
        assert_eq!(
            switches(wires, |lane| places
                .iter()
                .map(|place| circle[(place + lane) % wires])
                .collect()),
            rotator
        );
    }
    // The last wire is dealt into each place in turn.
    let dealt = |lane: usize| (0..lane % 9).chain([8]).chain(lane % 9..8).collect();
    assert_eq!(switches(9, dealt), 8);
    assert!(crossbar::network(&[[Some(0); 128]; 2], 2).is_none());
}

#[test]
fn layers_reach_every_order_of_a_pairs_bits_and_keep_to_a_bound() {
    let mut random = Rng::with_seed(1);
    for places in (0..200).map(|_| shuffled(8, &mut random)) {
        let bit = |&place: &usize| Bit {
            straight: (1 << place) as u8 & 127,
            may_pool: place == 7,
            ..Bit::default()
        };
        let bits = places.iter().map(bit).collect_vec();
        let routing = layers::route(&bits, 7, u32::MAX, &mut Fuel::new(20_000)).unwrap();
        assert!(routing.performs(&bits, 7));
        let bound = routing.ops.saturating_sub(1);
        let cheaper = layers::route(&bits, 7, bound, &mut Fuel::new(20_000));
        assert!(cheaper.is_none_or(|other| other.ops <= bound && other.performs(&bits, 7)));
    }
}
