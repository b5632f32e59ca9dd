//! The calls on which a function is checked. Their sizes come from its tiles and from the numbers that
//! it compares with, and each version gets every kind of alignment that it is for.

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::nest::{Prefetch, width_with_a_short_pass};
use super::plan::{Case, Plan, Scope, Variant};
use super::tile::{NARROW_TILES, Strands};
use crate::check::{Call, Starts, Strides};
use crate::codegen::func::Func;
use crate::machine::{Action, Scalar};
use crate::shuffle::job::{Aligned, Job};

/// A number of at most so many tiles may be a guard on the width.
const MOST_GUARDED_TILES: usize = 64;
/// Last parts of at most so many lengths are tried.
const MOST_LENGTHS: usize = 12;
/// With more vectors, each new offset of an array makes a tile slow to check.
const MANY_VECTORS: usize = 12;
/// Enough rows for a loop down a column.
const TALL: usize = 4;
/// A call of more vectors leaps, unless it has only so many tiles or is to show prefetches.
const MOST_VECTORS_IN_FULL: usize = 1 << 10;
const MOST_TILES_IN_FULL: usize = 16;
const MOST_VECTORS_FETCHED: usize = 1 << 13;

/// A call before its sizes are arguments.
#[derive(Clone)]
struct Draft {
    /// For each axis of the variant's job.
    sizes: Vec<usize>,
    /// What each padded dimension lacks of its last group: at most so many.
    lacking: usize,
    call: Call,
    shows_prefetches: bool,
}

/// Drafts the calls for one variant.
struct Drafter<'a> {
    case: &'a Case,
    variant: &'a Variant,
    job: &'a Job,
    prefetch: Option<Prefetch>,
    /// The axes whose sizes are not fixed.
    open: Vec<usize>,
    /// One whole tile, at the worst alignment.
    plain: Draft,
}

pub fn all(job: &Job, plan: &Plan, func: &Func) -> Vec<Call> {
    let guards = guards(func);
    let mut calls = Vec::new();
    let mut seen = FxHashSet::default();
    for (case, variant) in plan
        .cases
        .iter()
        .flat_map(|case| case.short.iter().chain([&case.general]).map(move |one| (case, one)))
    {
        let drafter = Drafter::new(plan, case, variant);
        let drafts = match &variant.strands {
            Some(strands) => drafter.along_rows(strands, &guards),
            None => drafter.across_rows(),
        };
        for draft in drafts {
            let call = drafter.finish(plan, draft, calls.len());
            // Only a stream is called again for another way not to be aligned.
            let starts =
                variant.strands.as_ref().filter(|strands| strands.are_free).map(|_| call.starts);
            let strides =
                job.arrays.iter().any(|array| !array.strides.is_empty()).then_some(call.strides);
            calls.extend(
                seen.insert((call.sizes.clone(), call.aligned, starts, strides, call.in_place))
                    .then_some(call),
            );
        }
    }
    let sizes = job.sizes().count();
    let empty = |zero: usize| Call {
        aligned: job.promised,
        ..Call::aligned((0..sizes).map(|at| usize::from(at != zero)).collect())
    };
    calls.into_iter().chain((0..sizes).map(empty)).collect()
}

/// The numbers with which `func` compares, to choose a branch or a scalar.
fn guards(func: &Func) -> Vec<usize> {
    let scalars = func.statements.iter().filter(|one| matches!(one.action, Action::Scalar(_)));
    let mut choosing: FxHashSet<_> = scalars.flat_map(|one| one.reads.iter().copied()).collect();
    func.body.each_site(&mut Vec::new(), &mut |node, _| choosing.extend(node.reads_on_entry()));
    let guard = |one: &crate::codegen::func::Statement| match one.action {
        Action::Scalar(Scalar::IsAbove(number)) if choosing.contains(&one.writes[0]) => {
            Some(number as usize)
        }
        _ => None,
    };
    func.statements.iter().filter_map(guard).sorted_unstable().dedup().collect()
}

impl Draft {
    fn with(&self, axis: usize, size: usize) -> Draft {
        let mut draft = self.clone();
        draft.sizes[axis] = size;
        draft
    }

    fn aligned(mut self, aligned: Aligned) -> Draft {
        self.call.aligned = aligned;
        self
    }

    fn laid_out(mut self, starts: Starts, strides: Strides) -> Draft {
        (self.call.starts, self.call.strides) = (starts, strides);
        self
    }

    /// Each `turn` has the next way to place the arrays.
    fn varied(self, turn: usize, offsets: usize) -> Draft {
        let all_off = Starts::AllOff(turn % offsets);
        let starts = [all_off, Starts::FirstOff, all_off, Starts::LastOff][turn % 4];
        self.laid_out(starts, [Strides::Loose, Strides::Upwards, Strides::Repeating][turn % 3])
    }
}

impl<'a> Drafter<'a> {
    fn new(plan: &Plan, case: &'a Case, variant: &'a Variant) -> Drafter<'a> {
        let job = &*variant.tile.job;
        let call = Call { aligned: job.promised, ..Call::aligned(Vec::new()) };
        Drafter {
            case,
            variant,
            job,
            prefetch: plan.prefetch.and_then(|distance| Prefetch::new(variant, distance)),
            open: job.axes.iter().positions(|axis| axis.size.known().is_none()).collect(),
            plain: Draft {
                sizes: variant.tile.extents.clone(),
                lacking: 0,
                call,
                shows_prefetches: false,
            },
        }
    }

    /// What the caller must give for a version to be taken.
    fn alignment_for(&self, scope: &Scope) -> Aligned {
        let Aligned { inputs, outputs } = self.job.promised;
        Aligned {
            inputs: scope.aligned.inputs || inputs,
            outputs: scope.aligned.outputs || outputs,
        }
    }

    fn along_rows(&self, strands: &Strands, guards: &[usize]) -> Vec<Draft> {
        let (axis, tile) = (strands.axis, strands.records);
        let outer = self.open.iter().copied().filter(|&other| other != axis).collect_vec();
        let two_rows = outer.iter().fold(self.plain.clone(), |draft, &other| draft.with(other, 2));
        let sized = |width: usize, height: usize| {
            outer
                .last()
                .map_or(two_rows.clone(), |&rows| two_rows.with(rows, height))
                .with(axis, width)
        };
        let near_guards = guards
            .iter()
            .filter(|&&guard| guard <= MOST_GUARDED_TILES * tile)
            .flat_map(|&guard| [guard, guard + 1])
            .collect_vec();
        // Each vector of a tile is the last one, in turn.
        let lengths = strands
            .all
            .iter()
            .map(|strand| strand.vectors.len())
            .fold(1, usize::max)
            .min(tile)
            .min(MOST_LENGTHS);
        let parts =
            (1..=lengths).map(|part| (part * tile / lengths - part % 2).max(1)).collect_vec();
        let offsets = if self.variant.tile.most_vectors() > MANY_VECTORS { 4 } else { usize::MAX };

        let mut drafts = Vec::new();
        for version in &self.variant.versions {
            let aligned = self.alignment_for(&version.scope);
            let whole = iproduct!([1, 2, NARROW_TILES + 1], [0, 1, tile - 1])
                .map(|(tiles, left)| tiles * tile + left);
            let ends = parts.iter().flat_map(|&part| {
                [tile + part, if aligned == self.job.promised { part } else { 1 }]
            });
            let widths = whole
                .chain(near_guards.iter().copied())
                .chain(ends)
                .sorted_unstable()
                .dedup()
                .collect_vec();
            let narrow = widths
                .iter()
                .filter(|&&width| width <= NARROW_TILES * tile + 1 && !outer.is_empty());
            let shapes = widths
                .iter()
                .map(|&width| sized(width, 2))
                .chain(narrow.map(|&width| sized(width, TALL)));
            let shapes = shapes.chain([1, TALL - 1].map(|height| sized(tile + 1, height)));
            drafts.extend(
                shapes
                    .enumerate()
                    .map(|(turn, draft)| draft.aligned(aligned).varied(turn, offsets)),
            );
            for (width, starts) in iproduct!(
                [1, tile, 2 * tile],
                [Starts::AllOff(0), Starts::FirstOff, Starts::LastOff]
            ) {
                drafts
                    .extend((aligned != Aligned::BOTH).then(|| {
                        sized(width, 2).aligned(aligned).laid_out(starts, Strides::Loose)
                    }));
            }
            drafts.extend(
                self.with_prefetches(axis, outer.last().copied(), tile)
                    .into_iter()
                    .map(|draft| draft.aligned(aligned)),
            );
        }
        drafts.extend(
            near_guards
                .iter()
                .map(|&width| sized(width, 2).laid_out(Starts::Cropped(37), Strides::Loose)),
        );
        let alike =
            if self.job.promised == Aligned::NEITHER { Aligned::NEITHER } else { Aligned::BOTH };
        for (width, height, aligned) in iproduct!(
            [parts[0], tile + parts[lengths / 2], self.variant.tiles_to_fill() * tile + 1],
            [2, TALL],
            [Aligned::BOTH, alike]
        ) {
            let mut draft = sized(width, height).aligned(aligned);
            draft.call.in_place = true;
            drafts.extend(self.job.works_in_place().then_some(draft));
        }
        for (width, height, aligned) in
            iproduct!([1, tile, tile + 1], [1, 3], [Aligned::BOTH, self.job.promised])
        {
            drafts.push(
                sized(width, height).aligned(aligned).laid_out(Starts::AllOff(0), Strides::Packed),
            );
        }
        drafts
    }

    /// Enough steps for every source to have its turn again: in one long row, in wide rows and in narrow ones.
    /// A tile has so many `indices` of the innermost `axis`.
    fn with_prefetches(&self, axis: usize, rows: Option<usize>, indices: usize) -> Vec<Draft> {
        let Some(Prefetch { step, strip, sources }) = self.prefetch else { return Vec::new() };
        let unit = if self.variant.strands.is_some() { 1 } else { indices };
        let (step, strip, steps) = (step * unit, strip * unit, sources + TALL);
        let plain = Draft { shows_prefetches: true, ..self.plain.clone() };
        let mut drafts = vec![plain.with(axis, steps * strip + indices)];
        let short = width_with_a_short_pass(&self.job.axes[axis].size, strip, indices);
        drafts.extend(short.map(|width| self.plain.with(axis, width)));
        if let Some(rows) = rows {
            let sized = |width: usize, tiles: usize| {
                plain.with(axis, width).with(rows, tiles * self.variant.tile.extents[rows])
            };
            drafts.push(
                sized(indices, steps * step.div_ceil(indices))
                    .laid_out(Starts::AllOff(0), Strides::Upwards),
            );
            drafts.push(sized(strip + 1, steps));
            drafts.extend([Strides::Far, Strides::Repeating].map(|strides| {
                sized(strip.div_ceil(2), steps).laid_out(Starts::AllOff(0), strides)
            }));
        }
        drafts
    }

    /// The least size that a shorter slot does not take.
    fn least(&self, axis: usize) -> usize {
        self.case.least_size(self.variant, axis).min(self.variant.tile.extents[axis])
    }

    fn across_rows(&self) -> Vec<Draft> {
        let tile = &self.variant.tile;
        let loops = tile.loops().into_iter().filter(|axis| self.open.contains(axis)).collect_vec();
        let mut drafts = Vec::new();
        // Each version, with each loop twice round.
        for version in &self.variant.versions {
            let cut = version.scope.cut.iter().copied().filter(|&axis| tile.short != Some(axis));
            let cut =
                cut.map(|axis| self.plain.with(axis, self.least(axis).max(tile.extents[axis] - 1)));
            let padded = version.scope.pads.then(|| Draft { lacking: 1, ..self.plain.clone() });
            let firsts = cut.chain(padded).pad_using(1, |_| self.plain.clone());
            for first in firsts.map(|draft| draft.aligned(self.alignment_for(&version.scope))) {
                let whole = loops
                    .iter()
                    .copied()
                    .filter(|&axis| first.sizes[axis] == tile.extents[axis])
                    .collect_vec();
                drafts.extend(whole.iter().map(|&axis| first.with(axis, 2 * tile.extents[axis])));
                drafts.extend(whole.iter().tuple_windows().map(|(&outer, &inner)| {
                    first.with(outer, 2 * tile.extents[outer]).with(inner, 2 * tile.extents[inner])
                }));
                if let Some(prefetch) = self.prefetch.filter(|_| !version.scope.pads) {
                    let long = whole.iter().map(|&axis| {
                        first.with(
                            axis,
                            (prefetch.sources + TALL) * prefetch.strip * tile.extents[axis],
                        )
                    });
                    drafts.extend(long.map(|draft| Draft { shows_prefetches: true, ..draft }));
                }
                drafts.push(first);
            }
        }
        let lacks = [0, usize::MAX].into_iter().take(1 + self.job.paddings.len());
        for (turn, (edge, lacking)) in iproduct!(self.edges(), lacks).enumerate() {
            drafts.push(Draft { lacking, ..edge }.aligned(if turn % 3 == 2 {
                Aligned::BOTH
            } else {
                self.job.promised
            }));
        }
        let varied = |(turn, draft): (usize, Draft)| {
            draft.laid_out(
                Starts::AllOff(turn),
                [Strides::Loose, Strides::Upwards, Strides::Loose, Strides::Packed][turn % 4],
            )
        };
        let mut drafts = drafts.into_iter().enumerate().map(varied).collect_vec();
        // Packed rows may not be aligned.
        drafts
            .iter_mut()
            .filter(|draft| {
                draft.call.aligned != self.job.promised && draft.call.strides == Strides::Packed
            })
            .for_each(|draft| draft.call.strides = Strides::Loose);
        drafts
    }

    /// Each edge with the least and the most left over, each cut, and all of them at once.
    fn edges(&self) -> Vec<Draft> {
        let tile = &self.variant.tile;
        let (mut all_cut, mut all_over) = (self.plain.clone(), self.plain.clone());
        let mut edges = Vec::new();
        for &axis in &self.open {
            let (least, extent) = (self.least(axis), tile.extents[axis]);
            let sizes = match tile.short == Some(axis) {
                true if tile.faces.iter().any(|face| face.is_packed) => (least..extent).collect(),
                true => vec![least, extent - 1],
                false => vec![least, extent + 1, 2 * extent - 1],
            };
            edges.extend(sizes.into_iter().map(|size| self.plain.with(axis, size)));
            all_cut.sizes[axis] = least;
            all_over.sizes[axis] += usize::from(tile.short != Some(axis) && extent > 1);
        }
        edges.into_iter().chain([all_cut, all_over]).collect()
    }

    fn finish(&self, plan: &Plan, draft: Draft, turn: usize) -> Call {
        let mut arguments = self.arguments(&draft, turn);
        self.align_distances(&draft, &mut arguments);
        // A likely size would take the call elsewhere.
        let takes = |other: &Case, arguments: &[i64]| {
            other.known.iter().all(|&(parameter, size)| arguments[parameter] == size as i64)
        };
        while let Some(other) = plan.cases.iter().find(|other| takes(other, &arguments))
            && let Some(&(parameter, _)) =
                other.known.iter().find(|known| !self.case.known.contains(known))
        {
            arguments[parameter] += 1;
        }
        let tile = &self.variant.tile;
        let counts =
            self.job.axes.iter().zip(&tile.extents).map(|(axis, &extent)| {
                (axis.size.magnitude_in(&arguments) as usize).div_ceil(extent)
            });
        let tiles = counts.fold(1, usize::saturating_mul);
        let most = if draft.shows_prefetches { MOST_VECTORS_FETCHED } else { MOST_VECTORS_IN_FULL };
        let leaps = tiles > MOST_TILES_IN_FULL && tiles.saturating_mul(tile.most_vectors()) > most;
        let mut call = Call {
            sizes: self.job.sizes().map(|parameter| arguments[parameter] as usize).collect(),
            leaps,
            ..draft.call
        };
        if let (Some(prefetch), Some(strands)) =
            (self.prefetch, self.variant.strands.as_ref().filter(|_| self.job.is_a_stream))
        {
            // A step has more than half of its records.
            call.least_lead = (prefetch.sources * prefetch.step / strands.records / 4).max(1);
        }
        call
    }

    /// Arguments that give about the sizes of `draft`. An axis that stands for several puts its size into one of
    /// them, and now and then a factor of two into another.
    fn arguments(&self, draft: &Draft, turn: usize) -> Vec<i64> {
        let mut arguments = vec![1; self.job.parameters.len()];
        self.case.known.iter().for_each(|&(parameter, size)| arguments[parameter] = size as i64);
        for (axis, &size) in self.job.axes.iter().zip(&draft.sizes) {
            let unknowns = &axis.size.unknowns;
            let mut left = size.div_ceil(axis.size.factor as usize);
            for (place, unknown) in
                unknowns.iter().cycle().skip(turn).take(unknowns.len()).enumerate()
            {
                let groups = if place + 1 == unknowns.len() { left } else { 2 - left % 2 };
                left /= groups.max(1);
                arguments[unknown.parameter] = (groups * unknown.group)
                    .saturating_sub(draft.lacking.min(unknown.group - 1))
                    as i64;
            }
        }
        arguments
    }

    /// Where the rows of a dense side that is to be aligned lie apart by a size that has its own loop, that size is doubled until they are.
    fn align_distances(&self, draft: &Draft, arguments: &mut [i64]) {
        let tile = &self.variant.tile;
        let is_free = |parameter: usize| {
            let has_it = |axis: &usize| {
                self.job.axes[*axis].size.unknowns.iter().any(|one| one.parameter == parameter)
            };
            self.open.iter().copied().find(has_it).is_some_and(|axis| tile.extents[axis] == 1)
        };
        let aligned = self
            .job
            .accessed()
            .filter(|own| draft.call.aligned.covers(own.1) && !self.job.promised.covers(own.1));
        for bytes in aligned
            .flat_map(|(array, _)| tile.distances(array))
            .filter(|bytes| !self.job.is_callers_stride(bytes))
        {
            let Some(unknown) = bytes.unknowns.iter().find(|one| is_free(one.parameter)) else {
                continue;
            };
            let lacking_bits = self
                .job
                .vector_bytes()
                .ilog2()
                .saturating_sub(bytes.magnitude_in(arguments).trailing_zeros());
            let is_all_free = bytes.unknowns.iter().all(|one| is_free(one.parameter));
            arguments[unknown.parameter] <<= if is_all_free { lacking_bits } else { 0 };
        }
    }
}
