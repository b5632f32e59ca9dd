//! Sizes that make the tile take each of its shapes. The builder folds known sizes, so it tells what each gives.

use fastrand::Rng;
use itertools::Itertools;

use super::Dynamic;
use crate::codegen::func::Builder;
use crate::machine::Machine;
use crate::planner::terms::called_with;
use crate::shuffle::job::Job;

/// So many sets of sizes are drawn.
const DRAWS: usize = 120;
const SIZES: [usize; 16] = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 13, 16, 32, 40, 128, 150];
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
    let draw = move |_| {
        let mut sizes = (0..count).map(|_| SIZES[random.usize(..SIZES.len())]).collect_vec();
        while sizes.iter().map(|&size| size as f64).product::<f64>() > MOST_POINTS as f64 {
            let size = &mut sizes[random.usize(..count)];
            *size = size.div_ceil(4);
        }
        sizes
    };
    (0..DRAWS).map(draw).unique()
}

/// For each output, if the arrays are dense. `None` if no memory holds them.
fn kinds(dynamic: &Dynamic, machine: &Machine, sizes: &[usize]) -> Option<Vec<Kind>> {
    let builder = &mut called_with(&dynamic.job, sizes)?;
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

/// The least sizes of each kind. If there are more kinds than `most`, some from the most intricate down.
pub fn sizes(dynamic: &Dynamic, machine: &Machine, most: usize) -> Vec<Vec<usize>> {
    let least_first = draws(&dynamic.job).sorted_by_key(|sizes| sizes.iter().product::<usize>());
    let known = least_first.filter_map(|sizes| Some((kinds(dynamic, machine, &sizes)?, sizes)));
    let mut all = known.unique_by(|own| own.0.clone()).collect_vec();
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
    let Some(mut builder) = called_with(&dynamic.job, &long) else { return USUAL_PACE };
    let mover = dynamic.movers(machine, &[]).next().expect("an output");
    let bits = mover.bits(&mut builder);
    let number = |value| builder.known(value).expect("all is known") as usize;
    let [loaded, stored] = bits.sides().map(|side| number(side.records) * mover.record_bytes());
    let cycles = (8 + number(bits.swaps)) * machine.len / (2 * loaded) + 3 * machine.len / stored;
    USUAL_PACE.max(cycles + ROUND_THE_LOOPS)
}
