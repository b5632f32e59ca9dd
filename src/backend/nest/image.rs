//! Records in rows, and the loop over those rows.

use itertools::{Itertools, izip};

use super::Arrays;
use crate::backend::func::{Builder, ValueId};
use crate::machine::Scalar;

#[derive(Clone)]
pub struct Rows {
    /// In bytes, for each array.
    pub strides: Vec<ValueId>,
    pub height: ValueId,
    /// The height is known to be so much or more.
    pub least: usize,
}

#[derive(Clone)]
pub struct Image {
    /// The first record of each array.
    pub pointers: Vec<ValueId>,
    pub width: ValueId,
    /// Without them it is one row.
    pub rows: Option<Rows>,
}

/// Where a row has left the pointer of an array. Going on from there saves a register for its start.
pub struct Moved {
    pub pointer: ValueId,
    /// How far that is from the start, which is the same in every row.
    pub bytes: ValueId,
}

impl Moved {
    pub fn not(builder: &mut Builder, starts: &[ValueId]) -> Vec<Moved> {
        starts.iter().map(|&pointer| Moved { pointer, bytes: builder.number(0) }).collect()
    }
}

impl Image {
    /// A single row gets no test unless it `must`: its loops have their own.
    pub fn when_not_empty(
        &self,
        builder: &mut Builder,
        must: bool,
        convert: impl FnOnce(&mut Builder, &Image),
    ) {
        let least = match &self.rows {
            Some(rows) => builder.min(self.width, rows.height),
            None if must => self.width,
            None => return convert(builder, self),
        };
        let has_records = builder.is_above(least, 0);
        builder.when(has_records, |builder| convert(builder, self));
    }

    /// If no array has a gap between its rows, they are one long row.
    pub fn with_packed_rows_joined(&self, builder: &mut Builder, arrays: &Arrays) -> Image {
        let Some(Rows { strides, height, .. }) = &self.rows else { return self.clone() };
        let gap = |(array, &stride): (&super::Array, &ValueId)| {
            let bytes = builder.times(self.width, array.record_bytes);
            builder.scalar(Scalar::Difference, &[stride, bytes])
        };
        let gaps = arrays.all.iter().zip(strides).map(gap).collect_vec();
        let gaps = builder.any_bits(&gaps);
        let is_packed = builder.is_equal(gaps, 0);
        let (all, one) =
            (builder.scalar(Scalar::Product, &[self.width, *height]), builder.number(1));
        let rows = Rows {
            strides: strides.clone(),
            height: builder.choose(is_packed, one, *height),
            least: 1,
        };
        Image {
            pointers: self.pointers.clone(),
            width: builder.choose(is_packed, all, self.width),
            rows: Some(rows),
        }
    }

    /// Zero if every row of the `chosen` arrays starts at an aligned address.
    pub fn misalignment(&self, builder: &mut Builder, chosen: &[usize]) -> ValueId {
        let mut addresses = chosen.iter().map(|&array| self.pointers[array]).collect_vec();
        if let Some(Rows { strides, height, .. }) = &self.rows {
            let strides =
                builder.any_bits(&chosen.iter().map(|&array| strides[array]).collect_vec());
            let (has_more_rows, zero) = (builder.is_above(*height, 1), builder.number(0));
            addresses.push(builder.choose(has_more_rows, strides, zero));
        }
        let bits = builder.any_bits(&addresses);
        builder.remainder(bits, builder.func.len)
    }

    /// What is left without the first `records` of each row.
    pub fn after(&self, builder: &mut Builder, arrays: &Arrays, records: ValueId) -> Image {
        let moved = izip!(&arrays.all, &self.pointers).map(|(array, &pointer)| {
            builder.scalar(Scalar::PlusTimes(array.record_bytes as u32), &[pointer, records])
        });
        let pointers = moved.collect();
        Image {
            pointers,
            width: builder.scalar(Scalar::Difference, &[self.width, records]),
            rows: self.rows.clone(),
        }
    }

    /// Runs `row` on the start of each row.
    pub fn each_row(
        &self,
        builder: &mut Builder,
        name: &'static str,
        row: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<Moved>,
    ) {
        self.each_row_carrying(builder, name, &[], |builder, starts, _| {
            (row(builder, starts), Vec::new())
        });
    }

    /// The same, with more variables.
    pub fn each_row_carrying(
        &self,
        builder: &mut Builder,
        name: &'static str,
        more: &[ValueId],
        row: impl FnOnce(&mut Builder, &[ValueId], &[ValueId]) -> (Vec<Moved>, Vec<ValueId>),
    ) {
        let Some(Rows { strides, height, least }) = &self.rows else {
            return drop(row(builder, &self.pointers, more));
        };
        builder.repeat(
            name,
            (*height, *least),
            &[&self.pointers, more].concat(),
            |builder, current| {
                let (starts, more) = current.split_at(strides.len());
                let (moved, more) = row(builder, starts, more);
                let next_start = |(moved, &stride): (Moved, &ValueId)| {
                    let rest = builder.scalar(Scalar::Difference, &[stride, moved.bytes]);
                    builder.sum(moved.pointer, rest)
                };
                izip!(moved, strides).map(next_start).chain(more).collect()
            },
        );
    }
}
