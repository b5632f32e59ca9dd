//! Finds single instructions that give a wanted vector, or pair, from whole sources.
//!
//! Instructions with a scalar control or none are [`Move`]s, looked up by one probe byte. Those with
//! a vector or predicate control have it derived from what is wanted.

pub mod gather;
pub mod in_element;
pub mod lookup;
mod moves;
pub mod passes;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::machine::{Op, OpSet};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, LaneSet, Predicate, Table, Vector};
pub use moves::{Move, Moves};

/// What an operand of a match is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// No byte of it matters.
    Nothing,
    Source(u16),
    /// A constant vector, which can be made to hold whatever is wanted of it.
    Constant,
}

impl Holder {
    /// What holds `byte` in `lane` already.
    fn of(byte: Byte, lane: usize) -> Option<Holder> {
        match byte.origin() {
            Some((source, from)) => (from == lane).then_some(Holder::Source(source as u16)),
            None => Some(Holder::Constant),
        }
    }

    /// Becomes `value` on first sight, and afterwards checks that it is the same.
    fn bind(&mut self, value: Holder) -> bool {
        if *self == Holder::Nothing {
            *self = value;
        }
        *self == value
    }

    /// The operand itself. A constant takes the known bytes of `wanted`.
    pub fn resolve(
        self,
        stack: &mut ResultStack,
        sources: &[OpRef],
        wanted: impl FnOnce() -> Vector,
    ) -> OpRef {
        match self {
            Holder::Nothing => OpRef::Undefined,
            Holder::Source(source) => sources[usize::from(source)],
            Holder::Constant => stack.constant(&wanted()),
        }
    }
}

/// An instruction and its operands.
#[derive(Clone)]
pub enum Match {
    Move(&'static Move, [Holder; 2]),
    /// A vmux; or, for two wants, a vswap.
    Select(Op, Predicate, [Holder; 2]),
    /// An instruction on one source and a table.
    Controlled(Op, usize, Box<Table>),
    /// vasrinto: the source that keeps its place, the one that is shifted in, and the counts.
    ShiftInto([usize; 2], Box<Table>),
    Lookup(lookup::Lookup),
}

impl Match {
    pub fn op(&self) -> Op {
        match self {
            Match::Move(found, _) => found.op,
            Match::Select(op, ..) | Match::Controlled(op, ..) => *op,
            Match::ShiftInto(..) => Op::ShiftInto,
            Match::Lookup(lookup) => lookup.op(),
        }
    }

    /// Pushes it, and returns the vectors for `wants`, which are the one or two that it matched.
    pub fn push(
        &self,
        stack: &mut ResultStack,
        sources: &[OpRef],
        wants: &[&Vector],
    ) -> [OpRef; 2] {
        match *self {
            Match::Move(found, holders) => {
                let operands = [0, 1].map(|at| {
                    holders[at].resolve(stack, sources, || found.operands_for(wants)[at])
                });
                found.push(stack, operands)
            }
            Match::Select(op, select, holders) => {
                let [a, b] = [0, 1].map(|at| {
                    holders[at].resolve(stack, sources, || operands_of_select(select, wants)[at])
                });
                if op == Op::Swap {
                    stack.swap(select, a, b)
                } else {
                    [stack.mux(select, a, b), OpRef::Undefined]
                }
            }
            Match::Controlled(op, source, ref table) => {
                [stack.push_with_table(op, sources[source], **table), OpRef::Undefined]
            }
            Match::ShiftInto([kept, shifted], ref counts) => {
                let (pair, counts) =
                    (stack.push(Op::Pair, &[sources[kept]; 2]), stack.table(**counts));
                stack.push_pair(Op::ShiftInto, &[pair, sources[shifted], counts])
            }
            Match::Lookup(ref lookup) => lookup.push(stack, sources),
        }
    }
}

/// What the operands of a vmux or a vswap must hold for it to give `wants`.
pub fn operands_of_select(select: Predicate, wants: &[&Vector]) -> [Vector; 2] {
    let (low, high) = (wants[0], wants.get(1).copied().unwrap_or(&ANY_VECTOR));
    [[low, high], [high, low]].map(|[straight, crossed]| {
        std::array::from_fn(
            |lane| if select.on.contains(lane) { straight[lane] } else { crossed[lane] },
        )
    })
}

/// Every lane once, in an order that soon shows a mismatch in a regular mask.
fn scattered_lanes(len: usize) -> impl Iterator<Item = usize> + Clone {
    (0..len).map(move |step| (42 + 43 * step) & (len - 1))
}

/// `(lane, source, source lane)` for each wanted byte of a source, in scattered order.
pub fn probes(want: &Vector, len: usize) -> impl Iterator<Item = (usize, usize, usize)> + Clone {
    scattered_lanes(len)
        .filter_map(|lane| want[lane].origin().map(|(source, from)| (lane, source, from)))
}

/// What satisfies `want` with no instruction: a source, a constant, or anything.
pub fn plain(want: &Vector, len: usize) -> Option<Holder> {
    let least = bytes::least(want);
    match least.origin() {
        Some((source, from)) => (want[from] == least
            && bytes::satisfies(&bytes::identity(source, len), want))
        .then_some(Holder::Source(source as u16)),
        None if least == Byte::ANY => Some(Holder::Nothing),
        None => Some(Holder::Constant),
    }
}

/// A lane-wise choice between two sources, or a source and a constant. For two wants, the second
/// takes in each lane what the first does not.
fn select(wants: &[&Vector], len: usize) -> Option<Match> {
    let (mut holders, mut lanes) = ([Holder::Nothing; 2], [LaneSet::default(); 2]);
    for (half, want) in wants.iter().enumerate() {
        for lane in scattered_lanes(len).filter(|&lane| want[lane] != Byte::ANY) {
            let value = Holder::of(want[lane], lane)?;
            lanes[half ^ holders.iter_mut().position(|holder| holder.bind(value))?].insert(lane);
        }
    }
    let op = if wants.len() == 1 { Op::Mux } else { Op::Swap };
    (!lanes[0].meets(lanes[1])).then_some(Match::Select(
        op,
        Predicate { on: lanes[0], off: lanes[1] },
        holders,
    ))
}

/// One instruction out of `allowed` for a `want` that is not plain; the permute unit comes last.
pub fn one_op(want: &Vector, len: usize, allowed: OpSet) -> Option<Match> {
    let selection = select(&[want], len).filter(|_| allowed.contains(Op::Mux));
    selection.or_else(|| {
        let fixed = Moves::of(len).matches(want).find(|found| allowed.contains(found.op()));
        match fixed {
            Some(found) if !found.op().class().permutes() => Some(found),
            // A few bytes mostly show that no instruction on one source will do.
            _ if !probes(want, len).take(5).map(|(_, source, _)| source).all_equal() => {
                fixed.or_else(|| in_element::shift_into(want, len, allowed))
            }
            _ => in_element::find(want, len, allowed)
                .or(fixed)
                .or_else(|| passes::one(want, allowed))
                .or_else(|| lookup::one(want, len, allowed))
                .or_else(|| in_element::shift_into(want, len, allowed)),
        }
    })
}

/// One instruction whose two halves are `wants`, in either order.
pub fn one_pair_op(wants: [&Vector; 2], len: usize, allowed: OpSet) -> Option<Match> {
    let swap = select(&wants, len).filter(|_| allowed.contains(Op::Swap));
    swap.or_else(|| Moves::of(len).pair_matches(wants).find(|found| allowed.contains(found.op())))
        .or_else(|| lookup::one_pair(wants, len, allowed))
}
