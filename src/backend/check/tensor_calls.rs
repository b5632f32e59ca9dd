//! The calls on which a tensor's function is checked. Their sizes come from the tiles and the slots,
//! which is what its guards compare with.

use itertools::{Itertools, iproduct};

use crate::backend::nest::Aligned;
use crate::backend::nest::tensor::{Case, Plan, SMALL_TILE, Variant};

/// So many trips run a small loop's kernel twice, with each of its endings; and so many a large one's.
const MOST_TRIPS: [usize; 3] = [12, 5, 3];
const TINY_TILE: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub arguments: Vec<usize>,
    pub aligned: Aligned,
    /// It picks the offsets of a side that is not aligned, and the signs of strides.
    pub seed: usize,
}

/// Sizes for the axes of one variant.
#[derive(Clone)]
struct Sizes {
    of_axes: Vec<usize>,
    /// Whether a padded dimension lacks all but one of its last group, or lacks just one, or none.
    lacks: Lack,
}

#[derive(Clone, Copy, PartialEq)]
enum Lack {
    Nothing,
    One,
    AllButOne,
}

pub fn all(plan: &Plan) -> Vec<Call> {
    let mut calls = Vec::new();
    for case in &plan.cases {
        for (number, variant) in case.variants.iter().enumerate() {
            for (sizes, aligned) in of_variant(case, number, plan.prefetch) {
                let arguments = arguments(plan, case, variant, &sizes, calls.len());
                calls.push((arguments, aligned));
            }
        }
    }
    let ones = vec![1; plan.cases[0].known.len()];
    for argument in 0..ones.len() {
        let mut arguments = ones.clone();
        arguments[argument] = 0;
        calls.push((arguments, plan.signature.promised));
    }
    let call = |(seed, (arguments, aligned))| Call { arguments, aligned, seed };
    calls.into_iter().unique().enumerate().map(call).collect()
}

fn of_variant(case: &Case, number: usize, prefetch: Option<usize>) -> Vec<(Sizes, Aligned)> {
    let variant = &case.variants[number];
    let (tile, worst) = (&variant.tile, variant.certainly_aligned());
    let open =
        variant.space.axes.iter().positions(|axis| axis.size.known().is_none()).collect_vec();
    let loops = variant.loops().into_iter().filter(|axis| open.contains(axis)).collect_vec();
    let whole = Sizes { of_axes: tile.extents.clone(), lacks: Lack::Nothing };
    let with = |sizes: &Sizes, axis: usize, size: usize| {
        let mut sizes = sizes.clone();
        sizes.of_axes[axis] = size;
        sizes
    };
    // The least that a shorter slot does not take.
    let least = |axis: usize| case.least_size(number, axis).min(tile.extents[axis]);
    let mut calls = Vec::new();

    // Each version, with each loop twice round, and the innermost at each count.
    let is_large = |vectors| tile.most_vectors() > vectors;
    let most_trips =
        MOST_TRIPS[usize::from(is_large(TINY_TILE)) + usize::from(is_large(SMALL_TILE))];
    for version in &variant.versions {
        let cut = version.cut.iter().copied().filter(|&axis| tile.short != Some(axis));
        let cut = cut.map(|axis| with(&whole, axis, least(axis).max(tile.extents[axis] - 1)));
        let padded = version.pads.then(|| Sizes { lacks: Lack::One, ..whole.clone() });
        let mut starts = cut.chain(padded).collect_vec();
        starts.extend(starts.is_empty().then(|| whole.clone()));
        for start in starts {
            let mut free =
                loops.iter().copied().filter(|&axis| start.of_axes[axis] == tile.extents[axis]);
            let trips = free.clone().map(|axis| (axis, 2));
            let trips = trips.chain(iproduct!(free.next_back(), 3..=most_trips));
            let longer = trips.map(|(axis, trips)| with(&start, axis, trips * tile.extents[axis]));
            calls.extend(longer.chain([start.clone()]).map(|sizes| (sizes, version.aligned)));
        }
    }

    // Each edge with the least and the most left over, each cut, and all of them at once.
    let (mut all_cut, mut all_over) = (whole.clone(), whole.clone());
    let mut edges = Vec::new();
    for &axis in &open {
        let extent = tile.extents[axis];
        let sizes = match tile.short == Some(axis) {
            true if tile.faces.iter().any(|face| face.is_packed) => (least(axis)..extent).collect(),
            true => vec![least(axis), extent - 1],
            false => vec![least(axis), extent + 1, 2 * extent - 1],
        };
        edges.extend(sizes.into_iter().map(|size| with(&whole, axis, size)));
        all_cut.of_axes[axis] = least(axis);
        all_over.of_axes[axis] += usize::from(tile.short != Some(axis) && extent > 1);
    }
    edges.extend([all_cut, all_over]);
    // A tall column.
    let outer = variant
        .loops()
        .into_iter()
        .rev()
        .nth(1)
        .filter(|axis| open.contains(axis) && !is_large(SMALL_TILE));
    edges.extend(
        outer
            .into_iter()
            .cartesian_product([4, 5])
            .map(|(axis, tiles)| with(&whole, axis, tiles * tile.extents[axis])),
    );
    let lacks = [Lack::Nothing, Lack::AllButOne].into_iter().take(1 + variant.space.paddings.len());
    for (turn, (sizes, lacks)) in iproduct!(edges, lacks).enumerate() {
        let aligned = if turn % 3 == 2 { Aligned::BOTH } else { worst };
        calls.push((Sizes { lacks, ..sizes }, aligned));
    }

    // Enough panels for three fetches to be pending, if they were not served.
    if let Some(distance) = prefetch.filter(|_| tile.short.is_none()) {
        let tiles = 4 * distance.div_ceil(tile.vectors(0) * variant.space.len) + 1;
        let longest = loops.iter().map(|&axis| with(&whole, axis, tiles * tile.extents[axis]));
        calls.extend(longest.map(|sizes| (sizes, Aligned::BOTH)));
    }
    calls
}

/// Arguments that give about these sizes. An axis that stands for several puts its size into one of
/// them, and now and then a factor of two into another.
fn arguments(
    plan: &Plan,
    case: &Case,
    variant: &Variant,
    sizes: &Sizes,
    turn: usize,
) -> Vec<usize> {
    let mut arguments = case.known.iter().map(|known| known.unwrap_or(1)).collect_vec();
    for (axis, &size) in variant.space.axes.iter().zip(&sizes.of_axes) {
        let unknowns = &axis.size.unknowns;
        let mut left = size.div_ceil(axis.size.factor as usize);
        for (place, unknown) in unknowns.iter().cycle().skip(turn).take(unknowns.len()).enumerate()
        {
            let is_last = place + 1 == unknowns.len();
            let groups = if is_last { left } else { 2 - left % 2 };
            left /= groups;
            let lacking = match sizes.lacks {
                Lack::Nothing => 0,
                Lack::One => 1.min(unknown.group - 1),
                Lack::AllButOne => unknown.group - 1,
            };
            arguments[unknown.parameter - plan.signature.size(0)] =
                groups * unknown.group - lacking;
        }
    }
    // A likely size would take the call elsewhere.
    let takes = |other: &Case, arguments: &[usize]| {
        other
            .known
            .iter()
            .zip(arguments)
            .all(|(known, &size)| known.is_none_or(|known| known == size))
    };
    while let Some(other) = plan.cases.iter().find(|other| takes(other, &arguments))
        && let Some(at) =
            (0..arguments.len()).find(|&at| other.known[at].is_some() && case.known[at].is_none())
    {
        arguments[at] += 1;
    }
    arguments
}
