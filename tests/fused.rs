//! Tensors whose elements are converted on their way.

use fastrand::Rng;
use hvx_shuffle::{Conversion, Layout, Options, Pattern, Rearrangement, rearrange, stream};
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::arrays::{ArrayCall, Plane, assert_writes, given};
use crate::common::tools::{Workshop, random_bytes, run};
use crate::common::{conversions, patterns, setting};

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap()
}

fn fused(pattern: &str, element: &str) -> Pattern {
    Pattern::parse(pattern, Layout::new()).unwrap().converting(conversion(element)).unwrap()
}

fn rearranged(pattern: &Pattern, options: &Options) -> Rearrangement {
    rearrange(pattern, options).unwrap_or_else(|error| panic!("{error}: {options:?}"))
}

#[test]
fn a_split_has_the_loops_of_its_stream() {
    // The floor, and the cycles in four alignments.
    let loops = |assembly: String, opening: &str, vectors: f64| {
        let line = assembly.lines().find_map(|line| line.split_once(opening)).unwrap().1;
        let numbers = line.split([' ', ',', ';']).flat_map(str::parse::<f64>);
        numbers.map(|cycles| (cycles * vectors).round() as u32).sorted().collect_vec()
    };
    let tensor = Pattern::parse("p c -> c p, c=5", Layout::new()).unwrap();
    let tensor = rearranged(&tensor, &Options::new()).assembly("f").unwrap();
    let tensor = loops(tensor, "128 of p: ", 5.0);
    let split = stream(&conversion("a b c d e -> a, b, c, d, e"), &Options::new()).unwrap();
    assert_eq!(
        (tensor.len(), tensor),
        (5, loops(split.assembly("f").unwrap(), "cycles a block ", 1.0))
    );
}

#[test]
fn the_reference_converts_each_element_where_it_goes() {
    let turned = fused("h w -> w -h", "u v -> u, v:16").apply(b"aAbBcCdDeEfF", &[2, 3]).unwrap();
    assert_eq!(turned, b"daebfcD\0A\0E\0B\0F\0C\0");
    let padded = fused("(m n) -> n m, n=2", "x -> ~x").padded().unwrap();
    assert_eq!(padded.apply(&[1, 2, 3], &[3]).unwrap(), [!1, !3, !2, !0]);
}

#[test]
fn an_element_may_have_any_number_of_bytes() {
    let pixels = Pattern::parse("w -> -w", Layout::new().element_bytes(3)).unwrap();
    assert_eq!(pixels.apply(b"rgbRGB", &[2]).unwrap(), b"RGBrgb");
    assert_eq!(rearranged(&pixels, &Options::new()).floor(), 3);
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn random_fusions_run_between_pages_that_fault() {
    (0..setting("CASES").unwrap_or(9)).into_par_iter().for_each(|number| {
        let random = &mut Rng::with_seed(1000 * setting("SEED").unwrap_or(1) + number);
        let kinds = [
            conversions::Sample::random,
            conversions::Sample::random_bits,
            conversions::Sample::random_functions,
        ];
        let mut elements = std::iter::repeat_with(|| kinds[number as usize % 3](random));
        let element = elements.find(|one| one.sizes().iter().sum::<usize>() <= 8).unwrap();
        let sample = patterns::Sample::random(random).of_records();
        let pattern = sample.pattern(128).converting(conversion(&element.text)).unwrap();
        let options =
            Options::new().strided(sample.is_strided).prefetch(4096 * usize::from(number % 4 == 3));
        let (found, workshop) = (rearranged(&pattern, &options), Workshop::new(66, 128));
        let object = match random.u8(..3) {
            0 => workshop.build("f.s", &found.assembly("f").unwrap()),
            1 => workshop.build("f.c", &found.c_source("f", "").unwrap()),
            _ => workshop.build("f.ll", &found.llvm_ir("f").unwrap()),
        };
        sample.assert_converts(&element, &workshop, &object, random);
    });
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn odd_records_turn_into_planes_at_about_the_pace_of_a_transpose() {
    let cases = [("d:16 q:128 -> q, d", [18, 16, 2]), ("x:32 y:16 -> x, y", [6, 4, 2])];
    cases.into_par_iter().for_each(|(element, sizes)| {
        let (pattern, workshop) = (fused("h w -> w h", element), Workshop::new(66, 128));
        let found = rearranged(&pattern, &Options::new());
        let cost = found.cost_of_a_call(&[512, 420]).unwrap();
        assert!(cost.cycles <= 8 * cost.floor, "{element}: {cost:?}");

        let [height, width] = [70, 45];
        let [from, first, second] = [0, 1, 2].map(|at| {
            let row_bytes = sizes[at] * height * width;
            Plane { start: 0, stride: 0, row_bytes, rows: 1 }.placed(at, 4, at == 0)
        });
        let arguments = [from.start, first.start, second.start, height, width];
        let call = ArrayCall {
            arguments: arguments.map(|own| own as isize).into(),
            inputs: vec![from],
            outputs: vec![first, second],
        };
        let object = workshop.build("f.s", &found.assembly("f").unwrap());
        assert_writes(&workshop, &object, &[call], element, |call| {
            let input = call.inputs[0].addresses().map(given).collect_vec();
            let output = pattern.apply(&input, &[height, width]).unwrap();
            let addresses = call.outputs.iter().flat_map(|own| own.addresses());
            addresses.zip_eq(output.into_iter().map(conversions::Wanted::exactly)).collect()
        });
    });
}

#[test]
#[ignore = "needs clang-22"]
fn the_c_converts_on_a_host() {
    let pattern =
        fused("(m n) k -> m -k n, n=2", "a:4 b:4, c -> t[a] c, b:8, t='0123456789abcdef'")
            .padded()
            .unwrap();
    let (found, workshop) = (rearranged(&pattern, &Options::new()), Workshop::new(66, 128));
    let input = random_bytes(1, 12);
    workshop.write("f.c", found.c_source("f", "").unwrap());
    workshop.write("f.h", found.c_header("f").unwrap());
    let main = format!(
        "#include <stdio.h>\n#include \"f.h\"\nunsigned char in[] = {{{}}}, out[24];\n\
         int main(void) {{ f(in, in + 6, out, out + 16, 3, 2); fwrite(out, 1, 24, stdout); }}\n",
        input.iter().join(",")
    );
    workshop.write("main.c", main);
    workshop.succeed("clang-22 -std=c11 -pedantic -Wall -Wextra -Werror f.c main.c -o main");
    let printed = run(workshop.folder().join("main").to_str().unwrap(), &[], workshop.folder());
    assert_eq!(printed, pattern.apply(&input, &[3, 2]).unwrap());
}
