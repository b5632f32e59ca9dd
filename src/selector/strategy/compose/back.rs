//! Peels the last instruction off one want, or off two that are the halves of its result.

use arrayvec::ArrayVec;
use itertools::Either;

use super::MAX_SOURCES;
use super::composer::{Allowance, Composer, Found, Wants};
use crate::machine::{Class, Op};
use crate::selector::matching::{Move, Moves};
use crate::selector::stack::OpRef;
use crate::shuffle::bytes::{self, Byte, LaneSet, Vector};

/// A want, with the lanes that take each source, a constant, and any source.
pub struct Shape<'a> {
    pub want: &'a Vector,
    pub from: [LaneSet; MAX_SOURCES],
    pub constants: LaneSet,
    pub data: LaneSet,
    /// The lanes in which a zero will not do.
    pub nonzero: LaneSet,
}

impl Shape<'_> {
    fn of(want: &Vector, sources: usize) -> Shape<'_> {
        let mut from = [LaneSet::default(); MAX_SOURCES];
        (0..sources).for_each(|source| from[source] = bytes::lanes_from(want, source));
        let data = from.iter().fold(LaneSet::default(), |all, &lanes| all | lanes);
        let has_constants = bytes::has(want, Byte::is_constant);
        let lanes = |test: fn(Byte) -> bool| {
            if has_constants { bytes::lanes_where(want, test) } else { LaneSet::default() }
        };
        Shape {
            want,
            from,
            constants: lanes(Byte::is_constant),
            data,
            nonzero: data | lanes(Byte::is_fill),
        }
    }
}

/// Whether the two operands might take fewer than `allowance.ops` instructions, judged by their
/// sources and by two of their bytes.
fn is_promising(halves: &[(&Move, &Shape)], sources: usize, allowance: Allowance) -> bool {
    let fits =
        |[u, v]: [u8; 2]| (if allowance.reuses > 0 { u.max(v) } else { u + v }) < allowance.ops;
    let mut counts = [0u8; 2];
    for (operand, count) in counts.iter_mut().enumerate() {
        for source in 0..sources {
            *count += u8::from(
                halves.iter().any(|(half, shape)| half.supplies[operand].meets(shape.from[source])),
            );
        }
        if *count > allowance.ops {
            return false;
        }
    }
    let is_moved = |operand: usize| {
        halves.iter().any(|(half, shape)| {
            let differs = |lane: usize| !half.result[lane].shares_lane_with(shape.want[lane]);
            let data = shape.data & half.supplies[operand];
            shape.constants.meets(half.supplies[operand])
                || data.first().is_some_and(differs)
                || data.last().is_some_and(differs)
        })
    };
    let least = |operand: usize| {
        if counts[operand] == 1 {
            is_moved(operand).into()
        } else {
            counts[operand].saturating_sub(1)
        }
    };
    fits(counts.map(|count| count.saturating_sub(1))) && fits([least(0), least(1)])
}

/// Whether lanes that differ in one bit want lanes that are a power of two apart, or the same.
fn is_dyadic(want: &Vector, len: usize) -> bool {
    let is_near = |a: Byte, b: Byte| {
        a.origin().zip(b.origin()).is_none_or(|((_, a), (_, b))| {
            [a.wrapping_sub(b), b.wrapping_sub(a)]
                .into_iter()
                .any(|distance| (distance & (len - 1)).count_ones() <= 1)
        })
    };
    (0..len).all(|lane| (0..len.ilog2()).all(|bit| is_near(want[lane], want[lane | 1 << bit])))
}

impl Composer<'_> {
    /// Values for the `targets`, then for the `others`.
    pub fn peel_back(
        &mut self,
        targets: &[&Vector],
        others: &[&Vector],
        allowance: Allowance,
    ) -> Option<Found> {
        self.spend(40)?;
        let shapes: ArrayVec<Shape, 2> =
            targets.iter().map(|want| Shape::of(want, self.sources.len())).collect();
        let sources = (0..MAX_SOURCES)
            .filter(|&source| shapes.iter().any(|shape| !shape.from[source].is_empty()))
            .count();
        if sources > usize::from(allowance.ops) + 1 {
            return None;
        }
        if let Some(found) = self.peel_select(&shapes, others, allowance) {
            return Some(found);
        }
        let (moves, allowed) = (Moves::of(self.len), self.allowed(allowance));
        // If both operands of a pair shuffle come from one instruction on two sources, that is no
        // pass, and the two together only permute index bits of a window.
        let is_rough = allowance.ops == 2
            && sources > 1
            && allowance.reuses > 0
            && !targets.iter().all(|want| is_dyadic(want, self.len));
        let for_pair_shuffles =
            Allowance { reuses: if is_rough { 0 } else { allowance.reuses }, ..allowance };
        // One instruction, used once, makes only one of the operands.
        let candidates = match (allowance.ops, allowance.reuses) {
            (2, 0) => Either::Left(moves.with_an_operand_unmoved(targets[0]).into_iter()),
            _ => Either::Right(moves.all.iter()),
        };
        let splits_elements = |one: &Move| {
            one.control.is_some_and(|control| control & (i32::from(allowance.element) - 1) != 0)
                && one.op.class().permutes()
        };
        for first in candidates.filter(|one| allowed.contains(one.op) && !splits_elements(one)) {
            let halves = match &shapes[..] {
                // Half of such a pair is also an instruction by itself.
                [_] if first.op.class() == Class::DoubleAlu => continue,
                [only] => &[(first, only)][..],
                [low, high] if first.half.is_some() => {
                    &[(first, low), (first.other_half()?, high)][..]
                }
                _ => continue,
            };
            if halves.iter().any(|(half, shape)| half.zeros.meets(shape.nonzero)) {
                continue;
            }
            let own = if first.op.in_place().is_some() { for_pair_shuffles } else { allowance };
            if !is_promising(halves, self.sources.len(), own) || !self.follows(allowance)? {
                continue;
            }
            let operands = first.operands_for(targets);
            let push =
                |composer: &mut Composer, operands| first.push(&mut composer.stack, operands);
            if let Some(found) =
                self.finish(first.op, &operands, targets.len(), others, allowance, push)
            {
                return Some(found);
            }
        }
        None
    }

    /// Solves the operands of `op` with the `others`, then pushes it and keeps `results` halves.
    pub fn finish(
        &mut self,
        op: Op,
        operands: &[Vector; 2],
        results: usize,
        others: &[&Vector],
        allowance: Allowance,
        push: impl FnOnce(&mut Composer, [OpRef; 2]) -> [OpRef; 2],
    ) -> Option<Found> {
        let wants: Wants = operands.iter().chain(others.iter().copied()).collect();
        let (values, left) = self.solve(&wants, allowance.after(op))?;
        let halves = push(self, [values[0], values[1]]);
        Some((halves[..results].iter().chain(&values[2..]).copied().collect(), left))
    }
}
