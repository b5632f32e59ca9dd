//! Whole families of masks, each result executed and compared with the reference permuter.

use crate::common;

use std::time::{Duration, Instant};

use crate::common::masks::{Field, Shape, moved_bits, one_field};
use crate::common::models;
use hvx_shuffle::{Lane, Mask};
use indicatif::ProgressBar;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;

struct Family {
    name: &'static str,
    count: usize,
    /// Mask number `n`, and the most ops that it may take.
    mask: Box<dyn Fn(usize) -> (Mask, u32) + Sync>,
}

fn family<T: Sync + 'static>(
    name: &'static str,
    items: impl Iterator<Item = T>,
    mask: impl Fn(&T) -> (Mask, u32) + Sync + 'static,
) -> Family {
    let items = items.collect_vec();
    Family { name, count: items.len(), mask: Box::new(move |n| mask(&items[n])) }
}

fn bit_orders(bits: u32) -> impl Iterator<Item = Vec<u32>> {
    (0..bits).permutations(bits as usize)
}

/// Each order of a pair's eight index bits, with the fewest pair shuffles that reach it.
fn pair_distances() -> Vec<(Vec<u32>, u32)> {
    let stages = (1..128u32).flat_map(|control| {
        let set = (0..7).filter(|bit| control >> bit & 1 == 1).collect_vec();
        [set.iter().rev().copied().collect_vec(), set]
    });
    let stages = stages.collect_vec();
    let mut reached = indexmap::IndexMap::<[u32; 8], u32, rustc_hash::FxBuildHasher>::default();
    reached.insert([0, 1, 2, 3, 4, 5, 6, 7], 0);
    for next in 0..40_320 {
        let (&order, &distance) = reached.get_index(next).unwrap();
        for stages in stages.iter().filter(|_| distance < 4) {
            let mut order = order;
            stages.iter().for_each(|&stage| order.swap(stage, 7));
            reached.entry(order).or_insert(distance + 1);
        }
    }
    assert_eq!(
        reached.values().sorted().dedup_with_count().map(|(count, _)| count).collect_vec(),
        [1, 247, 8244, 27_012, 4816]
    );
    reached.into_iter().map(|(order, distance)| (order.into(), distance)).collect()
}

/// What each model does to two inputs in either order, and to one input twice.
fn one_instruction(len: usize, models: Vec<models::Model>) -> impl Iterator<Item = Mask> {
    iproduct!(0..models.len(), [[0, 1], [1, 0], [0, 0]]).map(move |(at, [low, high])| {
        let lanes = (models[at].apply)(&models::input(low, len), &models::input(high, len));
        Shape { len, size: 1, inputs: 2, outputs: lanes.len() / len }.mask(lanes)
    })
}

/// A mask of bytes in which each of `wide` is a block of `width` bytes.
fn widened(wide: &[Lane], width: usize, inputs: usize) -> Mask {
    let byte = |(&lane, byte): (&Lane, usize)| {
        if let Lane::Index(index) = lane { Lane::Index(index * width + byte) } else { lane }
    };
    Shape::bytes(inputs, 1).mask(iproduct!(wide, 0..width).map(byte))
}

fn families() -> Vec<Family> {
    let idioms = [128, 64].into_iter().flat_map(|len| {
        let mut models = models::fixed(len);
        models.extend(
            models::random(len, &mut fastrand::Rng::with_seed(1))
                .into_iter()
                .filter(|model| len == 128 || model.name != "vrotr"),
        );
        models.extend(
            models::controlled(len)
                .into_iter()
                .filter(|model| model.control % 8 == 0 || model.control % 19 == 3),
        );
        one_instruction(len, models)
    });
    let holes = idioms.map(std::sync::Arc::new).flat_map(|mask| {
        (0..mask.outputs() * mask.vector_bytes()).map(move |hole| (mask.clone(), hole))
    });
    let wide_lanes = (0..8).map(Lane::Index).chain([Lane::Any, Lane::Zero]);
    let strides =
        iproduct!([128, 64], [1, 2, 4, 8], 2..=16usize).flat_map(|(len, size, stride)| {
            iproduct!([false, true], (0..stride).map(Some).chain([None]))
                .map(move |(merges, offset)| (len, size, stride, merges, offset))
        });
    let records = iproduct!([128, 64], [1, 2, 4], 2..=20, 0..20, Field::ALL)
        .filter(|&(len, size, record, field, _)| field < record && record <= len / size);
    vec![
        family(
            "index-bit permutations of a pair",
            pair_distances().into_iter(),
            |(order, distance)| {
                (Shape::bytes(2, 2).mask((0..256).map(|lane| moved_bits(lane, order))), *distance)
            },
        ),
        family(
            "index-bit permutations of a vector, with inversions",
            iproduct!(bit_orders(7).map(std::sync::Arc::new), 0..128),
            |(order, inverted)| {
                (
                    Shape::bytes(1, 1)
                        .mask((0..128).map(|lane| moved_bits(lane, order) ^ inverted)),
                    2,
                )
            },
        ),
        family(
            "scalar controls",
            [128, 64].into_iter().flat_map(|len| one_instruction(len, models::controlled(len))),
            |mask| (mask.clone(), 1),
        ),
        family(
            "4 wide lanes of two inputs",
            std::iter::repeat_n(wide_lanes, 4).multi_cartesian_product(),
            |wide| (widened(wide, 32, 2), 4),
        ),
        family("orders of 8 wide lanes", (0..8).map(Lane::Index).permutations(8), |wide| {
            (widened(wide, 16, 1), 2)
        }),
        family("single holes in one-instruction idioms", holes, |(mask, hole)| {
            let lanes = mask
                .lanes()
                .enumerate()
                .map(|(at, lane)| if at == *hole { Lane::Any } else { lane });
            (Shape { len: mask.vector_bytes(), ..Shape::bytes(2, 1) }.mask(lanes), 1)
        }),
        // A pass for each vector and one for the field, and a chain of vswaps between them.
        family(
            "records with one field split off, merged or filled",
            records,
            |&(len, size, record, field, way)| {
                (
                    one_field(len, size, record, field, way),
                    2 * record as u32 - u32::from(way == Field::Filled),
                )
            },
        ),
        // With an offset, one field is split out or merged in; without, all of them are.
        family("strides", strides, |&(len, size, stride, merges, offset)| {
            let (shape, lanes) = (Shape { len, size, inputs: stride, outputs: stride }, len / size);
            let mask = match (merges, offset) {
                (false, None) => {
                    shape.mask((0..stride * lanes).map(|i| i % lanes * stride + i / lanes))
                }
                (true, None) => {
                    shape.mask((0..stride * lanes).map(|i| i % stride * lanes + i / stride))
                }
                (false, Some(offset)) => shape.mask((0..lanes).map(|i| i * stride + offset)),
                (true, Some(offset)) => {
                    Shape { inputs: stride + 1, ..shape }.mask((0..stride * lanes).map(|i| {
                        if i % stride == offset { stride * lanes + i / stride } else { i }
                    }))
                }
            };
            // A pass on each side of each vector, and a Waksman network between them.
            let switches: u32 = (1..=stride).map(|wires| wires.next_power_of_two().ilog2()).sum();
            (mask, 2 * stride as u32 + if offset.is_some() { 0 } else { switches })
        }),
    ]
}

/// Checks at most `most` masks of each family, in a seeded order. With `EXHAUSTIVE_SECONDS`, each
/// family stops when it has used its share of the time that is left.
fn check(most: usize) {
    let (started, mut families) = (Instant::now(), families());
    families.sort_by_key(|family| family.count);
    for (Family { name, count, mask }, left) in
        families.iter().zip((1..=families.len() as u32).rev())
    {
        let mut numbers = (0..*count).collect_vec();
        fastrand::Rng::with_seed(common::setting("SEED").unwrap_or(1)).shuffle(&mut numbers);
        numbers.truncate(most);
        let limit =
            common::setting("EXHAUSTIVE_SECONDS").map_or(Duration::MAX, Duration::from_secs);
        let (share, bar) = (
            limit.saturating_sub(started.elapsed()) / left,
            ProgressBar::new(numbers.len() as u64),
        );
        for chunk in
            numbers.chunks(1000).take_while(|_| bar.position() == 0 || bar.elapsed() < share)
        {
            chunk.par_iter().for_each(|&number| {
                let (mask, most_ops) = mask(number);
                let (ops, size) = (common::ops(&mask), mask.element_bytes());
                assert!(
                    ops <= most_ops,
                    "{name}: {ops} ops, not {most_ops}, for {size}-byte lanes {mask}"
                );
            });
            bar.inc(chunk.len() as u64);
        }
        let (checked, seconds) = (bar.position(), bar.elapsed().as_secs_f64());
        bar.finish_and_clear();
        println!("{name:52} {checked:6} of {count:6} checked in {seconds:5.1} s");
    }
    println!("all in {:.0} s", started.elapsed().as_secs_f64());
}

#[test]
fn a_sample_of_each_family() {
    check(300);
}

#[test]
#[ignore = "takes minutes; use --release"]
fn every_mask_of_each_family() {
    check(usize::MAX);
}
