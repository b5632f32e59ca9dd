//! The vectors of one tile of a strand, through aligned accesses alone.
//!
//! An array that is not aligned touches one vector more, and neighbours are joined by `valign` or
//! `vlalign`. In part of a tile, loads are clamped to the last vector. Stores are whole if the
//! array goes on past them, and its first and last vectors are stored under masks:
//!
//! ```text
//! aligned vectors    . . a a | a a b b | b . . . | . . . .
//! stored             masked    whole     masked    not at all
//! ```

use super::gaps;
use crate::codegen::func::{Builder, Expr, Role, ValueId};
use crate::machine::{Access, Action, Addressing, Area, Bank, Guard, Op, base_and_offset};
use crate::shuffle::job::Array;

/// How much of a tile there is.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// All, and each access moves the pointer, so they keep their order.
    Stepping,
    /// All, at offsets from the pointer.
    Whole,
    /// So many bytes, which are not none. They are fewer than a tile's, unless it `may_be_full`.
    Part { bytes: ValueId, may_be_full: bool },
}

/// A tile of one strand.
#[derive(Clone, Copy)]
pub struct Span {
    pub pointer: ValueId,
    /// For an array that is not aligned: any address with its low bits.
    pub shift: Option<ValueId>,
    pub vectors: usize,
    /// Only an input may be. Its pointer is at its last byte, and its vectors count from there.
    pub is_backwards: bool,
    pub area: Area,
    pub extent: Extent,
}

impl Span {
    fn direction(&self) -> i32 {
        if self.is_backwards { -1 } else { 1 }
    }

    fn access(&self, addressing: Addressing) -> Access {
        Access {
            area: self.area,
            addressing,
            is_aligned: self.shift.is_none() && !self.is_backwards,
        }
    }

    /// The pointer, so many vectors further on.
    fn moved(&self, builder: &mut Builder, vectors: usize) -> ValueId {
        builder.value(self.pointer + self.direction() * (vectors * builder.func.len) as i32)
    }

    /// The base and the access for the aligned vector that is `at` from the pointer.
    fn at(&self, builder: &mut Builder, at: usize) -> (ValueId, Access) {
        let (base, offset) =
            if self.is_backwards { (at / 8 * 8, -(at as i32 % 8)) } else { base_and_offset(at) };
        (self.moved(builder, base), self.access(Addressing::Offset(offset)))
    }

    /// An access at any address.
    fn anywhere(&self, offset: i32) -> Access {
        Access { is_aligned: false, ..self.access(Addressing::Offset(offset)) }
    }

    /// The pointer for the next tile, once this one is done.
    fn next_pointer(&self, builder: &mut Builder) -> ValueId {
        self.moved(builder, if self.extent == Extent::Stepping { 0 } else { self.vectors })
    }

    /// The next pointer, and the vector at this one.
    pub fn load_and_step(&self, builder: &mut Builder) -> (ValueId, ValueId) {
        let pointer = builder.fresh(Bank::Scalar, Role::Address);
        let vector = builder.fresh(Bank::Vector, Role::Data);
        builder.emit(
            Action::Load(self.access(Addressing::PostIncrement(self.direction()))),
            &[pointer, vector],
            &[self.pointer],
        );
        (pointer, vector)
    }
}

pub struct Reader {
    span: Span,
    /// The aligned vectors.
    loaded: Vec<Option<ValueId>>,
    /// How many vectors the pointer is past the start of the tile.
    lead: usize,
    joined: Vec<Option<ValueId>>,
}

impl Reader {
    /// If the first aligned vector is `known`, from the tile before, the pointer is past it.
    pub fn new(span: Span, known: Option<ValueId>) -> Reader {
        let mut loaded = vec![None; span.vectors + usize::from(span.shift.is_some())];
        loaded[0] = known;
        Reader { span, loaded, lead: known.is_some().into(), joined: vec![None; span.vectors] }
    }

    pub fn vector(&mut self, builder: &mut Builder, at: usize) -> ValueId {
        let Some(shift) = self.span.shift else { return self.aligned(builder, at) };
        // In order, so that each aligned vector is done with before the last is loaded.
        let first = if self.span.extent == Extent::Stepping { 0 } else { at };
        for at in (first..=at).filter(|&at| self.joined[at].is_none()).collect::<Vec<_>>() {
            let (near, far) = (self.aligned(builder, at), self.aligned(builder, at + 1));
            self.joined[at] = Some(match self.span.is_backwards {
                true => builder.data(Action::hvx(Op::LeftAlign), &[near, far, shift]),
                false => builder.data(Action::hvx(Op::Align), &[far, near, shift]),
            });
        }
        self.joined[at].expect("it has just been joined")
    }

    /// Aligned vector `at`, or the last if there are fewer.
    pub fn aligned(&mut self, builder: &mut Builder, at: usize) -> ValueId {
        let at = at.min(self.loaded.len() - 1);
        loop {
            if let Some(vector) = self.loaded[at] {
                return vector;
            }
            let is_stepping = self.span.extent == Extent::Stepping;
            let next =
                self.loaded.iter().position(Option::is_none).filter(|_| is_stepping).unwrap_or(at);
            self.loaded[next] = Some(self.load(builder, next));
        }
    }

    fn load(&mut self, builder: &mut Builder, at: usize) -> ValueId {
        let span = &mut self.span;
        match span.extent {
            Extent::Stepping => {
                let vector;
                (span.pointer, vector) = span.load_and_step(builder);
                vector
            }
            Extent::Part { bytes, .. } if at > 0 => {
                let clamped = (bytes - 1).at_most(at * builder.func.len);
                let address = builder.value(if span.is_backwards {
                    span.pointer + -clamped
                } else {
                    span.pointer + clamped
                });
                builder.data(
                    Action::Load(span.anywhere(-span.direction() * self.lead as i32)),
                    &[address],
                )
            }
            _ => {
                let (base, access) = span.at(builder, at - self.lead);
                match span.area {
                    Area::Input => {
                        builder.remakeable(Bank::Vector, Role::Data, Action::Load(access), &[base])
                    }
                    _ => builder.data(Action::Load(access), &[base]),
                }
            }
        }
    }

    /// The pointer for the next tile, and its first aligned vector if this one has loaded it.
    pub fn next(&mut self, builder: &mut Builder) -> (ValueId, Option<ValueId>) {
        let last = self.aligned(builder, self.span.vectors);
        (self.span.next_pointer(builder), self.span.shift.map(|_| last))
    }
}

/// What lies before a tile of an output that is not aligned.
#[derive(Clone, Copy)]
pub enum Before {
    /// Bytes that are not the output's. The first aligned vector is kept back.
    Nothing,
    /// A tile, which ends with this vector.
    Tile(ValueId),
    /// In a loop: such a tile if `is_later` holds. Otherwise the first aligned vector replaces `head`.
    /// An output with gaps has none.
    Either { last: ValueId, is_later: ValueId, head: Option<ValueId> },
}

pub struct Writer<'a> {
    array: &'a Array,
    span: Span,
    before: Before,
    made: Vec<Option<ValueId>>,
    /// Whether each aligned vector is dealt with.
    is_done: Vec<bool>,
    /// The array's first aligned vector, if it has been kept back.
    pub head: Option<ValueId>,
    /// In a part: the aligned vector that holds its end, if that is among those so far.
    tail: Option<ValueId>,
}

impl<'a> Writer<'a> {
    pub fn new(array: &'a Array, span: Span, before: Before) -> Self {
        let has_one_more = span.shift.is_some() && matches!(span.extent, Extent::Part { .. });
        let is_done = vec![false; span.vectors + usize::from(has_one_more)];
        Writer {
            array,
            span,
            before,
            made: vec![None; span.vectors],
            is_done,
            head: None,
            tail: None,
        }
    }

    pub fn put(&mut self, at: usize, vector: ValueId) {
        self.made[at] = Some(vector);
    }

    /// An aligned vector that can now be stored, and its number.
    pub fn take_ready(&mut self, builder: &mut Builder) -> Option<(usize, ValueId)> {
        let reach = if self.span.extent == Extent::Stepping { 1 } else { usize::MAX };
        let mut waiting = (0..self.is_done.len()).filter(|&at| !self.is_done[at]).take(reach);
        let (at, [high, low]) = waiting.find_map(|at| Some((at, self.halves(at)?)))?;
        self.is_done[at] = true;
        match self.span.shift {
            Some(shift) => {
                Some((at, builder.data(Action::hvx(Op::LeftAlign), &[high, low, shift])))
            }
            None => Some((at, high)),
        }
    }

    /// The two vectors that an aligned one is cut from. Beyond either end, any will do.
    fn halves(&self, at: usize) -> Option<[ValueId; 2]> {
        let high = self.made[at.min(self.made.len() - 1)]?;
        match (self.span.shift, at, self.before) {
            (None, ..) | (_, 0, Before::Nothing) => Some([high, high]),
            (_, 0, Before::Tile(last) | Before::Either { last, .. }) => Some([high, last]),
            _ => Some([high, self.made[at - 1]?]),
        }
    }

    pub fn store(&mut self, builder: &mut Builder, at: usize, vector: ValueId) {
        if !self.array.gaps.is_empty() {
            return self.store_between_gaps(builder, at, vector);
        }
        let is_first = at == 0 && self.span.shift.is_some();
        match (self.before, self.span.extent) {
            (Before::Nothing, _) if is_first => self.head = Some(vector),
            (Before::Either { is_later, head: Some(head), .. }, _) if is_first => {
                self.head = Some(builder.data(Action::CopyIf(false), &[head, vector, is_later]));
                self.store_whole(builder, at, vector, Some(is_later));
            }
            (_, Extent::Part { bytes, may_be_full }) => {
                let can_be_whole =
                    self.span.vectors - usize::from(!may_be_full && self.span.shift.is_none());
                if at < can_be_whole {
                    let goes_on = builder.value(self.filled(builder, bytes).above(at));
                    self.store_whole(builder, at, vector, Some(goes_on));
                }
            }
            _ => self.store_whole(builder, at, vector, None),
        }
        if let Extent::Part { bytes, .. } = self.span.extent {
            self.keep_if_last(builder, at, vector, bytes);
        }
    }

    fn store_whole(
        &mut self,
        builder: &mut Builder,
        at: usize,
        vector: ValueId,
        condition: Option<ValueId>,
    ) {
        let condition = match condition.map(|condition| builder.known(condition)) {
            Some(Some(0)) => return,
            Some(None) => condition,
            _ => None,
        };
        self.store_under(builder, at, vector, condition.map(|own| (Guard::If, own)));
    }

    fn store_between_gaps(&mut self, builder: &mut Builder, at: usize, vector: ValueId) {
        let (guard, lanes) =
            (Guard::Where(true), gaps::lanes(builder, self.array, &self.span, self.before, at));
        let Extent::Part { bytes, .. } = self.span.extent else {
            return self.store_under(builder, at, vector, Some((guard, lanes)));
        };
        // A store of no lanes must still be in the array.
        let address = builder.value(self.span.pointer + (bytes - 1).at_most(at * builder.func.len));
        builder.emit(Action::Store(self.span.anywhere(0), guard), &[], &[address, vector, lanes]);
    }

    /// A guard comes with what it reads.
    fn store_under(
        &mut self,
        builder: &mut Builder,
        at: usize,
        vector: ValueId,
        guard: Option<(Guard, ValueId)>,
    ) {
        let (mut writes, condition, guard) =
            (Vec::new(), guard.map(|own| own.1), guard.map_or(Guard::Always, |own| own.0));
        let (base, access) = if self.span.extent == Extent::Stepping {
            writes.push(builder.fresh(Bank::Scalar, Role::Address));
            (
                std::mem::replace(&mut self.span.pointer, writes[0]),
                self.span.access(Addressing::PostIncrement(1)),
            )
        } else {
            self.span.at(builder, at)
        };
        let reads: Vec<ValueId> = [base, vector].into_iter().chain(condition).collect();
        builder.emit(Action::Store(access, guard), &writes, &reads);
    }

    fn keep_if_last(&mut self, builder: &mut Builder, at: usize, vector: ValueId, bytes: ValueId) {
        let Some(tail) = self.tail else { return self.tail = Some(vector) };
        let filled = self.filled(builder, bytes);
        // If they come in order, each is kept on the condition on which the one before is stored.
        let is_last = builder.value(if self.is_done[at + 1..].contains(&true) {
            filled.equals(at)
        } else {
            filled.above(at - 1)
        });
        self.tail = Some(match builder.known(is_last) {
            Some(0) => tail,
            Some(_) => vector,
            None => builder.data(Action::CopyIf(true), &[tail, vector, is_last]),
        });
    }

    /// How many aligned vectors so many bytes fill to their ends.
    fn filled(&self, builder: &Builder, bytes: ValueId) -> Expr {
        let len = builder.func.len;
        (bytes + self.span.shift.map_or(0.into(), |shift| shift % len)) / len
    }

    /// The pointer for the next tile, and the vector with which this one ends.
    pub fn next(&self, builder: &mut Builder) -> (ValueId, Option<ValueId>) {
        (self.span.next_pointer(builder), self.span.shift.and(self.made[self.made.len() - 1]))
    }

    /// Stores the ends of a part, which ends at least `fewest_bytes` into its first aligned vector.
    pub fn finish(&self, builder: &mut Builder, fewest_bytes: usize) {
        let (Extent::Part { bytes, .. }, Some(tail)) = (self.span.extent, self.tail) else {
            return;
        };
        let (span, start) = (&self.span, self.span.pointer);
        let end = if span.shift.is_some() { builder.value(start + bytes) } else { bytes };
        if builder.known(end).is_some_and(|end| (end as usize).is_multiple_of(builder.func.len)) {
            return;
        }
        let before_end = builder.pure(Bank::Predicate, Action::hvx(Op::Prefix), &[end]);
        // A store of no lanes must still be in the array, so it goes to the last byte.
        let last = builder.value(start + (bytes - 1));
        let store_tail = |builder: &mut Builder, lanes| {
            builder.emit(
                Action::Store(span.anywhere(0), Guard::Where(true)),
                &[],
                &[last, tail, lanes],
            );
        };
        let Some(head) = self.head else { return store_tail(builder, before_end) };
        let store_both = |builder: &mut Builder| {
            store_head(builder, span.area, start, head);
            store_tail(builder, before_end);
        };
        if fewest_bytes >= builder.func.len {
            return store_both(builder);
        }
        let before_start = builder.pure(Bank::Predicate, Action::hvx(Op::Prefix), &[start]);
        let has_two_vectors = self.filled(builder, bytes).above(0);
        builder.either(has_two_vectors, store_both, |builder| {
            let between =
                builder.pure(Bank::Predicate, Action::AndNot, &[before_end, before_start]);
            store_tail(builder, between);
        });
    }
}

/// Stores the lanes of `head` from `start` on.
pub fn store_head(builder: &mut Builder, area: Area, start: ValueId, head: ValueId) {
    let before_start = builder.pure(Bank::Predicate, Action::hvx(Op::Prefix), &[start]);
    let access = Access { area, addressing: Addressing::Offset(0), is_aligned: false };
    builder.emit(Action::Store(access, Guard::Where(false)), &[], &[start, head, before_start]);
}
