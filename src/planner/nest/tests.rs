//! The nests that jobs get. A shortcut that is dropped costs only speed, so no other test would show it.

use itertools::Itertools;

use crate::Options;
use crate::planner::Function;
use crate::planner::damage_tests::{rearranged, streamed};

fn loops(function: &Function) -> String {
    function.code.loops.iter().map(|one| one.name).unique().join(", ")
}

#[test]
fn ordinary_jobs_keep_every_shortcut() {
    let image = Options::new().strided(true);
    let functions = [
        streamed("u v -> u, v", image.clone()),
        streamed("u v -> v u", image.clone().prefetch(2048)),
        rearranged("h w -> h -w", 2, image),
        rearranged("h w -> w h", 16, Options::new()),
        rearranged("h w c -> w h c", 1, Options::new()),
    ];
    functions.iter().for_each(|function| assert_eq!(function.plan.dropped, []));
    // Its rows are never in order.
    let planes = rearranged("n p c -> n c p, c=2", 1, Options::new());
    assert!(planes.plan.dropped.iter().all(|shortcut| shortcut.kind == "ordered loads"));
}

#[test]
fn a_promise_leaves_out_the_versions_that_it_rules_out() {
    let split = |options| loops(&streamed("u v -> u, v", options));
    assert_eq!(split(Options::new()), "aligned, unaligned inputs, unaligned outputs, unaligned");
    assert_eq!(split(Options::new().aligned_outputs(true)), "aligned, unaligned inputs");
    assert_eq!(split(Options::new().aligned(true)), "aligned");
}

#[test]
fn a_tile_that_fills_the_registers_is_not_halved() {
    let merge = rearranged("c p -> p c, c=32", 4, Options::new().effort(crate::Effort::Fast));
    assert!(merge.plan.general().unwrap().tile.has_whole_vectors());
}

#[test]
fn packed_rows_are_one_row() {
    let copy = rearranged("h w c -> h w -c, c=2", 1, Options::new());
    assert_eq!(copy.plan.general().unwrap().tile.loops().len(), 1);
}

#[test]
fn a_narrow_image_goes_down_its_columns() {
    let split = streamed("u v -> u, v", Options::new().strided(true).aligned(true));
    let cycles = |height| split.cycles_of_a_call(&[128, height]).unwrap();
    assert_eq!(cycles(140) - cycles(40), 100 * split.code.pace("aligned").unwrap().cycles);
}

#[test]
fn a_short_innermost_loop_changes_places_with_a_long_one() {
    let swap = rearranged("a b -> b a", 128, Options::new().aligned(true));
    let [tall, wide] = [[400, 1], [1, 400]].map(|sizes| swap.cycles_of_a_call(&sizes).unwrap());
    assert_eq!(tall, wide);
}
