//! A list of the rows of a tile, for each side, so that one loop runs through them however many axes they lie along.
//!
//! An entry has the row's place in the buffer, and its distance from the tile's start on each track. Each *level*
//! adds copies of the list so far:
//!
//! ```text
//! 2 groups, 1000 apart      0 1000
//! 3 rows, 50 apart          0 1000 50 1050 100 1100
//! ```

use itertools::{Itertools, izip};

use super::bits::{Bits, Side};
use super::{BUFFER_BITS, Mover};
use crate::codegen::func::{Builder, Expr, Repeat, Role, ValueId};
use crate::machine::{Action, Bank, Entry};
use crate::shuffle::job::Job;

pub const WORD: usize = 4;
/// Of a level in memory, beside a stride for each track.
const LEVEL_WORDS: usize = 4;
/// Levels and entries are in columns of their own.
const FIRST_LEVEL_COLUMN: usize = 128;

/// Where things are in the scratch, in bytes. The buffer comes first.
pub struct Scratch {
    lists: [usize; 2],
    levels: usize,
    pub bytes: usize,
}

pub struct List {
    /// Those of its columns, after the first.
    pub tracks: Vec<usize>,
    pub start: ValueId,
    /// The rows that are whole, and those after them that end with their axis.
    pub whole_rows: ValueId,
    pub short_rows: ValueId,
    /// In such a row; zero if there is none.
    pub short_records: ValueId,
    /// Zero if all rows are as far apart as whole vectors are, and so are the tiles.
    pub misalignment: ValueId,
}

struct Level {
    axis: usize,
    count: ValueId,
    /// In indices, from each copy to the next, and to the last.
    distances: [ValueId; 2],
    /// In the buffer.
    bytes: ValueId,
}

/// How many an entry has, for the loads and for the stores.
pub fn tracks(job: &Job) -> [usize; 2] {
    let padded = |is_input| job.paddings.iter().filter(|one| one.is_input == is_input).count();
    [job.accessed().filter(|own| own.1.is_input).count() + padded(true), 1 + padded(false)]
}

impl Scratch {
    pub fn of(job: &Job) -> Scratch {
        let len = job.vector_bytes();
        let [loaded, stored] = tracks(job);
        let loads = len << BUFFER_BITS;
        let stores = loads + ((WORD * (1 + loaded)) << BUFFER_BITS);
        let levels = stores + ((2 * WORD * (1 + stored)) << BUFFER_BITS);
        let end = levels + 2 * job.axes.len() * WORD * (LEVEL_WORDS + loaded.max(stored));
        Scratch { lists: [loads, stores], levels, bytes: end.next_multiple_of(len) }
    }
}

impl List {
    pub fn entry_bytes(&self) -> usize {
        WORD * (1 + self.tracks.len())
    }

    /// The word of `column` at `address`, and that of the next entry's. Each column has a pointer of its own, so
    /// that its words can be loaded just when they are needed.
    pub fn word(&self, builder: &mut Builder, column: usize, address: ValueId) -> [ValueId; 2] {
        load_word(
            builder,
            Entry { column: column as u8, step: 1 + self.tracks.len() as u8 },
            address,
        )
    }
}

fn load_word(builder: &mut Builder, entry: Entry, address: ValueId) -> [ValueId; 2] {
    let [next, word] = [Role::Address, Role::Other].map(|role| builder.fresh(Bank::Scalar, role));
    builder.emit(Action::LoadEntry(entry), &[next, word], &[address]);
    [word, next]
}

/// The words of these `columns`, and the address after them.
fn load(
    builder: &mut Builder,
    mut address: ValueId,
    columns: std::ops::Range<usize>,
) -> (Vec<ValueId>, ValueId) {
    let word = |column: usize| {
        let word;
        [word, address] = load_word(builder, Entry { column: column as u8, step: 1 }, address);
        word
    };
    (columns.map(word).collect(), address)
}

/// It returns the address after them.
fn store(
    builder: &mut Builder,
    address: ValueId,
    first_column: usize,
    words: &[ValueId],
) -> ValueId {
    izip!(first_column.., words).fold(address, |address, (column, &word)| {
        let next = builder.fresh(Bank::Scalar, Role::Address);
        builder.emit(
            Action::StoreEntry(Entry { column: column as u8, step: 1 }),
            &[next],
            &[address, word],
        );
        next
    })
}

impl Mover<'_> {
    pub(super) fn lists(
        &self,
        builder: &mut Builder,
        bits: &Bits,
        scratch: &Scratch,
        buffer: ValueId,
    ) -> [List; 2] {
        let [loads, stores] = bits.sides();
        let vector = builder.value(self.machine.len);
        let row = builder.value(Expr::from(1) << stores.bits);
        [(loads, stores, vector, 0), (stores, loads, row, 1)].map(|(side, other, pitch, number)| {
            let mut levels = self.levels_of_groups(builder, bits);
            levels.extend(self.levels_of_rows(builder, bits, [side, other], pitch));
            let [start, room] =
                [scratch.lists[number], scratch.levels].map(|at| builder.value(buffer + at));
            let tracks = side
                .arrays
                .iter()
                .copied()
                .chain(side.paddings.iter().map(|own| own.track))
                .collect_vec();
            let end = self.note(builder, &levels, &tracks, room);
            let zero = builder.value(0);
            store(builder, start, 0, &[&[buffer][..], &vec![zero; tracks.len()]].concat());
            let [rows, in_a_copy] = multiply(builder, room..end, tracks.len(), start);

            let left_over = |&axis: &usize| {
                let (field, indices) = (side.fields[axis], bits.covers[axis].in_a_group);
                ((indices - field.count) & ((Expr::from(1) << field.bits) - 1)) * field.weight
            };
            let short_records = builder.value(Expr::any_bits(side.order.iter().map(left_over)));
            let short_rows = builder.value(short_records.above(0).select(in_a_copy, 0));
            let misalignment = self.misalignment(builder, side);
            List {
                tracks,
                start,
                whole_rows: builder.value(rows - short_rows),
                short_rows,
                short_records,
                misalignment,
            }
        })
    }

    /// The last group of a tile is moved inwards too.
    fn levels_of_groups(&self, builder: &mut Builder, bits: &Bits) -> Vec<Level> {
        let mut bytes = builder.value(Expr::from(self.machine.len) << bits.swaps);
        let level = |(axis, cover): (usize, &super::bits::Cover)| {
            let last = builder.value(cover.extent - cover.pitch * (cover.groups - 1));
            let level = Level { axis, count: cover.groups, distances: [cover.pitch, last], bytes };
            bytes = builder.value(bytes * cover.groups);
            level
        };
        bits.covers.iter().enumerate().rev().map(level).collect()
    }

    /// The rows of a group lie `pitch` apart in the buffer, numbered by the bits that only the `other` side has in its
    /// lanes. The innermost axis comes last, since only it can leave a short row.
    fn levels_of_rows(
        &self,
        builder: &mut Builder,
        bits: &Bits,
        [side, other]: [&Side; 2],
        mut pitch: ValueId,
    ) -> Vec<Level> {
        let level = |&axis: &usize| {
            let in_lanes = side.fields[axis].bits;
            let count = builder.value(((bits.covers[axis].in_a_group - 1) >> in_lanes) + 1);
            let distance = builder.value(Expr::from(1) << in_lanes);
            let level = Level { axis, count, distances: [distance; 2], bytes: pitch };
            pitch = builder.value(pitch << bits.only_in(other, axis));
            level
        };
        let has_rows = self.dynamic.most_swaps > 0 || other.arrays[0] != self.output;
        let depth = |level: &Level| {
            std::cmp::Reverse(
                side.order.iter().position(|&own| own == level.axis).unwrap_or(usize::MAX),
            )
        };
        other.order.iter().filter(|_| has_rows).map(level).sorted_by_key(depth).collect()
    }

    /// Writes the levels with more than one copy at `address`, and returns their end.
    fn note(
        &self,
        builder: &mut Builder,
        levels: &[Level],
        tracks: &[usize],
        mut address: ValueId,
    ) -> ValueId {
        for &Level { axis, count, distances, bytes } in levels {
            if builder.known(count) != Some(1) {
                let strides =
                    tracks.iter().map(|&track| builder.value(self.stride(builder, axis, track)));
                let words = [count, distances[0], distances[1], bytes]
                    .into_iter()
                    .chain(strides)
                    .collect_vec();
                let next = store(builder, address, FIRST_LEVEL_COLUMN, &words);
                address = builder.value(count.above(1).select(next, address));
            }
        }
        address
    }

    /// A row that fills a vector has all of some axes, and perhaps part of one.
    fn misalignment(&self, builder: &mut Builder, side: &Side) -> ValueId {
        let distances = |&axis: &usize| {
            let beyond_a_row = self.size(builder, axis) - side.fields[axis].count;
            let indices = beyond_a_row.clone() | beyond_a_row.at_most(side.fields[axis].count);
            let stride = &self.job.axes[axis].strides[side.arrays[0]];
            (!stride.is_multiple_of(self.machine.len))
                .then(|| indices * self.stride(builder, axis, side.arrays[0]))
        };
        let bits = Expr::any_bits(side.order.iter().filter_map(distances));
        builder.value(bits | (side.records * self.record_bytes()))
    }
}

/// Makes the list at `start` from its first entry. It returns its length, and that before the last level.
fn multiply(
    builder: &mut Builder,
    levels: std::ops::Range<ValueId>,
    tracks: usize,
    start: ValueId,
) -> [ValueId; 2] {
    let (level_words, entry_bytes) = (LEVEL_WORDS + tracks, WORD * (1 + tracks));
    let count = builder.value((levels.end - levels.start) / (WORD * level_words));
    let one = builder.value(1);
    let level = |builder: &mut Builder, variables: &[ValueId]| {
        let (address, rows) = (variables[2], variables[0]);
        let (words, next) =
            load(builder, address, FIRST_LEVEL_COLUMN..FIRST_LEVEL_COLUMN + level_words);
        let (&[copies, distance, to_the_last, bytes], strides) =
            words.split_first_chunk().expect("a level");
        let added = builder.value(rows * (copies - 1));
        let end = builder.value(start + rows * entry_bytes);
        builder.repeat(
            Repeat::in_turn("listing", added),
            &[start, end, added],
            |builder, addresses| {
                let indices = builder.value(addresses[2].above(rows).select(distance, to_the_last));
                let (old, from) = load(builder, addresses[0], 0..1 + tracks);
                let moved = izip!(&old[1..], strides).map(|(&old, &stride)| old + indices * stride);
                let new = [old[0] + bytes]
                    .into_iter()
                    .chain(moved)
                    .map(|word| builder.value(word))
                    .collect_vec();
                vec![from, store(builder, addresses[1], 0, &new), builder.value(addresses[2] - 1)]
            },
        );
        vec![builder.value(rows + added), rows, next]
    };
    let results = builder.update_when(count.above(0), &[one, one], |builder, initial| {
        let initial = [initial[0], initial[1], levels.start];
        builder.repeat(Repeat::in_turn("levels", count), &initial, level)[..2].into()
    });
    [results[0], results[1]]
}
