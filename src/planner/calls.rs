//! The calls on which a function is checked. Their sizes come from its tiles and from the numbers that
//! it compares with, and each version gets every kind of alignment that it is for.

use itertools::{Itertools, iproduct};
use rustc_hash::FxHashSet;

use super::dynamic::{Dynamic, samples};
use super::nest::{CHOICE, Prefetch, goes_to_the_dynamic_tile, width_with_a_short_pass};
use super::plan::{Plan, Scope, Variant, Version};
use super::tile::{NARROW_TILES, Strands};
use crate::check::{Call, Starts, Strides};
use crate::codegen::func::{Func, Node, Shortcut, Statement};
use crate::machine::{Action, Machine, Scalar};
use crate::shuffle::job::{Aligned, Array, Job, Known};
use crate::shuffle::pattern::product;

/// A number of at most so many tiles may be a guard on the width.
const MOST_GUARDED_TILES: usize = 64;
/// Last parts of at most so many lengths are tried.
const MOST_LENGTHS: usize = 12;
/// With more vectors, each new offset of an array makes a tile slow to check.
const MANY_VECTORS: usize = 12;
/// Of the dynamic tile's calls, with a conversion of bits.
const MOST_KINDS_OF_BITS: usize = 4;
/// Enough rows for a loop down a column.
const TALL: usize = 4;
/// A call of more vectors leaps, unless it has only so many tiles or is to show prefetches.
const MOST_VECTORS_IN_FULL: usize = 1 << 10;
const MOST_TILES_IN_FULL: usize = 16;
const MOST_STEPS_FETCHED: usize = 32;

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
    /// What its case assumes.
    known: &'a Known,
    variant: &'a Variant,
    job: &'a Job,
    prefetch: Option<Prefetch>,
    /// The axes whose sizes are not fixed.
    open: Vec<usize>,
    /// One whole tile, at the worst alignment.
    plain: Draft,
}

pub fn all(job: &Job, plan: &Plan, func: &Func, machine: &Machine) -> Vec<Call> {
    let guards = guards(func);
    let mut calls = Vec::new();
    let mut seen = FxHashSet::default();
    for variant in &plan.variants {
        let drafter = Drafter::new(plan, variant);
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
            let kind = (call.sizes.clone(), call.aligned, starts, strides, call.in_place);
            calls.extend(seen.insert(kind).then_some(call));
        }
    }
    // That tile has calls of its own, which are few because they are slow to check.
    calls.retain(|call| {
        !call.arguments(job).is_some_and(|own| goes_to_the_dynamic_tile(job, plan, &own))
    });
    calls.extend(
        plan.dynamic.iter().flat_map(|dynamic| for_the_dynamic_tile(dynamic, func, machine)),
    );
    let sizes = job.sizes().count();
    let empty = |zero: usize| Call {
        aligned: job.promised,
        ..Call::aligned((0..sizes).map(|at| usize::from(at != zero)).collect())
    };
    calls.into_iter().chain((0..sizes).map(empty)).collect()
}

/// What a call of the dynamic tile is like.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Aligned,
    Unaligned,
    /// It also passes by the quicker versions of the loops.
    Slowest,
}

/// They pass the variants by.
fn for_the_dynamic_tile(dynamic: &Dynamic, func: &Func, machine: &Machine) -> Vec<Call> {
    let sites = |is_wanted: &dyn Fn(Shortcut) -> bool| {
        let mut sites = Vec::new();
        func.body.each_site(&mut Vec::new(), &mut |node, _| match node {
            Node::If(one) if one.shortcut.is_some_and(is_wanted) => sites.push(one.site),
            _ => {}
        });
        sites
    };
    let (choices, all) = (sites(&|shortcut| shortcut.kind == CHOICE), sites(&|_| true));
    let job = &dynamic.job;
    let call = |((turn, sizes), way): ((usize, Vec<usize>), Way)| {
        let gaps = [Strides::Loose, Strides::Packed, Strides::Upwards][turn % 3];
        let mut call = Call {
            aligned: if way == Way::Aligned { Aligned::BOTH } else { job.promised },
            starts: Starts::AllOff(2 * turn + 1),
            strides: if way == Way::Aligned { Strides::Packed } else { gaps },
            refused: if way == Way::Slowest { all.clone() } else { choices.clone() },
            ..Call::aligned(sizes)
        };
        let arguments = call.arguments(job)?;
        let points =
            product(job.axes.iter().map(|axis| axis.size.magnitude_in(&arguments) as usize));
        call.leaps = points.saturating_mul(job.point_bytes()) / job.vector_bytes()
            > MOST_VECTORS_IN_FULL / 8;
        Some(call)
    };
    // Bits are thirty times as slow to follow as bytes.
    let most = if job.conversion.block().is_some() { usize::MAX } else { MOST_KINDS_OF_BITS };
    let sizes = samples::sizes(dynamic, machine, most).into_iter().enumerate();
    iproduct!(sizes, [Way::Aligned, Way::Unaligned, Way::Slowest])
        .filter(|((turn, _), way)| *way != Way::Slowest || turn % 6 == 0)
        .filter_map(call)
        .collect()
}

/// The numbers with which `func` compares, to choose a branch or a scalar.
fn guards(func: &Func) -> Vec<usize> {
    let scalars = func.statements.iter().filter(|one| matches!(one.action, Action::Scalar(_)));
    let mut choosing: FxHashSet<_> = scalars.flat_map(|one| one.reads.iter().copied()).collect();
    func.body.each_site(&mut Vec::new(), &mut |node, _| choosing.extend(node.reads_on_entry()));
    let guard = |one: &Statement| match one.action {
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
    fn new(plan: &Plan, variant: &'a Variant) -> Drafter<'a> {
        let job = &*variant.tile.job;
        let known = &variant.case.alternatives[0];
        let packed = known.iter().map(|own| own.0).collect();
        let call = Call { aligned: job.promised, packed, ..Call::aligned(Vec::new()) };
        Drafter {
            known,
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

    /// The axes round a row whose sizes are not fixed.
    fn outer(&self, strands: &Strands) -> impl Iterator<Item = usize> {
        self.open.iter().copied().filter(move |&axis| axis != strands.axis)
    }

    /// The axes further out have two indices.
    fn image(&self, strands: &Strands, width: usize, height: usize) -> Draft {
        let mut draft = self.plain.with(strands.axis, width);
        self.outer(strands).for_each(|axis| draft.sizes[axis] = 2);
        self.outer(strands).last().inspect(|&rows| draft.sizes[rows] = height);
        draft
    }

    fn along_rows(&self, strands: &Strands, guards: &[usize]) -> Vec<Draft> {
        let tile = strands.records;
        let image = |width, height| self.image(strands, width, height);
        let guards = guards.iter().filter(|&&guard| guard <= MOST_GUARDED_TILES * tile);
        let near_guards = guards.flat_map(|&guard| [guard, guard + 1]).collect_vec();
        // Each vector of a tile is the last one, in turn.
        let vectors = strands.all.iter().map(|strand| strand.vectors.len()).fold(1, usize::max);
        let lengths = vectors.min(tile).min(MOST_LENGTHS);
        let parts =
            (1..=lengths).map(|part| (part * tile / lengths - part % 2).max(1)).collect_vec();

        let mut drafts = Vec::new();
        for version in &self.variant.versions {
            let aligned = self.alignment_for(&version.scope);
            let whole = iproduct!([1, 2, NARROW_TILES + 1], [0, 1, tile - 1]);
            let whole = whole.map(|(tiles, left)| tiles * tile + left);
            let alone = |part: usize| if aligned == self.job.promised { part } else { 1 };
            let ends = parts.iter().flat_map(|&part| [tile + part, alone(part)]);
            let widths = whole.chain(near_guards.clone()).chain(ends).sorted_unstable().dedup();
            let own = self.with_widths(strands, &widths.collect_vec(), aligned != Aligned::BOTH);
            drafts.extend(own.into_iter().map(|draft| draft.aligned(aligned)));
        }
        let cropped =
            |&width: &usize| image(width, 2).laid_out(Starts::Cropped(37), Strides::Loose);
        drafts.extend(near_guards.iter().map(cropped));
        if self.job.works_in_place() {
            let is_free = self.job.promised == Aligned::NEITHER;
            let alignments = [Aligned::BOTH].into_iter().chain(is_free.then_some(Aligned::NEITHER));
            let widths =
                [parts[0], tile + parts[lengths / 2], self.variant.tiles_to_fill() * tile + 1];
            for (width, height, aligned) in iproduct!(widths, [2, TALL], alignments) {
                let mut draft = image(width, height).aligned(aligned);
                draft.call.in_place = true;
                drafts.push(draft);
            }
        }
        let alignments = [Aligned::BOTH, self.job.promised];
        for (width, height, aligned) in iproduct!([1, tile, tile + 1], [1, 3], alignments) {
            let draft = image(width, height).aligned(aligned);
            drafts.push(draft.laid_out(Starts::AllOff(0), Strides::Packed));
        }
        drafts
    }

    /// The calls for one version.
    fn with_widths(&self, strands: &Strands, widths: &[usize], is_unaligned: bool) -> Vec<Draft> {
        let (tile, rows) = (strands.records, self.outer(strands).last());
        let narrow =
            widths.iter().filter(|&&width| width <= NARROW_TILES * tile + 1 && rows.is_some());
        let shapes = iproduct!(widths.iter().copied(), [2])
            .chain(iproduct!(narrow.copied(), [TALL]))
            .chain(iproduct!([tile + 1], [1, TALL - 1]))
            .map(|(width, height)| self.image(strands, width, height));
        let offsets = if self.variant.tile.most_vectors() > MANY_VECTORS { 4 } else { usize::MAX };
        let varied = shapes.enumerate().map(|(turn, draft)| draft.varied(turn, offsets));
        let starts = [Starts::AllOff(0), Starts::FirstOff, Starts::LastOff];
        let whole = iproduct!([1, tile, 2 * tile], starts).filter(|_| is_unaligned);
        let whole = whole
            .map(|(width, starts)| self.image(strands, width, 2).laid_out(starts, Strides::Loose));
        varied.chain(whole).chain(self.with_prefetches(strands, rows)).collect()
    }

    /// Enough steps for every source to have its turn again: in one long row, in wide rows and in narrow ones.
    fn with_prefetches(&self, strands: &Strands, rows: Option<usize>) -> Vec<Draft> {
        let Some(Prefetch { step, strip, sources }) = self.prefetch else { return Vec::new() };
        let (axis, tile, steps) = (strands.axis, strands.records, sources + TALL);
        let plain = Draft { shows_prefetches: true, ..self.plain.clone() };
        let short = width_with_a_short_pass(&self.job.axes[axis].size, strip, tile);
        let widths = [steps * strip + tile].into_iter().chain(short);
        let long_rows = widths.map(|width| plain.with(axis, width));
        let images = [
            (tile, steps * step.div_ceil(tile), Strides::Upwards),
            (strip + 1, steps, Strides::Loose),
            (strip.div_ceil(2), steps, Strides::Far),
            (strip.div_ceil(2), steps, Strides::Repeating),
        ];
        let images = iproduct!(rows, images).map(|(rows, (width, height, strides))| {
            plain.with(axis, width).with(rows, height).laid_out(Starts::AllOff(0), strides)
        });
        long_rows.chain(images).collect()
    }

    fn across_rows(&self) -> Vec<Draft> {
        let tile = &self.variant.tile;
        let mut drafts = Vec::new();
        for Version { scope, .. } in &self.variant.versions {
            let cut = scope.cut.iter().map(|&axis| self.plain.with(axis, tile.extents[axis] - 1));
            let padded = scope.pads.then(|| Draft { lacking: 1, ..self.plain.clone() });
            let firsts = cut.chain(padded).pad_using(1, |_| self.plain.clone());
            drafts.extend(firsts.flat_map(|first| self.repeated(first, scope)));
        }
        let lacks = [0, usize::MAX].into_iter().take(1 + self.job.paddings.len());
        let alignments = [self.job.promised, self.job.promised, Aligned::BOTH].into_iter().cycle();
        for ((edge, lacking), aligned) in iproduct!(self.edges(), lacks).zip(alignments) {
            drafts.push(Draft { lacking, ..edge }.aligned(aligned));
        }
        let varied = |(turn, draft): (usize, Draft)| {
            let strides = match turn % 4 {
                1 => Strides::Upwards,
                2 if draft.shows_prefetches => Strides::Far,
                // Packed rows may not be aligned.
                3 if draft.call.aligned == self.job.promised => Strides::Packed,
                _ => Strides::Loose,
            };
            draft.laid_out(Starts::AllOff(turn), strides)
        };
        drafts.into_iter().enumerate().map(varied).collect()
    }

    /// `first` for a version: with each loop twice round, each two neighbours so, each long enough to fetch; and as it is.
    fn repeated(&self, first: Draft, scope: &Scope) -> Vec<Draft> {
        let (tile, first) = (&self.variant.tile, first.aligned(self.alignment_for(scope)));
        let is_whole =
            |axis: &usize| self.open.contains(axis) && first.sizes[*axis] == tile.extents[*axis];
        let loops = tile.loops().into_iter().filter(is_whole).collect_vec();
        let times =
            |draft: &Draft, axis: usize, tiles: usize| draft.with(axis, tiles * tile.extents[axis]);
        let twice = loops.iter().map(|&axis| times(&first, axis, 2));
        let both = loops.windows(2).map(|two| times(&times(&first, two[0], 2), two[1], 2));
        let long =
            iproduct!(self.prefetch.filter(|_| !scope.pads), &loops).map(|(own, &axis)| Draft {
                shows_prefetches: true,
                ..times(&first, axis, (own.sources + TALL) * own.strip)
            });
        twice.chain(both).chain(long).chain([first.clone()]).collect()
    }

    /// Each edge with the least and the most left over, each cut, and all of them at once.
    fn edges(&self) -> Vec<Draft> {
        let tile = &self.variant.tile;
        let (mut all_cut, mut all_over) = (self.plain.clone(), self.plain.clone());
        let mut edges = Vec::new();
        for &axis in &self.open {
            let extent = tile.extents[axis];
            let least = if self.variant.cuts(axis) { 1 } else { extent };
            edges.extend(
                [least, extent + 1, 2 * extent - 1].map(|size| self.plain.with(axis, size)),
            );
            all_cut.sizes[axis] = least;
            all_over.sizes[axis] += usize::from(extent > 1);
        }
        edges.into_iter().chain([all_cut, all_over]).collect()
    }

    fn finish(&self, plan: &Plan, draft: Draft, turn: usize) -> Call {
        let mut arguments = self.arguments(&draft, turn);
        self.align_distances(&draft, &mut arguments);
        // An earlier case would take the call elsewhere.
        let earlier = plan.variants.iter().take_while(|other| other.case != self.variant.case);
        let earlier = earlier.flat_map(|other| &other.case.alternatives).collect_vec();
        let takes = |other: &Known, arguments: &[i64]| {
            other
                .iter()
                .all(|(parameter, value)| arguments[*parameter] == value.magnitude_in(arguments))
        };
        while let Some(other) = earlier.iter().find(|other| takes(other, &arguments))
            && let Some(&(parameter, _)) = other.iter().find(|known| !self.known.contains(known))
        {
            arguments[parameter] += 1;
        }
        let tile = &self.variant.tile;
        let sizes = self.job.axes.iter().map(|axis| axis.size.magnitude_in(&arguments) as usize);
        let tiles = product(sizes.zip(&tile.extents).map(|(size, &extent)| size.div_ceil(extent)));
        let fetched = plan
            .prefetch
            .filter(|_| draft.shows_prefetches)
            .map_or(0, |distance| MOST_STEPS_FETCHED * distance);
        let most = MOST_VECTORS_IN_FULL.max(fetched / self.job.vector_bytes());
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
            // With more sources the first step goes without, and a wider strip may be more than a fetch holds.
            call.fetches_most = call.strides == Strides::Far
                && prefetch.sources < Machine::MOST_PENDING_FETCHES
                && prefetch.strip == prefetch.step;
        }
        call
    }

    /// Arguments that give about the sizes of `draft`. An axis that stands for several puts its size into one of
    /// them, and now and then a factor of two into another.
    fn arguments(&self, draft: &Draft, turn: usize) -> Vec<i64> {
        let mut arguments = vec![1; self.job.parameters.len()];
        self.known
            .iter()
            .for_each(|(parameter, value)| arguments[*parameter] = value.factor as i64);
        for (axis, &size) in self.job.axes.iter().zip(&draft.sizes) {
            let unknowns = axis.size.given(self.known).unknowns;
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
        let is_wanted =
            |own: &Array| draft.call.aligned.covers(own) && !self.job.promised.covers(own);
        let arrays = self.job.accessed().filter(|own| is_wanted(own.1));
        for bytes in arrays.flat_map(|(array, _)| tile.distances(array)) {
            if let [first, ..] = &bytes.unknowns[..]
                && bytes.unknowns.iter().all(|one| is_free(one.parameter))
            {
                let zeros = bytes.magnitude_in(arguments).trailing_zeros();
                arguments[first.parameter] <<=
                    self.job.vector_bytes().ilog2().saturating_sub(zeros);
            }
        }
    }
}
