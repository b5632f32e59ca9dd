//! Fields that are not whole bytes, against a plain reference.

use crate::common;

use crate::common::conversions::{Field, Sample};
use crate::common::tools::random_bytes;
use fastrand::Rng;
use hvx_shuffle::{Arch, Conversion, Effort, Layout, Mask, Options, select_block};
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

fn assert_converts(sample: &Sample, len: usize, options: &Options) {
    let text = &sample.text;
    let conversion = Conversion::parse(text, Layout::new().vector_bytes(len)).unwrap();
    let program =
        select_block(&conversion, options).unwrap_or_else(|error| panic!("{text}: {error}"));
    assert!(program.lower_bound() <= program.cost().ops, "{text}");
    let input = random_bytes(1, len * program.mask().inputs());
    let (wanted, output) =
        (sample.block(&input, conversion.block_records()), program.run(&input).unwrap());
    assert!(wanted.into_iter().zip_eq(output).all(|(wanted, byte)| wanted.admits(byte)), "{text}");
}

/// The fewest fields of `width` that fill whole bytes.
fn group(width: usize) -> usize {
    8 >> width.trailing_zeros().min(3)
}

fn every_width() -> Vec<(usize, usize)> {
    iproduct!(1..=16, [8, 16, 32]).filter(|(width, wide)| width <= wide).collect()
}

#[test]
fn every_width_unpacks_with_zeros_and_with_its_sign() {
    iproduct!(every_width(), [false, true]).par_bridge().for_each(|((width, wide), is_signed)| {
        let fields = (0..group(width)).map(|number| Field::Copy(number, wide, is_signed)).collect();
        assert_converts(
            &Sample::new(&[vec![width; group(width)]], &[fields]),
            128,
            &Options::new(),
        );
    });
}

/// A sign makes no difference here: the bits above the field are dropped.
#[test]
fn every_width_packs() {
    every_width().into_par_iter().filter(|(width, wide)| width < wide).for_each(|(width, wide)| {
        let fields =
            (0..group(width)).map(|number| Field::Copy(2 * number, width, false)).collect();
        assert_converts(
            &Sample::new(&[[width, wide - width].repeat(group(width))], &[fields]),
            128,
            &Options::new(),
        );
    });
}

fn assert_random_ones_convert(count: u64, sample: fn(&mut Rng) -> Sample) {
    let first = common::setting("SEED").unwrap_or(1) << 32;
    (first..first + common::setting("CASES").unwrap_or(count)).into_par_iter().for_each(|seed| {
        let mut random = Rng::with_seed(seed);
        let arch = Arch::all().nth(random.usize(..4)).unwrap();
        let len = if arch.version() <= 65 && random.u8(..3) == 0 { 64 } else { 128 };
        let options = Options::new().arch(arch).effort(Effort::Fast);
        assert_converts(&sample(&mut random), len, &options);
    });
}

#[test]
#[ignore = "takes half a minute"]
fn random_conversions_are_right_on_every_machine() {
    assert_random_ones_convert(150, Sample::random_bits);
}

#[test]
fn so_are_offsets_inversions_and_tables_in_either_byte_order() {
    assert_random_ones_convert(60, Sample::random_functions);
}

/// The first output record, for one input record.
fn first_record(text: &str, record: &[u8]) -> Vec<u8> {
    let conversion = Conversion::parse(text, Layout::new()).unwrap();
    assert_eq!(Conversion::parse(&conversion.to_string(), Layout::new()).as_ref(), Ok(&conversion));
    let program = select_block(&conversion, &Options::new().effort(Effort::Fast)).unwrap();
    let output = program.run(&record.repeat(conversion.block_records())).unwrap();
    output[..conversion.output_sizes()[0]].to_vec()
}

#[test]
fn fields_have_the_values_that_they_say() {
    let cases: [(&str, &[u8], &[u8]); 16] = [
        ("be(r:5 g:6 b:5) -> r:8 g:8 b:8", &[0b1000_0000, 0b0110_0101], &[16, 3, 5]),
        ("(be(x:16) y)*2 -> (x)*2 be(y:16)*2", &[1, 2, 3, 4, 5, 6], &[2, 1, 5, 4, 0, 3, 0, 6]),
        ("be(a b)*2 -> b a be", &[1, 2, 3, 4, 5], &[3, 2, 1]),
        ("s:i24be -> s:i32", &[0x80, 1, 2], &[2, 1, 0x80, 0xff]),
        ("x:u8 -> x:i16", &[0x80], &[0x80, 0]),
        ("x:u8 -> x:s16", &[0x80], &[0x80, 0xff]),
        ("d:F16 -> d:f16be", &[1, 2], &[2, 1]),
        ("x -> x - 128", &[3], &[131]),
        ("x -> x -128", &[3], &[3, 128]),
        ("(x:4)*2 -> (x-8:s8)*2", &[0xf1], &[249, 7]),
        ("x:i8 -> x+1:16", &[0xfe], &[0xff, 0xff]),
        ("x:64 -> x+1", &[255, 255, 255, 255, 255, 1, 0, 9], &[0, 0, 0, 0, 0, 2, 0, 9]),
        ("lo:4 top:1 _:3 -> lo ~top:s4", &[0x05], &[0xf5]),
        ("a:2 b:2 _:4 -> t[a] t[b], t='#\\x00*/' # or so", &[0b1000], b"#*"),
        ("a:2 _:6 -> T[a]:16; t = {1 -2\r\n 0x300, 4,}", &[1], &[0xfe, 0xff]),
        ("a:2 _:6 -> t[a] u[a] v[a], t=[5,6,7,8], u=[3,2,1,0], v=[9,9,9,9]", &[1], &[6, 2, 9]),
    ];
    for (text, record, wanted) in cases {
        assert_eq!(first_record(text, record), wanted, "{text}");
    }
}

#[test]
fn a_function_takes_its_cheapest_form() {
    let ops = |text: &str| {
        let conversion = Conversion::parse(text, Layout::new()).unwrap();
        select_block(&conversion, &Options::new()).unwrap().cost().ops
    };
    let table = |entry: fn(i32) -> i32| format!("x -> t[x], t=[{}]", (0..256).map(entry).join(","));
    assert_eq!([ops("x -> ~x"), ops("x:16 y:16 -> x+3 y-9")], [1, 1]);
    assert_eq!(ops("x:2 _:6 -> t[x], t=[7, 1, 8, 2]"), 1);
    assert_eq!(
        [ops(&table(|x| x - 100)), ops(&table(|x| x ^ 9)), ops(&table(|x| x * x % 251))],
        [1, 1, 8]
    );
}

#[test]
fn the_catalogue_costs_what_it_says() {
    let entries = include_str!("../shuffles/fields.jsonl").lines();
    for entry in entries.map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        let conversion = Conversion::parse(entry["mask"].as_str().unwrap(), Layout::new()).unwrap();
        let program = select_block(&conversion, &Options::new()).unwrap();
        assert_eq!(entry["ops"], program.cost().ops, "{}", entry["name"]);
        assert_eq!(program.bit_fields(), Some(&conversion));
    }
}

#[test]
fn no_mask_stands_for_bits() {
    let error = Mask::parse("a:4 b:4 -> b a", Layout::new()).unwrap_err();
    assert!(error.to_string().contains("`Conversion::parse`"), "{error}");
    assert_eq!(Conversion::parse("a:4 b:4 -> b a", Layout::new()).unwrap().block(), None);
}
