//! Masks as people write them.

use crate::common;

use crate::common::parse;
use hvx_shuffle::{Error, Instruction, Layout, Mask, Operand, Options, decode};
use itertools::Itertools;

fn refusal(text: &str) -> String {
    match Mask::parse(text, Layout::new()) {
        Ok(mask) => panic!("{text} was read as {mask}"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn lists_are_read_in_any_dress() {
    let dresses = [
        "9,u,0,z",
        "9 -1 0 Z",
        "9\t_\t0\tZERO\t\n",
        "9;-1;0;z;;;\r\n;;;\r\n",
        "\u{feff}# lanes\r\n9, Undef, // 7\r\n\r\n0, /* 1, 2 */ z,\r\n",
        "9\rpoison\r0\rz",
        "| 9 | x | 0 | z |",
        "9, −1, +0, 'z'",
        "\"9\",\"-1\",\"0\",\"z\"",
        "(9, None, 0, 'z',)",
        "Out[12]: [9, -1, 0, z]",
        "unsigned char m[] = {9, -1, 0, z};\nunsigned int m_len = 4;",
        "mask: [9, null, 0, \"z\"]",
        "[[9, -1],\n [0, z]]",
        "0x9 ? 0b0 zero",
        "09, -1, 00, z",
        "9.000000000000000000e+00\n-1.0E+00\n0e0\nz",
        "```csv\n9,u,0,z\n```",
        "[ 9. -1.  0.  z]",
        "mask = np.array([9, -1, 0, z], dtype=np.int16)",
        "[np.int64(9), np.int64(-1), np.int64(0), z]",
        "tensor([9, -1, 0, z], device='cuda:0')",
        "static const int8_t m[2][2] __attribute__((aligned(128))) = {{9u, -1}, {0x00, z}};",
        "alignas(128) constexpr std::array<int, 4> m{9, -1, 0, z};",
        "std::vector<std::vector<int>> m = {{9, -1}, {0, z}};",
        "(const uint8_t[]){9, -1, 0, z}",
        "pub const M: [i8; 4] = [9_i8, -1, 0i8, z];",
        "let m: &[usize] = &[9usize, u, 0, z];",
        "let m = vec![9, u, 0, z];",
        "r = __builtin_shufflevector(u, v, 9, -1, 0, z);",
        "__builtin_shufflevector(*(V *)(p + 1), f(a, 2), 9, -1, 0, z)",
        "__builtin_shuffle(a, b, (v4si){9, -1, 0, z})",
        "let r = simd_swizzle!(x, [9, u, 0, z]);",
        "shuffle(f[ramp(0, 1, 128)], t2, t3, 9, -1, 0, z)",
        "Shuffle::make({a, b}, {9, -1, 0, z})",
        "<4 x i32> <i32 9, i32 poison, i32 0, z>",
        "#define ROW 9, -1, \\\r\n 0, z\n",
        "#pragma once\n#define N 4\n#define ROW {9, -1, 0, z}",
        "#ifndef M_H\n#define M_H\n#include <stdint.h>\n#define U -1\nint8_t m[] = {9, U, 0, z};\n#endif",
        "# if in doubt, ask\n#1 is the first lane\n9 u 0 z # for i in 0..4",
        "sep=;\nTitle\n\"\"\n9;-1;0;z",
        "$12 = {9, -1, 0, z}",
        "lane\n9\n-1\n0\nz",
        "Order for the luma plane (even rows),,,\n,,,\n9,-1,0,z\n",
        "c0,c1\n9,-1\n0,z",
        "| left | right | up | down |\n|---|:--|--:|---|\n| 9 | u | 0 | z |",
        "9.000000 -1.0000 0.00 z",
        "int8_t m[] = {(unsigned char)9, (int8_t)-1, static_cast<int>(0), z};",
        "[9 as u8, u, 0, z]",
        "\t.p2align 7\nrow:\t.byte 9, -1 // a pair\n\t.byte 0, z",
        "wasm_i32x4_shuffle(a, b, 9, -1, 0, z)",
        "9\n, -1\n, 0\n, z",
    ];
    for text in dresses {
        assert_eq!(parse(text), parse("9 u 0 z"), "{text}");
    }
}

#[test]
fn types_set_the_element_size_and_where_operands_start() {
    let cases = [
        (
            "%3 = shufflevector <8 x bfloat> %1, <8 x bfloat> %2, <2 x i32> <i32 9, i32 7>, !dbg !4 ; 1 = (2",
            2,
            2,
            "65,7",
        ),
        ("shufflevector <32 x i64> %a, <32 x i64> %b, <2 x i32> <i32 32, i32 undef>", 8, 4, "32,u"),
        (
            "shufflevector <4 x float> zeroinitializer, <4 x float> %b, <2 x i32> <i32 1, i32 6>",
            4,
            1,
            "z,2",
        ),
        ("shufflevector <2 x i8> %a, <2 x i8> <i8 0, i8 0>, <2 x i32> <i32 2, i32 1>", 1, 1, "z,1"),
        ("shufflevector <4 x i8> %a, <4 x i8> %a, <2 x i32> <i32 5, i32 2>", 1, 1, "1,2"),
        ("shufflevector <4 x i16> %a, <4 x i16> undef, <3 x i32> splat (i32 3)", 2, 1, "3,3,3"),
        (
            "; one shufflevector\ndefine <2 x i16> @f(<3 x i16> %a) #0 {\n  %r = shufflevector <3 x i16> %a, <3 x i16> %\"\\61\", <2 x i32> <i32 5, i32 0>\n  ret <2 x i16> %r\n}",
            2,
            1,
            "2,0",
        ),
        ("shufflevector <2 x i8> %0, <2 x i8> %\"0\", <2 x i32> <i32 2, i32 1>", 1, 2, "128,1"),
        ("shufflevector <2 x i8> %a, <2 x i8> <i8 poison, i8 0>, <1 x i32> <i32 3>", 1, 1, "z"),
        (
            "shufflevector <2 x float> %a, <2 x float> splat (float 0.000000e+00), <1 x i32> <i32 3>",
            4,
            1,
            "z",
        ),
        (
            "shufflevector <2 x half> %a, <2 x half> <half 0xH0000, half 0xH0000>, <1 x i32> <i32 3>",
            2,
            1,
            "z",
        ),
        (
            "shufflevector <2 x float> %a, <2 x float> splat (float -0.000000e+00), <1 x i32> <i32 3>",
            4,
            2,
            "33",
        ),
        (
            "func.func @f() {\n%2 = vector.shuffle %a, %b [1] : vector<1xi8>,\n vector<1xi8>\nreturn %2 : vector<1xi8>\n}",
            1,
            2,
            "128",
        ),
        ("t7: v4i16 = vector_shuffle<1,u,4,7> t2, t4", 2, 2, "1,u,64,67"),
        ("t7: v4f32 = vector_shuffle<1,u,4,0> t2, undef:v4f32", 4, 1, "1,u,u,0"),
        ("%2 = vector.shuffle %a, %b[3, 0] : vector<3xi16>, vector<5xi16>", 2, 2, "64,0"),
        (
            "%2 = vector.shuffle %a, %b [2, -1, 1] : vector<2x2xf32>, vector<1x2xf32>",
            4,
            2,
            "32,33,u,u,2,3",
        ),
    ];
    for (text, size, inputs, lanes) in cases {
        let mask = parse(text);
        assert_eq!(
            (mask.element_bytes(), mask.inputs(), mask.to_string().as_str()),
            (size, inputs, lanes),
            "{text}"
        );
    }
    let conflict = Mask::parse(cases[0].0, Layout::new().element_bytes(4)).unwrap_err();
    assert!(conflict.to_string().contains("elements of 2 bytes, but 4"), "{conflict}");
}

#[test]
fn formulas_and_reshapes_are_evaluated() {
    let cases = [
        ("2*i + c for c in 0..2 for i in 0..3", "0,2,4,1,3,5"),
        ("(i - 1) % 4 for i in 0..=3", "3,0,1,2"),
        ("(i - 3) / 2 + 2 for i in 0..4", "0,1,1,2"),
        ("i ^ 1 | 1 << 2 & ~0 for i in 0..2", "5,4"),
        ("2 ** i + -2 ** 0 for i in 0..3", "0,1,3"),
        (
            "u if i == 0 else z if not i > 1 and i != 0 else min(max(i, 3), 4, 9) for i in 0..6",
            "u,z,3,3,4,4",
        ),
        ("j for i in 0..3 for j in i..3 if i + j != 2", "0,1,2,2"),
        ("z + u for z in 0..2 for u in 0..2", "0,1,1,2"),
        ("m = [i // 2 for i in range(8 // 2)]  # halves", "0,0,1,1"),
        ("[i for i in range(6, 0, -3)] // for 2 lanes", "6,3"),
        ("I * 2\r\n  FOR I IN 0..2 // a comment", "0,2"),
        ("(\n  i // 3\n  for i in range(5)\n)", "0,0,0,1,1"),
        ("[i\n  // 2  # pairs\n  for i in range(4)]", "0,0,1,1"),
        ("i for n in 3..4 for i in 0..9 if i // n == 2", "6,7,8"),
        ("i for i in 0..2 // 2 lanes", "0,1"),
        ("i & 1 ? z : i < 2 ? 7 : i for i in 0..4", "7,z,2,z"),
        ("3*p + c for p in 0..2 for c in (2, 0,)", "2,0,5,3"),
        ("[5, u, 7][c] for c in reversed(range(-1, 3))", "7,u,5,7"),
        ("z if i not in [1, 2] else i in 2..9 for i in 0..4", "z,0,1,z"),
        ("[i for i in 0..2] + [z] * 2 + [9]", "0,1,z,z,9"),
        ("m = np.array([[2*i, z] for i in range(2) for _ in 0..1], dtype=np.uint8);", "0,z,2,z"),
        ("(2 p) -> (p 2), p=3", "0,3,1,4,2,5"),
        ("(p c) -> (c p), p=2, c=3", "0,3,1,4,2,5"),
        ("h w c -> c (w h) h=2 w=2 c=1", "0,2,1,3"),
        ("einops.repeat(x, 'p -> (p 2)', p=3)", "0,0,1,1,2,2"),
    ];
    for (text, lanes) in cases {
        assert_eq!(parse(text).to_string(), lanes, "{text}");
    }
    let inferred = Mask::parse("(p c) -> (c p), c=3", Layout::new().inputs(3)).unwrap();
    assert_eq!(inferred, parse("(p c) -> (c p), p=128, c=3"));
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_by_name() {
    let nested = format!("{}0{}", "(".repeat(100), ")".repeat(100));
    let cases = [
        ("", "empty"),
        ("0, 2.5", "`2.5`"),
        ("1,024", "leading zero"),
        ("1.000", "`1.000`"),
        ("0,,2", "lane 1 is empty"),
        ("0,1\n#DIV/0!,3", "spreadsheet"),
        ("2.5e+00", "`2.5e+00`"),
        ("0, -2", "lane 1 is -2"),
        ("0-3", "`-`"),
        ("0 - 1", "`-`"),
        ("0..4", "formula"),
        ("[0, 1, ..., 9]", "`...`"),
        ("[0, 1] * 2", "`*`"),
        ("[0; 32]", "32"),
        ("list(range(4))", "`range`"),
        ("np.array([0, 1, 2, 3]).reshape(2, 2)", "`.`"),
        ("int a[] = {0}; int b[] = {1};", "second assignment"),
        ("int a[128] = {0, 1};", "declared with 128"),
        ("{0, 1", "never closed"),
        ("0 /* 1", "never closed"),
        ("0, 1)", "closes no"),
        ("shuffle(a, b, u, 1)", "operand or a lane"),
        ("_mm_shuffle_ps(a, b, 0x4E)", "`_mm_shuffle_ps` would have to be run"),
        ("random.shuffle([1, 2])", "`random.shuffle`"),
        ("std::vector<int>(4, 0)", "would have to be run"),
        ("int m[] = {\n#ifdef A\n0,\n# else\n1,\n#endif\n};", "`#ifdef`"),
        ("int m[] = {0,\n#include \"rest.inc\"\n};", "`#include`"),
        ("#define A 0, 1\n#define B 2, 3", "second macro"),
        ("0, #7, 2", "`#7`"),
        ("0,1,\n,3,4", "lane 2 is empty"),
        ("0,,\n3,4,5", "empty cells"),
        ("0\n\"\"\n2", "empty"),
        ("7,\"1,024\"", "one number"),
        ("7;1,200;3", "one number"),
        ("7,0;2,0", "decimal comma"),
        ("1'024", "thousands"),
        ("{7 '\\a', 1 '\\001'}", "escaped"),
        ("[1] 7 2", "may be an index"),
        ("[7, 2][1]", "may be an index"),
        ("7,(1),2", "negative"),
        ("lane\nNaN\n1", "a lane is"),
        ("lane\n7\nseven", "`seven`"),
        ("7 & 3", "`&`"),
        ("int m[] = {128 | 1, 2};", "`|`"),
        ("int m[] = {128 -1, 2};", "`-`"),
        ("m += [1, 2]", "`+`"),
        ("m[::2] = [1, 2]", "no part of a declaration"),
        ("int m[] = {1, 2}; 3", "follows the declaration"),
        ("std::array<int, 3> m{0, 1};", "declared with 3"),
        ("const M: [[u8; 2]; 2] = [[0, 1]];", "declared with 4"),
        ("vec![0; 16]", "16"),
        ("to,from\n3,0\n1,2", "several columns"),
        ("lane source\n0 7\n1 5\n2 9\n3 1", "number the rows"),
        ("O\n1\n2", "`O`"),
        (".byte 1\n.fill 3, 1, 0", "`fill`"),
        (".byte 1\n.word 2", "differ in size"),
        ("{\"mask\": [0]}", "JSON object"),
        ("i // k for i in 0..4", "`k`"),
        ("[1, 2][i] for i in 0..3", "item 2 of a list of 2"),
        ("[1, 2] + i for i in 0..3", "a list"),
        ("np.array([i for i in 0..2]) * 2", "`np.array`"),
        ("c for c in [[0, 1], [2]]", "list of numbers"),
        ("(2 2 p) -> (p 2 2), p=2", "`2` stands twice"),
        ("32768", "0 to 32767"),
        ("99999999999999999999", "limit"),
        ("<3 x i32> <i32 0, i32 1>", "type says 3"),
        ("shufflevector <4 x i8> %a, <4 x i8> %b, <1 x i32> <i32 8>", "lanes 0 to 7"),
        ("shufflevector <4 x i4> %a, <4 x i4> %b, <1 x i32> <i32 0>", "`i4`"),
        ("shufflevector <4 x i8> %a, <4 x i8> %b", "lacks"),
        ("j for i in 0..4", "`j`"),
        ("i for i in 0..4 for i in 0..4", "already taken"),
        ("z + 1 for i in 0..4", "not numbers"),
        ("0 < i < 3 for i in 0..4", "do not chain"),
        ("i % 0 for i in 0..4", "zero"),
        ("1 << 64 for i in 0..1", "limit"),
        ("i for i in 0..32769", "limit"),
        ("i for i in 0..9999999999 for j in 0..0", "limit"),
        ("i for i in 4..0", "empty"),
        ("(p c) -> (c p), c=3", "`p` has no size"),
        ("(p c) -> p, p=2, c=3", "`c` is not on the right"),
        ("p -> p, p=99999999999", "limit"),
        (&nested, "limit"),
        (&format!("{nested} for i in 0..1"), "limit"),
        (&"0,".repeat(40_000), "limit"),
        (&" ".repeat(3 << 20), "limit"),
    ];
    for (text, named) in cases {
        let message = refusal(text);
        assert!(message.contains(named), "{text:.60}: {message}");
    }
}

#[test]
fn what_is_probably_a_slip_is_read_with_a_warning() {
    let rows = |from: usize| {
        (from..from + 8)
            .map(|row| (0..16).map(|column| (row * 16 + column) % 128).join(","))
            .join("\n")
    };
    let under_a_header = format!("{}\n{}", (0..16).join(","), rows(1));
    let cases = [
        ("2*i - 1 for i in 0..2", "u,1", "lane 0 comes to -1"),
        ("7\t\t2", "7,2", "empty cell"),
        ("7,2,\n1,0,3", "7,2,1,0,3", "empty cell"),
        ("7,0\n2,0", "7,0,2,0", "decimal comma"),
        ("0,7\n1,5\n2,9\n3,1", "0,7,1,5,2,9,3,1", "numbers the rows"),
        (&under_a_header, &under_a_header.replace('\n', ","), "numbers the columns"),
        ("Table 2\n7 1", "7,1", "title"),
        ("7\n#5\n1", "7,1", "comment"),
        ("i // width\nfor i in 0..2", "0,1", "starts a comment"),
    ];
    for (text, lanes, named) in cases {
        let (mask, warnings) = Mask::parse_with_warnings(text, Layout::new()).unwrap();
        assert_eq!(mask.to_string(), lanes);
        assert!(
            matches!(&warnings[..], [only] if only.to_string().contains(named)),
            "{text}: {warnings:?}"
        );
    }
    let meant = [
        "-1 if i else 0 for i in 0..2",
        "c for c in [-1, 0]",
        "7, 2,\n1, 0,\n",
        "0,64\n1,65\n2,66\n3,67",
        &rows(0),
    ];
    for text in meant {
        assert_eq!(Mask::parse_with_warnings(text, Layout::new()).unwrap().1, [], "{text}");
    }
}

#[test]
fn a_fill_is_signed_or_unsigned_and_must_fit() {
    let read = |text, size| {
        Mask::parse(text, Layout::new().element_bytes(size))
            .map(|mask| mask.to_string())
            .unwrap_or_else(|error| error.to_string())
    };
    assert_eq!(
        read("1 FILL(255), fill(-128)\nfill(0x10) fill(0)", 1),
        "1,fill(255),fill(128),fill(16),z"
    );
    assert_eq!(read("fill(-2 * i) if i else 7 for i in 0..2", 2), "7,fill(65534)");
    for text in ["fill(0xbff0000000000000)", "fill(0xbff0000000000000) for i in 0..1"] {
        assert_eq!(read(text, 8), format!("fill({})", (-1f64).to_bits()));
    }
    assert!(
        read("0, fill(256)", 1)
            .contains("lane 1 is fill(256); an element of 8 bits holds -128 to 255")
    );
    assert!(read("fill(-32769)", 2).contains("-32768 to 65535"));
    assert!(
        read("fill(1.0)", 4).contains("bits in hex")
            && read("fill(1.0) for i in 0..1", 4).contains("bits in hex")
    );
    assert!(Mask::new([hvx_shuffle::Lane::Fill(256)], Layout::new()).is_err());
    assert_eq!(parse("fill(7), 1").permute(&[9; 128]).unwrap()[..3], [Some(7), Some(9), None]);
}

#[test]
fn a_chosen_index_stands_for_zero() {
    let read = |text, zero| Mask::parse(text, Layout::new().zero_index(zero)).unwrap().to_string();
    assert_eq!(read("{1, 0x80, -1}", 128), "1,z,u");
    assert_eq!(read("{1, u, -1}", -1), "1,u,z");
    assert_eq!(
        read("shufflevector <2 x i8> %a, <2 x i8> %b, <2 x i32> <i32 2, i32 128>", 128),
        "128,z"
    );
    assert_eq!(
        Mask::new([3, 255], Layout::new().inputs(1).zero_index(255)).unwrap().to_string(),
        "3,z"
    );
}

#[test]
fn an_error_points_at_its_line_and_column() {
    let error = Mask::parse("\u{feff}0, 1,\r\n/* é */ 2, 3O", Layout::new()).unwrap_err();
    assert!(matches!(error, Error::Syntax { line: 2, column: 12, .. }), "{error}");
}

#[test]
fn decoding_a_generated_control_gives_back_the_mask() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in [128, 64] {
        let mut models = common::models::random(len, &mut random);
        models.retain(|model| model.name.ends_with("delta"));
        models.extend(
            common::models::controlled(len)
                .into_iter()
                .filter(|model| matches!(model.name, "vshuff" | "vdeal") && model.control > 2),
        );
        for model in models {
            let lanes =
                (model.apply)(&common::models::input(0, len), &common::models::input(1, len));
            let mask = Mask::new(lanes, Layout::new().vector_bytes(len)).unwrap();
            let program = common::solved(&mask, &Options::new());
            let step = program.steps().next().unwrap();
            let control = match step.operands().last().unwrap().1 {
                Operand::Table(bytes) => format!(
                    "uint8_t t[] = {{{}}};",
                    bytes.iter().map(|byte| format!("{byte:#04x}, ")).collect::<String>()
                ),
                Operand::Scalar(value) => value.to_string(),
                other => panic!("{other:?} is no control"),
            };
            assert_eq!(decode(step.instruction(), &control, len).unwrap(), mask);
        }
    }
}

#[test]
fn controls_may_be_words_and_must_fit() {
    let [vdelta, vdeal, vmux] =
        ["vdelta", "vdealvdd", "vmux"].map(|name| Instruction::from_name(name).unwrap());
    assert_eq!(
        decode(vdelta, &"0x03030303, ".repeat(32), 128).unwrap(),
        parse("i ^ 3 for i in 0..128")
    );
    assert_eq!(decode(vdeal, "0xffffffff", 128).unwrap(), parse("(p c) -> (c p), p=128, c=2"));
    let refusal =
        |instruction, control: &str| decode(instruction, control, 128).unwrap_err().to_string();
    assert!(refusal(vdelta, "1, 2, 3").contains("has 3 values"));
    assert!(refusal(vdelta, &"256 ".repeat(128)).contains("does not fit"));
    assert!(refusal(vdeal, "1, 2").contains("one 32-bit number"));
    assert!(refusal(vmux, "1").contains("one for each of 128 lanes"));
    assert_eq!(
        decode(vmux, &"0 1 ".repeat(64), 128).unwrap(),
        parse("i + 128 * (i % 2) for i in 0..128")
    );
}

#[test]
fn a_dump_s_offsets_and_a_wrong_length_are_refused() {
    assert!(refusal("000000 07 06 05 04\n000004\n").contains("the offset of a dump"));
    assert!(refusal("int m[] = {1, 0};\nint m_len = 3;").contains("declared with 3 values"));
}
