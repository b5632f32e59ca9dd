//! Each scheduler by itself, so that neither hides a fault of the other.

use super::*;
use crate::Options;
use crate::codegen::func::tests::{chain, only_loop};

fn machine() -> Machine {
    Options::new().machine(128).unwrap()
}

fn scheduled(func: &Func, most: u32, placements: u32, moves: u32) -> Option<Pipeline> {
    let budget = &mut Budget { placements, moves: Fuel::new(moves) };
    Pipeline::search(func, only_loop(func), &machine(), most, budget)
}

#[test]
fn either_scheduler_hides_every_latency_of_a_chain() {
    for (permutes, (placements, moves)) in itertools::iproduct!(2..7, [(10, 0), (0, 50_000)]) {
        let func = chain(permutes);
        let pace = scheduled(&func, u32::MAX, placements, moves).unwrap().pace;
        assert_eq!(pace, Pace { cycles: permutes as u32, limit: "permute unit" }, "{moves} moves");
    }
}

#[test]
fn neither_beats_the_bound() {
    let func = chain(4);
    assert_eq!(Pipeline::least_interval(&func, only_loop(&func), &machine()), Some(4));
    assert!(scheduled(&func, 3, 10, 50_000).is_none());
}

#[test]
fn a_schedule_is_used_again_only_where_it_is_right() {
    let (func, other) = (chain(4), chain(5));
    let schedule = scheduled(&func, u32::MAX, 10, 0).unwrap().schedule;
    let fits = |func: &Func, schedule: &Schedule| {
        Pipeline::again(func, only_loop(func), &machine(), schedule).is_some()
    };
    assert!(fits(&func, &schedule) && !fits(&other, &schedule));
    assert!(!fits(&func, &Schedule { interval: 3, ..schedule.clone() }));
    assert!(!fits(
        &func,
        &Schedule { times: schedule.times.iter().rev().copied().collect(), ..schedule }
    ));
}
