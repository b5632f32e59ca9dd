//! Where a row of a tile lies, and how much of it is there. For a whole tile all but its start is known.

use super::ports::Place;
use super::{Nest, term};
use crate::codegen::func::{Builder, Expr, ValueId};
use crate::machine::Scalar;
use crate::planner::plan::Scope;
use crate::planner::tile::Along;
use crate::shuffle::job::Padding;

#[derive(Clone, Copy)]
pub struct TileRow {
    pub array: usize,
    pub start: ValueId,
    /// An address with the same low bits, which may not change within the loop.
    pub shift: ValueId,
    /// False if it lies past the end of an axis, or in padding. Then the two below mean nothing.
    pub exists: ValueId,
    /// The offsets of its first byte that is there, and past its last. Only an input that is read
    /// backwards may lack its first bytes.
    pub from: ValueId,
    pub to: ValueId,
    /// Whether padding may end it.
    pub is_padded: bool,
    /// Whether it is known to end with a whole vector.
    pub has_whole_vectors: bool,
    /// So many more like it are known to lie above it, with no gap in the array. An access that far needs no clamp.
    pub followers: usize,
}

impl TileRow {
    /// This row if it is there, and otherwise `other`.
    pub fn or(self, builder: &mut Builder, other: TileRow) -> TileRow {
        let start = builder.value(self.exists.select(self.start, other.start));
        TileRow { start, shift: start, ..other }
    }

    /// Notes that the row needs `have` to be above `index`.
    pub fn require(&mut self, builder: &mut Builder, have: ValueId, index: usize) {
        if builder.known(have).is_none_or(|have| have as usize <= index) {
            self.exists = builder.value(self.exists.select(have, 0).above(index));
        }
    }
}

impl Nest<'_> {
    pub(super) fn row_start(
        &self,
        builder: &mut Builder,
        array: usize,
        first: ValueId,
        row: usize,
    ) -> ValueId {
        self.tile.faces[array].indices(row).into_iter().fold(first, |start, (axis, index)| {
            let stride = builder.value(self.stride(builder, axis, array));
            // A longer factor would take a word of its own.
            let near = if builder.known(stride).is_some() { 0 } else { index % 64 };
            let far = builder.scalar(Scalar::PlusTimes((index - near) as u32), &[start, stride]);
            builder.scalar(Scalar::PlusTimes(near as u32), &[far, stride])
        })
    }

    /// Row `number`; and, if that may not be there, the first, if it can stand in for it.
    pub(super) fn row_and_stand_in(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        place: &Place,
        array: usize,
        number: usize,
    ) -> (TileRow, Option<TileRow>) {
        let [row, first] =
            [number, 0].map(|number| self.tile_row(builder, scope, place, array, number));
        let is_alike =
            (first.from, first.to) == (row.from, row.to) && builder.known(first.exists) == Some(1);
        (row, (is_alike && builder.known(row.exists).is_none()).then_some(first))
    }

    fn tile_row(
        &self,
        builder: &mut Builder,
        scope: &Scope,
        place: &Place,
        array: usize,
        number: usize,
    ) -> TileRow {
        let (face, own) = (&self.tile.faces[array], &self.job.arrays[array]);
        let indices = face.indices(number);
        let higher_rows = |(across, &(axis, index)): (&Along, &(usize, usize))| {
            if self.job.axes[axis].strides[array].is_backwards() {
                index
            } else {
                across.count - 1 - index
            }
        };
        let is_dense_and_whole = own.strides.is_empty() && scope.cut.is_empty() && !scope.pads;
        let start = self.row_start(builder, array, place.starts[array], number);
        let same_low_bits = place.same_low_bits.get(array).copied().flatten();
        let mut row = TileRow {
            array,
            start,
            shift: same_low_bits
                .map_or(start, |first| self.row_start(builder, array, first, number)),
            exists: builder.value(true),
            from: builder.value(0),
            to: builder.value(own.record_bytes),
            is_padded: false,
            has_whole_vectors: own.record_bytes.is_multiple_of(builder.func.len),
            followers: face
                .across
                .iter()
                .zip(&indices)
                .map(higher_rows)
                .filter(|_| is_dense_and_whole)
                .sum(),
        };
        let present = |builder: &mut Builder, axis: usize| match scope.cut.contains(&axis) {
            true => place.present[axis],
            false => builder.value(self.tile.extents[axis]),
        };
        for &(axis, index) in indices.iter().filter(|own| own.1 > 0) {
            let present = present(builder, axis);
            row.require(builder, present, index);
        }

        // How many indices the row has of the outermost axis of its run.
        let mut count = builder.value(1);
        if let Some(&last) = face.run.last() {
            count = present(builder, last.axis);
            self.end_after(builder, &mut row, last, count);
        }
        for padding in
            self.job.padded().filter(|(_, one)| scope.pads && one.is_input == own.is_input)
        {
            let lowest = self.lowest_place(
                builder,
                array,
                padding.0,
                place.starts[padding.0],
                &indices,
                count,
            );
            self.end_at_padding(builder, &mut row, padding, lowest);
        }
        row
    }

    /// Gives `row` so many indices of the `last` axis of its run.
    fn end_after(&self, builder: &mut Builder, row: &mut TileRow, last: Along, count: ValueId) {
        let stride = &self.job.axes[last.axis].strides[row.array];
        let unit = builder.value(term(builder, &stride.magnitude()));
        row.to = builder.value(count * unit);
        row.has_whole_vectors = stride
            .scaled(builder.known(count).map_or(1, |count| count as usize))
            .is_multiple_of(builder.func.len);
        if stride.is_backwards() {
            let all = builder.value(unit * last.count);
            (row.from, row.to) = (builder.value(all - row.to), all);
        }
    }

    /// The place in a padded dimension of a row's lowest byte, as a value that rows share and an offset.
    /// `first` is that of the tile's first element.
    fn lowest_place(
        &self,
        builder: &Builder,
        array: usize,
        track: usize,
        first: ValueId,
        indices: &[(usize, usize)],
        outermost: ValueId,
    ) -> (Expr, usize) {
        let weight = |axis: usize| &self.job.axes[axis].strides[track];
        let (mut place, mut offset) = (Expr::from(first), 0);
        for &(axis, index) in indices {
            match weight(axis).known().filter(|_| !weight(axis).is_backwards()) {
                Some(weight) => offset += index * weight,
                None => place = place + term(builder, weight(axis)) * index,
            }
        }
        let run = &self.tile.faces[array].run;
        for (at, along) in run.iter().enumerate().filter(|(_, own)| weight(own.axis).is_backwards())
        {
            let count =
                if at + 1 == run.len() { outermost.into() } else { Expr::from(along.count) };
            place = place + (count - 1) * term(builder, weight(along.axis));
        }
        (place, offset)
    }

    fn end_at_padding(
        &self,
        builder: &mut Builder,
        row: &mut TileRow,
        (track, padding): (usize, &Padding),
        (place, offset): (Expr, usize),
    ) {
        let length = builder.value(term(builder, &padding.length));
        let room = builder.value(length - place.at_most(length));
        // A tile starts within the dimension, unless more than its edge has a loop or is reversed.
        let mut weights = self.job.axes.iter().map(|axis| &axis.strides[track]);
        let starts_within = !self.tile.moves_in_padding(track)
            && weights.all(|weight| weight.known().is_some() && !weight.is_backwards());
        if offset > 0 || !starts_within {
            row.require(builder, room, offset);
        }
        if self.tile.faces[row.array]
            .run
            .iter()
            .any(|own| !self.job.axes[own.axis].strides[track].is_zero())
        {
            let stride = &padding.strides[row.array];
            row.to =
                builder.value(row.to.at_most(row.from + (room - offset) * term(builder, stride)));
            row.is_padded = true;
            row.has_whole_vectors &= stride.is_multiple_of(builder.func.len);
        }
    }
}
