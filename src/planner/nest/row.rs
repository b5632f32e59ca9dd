//! Along one row of tiles: a loop over the whole ones, and then the part that is left.
//!
//! If a side is not aligned, the loop loads a vector ahead or stores one behind. So it always leaves
//! a record, and the last part finishes what it has begun.

use itertools::{Itertools, izip};

use super::Nest;
use super::access::{Before, Extent, Reader, Span, Writer, store_head};
use super::walk::Moved;
use crate::codegen::func::{Builder, Expr, Repeat, Role, Scheduling, ValueId};
use crate::codegen::lower::{self, Ports};
use crate::machine::{Action, Area, Bank};
use crate::planner::plan::Version;
use crate::planner::tile::{Strand, Strands};
use crate::shuffle::job::Aligned;

/// Where a strand has got to, between two tiles.
#[derive(Clone, Copy)]
struct Cursor {
    pointer: ValueId,
    /// If it runs backwards, or has gaps: the amount that joins its vectors, which no trip changes.
    shift: Option<ValueId>,
    /// If it is not aligned: the vector that the next tile is joined to.
    last: Option<ValueId>,
    /// If it is such an output: its first aligned vector.
    head: Option<ValueId>,
}

impl Cursor {
    fn flattened(cursors: &[Cursor]) -> Vec<ValueId> {
        cursors
            .iter()
            .flat_map(|cursor| [Some(cursor.pointer), cursor.last, cursor.head])
            .flatten()
            .collect()
    }

    /// Cursors of the same shape, from flattened `values`.
    fn refilled(cursors: &[Cursor], values: &[ValueId]) -> Vec<Cursor> {
        let mut values = values.iter().copied();
        let mut next = |_| values.next().expect("a value for each");
        let refill = |cursor: &Cursor| Cursor {
            pointer: next(cursor.pointer),
            shift: cursor.shift,
            last: cursor.last.map(&mut next),
            head: cursor.head.map(&mut next),
        };
        cursors.iter().map(refill).collect()
    }
}

/// One tile of every strand.
struct StrandPorts<'a> {
    readers: Vec<(&'a Strand, Reader)>,
    writers: Vec<(&'a Strand, Writer<'a>)>,
}

impl Ports for StrandPorts<'_> {
    const LOADS_IN_ORDER: bool = true;

    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        match self.readers.iter_mut().find(|(strand, _)| strand.vectors.contains(&number)) {
            Some((strand, reader)) if strand.is_backwards => {
                reader.vector(builder, strand.vectors.end - 1 - number)
            }
            Some((strand, reader)) => reader.vector(builder, number - strand.vectors.start),
            None => builder.pure(Bank::Vector, Action::Undefined, &[]),
        }
    }

    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>) {
        let vector = vector.unwrap_or_else(|| builder.pure(Bank::Vector, Action::Undefined, &[]));
        let (strand, writer) = self
            .writers
            .iter_mut()
            .find(|(strand, _)| strand.vectors.contains(&number))
            .expect("its strand");
        writer.put(number - strand.vectors.start, vector);
        while let Some((at, aligned)) = writer.take_ready(builder) {
            // In place, it overwrites this vector of an input.
            let may_be_the_same = |input: &Strand| {
                [input.area, strand.area] == [Area::Shared; 2]
                    && input.record_bytes == strand.record_bytes
            };
            for (_, reader) in self.readers.iter_mut().filter(|(input, _)| may_be_the_same(input)) {
                reader.aligned(builder, at);
            }
            writer.store(builder, at, aligned);
        }
    }
}

/// How one version converts a row.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    nest: &'a Nest<'a>,
    pub strands: &'a Strands,
    pub version: &'a Version,
}

impl<'a> Nest<'a> {
    pub(super) fn row(&'a self, strands: &'a Strands, version: &'a Version) -> Row<'a> {
        Row { nest: self, strands, version }
    }
}

impl<'a> Row<'a> {
    /// Unless every array is aligned, `width` is more than a tile.
    pub fn convert(self, builder: &mut Builder, starts: &[ValueId], width: ValueId) -> Vec<Moved> {
        let (tiles, left) = self.tiles_and_part(builder, width);
        let first = self.cursors(builder, starts);
        let cursors = self.whole_tiles(builder, &first, tiles);
        for (strand, first, cursor) in izip!(&self.strands.all, &first, &cursors) {
            cursor.head.inspect(|&head| store_head(builder, strand.area, first.pointer, head));
        }
        builder.when(self.has_a_part(left), |builder| self.last_part(builder, &cursors, left));
        let moved = |(strand, cursor): (&Strand, &Cursor)| {
            let ahead = usize::from(strand.is_input && cursor.last.is_some());
            let bytes = builder.value(
                tiles * (strand.vectors.len() * builder.func.len) + ahead * builder.func.len,
            );
            Moved { track: strand.array, pointer: cursor.pointer, bytes }
        };
        izip!(&self.strands.all, &cursors)
            .filter(|(strand, _)| strand.row == 0 && !strand.is_backwards)
            .map(moved)
            .collect()
    }

    /// Whether whole tiles can run to the very end of a row.
    pub fn is_exact(self) -> bool {
        self.version.scope.aligned == Aligned::BOTH
    }

    /// Where strands lie at distances that depend on the width, aligned ones seldom leave a part. Then
    /// another version takes the calls that do.
    pub fn has_only_whole_tiles(self) -> bool {
        self.is_exact() && !self.strands.are_free && self.nest.variant.versions.len() > 1
    }

    /// Whether each row is known to have a whole one.
    pub fn has_a_tile(self) -> bool {
        !self.is_exact()
            || self.nest.has_records && self.strands.records == 1 && self.strands.are_free
    }

    /// The whole tiles, and the records that are left.
    pub fn tiles_and_part(self, builder: &mut Builder, width: ValueId) -> (ValueId, ValueId) {
        let kept_back = usize::from(!self.is_exact());
        let for_the_loop = builder.value(width - kept_back);
        (
            builder.value(for_the_loop / self.strands.records),
            builder.value(for_the_loop % self.strands.records + kept_back),
        )
    }

    pub fn has_a_part(self, left: ValueId) -> Expr {
        let is_whole =
            self.nest.job.axes[self.strands.axis].size.is_multiple_of(self.strands.records);
        match self.is_exact() {
            true if is_whole || self.has_only_whole_tiles() => false.into(),
            true => left.above(0),
            false => true.into(),
        }
    }

    /// From 1 record to a tile's, which must be fewer if every array is aligned.
    pub fn part(self, builder: &mut Builder, starts: &[ValueId], records: ValueId) -> Vec<Moved> {
        let cursors = self.cursors(builder, starts);
        self.last_part(builder, &cursors, records);
        Vec::new()
    }

    /// One whole tile, whose outputs are aligned. Unless its inputs are too, a record follows it.
    pub fn tile(self, builder: &mut Builder, starts: &[ValueId]) {
        let cursors = self.cursors(builder, starts);
        self.perform(builder, &cursors, None, |_, _| Extent::Whole);
    }

    /// The loop alone, by which a plan is judged.
    pub fn only_the_loop(self, builder: &mut Builder, starts: &[ValueId], tiles: ValueId) {
        let first = self.cursors(builder, starts);
        self.whole_tiles(builder, &first, tiles);
    }

    /// At the start of a row. A strand that runs backwards points at its last byte.
    fn cursors(self, builder: &mut Builder, starts: &[ValueId]) -> Vec<Cursor> {
        let cursor = |strand: &Strand| {
            let start =
                self.nest.row_start(builder, strand.array, starts[strand.array], strand.row);
            let last_byte =
                if strand.is_backwards { strand.vectors.len() * builder.func.len - 1 } else { 0 };
            let shift = strand.is_backwards.then(|| builder.value(-start));
            let shift = shift.or(self.has_gaps(strand).then_some(start));
            Cursor { pointer: builder.value(start + last_byte), shift, last: None, head: None }
        };
        self.strands.all.iter().map(cursor).collect()
    }

    fn has_gaps(self, strand: &Strand) -> bool {
        !self.nest.job.arrays[strand.array].gaps.is_empty()
    }

    /// Accesses that move their pointers save words, but fix their order. At offsets, an input can be loaded again.
    fn loop_extent(self) -> Extent {
        if self.version.body.scheduling == Scheduling::AllocateFirst {
            Extent::Whole
        } else {
            Extent::Stepping
        }
    }

    fn whole_tiles(self, builder: &mut Builder, cursors: &[Cursor], tiles: ValueId) -> Vec<Cursor> {
        let aligned = self.version.scope.aligned;
        let first = izip!(&self.strands.all, cursors)
            .map(|(strand, &cursor)| self.primed(builder, strand, cursor))
            .collect_vec();
        let flag = |builder: &mut Builder, is_later: bool| {
            (!aligned.outputs).then(|| {
                builder.remakeable(Bank::Condition, Role::Other, Action::Truth(is_later), &[])
            })
        };
        let initial =
            Cursor::flattened(&first).into_iter().chain(flag(builder, false)).collect_vec();
        let (name, scheduling) =
            (self.nest.name.unwrap_or(aligned.name()), self.version.body.scheduling.clone());
        let repeat =
            Repeat { least: self.has_a_tile().into(), scheduling, ..Repeat::new(name, tiles) };
        let results = builder.repeat(repeat, &initial, |builder, current| {
            let is_later = current.last().copied().filter(|_| !aligned.outputs);
            let mut ports =
                self.perform(builder, &Cursor::refilled(&first, current), is_later, |_, _| {
                    self.loop_extent()
                });
            let mut next = Vec::new();
            for (_, reader) in &mut ports.readers {
                let (pointer, last) = reader.next(builder);
                next.push(Cursor { pointer, shift: None, last, head: None });
            }
            for (_, writer) in &ports.writers {
                let (pointer, last) = writer.next(builder);
                next.push(Cursor { pointer, shift: None, last, head: writer.head });
            }
            Cursor::flattened(&next).into_iter().chain(flag(builder, true)).collect()
        });
        Cursor::refilled(&first, &results)
    }

    /// With what the first trip joins its vectors to.
    fn primed(self, builder: &mut Builder, strand: &Strand, cursor: Cursor) -> Cursor {
        let span = self.span(strand, &cursor, Extent::Stepping);
        if span.shift.is_none() {
            return cursor;
        }
        if strand.is_input {
            let (pointer, first) = span.load_and_step(builder);
            return Cursor { pointer, last: Some(first), ..cursor };
        }
        // The store that is skipped does not move the pointer.
        let skipped = if self.loop_extent() == Extent::Stepping { builder.func.len } else { 0 };
        let [last, head] = [(); 2]
            .map(|()| Some(builder.remakeable(Bank::Vector, Role::Other, Action::Undefined, &[])));
        match self.has_gaps(strand) {
            true => Cursor { last, ..cursor },
            false => {
                Cursor { pointer: builder.value(cursor.pointer + skipped), last, head, ..cursor }
            }
        }
    }

    fn last_part(self, builder: &mut Builder, cursors: &[Cursor], records: ValueId) {
        let extent = |builder: &mut Builder, strand: &Strand| Extent::Part {
            bytes: builder.value(records * strand.record_bytes),
            may_be_full: !self.is_exact(),
        };
        let writers = self.perform(builder, cursors, None, extent).writers;
        // If it alone can be what is not aligned, it starts past the first lane.
        let is_alone = self.nest.variant.certainly_aligned().inputs
            && writers.len() == 1
            && self.nest.tile.loops().len() == 1;
        writers.iter().for_each(|(strand, writer)| {
            writer.finish(builder, strand.record_bytes + usize::from(is_alone))
        });
    }

    fn span(self, strand: &Strand, cursor: &Cursor, extent: Extent) -> Span {
        let is_aligned = self.version.scope.aligned.covers(&self.nest.job.arrays[strand.array]);
        let shift = (!is_aligned).then_some(cursor.shift.unwrap_or(cursor.pointer));
        Span {
            pointer: cursor.pointer,
            shift,
            vectors: strand.vectors.len(),
            is_backwards: strand.is_backwards,
            area: strand.area,
            extent,
        }
    }

    fn perform(
        self,
        builder: &mut Builder,
        cursors: &[Cursor],
        is_later: Option<ValueId>,
        extent: impl Fn(&mut Builder, &Strand) -> Extent,
    ) -> StrandPorts<'a> {
        let mut ports = StrandPorts { readers: Vec::new(), writers: Vec::new() };
        for (strand, cursor) in izip!(&self.strands.all, cursors) {
            let span = self.span(strand, cursor, extent(builder, strand));
            let before = match (cursor.last, is_later) {
                (Some(last), Some(is_later)) => {
                    Before::Either { last, is_later, head: cursor.head }
                }
                (Some(last), None) => Before::Tile(last),
                (None, _) => Before::Nothing,
            };
            match strand.is_input {
                true => ports.readers.push((strand, Reader::new(span, cursor.last))),
                false => ports
                    .writers
                    .push((strand, Writer::new(&self.nest.job.arrays[strand.array], span, before))),
            }
        }
        lower::perform(builder, &self.version.body.sequence, &mut ports);
        ports
    }
}
