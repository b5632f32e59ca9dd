//! Every reader of users' text, on good samples with random damage. None may panic, and what is
//! accepted must make sense. `FUZZ_SECONDS` keeps each test going for that long.

use crate::common;

use std::time::Instant;

use hvx_shuffle::{Effort, Instruction, Layout, Mask, Options, decode, rewrite};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const LISTS: &[&str] = &[
    "5, -1, z, u, 0x1f # c\r\n7;8",
    "static const uint8_t m[4] __attribute__((aligned(128))) = { 1, /* 2 */ 0, 3u, 2 };",
    "np.array([[1, 2], [3, 4]], dtype=np.int16)",
    "__builtin_shufflevector(a, (V){1}, 1, -1) simd_swizzle!(a, [1]) std::array<int, 2>{1, 2}",
    "%r = shufflevector <4 x i16> %a, <4 x i16> <i16 0, i16 0>, <2 x i32> <i32 5, i32 poison> ; c",
    "shufflevector <32 x i32> %a, <32 x i32> zeroinitializer, <4 x i32> splat (i32 2)",
    "#ifndef H\n#define H\n#define Z 7, \\\n 1\nstd::array<int, 3> m = {(uint8_t)Z, 0 <repeats 1 times>};\n#endif",
    "sep=;\nA title (one),,\nc0;c1\n\"5\";1\t0\n\"\";\n|--|\n3,0;2",
    "t:\t.p2align 7\n.byte 1, 2 // c\n.byte 3",
    "t9: v4i8 = vector_shuffle<0,u,4,6> t2, undef:v4i8",
    "%2 = vector.shuffle %0, %1 [3, -1] : vector<2x4xf32>, vector<2x4xf32>",
];
const FORMULAS: &[&str] = &[
    "d:16 (lo hi)*4 _:24, a -> (lo:u16 -1)*4 0x12:16, d hi*2 _ a",
    "z if i % 4 == 3 and not c else i / 4 * 3 + (i << c) for c in 0..=2 for i in c..16 if i != 5",
    "m = [max(abs(-i), 2 ** 2, ~i & 7) // 2 for i in range(9, 0, -2)]",
    "np.array([[i < 1 ? z : [2, u][i], 0] for i in (0, 1) if i not in reversed(range(3, 9))] + [1] * 2)",
    "(p c) -> (c 2 p), p=16, c=3",
    "rearrange(x, 'a 1 b -> b a', a=2, b=4)",
];
const MODULES: &[&str] = &[
    "target triple = \"hexagon\"\ndefine <8 x i64> @\"f\"(<8 x i64> %a) unnamed_addr #0 {\nentry:\n  \
    %0 = shufflevector <8 x i64> %a, <8 x i64> splat (i64 1), <8 x i32> <i32 9, i32 0, i32 poison, i32 1, i32 2, i32 7, i32 3, i32 3>, !dbg !1\n  \
    #dbg_value(<8 x i64> %0, !2)\n  %w = bitcast <8 x i64> %0 to <16 x float> ; c\n  \
    %1 = shufflevector <16 x float> %w, <16 x float> zeroinitializer, <17 x i32> splat (i32 3)\n  \
    %2 = shufflevector <8 x i64> %0, <8 x i64> %a, <8 x i32> zeroinitializer\n  call void @g(<17 x float> %1)\n  br label %next\nnext:\n  \
    ret <8 x i64> %2\n}\ndeclare void @g(<17 x float>)\nattributes #0 = { \"target-features\"=\"+hvxv66,+hvx-length128b\" }\n",
    "%t = type <{ i8, [2 x i16] }>\ndefine void @f(%t* %s, i16* %d, i64 %n) \"target-features\"=\"+hvxv66,+hvx-length128b\" {\n  br label %1\n1:\n  \
    %i = phi i64 [ %n, %0 ], [ %j, %1 ]\n  %e = phi i16* [ %d, %0 ], [ %q, %1 ]\n  %j = add nsw i64 %i, -1\n  %k = sub i64 %n, %i\n  \
    %p = getelementptr %t, %t* %s, i64 %k, i32 1, i32 1\n  %x = load i16, i16* %p, align 1\n  %y = call i16 @llvm.fshl.i16(i16 %x, i16 %x, i16 8)\n  \
    store i16 %y, i16* %e\n  %q = getelementptr i16, i16* %e, i32 1\n  %c = icmp sgt i64 %j, 0\n  br i1 %c, label %1, label %2\n2:\n  ret void\n}\n",
];
const PIECES: &[&str] = &[
    " ",
    "\n",
    "\r",
    ",",
    ";",
    ":",
    "=",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ">>",
    "\"",
    "%",
    "-",
    "->",
    "..",
    "//",
    "/*",
    "#",
    "\\",
    "\0",
    "é",
    "\u{feff}",
    "0",
    "1",
    "64",
    "256",
    "32768",
    "65535",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775807-1",
    "18446744073709551615",
    "1e999",
    "x",
    "z",
    " for ",
    " if ",
    "null",
    "i1",
    "poison",
    "%0",
    "%1",
    "shufflevector",
    "define",
];

/// A sample in which a few spans are replaced by telling pieces, or by other spans of it.
fn damaged(samples: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edit = (
        any::<Index>(),
        0..6usize,
        prop::option::weighted(0.7, select(PIECES)),
        any::<Index>(),
        0..40usize,
    );
    (select(samples), prop::collection::vec(edit, 0..5)).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (at, cut, piece, from, length) in edits {
            let (at, from) = (at.index(text.len() + 1), from.index(text.len() + 1));
            let new: Vec<char> = piece.map_or_else(
                || text[from..].iter().take(length).copied().collect(),
                |piece| piece.chars().collect(),
            );
            text.splice(at..text.len().min(at + cut), new);
        }
        text.into_iter().collect()
    })
}

fn fuzz(samples: &'static [&'static str], cases: u32, test: impl Fn(&str)) {
    let (started, mut rounds) = (Instant::now(), 0);
    while rounds == 0 || started.elapsed().as_secs() < common::setting("FUZZ_SECONDS").unwrap_or(0)
    {
        let rng_seed = RngSeed::Fixed(common::setting("SEED").unwrap_or(1) << 32 | rounds);
        let case = |text: String| {
            test(&text);
            Ok(())
        };
        TestRunner::new(Config { rng_seed, ..common::seeded(cases) })
            .run(&damaged(samples), case)
            .unwrap();
        rounds += 1;
    }
    println!("{} cases", rounds * u64::from(cases));
}

fn read(text: &str) {
    for layout in [Layout::new(), Layout::new().vector_bytes(64).inputs(3)] {
        if let Ok(mask) = Mask::parse(text, layout) {
            let layout = layout.element_bytes(mask.element_bytes()).inputs(mask.inputs());
            assert_eq!(Mask::parse(&mask.to_string(), layout), Ok(mask));
        }
    }
    if let Ok(mask) = decode(Instruction::from_name("vdealvdd").unwrap(), text, 128) {
        assert_eq!(mask.outputs(), 2);
    }
}

#[test]
fn the_list_reader() {
    fuzz(LISTS, 5000, read);
}

#[test]
fn the_formula_reader() {
    fuzz(FORMULAS, 2000, read);
}

#[test]
fn the_module_scanner() {
    assert_eq!(rewrite(MODULES[1], None, &Options::new()).unwrap().lifted(), 1);
    fuzz(MODULES, 1500, |text| match rewrite(text, None, &Options::new().effort(Effort::Fast)) {
        Ok(result) => {
            assert_eq!(result.replaced() + result.lifted() == 0, result.module() == text);
        }
        Err(error) => assert!(matches!(error, hvx_shuffle::Error::Syntax { .. }), "{error}"),
    });
}

#[test]
fn an_unclosed_debug_record_does_not_hide_later_uses() {
    let replaced = |module: &str| rewrite(module, None, &Options::new()).unwrap().replaced();
    let unclosed =
        MODULES[0].replace("#dbg_value(", "#dbg_value((").replace("br label", ") br label");
    assert_eq!((replaced(&unclosed), replaced(MODULES[0])), (3, 3));
}

#[cfg(feature = "cli")]
#[test]
fn the_batch_reader() {
    fuzz(
        &[include_str!("fixtures/batch_v1.jsonl"), r#"{"mask": "@up2", "Name": 1, "inputs": "2"}"#],
        300,
        |text| {
            let ran = common::command::run(
                &["batch", "-", "--kernel", "--effort", "fast", "--jobs", "1"],
                text,
            );
            let (solved, refused) = (
                ran.status == Some(0) && ran.out.contains("jumpr"),
                ran.status == Some(2) && ran.out.is_empty(),
            );
            assert!(
                solved || refused && ran.err.starts_with("error: standard input: "),
                "{}",
                ran.err
            );
        },
    );
}
