//! Loads and stores the rows of one tile by itself, through aligned accesses alone.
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

use super::Nest;
use super::rows::TileRow;
use crate::codegen::func::{Builder, Expr, ValueId};
use crate::codegen::lower::Ports;
use crate::machine::{Access, Action, Addressing, Bank, Guard, Op, base_and_offset};
use crate::planner::plan::Version;
use crate::planner::terms;
use crate::planner::tile::Spot;
use crate::shuffle::job::Fill;

/// Beside `valign`, `vlalign` and `vsetq`.
pub const NEEDED_ACROSS_ROWS: [Op; 4] = [Op::ToPredicate, Op::SplatW, Op::Zero, Op::And];

/// Where a tile is.
pub struct Place<'a> {
    /// On each track.
    pub starts: &'a [ValueId],
    /// As in a patch.
    pub present: &'a [ValueId],
    /// For each array: the start of the loop's first tile, if all have its alignment.
    pub same_low_bits: &'a [Option<ValueId>],
}

pub struct TilePorts<'a> {
    nest: &'a Nest<'a>,
    version: &'a Version,
    place: Place<'a>,
    /// The aligned vectors of the inputs, and the vectors of the outputs.
    loaded: FxHashMap<Spot, ValueId>,
    made: FxHashMap<Spot, ValueId>,
}

impl Ports for TilePorts<'_> {
    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        let spot = self.nest.tile.spot(true, number);
        if !self.nest.job.arrays[spot.array].is_accessed {
            return builder.pure(Bank::Vector, Action::Undefined, &[]);
        }
        let (row, stand_in) = self.row(builder, spot);
        let read = stand_in.map_or(row, |first| row.or(builder, first));
        let mut vector = self.load(builder, &read, spot);
        if !self.version.scope.aligned.inputs {
            let high = self.load(builder, &read, Spot { at: spot.at + 1, ..spot });
            vector = builder.data(Action::hvx(Op::Align), &[high, vector, read.start]);
        }
        self.padded(builder, &row, spot.at, vector)
    }

    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>) {
        let tile = self.nest.tile;
        // In place, it may overwrite any of the inputs. What is not used of these is pruned.
        if self.made.is_empty() && self.nest.job.works_in_place() {
            (0..tile.vectors(true)).for_each(|number| _ = self.input(builder, number));
        }
        let spot = tile.spot(false, number);
        let (row, stand_in) = self.row(builder, spot);
        let vector = vector.unwrap_or_else(|| builder.pure(Bank::Vector, Action::Undefined, &[]));
        if row.has_whole_vectors && self.version.scope.aligned.outputs {
            self.made.insert(spot, vector);
            return self.store_aligned(builder, row, spot.at, vector);
        }
        let (row, vector) = self.or_the_first_again(builder, spot, (row, stand_in), vector);
        self.made.insert(spot, vector);
        let count = tile.faces[spot.array].row_vectors;
        for at in [spot.at, (spot.at + 1) % count].into_iter().dedup() {
            if let Some(shifted) = self.shifted(builder, &row, Spot { at, ..spot }) {
                self.store_shifted(builder, &row, at, shifted);
            }
        }
    }
}

impl<'a> TilePorts<'a> {
    pub(super) fn new(nest: &'a Nest<'a>, version: &'a Version, place: Place<'a>) -> TilePorts<'a> {
        TilePorts { nest, version, place, loaded: FxHashMap::default(), made: FxHashMap::default() }
    }

    fn row(&self, builder: &mut Builder, spot: Spot) -> (TileRow, Option<TileRow>) {
        self.nest.row_and_stand_in(builder, &self.version.scope, &self.place, spot.array, spot.row)
    }

    /// The base and the access for aligned vector `at` of `row`, or for the nearest that holds some of it.
    fn address(&self, builder: &mut Builder, row: &TileRow, at: usize) -> (ValueId, Access) {
        let (len, area) = (builder.func.len, self.nest.tile.area(row.array));
        let last = row.to * (1 + row.followers) - 1;
        let offset = builder.value(Expr::from(at * len).at_least(row.from).at_most(last));
        if builder.known(row.exists) == Some(1) && builder.known(offset) == Some((at * len) as u32)
        {
            let (base, offset) = base_and_offset(at);
            let is_aligned = self.version.scope.aligned.covers(&self.nest.job.arrays[row.array]);
            let access = Access { is_aligned, ..Access::aligned(area, offset) };
            return (builder.value(row.start + base * len), access);
        }
        let address = builder
            .value(row.exists.select(row.start + offset, self.nest.pointer(builder, row.array)));
        (address, Access { area, addressing: Addressing::Offset(0), is_aligned: false })
    }

    fn load(&mut self, builder: &mut Builder, row: &TileRow, spot: Spot) -> ValueId {
        if let Some(&known) = self.loaded.get(&spot) {
            return known;
        }
        let (base, access) = self.address(builder, row, spot.at);
        *self.loaded.entry(spot).or_insert(builder.data(Action::Load(access), &[base]))
    }

    /// Vector `at` of an input's row, with the fill where it is padding.
    fn padded(
        &self,
        builder: &mut Builder,
        row: &TileRow,
        at: usize,
        mut vector: ValueId,
    ) -> ValueId {
        let fill = terms::fill(builder, self.nest.job);
        if row.is_padded {
            let mask = bytes_before(builder, row.to, at);
            vector = builder.data(Action::hvx(Op::And), &[vector, mask]);
            if self.nest.job.fill != Fill::ZERO {
                let within = builder.pure(Bank::Vector, Action::hvx(Op::And), &[fill, mask]);
                let beyond = builder.pure(Bank::Vector, Action::hvx(Op::Xor), &[fill, within]);
                vector = builder.data(Action::hvx(Op::Or), &[vector, beyond]);
            }
        }
        if !self.version.scope.pads || !self.nest.job.paddings.iter().any(|one| one.is_input) {
            return vector;
        }
        match builder.known(row.exists) {
            Some(0) => fill,
            Some(_) => vector,
            None => builder.data(Action::CopyIf(false), &[vector, fill, row.exists]),
        }
    }

    /// `condition` is what the `guard` reads.
    fn store(
        &self,
        builder: &mut Builder,
        row: &TileRow,
        at: usize,
        vector: ValueId,
        guard: Guard,
        condition: &[ValueId],
    ) {
        let (base, access) = self.address(builder, row, at);
        builder.emit(Action::Store(access, guard), &[], &[&[base, vector], condition].concat());
    }

    /// One vector of an aligned row of whole vectors, if the row reaches it.
    fn store_aligned(&self, builder: &mut Builder, mut row: TileRow, at: usize, vector: ValueId) {
        let (len, face) = (builder.func.len, &self.nest.tile.faces[row.array]);
        // Rows are cut between two indices, so neighbours share a condition.
        let unit = face.row_bytes / face.run.last().map_or(1, |last| last.count);
        let unit = if row.is_padded || !unit.is_multiple_of(len) { len } else { unit };
        if at * len >= unit {
            row.require(builder, row.to, at * len / unit * unit);
        }
        let whole =
            TileRow { exists: builder.value(true), to: builder.value((at + 1) * len), ..row };
        match builder.known(row.exists) {
            Some(0) => {}
            Some(_) => self.store(builder, &whole, at, vector, Guard::Always, &[]),
            None => self.store(builder, &whole, at, vector, Guard::If, &[row.exists]),
        }
    }

    /// A row of one whole vector that is not there writes the first row again, which is cheaper than an empty mask.
    fn or_the_first_again(
        &self,
        builder: &mut Builder,
        spot: Spot,
        (row, stand_in): (TileRow, Option<TileRow>),
        vector: ValueId,
    ) -> (TileRow, ValueId) {
        let is_one_vector = self.nest.tile.faces[spot.array].row_vectors == 1
            && builder.known(row.to) == Some(builder.func.len as u32);
        match stand_in.zip(self.made.get(&Spot { row: 0, ..spot })).filter(|_| is_one_vector) {
            Some((first, &again)) => {
                let vector = builder.data(Action::CopyIf(false), &[vector, again, row.exists]);
                (row.or(builder, first), vector)
            }
            None => (row, vector),
        }
    }

    /// The aligned vector at `spot`, once both that it is cut from are made. One vector serves for both ends of a row.
    fn shifted(&self, builder: &mut Builder, row: &TileRow, spot: Spot) -> Option<ValueId> {
        let count = self.nest.tile.faces[spot.array].row_vectors;
        let [high, low] = [spot.at, (spot.at + count - 1) % count]
            .map(|at| self.made.get(&Spot { at, ..spot }).copied());
        Some(builder.data(Action::hvx(Op::LeftAlign), &[high?, low?, row.start]))
    }

    fn store_shifted(&self, builder: &mut Builder, row: &TileRow, at: usize, vector: ValueId) {
        let (len, count) = (builder.func.len, self.nest.tile.faces[row.array].row_vectors);
        let certain_bytes = builder
            .known(row.to)
            .filter(|_| builder.known(row.exists) == Some(1))
            .map_or(0, |bytes| bytes as usize);
        if at > 0 && certain_bytes >= (at + 1) * len {
            // Within the row.
            self.store(builder, row, at, vector, Guard::Always, &[]);
        } else if certain_bytes == count * len {
            // The two ends of a row of whole vectors share a mask.
            let before = self.lanes_before(builder, row);
            self.store(builder, row, 0, vector, Guard::Where(false), &[before]);
            self.store(builder, row, count, vector, Guard::Where(true), &[before]);
        } else if count == 1 && self.compares_lanes(row) && self.nest.machine.has(Op::SubtractB) {
            self.store_within_two_vectors(builder, row, vector);
        } else {
            self.store_masked(builder, row, at, vector);
            if at == 0 {
                self.store_masked(builder, row, count, vector);
            }
        }
    }

    /// Whether the masks of `row` are made by comparisons, which leave the permute unit free.
    fn compares_lanes(&self, row: &TileRow) -> bool {
        self.version.body.spares_permutes && row.shift == row.start
    }

    /// The lanes of its first aligned vector that lie before `row`.
    fn lanes_before(&self, builder: &mut Builder, row: &TileRow) -> ValueId {
        if !self.compares_lanes(row) {
            return builder.pure(Bank::Predicate, Action::hvx(Op::Prefix), &[row.shift]);
        }
        let (first, lanes) = (splat(builder, row.start % builder.func.len), lanes_from(builder, 0));
        builder.pure(Bank::Predicate, Action::Above { is_signed: false }, &[first, lanes])
    }

    /// A row of at most a vector's bytes.
    fn store_within_two_vectors(&self, builder: &mut Builder, row: &TileRow, vector: ValueId) {
        let len = builder.func.len;
        let (first, bytes) =
            (splat(builder, row.start % len), splat(builder, row.exists.select(row.to, 0)));
        for (at, [taken, limit]) in [[first, bytes], [bytes, first]].into_iter().enumerate() {
            let lanes = lanes_from(builder, at * len);
            let rest = builder.pure(Bank::Vector, Action::hvx(Op::SubtractB), &[lanes, taken]);
            let lanes =
                builder.pure(Bank::Predicate, Action::Above { is_signed: false }, &[limit, rest]);
            self.store(builder, row, at, vector, Guard::Where(true), &[lanes]);
        }
    }

    /// Aligned vector `at` of any row. Its mask is shifted as its bytes are.
    fn store_masked(&self, builder: &mut Builder, row: &TileRow, at: usize, vector: ValueId) {
        let count = self.nest.tile.faces[row.array].row_vectors;
        let zero = builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]);
        let [high, low] = [at, at.wrapping_sub(1)]
            .map(|at| if at < count { bytes_before(builder, row.to, at) } else { zero });
        let mask = builder.pure(Bank::Vector, Action::hvx(Op::LeftAlign), &[high, low, row.shift]);
        let bits = builder.value(row.exists.select(-1, 0));
        let lanes = builder.pure(Bank::Predicate, Action::hvx(Op::ToPredicate), &[mask, bits]);
        self.store(builder, row, at, vector, Guard::Where(true), &[lanes]);
    }
}

fn splat(builder: &mut Builder, byte: Expr) -> ValueId {
    let byte = builder.value(byte);
    builder.pure(Bank::Vector, Action::hvx(Op::SplatB), &[byte])
}

/// The number of each lane, plus `first`.
fn lanes_from(builder: &mut Builder, first: usize) -> ValueId {
    let table =
        builder.tables(&[(first..first + builder.func.len).map(|lane| lane as u8).collect()]);
    builder.table(table, 0)
}

/// A vector of ones in those lanes of vector `at` of a row that lie before byte `end`.
pub fn bytes_before(builder: &mut Builder, end: ValueId, at: usize) -> ValueId {
    let len = builder.func.len;
    let word = builder.value(if at == 0 { (-1).into() } else { end.above(at * len).select(-1, 0) });
    let ones = builder.pure(Bank::Vector, Action::hvx(Op::SplatW), &[word]);
    let missing = builder.value(Expr::from((at + 1) * len) - end.at_most((at + 1) * len));
    if builder.known(missing) == Some(0) {
        return ones;
    }
    let zero = builder.pure(Bank::Vector, Action::hvx(Op::Zero), &[]);
    builder.pure(Bank::Vector, Action::hvx(Op::Align), &[zero, ones, missing])
}
