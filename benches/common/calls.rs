//! Whole calls of our functions and of clang's, counted under QEMU.

use std::path::Path;
use std::time::Instant;

use itertools::Itertools;

use crate::common::tools::{TARGET, Workshop, run};
use crate::{chart, common};

/// For each array.
const ROOM: usize = 1 << 25;
/// `r0 = c20`, QEMU's own count of packets, for which the assembler has no name.
const READ_THE_COUNT: &str = ".word 0x6a14c000";

pub enum Argument {
    /// Its number, and so many bytes past an aligned address.
    Array(usize, usize),
    Number(usize),
}

pub struct Measured {
    pub name: String,
    /// For each call: ours, clang's and the floor.
    pub packets: Vec<[f64; 3]>,
    /// Ours and clang's.
    pub milliseconds: [f64; 2],
}

/// The plain loops of one of our C files, told that their arrays are apart.
pub fn scalar_part(source: &str) -> String {
    let (_, scalar) = source.rsplit_once("#else").unwrap();
    format!(
        "#include <stddef.h>\n{}",
        scalar.replace("#endif", "").replace("void *", "void *restrict ")
    )
}

/// The command that compiles the plain loops.
pub fn compilation(object: &str) -> String {
    format!(
        "clang-22 {TARGET} -fvectorize -mllvm -hexagon-autohvx -fno-builtin -G0 -c scalar.c -o {object}"
    )
}

/// The object that clang makes of `source`, and how long that took.
pub fn compiled(workshop: &Workshop, source: &str) -> (String, f64) {
    workshop.write("scalar.c", source);
    let (_, milliseconds) = timed(|| workshop.succeed(&compilation("scalar.o")));
    ("scalar.o".into(), milliseconds)
}

/// With the least milliseconds of three runs.
pub fn timed<T>(mut work: impl FnMut() -> T) -> (T, f64) {
    let once = |_| {
        let start = Instant::now();
        (work(), 1000.0 * start.elapsed().as_secs_f64())
    };
    (0..3).map(once).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

/// The packets that one call of `f` executes. Stalls are not counted.
pub fn packets(workshop: &Workshop, object: &str, arguments: &[Argument]) -> f64 {
    let pass = |(at, argument): (usize, &Argument)| {
        let value = match argument {
            Argument::Array(number, offset) => format!(".Larrays+{}", ROOM * number + offset),
            Argument::Number(number) => number.to_string(),
        };
        match at.checked_sub(6) {
            None => format!("r{at} = ##{value}\n"),
            Some(place) => format!("r8 = ##{value}\nmemw(r29+#{}) = r8\n", 4 * place),
        }
    };
    // The count is brought up to date at each jump.
    let driver = format!(
        ".globl _start\n_start:\nr29 = add(r29,#-128)\njump .Lcount\n.Lcount: {READ_THE_COUNT}\nr16 = r0\n\
         {}call f\n{READ_THE_COUNT}\nr0 = sub(r0,r16)\nmemw(r29+#0) = r0\n\
         r0 = #1\nr1 = r29\nr2 = #4\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #93\ntrap0(#1)\n\
         .bss\n.p2align 7\n.Larrays: .zero {}\n",
        arguments.iter().enumerate().map(pass).join(""),
        ROOM * arguments.iter().filter(|one| matches!(one, Argument::Array(..))).count()
    );
    run(
        "ld.lld-22",
        &[&workshop.build("driver.s", &driver), object, "-o", "driver"],
        workshop.folder(),
    );
    let printed = run("qemu-hexagon", &["-cpu", "v67", "driver"], workshop.folder());
    u32::from_le_bytes(printed.try_into().unwrap()).into()
}

pub fn mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let logarithms = ratios.map(f64::ln).collect_vec();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// Prints the geometric means, and draws a panel for each of the `shapes` into `docs/`.
pub fn report(all: &[Measured], shapes: &[&str], file: &str) {
    for Measured { name, packets, milliseconds } in all {
        println!("{name:24} packets {packets:.0?}, milliseconds {milliseconds:.0?}");
    }
    let summarise = |title: &str, calls: Vec<[f64; 3]>| {
        println!(
            "{title}: ours over the floor {:.2}; clang over ours {:.1}; clang is quicker on {} of {}",
            mean(calls.iter().map(|call| call[0] / call[2])),
            mean(calls.iter().map(|call| call[1] / call[0])),
            calls.iter().filter(|call| call[1] < call[0]).count(),
            calls.len()
        );
    };
    for (at, shape) in shapes.iter().enumerate() {
        summarise(shape, all.iter().map(|one| one.packets[at]).collect());
    }
    summarise("all calls", all.iter().flat_map(|one| one.packets.clone()).collect());
    println!(
        "time, clang over ours: {:.2}",
        mean(all.iter().map(|one| one.milliseconds[1] / one.milliseconds[0]))
    );

    let over_the_floor = |&[ours, clang, floor]: &[f64; 3]| vec![ours / floor, clang / floor];
    let rows =
        all.iter().map(|one| (one.name.clone(), one.packets.iter().map(over_the_floor).collect()));
    let panels = shapes.iter().map(|&shape| (shape, 0.8)).collect_vec();
    let chart =
        chart::draw(&["hvx-shuffle, over the floor", "clang 22"], &panels, &rows.collect_vec());
    std::fs::write(Path::new(common::ROOT).join("docs").join(file), chart).unwrap();
}
