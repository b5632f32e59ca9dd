//! Puts our loops beside clang's and the floor, and draws docs/streams.svg.
//!
//! ```sh
//! cargo bench --bench streams
//! ```

#[path = "common/chart.rs"]
mod chart;
#[path = "../tests/common/mod.rs"]
mod common;

use std::path::Path;
use std::time::Instant;

use common::conversions::Sample;
use common::tools::{Workshop, run};
use hvx_shuffle::{Conversion, Lane, Layout, Options, stream};
use itertools::Itertools;

const RANDOM_CONVERSIONS: usize = 12;

struct Measured {
    name: String,
    /// Ours, clang's and the floor.
    cycles: [f64; 3],
    /// Ours and clang's.
    milliseconds: [f64; 2],
}

/// The loop that a programmer would write, told that its arrays are aligned and apart.
fn scalar_loop(conversion: &Conversion) -> String {
    let (records, inputs) = (conversion.block_records(), conversion.input_sizes());
    let sizes = [inputs, conversion.output_sizes()].concat();
    let source = |mut index: usize| {
        let is_in = |&size: &usize| {
            index.checked_sub(size * records).inspect(|&rest| index = rest).is_none()
        };
        let array = inputs.iter().position(is_in).unwrap();
        format!("a{array}[{} * i + {index}]", inputs[array])
    };
    let (mut lanes, mut body) = (conversion.block().unwrap().lanes(), String::new());
    for (array, &size) in sizes.iter().enumerate().skip(inputs.len()) {
        for (at, lane) in
            lanes.by_ref().take(size * records).collect_vec()[..size].iter().enumerate()
        {
            let value = match *lane {
                Lane::Index(index) => source(index),
                Lane::Fill(value) => value.to_string(),
                _ => "0".into(),
            };
            body += &format!("a{array}[{size} * i + {at}] = {value};\n");
        }
    }
    let parameter = |array| {
        format!("unsigned char *restrict __attribute__((align_value(128), unused)) a{array}")
    };
    format!(
        "void f({}, unsigned records) {{ for (unsigned i = 0; i < records; i++) {{\n{body}}} }}\n",
        (0..sizes.len()).map(parameter).join(", ")
    )
}

/// The packets that one more block executes under QEMU. Stalls are not counted.
fn packets_a_block(workshop: &Workshop, object: &str, conversion: &Conversion) -> f64 {
    const ROOM: usize = 1 << 18;
    let arrays = conversion.input_sizes().len() + conversion.output_sizes().len();
    let executed = |blocks: usize| {
        let pointers = (0..arrays).map(|array| format!(".Larrays+{}", ROOM * array));
        let pass = |(at, argument): (usize, String)| match at.checked_sub(6) {
            None => format!("r{at} = ##{argument}\n"),
            Some(place) => format!("r8 = ##{argument}\nmemw(r29+#{}) = r8\n", 4 * place),
        };
        let arguments = pointers
            .chain([(blocks * conversion.block_records()).to_string()])
            .enumerate()
            .map(pass)
            .join("");
        let driver = format!(
            ".globl _start\n_start:\nr29 = add(r29,#-64)\n{arguments}call f\nr0 = #0\nr6 = #93\ntrap0(#1)\n\
             .bss\n.p2align 7\n.Larrays: .zero {}\n",
            ROOM * arrays
        );
        run(
            "ld.lld-22",
            &[&workshop.build("driver.s", &driver), object, "-o", "driver"],
            workshop.folder(),
        );
        let tracing = ["-cpu", "v67", "-singlestep", "-d", "exec,nochain", "-D", "trace", "driver"];
        run("qemu-hexagon", &tracing, workshop.folder());
        std::fs::read_to_string(workshop.folder().join("trace")).unwrap().matches("Trace").count()
            as f64
    };
    (executed(36) - executed(12)) / 24.0
}

fn least_milliseconds(mut work: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        work();
        1000.0 * start.elapsed().as_secs_f64()
    };
    (0..3).map(timed).fold(f64::MAX, f64::min)
}

fn measure((name, text): (String, String)) -> Measured {
    let read = || Conversion::parse(&text, Layout::new()).unwrap();
    let generate = || stream(&read(), &Options::new().parallel(false)).unwrap();
    let (conversion, found, workshop) = (read(), generate(), Workshop::new(66, 128));
    workshop.write("scalar.c", scalar_loop(&conversion));
    let flags = [
        "-fvectorize",
        "-mllvm",
        "-hexagon-autohvx",
        "-fno-builtin",
        "-G0",
        "-c",
        "scalar.c",
        "-o",
        "scalar.o",
    ];
    let milliseconds = [
        least_milliseconds(|| drop(generate().assembly("f"))),
        least_milliseconds(|| drop(workshop.llvm("clang-22", &flags))),
    ];
    let objects = [workshop.build("ours.s", &found.assembly("f").unwrap()), "scalar.o".into()];
    let [ours, clang] = objects.map(|object| packets_a_block(&workshop, &object, &conversion));
    assert_eq!(ours, f64::from(found.cycles()), "{text}");
    let cycles = [ours, clang, found.floor().into()];
    println!("{name:24} cycles {cycles:?}, milliseconds {milliseconds:.1?}");
    Measured { name, cycles, milliseconds }
}

/// Our cycles over the floor for a conversion of bit fields, which has no loop for clang here.
fn over_the_floor((name, text): (String, String)) -> f64 {
    let (conversion, workshop) =
        (Conversion::parse(&text, Layout::new()).unwrap(), Workshop::new(66, 128));
    let start = Instant::now();
    let found = stream(&conversion, &Options::new().parallel(false)).unwrap();
    let milliseconds = start.elapsed().as_millis();
    let object = workshop.build("ours.s", &found.assembly("f").unwrap());
    let (cycles, floor) = (packets_a_block(&workshop, &object, &conversion), found.floor());
    println!("{name:24} cycles {cycles}, floor {floor}, milliseconds {milliseconds}");
    cycles / f64::from(floor)
}

fn summarise(title: &str, all: &[Measured]) {
    let mean = |ratio: fn(&Measured) -> f64| {
        (all.iter().map(|one| ratio(one).ln()).sum::<f64>() / all.len() as f64).exp()
    };
    println!(
        "{title}: {} of {} at the floor; ours over the floor {:.2}; clang over ours: cycles {:.1}, time {:.1}",
        all.iter().filter(|one| one.cycles[0] == one.cycles[2]).count(),
        all.len(),
        mean(|one| one.cycles[0] / one.cycles[2]),
        mean(|one| one.cycles[1] / one.cycles[0]),
        mean(|one| one.milliseconds[1] / one.milliseconds[0]),
    );
}

fn main() {
    let root = Path::new(common::ROOT);
    let entry = |line: &str| {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        ["name", "mask"].map(|key| entry[key].as_str().unwrap().to_owned()).into()
    };
    let lines = std::fs::read_to_string(root.join("shuffles/conversions.jsonl")).unwrap();
    let catalogue = lines.lines().map(entry).map(measure).collect_vec();
    let mut random = fastrand::Rng::with_seed(1);
    let sample = |number| (format!("random_{number}"), Sample::random(&mut random).text);
    let samples = (0..RANDOM_CONVERSIONS).map(sample).map(measure).collect_vec();
    let lines = std::fs::read_to_string(root.join("shuffles/fields.jsonl")).unwrap();
    let ratios = lines.lines().map(entry).map(over_the_floor).collect_vec();
    println!(
        "bit fields: {} of {} at the floor; ours over the floor {:.2}",
        ratios.iter().filter(|&&ratio| ratio == 1.0).count(),
        ratios.len(),
        ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64)
    );
    summarise("the catalogue", &catalogue);
    summarise("random conversions", &samples);

    let rows = catalogue
        .iter()
        .map(|one| (one.name.clone(), vec![one.cycles.into(), one.milliseconds.into()]))
        .collect_vec();
    let panels = [("cycles a block", 0.7), ("milliseconds to compile", 0.05)];
    let chart = chart::draw(&["hvx-shuffle", "clang 22", "the floor"], &panels, &rows);
    std::fs::write(root.join("docs/streams.svg"), chart).unwrap();
}
