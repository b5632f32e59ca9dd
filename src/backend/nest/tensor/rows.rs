//! Where a row of a tile lies, and how much of it is there. For a whole tile all but its start is known.

use super::ports::Place;
use super::tile::Across;
use super::variant::{Variant, Version};
use crate::backend::func::{Builder, ValueId};
use crate::machine::Scalar;

#[derive(Clone, Copy)]
pub struct Row {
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
    /// Whether the byte after it is known to be in the array, so that an access needs no clamp.
    pub is_followed: bool,
}

impl Row {
    /// This row if it is there, and otherwise `other`.
    pub fn or(self, builder: &mut Builder, other: Row) -> Row {
        let start = builder.choose(self.exists, self.start, other.start);
        Row { start, shift: start, ..other }
    }

    /// Notes that the row needs `have` to be above `index`.
    pub fn require(&mut self, builder: &mut Builder, have: ValueId, index: usize) {
        if builder.known(have).is_none_or(|have| have as usize <= index) {
            let zero = builder.number(0);
            let have = builder.choose(self.exists, have, zero);
            self.exists = builder.is_above(have, index);
        }
    }
}

impl Variant {
    pub(super) fn row_start(
        &self,
        builder: &mut Builder,
        side: usize,
        first: ValueId,
        row: usize,
    ) -> ValueId {
        self.tile.faces[side].indices(row).into_iter().fold(first, |start, (axis, index)| {
            let stride = self.space.axes[axis].strides[side].value(builder);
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
        version: &Version,
        place: &Place,
        (side, number): (usize, usize),
    ) -> (Row, Option<Row>) {
        let [row, first] =
            [number, 0].map(|number| self.row(builder, version, place, (side, number)));
        let is_alike =
            (first.from, first.to) == (row.from, row.to) && builder.known(first.exists) == Some(1);
        (row, (is_alike && builder.known(row.exists).is_none()).then_some(first))
    }

    fn row(
        &self,
        builder: &mut Builder,
        version: &Version,
        place: &Place,
        (side, number): (usize, usize),
    ) -> Row {
        let (face, start) =
            (&self.tile.faces[side], self.row_start(builder, side, place.starts[side], number));
        let mut row = Row {
            start,
            shift: place.same_low_bits[side]
                .map_or(start, |first| self.row_start(builder, side, first, number)),
            exists: builder.truth(true),
            from: builder.number(0),
            to: builder.number(1),
            is_padded: false,
            has_whole_vectors: false,
            is_followed: false,
        };
        let there = |builder: &mut Builder, axis: usize| match version.cut.contains(&axis) {
            true => self.indices_in_a_tile(builder, axis),
            false => builder.number(self.tile.extents[axis]),
        };
        let indices = face.indices(number);
        for &(axis, index) in indices.iter().filter(|own| own.1 > 0) {
            let there = there(builder, axis);
            row.require(builder, there, index);
        }

        let has_a_higher_row = |(across, &(axis, index)): (&Across, &(usize, usize))| {
            let is_backwards = self.space.axes[axis].strides[side].factor < 0;
            index != if is_backwards { 0 } else { (across.rows - 1) * across.step }
        };
        row.is_followed = self.space.signature.strides[side] == 0
            && version.cut.is_empty()
            && !version.pads
            && face.across.iter().zip(&indices).any(has_a_higher_row);

        // How many indices the row has of the outermost axis of its run.
        let mut count = builder.number(1);
        if let Some(&(axis, most)) = face.run.last() {
            let before = indices.iter().find(|own| own.0 == axis).map_or(0, |own| own.1);
            count = there(builder, axis);
            if most < self.tile.extents[axis] {
                let (left, most) = (builder.plus(count, -(before as i32)), builder.number(most));
                count = builder.min(left, most);
            }
            let stride = &self.space.axes[axis].strides[side];
            let unit = stride.magnitude().value(builder);
            row.to = builder.scalar(Scalar::Product, &[count, unit]);
            let counted = builder.known(count).map_or(1, |count| count as usize);
            row.has_whole_vectors = stride.scaled(counted).is_multiple_of(self.space.len);
            if stride.factor < 0 {
                let all = builder.times(unit, most);
                (row.from, row.to) = (builder.scalar(Scalar::Difference, &[all, row.to]), all);
            }
        }
        for track in
            self.space.padded().filter(|(_, one)| version.pads && one.side == side).map(|one| one.0)
        {
            self.end_at_padding(builder, &mut row, (track, place.starts[track]), &indices, count);
        }
        row
    }

    /// `first` is the place in the padded dimension of the tile's first element.
    fn end_at_padding(
        &self,
        builder: &mut Builder,
        row: &mut Row,
        (track, first): (usize, ValueId),
        indices: &[(usize, usize)],
        outermost_count: ValueId,
    ) {
        let padding = &self.space.paddings[track - 2];
        let (run, weight) = (&self.tile.faces[padding.side].run, |axis: usize| {
            &self.space.axes[axis].strides[track]
        });
        // The row's lowest byte is at `place + offset`. Rows share a place where they can.
        let (mut place, mut offset) = (first, 0);
        for &(axis, index) in indices {
            match weight(axis).known().filter(|_| weight(axis).factor >= 0) {
                Some(weight) => offset += index * weight,
                None => {
                    let weight = weight(axis).value(builder);
                    place = builder.scalar(Scalar::PlusTimes(index as u32), &[place, weight]);
                }
            }
        }
        for (at, &(axis, count)) in
            run.iter().enumerate().filter(|(_, own)| weight(own.0).factor < 0)
        {
            let count = if at + 1 == run.len() { outermost_count } else { builder.number(count) };
            let (last, weight) = (builder.plus(count, -1), weight(axis).value(builder));
            place = builder.plus_product(place, last, weight);
        }
        let length = padding.length.value(builder);
        let place = builder.min(place, length);
        let room = builder.scalar(Scalar::Difference, &[length, place]);
        // A tile starts within the dimension, unless more than its edge has a loop or is reversed.
        let is_always_there = offset == 0 && place_is_plain(self, track);
        if !is_always_there {
            row.require(builder, room, offset);
        }
        if run.iter().any(|own| !weight(own.0).is_zero()) {
            let (left, stride) =
                (builder.plus(room, -(offset as i32)), padding.stride.value(builder));
            let end = builder.plus_product(row.from, left, stride);
            (row.to, row.is_padded) = (builder.min(row.to, end), true);
            row.has_whole_vectors &= padding.stride.is_multiple_of(self.space.len);
        }
    }
}

fn place_is_plain(variant: &Variant, track: usize) -> bool {
    let mut weights = variant.space.axes.iter().map(|axis| &axis.strides[track]);
    !variant.moves_on(track) && weights.all(|weight| weight.known().is_some() && weight.factor >= 0)
}
