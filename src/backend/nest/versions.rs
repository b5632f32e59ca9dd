//! Picks the code for a call by its alignment, so that only a side that is not aligned pays for it.
//!
//! ```text
//! not aligned? ─ a head: all of a short row, or the records that align one side
//! then one of four versions, which join neighbours in the inputs, the outputs, both or neither
//! narrow, and the outputs aligned? ─ down each column, or else along each row
//! ```

use itertools::Itertools;

use super::image::{Image, Rows};
use super::row::Row;
use super::{Aligned, Arrays, Prefetch, Version, block};
use crate::backend::func::{Builder, ValueId};

/// A head costs about so many cycles, and two more for each vector of a block.
const HEAD_CYCLES: usize = 14;
/// With more rows than this, a loop down a column has room to pay for its start.
const FEW_ROWS: usize = 3;
/// Rows of up to so many blocks are too short for a loop of their own.
const NARROW_BLOCKS: usize = 4;
/// A longer block gets no loops for columns, which would triple its code.
const LONGEST_COLUMN_CYCLES: u32 = 48;

#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub arrays: &'a Arrays,
    /// The most aligned first.
    pub versions: &'a [Version],
    pub prefetch: Option<Prefetch>,
}

/// The side that a head may align.
struct Peeling {
    /// Numbers among [`Arrays::all`].
    side: Vec<usize>,
    other_side: Vec<usize>,
    /// The blocks from which it pays: if the other side is not aligned, and if it gives that up.
    blocks: usize,
    blocks_to_swap: Option<usize>,
}

impl<'a> Versions<'a> {
    pub fn convert(self, builder: &mut Builder, image: &Image) {
        let promised = self.arrays.promised;
        if promised == Aligned::BOTH {
            return self.by_shape(builder, &self.versions[0], image);
        }
        let doubtful =
            self.arrays.all.iter().positions(|array| !promised.covers(array)).collect_vec();
        let misalignment = image.misalignment(builder, &doubtful);
        let is_misaligned = builder.is_above(misalignment, 0);
        let variables = [&image.pointers[..], &[image.width, misalignment]].concat();
        let viewed = |variables: &[ValueId]| {
            let (pointers, others) = variables.split_at(image.pointers.len());
            Image { pointers: pointers.to_vec(), width: others[0], rows: image.rows.clone() }
        };
        let variables = builder.update_when(is_misaligned, &variables, |builder, variables| {
            let rest = self.after_a_head(builder, &viewed(variables));
            [&rest.pointers[..], &[rest.width, rest.misalignment(builder, &doubtful)]].concat()
        });
        let (rest, is_aligned) =
            (viewed(&variables), builder.is_equal(variables[variables.len() - 1], 0));
        // Aligned loops cope with no records by themselves, and a prefetch does not.
        let (has_records, always) = (builder.is_above(rest.width, 0), builder.truth(true));
        let [first_test, second_test] =
            if self.prefetch.is_some() { [has_records, always] } else { [always, has_records] };
        builder.when(first_test, |builder| {
            builder.either(
                is_aligned,
                |builder| self.by_shape(builder, &self.versions[0], &rest),
                |builder| {
                    builder.when(second_test, |builder| {
                        self.first_that_suits(builder, &self.versions[1..], &rest)
                    })
                },
            );
        });
    }

    fn row(self, version: &'a Version) -> Row<'a> {
        Row {
            arrays: self.arrays,
            version,
            has_records: self.arrays.has_rows || self.prefetch.is_some(),
        }
    }

    /// The last of `versions` suits any call.
    fn first_that_suits(self, builder: &mut Builder, versions: &'a [Version], image: &Image) {
        let [version, others @ ..] = versions else { return };
        if others.is_empty() {
            return self.by_shape(builder, version, image);
        }
        let needed =
            self.arrays.all.iter().positions(|array| version.aligned.covers(array)).collect_vec();
        let misalignment = image.misalignment(builder, &needed);
        let suits = builder.is_equal(misalignment, 0);
        builder.either(
            suits,
            |builder| self.by_shape(builder, version, image),
            |builder| self.first_that_suits(builder, others, image),
        );
    }

    fn along_rows(self, builder: &mut Builder, version: &'a Version, image: &Image) {
        let row = |builder: &mut Builder, starts: &[ValueId]| {
            self.row(version).convert(builder, starts, image.width)
        };
        match self.prefetch {
            Some(prefetch) => prefetch.each_row(builder, self.arrays, image, row),
            None => image.each_row(builder, "rows", row),
        }
    }

    fn by_shape(self, builder: &mut Builder, version: &'a Version, image: &Image) {
        block::set_up(builder, &version.sequence);
        let has_columns = self.prefetch.is_none()
            && version.aligned.outputs
            && version.cycles <= LONGEST_COLUMN_CYCLES;
        let Some(rows) = image.rows.as_ref().filter(|_| has_columns) else {
            return self.along_rows(builder, version, image);
        };
        // Zero unless the image is both narrow and high.
        let is_wide = builder.is_above(image.width, NARROW_BLOCKS * self.arrays.block_records);
        let zero = builder.number(0);
        let narrow_rows = builder.choose(is_wide, zero, rows.height);
        let suits_columns = builder.is_above(narrow_rows, FEW_ROWS);
        builder.either(
            suits_columns,
            |builder| self.down_columns(builder, self.row(version), image),
            |builder| self.along_rows(builder, version, image),
        );
    }

    /// One pipelined loop then runs across many rows, where a loop for each row would hardly get going.
    fn down_columns(self, builder: &mut Builder, row: Row, image: &Image) {
        let rows = image.rows.clone().map(|rows| Rows { least: FEW_ROWS + 1, ..rows });
        let at = |pointers: &[ValueId]| Image {
            pointers: pointers.to_vec(),
            width: image.width,
            rows: rows.clone(),
        };
        let (columns, left) = row.blocks_and_part(builder, image.width);
        let has_columns = match row.is_exact() && self.arrays.block_records > 1 {
            true => builder.is_above(columns, 0),
            false => builder.truth(true),
        };
        let pointers = builder.update_when(has_columns, &image.pointers, |builder, pointers| {
            builder.repeat("columns", (columns, 1), pointers, |builder, pointers| {
                at(pointers).each_row(builder, "down a column", |builder, starts| {
                    row.block(builder, starts)
                });
                let records = builder.number(self.arrays.block_records);
                at(pointers).after(builder, self.arrays, records).pointers
            })
        });
        let has_a_part = row.has_a_part(builder, left);
        builder.when(has_a_part, |builder| {
            at(&pointers).each_row(builder, "down the last column", |builder, starts| {
                row.part(builder, starts, left)
            });
        });
    }

    /// What is left has no records, or more than a block of them.
    fn after_a_head(self, builder: &mut Builder, image: &Image) -> Image {
        let peeled = match self.peeling(builder.func.len) {
            Some(peeling) => self.records_to_peel(builder, &peeling, image),
            None => builder.number(0),
        };
        let is_long = builder.is_above(image.width, self.arrays.block_records);
        let records = builder.choose(is_long, peeled, image.width);
        let has_a_head = builder.is_above(records, 0);
        builder.when(has_a_head, |builder| {
            let row = self.row(&self.versions[self.versions.len() - 1]);
            let part =
                |builder: &mut Builder, starts: &[ValueId]| row.part(builder, starts, records);
            match self.prefetch {
                _ if !self.arrays.has_rows => drop(part(builder, &image.pointers)),
                Some(prefetch) => prefetch.each_row(builder, self.arrays, image, part),
                None => image.each_row(builder, "heads", part),
            }
        });
        image.after(builder, self.arrays, records)
    }

    /// A side with one array can be aligned most often, and the larger side gains most. A promise
    /// would be broken by it, and a prefetched loop waits for memory anyway.
    fn peeling(self, len: usize) -> Option<Peeling> {
        let all = &self.arrays.all;
        if self.arrays.promised != Aligned::NEITHER || self.prefetch.is_some() {
            return None;
        }
        let vectors =
            |side: &[usize]| side.iter().map(|&array| all[array].vectors.len()).sum::<usize>();
        let mut sides = [true, false]
            .map(|is_input| all.iter().positions(|array| array.is_input == is_input).collect_vec());
        sides.sort_by_key(|side| (side.len() == 1, vectors(side)));
        let [other_side, side] = sides;
        if all[side[0]].record_bytes.is_multiple_of(len) {
            return None;
        }
        let (own, others) = (vectors(&side), vectors(&other_side));
        let fewest = Version::blocks_to_fill_all(self.versions);
        let to_pay = |gain: usize| (HEAD_CYCLES + 2 * (own + others)).div_ceil(gain).max(fewest);
        Some(Peeling {
            blocks: to_pay(own),
            blocks_to_swap: (own > others).then(|| to_pay(own - others)),
            side,
            other_side,
        })
    }

    /// For records of 12 bytes at address 4: 4 + 12 k is a multiple of 128 for k = 21, which is
    /// -4 / 4 times the inverse of 3, modulo 32.
    fn records_to_peel(self, builder: &mut Builder, peeling: &Peeling, image: &Image) -> ValueId {
        let (len, block, first) = (builder.func.len, self.arrays.block_records, peeling.side[0]);
        let size = self.arrays.all[first].record_bytes;
        let (even, odd) = (1 << size.trailing_zeros(), size >> size.trailing_zeros());
        let minus_inverse =
            (1..len).find(|factor| (factor * odd + 1).is_multiple_of(len)).unwrap_or(1);
        let scaled = builder.times(image.pointers[first], minus_inverse);
        let scaled = builder.remainder(scaled, len);
        let records = builder.quotient(scaled, even);

        let missed =
            image.after(builder, self.arrays, records).misalignment(builder, &peeling.side);
        let other_misalignment = image.misalignment(builder, &peeling.other_side);
        let (zero, mut peeled) = (builder.number(0), Vec::new());
        for blocks in [Some(peeling.blocks), peeling.blocks_to_swap] {
            let pays = blocks.map(|blocks| builder.is_above(image.width, blocks * block));
            peeled.push(pays.map_or(zero, |pays| builder.choose(pays, records, zero)));
        }
        let other_is_misaligned = builder.is_above(other_misalignment, 0);
        let peeled = builder.choose(other_is_misaligned, peeled[0], peeled[1]);
        let succeeds = builder.is_equal(missed, 0);
        builder.choose(succeeds, peeled, zero)
    }
}
