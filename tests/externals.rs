//! Conversions that call functions which their caller writes.

use hvx_shuffle::{
    Conversion, ConversionBuilder, Effort, FieldType, Layout, Options, Pattern, Type, rearrange,
    select_block, stream,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::arrays::{ArrayCall, Plane, assert_writes, given};
use crate::common::conversions::Wanted;
use crate::common::tools::{Workshop, random_bytes};
use crate::formulas::{assert_converts, calls, on_the_host};

const INCLUDES: &str = "#include <hexagon_types.h>\n#include <hvx_hexagon_protos.h>\n";

/// A conversion, the same with a formula, and its function for vectors and for a host.
const CASES: [[&str; 4]; 5] = [
    [
        "r g b -> p q s 255, p = own(b), q = own(g >> 1), s = own(r), own = extern u8(u8)",
        "r g b -> p q s 255, p = min(2*b, 255), q = g & 254, s = min(2*r, 255)",
        "HVX_Vector own(HVX_Vector x) { return Q6_Vub_vadd_VubVub_sat(x, x); }",
        "unsigned char own_scalar(unsigned char x) { return x > 127 ? 255 : 2 * x; }",
    ],
    [
        "a b -> y:i32, y = own(a, b) - 7, own = extern u16(u8, u8)",
        "a b -> y:i32, y = a*b - 7",
        "HVX_VectorPair own(HVX_Vector a, HVX_Vector b) { return Q6_Wuh_vmpy_VubVub(a, b); }",
        "unsigned short own_scalar(unsigned char a, unsigned char b) { return a * b; }",
    ],
    [
        "(x:i32)*3 -> (y:i16)*3, y = own(k, x), own = extern i16(i16, i32), k = i16",
        "(x:i32)*3 -> (y:i16)*3, y = max(clamp(x, -32768, 32767), k), k = i16",
        "HVX_Vector own(HVX_Vector k, HVX_VectorPair x) { return Q6_Vh_vmax_VhVh(Q6_Vh_vsat_VwVw(Q6_V_hi_W(x), Q6_V_lo_W(x)), k); }",
        "short own_scalar(short k, int x) { return x > 32767 ? 32767 : x < k ? k : x; }",
    ],
    [
        "a:4 b:4 -> y:16, y = own(a, 3, 5, own(b, a, 1, 2)), own = extern u16(u16, u16, u16, u16)",
        "a:4 b:4 -> y:16, y = (a + 3 ^ 5) + ((b + a ^ 1) + 2)",
        "HVX_Vector own(HVX_Vector a, HVX_Vector b, HVX_Vector c, HVX_Vector d) { return Q6_Vh_vadd_VhVh(Q6_Vh_vadd_VhVh(a, b) ^ c, d); }",
        "unsigned short own_scalar(unsigned short a, unsigned short b, unsigned short c, unsigned short d) { return ((a + b) ^ c) + d; }",
    ],
    [
        "x:i16 -> y:f32, y = own(x), own = extern f32(f32)",
        "x:i16 -> y:f32, y = x * -1.0",
        "HVX_Vector own(HVX_Vector x) { return x ^ Q6_V_vsplat_R((int)0x80000000); }",
        "float own_scalar(float x) { return -x; }",
    ],
];

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn a_stream_calls_the_callers_function_under_qemu_and_its_twin_on_a_host() {
    CASES.into_par_iter().for_each(|[text, plain, vector, scalar]| {
        let (found, plain) =
            (stream(&conversion(text), &Options::new()).unwrap(), conversion(plain));
        let (source, workshop) = (found.c_source("f", "").unwrap(), Workshop::new(66, 128));
        let (sizes, arguments) = (
            [plain.input_sizes()[0], plain.output_sizes()[0]],
            vec![-300; plain.arguments().len()],
        );
        let converted = |input: &[u8]| {
            input
                .chunks(sizes[0])
                .flat_map(|record| plain.apply_to_record(record, &arguments).unwrap())
                .collect_vec()
        };
        let object = workshop.build("f.c", &format!("{INCLUDES}static inline {vector}\n{source}"));
        let calls =
            calls(sizes, found.conversion().block_records(), || vec![-300; arguments.len()]);
        assert_converts(&workshop, &object, &calls, text, |input, _| converted(input));

        let input = random_bytes(2, 100 * sizes[0]);
        let written = on_the_host(
            &format!("static inline {scalar}\n{source}"),
            &input,
            (100, 100 * sizes[1]),
            &", -300".repeat(arguments.len()),
        );
        assert_eq!(written, converted(&input), "{text}");
    });
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn so_does_a_transpose_that_prefetches() {
    let [_, _, vector, _] = CASES[0];
    let pattern = Pattern::parse("h w -> w h", Layout::new())
        .unwrap()
        .converting(conversion("x -> y, y = own(x), own = extern u8(u8)"))
        .unwrap();
    let source =
        rearrange(&pattern, &Options::new().prefetch(8192)).unwrap().c_source("f", "").unwrap();
    let call = |(height, width): (usize, usize)| {
        let plane = Plane { start: 0, stride: 0, row_bytes: height * width, rows: 1 };
        let (input, output) = (plane.placed(0, 3, true), plane.placed(1, 0, true));
        ArrayCall {
            arguments: [input.start, output.start, height, width].map(|own| own as isize).into(),
            inputs: vec![input],
            outputs: vec![output],
        }
    };
    let workshop = Workshop::new(66, 128);
    let object = workshop.build("f.c", &format!("{INCLUDES}static inline {vector}\n{source}"));
    assert_writes(
        &workshop,
        &object,
        &[(3, 5), (256, 128), (200, 300), (5, 1000)].map(call),
        "a transpose",
        |call| {
            let [height, width] = [2, 3].map(|at| call.arguments[at] as usize);
            let byte = |at: usize| {
                given(call.inputs[0].start + at % height * width + at / height).saturating_mul(2)
            };
            call.outputs[0]
                .addresses()
                .enumerate()
                .map(|(at, address)| (address, Wanted::exactly(byte(at))))
                .collect()
        },
    );
}

#[test]
fn only_c_can_call_it_and_its_comment_gives_the_prototype() {
    let found = stream(&conversion(CASES[2][0]), &Options::new().effort(Effort::Fast)).unwrap();
    assert!(found.c_source("f", "").unwrap().contains(
        "// define before this file: static inline HVX_Vector own(HVX_Vector, HVX_VectorPair)\n"
    ));
    for refusal in [found.assembly("f"), found.llvm_ir("f"), found.block().assembly("f")] {
        assert!(
            refusal
                .unwrap_err()
                .to_string()
                .contains("`own` is a function of yours, which only C can call")
        );
    }
    assert!(found.c_source("own", "").is_err());
    for (text, cause) in [
        ("x -> y:32, y = f(x), f = extern u32(u8)", "more than twice as wide"),
        ("x:16 -> y, y = f(x), f = extern u8(u8)", "gives 0 to 65535 to a parameter of type `u8`"),
        ("x -> y, y = f(x, x), f = extern u8(u8)", "takes 1 operands, not 2"),
        ("x -> y, y = f(x), f = extern", "has types for its result"),
    ] {
        assert!(
            Conversion::parse(text, Layout::new()).unwrap_err().to_string().contains(cause),
            "{text}"
        );
    }
}

#[test]
fn a_compiler_gets_a_step_for_its_own_operation() {
    let (builder, [byte, half]) =
        (ConversionBuilder::new(Layout::new()), [8, 16].map(FieldType::unsigned));
    let (narrow, wide) = (builder.input([byte])[0], builder.input([half])[0]);
    builder.output([(builder.call("blend", byte, [(narrow, byte), (wide, half)]), byte)]);
    let program = select_block(&builder.finish().unwrap(), &Options::new()).unwrap();
    let step = program.steps().filter(|step| step.external().is_some()).exactly_one().unwrap();
    assert_eq!((step.llvm_intrinsic(), step.result_type()), ("blend".into(), Type::Vector));
    assert_eq!(step.operands().map(|own| own.0).collect_vec(), [Type::Vector, Type::Pair]);
}
