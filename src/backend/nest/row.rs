//! One row of records: a loop over its whole blocks, and then the part that is left.
//!
//! If a side is not aligned, the loop loads a vector ahead or stores one behind. So it always leaves
//! a record, and the last part finishes what it has begun.

use itertools::{Itertools, izip};

use super::access::{Before, Extent, Reader, Span, Writer, store_head};
use super::block::{self, Ports};
use super::image::Moved;
use super::{Aligned, Array, Arrays, Version};
use crate::backend::func::{Builder, Role, ValueId};
use crate::machine::{Access, Action, Addressing, Area, Bank};

/// Where an array has got to, between two blocks.
#[derive(Clone, Copy)]
struct Cursor {
    pointer: ValueId,
    /// If it is not aligned: the vector that the next block is joined to.
    last: Option<ValueId>,
    /// If it is such an output: its first aligned vector.
    head: Option<ValueId>,
}

impl Cursor {
    fn at(pointer: ValueId) -> Cursor {
        Cursor { pointer, last: None, head: None }
    }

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
        let mut next = |old| values.next().unwrap_or(old);
        let refill = |cursor: &Cursor| Cursor {
            pointer: next(cursor.pointer),
            last: cursor.last.map(&mut next),
            head: cursor.head.map(&mut next),
        };
        cursors.iter().map(refill).collect()
    }
}

/// A block of every array.
struct Block<'a> {
    readers: Vec<(&'a Array, Reader)>,
    writers: Vec<(&'a Array, Writer)>,
}

impl Ports for Block<'_> {
    const LOADS_IN_ORDER: bool = true;

    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        match self.readers.iter_mut().find(|(array, _)| array.vectors.contains(&number)) {
            Some((array, reader)) => reader.vector(builder, number - array.vectors.start),
            None => builder.pure(Bank::Vector, Action::Undefined, &[]),
        }
    }

    fn output(&mut self, builder: &mut Builder, number: usize, vector: Option<ValueId>) {
        let vector = vector.unwrap_or_else(|| builder.pure(Bank::Vector, Action::Undefined, &[]));
        for (array, writer) in
            self.writers.iter_mut().filter(|(array, _)| array.vectors.contains(&number))
        {
            writer.put(number - array.vectors.start, vector);
            while let Some((at, aligned)) = writer.take_ready(builder) {
                // In place, it overwrites this vector of an input.
                for (_, reader) in self.readers.iter_mut().filter(|(input, _)| input.may_be(array))
                {
                    reader.aligned(builder, at);
                }
                writer.store(builder, at, aligned);
            }
        }
    }
}

/// How the rows of some arrays are converted, for one alignment.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub arrays: &'a Arrays,
    pub version: &'a Version,
    /// Whether a call without records has been turned away.
    pub has_records: bool,
}

impl<'a> Row<'a> {
    /// Unless every array is aligned, `width` is more than a block.
    pub fn convert(self, builder: &mut Builder, starts: &[ValueId], width: ValueId) -> Vec<Moved> {
        let (blocks, left) = self.blocks_and_part(builder, width);
        let cursors = self.whole_blocks(builder, starts, blocks);
        for (array, &start, cursor) in izip!(&self.arrays.all, starts, &cursors) {
            cursor.head.inspect(|&head| store_head(builder, array.area, start, head));
        }
        let has_a_part = self.has_a_part(builder, left);
        builder.when(has_a_part, |builder| self.last_part(builder, &cursors, left));
        let moved = |(array, cursor): (&Array, &Cursor)| {
            let (len, is_ahead) = (builder.func.len, array.is_input && cursor.last.is_some());
            let bytes = builder.times(blocks, array.vectors.len() * len);
            Moved {
                pointer: cursor.pointer,
                bytes: builder.plus(bytes, if is_ahead { len as i32 } else { 0 }),
            }
        };
        izip!(&self.arrays.all, &cursors).map(moved).collect()
    }

    /// Whether whole blocks can run to the very end of a row.
    pub fn is_exact(self) -> bool {
        self.version.aligned == Aligned::BOTH
    }

    /// The whole blocks, and the records that are left.
    pub fn blocks_and_part(self, builder: &mut Builder, width: ValueId) -> (ValueId, ValueId) {
        let (block, kept_back) = (self.arrays.block_records, i32::from(!self.is_exact()));
        let for_the_loop = builder.plus(width, -kept_back);
        let left = builder.remainder(for_the_loop, block);
        (builder.quotient(for_the_loop, block), builder.plus(left, kept_back))
    }

    pub fn has_a_part(self, builder: &mut Builder, left: ValueId) -> ValueId {
        if self.is_exact() { builder.is_above(left, 0) } else { builder.truth(true) }
    }

    /// From 1 record to a block's, which must be fewer if every array is aligned.
    pub fn part(self, builder: &mut Builder, starts: &[ValueId], records: ValueId) -> Vec<Moved> {
        self.last_part(builder, &starts.iter().copied().map(Cursor::at).collect_vec(), records);
        Moved::not(builder, starts)
    }

    /// One whole block, whose outputs are aligned. Unless its inputs are too, a record follows it.
    pub fn block(self, builder: &mut Builder, starts: &[ValueId]) -> Vec<Moved> {
        let cursors = starts.iter().copied().map(Cursor::at).collect_vec();
        self.perform(builder, &cursors, None, |_, _| Extent::Whole);
        Moved::not(builder, starts)
    }

    /// The loop alone, by which a plan is judged.
    pub fn only_the_loop(self, builder: &mut Builder, starts: &[ValueId], blocks: ValueId) {
        self.whole_blocks(builder, starts, blocks);
    }

    fn whole_blocks(
        self,
        builder: &mut Builder,
        starts: &[ValueId],
        blocks: ValueId,
    ) -> Vec<Cursor> {
        let Version { aligned, steps, .. } = *self.version;
        let first = izip!(&self.arrays.all, starts)
            .map(|(array, &start)| self.first_cursor(builder, array, start));
        let first = first.collect_vec();
        let mut initial = Cursor::flattened(&first);
        if !aligned.outputs {
            initial.push(builder.remakeable(
                Bank::Condition,
                Role::Other,
                Action::Truth(false),
                &[],
            ));
        }
        let has_a_block = !self.is_exact() || self.has_records && self.arrays.block_records == 1;
        let trips = (blocks, has_a_block.into());
        let results = builder.repeat(aligned.name(), trips, &initial, |builder, current| {
            let is_later = current.last().copied().filter(|_| !aligned.outputs);
            let extent = if steps { Extent::Stepping } else { Extent::Whole };
            let mut block =
                self.perform(builder, &Cursor::refilled(&first, current), is_later, |_, _| extent);
            let mut next = Vec::new();
            for (_, reader) in &mut block.readers {
                let (pointer, last) = reader.next(builder);
                next.push(Cursor { pointer, last, head: None });
            }
            for (_, writer) in &block.writers {
                let (pointer, last) = writer.next(builder);
                next.push(Cursor { pointer, last, head: writer.head });
            }
            let is_later = is_later.map(|_| {
                builder.remakeable(Bank::Condition, Role::Other, Action::Truth(true), &[])
            });
            Cursor::flattened(&next).into_iter().chain(is_later).collect()
        });
        Cursor::refilled(&first, &results)
    }

    fn first_cursor(self, builder: &mut Builder, array: &Array, start: ValueId) -> Cursor {
        let len = builder.func.len as i32;
        if self.version.aligned.covers(array) {
            return Cursor::at(start);
        }
        if array.is_input {
            let access = Access {
                area: array.area,
                addressing: Addressing::PostIncrement,
                is_aligned: false,
            };
            let writes = [
                builder.fresh(Bank::Scalar, Role::Address),
                builder.fresh(Bank::Vector, Role::Data),
            ];
            builder.emit(Action::Load(access), &writes, &[start]);
            return Cursor { pointer: writes[0], last: Some(writes[1]), head: None };
        }
        // The store that is skipped does not move the pointer.
        let pointer = builder.plus(start, if self.version.steps { len } else { 0 });
        let [last, head] = [(); 2]
            .map(|()| Some(builder.remakeable(Bank::Vector, Role::Other, Action::Undefined, &[])));
        Cursor { pointer, last, head }
    }

    fn last_part(self, builder: &mut Builder, cursors: &[Cursor], records: ValueId) {
        let may_be_full = !self.is_exact();
        let extent = |builder: &mut Builder, array: &Array| Extent::Part {
            bytes: builder.times(records, array.record_bytes),
            may_be_full,
        };
        for (array, writer) in self.perform(builder, cursors, None, extent).writers {
            // If it alone can be what is not aligned, it starts past the first lane.
            let is_alone = self.arrays.promised.inputs
                && self.arrays.pointers[1] == 1
                && !self.arrays.has_rows;
            writer.finish(builder, array.record_bytes + usize::from(is_alone));
        }
    }

    fn perform(
        self,
        builder: &mut Builder,
        cursors: &[Cursor],
        is_later: Option<ValueId>,
        extent: impl Fn(&mut Builder, &Array) -> Extent,
    ) -> Block<'a> {
        let mut block = Block { readers: Vec::new(), writers: Vec::new() };
        for (array, cursor) in izip!(&self.arrays.all, cursors) {
            let span = Span {
                pointer: cursor.pointer,
                shift: (!self.version.aligned.covers(array)).then_some(cursor.pointer),
                vectors: array.vectors.len(),
                area: array.area,
                extent: extent(builder, array),
            };
            let before = match (cursor.last, cursor.head.zip(is_later)) {
                (Some(last), Some((head, is_later))) => Before::Either { last, is_later, head },
                (Some(last), None) => Before::Block(last),
                (None, _) => Before::Nothing,
            };
            match array.is_input {
                true => block.readers.push((array, Reader::new(span, cursor.last))),
                false => block.writers.push((array, Writer::new(span, before))),
            }
        }
        block::perform(builder, &self.version.sequence, &mut block);
        block
    }
}

impl Array {
    /// Whether a caller may give the same memory for both.
    fn may_be(&self, other: &Array) -> bool {
        self.area == Area::Shared
            && other.area == Area::Shared
            && self.record_bytes == other.record_bytes
    }
}
