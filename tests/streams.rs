//! Conversions, and the functions that perform them on whole arrays.

use crate::common;

use crate::common::arrays::Signature;
use crate::common::conversions::Sample;
use crate::common::tools::{Workshop, random_bytes, run};
use fastrand::Rng;
use hvx_shuffle::{Arch, Conversion, Effort, Instruction, Layout, Mask, Options, Stream, stream};
use itertools::Itertools;
use rayon::prelude::*;

fn random() -> Rng {
    Rng::with_seed(common::setting("SEED").unwrap_or(1))
}

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn streamed(conversion: &Conversion, options: &Options) -> Stream {
    stream(conversion, options).unwrap_or_else(|error| panic!("{conversion}, {options:?}: {error}"))
}

#[test]
fn a_block_is_the_conversion_of_its_records() {
    let mut random = random();
    for sample in (0..100).map(|_| Sample::random(&mut random)) {
        let conversion = conversion(&sample.text);
        let (block, records) = (conversion.block().unwrap(), conversion.block_records());
        assert_eq!(Mask::parse(&sample.text, Layout::new()).as_ref(), Ok(block));
        let bytes = random_bytes(1, 128 * block.inputs());
        let wanted = sample
            .block(&bytes, records)
            .into_iter()
            .map(|byte| (byte.care != 0).then_some(byte.bits));
        assert_eq!(block.permute(&bytes).unwrap(), wanted.collect_vec(), "{}", sample.text);
    }
}

#[test]
fn other_spellings_mean_the_same() {
    let spellings: [&[&str]; 5] = [
        &[
            "r g b -> b g r 255",
            "R G B → b g r 0xFF",
            "r g b => b g r fill(255)",
            "r g b –> b g r 255",
            "r g b \u{f0e0} b g r 255",
            "r:uint8_t g b —> b g r 255",
            "# swap\r\nr:8 g b\r\n\r\n->b g r -1 // opaque\r\n",
        ],
        &["a b -> a, b", "a b -> a; b", "a b->a | b,"],
        &["d:16 a b c e -> a:16 c:16 b e, d", "d:16 (lo hi)*2 -> (lo:u16)*2 hi*2, d"],
        &["u z -> z u 0 0 52 18", "u z -> z u:24 0x1234:16"],
        &["a b -> b a 0x21", "a:3 c:5 b -> b a c 1:4 2:4", "a:4 c:4 b -> b a _:4 0x21"],
    ];
    for same in spellings {
        assert!(
            same.iter().map(|text| conversion(text).block().unwrap().clone()).all_equal(),
            "{same:?}"
        );
    }
}

#[test]
fn a_message_names_the_field() {
    let cases = [
        ("r g b -> r q", "`q` is not on the left"),
        ("r g r -> r", "`r` is defined twice"),
        (
            "r:5 g:6 -> r:8",
            "ends with `g:6` has 11 bits, which is not whole bytes; pad it with `_:5`",
        ),
        ("r:5 g:3 -> g, r:8", "ends with `g` has 3 bits"),
        ("x:16 -> x:8", "`x:8` is narrower"),
        ("x -> x:i16", "on the left, write `x:i8` or `x:u8`"),
        ("be(x:12) y:4 -> x y", "`be( )` is big-endian, so it must hold whole bytes"),
        ("y:4 x:u8be _:4 -> x", "starts 4 bits into a byte"),
        ("be(x:u16le) -> x", "is little-endian, but stands within"),
        ("x+1 -> x", "`x+1` changes a field, which belongs on the right"),
        ("x:4 _:4 -> t[x], t=[1, 2]", "`t` has 2 entries, but the 4 bits of `x` need 16"),
        ("x:1 _:7 -> t[x], t=[1, 256]", "entry 1 of the table `t` is 256, which does not fit 8"),
        ("x:1 _:7 -> t[x], t=[1,,2]", "entry 1 of the table `t` is no number"),
        ("x:1 _:7 -> t[x], t='aé'", "entry 1 of the table `t` is no printable ASCII"),
        ("x:1 _:7 -> t[x], t='ab", "not closed"),
        ("x:1 _:7 -> u[x], t='ab'", "the table `u` is not defined"),
        ("x:16 -> t[x], t='ab'", "has 16 bits; the limit is 12"),
        ("x:72 -> x+1", "at most 64"),
        ("x:6 _:2 -> x 4:2", "`4:2` does not fit 2 bits"),
        ("x -> x 256", "`256` does not fit 8 bits"),
        ("x -> x 1.0:32", "`1.0:32` is a float"),
        ("x 0 -> x", "`0` is a constant"),
        ("(a)*2 -> (a)*3", "`a` repeats only 2 times"),
        ("a:2056 -> a", "257 input vectors; the limit is 256"),
        ("a:262144 b -> a", "`b` takes the records past the limit"),
        ("a -> a, a, a, a, a, a, a, a, a, a, a, a", "13 arrays; the limit is 12"),
        ("a -> a,, a", "an array has no fields"),
        ("x -> x+1+1", "`+` is arithmetic"),
        ("x -> ~x-1", "`-` is arithmetic"),
        ("x -> 255-x", "`-` is arithmetic"),
        ("x:16 -> sat(x):8", "`sat` is arithmetic"),
        ("x:f16 -> x+1", "`x+1` is arithmetic on a float"),
        ("x -> x:16-8", "`-` is arithmetic"),
        ("a, b -> (a+b+1)/2", "`+` is arithmetic"),
        ("a b -> a*b", "`*` is arithmetic"),
        ("r g b -> r*77 g*150 b*29", "to repeat a field, bracket it"),
        ("x:f4 -> x", "write `f32`"),
        ("b:10, g:10, r:10, x:2 -> r:16 g:16 b:16", "a comma starts another array"),
    ];
    for (text, message) in cases {
        for error in [
            Conversion::parse(text, Layout::new()).unwrap_err(),
            Mask::parse(text, Layout::new()).unwrap_err(),
        ] {
            assert!(error.to_string().contains(message), "{text}: {error}");
        }
    }
}

#[test]
fn what_is_probably_a_slip_is_warned_of() {
    let warnings = |text| {
        let (_, warnings) = Conversion::parse_with_warnings(text, Layout::new()).unwrap();
        warnings.iter().join("\n")
    };
    for (text, warning) in [
        (
            "RGB split\nr g b -> r, g, b",
            "no output uses `RGB`, and its record is read as 5 bytes; write `_`",
        ),
        ("u32 id, u16 len -> id, len", "no output uses `u16`, and its record is read as 2 bytes"),
        ("(x:10)*4 -> x:16", "no output uses 3 of the 4 repetitions of `x`"),
        ("x:32 -> x 1,000:32", "this comma starts another array"),
        ("x:32 -> x 0x00000000", "is read as 8 bits; for more, write `:32`"),
        ("x:f32 y:f32 z:f32 -> x y z 0", "`0` is one byte"),
        ("R5 G6 B5 -> B5 G6 R5", "for 5 bits, write `R:5`"),
        ("x -> x -128", "to subtract, write `x-128`"),
        ("r g b -> r g b #FF", "this is read as a comment"),
    ] {
        assert!(warnings(text).contains(warning), "{text}: {}", warnings(text));
    }
    for text in
        ["r g b _ -> b g r # no alpha", "x -> x -128:8", "x -> x 0x0001:16,0", "x:8,y -> x 1, y"]
    {
        assert_eq!(warnings(text), "", "{text}");
    }
}

#[test]
fn common_formats_run_at_the_floor() {
    for text in [
        "r g b -> r, g, b",
        "r, g, b, a -> r g b a",
        "r g b -> b g r 255",
        "a b c d -> d c b a",
        "y -> y y y",
        "a:4 b:4 -> a:s8 b:s8",
        "_:6 y:10 -> y:16",
        "x -> x:s16",
    ] {
        let found = streamed(&conversion(text), &Options::new());
        assert_eq!(found.cycles(), found.floor(), "{text}");
    }
}

#[test]
fn images_of_several_planes_prefetch() {
    for text in ["u, v -> u v", "r, g, b -> r g b", "r, g, b, a -> r g b a"] {
        let found = streamed(&conversion(text), &Options::new().strided(true).prefetch(8192));
        assert!(found.cycles() <= 2 * found.floor(), "{text}");
    }
}

#[test]
fn an_array_that_is_not_read_costs_nothing() {
    for text in ["a, b c d -> a", "_ -> 7"] {
        assert_eq!(streamed(&conversion(text), &Options::new()).cycles(), 1, "{text}");
    }
}

/// `stream` returns only what its checker has run.
#[test]
fn every_conversion_gets_a_checked_loop_on_every_machine() {
    random_cases(150).into_par_iter().enumerate().for_each(|(number, case)| {
        let found = streamed(&case.conversion, &case.options);
        assert!(found.cycles() >= found.floor(), "{}", case.conversion);
        assert!(
            case.conversion.block().is_none() || found.limit() != "registers",
            "{}",
            case.conversion
        );
        if number % 5 == 0 {
            assert_eq!(found, streamed(&case.conversion, &case.options.parallel(false)));
        }
    });
    common::catalogue()
        .into_par_iter()
        .for_each(|entry| _ = streamed(&Conversion::from(&entry.mask), &Options::new()));
}

#[test]
#[ignore = "takes half a minute"]
fn more_effort_never_gives_a_slower_loop() {
    let q4_1 = conversion("d:16 m:16 (lo:4 hi:4)*16 -> (lo:8)*16 (hi:8)*16, d, m");
    let small =
        random_cases(20).into_iter().filter(|case| case.sample.sizes().iter().sum::<usize>() <= 12);
    small.map(|case| case.conversion).chain([q4_1]).collect_vec().into_par_iter().for_each(
        |conversion| {
            let cycles = [Effort::Fast, Effort::Default, Effort::Max].map(|effort| {
                let found = streamed(&conversion, &Options::new().effort(effort));
                (found.cycles(), found.unaligned_cycles())
            });
            assert!(
                cycles.is_sorted_by(|less, more| less.0 >= more.0 && less.1 >= more.1),
                "{conversion}: {cycles:?}"
            );
        },
    );
}

/// Samples of whole bytes and of bits, small enough to solve many.
fn small_samples(count: usize, suits: impl Fn(&str) -> bool) -> Vec<String> {
    let (mut random, count) = (random(), common::setting("CASES").map_or(count, |n| n as usize));
    let samples = (0..).map(|number| match number % 3 {
        0 => Sample::random_bits(&mut random),
        _ => Sample::random(&mut random),
    });
    let small = samples.filter(|sample| sample.sizes().iter().sum::<usize>() <= 16);
    small.map(|sample| sample.text).filter(|text| suits(text)).take(count).collect()
}

fn aligned_cycles(text: &str) -> u32 {
    streamed(&conversion(text), &Options::new().aligned(true)).cycles()
}

#[test]
fn renumbering_arrays_never_changes_a_loop() {
    let mut texts = small_samples(16, |text| text.matches(',').count() >= 2);
    texts.push("a:32 b:32, c:32 d:32 e:32 f:32 g:32 -> g, d, e c f _:32 b a".into());
    texts.into_par_iter().for_each(|text| {
        let reversed = text.split(" -> ").map(|side| side.rsplit(", ").join(", ")).join(" -> ");
        assert_eq!(aligned_cycles(&text), aligned_cycles(&reversed), "{text}");
    });
}

#[test]
fn a_hole_is_never_slower_than_a_constant() {
    let mut texts = small_samples(16, |text| text.split(" -> ").last().unwrap().contains('_'));
    texts.push("a b c d:16 e:16 f:16 -> b c f e a d 0 _:8".into());
    texts.into_par_iter().for_each(|text| {
        let ((left, right), with_holes) = (text.split_once(" -> ").unwrap(), aligned_cycles(&text));
        for constant in ["0:", "1:"] {
            let filled = format!("{left} -> {}", right.replace("_:", constant));
            assert!(with_holes <= aligned_cycles(&filled), "{filled}");
        }
    });
}

#[test]
fn bits_that_are_transposed_move_in_rounds() {
    let planes = "(a:1 b:1 c:1 d:1 e:1 f:1 g:1 h:1)*8 -> a*8, b*8, c*8, d*8, e*8, f*8, g*8, h*8";
    // A term for each of the 64 bits would take 40 packets.
    assert!(aligned_cycles(planes) <= 32);
}

#[test]
fn only_a_side_that_is_unaligned_pays() {
    let cycles =
        |options: Options| streamed(&conversion("r g b -> b g r 255"), &options).unaligned_cycles();
    let sides =
        [Options::new().aligned_outputs(true), Options::new().aligned_inputs(true), Options::new()];
    assert_eq!(sides.map(cycles), [Some(7), Some(8), Some(11)]);
}

#[test]
fn a_stream_keeps_to_the_caller_s_limits_or_says_what_it_needs() {
    let rgb = conversion("r g b -> r, g, b");
    let few = streamed(&rgb, &Options::new().vector_registers(14).predicate_registers(2))
        .assembly("f")
        .unwrap();
    let numbers = |bank: char| {
        let words = few
            .lines()
            .filter(|line| !line.starts_with("//"))
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
        words.filter_map(|word| word.strip_prefix(bank)?.parse::<usize>().ok()).max()
    };
    assert!(numbers('v') < Some(14) && numbers('q') == Some(1));

    let without =
        |name: &str| Options::new().instructions(Instruction::all().filter(|op| op.name() != name));
    let refusal = |options: Options| stream(&rgb, &options).unwrap_err().to_string();
    assert!(refusal(without("valignb")).contains("needs the instruction `valignb`"));
    assert!(refusal(Options::new().predicate_registers(0)).contains("needs 2 predicate registers"));
    assert!(refusal(Options::new().prefetch(100)).contains("allowed are 1024 to 32768"));
    streamed(&rgb, &without("valignb").aligned_inputs(true));
}

#[test]
fn the_block_of_a_stream_prints_in_every_language() {
    let found = streamed(&conversion("r g b -> r, g, b"), &Options::new());
    assert!(
        found
            .block()
            .assembly("f")
            .unwrap()
            .contains("// void f(const void *in, void *out): aligned")
    );
    assert!(found.block().llvm_ir("f").unwrap().contains("@f(<32 x i32> %in0"));
}

#[test]
fn registers_are_blamed_only_if_a_block_spills() {
    let transposed = |text: &str| {
        streamed(&Conversion::from(&common::parse(text)), &Options::new().aligned(true))
    };
    let bytes = transposed("(r c) -> (c r), r=128, c=128");
    assert!(
        bytes.limit() == "registers" && (12_000..13_000).contains(&bytes.stack_bytes()),
        "{}",
        bytes.stack_bytes()
    );
    assert!(
        bytes.assembly("f").unwrap().contains(&format!("stack bytes {}\n", bytes.stack_bytes()))
    );
    let tight = streamed(&conversion("(x:7)*8 -> (x:8)*8"), &Options::new().aligned(true));
    assert!(tight.limit() != "registers" && tight.stack_bytes() < 128);
    assert_eq!(streamed(&conversion("r g b -> b g r 255"), &Options::new()).stack_bytes(), 0);
}

struct Case {
    sample: Sample,
    conversion: Conversion,
    options: Options,
    signature: Signature,
}

/// So many conversions of whole bytes, and a fifth as many of bits, each for a random machine and caller.
fn random_cases(count: u64) -> Vec<Case> {
    let (mut random, count) = (random(), common::setting("CASES").unwrap_or(count));
    let case = |number| {
        let sample = match (number < count, number % 2) {
            (true, _) => Sample::random(&mut random),
            (_, 0) => Sample::random_bits(&mut random),
            _ => Sample::random_functions(&mut random),
        };
        let arch = random.choice(Arch::all().collect_vec()).unwrap();
        let len = if arch.version() <= 65 && random.u8(..3) == 0 { 64 } else { 128 };
        let conversion = Conversion::parse(&sample.text, Layout::new().vector_bytes(len)).unwrap();
        let (aligned, has_rows) = ([random.u8(..4) == 0, random.u8(..4) == 0], random.bool());
        let prefetch = if random.u8(..3) == 0 { random.usize(1024..12_000) } else { 0 };
        let options = Options::new()
            .arch(arch)
            .aligned_inputs(aligned[0])
            .aligned_outputs(aligned[1])
            .strided(has_rows)
            .prefetch(prefetch);
        Case {
            signature: Signature { block: conversion.block_records(), has_rows, aligned },
            sample,
            conversion,
            options,
        }
    };
    (0..count + count / 5).map(case).collect()
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn random_streams_run_between_pages_that_fault() {
    random_cases(60).into_par_iter().enumerate().for_each(
        |(number, Case { sample, conversion, options, signature })| {
            let found = streamed(&conversion, &options);
            let len = found.block().mask().vector_bytes();
            let workshop = Workshop::new(found.block().arch().version(), len);
            let calls = sample.calls(signature, &mut Rng::with_seed(number as u64));
            let other = match number % 2 {
                0 => ("f.c", found.c_source("f", "")),
                _ => ("f.ll", found.llvm_ir("f")),
            };
            for (file, text) in [("f.s", found.assembly("f")), other] {
                let object = workshop.build(file, &text.unwrap());
                // QEMU has no 64-byte vectors.
                if len == 128 {
                    sample.assert_converts(&workshop, &object, &calls);
                }
            }
        },
    );
}

/// The first has an unaligned loop that LLVM's pipeliner gets wrong, if it is let.
#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn the_loops_run_as_intrinsics_too() {
    let sample = Sample::new(&[vec![8]], &[vec![common::conversions::Field::Copy(0, 16, false)]]);
    let signature = Signature { block: 128, has_rows: true, aligned: [false; 2] };
    let widening = Case {
        conversion: conversion(&sample.text),
        sample,
        options: Options::new().strided(true),
        signature,
    };
    let cases =
        random_cases(10).into_iter().filter(|case| case.sample.sizes().iter().sum::<usize>() <= 16);
    cases.chain([widening]).collect_vec().into_par_iter().for_each(|case| {
        let found = streamed(&case.conversion, &case.options);
        let len = found.block().mask().vector_bytes();
        let workshop = Workshop::new(found.block().arch().version(), len);
        let object = workshop.build("f.c", &hvx_shuffle::internals::c_intrinsics(&found, "f"));
        if len == 128 {
            case.sample.assert_converts(
                &workshop,
                &object,
                &case.sample.calls(case.signature, &mut random()),
            );
        }
    });
}

#[test]
fn two_stages_beat_one_where_small_fields_lie_beside_a_large_one() {
    let split = conversion("d:16 m:16 s:96 q:1024 -> d, m, s, q");
    let found = streamed(&split, &Options::new().aligned(true));
    assert!(found.cycles() <= found.floor() * 5 / 4, "{}", found.cycles());
}

#[test]
#[ignore = "needs clang-22"]
fn the_c_is_pedantic_and_converts_rows_on_a_host() {
    let (found, workshop) = (
        streamed(&conversion("a b -> b a 48"), &Options::new().strided(true).prefetch(4096)),
        Workshop::new(66, 128),
    );
    workshop.write("f.c", found.c_source("f", "").unwrap());
    workshop.write("f.h", found.c_header("f").unwrap());
    workshop.llvm("clang-22", &["-std=c11", "-pedantic", "-c", "f.c"]);
    let main = r#"#include <stdio.h>
        #include "f.h"
        int main(void) { char out[] = "-------------"; f("abcd.efgh", 5, out + 7, -7, 2, 2); fputs(out, stdout); }"#;
    workshop.write("main.c", main);
    run(
        "clang-22",
        &["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "f.c", "main.c", "-o", "main"],
        workshop.folder(),
    );
    assert_eq!(
        run(workshop.folder().join("main").to_str().unwrap(), &[], workshop.folder()),
        b"fe0hg0-ba0dc0"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn the_c_builds_and_converts_on_a_host() {
    let (found, workshop) = (
        streamed(&conversion("r g b:3 c:5 -> b c 7 r, g:12 b:s4"), &Options::new()),
        Workshop::new(66, 128),
    );
    workshop.write("f.c", found.c_source("f", "").unwrap());
    workshop.write("f.h", found.c_header("f").unwrap());
    let main = r#"#include <stdio.h>
        #include "f.h"
        int main() { char out[10]; f("abcdef", out, out + 6, 2); fwrite(out, 1, 10, stdout); }"#;
    workshop.write("main.cpp", main);
    run(
        "clang-22",
        &["-Wall", "-Wextra", "-Werror", "f.c", "main.cpp", "-o", "main"],
        workshop.folder(),
    );
    assert_eq!(
        run(workshop.folder().join("main").to_str().unwrap(), &[], workshop.folder()),
        b"c\x07af\x07db\x30e\xe0"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn so_does_that_of_functions() {
    let text = "lo:4 hi:4 x:u16be -> t[hi] t[lo] ~lo ~hi x+0x1f1, t='0123456789abcdef'";
    let (found, workshop) = (streamed(&conversion(text), &Options::new()), Workshop::new(66, 128));
    workshop.write("f.c", found.c_source("f", "").unwrap());
    workshop.write("f.h", found.c_header("f").unwrap());
    let main = r#"#include <stdio.h>
        #include "f.h"
        int main(void) { char out[5]; f("\x9c\x40\x50", out, 1); fwrite(out, 1, 5, stdout); }"#;
    workshop.write("main.c", main);
    let flags =
        ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "f.c", "main.c", "-o", "main"];
    run("clang-22", &flags, workshop.folder());
    assert_eq!(
        run(workshop.folder().join("main").to_str().unwrap(), &[], workshop.folder()),
        b"9ccAB"
    );
}
