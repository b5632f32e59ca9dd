//! Sizes that make the tile take each of its shapes. The builder folds known sizes, so it tells what each gives.

use fastrand::Rng;
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::Dynamic;
use super::bits::{Cover, Side};
use crate::check::{Call, Strides};
use crate::codegen::func::Builder;
use crate::machine::Machine;
use crate::planner::terms::called_with;
use crate::shuffle::job::{Axis, Job};
use crate::shuffle::pattern::product;

/// So many sets of sizes are drawn.
const DRAWS: usize = 120;
const SIZES: [usize; 16] = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 13, 16, 32, 40, 128, 150];
/// More than two rows of any element.
const LONG: usize = 300;
/// The sizes that are drawn multiply to this at most.
const MOST_POINTS: usize = 5000;

/// What decides the ways that a call takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kind {
    swaps: usize,
    has_spare_bits: bool,
    /// On each side.
    fills_a_vector: [bool; 2],
    has_groups: bool,
    stores_several_rows: bool,
    has_tiles: bool,
}

impl Kind {
    /// On both sides, more than one.
    fn has_rows(self) -> bool {
        self.has_groups || self.swaps > 0 && self.stores_several_rows
    }
}

/// For each of the job's parameters that is a size.
fn draws(job: &Job) -> impl Iterator<Item = Vec<usize>> {
    let (mut random, count) = (Rng::with_seed(0), job.sizes().count());
    let is_small = |sizes: &Vec<usize>| product(sizes.iter().copied()) <= MOST_POINTS;
    let draw = move |_| {
        let mut sizes = (0..count).map(|_| SIZES[random.usize(..SIZES.len())]).collect_vec();
        while !is_small(&sizes) {
            let size = &mut sizes[random.usize(..count)];
            *size = size.div_ceil(4);
        }
        sizes
    };
    (0..DRAWS).map(draw).chain(extremes(job)).unique()
}

/// What a draw seldom gives: one long axis, alone or with another that takes each number of swaps.
fn extremes(job: &Job) -> Vec<Vec<usize>> {
    let place = |axis: &Axis| {
        let parameter = axis.size.unknowns.first()?.parameter;
        job.sizes().position(|own| own == parameter)
    };
    let places = job.axes.iter().filter_map(place).collect_vec();
    let with = |changes: &[(usize, usize)]| {
        let mut sizes = vec![1; job.sizes().count()];
        changes.iter().for_each(|&(place, size)| sizes[place] = size);
        sizes
    };
    let alone = places.iter().map(|&long| with(&[(long, LONG)]));
    let pairs = iproduct!(&places, &places, [2, 9, 17, 33]).map(|(&long, &other, size)| {
        with(&[(other, size), (long, if size > 2 { 128 } else { LONG })])
    });
    alone.chain(pairs).collect()
}

/// `None` if no memory holds them.
fn on_dense_arrays(job: &Job, sizes: &[usize]) -> Option<Builder> {
    let call = Call { strides: Strides::Packed, ..Call::aligned(sizes.into()) };
    Some(called_with(job, &call.arguments(job)?))
}

/// For each output.
fn kinds(dynamic: &Dynamic, machine: &Machine, sizes: &[usize]) -> Option<Vec<Kind>> {
    let builder = &mut on_dense_arrays(&dynamic.job, sizes)?;
    let kind = |mover: super::Mover| {
        let bits = mover.bits(builder);
        let number = |value| Builder::known(builder, value).expect("all is known") as usize;
        Kind {
            swaps: number(bits.swaps),
            has_spare_bits: number(bits.spare) > 0,
            fills_a_vector: bits
                .sides()
                .map(|side| number(side.records) * mover.record_bytes() == machine.len),
            has_groups: bits.covers.iter().any(|cover| number(cover.groups) > 1),
            stores_several_rows: number(bits.loads.bits) + number(bits.swaps)
                > number(bits.stores.bits),
            has_tiles: bits.covers.iter().any(|cover| number(cover.tiles) > 1),
        }
    };
    Some(dynamic.movers(machine, &[]).map(kind).collect())
}

/// The most that any has been seen to need. `None` if some output never has several rows, and so is too small to gain.
pub(super) fn most_swaps(dynamic: &Dynamic, machine: &Machine) -> Option<usize> {
    let all = draws(&dynamic.job).filter_map(|sizes| kinds(dynamic, machine, &sizes)).collect_vec();
    let has_rows = |kinds: &Vec<Kind>| kinds.iter().all(|kind| kind.has_rows());
    all.iter()
        .any(has_rows)
        .then(|| all.iter().flatten().map(|kind| kind.swaps).fold(0, usize::max))
}

/// Each way in which an axis can come twice, or more often: in groups, and in the rows of each side. No branch tells whether it does, so
/// the checker cannot see one that is never tried.
fn repetitions(dynamic: &Dynamic, machine: &Machine, sizes: &[usize]) -> Vec<bool> {
    let Some(builder) = &mut on_dense_arrays(&dynamic.job, sizes) else { return Vec::new() };
    let of_an_output = |mover: super::Mover| {
        let bits = mover.bits(builder);
        let number = |value| Builder::known(builder, value).expect("all is known");
        let of_an_axis = |(axis, cover): (usize, &Cover)| {
            let rows = |side: &Side| {
                number(cover.in_a_group).div_ceil(1 << number(side.fields[axis].bits))
            };
            let counts = bits.sides().map(rows).into_iter().chain([number(cover.groups)]);
            counts.flat_map(|count| [count > 1, count > 2]).collect_vec()
        };
        bits.covers.iter().enumerate().flat_map(of_an_axis).collect_vec()
    };
    dynamic.movers(machine, &[]).flat_map(of_an_output).collect()
}

/// The least sizes of each kind, and with each repetition. If there are more kinds than `most`, some from the most intricate down.
pub fn sizes(dynamic: &Dynamic, machine: &Machine, most: usize) -> Vec<Vec<usize>> {
    let least_first = draws(&dynamic.job).sorted_by_key(|sizes| sizes.iter().product::<usize>());
    let known = least_first.filter_map(|sizes| Some((kinds(dynamic, machine, &sizes)?, sizes)));
    let (mut kinds_seen, mut repetitions_seen) = (FxHashSet::default(), FxHashSet::default());
    let is_new = |(kinds, sizes): &(Vec<Kind>, Vec<usize>)| {
        let before = repetitions_seen.len();
        repetitions_seen
            .extend(repetitions(dynamic, machine, sizes).into_iter().positions(|is| is));
        kinds_seen.insert(kinds.clone()) || repetitions_seen.len() > before
    };
    let mut all = known.filter(is_new).collect_vec();
    all.sort_by_key(|(kinds, _)| kinds.iter().map(|kind| (kind.has_rows(), kind.swaps)).min());
    let step = all.len().div_ceil(most).max(1);
    all.into_iter().rev().step_by(step).map(|own| own.1).collect()
}

/// A row takes 4 cycles to load and 3 to store, and a vector half a cycle for each swap. Rows are as full as the fixed
/// axes leave them; or three quarters, as they are on average if an open axis is short.
pub(super) fn pace(dynamic: &Dynamic, machine: &Machine) -> usize {
    const USUAL_PACE: usize = 11;
    const ROUND_THE_LOOPS: usize = 2;
    let long = vec![machine.len; dynamic.job.sizes().count()];
    let Some(mut builder) = on_dense_arrays(&dynamic.job, &long) else { return USUAL_PACE };
    let mover = dynamic.movers(machine, &[]).next().expect("an output");
    let bits = mover.bits(&mut builder);
    let number = |value| builder.known(value).expect("all is known") as usize;
    let [loaded, stored] = bits.sides().map(|side| number(side.records) * mover.record_bytes());
    let cycles = (8 + number(bits.swaps)) * machine.len / (2 * loaded) + 3 * machine.len / stored;
    USUAL_PACE.max(cycles + ROUND_THE_LOOPS)
}
