//! Whole calls of our functions and of clang's, counted under QEMU.

use std::path::Path;
use std::time::Instant;

use itertools::Itertools;

use crate::common::tools::{TARGET, Workshop, run};
use crate::{chart, common};

/// `r0 = c20`, QEMU's own count of packets, for which the assembler has no name.
const READ_THE_COUNT: &str = ".word 0x6a14c000";

pub enum Argument {
    /// It starts so many bytes past an aligned address, and ends within `bytes` of that.
    Array {
        offset: usize,
        bytes: usize,
    },
    Number(usize),
}

pub struct Measured {
    pub name: String,
    /// For each call: ours, clang's and the floor.
    pub packets: Vec<[f64; 3]>,
    /// Ours and clang's.
    pub milliseconds: [f64; 2],
}

/// The opening of a file of `baselines`, and its function `name`.
pub fn baseline(baselines: &str, name: &str) -> String {
    let mut parts = baselines.split("\n\n");
    let opening = parts.next().unwrap();
    let own = parts.find(|part| part.contains(&format!("void {name}(")));
    format!("{opening}\n{}\n", own.unwrap_or_else(|| panic!("{name} has no baseline")))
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

/// The packets that one call of `f` executes in each object. They must all leave the same bytes.
pub fn packets<const N: usize>(
    workshop: &Workshop,
    objects: &[String; N],
    arguments: &[Argument],
) -> [f64; N] {
    let driver = workshop.build("driver.s", &driver(arguments));
    let printed = objects.each_ref().map(|object| {
        run("ld.lld-22", &[&driver, object, "-o", "driver"], workshop.folder());
        run("qemu-hexagon", &["-cpu", "v67", "driver"], workshop.folder())
    });
    assert!(printed.iter().map(|bytes| &bytes[4..]).all_equal(), "the outputs differ");
    printed.map(|bytes| u32::from_le_bytes(*bytes.first_chunk().unwrap()).into())
}

/// It fills the arrays with noise, makes the call, and prints its packets and then the arrays. Stalls are not counted.
fn driver(arguments: &[Argument]) -> String {
    let mut room = 128;
    let pass = |(at, argument): (usize, &Argument)| {
        let value = match argument {
            Argument::Array { offset, bytes } => {
                let start = room;
                room += bytes.next_multiple_of(128);
                format!(".Larrays+{}", start + offset)
            }
            Argument::Number(number) => number.to_string(),
        };
        match at.checked_sub(6) {
            None => format!("r{at} = ##{value}\n"),
            Some(place) => format!("r8 = ##{value}\nmemw(r29+#{}) = r8\n", 4 * place),
        }
    };
    let passing = arguments.iter().enumerate().map(pass).join("");
    // The count is brought up to date at each jump.
    format!(
        ".globl _start\n_start:\nr29 = add(r29,#-128)\n\
         r0 = ##.Larrays\nr1 = ##{}\nr2 = #1\nloop0(.Lnoise,r1)\n\
         .Lnoise: r2 ^= asl(r2,#13)\nr2 ^= lsr(r2,#17)\nr2 ^= asl(r2,#5)\n{{ memw(r0++#4) = r2 }}:endloop0\n\
         jump .Lcount\n.Lcount: {READ_THE_COUNT}\nr16 = r0\n\
         {passing}call f\n{READ_THE_COUNT}\nr0 = sub(r0,r16)\nr1 = ##.Larrays\nmemw(r1+#0) = r0\n\
         r0 = #1\nr2 = ##{room}\nr6 = #64\ntrap0(#1)\nr0 = #0\nr6 = #93\ntrap0(#1)\n\
         .bss\n.p2align 7\n.Larrays: .zero {room}\n",
        room / 4
    )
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
