//! The symbolic vectors of a run. A function's calls meet the same ones again and again, so there
//! equal vectors are stored once, and each instruction is worked out once for its operands.

use std::hash::BuildHasher;

use arrayvec::ArrayVec;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Fault;
use crate::machine::MOST_READS;
use crate::machine::Terms;
use crate::machine::{Action, Argument, Kind, Lanes, Op, Symbol};
use crate::shuffle::bytes::Byte;

/// What a value, a register or a place in memory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Held {
    Garbage,
    Number(u32),
    /// A place among the [`Vectors`].
    Vector(u32),
    /// What the caller keeps in this scalar register.
    Callers(u8),
    /// The number that starts at this one of a conversion's argument bytes. It can only be copied, or put in a vector.
    Argument(u32),
}

impl Held {
    pub fn number(self) -> Result<u32, Fault> {
        match self {
            Held::Number(number) => Ok(number),
            _ => Err("a scalar is not set".into()),
        }
    }
}

/// The operands of an instruction on vectors, without what it ignores of them.
pub fn essential(action: Action, operands: &[Held], len: usize) -> ArrayVec<Held, MOST_READS> {
    let mut operands: ArrayVec<Held, MOST_READS> = operands.iter().copied().collect();
    operands[action.tied_and_read()..action.tied()].fill(Held::Number(0));
    if let Action::Hvx { op: Op::Align | Op::LeftAlign | Op::Prefix, .. } = action
        && let Some(Held::Number(address)) = operands.last_mut()
    {
        *address %= len as u32;
    }
    operands
}

/// Lanes, as bits.
pub type LaneBits = u128;

#[derive(Default)]
struct Known {
    by_hash: FxHashMap<u64, Held>,
    results: FxHashMap<(Action, ArrayVec<Held, MOST_READS>), [Held; 2]>,
    tables: FxHashMap<Vec<u8>, Held>,
    blends: FxHashMap<(Held, Held, LaneBits), Held>,
}

pub struct Vectors<S> {
    pub len: usize,
    pub terms: Terms,
    list: Vec<Lanes<S>>,
    known: Option<Known>,
}

impl<S: Symbol> Vectors<S> {
    /// For one run, which makes about so many.
    pub fn once(len: usize, count: usize) -> Self {
        Vectors { len, terms: Terms::default(), list: Vec::with_capacity(count), known: None }
    }

    pub fn shared(len: usize) -> Self {
        Vectors { len, terms: Terms::default(), list: Vec::new(), known: Some(Known::default()) }
    }

    /// Forgets all but the terms.
    pub fn clear(&mut self) {
        *self = Vectors { terms: std::mem::take(&mut self.terms), ..Vectors::shared(self.len) };
    }

    pub fn bytes_held(&self) -> usize {
        size_of_val(&self.list[..])
    }

    pub fn hold(&mut self, lanes: Lanes<S>) -> Held {
        let new = Held::Vector(self.list.len() as u32);
        if let Some(known) = &mut self.known {
            let like = *known.by_hash.entry(FxBuildHasher.hash_one(lanes)).or_insert(new);
            if like != new && *self.lanes(like) == lanes {
                return like;
            }
        }
        self.list.push(lanes);
        new
    }

    pub fn hold_table(&mut self, table: &[u8]) -> Held {
        if let Some(&known) = self.known.as_ref().and_then(|known| known.tables.get(table)) {
            return known;
        }
        let held = self.hold(S::known_vector(table));
        self.known.as_mut().map(|known| known.tables.insert(table.into(), held));
        held
    }

    pub fn lanes(&self, held: Held) -> &Lanes<S> {
        if let Held::Vector(index) = held { &self.list[index as usize] } else { S::GARBAGE }
    }

    /// `old`, with these `lanes` of `new`.
    pub fn blend(&mut self, old: Held, new: Held, lanes: LaneBits) -> Held {
        if let Some(&known) =
            self.known.as_ref().and_then(|known| known.blends.get(&(old, new, lanes)))
        {
            return known;
        }
        let sides = [self.lanes(old), self.lanes(new)];
        let blend =
            self.hold(std::array::from_fn(|lane| sides[(lanes >> lane & 1) as usize][lane]));
        self.known.as_mut().map(|known| known.blends.insert((old, new, lanes), blend));
        blend
    }

    /// The lanes in which a predicate is set.
    pub fn set_lanes(&self, predicate: Held) -> Result<LaneBits, Fault> {
        let mut lanes = self.lanes(predicate)[..self.len].iter().rev();
        let bits =
            lanes.try_fold(0, |bits, lane| Some(bits << 1 | LaneBits::from(lane.value()? != 0)));
        bits.ok_or_else(|| "a mask is not set".into())
    }

    /// The results of an instruction on vectors.
    pub fn compute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        let key = (action, essential(action, operands, self.len));
        if let Some(&known) = self.known.as_ref().and_then(|known| known.results.get(&key)) {
            return Ok(known);
        }
        let results = match (action, operands) {
            (Action::Hvx { op: Op::SplatW, .. }, &[Held::Argument(start)]) => {
                let mut lanes = *S::GARBAGE;
                lanes[..self.len]
                    .iter_mut()
                    .zip((0..4).cycle())
                    .for_each(|(lane, at)| *lane = S::argument(start as usize + at));
                [self.hold(lanes), Held::Garbage]
            }
            (Action::Hvx { op, immediate }, _) => self.execute(op, operands, immediate)?,
            (Action::InPlace(op), _) => self.execute(op, operands, None)?,
            (Action::Above { is_signed }, _) => {
                let bias = if is_signed { 0x80 } else { 0 };
                let [left, right] = [0, 1].map(|at| self.lanes(operands[at]));
                let is_above = |lane: usize| {
                    Some(Byte::known(
                        (left[lane].value()? ^ bias > right[lane].value()? ^ bias).into(),
                    ))
                };
                [
                    self.hold(S::vector(self.len, |lane| is_above(lane).unwrap_or(Byte::ANY))),
                    Held::Garbage,
                ]
            }
            _ => {
                let left = self.set_lanes(operands[0])? & !self.set_lanes(operands[1])?;
                [
                    self.hold(S::vector(self.len, |lane| Byte::known((left >> lane & 1) as u8))),
                    Held::Garbage,
                ]
            }
        };
        self.known.as_mut().map(|known| known.results.insert(key, results));
        Ok(results)
    }

    fn execute(
        &mut self,
        op: Op,
        held: &[Held],
        immediate: Option<i32>,
    ) -> Result<[Held; 2], Fault> {
        let mut held = held.iter().copied();
        let mut next = || held.next().unwrap_or(Held::Garbage);
        let mut terms = std::mem::take(&mut self.terms);
        let mut operands = ArrayVec::<Argument<S>, 4>::new();
        for kind in op.spec().operands {
            operands.push(match (kind, immediate) {
                (Kind::Vector | Kind::Predicate, _) => Argument::Vector(self.lanes(next())),
                (Kind::Pair, _) => Argument::Pair(self.lanes(next()), self.lanes(next())),
                (Kind::Immediate, Some(value @ 0..=7)) => Argument::Scalar(value),
                _ => Argument::Scalar(next().number().map_err(|_| "a control is not set")? as i32),
            });
        }
        let [low, high] = S::execute(op, &operands, self.len, &mut terms);
        drop(operands);
        self.terms = terms;
        let high = if op.spec().result == Kind::Pair { self.hold(high) } else { Held::Garbage };
        Ok([self.hold(low), high])
    }
}
