//! Patterns, and the functions for whole tensors.

use fastrand::Rng;
use hvx_shuffle::internals::catalogue;
use hvx_shuffle::{
    Arch, Fill, Instruction, Layout, Objective, Options, Pattern, Rearrangement, rearrange,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::common;
use crate::common::arrays::{ArrayCall, Plane, assert_writes, given};
use crate::common::conversions::Wanted;
use crate::common::patterns::Sample;
use crate::common::tools::{Workshop, random_bytes, run};

fn pattern(text: &str) -> Pattern {
    Pattern::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn rearranged(pattern: &Pattern, options: &Options) -> Rearrangement {
    rearrange(pattern, options).unwrap_or_else(|error| panic!("{error}: {pattern:?} {options:?}"))
}

struct Case {
    sample: Sample,
    arch: Arch,
    len: usize,
    options: Options,
    random: Rng,
}

/// Each for a random machine and caller.
fn random_cases(count: u64) -> Vec<Case> {
    cases_of(Sample::random, count)
}

fn cases_of(sample: fn(&mut Rng) -> Sample, count: u64) -> Vec<Case> {
    let mut random = Rng::with_seed(common::setting("SEED").unwrap_or(1));
    let case = |_| {
        let (sample, arch) =
            (sample(&mut random), random.choice(Arch::all().collect_vec()).unwrap());
        let options = Options::new()
            .arch(arch)
            .objective(if random.u8(..6) == 0 { Objective::Size } else { Objective::Loop })
            .strided(sample.is_strided)
            .aligned_inputs(sample.aligned[0])
            .aligned_outputs(sample.aligned[1])
            .prefetch(if random.u8(..4) == 0 { random.usize(1024..12_000) } else { 0 });
        let len = if arch.version() <= 65 && random.bool() { 64 } else { 128 };
        Case { sample, arch, len, options, random: random.fork() }
    };
    (0..common::setting("CASES").unwrap_or(count)).map(case).collect()
}

#[test]
fn patterns_are_read_in_any_dress() {
    let clean = pattern("(h a) w -> a -w h, a=2");
    let dressed = [
        "(h a)w->a -w h,a=2",
        "  ( h a ) (w) => a (-w) h; a = 2  # a comment\r\n",
        "\u{feff}(h a) w → a −w h\r\n\r\na=0x2\r\n",
        "rearrange(x, '(h a) w -> a -w h', a=2)",
        "(h 1 a) w -> a -w (h 1) with a=2, h=any",
    ];
    dressed.into_iter().for_each(|text| assert_eq!(pattern(text), clean, "{text}"));
    assert_eq!(pattern("einops.rearrange(x, \"h w -> w h\")"), pattern("h w -> w h"));
    assert_eq!(pattern("p c -> c p, c=3|4"), pattern("p c -> c p, c = 3 | 4 | any"));
    assert_eq!(pattern("… c -> c …"), pattern("... c -> c ..."));
    for text in [
        "(h 2) () w -> 2 h (w 3) (), w=3|4|any",
        "h w -> -h (r -w), r=2",
        "... (d c) -> d (... c), (d c)=80, c=32",
    ] {
        assert_eq!(pattern(text).to_string(), text);
    }
}

#[test]
fn what_is_wrong_with_a_pattern_is_refused_by_name() {
    let refusals = [
        ("h w -> w", "`h` is only on the left"),
        ("h -> h w", "`w` is only on the right"),
        ("h -> h w, w=2|3", "`w` is only on the right"),
        ("H w -> w h", "`H` is only on the left"),
        ("h h -> h", "`h` stands twice"),
        ("(h 2) (w 2) -> 2 h w 2", "`2` stands twice"),
        ("-h w -> w h", "`h` is reversed on the left"),
        ("h w -> -(h w)", "a bracket cannot be reversed"),
        ("h w -> w h, c=3", "`c` has a size, but is no axis"),
        ("h w -> w h, h=3, h=4", "`h` has two sizes"),
        ("h w -> w h, h=0", "the size of `h`"),
        ("h w -> w h, h=3,4", "`4` is no size"),
        ("h w -> w h, h=-1", "the size of `h`"),
        ("((h w) c) -> h w c", "do not nest"),
        ("(h w -> h w", "never closed"),
        ("... c -> c", "`...` must stand on both sides"),
        ("h w[1:5] -> w h", "To take a slice, use `--strided`"),
        ("h (a + b) -> (a + b) h", "To join tensors, use `--strided`"),
        ("(w + k) -> w k", "For windows"),
        ("(d c) -> c d, (d c)=80", "has fixed axes and one without a size"),
        ("(d c) -> c d, c=4, (c d)=80", "is no dimension"),
        ("r g b -> r, g, b", "use `stream`"),
        ("h w", "one arrow"),
        (
            "a b c d e f g h i j k l m n o p q -> a b c d e f g h i j k l m n o p q",
            "`q` is past the limit of 16",
        ),
        ("a b c -> c b a, a=1|2, b=1|2, c=1|2", "`c`, the likely sizes give 27 cases"),
        ("h w -> w h, h=65536, w=65536", "`w`, the tensor is past the limit"),
    ];
    for (text, cause) in refusals {
        let message = Pattern::parse(text, Layout::new()).unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
    let padded = |text| pattern(text).padded().unwrap_err().to_string();
    assert!(padded("(m n) k -> n (m k), n=4, k=2").contains("ambiguous: the axis `m`"));
    assert!(padded("h w -> w h").contains("nothing can be padded"));
    let filled = |text, value| pattern(text).padded_with(Fill::Constant(value));
    assert!(filled("(d c) -> c d, c=4", -128).is_ok() && filled("(d c) -> c d, c=4", 255).is_ok());
    assert!(filled("(d c) -> c d, c=4", 256).unwrap_err().to_string().contains("does not fit"));
    assert!(filled("c d -> (d c), c=4", 1).unwrap_err().to_string().contains("only the output"));
}

#[test]
fn the_reference_moves_what_another_does() {
    for Case { sample, mut random, .. } in random_cases(100) {
        let (pattern, arguments) = (sample.pattern(128), sample.arguments(&mut random));
        let strides = [0, 1].map(|side| sample.strides(side, &arguments, |least| least as isize));
        let mut moves = sample.moves(&arguments, [&strides[0], &strides[1]]);
        moves.sort_unstable();
        let input = random_bytes(1, sample.bytes(0, &arguments));
        let read = |&(to, from): &(isize, Option<isize>)| {
            from.map_or(sample.padding(to as usize), |from| input[from as usize])
        };
        let wanted = moves.iter().map(read).collect_vec();
        assert!(pattern.apply(&input, &arguments).unwrap() == wanted, "{pattern} {arguments:?}");
    }
}

/// `rearrange` returns only what its checker has run.
#[test]
fn every_pattern_gets_a_checked_function_on_every_machine() {
    random_cases(12).into_par_iter().for_each(|Case { sample, len, options, .. }| {
        let found = rearranged(&sample.pattern(len), &options);
        assert!(
            found.cycles() >= found.floor() && found.stack_bytes() <= 13 * 1024,
            "{}",
            sample.text()
        );
    });
}

#[test]
#[ignore = "takes a minute"]
fn so_does_every_pattern_with_real_sizes() {
    cases_of(Sample::large, 60).into_par_iter().for_each(
        |Case { sample, len, options, .. }| {
            assert!(
                rearranged(&sample.pattern(len), &options).stack_bytes() <= 13 * 1024,
                "{}",
                sample.text()
            );
        },
    );
}

#[test]
fn the_commonest_tensors_get_a_function() {
    for (text, bytes, prefetch) in [
        ("n h w c -> n c h w, c=3, h=224, w=224", 1, 0),
        ("(m n) k -> m k n, n=32, k=128", 4, 0),
        ("s n d -> n s d, n=32, d=80", 2, 8192),
    ] {
        let pattern = Pattern::parse(text, Layout::new().element_bytes(bytes)).unwrap();
        let found = rearranged(&pattern, &Options::new().prefetch(prefetch));
        assert!(found.cycles() <= 4 * found.floor(), "{text}");
    }
}

/// The checker cuts their loops short, and must not miss the end of the padded dimension.
#[test]
fn long_outputs_may_be_padded_and_strided() {
    let options = Options::new().strided(true).objective(Objective::Size);
    let padded =
        Pattern::parse("(a b h c) -> h (b a) c, b=32, h=56", Layout::new().element_bytes(4));
    rearranged(&padded.unwrap().padded().unwrap(), &options);
}

#[test]
fn a_parameter_has_the_name_of_its_axis() {
    let found = rearranged(
        &pattern("seq_len int c -> int seq_len c, c=128"),
        &Options::new().aligned(true),
    );
    assert!(found.c_header("f").unwrap().contains("size_t seq_len, size_t "));
}

#[test]
fn threads_change_nothing() {
    let likely = pattern("p c -> c p, c=2|3|any, p=16");
    assert_eq!(
        rearranged(&likely, &Options::new()),
        rearranged(&likely, &Options::new().parallel(false))
    );
}

#[test]
fn neighbours_are_one_axis_unless_strides_part_them() {
    let tile = |options: Options| {
        rearranged(&pattern("h w c -> c h w, c=2"), &options)
            .tile()
            .map(|(axis, extent)| format!("{axis}:{extent}"))
            .join(" ")
    };
    assert_eq!(tile(Options::new()), "c:2 (h w):128");
    assert_eq!(tile(Options::new().strided(true).aligned(true)).matches(':').count(), 3);
}

#[test]
fn fixed_sizes_of_any_amount_need_no_tests() {
    let tests = |text, options| {
        rearranged(&pattern(text), &options).assembly("f").unwrap().matches("jump:").count()
    };
    assert_eq!(tests("p c -> c p, p=1024, c=4", Options::new().aligned(true)), 0);
    // The checker cuts these loops short.
    rearranged(
        &pattern("n h w c -> n c -h w, n=100, h=1080, w=1921, c=3"),
        &Options::new().prefetch(8192),
    );
}

#[test]
fn a_tensor_keeps_to_the_caller_s_limits_or_says_what_it_needs() {
    let planes = pattern("n p c -> n c p, c=8");
    let few = rearranged(&planes, &Options::new().vector_registers(8).predicate_registers(1));
    assert!(few.stack_bytes() > 128);
    let without =
        Options::new().instructions(Instruction::all().filter(|op| op.name() != "valignb"));
    assert!(
        rearrange(&planes, &without)
            .unwrap_err()
            .to_string()
            .contains("needs the instruction `valignb`")
    );
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn random_patterns_run_between_pages_that_fault() {
    let mut cases = random_cases(24);
    cases.extend(cases_of(Sample::open, 10).into_iter().chain(cases_of(Sample::filled, 10)));
    cases.into_par_iter().enumerate().for_each(|(number, mut case)| {
        let found = rearranged(&case.sample.pattern(case.len), &case.options);
        let workshop = Workshop::new(case.arch.version(), case.len);
        let other = if number % 2 == 0 {
            ("f.c", found.c_source("f", ""))
        } else {
            ("f.ll", found.llvm_ir("f"))
        };
        let files = [("f.s", found.assembly("f")), other];
        let objects = files.map(|(file, text)| workshop.build(file, &text.unwrap()));
        // QEMU has no 64-byte vectors.
        if case.len == 128 {
            case.sample.assert_rearranges(&workshop, &objects, &mut case.random);
        }
    });
}

#[test]
#[ignore = "needs llvm-22, lld-22 and qemu-user"]
fn windows_are_rows_that_overlap() {
    let (windows, taps) = (300, 5);
    let found = rearranged(&pattern("w k -> k w"), &Options::new().strided(true));
    let workshop = Workshop::new(66, 128);
    let object = workshop.build("f.s", &found.assembly("f").unwrap());
    let row = |number, row_bytes| {
        Plane { start: 0, stride: 0, row_bytes, rows: 1 }.placed(number, 3, true)
    };
    let (input, output) = (row(0, windows + taps - 1), row(1, windows * taps));
    let arguments = [input.start, 1, output.start, windows, windows, taps].map(|own| own as isize);
    let call =
        ArrayCall { arguments: arguments.into(), inputs: vec![input], outputs: vec![output] };
    let byte = |at| Wanted::exactly(given(input.start + at % windows + at / windows));
    assert_writes(&workshop, &object, &[call], "windows", |_| {
        (0..windows * taps).map(|at| (output.start + at, byte(at))).collect()
    });
}

#[test]
#[ignore = "needs llvm-22"]
fn the_catalogue_s_patterns_are_checked_and_assemble() {
    catalogue::patterns().collect_vec().into_par_iter().for_each(|entry| {
        let (name, pattern) = catalogue::pattern(entry.name, Layout::new()).unwrap();
        let found = rearranged(&pattern, &Options::new());
        assert!(found.cycles() <= 4 * found.floor() && found.stack_bytes() <= 13 * 1024, "{name}");
        Workshop::new(66, 128).build("f.s", &found.assembly(&name).unwrap());
    });
}

#[test]
#[ignore = "needs clang-22"]
fn the_c_is_pedantic_and_rearranges_on_a_host() {
    let pack = pattern("(m n) k -> m -k n, n=2").padded().unwrap();
    let (found, workshop) =
        (rearranged(&pack, &Options::new().strided(true)), Workshop::new(66, 128));
    workshop.write("f.c", found.c_source("f", "").unwrap());
    workshop.write("f.h", found.c_header("f").unwrap());
    let main = r#"#include <stdio.h>
        #include "f.h"
        int main(void) { char out[] = "------------"; f("ab.cd.ef", 3, out + 6, -6, 3, 3, 2); fwrite(out, 1, 12, stdout); }"#;
    workshop.write("main.c", main);
    let flags =
        ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", "f.c", "main.c", "-o", "main"];
    run("clang-22", &flags, workshop.folder());
    assert_eq!(
        run(workshop.folder().join("main").to_str().unwrap(), &[], workshop.folder()),
        b"f\0-e\0-bd-ac-"
    );
}
