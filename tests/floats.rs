//! Conversions of floats, against the crate `half` and Rust's own casts.

use half::{bf16, f16};
use hvx_shuffle::{Conversion, Effort, Layout, Options, Pattern, rearrange, select_block, stream};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

use crate::common::arrays::{ArrayCall, Plane, assert_writes, given};
use crate::common::conversions::Wanted;
use crate::common::tools::{Call, Workshop, random_bytes};
use crate::formulas::on_the_host;

/// A conversion of one field, and what it must give for the bits of that.
type Case = (&'static str, fn(u64) -> u64);

fn half(bits: u64) -> f32 {
    f16::from_bits(bits as u16).to_f32()
}

fn brain(bits: u64) -> f32 {
    bf16::from_bits(bits as u16).to_f32()
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn to_half(value: f32) -> u64 {
    f16::from_f32(value).to_bits().into()
}

fn to_brain(value: f32) -> u64 {
    bf16::from_f32(value).to_bits().into()
}

fn to_single(value: f32) -> u64 {
    value.to_bits().into()
}

/// A NaN keeps its payload, which a product need not.
fn scaled(value: f32, scale: i32) -> f32 {
    if value.is_nan() {
        f32::from_bits(value.to_bits() | 1 << 22)
    } else {
        (f64::from(value) * 2f64.powi(scale)) as f32
    }
}

fn rounded(value: f32, scale: i32, low: i64, high: i64) -> u64 {
    ((f64::from(value) * 2f64.powi(scale)).round_ties_even() as i64).clamp(low, high) as u64
}

/// With a last bit that is set if any below it is, so that a second rounding is right.
fn sticky(value: i128) -> f32 {
    let spare = (128 - value.unsigned_abs().leading_zeros()).saturating_sub(24);
    let kept = value.unsigned_abs() >> spare
        | u128::from(!value.unsigned_abs().is_multiple_of(1 << spare));
    value.signum() as f32 * (kept << spare) as f32
}

const CASES: [Case; 30] = [
    ("x:f32 -> x:f16", |x| to_half(single(x))),
    ("x:f32 -> x:bf16", |x| to_brain(single(x))),
    ("x:f16 -> x:f32", |x| to_single(half(x))),
    ("x:f16 -> x:bf16", |x| to_brain(half(x))),
    ("x:bf16 -> x:f32", |x| to_single(brain(x))),
    ("x:bf16 -> x:f16", |x| to_half(brain(x))),
    ("x -> x:f16", |x| to_half(x as f32)),
    ("x:i8 -> x:bf16", |x| to_brain((x as i8).into())),
    ("x:i16 -> x:f16", |x| to_half((x as i16).into())),
    ("x:u16 -> x:f16", |x| to_half(x as f32)),
    ("x:u16 -> x:bf16", |x| to_brain(x as f32)),
    ("x:i32 -> x:f32", |x| to_single(x as i32 as f32)),
    ("x:u32 -> x:f32", |x| to_single(x as f32)),
    ("x:i32 -> x:f16", |x| to_half(sticky((x as i32).into()))),
    ("x:u32 -> x:bf16", |x| to_brain(sticky(x.into()))),
    ("x:i64 -> x:f32", |x| to_single(x as i64 as f32)),
    ("x:i16 -> y:f32, y = x / 32768.0", |x| to_single(f32::from(x as i16) / 32768.0)),
    ("x:i16 -> y:f16, y = -0.5**30 * x", |x| to_half(f32::from(x as i16) * -(0.5f32.powi(30)))),
    ("x:f16 -> y:f16, y = x * 0.125", |x| to_half(scaled(half(x), -3))),
    ("x:f16 -> y:f16, y = 1024 * x", |x| to_half(scaled(half(x), 10))),
    ("x:f32 -> y:f32, y = x / 2.0**40", |x| to_single(scaled(single(x), -40))),
    ("x:f32 -> y:f16, y = x * 2.0**120", |x| to_half(scaled(single(x), 120))),
    ("x:f32 -> y:i16, y = clamp(round(x * 32768), -32768, 32767)", |x| {
        rounded(single(x), 15, -32768, 32767)
    }),
    ("x:f32 -> y:i32, y = clamp(round(x), -2147483648, 2147483647)", |x| {
        rounded(single(x), 0, i32::MIN.into(), i32::MAX.into())
    }),
    ("x:f32 -> y, y = clamp(round(x * 128) + 128, 16, 235)", |x| {
        rounded(single(x), 7, -112, 107).wrapping_add(128)
    }),
    ("x:f16 -> y:i32, y = max(min(round(x * 2**20), 2000000000), -5)", |x| {
        rounded(half(x), 20, -5, 2000000000)
    }),
    ("x:bf16 -> y:i8, y = clamp(round(-x), -127, 127)", |x| rounded(-brain(x), 0, -127, 127)),
    ("x:i16 -> y:i16, y = round(x / 8.0)", |x| rounded((x as i16).into(), -3, i64::MIN, i64::MAX)),
    ("x -> y:f32, y = (x - 123.675) / 58.395", |x| {
        to_single(((x as f64 - 123.675) / 58.395) as f32)
    }),
    ("x:i8 -> y, y = round(255 * (abs(x) / 128.0) ** 2.2)", |x| {
        (255.0 * (f64::from(x as i8).abs() / 128.0).powf(2.2)).round_ties_even() as u64
    }),
];

/// Every value of up to 16 bits. Of more, every top with a tie at each bit below it: odd, even, just under and just over.
fn inputs(bytes: usize) -> Vec<u64> {
    if bytes <= 2 {
        return (0..1 << (8 * bytes)).collect();
    }
    let below = 8 * bytes - 9;
    let low = iproduct!(0..below, [1u64, 3, u64::MAX], [-1, 0, 1])
        .map(|(at, tie, nudge)| (tie << at).wrapping_add_signed(nudge));
    let all = iproduct!(0..512u64, low.collect_vec())
        .map(|(top, low)| top << below | (low % (1 << below)));
    all.chain(random_bytes(1, 8 << 10).chunks(8).map(|own| {
        u64::from_le_bytes(own.try_into().unwrap()) >> (64 - 8 * bytes) >> (own[0] % 32)
    }))
    .collect()
}

fn packed(values: impl Iterator<Item = u64>, bytes: usize) -> Vec<u8> {
    values.flat_map(|value| value.to_le_bytes().into_iter().take(bytes)).collect()
}

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[test]
fn each_conversion_is_exact_on_every_value_or_every_tie() {
    CASES.into_par_iter().for_each(|(text, exact)| {
        let conversion = conversion(text);
        let [from, to] = [conversion.input_sizes()[0], conversion.output_sizes()[0]];
        for input in inputs(from) {
            let output = conversion.apply_to_record(&input.to_le_bytes()[..from], &[]).unwrap();
            assert_eq!(output, exact(input).to_le_bytes()[..to], "{text}, of {input:#x}");
        }
    });
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn so_is_its_code_under_qemu_and_on_a_host() {
    CASES.into_par_iter().enumerate().for_each(|(turn, (text, exact))| {
        let version = [66, 60, 62][turn % 3];
        let options = Options::new().arch(format!("v{version}").parse().unwrap()).effort(Effort::Fast);
        let found = stream(&conversion(text), &options).unwrap_or_else(|error| panic!("v{version}: {error}"));
        let [from, to] = [found.conversion().input_sizes()[0], found.conversion().output_sizes()[0]];
        let (inputs, workshop) = (inputs(from), Workshop::new(version, 128));
        let (input, wanted) = (packed(inputs.iter().copied(), from), packed(inputs.iter().copied().map(exact), to));
        let all = format!("#include <stddef.h>\nvoid f(const void *, void *, size_t);\nvoid all(const void *in, void *out) {{ f(in, out, {}); }}\n", inputs.len());
        let objects = [workshop.build("f.s", &found.assembly("f").unwrap()), workshop.build("all.c", &all)];
        let call = Call { name: "all".into(), input: input.clone(), output_bytes: wanted.len(), in_registers: false };
        assert!(workshop.call(&[&objects[0], &objects[1]], &[call])[0] == wanted, "v{version}: {text}");
        assert!(on_the_host(&found.c_source("f", "").unwrap(), &input, (inputs.len(), wanted.len()), "") == wanted, "{text}");
    });
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn a_tensor_of_floats_becomes_planes_of_halves() {
    let pattern = Pattern::parse("h w c -> c h w, c=3", Layout::new())
        .unwrap()
        .converting(conversion("x:f32 -> x:f16"))
        .unwrap();
    let call = |(height, width, offset): (usize, usize, usize)| {
        let plane = |size: usize| Plane {
            start: 0,
            stride: 0,
            row_bytes: size * 3 * height * width,
            rows: 1,
        };
        let (input, output) =
            (plane(4).placed(0, offset, true), plane(2).placed(1, offset / 2, true));
        ArrayCall {
            arguments: [input.start, output.start, height, width].map(|own| own as isize).into(),
            inputs: vec![input],
            outputs: vec![output],
        }
    };
    let (workshop, calls) = (
        Workshop::new(66, 128),
        [(1, 1, 4), (7, 9, 0), (32, 64, 0), (112, 150, 0), (61, 97, 36)].map(call),
    );
    let object = workshop
        .build("f.s", &rearrange(&pattern, &Options::new()).unwrap().assembly("f").unwrap());
    assert_writes(&workshop, &object, &calls, "planes of halves", |call| {
        let input = call.inputs[0].addresses().map(given).collect_vec();
        let floats =
            input.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect_vec();
        let planes = (0..3)
            .flat_map(|channel| floats.iter().skip(channel).step_by(3))
            .map(|&value| to_half(value));
        call.outputs[0]
            .addresses()
            .zip_eq(packed(planes, 2).into_iter().map(Wanted::exactly))
            .collect()
    });
}

#[test]
fn constants_and_entries_may_be_floats() {
    let conversion = conversion(
        "q:2 _:6 -> t[q]:f16 y:bf16 -1.5:f32 n[q]:f16, y = 2 * t[q], t = [0.1, -0.0, 65520.0, -inf], n = [1, 2, 3, -4]",
    );
    let program = select_block(&conversion, &Options::new().effort(Effort::Fast)).unwrap();
    let output = program.run(&(0..128).collect_vec()).unwrap();
    for (record, entry, whole) in itertools::izip!(
        output.chunks(10),
        [0.1, -0.0, 65520.0, f32::NEG_INFINITY],
        [1.0, 2.0, 3.0, -4.0]
    ) {
        let single = to_single(-1.5);
        assert_eq!(
            record,
            packed(
                [to_half(entry), to_brain(2.0 * entry), single, single >> 16, to_half(whole)]
                    .into_iter(),
                2
            )
        );
    }
}

#[test]
fn other_real_arithmetic_is_refused_with_the_way_to_write_it() {
    let cases = [
        ("x -> p:f32, p = x / 255", "write the divisor as in `255.0`"),
        ("x:16 -> p:f32, p = x / 1000.0", "f = extern f16(f16)"),
        ("a:f16 b:f16 -> p:f16, p = a + b", "f = extern f16(f16)"),
        ("x -> p:f16, p = x * 0.3 * k, k = u8", "on a float or an argument"),
        ("x:f32 -> x:i16", "write `clamp(round(x), low, high)`"),
        ("x:f32 -> p:i16, p = round(x)", "write `clamp` round it"),
        ("x -> p, p = x * 0.5", "this needs a whole number"),
        ("x:f64 -> x:f32", "only moves"),
        ("x -> p:f16, p = k, k = f16", "pass its bits"),
    ];
    for (text, cause) in cases {
        let error = Conversion::parse(text, Layout::new()).expect_err(text).to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
