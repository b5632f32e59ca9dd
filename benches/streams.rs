//! Whole calls of the catalogue's conversions on images, beside clang's and the floor; and
//! clang's through `cc`. It draws docs/streams.svg and docs/formulas.svg.
//!
//! ```sh
//! cargo bench --bench streams
//! ```

#[path = "common/calls.rs"]
mod calls;
#[path = "common/chart.rs"]
mod chart;
#[path = "../tests/common/mod.rs"]
mod common;

use calls::{Argument, Measured};
use common::command::PROGRAM;
use common::tools::Workshop;
use hvx_shuffle::internals::catalogue::{self, Entry};
use hvx_shuffle::{Conversion, Layout, Options, stream};
use itertools::Itertools;

/// A title, the width and the height in pixels, and how many pixels lie before each input row.
const IMAGES: [(&str, [usize; 3]); 3] = [
    ("1920 x 1080", [1920, 1080, 0]),
    ("224 x 224", [224, 224, 0]),
    ("a crop of 1000 x 600", [1000, 600, 37]),
];
/// A longer record counts as several pixels.
const PIXEL_BYTES: usize = 4;

/// As libyuv has it: a function for the image, which calls one for each row.
fn plain_loops(baselines: &str, name: &str, conversion: &Conversion) -> String {
    let arguments = |opening: &str| {
        conversion.arguments().iter().map(|own| format!("{opening}{}", own.name())).join("")
    };
    let arrays = 0..conversion.input_sizes().len() + conversion.output_sizes().len();
    format!(
        "{}void f({}, int width, int height{}) {{\n  for (int y = 0; y < height; y++) {name}({}, width{});\n}}\n",
        calls::baseline(baselines, name),
        arrays.clone().map(|at| format!("char *restrict plane{at}, int stride{at}")).join(", "),
        arguments(", int "),
        arrays.map(|at| format!("(void *)(plane{at} + y * stride{at})")).join(", "),
        arguments(", "),
    )
}

/// Also the packets of each call of the plain loops through `cc`.
fn measure(entry: Entry, baselines: &str) -> (Measured, Vec<f64>) {
    let conversion = Conversion::parse(entry.formula, Layout::new()).unwrap();
    let (found, ours) = calls::timed(|| {
        stream(&conversion, &Options::new().strided(true).parallel(false)).unwrap()
    });
    let workshop = Workshop::new(66, 128);
    let (scalar, clang) =
        calls::compiled(&workshop, &plain_loops(baselines, entry.name, &conversion));
    workshop.succeed(&format!("{PROGRAM} cc {}", calls::compilation("launched.o")));
    let objects =
        [workshop.build("ours.s", &found.assembly("f").unwrap()), scalar, "launched.o".into()];

    let (inputs, sizes) = (
        conversion.input_sizes().len(),
        [conversion.input_sizes(), conversion.output_sizes()].concat(),
    );
    let pixels = sizes.iter().max().unwrap().div_ceil(PIXEL_BYTES);
    let call = |(_, [width, height, before]): (&str, [usize; 3])| {
        let [width, before] = [width, before].map(|count| count.div_ceil(pixels));
        // Rows start at multiples of a vector and have gaps, so that none are joined.
        let plane = |(number, size): (usize, &usize)| {
            let offset = if number < inputs { before * size } else { 0 };
            let stride = ((before + width) * size).next_multiple_of(128) + 128;
            [Argument::Array { offset, bytes: stride * height }, Argument::Number(stride)]
        };
        let arguments =
            sizes.iter().enumerate().flat_map(plane).chain([width, height].map(Argument::Number));
        let typical =
            |own: &hvx_shuffle::Argument| Argument::Number(*own.values().end() as usize / 3);
        let arguments = arguments.chain(conversion.arguments().iter().map(typical)).collect_vec();
        let [ours, clang, launched] = calls::packets(&workshop, &objects, &arguments);
        let blocks = (width * height) as f64 / found.conversion().block_records() as f64;
        ([ours, clang, blocks * f64::from(found.floor())], launched)
    };
    let (packets, launched) = IMAGES.map(call).into_iter().unzip();
    (Measured { name: entry.name.into(), packets, milliseconds: [ours, clang] }, launched)
}

fn main() {
    compare(
        &["Conversions of whole arrays", "Bit fields"],
        include_str!("baselines/streams.c"),
        "streams.svg",
    );
    compare(&["Formulas"], include_str!("baselines/formulas.c"), "formulas.svg");
}

fn compare(topics: &[&str], baselines: &str, chart: &str) {
    let entries = catalogue::entries().filter(|entry| topics.contains(&entry.topic));
    let (all, launched): (Vec<_>, Vec<_>) = entries.map(|entry| measure(entry, baselines)).unzip();
    calls::report(&all, &IMAGES.map(|image| image.0), chart);

    for (one, launched) in all.iter().zip(&launched) {
        println!("{:24} packets through cc {launched:.0?}", one.name);
    }
    let calls = all.iter().flat_map(|one| &one.packets).zip(launched.concat()).collect_vec();
    println!(
        "through cc: clang alone takes {:.1} times the packets, and fewer on {} of {}; over ours {:.2}",
        calls::mean(calls.iter().map(|([_, clang, _], launched)| clang / launched)),
        calls.iter().filter(|([_, clang, _], launched)| clang < launched).count(),
        calls.len(),
        calls::mean(calls.iter().map(|([ours, ..], launched)| launched / ours)),
    );
}
