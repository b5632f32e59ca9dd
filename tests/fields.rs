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

#[test]
fn random_conversions_are_right_on_every_machine() {
    let first = common::setting("SEED").unwrap_or(1) << 32;
    (first..first + common::setting("CASES").unwrap_or(150)).into_par_iter().for_each(|seed| {
        let mut random = Rng::with_seed(seed);
        let arch = Arch::all().nth(random.usize(..4)).unwrap();
        let len = if arch.version() <= 65 && random.u8(..3) == 0 { 64 } else { 128 };
        let options = Options::new().arch(arch).effort(Effort::Fast);
        assert_converts(&Sample::random_bits(&mut random), len, &options);
    });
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
