//! Compares ops, packets and compile time with LLVM 22, and draws docs/comparison.svg.
//!
//! ```sh
//! cargo bench --bench versus_llvm                  # the catalogue and seeded random masks
//! cargo bench --bench versus_llvm -- FILE.jsonl    # other masks; no chart
//! ```

#[path = "../common/chart.rs"]
mod chart;
#[path = "../../tests/common/mod.rs"]
mod common;
mod count;
mod spellings;

use std::path::Path;
use std::time::Instant;

use common::masks::{Shape, planted};
use common::tools::{Call, Workshop, random_bytes};
use count::Count;
use hvx_shuffle::{Lane, Mask, Options, select};
use itertools::Itertools;
use rayon::prelude::*;

const CHARTED: [&str; 8] = [
    "nv12_split",
    "down3",
    "rgb_split",
    "rgb_merge",
    "rgba_split",
    "raw10_high",
    "stride6_split",
    "transpose_32x32_u32",
];

struct Measured {
    name: String,
    ours: Count,
    llvm: Count,
    milliseconds: [f64; 2],
}

impl Measured {
    fn figures(&self) -> [[f64; 2]; 3] {
        [
            [self.ours.ops as f64, self.llvm.ops as f64],
            [self.ours.packets as f64, self.llvm.packets as f64],
            self.milliseconds,
        ]
    }
}

fn workshop(mask: &Mask) -> Workshop {
    Workshop::new(if mask.vector_bytes() == 128 { 66 } else { 65 }, mask.vector_bytes())
}

/// Whether the kernel `f` of an object gives a wrong byte, and its count. QEMU has no 64-byte mode.
fn judged(workshop: &Workshop, object: &str, mask: &Mask) -> (bool, Count) {
    let call = |seed| Call {
        name: "f".into(),
        input: random_bytes(seed, 128 * mask.inputs()),
        output_bytes: 128 * mask.outputs(),
        in_registers: false,
    };
    let calls = [call(1), call(2)];
    let is_wrong = |(call, output): (&Call, Vec<u8>)| {
        mask.permute(&call.input)
            .unwrap()
            .into_iter()
            .zip(output)
            .any(|(want, got)| want.is_some_and(|want| want != got))
    };
    let wrong = mask.vector_bytes() == 128
        && calls.iter().zip(workshop.call(&[object], &calls)).any(is_wrong);
    (
        wrong,
        count::count(
            &workshop.llvm("llvm-objdump-22", &["-d", "--no-show-raw-insn", object]),
            mask,
        ),
    )
}

/// Our count; and LLVM's cheapest right spelling with its count, unless it crashes on them all.
fn counts(mask: &Mask) -> (Count, Option<(Count, String)>) {
    let (workshop, program) = (workshop(mask), select(mask, &Options::new()).unwrap());
    let (wrong, ours) =
        judged(&workshop, &workshop.build("ours.s", &program.assembly("f").unwrap()), mask);
    assert_eq!(
        (wrong, ours.ops, ours.packets),
        (false, program.cost().ops as usize, program.cost().packets as usize)
    );
    let compiled = |body: String| {
        workshop.write("theirs.ll", spellings::function("f", &body));
        workshop.try_llvm("llc-22", &["--filetype=obj", "theirs.ll", "-o", "theirs.o"]).ok()?;
        Some((judged(&workshop, "theirs.o", mask), body))
    };
    let best = spellings::bodies(mask)
        .into_iter()
        .filter_map(compiled)
        .min_by_key(|((wrong, count), _)| (*wrong, count.ops, count.packets));
    (ours, best.map(|((_, count), body)| (count, body)))
}

/// The least of three runs, in milliseconds.
fn timed(work: impl Fn()) -> f64 {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    };
    (0..3).map(once).fold(f64::MAX, f64::min)
}

/// From the mask to assembly, on one thread. llc is not charged for starting: its figure is what
/// each further copy of the function adds.
fn milliseconds(mask: &Mask, body: &str, ops: usize) -> [f64; 2] {
    let (workshop, copies) = (workshop(mask), (400 / (ops + 12)).max(1));
    let llc = |copies: usize| {
        workshop.write(
            "copies.ll",
            (0..copies).map(|copy| spellings::function(&format!("f{copy}"), body)).join(""),
        );
        timed(|| drop(workshop.llvm("llc-22", &["copies.ll", "-o", "-"])))
    };
    let ours = timed(|| drop(select(mask, &Options::new().parallel(false)).unwrap().assembly("f")));
    [ours, ((llc(1 + copies) - llc(1)) / copies as f64).max(0.01)]
}

fn measure(title: &str, masks: Vec<(String, Mask)>) -> Vec<Measured> {
    println!("\n{title:26}  ops packets      ms | LLVM  ops packets      ms");
    let counted: Vec<_> = masks.par_iter().map(|(_, mask)| counts(mask)).collect();
    let mut rows = Vec::new();
    for ((name, mask), (ours, theirs)) in masks.into_iter().zip(counted) {
        let Some((llvm, body)) = theirs else {
            println!("{name:26} {:4} {:7}         | crashes", ours.ops, ours.packets);
            continue;
        };
        let milliseconds @ [our_time, their_time] = milliseconds(&mask, &body, llvm.ops);
        let scalar = if llvm.scalar { " scalar" } else { "" };
        println!(
            "{name:26} {:4} {:7} {our_time:7.3} | {:9} {:7} {their_time:7.2}{scalar}",
            ours.ops, ours.packets, llvm.ops, llvm.packets
        );
        rows.push(Measured { name, ours, llvm, milliseconds });
    }
    for (which, rows) in [
        ("all", rows.iter().collect_vec()),
        ("that LLVM keeps in vectors", rows.iter().filter(|row| !row.llvm.scalar).collect()),
    ] {
        let [ops, packets, time] = means(&rows).map(|[ours, theirs]| theirs / ours);
        let tally =
            |order| rows.iter().filter(|row| row.ours.ops.cmp(&row.llvm.ops) == order).count();
        let [fewer, same, more] =
            [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater]
                .map(tally);
        let longer = rows.iter().filter(|row| row.ours.packets > row.llvm.packets).count();
        println!(
            "{} masks, {which}: LLVM takes {ops:.2}x the ops, {packets:.2}x the packets, {time:.0}x the time; \
             our ops are fewer on {fewer}, equal on {same}, more on {more}; our packets are more on {longer}",
            rows.len()
        );
    }
    rows
}

/// Geometric means. No instruction counts as one.
fn means(rows: &[&Measured]) -> [[f64; 2]; 3] {
    let mean = |figure: usize, side: usize| {
        let logarithms = rows
            .iter()
            .map(|row| row.figures()[figure][side].max(if figure == 2 { 0.0 } else { 1.0 }).ln());
        (logarithms.sum::<f64>() / rows.len() as f64).exp()
    };
    [0, 1, 2].map(|figure| [0, 1].map(|side| mean(figure, side)))
}

fn random_masks() -> Vec<(String, Mask)> {
    let (random, mut masks) = (&mut fastrand::Rng::with_seed(1), Vec::new());
    for (size, (inputs, outputs)) in
        [1, 2, 4].into_iter().cartesian_product([(1, 1), (2, 1), (2, 2), (4, 4)])
    {
        let shape = Shape { len: 128, size, inputs, outputs };
        let kinds = [
            ("permute", shape.permutation(random)),
            ("gather", shape.gather(random)),
            ("bits", shape.bits(random)),
        ];
        masks.extend(
            kinds.map(|(kind, mask)| (format!("{kind}_{inputs}_to_{outputs}_u{}", 8 * size), mask)),
        );
    }
    masks.extend(
        (0..24).map(|number| (format!("planted_{number}"), planted(128, 2 + number % 2, random))),
    );
    masks
}

fn main() {
    let named = |entries: Vec<common::Entry>| {
        // The spellings for LLVM have no fills, which would make its task easier than ours.
        let has_fills = |mask: &Mask| mask.lanes().any(|lane| matches!(lane, Lane::Fill(_)));
        entries
            .into_iter()
            .map(|entry| (entry.name, entry.mask))
            .filter(|(_, mask)| !has_fills(mask))
            .collect()
    };
    let files = std::env::args().skip(1).filter(|argument| argument != "--bench").collect_vec();
    if !files.is_empty() {
        return files
            .iter()
            .for_each(|file| drop(measure(file, named(common::entries(Path::new(file))))));
    }
    let (catalogue, random) =
        (measure("catalogue", named(common::catalogue())), measure("random", random_masks()));
    let row = |name| {
        catalogue
            .iter()
            .find(|row| row.name == name)
            .map(|row| (row.name.clone(), row.figures()))
            .unwrap()
    };
    let mean = |(kind, rows): (&str, &[Measured])| {
        (format!("mean of {} {kind} masks", rows.len()), means(&rows.iter().collect_vec()))
    };
    let rows = CHARTED
        .map(row)
        .into_iter()
        .chain([("real", &catalogue[..]), ("random", &random)].map(mean))
        .map(|(label, figures)| (label, figures.map(Vec::from).into()))
        .collect_vec();
    let panels = [("ops", 0.7), ("packets", 0.7), ("milliseconds to compile", 0.005)];
    let chart = chart::draw(&["hvx-shuffle", "LLVM 22, in its best spelling"], &panels, &rows);
    std::fs::write(Path::new(common::ROOT).join("docs/comparison.svg"), chart).unwrap();
}
