//! Peels a vmux, vand or vswap off the back. Its predicate is free, so the question is which bytes
//! belong to one operand: those in place, the constants, those of some sources, or those that one
//! instruction would put there.

use arrayvec::ArrayVec;
use itertools::Itertools;

use super::back::Shape;
use super::composer::{Allowance, Composer, Found};
use crate::machine::Op;
use crate::selector::matching::{self, Move, Moves};
use crate::shuffle::bytes::{self, LaneSet, Predicate, Vector};

/// For each target, the lanes whose bytes belong to the first operand.
type Share = [LaneSet; 2];

impl Composer<'_> {
    pub fn peel_select(
        &mut self,
        shapes: &[Shape],
        others: &[&Vector],
        allowance: Allowance,
    ) -> Option<Found> {
        let op = if shapes.len() == 1 { Op::Mux } else { Op::Swap };
        self.allowed(allowance).contains(op).then_some(())?;
        let share = |lanes: &dyn Fn(&Shape) -> LaneSet| -> Share {
            [0, 1].map(|at| shapes.get(at).map(lanes).unwrap_or_default())
        };
        let cares = share(&|shape| shape.data | shape.constants);
        let unmoved = share(&|shape| {
            bytes::lanes_where_at(shape.want, |lane, byte| {
                byte.origin().is_some_and(|(_, from)| from == lane)
            })
        });

        let sources = self.sources.len();
        let mut shares = vec![share(&|shape| shape.constants)];
        for source in 0..sources {
            let own = share(&|shape| shape.from[source]);
            shares.push([0, 1].map(|at| own[at] & unmoved[at]));
        }
        if allowance.ops > 2 || allowance.reuses > 0 || !others.is_empty() {
            for subset in 1..(1 << sources) - 1 {
                let members = || (0..sources).filter(move |source| subset >> source & 1 == 1);
                shares.push(share(&|shape| {
                    members().fold(LaneSet::default(), |lanes, source| lanes | shape.from[source])
                }));
            }
            shares.extend(self.shares_by_move(shapes));
        }

        let is_new = |&(at, share): &(usize, &Share)| !shares[..at].contains(share);
        shares.iter().enumerate().filter(is_new).find_map(|(_, share)| {
            // In each lane, at most one of the two bytes can come from the second operand.
            let rest = [cares[0] - share[0], cares[1] - share[1]];
            if rest[0].meets(rest[1])
                || (share[0] | share[1]).is_empty()
                || (rest[0] | rest[1]).is_empty()
            {
                return None;
            }
            let on = (share[0] | rest[1]) - rest[0];
            let select = Predicate { on, off: (cares[0] | cares[1]) - on };
            self.follows(allowance)?.then_some(())?;
            let wants: ArrayVec<&Vector, 2> = shapes.iter().map(|shape| shape.want).collect();
            let operands = matching::operands_of_select(select, &wants);
            let push = |composer: &mut Composer, [a, b]: [_; 2]| match op {
                Op::Mux => [composer.stack.mux(select, a, b); 2],
                _ => composer.stack.swap(select, a, b),
            };
            self.finish(op, &operands, shapes.len(), others, allowance, push)
        })
    }

    /// The largest sets of bytes that one move would supply, among those that carry a few probes.
    fn shares_by_move(&mut self, shapes: &[Shape]) -> impl Iterator<Item = Share> + use<> {
        const KEPT: usize = 6;
        let moves = Moves::of(self.len);
        let probes = matching::probes(shapes[0].want, self.len).take(4);
        let candidates = probes
            .flat_map(|(to, _, from)| moves.carrying(to, from))
            .map(|&at| usize::from(at))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        self.spend(candidates.len() as u32 / 2);
        let enough =
            shapes.iter().map(|shape| shape.data.count()).sum::<usize>() / (5 * shapes.len());
        let sized =
            candidates.into_iter().filter_map(|at| supplied(&moves.all[at], shapes, enough));
        sized
            .sorted_by_key(|&(size, _)| std::cmp::Reverse(size))
            .map(|(_, share)| share)
            .dedup()
            .take(KEPT)
    }
}

/// The bytes that `one` supplies from the sources that suit it best, if there are `enough`.
fn supplied(one: &Move, shapes: &[Shape], enough: usize) -> Option<(usize, Share)> {
    let count = |shape: &Shape| {
        let lanes = shape.want.iter().zip(one.result.iter());
        usize::from(lanes.map(|(&a, &b)| u16::from(a.shares_lane_with(b))).sum::<u16>())
    };
    if shapes.iter().map(count).sum::<usize>() < enough.max(2) {
        return None;
    }
    let carried = |shape: &Shape| {
        bytes::lanes_where_at(shape.want, |lane, byte| byte.shares_lane_with(one.result[lane]))
    };
    let carried: ArrayVec<LaneSet, 2> = shapes.iter().map(carried).collect();
    let size = |share: &Share| share[0].count() + share[1].count();
    let share = |lanes: &dyn Fn(usize) -> LaneSet| -> Share {
        [0, 1].map(|at| if at < shapes.len() { lanes(at) } else { LaneSet::default() })
    };
    let best = |operand: usize| {
        let from = |source: usize| {
            share(&|at| carried[at] & shapes[at].from[source] & one.supplies[operand])
        };
        let constants = share(&|at| shapes[at].constants & one.supplies[operand]);
        (0..super::MAX_SOURCES).map(from).chain([constants]).max_by_key(size).unwrap_or_default()
    };
    let (u, v) = (best(0), best(1));
    let whole =
        share(&|at| u[at] | v[at] | (shapes[at].constants - shapes[at].nonzero) & one.zeros);
    Some((size(&whole), whole))
}
