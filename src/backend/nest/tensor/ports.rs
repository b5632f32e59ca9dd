//! Loads and stores the rows of one tile, through aligned accesses alone.
//!
//! ```text
//! aligned vectors     . . a a | a a . .
//! loaded              whole     whole       and joined by valign
//! stored              masked    masked      after a vlalign
//! ```
//!
//! Every address is clamped to the row. A row that is not there gives way to the tile's first,
//! if that is like it; otherwise to the start of the array, where it is stored under an empty mask.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loops::Loops;
use super::rows::Row;
use super::variant::Version;
use crate::backend::func::{Builder, ValueId};
use crate::backend::nest::access::{Before, Extent, Reader, Span, Writer};
use crate::backend::nest::block::Ports;
use crate::machine::{Access, Action, Addressing, Area, Bank, Guard, Op, Scalar, base_and_offset};
use crate::shuffle::pattern::{INPUT, OUTPUT};

const AREAS: [Area; 2] = [Area::Input, Area::Output];

/// Where a tile is.
pub struct Place {
    /// On each track.
    pub starts: Vec<ValueId>,
    /// For each side: the start of the loop's first tile, if all have its alignment.
    pub same_low_bits: [Option<ValueId>; 2],
    /// For a side whose accesses move its pointers: the start of each row.
    pub stepping: [Vec<ValueId>; 2],
}

impl Place {
    pub fn at(starts: &[ValueId]) -> Place {
        Place { starts: starts.to_vec(), same_low_bits: [None; 2], stepping: Default::default() }
    }
}

pub struct TilePorts<'a> {
    loops: &'a Loops<'a>,
    version: &'a Version,
    place: Place,
    /// For the rows that step.
    readers: Vec<Reader>,
    writers: Vec<Writer>,
    /// By row and number: the aligned vectors of the input, and the vectors of the output.
    loaded: FxHashMap<(usize, usize), ValueId>,
    made: FxHashMap<(usize, usize), ValueId>,
}

impl<'a> TilePorts<'a> {
    pub fn new(loops: &'a Loops<'a>, version: &'a Version, place: Place) -> TilePorts<'a> {
        let spans = |side: usize| {
            let (vectors, area) = (loops.variant.tile.row_vectors(side), AREAS[side]);
            let span = move |&pointer| Span {
                pointer,
                shift: None,
                vectors,
                area,
                extent: Extent::Stepping,
            };
            place.stepping[side].iter().map(span)
        };
        let readers = spans(INPUT).map(|span| Reader::new(span, None)).collect();
        let writers = spans(OUTPUT).map(|span| Writer::new(span, Before::Nothing)).collect();
        let (loaded, made) = Default::default();
        TilePorts { loops, version, place, readers, writers, loaded, made }
    }

    /// Where the rows that step have got to.
    pub fn stepped(&mut self, builder: &mut Builder) -> Vec<ValueId> {
        let inputs = self.readers.iter_mut().map(|reader| reader.next(builder).0).collect_vec();
        inputs.into_iter().chain(self.writers.iter().map(|writer| writer.next(builder).0)).collect()
    }

    fn row(&self, builder: &mut Builder, side: usize, number: usize) -> (Row, Option<Row>) {
        self.loops.variant.row_and_stand_in(builder, self.version, &self.place, (side, number))
    }

    /// The base and the access for aligned vector `at` of `row`, or for the nearest that holds some of it.
    fn address(
        &self,
        builder: &mut Builder,
        side: usize,
        row: &Row,
        at: usize,
    ) -> (ValueId, Access) {
        let (len, last) = (builder.func.len, builder.plus(row.to, i32::from(row.is_followed) - 1));
        let wanted = builder.number(at * len);
        let offset = builder.scalar(Scalar::Max, &[wanted, row.from]);
        let offset = builder.min(offset, last);
        let is_always_there = builder.known(row.exists) == Some(1);
        if is_always_there && builder.known(offset) == Some((at * len) as u32) {
            let (base, offset) = base_and_offset(at);
            let is_aligned = self.version.aligned.on(side);
            let access = Access { is_aligned, ..Access::aligned(AREAS[side], offset) };
            return (builder.plus(row.start, (base * len) as i32), access);
        }
        let address = builder.sum(row.start, offset);
        let safe = builder.func.parameters[self.loops.variant.space.signature.pointer(side)].value;
        let access =
            Access { area: AREAS[side], addressing: Addressing::Offset(0), is_aligned: false };
        (builder.choose(row.exists, address, safe), access)
    }

    fn load(&mut self, builder: &mut Builder, (number, row): (usize, &Row), at: usize) -> ValueId {
        if let Some(&known) = self.loaded.get(&(number, at)) {
            return known;
        }
        let (base, access) = self.address(builder, INPUT, row, at);
        *self.loaded.entry((number, at)).or_insert(builder.data(Action::Load(access), &[base]))
    }

    fn store(
        &self,
        builder: &mut Builder,
        row: &Row,
        at: usize,
        vector: ValueId,
        guard: (Guard, &[ValueId]),
    ) {
        let (base, access) = self.address(builder, OUTPUT, row, at);
        builder.emit(Action::Store(access, guard.0), &[], &[&[base, vector], guard.1].concat());
    }

    /// One vector of an aligned row of whole vectors.
    fn store_aligned(&self, builder: &mut Builder, mut row: Row, at: usize, vector: ValueId) {
        let len = builder.func.len;
        if at > 0 {
            // Rows are cut between two indices, so neighbours share a condition.
            let run = &self.loops.variant.tile.faces[OUTPUT].run;
            let unit = run.iter().rev().skip(1).map(|own| own.1).product::<usize>();
            let unit = if row.is_padded || !unit.is_multiple_of(len) { len } else { unit };
            if at * len >= unit {
                row.require(builder, row.to, at * len / unit * unit);
            }
        }
        let whole = Row { exists: builder.truth(true), to: builder.number((at + 1) * len), ..row };
        match builder.known(row.exists) {
            Some(0) => {}
            Some(_) => self.store(builder, &whole, at, vector, (Guard::Always, &[])),
            None => self.store(builder, &whole, at, vector, (Guard::If, &[row.exists])),
        }
    }

    /// Aligned vector `at` of a row of `count`, once both that it is cut from are made. One vector
    /// serves for both ends.
    fn shifted(
        &self,
        builder: &mut Builder,
        (number, row): (usize, &Row),
        at: usize,
        count: usize,
    ) -> Option<ValueId> {
        let [high, low] =
            [at, at + count - 1].map(|at| self.made.get(&(number, at % count)).copied());
        Some(builder.data(Action::hvx(Op::LeftAlign), &[high?, low?, row.start]))
    }

    /// The lanes of its first aligned vector that lie before `row`.
    fn lanes_before(&self, builder: &mut Builder, row: &Row) -> ValueId {
        if !self.loops.variant.spares_permutes || row.shift != row.start {
            return builder.pure(Bank::Predicate, Action::hvx(Op::Prefix), &[row.shift]);
        }
        let len = builder.func.len;
        let (offset, lanes) =
            (builder.remainder(row.start, len), builder.tables(&[(0..len as u8).collect()]));
        let offsets = builder.pure(Bank::Vector, Action::hvx(Op::SplatB), &[offset]);
        let lanes = builder.table(lanes, 0);
        builder.pure(Bank::Predicate, Action::Above, &[offsets, lanes])
    }

    /// Aligned vector `at` of any row.
    fn store_masked(
        &self,
        builder: &mut Builder,
        row: &Row,
        at: usize,
        count: usize,
        vector: ValueId,
    ) {
        let zero = builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]);
        let [high, low] = [at, at.wrapping_sub(1)]
            .map(|at| if at < count { bytes_before(builder, row.to, at) } else { zero });
        let mask = builder.pure(Bank::Vector, Action::hvx(Op::LeftAlign), &[high, low, row.shift]);
        let (all, none) = (builder.number(usize::MAX), builder.number(0));
        let bits = builder.choose(row.exists, all, none);
        let lanes = builder.pure(Bank::Predicate, Action::hvx(Op::ToPredicate), &[mask, bits]);
        self.store(builder, row, at, vector, (Guard::Where(true), &[lanes]));
    }
}

/// A vector of ones in those lanes of vector `at` of a row that lie before byte `end`.
fn bytes_before(builder: &mut Builder, end: ValueId, at: usize) -> ValueId {
    let (len, all, none) = (builder.func.len, builder.number(usize::MAX), builder.number(0));
    let (has_some, limit) = match at {
        0 => (builder.truth(true), builder.number(len)),
        _ => (builder.is_above(end, at * len), builder.number((at + 1) * len)),
    };
    let word = builder.choose(has_some, all, none);
    let ones = builder.pure(Bank::Vector, Action::hvx(Op::SplatW), &[word]);
    let end = builder.min(end, limit);
    let missing = builder.scalar(Scalar::Difference, &[limit, end]);
    if builder.known(missing) == Some(0) {
        return ones;
    }
    let zero = builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]);
    builder.pure(Bank::Vector, Action::hvx(Op::Align), &[zero, ones, missing])
}

impl Ports for TilePorts<'_> {
    fn input(&mut self, builder: &mut Builder, vector: usize) -> ValueId {
        let count = self.loops.variant.tile.row_vectors(INPUT);
        let (number, at) = (vector / count, vector % count);
        if let Some(reader) = self.readers.get_mut(number) {
            return reader.vector(builder, at);
        }
        let (row, stand_in) = self.row(builder, INPUT, number);
        let read = stand_in.map_or(row, |first| row.or(builder, first));
        let mut vector = self.load(builder, (number, &read), at);
        if !self.version.aligned.inputs {
            let high = self.load(builder, (number, &read), at + 1);
            vector = builder.data(Action::hvx(Op::Align), &[high, vector, read.start]);
        }
        if row.is_padded {
            let mask = bytes_before(builder, row.to, at);
            vector = builder.data(Action::hvx(Op::And), &[vector, mask]);
        }
        let pads = self.version.pads
            && self.loops.variant.space.paddings.iter().any(|one| one.side == INPUT);
        if pads && builder.known(row.exists) != Some(1) {
            let zero = builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]);
            vector = match builder.known(row.exists) {
                Some(_) => zero,
                None => builder.data(Action::CopyIf(false), &[vector, zero, row.exists]),
            };
        }
        self.loops.repacked(builder, INPUT, vector)
    }

    fn output(&mut self, builder: &mut Builder, vector_number: usize, vector: Option<ValueId>) {
        let (count, len) = (self.loops.variant.tile.row_vectors(OUTPUT), builder.func.len);
        let (number, at) = (vector_number / count, vector_number % count);
        let Some(vector) = vector else { return };
        if let Some(writer) = self.writers.get_mut(number) {
            writer.put(at, vector);
            while let Some((at, vector)) = writer.take_ready(builder) {
                writer.store(builder, at, vector);
            }
            return;
        }
        let (mut row, stand_in) = self.row(builder, OUTPUT, number);
        let mut vector = self.loops.repacked(builder, OUTPUT, vector);
        if row.has_whole_vectors && self.version.aligned.outputs {
            return self.store_aligned(builder, row, at, vector);
        }
        // A row that is not there writes the first row again, if that has been made.
        if let (Some(first), Some(&again), 1) = (stand_in, self.made.get(&(0, at)), count)
            && builder.known(row.to) == Some(len as u32)
        {
            vector = builder.data(Action::CopyIf(false), &[vector, again, row.exists]);
            row = row.or(builder, first);
        }
        let (bytes, is_always_there) =
            (builder.known(row.to), builder.known(row.exists) == Some(1));
        let is_whole = bytes == Some((count * len) as u32);
        self.made.insert((number, at), vector);
        for at in [at, (at + 1) % count].into_iter().dedup() {
            let Some(vector) = self.shifted(builder, (number, &row), at, count) else { continue };
            let is_filled =
                is_always_there && bytes.is_some_and(|bytes| bytes as usize >= (at + 1) * len);
            if at > 0 && is_filled {
                self.store(builder, &row, at, vector, (Guard::Always, &[]));
            } else if is_whole && is_always_there {
                let before = self.lanes_before(builder, &row);
                self.store(builder, &row, 0, vector, (Guard::Where(false), &[before]));
                self.store(builder, &row, count, vector, (Guard::Where(true), &[before]));
            } else {
                self.store_masked(builder, &row, at, count, vector);
                if at == 0 {
                    self.store_masked(builder, &row, count, count, vector);
                }
            }
        }
    }
}
