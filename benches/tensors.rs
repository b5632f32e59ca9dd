//! Whole calls of the catalogue's patterns, beside clang's and the floor. It draws docs/tensors.svg.
//!
//! ```sh
//! cargo bench --bench tensors
//! ```

#[path = "common/calls.rs"]
mod calls;
#[path = "common/chart.rs"]
mod chart;
#[path = "../tests/common/mod.rs"]
mod common;

use calls::{Argument, Measured};
use common::tools::Workshop;
use hvx_shuffle::internals::{catalogue, dense_bytes};
use hvx_shuffle::{Layout, Options, Pattern, rearrange};
use itertools::Itertools;

const SHAPES: [&str; 2] = ["whole tiles", "unaligned rows and cut tiles"];
/// For each shape, the arguments of a pattern that has two; and of one that has three, or of one
/// whose fixed axes are large.
const SIZES: [[[usize; 3]; 2]; 2] =
    [[[512, 640, 0], [32, 128, 128]], [[360, 500, 0], [28, 100, 150]]];
const LARGE_ELEMENT: usize = 64;

fn measure(entry: catalogue::Entry) -> Measured {
    let (name, pattern) = catalogue::pattern(entry.name, Layout::new()).unwrap();
    let (found, ours) =
        calls::timed(|| rearrange(&pattern, &Options::new().parallel(false)).unwrap());
    let workshop = Workshop::new(66, 128);
    let source = calls::baseline(include_str!("baselines/tensors.c"), &name);
    let (scalar, clang) = calls::compiled(&workshop, &format!("#define {name} f\n{source}"));
    let objects = [workshop.build("ours.s", &found.assembly("f").unwrap()), scalar];

    let call = |sizes: [[usize; 3]; 2]| {
        let sizes = sizes_for(&pattern, sizes);
        let arrays =
            dense_bytes(&pattern, &sizes).map(|bytes| Argument::Array { offset: 0, bytes });
        let arguments =
            arrays.into_iter().chain(sizes.iter().copied().map(Argument::Number)).collect_vec();
        let [ours, clang] = calls::packets(&workshop, &objects, &arguments);
        [ours, clang, dense_bytes(&pattern, &sizes).into_iter().fold(0, usize::max) as f64 / 128.0]
    };
    Measured { name, packets: SIZES.map(call).into(), milliseconds: [ours, clang] }
}

fn sizes_for(pattern: &Pattern, sizes: [[usize; 3]; 2]) -> Vec<usize> {
    let count = pattern.arguments().count();
    let is_large = dense_bytes(pattern, &vec![1; count])[0] > LARGE_ELEMENT;
    sizes[usize::from(count > 2 || is_large)][..count].to_vec()
}

fn main() {
    calls::report(&catalogue::patterns().map(measure).collect_vec(), &SHAPES, "tensors.svg");
}
