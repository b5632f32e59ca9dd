//! Whether a nest is to be lifted, and for which sizes that pays. Calls of its function are timed in the model,
//! against the least that its scalar code could take.

use std::iter::successors;

use itertools::{Itertools, izip};

use super::nest::Nest;
use super::obstacle::{Attempt, Obstacle};
use super::trace::{Id, Work};
use crate::machine::Class;
use crate::planner::Function;
use crate::readers::ir::{self, Graph};
use crate::shuffle::formula::Operator;

/// What the tests before a call take: at the least, and for each more.
const CYCLES_ROUND_THE_CALL: f64 = 12.0;
const CYCLES_A_TEST: f64 = 3.0;
/// A long call must be so many times as quick as the nest.
const LEAST_GAIN: f64 = 1.5;
/// The longest call must save a cycle for every so many bytes of its function.
const BYTES_A_CYCLE_SAVED: f64 = 32.0;
/// About the points of a long call: along one axis, and along several.
const LONG: [f64; 2] = [4096.0, 65536.0];

/// How LLVM, left to itself, would access memory in a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Vectors {
    /// It would load or store no vectors, or take them apart into scalars.
    None,
    Unaligned,
    /// Its loop for a plain record is then at the floor, and needs no call.
    Aligned,
}

impl Vectors {
    pub fn of(function: &ir::Function, module: &str, len: usize) -> Vectors {
        /// More than any splats and reductions have.
        const MANY_ELEMENTS: usize = 30;
        let tokens = function.tokens(module).unwrap_or_default();
        let graph = Graph::of(module, &tokens);
        let statements = || graph.statements().map(|own| own.1);
        let elements = statements()
            .filter(|one| matches!(one.opcode, "insertelement" | "extractelement"))
            .count();
        let accesses = statements()
            .filter(|one| matches!(one.opcode, "load" | "store") && one.has("<"))
            .collect_vec();
        let alignments =
            accesses.iter().map(|one| one.after("align").and_then(|bytes| bytes.parse().ok()));
        match () {
            _ if elements > MANY_ELEMENTS || accesses.iter().map(|one| one.opcode).all_equal() => {
                Vectors::None
            }
            _ if alignments.min().flatten() >= Some(len) => Vectors::Aligned,
            _ => Vectors::Unaligned,
        }
    }
}

pub struct Worth {
    /// That a call is large enough.
    pub tests: Vec<Id>,
    /// Whether some calls are left to a vector loop of LLVM's. If not, the nest need not be vectorised.
    pub has_a_rival: bool,
}

/// What can be said before there is a function.
pub fn at_a_glance(nest: &Nest, vectors: Vectors) -> Attempt<()> {
    let floor = nest.trip_bytes() as f64 / nest.job.vector_bytes() as f64;
    match () {
        _ if vectors == Vectors::Aligned && is_plain(nest) => Err(Obstacle::AtTheFloor),
        _ if scalar_cycles(nest.trace.findings.work) < 2.0 * LEAST_GAIN * floor => {
            Err(Obstacle::NoGain)
        }
        _ => Ok(()),
    }
}

/// Whether each record is one or two elements, which are all accessed and are each given an operation or so.
fn is_plain(nest: &Nest) -> bool {
    let (Work { accesses, operations }, arrays) = (nest.trace.findings.work, nest.space.arrays());
    let elements = |sizes: &[usize]| nest.job.conversion.octets.len().min(2 * sizes.len());
    let conversion = &nest.job.conversion;
    nest.job.is_a_stream
        && arrays.clone().all(|array| array.gaps().next().is_none())
        && accesses <= 2 * conversion.input_sizes().len() + elements(conversion.output_sizes())
        && operations <= accesses + 2
}

/// For a trip. A packet has four instructions, of which two may touch memory.
fn scalar_cycles(Work { accesses, operations }: Work) -> f64 {
    accesses.div_ceil(2).max((accesses + operations) / 4).max(1) as f64
}

struct Scales<'a> {
    function: &'a Function,
    /// The points along the axes whose sizes are fixed.
    fixed_points: f64,
    /// In cycles.
    scalar_point: f64,
    tests: f64,
}

/// Sizes from 1 on, each about a quarter more than the last.
fn ladder() -> impl Iterator<Item = usize> + Clone {
    successors(Some(1usize), |size| Some(size + size.div_ceil(4)))
}

impl Scales<'_> {
    fn points(&self, sizes: &[usize]) -> f64 {
        self.fixed_points * sizes.iter().map(|&size| size as f64).product::<f64>()
    }

    fn ours(&self, sizes: &[usize]) -> f64 {
        self.function.cycles_unaligned(sizes).map_or(f64::INFINITY, f64::from) + self.tests
    }

    fn gain(&self, sizes: &[usize]) -> f64 {
        self.scalar_point * self.points(sizes) / self.ours(sizes)
    }

    /// With all `axes` alike: the least size from which it gains so much.
    fn least_size(&self, axes: usize, margin: f64) -> Option<usize> {
        let is_short = |&size: &usize| {
            self.points(&vec![size; axes]) < LONG[usize::from(axes > 1)] && axes > 0
        };
        let sizes = ladder().take_while_inclusive(is_short).collect_vec();
        let gains = sizes.iter().rev().map(|&size| (size, self.gain(&vec![size; axes])));
        let mut gains = gains.peekable();
        gains.peek().filter(|longest| longest.1 >= LEAST_GAIN)?;
        gains.take_while(|own| own.1 >= margin).last().map(|own| own.0)
    }

    /// Likewise along one `axis`, with the others long enough for a call of so many `points`.
    fn least_along(&self, axis: usize, axes: usize, points: f64) -> Option<usize> {
        let gains = |&size: &usize| {
            let other = (points / self.fixed_points / size as f64)
                .powf(1.0 / (axes - 1) as f64)
                .max(size as f64);
            let mut sizes = vec![other.ceil() as usize; axes];
            sizes[axis] = size;
            self.gain(&sizes) >= LEAST_GAIN
        };
        ladder().take_while(|&size| (size as f64).powi(axes as i32) <= 4.0 * LONG[1]).find(gains)
    }
}

pub fn of(nest: &Nest, function: &Function, vectors: Vectors) -> Attempt<Worth> {
    let (values, job) = (&nest.trace.values, &nest.job);
    let scales = Scales {
        function,
        fixed_points: job
            .axes
            .iter()
            .filter_map(|axis| axis.size.known())
            .map(|size| size as f64)
            .product(),
        scalar_point: scalar_cycles(nest.trace.findings.work) / nest.trip_points() as f64,
        tests: CYCLES_ROUND_THE_CALL
            + CYCLES_A_TEST
                * nest.guard.tests.iter().filter(|&&own| values.constant(own).is_none()).count()
                    as f64,
    };
    let axes = job.sizes().count();
    // With several axes, a call may be near the limits of two at once.
    let side =
        scales.least_size(axes, if axes > 1 { LEAST_GAIN } else { 1.0 }).ok_or(Obstacle::NoGain)?;
    let fewest = scales.points(&vec![side; axes]);
    let most = nest.most_trips as f64 * nest.trip_points() as f64;
    if most < fewest
        || scales.scalar_point * most < f64::from(function.bytes()) / BYTES_A_CYCLE_SAVED
    {
        return Err(Obstacle::Short);
    }

    let counts = nest.trace.findings.levels.iter().map(|level| level.trips).collect_vec();
    let product = |counts: &[Id]| {
        counts
            .iter()
            .fold(values.number(1, 32), |all, &own| values.binary(Operator::Multiply, all, own))
    };
    let has = |trips: Id, points: f64| {
        values.by(
            Operator::AtLeast,
            trips,
            (points / nest.trip_points() as f64).ceil().min(1e9) as i128,
        )
    };
    let mut tests = vec![has(product(&counts), fewest)];
    for (axis, parameter) in izip!(0.., job.sizes()).filter(|_| axes > 1) {
        let least =
            scales.least_along(axis, axes, (8.0 * fewest).max(LONG[0])).ok_or(Obstacle::NoGain)?;
        tests.extend(
            (least > 1)
                .then(|| values.by(Operator::AtLeast, nest.arguments[parameter], least as i128)),
        );
    }
    let rival = rival(function, scales.ours(&vec![side; axes]))
        .filter(|own| vectors != Vectors::None && own.is_a_match(fewest));
    if let Some(Rival { block_points, beaten_from }) = rival {
        let (row, rows) = counts.split_last().expect("a loop");
        let left_over = values.by(
            Operator::Remainder,
            *row,
            (block_points as u64 / nest.trip_points()).max(1).into(),
        );
        let leaves_many = has(values.binary(Operator::Multiply, left_over, product(rows)), fewest);
        tests.push(values.binary(Operator::Or, has(product(&counts), beaten_from), leaves_many));
    }
    Ok(Worth { tests, has_a_rival: rival.is_some() })
}

/// LLVM's vector loop has no call to pay for, but leaves what fills no block to a scalar loop.
#[derive(Clone, Copy)]
struct Rival {
    block_points: usize,
    beaten_from: f64,
}

impl Rival {
    /// Whether it wins on a whole block, and on more points than the scalar loop does.
    fn is_a_match(self, fewest: f64) -> bool {
        self.beaten_from > fewest.max(self.block_points as f64)
    }
}

/// A short call of `function` takes so many `cycles`.
fn rival(function: &Function, cycles: f64) -> Option<Rival> {
    let variant = function.plan.general().filter(|own| own.strands.is_some())?;
    let (tile, body) = (&variant.tile, &variant.versions.last()?.body);
    let steps = izip!(&body.sequence.steps, body.sequence.invariant_steps());
    let ops = steps
        .filter(|(step, is_invariant)| !is_invariant && step.op.class() != Class::Free)
        .count();
    // An unaligned access takes two cycles and the permute unit, so little else is hidden behind it.
    // LLVM's arithmetic takes twice our instructions or more, on the catalogue's formulas.
    let arithmetic = if function.job.conversion.applications.is_empty() { 0 } else { ops };
    let theirs = 2 * (tile.accesses(true) + tile.accesses(false)) + ops + arithmetic;
    let saved = theirs.saturating_sub(body.cycles as usize) as f64;
    let block_points = tile.records() / function.job.conversion.widening();
    Some(Rival { block_points, beaten_from: cycles * tile.records() as f64 / saved })
}
