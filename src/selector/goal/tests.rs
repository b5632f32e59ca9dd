use fastrand::Rng;
use itertools::Itertools;

use super::*;
use crate::{Layout, Mask, Options};

fn wants(formula: &str) -> Vec<Vector> {
    Mask::parse(formula, Layout::new()).unwrap().wants()
}

fn goal(wants: &[Vector]) -> Goal {
    Goal::new(Canonical::of(wants).0, &Options::new().machine(128).unwrap())
}

fn renumbered(wants: &[Vector], random: &mut Rng) -> Vec<Vector> {
    let mut numbers = (0..Byte::MAX_SOURCES).collect_vec();
    random.shuffle(&mut numbers);
    let mut wants = wants
        .iter()
        .map(|want| bytes::relocated(want, |source, from| Byte::of(numbers[source], from)))
        .collect_vec();
    random.shuffle(&mut wants);
    wants
}

#[test]
fn every_numbering_has_one_canonical_form_and_maps_back() {
    let mut random = Rng::with_seed(1);
    let formulas = [
        "(p c) -> (c p), p=128, c=6",
        // Highly symmetrical ones, in which many outputs could come first.
        "(i + 5) % 896 for i in 0..896",
        "128 * (3 + b if i % 2 else a) + i / 2 for a in 0..3 for b in 0..4 for i in 0..128",
        "128 * ((v + i % 2) % 3 + 3 * (v / 3)) + i for v in 0..6 for i in 0..128",
        "z if v == 1 else fill(v) if i == 3 else u if v == 4 else 127 - i for v in 0..6 for i in 0..128",
    ];
    for formula in formulas {
        let original = wants(formula);
        for wants in (0..20).map(|_| renumbered(&original, &mut random)) {
            let (canonical, numbering) = Canonical::of(&wants);
            assert!(canonical.wants == Canonical::of(&original).0.wants, "{formula}");
            for (want, &output) in canonical.wants.iter().zip_eq(&numbering.outputs) {
                assert_eq!(
                    bytes::relocated(want, |source, from| Byte::of(
                        numbering.sources[source],
                        from
                    )),
                    wants[output]
                );
            }
        }
    }
}

#[test]
fn strides_come_out_in_the_order_of_memory() {
    for formula in ["(p c) -> (c p), p=128, c=6", "(c p) -> (p c), p=128, c=6"] {
        assert!(goal(&renumbered(&wants(formula), &mut Rng::with_seed(2))).wants == wants(formula));
    }
}

#[test]
fn slots_may_repeat_a_source_or_hold_a_constant() {
    let grey = goal(&wants("fill(255) if c == 3 else p for p in 0..128 for c in 0..4"));
    let source = Some(Origin::Source(0));
    assert_eq!(grey.index_bits().unwrap().slots, [source, source, source, Some(Origin::Constant)]);
    assert!(goal(&wants("3 * i for i in 0..128")).index_bits().is_none());
    assert!(goal(&wants("i + 128 * (i % 2) for i in 0..128")).index_bits().is_none());
}

#[test]
fn plain_outputs_and_repeats_with_holes_need_nothing() {
    let parts = goal(&wants(
        "i if v == 0 else u if i % 3 == v else 7 + 128 * (v == 3) for v in 0..4 for i in 0..128",
    ))
    .parts;
    assert_eq!((parts.components.len(), parts.stand_ins.iter().flatten().unique().count()), (2, 2));
    assert!(parts.has_free_outputs());
}
