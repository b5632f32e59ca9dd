//! Finds single instructions that give a wanted vector, or pair, from whole sources.
//!
//! Instructions with a scalar control or none are [`Move`]s, looked up by one probe byte. Those with
//! a vector or predicate control have it derived from what is wanted.

pub mod gather;
pub mod in_element;
pub mod lookup;
mod moves;
pub mod passes;

use crate::bytes::{self, Byte, LaneSet, Predicate, Table, Vector};
use crate::isa::{Op, OpSet};
use crate::stack::{OpRef, ResultStack};
pub use moves::{Move, Moves};

/// An instruction and its operands, in which `OpRef::Input(n)` stands for source `n`.
#[derive(Clone)]
pub enum Match {
    Move(&'static Move, [OpRef; 2]),
    Select(Predicate, [OpRef; 2]),
    Controlled(Op, usize, Box<Table>),
    Lookup(lookup::Lookup),
}

impl Match {
    pub fn op(&self) -> Op {
        match self {
            Match::Move(found, _) => found.op,
            Match::Select(..) => Op::Mux,
            Match::Controlled(op, ..) => *op,
            Match::Lookup(lookup) => lookup.op(),
        }
    }

    /// Pushes it, and returns the vector that was wanted, then the other half of its pair.
    pub fn push(&self, stack: &mut ResultStack, sources: &[OpRef]) -> [OpRef; 2] {
        let bound = |operands: [OpRef; 2]| operands.map(|operand| resolve(operand, sources));
        match *self {
            Match::Move(found, operands) => found.push(stack, bound(operands)),
            Match::Select(select, operands) => {
                let [a, b] = bound(operands);
                [stack.mux(select, a, b), OpRef::Undefined]
            }
            Match::Controlled(op, source, ref table) => {
                [stack.push_with_table(op, sources[source], **table), OpRef::Undefined]
            }
            Match::Lookup(ref lookup) => lookup.push(stack, sources),
        }
    }
}

pub fn resolve(operand: OpRef, sources: &[OpRef]) -> OpRef {
    if let OpRef::Input(source) = operand { sources[source as usize] } else { operand }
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

/// What holds `byte` in `lane` already: a source or the zero vector.
fn holder(byte: Byte, lane: usize) -> Option<OpRef> {
    match byte.origin() {
        Some((source, from)) => (from == lane).then_some(OpRef::input(source)),
        None => Some(OpRef::Zero),
    }
}

/// Binds an operand on first sight, and afterwards checks that it is the same.
fn bind(operand: &mut OpRef, value: OpRef) -> bool {
    if *operand == OpRef::Undefined {
        *operand = value;
    }
    *operand == value
}

/// What satisfies `want` with no instruction: a source, zero, or anything.
pub fn plain(want: &Vector, len: usize) -> Option<OpRef> {
    let mut found = OpRef::Undefined;
    let mut cares = scattered_lanes(len).filter(|&lane| want[lane] != Byte::ANY);
    cares
        .all(|lane| holder(want[lane], lane).is_some_and(|value| bind(&mut found, value)))
        .then_some(found)
}

/// A lane-wise choice between two sources, or a source and zero.
pub fn select(want: &Vector, len: usize) -> Option<Match> {
    let (mut operands, mut lanes) = ([OpRef::Undefined; 2], [LaneSet::default(); 2]);
    for lane in scattered_lanes(len).filter(|&lane| want[lane] != Byte::ANY) {
        let value = holder(want[lane], lane)?;
        lanes[operands.iter_mut().position(|operand| bind(operand, value))?].insert(lane);
    }
    Some(Match::Select(Predicate { on: lanes[0], off: lanes[1] }, operands))
}

/// One instruction out of `allowed` for a `want` that is not plain; the permute unit comes last.
pub fn one_op(want: &Vector, len: usize, allowed: OpSet) -> Option<Match> {
    let selection = select(want, len).filter(|_| allowed.contains(Op::Mux));
    selection.or_else(|| {
        let fixed = Moves::of(len).matches(want).find(|found| allowed.contains(found.op()));
        match fixed {
            Some(found) if !found.op().class().permutes() => Some(found),
            _ => in_element::find(want, len, allowed)
                .or(fixed)
                .or_else(|| passes::one(want, len, allowed))
                .or_else(|| lookup::one(want, len, allowed)),
        }
    })
}

/// One instruction whose two halves are `wants`, in either order; and its results in that order.
pub fn one_pair_op(
    wants: [&Vector; 2],
    len: usize,
    allowed: OpSet,
    stack: &mut ResultStack,
    sources: &[OpRef],
) -> Option<(Op, [OpRef; 2])> {
    if let Some(Match::Select(select, operands)) =
        select(wants[0], len).filter(|_| allowed.contains(Op::Swap))
    {
        let taking = |operand| {
            bytes::lanes_where_at(wants[1], |lane, byte| {
                byte != Byte::ANY && holder(byte, lane) == Some(operand)
            })
        };
        let opposite = Predicate { on: taking(operands[1]), off: taking(operands[0]) };
        let complete =
            (opposite.on | opposite.off) == bytes::lanes_where(wants[1], |byte| byte != Byte::ANY);
        if let Some(both) = select.merged(&opposite).filter(|_| complete) {
            let [a, b] = operands.map(|operand| resolve(operand, sources));
            return Some((Op::Swap, stack.swap(both, a, b)));
        }
    }
    let fixed = Moves::of(len).pair_matches(wants).find(|found| allowed.contains(found.op()));
    let found = fixed.or_else(|| lookup::one_pair(wants, len, allowed))?;
    Some((found.op(), found.push(stack, sources)))
}
