//! What a tensor's calls take in the model, and how large its code is.

use fastrand::Rng;
use hvx_shuffle::{Conversion, Layout, Objective, Options, Pattern, Rearrangement};
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::tools::Workshop;

fn rearranged(text: &str, element_bytes: usize, options: &Options) -> Rearrangement {
    let pattern = Pattern::parse(text, Layout::new().element_bytes(element_bytes)).unwrap();
    hvx_shuffle::rearrange(&pattern, options).unwrap()
}

fn over_the_floor(function: &Rearrangement, sizes: &[usize]) -> f64 {
    let cost = function.cost_of_a_call(sizes).unwrap();
    f64::from(cost.cycles) / f64::from(cost.floor)
}

#[test]
fn short_axes_leave_a_call_within_a_bound() {
    const BOUND: f64 = 40.0;
    ["a b k -> b a k", "a b k -> k b a", "a b k -> a k b"].into_par_iter().for_each(|text| {
        let (function, mut random) = (rearranged(text, 2, &Options::new()), Rng::with_seed(1));
        for _ in 0..20 {
            let mut sizes = [random.usize(1..10), random.usize(2..70), random.usize(300..600)];
            sizes[2] *= 70 / sizes[1] * (10 / sizes[0]);
            random.shuffle(&mut sizes);
            let ratio = over_the_floor(&function, &sizes);
            assert!(ratio <= BOUND, "{text} on {sizes:?}: {ratio}");
        }
    });
}

#[test]
fn an_axis_of_one_costs_nothing() {
    let swap = rearranged("a b -> b a", 4, &Options::new());
    assert!(over_the_floor(&swap, &[1, 20_000]).max(over_the_floor(&swap, &[20_000, 1])) < 1.2);
}

#[test]
fn strides_that_turn_out_dense_cost_nothing() {
    let [dense, strided] = [false, true].map(|strided| {
        let planes = rearranged("h w c -> c h w, c=2", 1, &Options::new().strided(strided));
        over_the_floor(&planes, &[2048, 20])
    });
    assert!(strided <= 1.1 * dense, "{strided} and {dense}");
}

#[test]
fn a_fixed_size_is_no_slower_than_the_same_at_run_time() {
    let open = rearranged("k p -> p k", 2, &Options::new());
    [9, 14, 58, 64].into_par_iter().for_each(|size| {
        let fixed = rearranged(&format!("k p -> p k, k={size}"), 2, &Options::new());
        let ratios = [over_the_floor(&fixed, &[3136]), over_the_floor(&open, &[size, 3136])];
        assert!(ratios[0] <= 1.02 * ratios[1], "{size}: {ratios:?}");
    });
}

#[test]
fn a_call_s_cost_names_the_version_that_runs() {
    let planes = rearranged("p k -> k p, k=2|any", 8, &Options::new());
    let [likely, short] = [2, 5].map(|k| planes.cost_of_a_call(&[1600, k]).unwrap());
    assert_eq!((likely.floor, short.floor), (200, 500));
    assert!(likely.version.starts_with("k = 2: ") && likely.cycles < 300, "{likely:?}");
    assert!(short.version.starts_with("short axes"), "{short:?}");
    let refusal = |sizes: &[usize]| planes.cost_of_a_call(sizes).unwrap_err().to_string();
    assert!(refusal(&[4]).contains("takes 2 sizes (p, k)"));
    assert!(refusal(&[usize::MAX, 2]).contains("up to 256 MiB"));
}

#[test]
fn the_size_objective_shrinks_streams_and_tensors() {
    let objectives = [Objective::Size, Objective::Loop].map(|own| Options::new().objective(own));
    let opaque = Conversion::parse("r g b -> b g r 255", Layout::new()).unwrap();
    let bytes = objectives.map(|options| {
        let stream = hvx_shuffle::stream(&opaque, &options).unwrap();
        [stream.code_bytes(), rearranged("h w -> w h", 2, &options).code_bytes()]
    });
    assert!(2 * bytes[0][0] < bytes[1][0] && 2 * bytes[0][1] < bytes[1][1], "{bytes:?}");
}

#[test]
#[ignore = "needs llvm-22"]
fn the_bytes_that_are_stated_are_about_those_of_the_object() {
    for text in ["h w -> w h", "p c -> c p, c=3"] {
        let (function, workshop) = (rearranged(text, 4, &Options::new()), Workshop::new(66, 128));
        let object = workshop.build("f.s", &function.assembly("f").unwrap());
        let sizes = workshop.succeed(&format!("llvm-size-22 {object}"));
        let [text_bytes] =
            sizes.split_whitespace().flat_map(str::parse::<f64>).next_array().unwrap();
        let ratio = f64::from(function.code_bytes()) / text_bytes;
        assert!((0.9..1.15).contains(&ratio), "{text}: {ratio}");
    }
}

#[test]
fn many_axes_do_not_shorten_the_dynamic_tile_s_rows() {
    let [few, many] = [("k p -> p k", &[24, 1425][..]), ("n k h w -> n h w k", &[1, 24, 75, 19])]
        .map(|(text, sizes)| over_the_floor(&rearranged(text, 1, &Options::new()), sizes));
    assert!(many <= 1.1 * few, "{many} and {few}");
}

#[test]
fn a_long_period_is_not_unrolled() {
    let weights = rearranged("o c k -> o k c, c=24, k=25", 2, &Options::new());
    assert!(weights.code_bytes() < 56 * 1024 && over_the_floor(&weights, &[96]) < 16.0);
}
