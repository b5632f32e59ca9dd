//! `l2fetch` ahead of the loads.
//!
//! Rows are taken a *step* at a time, which is as many as hold about the distance. Wide rows are cut
//! into strips, and one long row into rows, so that a row is never more than a step. At most three
//! fetches may be pending, so the inputs take turns: each step starts with one fetch, which covers
//! one input from the next step until its next turn.
//!
//! ```text
//! step            start    0      1      2      3
//! first input     0        1 2           3 4
//! second input    0 1             2 3           4 5
//! ```

use itertools::{Itertools, izip};

use super::image::{Image, Moved, Rows};
use super::{Arrays, Version};
use crate::backend::func::{Builder, Role, ValueId};
use crate::machine::{Action, Bank, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefetch {
    /// A power of two.
    pub step_records: usize,
    /// The most records in a row: a step's, or more if a loop needs them to get going.
    pub strip_records: usize,
}

/// One input, as a fetch sees it.
pub struct Source {
    pub row_bytes: ValueId,
    pub stride: ValueId,
}

impl Prefetch {
    /// The most bytes that one fetch asks for.
    pub const MOST_BYTES: usize = 1 << 15;
    pub const MOST_PENDING: usize = 3;
    /// The stride has a field of 16 bits.
    const LONGEST_STRIDE: usize = 0xffff;

    /// For a `distance` in bytes of all the inputs together. `None` if no input is read.
    pub fn new(arrays: &Arrays, distance: usize, versions: &[Version]) -> Option<Prefetch> {
        let sizes = arrays
            .all
            .iter()
            .filter(|array| array.is_input)
            .map(|array| array.record_bytes)
            .collect_vec();
        let within_a_fetch = Prefetch::MOST_BYTES / (sizes.iter().max()? * sizes.len());
        let records = within_a_fetch.min(distance / sizes.iter().sum::<usize>());
        let step_records = 1 << records.max(1).ilog2();
        let blocks = (Version::blocks_to_fill_all(versions) + 1).next_power_of_two();
        Some(Prefetch {
            step_records,
            strip_records: step_records.max(blocks * arrays.block_records),
        })
    }

    /// Runs `convert` on images that cover `image`, and are no wider than a strip.
    pub(super) fn in_passes(
        self,
        builder: &mut Builder,
        arrays: &Arrays,
        image: &Image,
        convert: impl FnOnce(&mut Builder, &Image),
    ) {
        let strip = self.strip_records;
        builder.repeat_while(
            "passes",
            &[&image.pointers[..], &[image.width]].concat(),
            |builder, current| {
                let (pointers, left) =
                    (current[..image.pointers.len()].to_vec(), current[image.pointers.len()]);
                let (most, one) = (builder.number(strip), builder.number(1));
                let width = builder.min(left, most);
                // A single row is folded.
                let folds = builder.quotient(left, strip);
                let mut rows = Rows {
                    strides: arrays
                        .all
                        .iter()
                        .map(|array| builder.number(strip * array.record_bytes))
                        .collect(),
                    height: builder.scalar(Scalar::Max, &[folds, one]),
                    least: 1,
                };
                let mut taken = builder.scalar(Scalar::Product, &[width, rows.height]);
                if let Some(given) = &image.rows {
                    let has_rows = builder.is_above(given.height, 1);
                    let values = izip!(&mut rows.strides, &given.strides)
                        .chain([(&mut rows.height, &given.height), (&mut taken, &width)]);
                    values.for_each(|(folded, &given)| {
                        *folded = builder.choose(has_rows, given, *folded)
                    });
                }
                convert(builder, &Image { pointers: pointers.clone(), width, rows: Some(rows) });
                let rest =
                    Image { pointers, width: left, rows: None }.after(builder, arrays, taken);
                ([&rest.pointers[..], &[rest.width]].concat(), builder.is_above(rest.width, 0))
            },
        );
    }

    /// [`Image::each_row`], with the fetches. The image has records.
    pub(super) fn each_row(
        self,
        builder: &mut Builder,
        arrays: &Arrays,
        image: &Image,
        row: impl FnOnce(&mut Builder, &[ValueId]) -> Vec<Moved>,
    ) {
        let Some(Rows { strides, height, .. }) = &image.rows else {
            return image.each_row(builder, "rows", row);
        };
        let inputs = arrays.all.iter().filter(|array| array.is_input).count();
        let most = builder.number(Prefetch::MOST_BYTES / inputs);
        let source = |(array, &stride): (&super::Array, &ValueId)| {
            let bytes = builder.times(image.width, array.record_bytes);
            Source { row_bytes: builder.min(bytes, most), stride }
        };
        let sources = izip!(&arrays.all[..inputs], strides).map(source).collect_vec();
        let within_step =
            Prefetch::rows_in_a_step_less_one(builder, self.step_records, image.width);
        let step_rows = builder.plus(within_step, 1);

        // The first step's own fetch is the third.
        for (input, source) in
            sources.iter().enumerate().skip(inputs.saturating_sub(Prefetch::MOST_PENDING - 1))
        {
            let rows = builder.times(step_rows, input + 1);
            let rows = builder.min(rows, *height);
            source.fetch(builder, image.pointers[input], rows);
        }
        let zero = builder.number(0);
        image.each_row_carrying(
            builder,
            "rows",
            &[zero, zero][..inputs.min(2)],
            |builder, starts, carried| {
                let (done, turn) = (carried[0], &carried[1..]);
                let (place, left) = (
                    builder.scalar(Scalar::And, &[done, within_step]),
                    builder.scalar(Scalar::Difference, &[*height, done]),
                );
                let starts_a_step = builder.is_equal(place, 0);
                let left = builder.choose(starts_a_step, left, zero);
                let is_due = builder.scalar(Scalar::Exceeds, &[left, step_rows]);
                let turn = builder.update_when(is_due, turn, |builder, turn| {
                    let ahead = builder.scalar(Scalar::Difference, &[left, step_rows]);
                    let until_next_turn = builder.times(step_rows, inputs);
                    let rows = builder.min(ahead, until_next_turn);
                    let (source, start) =
                        Source::whose_turn(builder, &sources, starts, turn.first().copied());
                    let skipped = builder.scalar(Scalar::Product, &[step_rows, source.stride]);
                    let first = builder.sum(start, skipped);
                    source.fetch(builder, first, rows);
                    turn.iter().map(|&turn| next_turn(builder, turn, inputs)).collect()
                });
                (row(builder, starts), [vec![builder.plus(done, 1)], turn].concat())
            },
        );
    }

    /// A step's rows are a power of two: its records over the width, which is rounded up to one.
    pub(super) fn rows_in_a_step_less_one(
        builder: &mut Builder,
        step_records: usize,
        width: ValueId,
    ) -> ValueId {
        let below = builder.plus(width, -1);
        let (bits, zeros) = (builder.number(32), builder.scalar(Scalar::LeadingZeros, &[below]));
        let operands =
            [builder.number(step_records - 1), builder.scalar(Scalar::Difference, &[bits, zeros])];
        builder.scalar(Scalar::ShiftDownBy, &operands)
    }
}

fn next_turn(builder: &mut Builder, turn: ValueId, inputs: usize) -> ValueId {
    let (is_last, zero, next) =
        (builder.is_equal(turn, inputs - 1), builder.number(0), builder.plus(turn, 1));
    builder.choose(is_last, zero, next)
}

impl Source {
    /// That source, and the start of its row.
    fn whose_turn(
        builder: &mut Builder,
        sources: &[Source],
        starts: &[ValueId],
        turn: Option<ValueId>,
    ) -> (Source, ValueId) {
        let mut chosen = [sources[0].row_bytes, sources[0].stride, starts[0]];
        for (input, turn) in (1..sources.len()).cartesian_product(turn) {
            let is_its_turn = builder.is_equal(turn, input);
            let own = [sources[input].row_bytes, sources[input].stride, starts[input]];
            chosen = [0, 1, 2].map(|at| builder.choose(is_its_turn, own[at], chosen[at]));
        }
        (Source { row_bytes: chosen[0], stride: chosen[1] }, chosen[2])
    }

    /// Asks for `rows` rows from `first`; or for that one alone, if the stride is zero or too long.
    pub fn fetch(&self, builder: &mut Builder, first: ValueId, rows: ValueId) {
        let (one, magnitude) =
            (builder.number(1), builder.scalar(Scalar::Magnitude, &[self.stride]));
        let less_one = builder.plus(magnitude, -1);
        let is_unfit = builder.is_above(less_one, Prefetch::LONGEST_STRIDE - 1);
        let (stride, rows) = (
            builder.choose(is_unfit, self.row_bytes, magnitude),
            builder.choose(is_unfit, one, rows),
        );
        // A fetch runs upwards, so with a negative stride it starts at the last row.
        let further = builder.plus(rows, -1);
        let further = builder.scalar(Scalar::Product, &[further, self.stride]);
        let last = builder.sum(first, further);
        let lowest = builder.min(first, last);
        let width = builder.times(self.row_bytes, 1 << 16);
        let size = builder.sum(width, rows);
        let [low, high] = [(); 2].map(|()| builder.fresh(Bank::Scalar, Role::Other));
        builder.emit(Action::Combine, &[low, high], &[size, stride]);
        builder.emit(Action::Prefetch, &[], &[lowest, low, high]);
    }
}
