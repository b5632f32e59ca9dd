//! The example compiler's loops, under QEMU, against scalar C that says the same.

#[path = "../examples/image_dsl/ir.rs"]
mod ir;
#[path = "../examples/image_dsl/lower.rs"]
mod lower;
#[path = "../examples/image_dsl/syntax.rs"]
mod syntax;

use crate::common::tools::{Call, Workshop, random_bytes};

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn compiled_filters_agree_with_scalar_ones() {
    const BLOCKS: usize = 5;
    let filters = [
        (
            include_str!("../examples/image_dsl/sample.img"),
            "o[0] = p[2]; o[1] = p[1] + 16 < 235 ? p[1] + 16 : 235; o[2] = p[0]; o[3] = ((p[0] + p[2]) / 2 + p[1]) / 2;",
        ),
        ("input 5\noutput in[4] - in[1]", "o[0] = p[4] > p[1] ? p[4] - p[1] : 0;"),
        (
            "input 1\nlit = max(in[0], 9)\noutput lit, 7, in[0]",
            "o[0] = p[0] > 9 ? p[0] : 9; o[1] = 7; o[2] = p[0];",
        ),
    ];
    for (source, pixel) in filters {
        let filter = syntax::parse(source).unwrap();
        let (inputs, outputs) = (filter.channels, filter.outputs.len());
        let scalar = format!(
            "void filter(const void *, void *, int);\nvoid compiled(const void *in, void *out) {{ filter(in, out, {BLOCKS}); }}\n\
             void scalar(const volatile unsigned char *p, unsigned char *o) {{\n\
             for (int i = 0; i < 128 * {BLOCKS}; i++, p += {inputs}, o += {outputs}) {{ {pixel} }}\n}}\n"
        );
        let workshop = Workshop::new(66, 128);
        let objects = [
            workshop.build("filter.ll", &lower::lower(&filter).unwrap().llvm()),
            workshop.build("scalar.c", &scalar),
        ];
        let call = |name: &str| {
            let input = random_bytes(1, 128 * BLOCKS * inputs);
            Call {
                name: name.into(),
                input,
                output_bytes: 128 * BLOCKS * outputs,
                in_registers: false,
            }
        };
        let results = workshop.call(&[&objects[0], &objects[1]], &["compiled", "scalar"].map(call));
        assert!(results[0] == results[1], "{source}");
    }
}

#[test]
fn mistakes_are_reported_with_their_line() {
    assert_eq!(
        syntax::parse("input 3\noutput in[3]").err().unwrap(),
        "line 2: expected a number in 0..3"
    );
}
