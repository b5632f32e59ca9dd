//! Single instructions that keep every wanted byte of one or two sources in one vector. Peeled off
//! the front of a shuffle, they leave one with fewer sources, or with its bytes in other lanes.

use super::{Holder, Match, Move, Moves};
use crate::machine::{Op, OpSet};
use crate::selector::route::delta::{FREE, Origins};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{self, Byte, LaneSet, MAX_LANES, Predicate, Vector};

pub struct Gathering {
    pub instruction: Match,
    /// The result takes the place of the first.
    pub sources: [usize; 2],
    /// The lane of the result to which each lane of each of them goes.
    lanes: [[i8; MAX_LANES]; 2],
}

impl Gathering {
    pub fn lane(&self, source: usize, from: usize) -> usize {
        self.lanes[usize::from(source != self.sources[0])][from] as usize
    }

    /// Where the result has each byte of `want`, which reads no other source.
    pub fn origins(&self, want: &Vector) -> Origins {
        want.map(|byte| byte.origin().map_or(FREE, |(source, from)| self.lane(source, from) as u8))
    }

    /// The lanes of the result that are zero.
    pub fn zeros(&self) -> LaneSet {
        if let Match::Move(one, _) = self.instruction { one.zeros } else { LaneSet::default() }
    }

    pub fn push(&self, stack: &mut ResultStack, sources: &[OpRef]) -> OpRef {
        self.instruction.push(stack, sources, &[])[0]
    }

    /// `want`, read from the result.
    pub fn rewrite(&self, want: &Vector) -> Vector {
        bytes::relocated(want, |source, from| match self.sources.contains(&source) {
            true => Byte::of(self.sources[0], self.lane(source, from)),
            false => Byte::of(source, from),
        })
    }
}

/// Every way to keep the `needed` lanes of `sources`, which may be one source twice.
pub fn gatherings(
    sources: [usize; 2],
    needed: [LaneSet; 2],
    len: usize,
    allowed: OpSet,
) -> impl Iterator<Item = Gathering> {
    let (alone, operands) =
        (sources[0] == sources[1], sources.map(|source| Holder::Source(source as u16)));
    let in_place =
        (!alone && !needed[0].meets(needed[1]) && allowed.contains(Op::Mux)).then(|| Gathering {
            instruction: Match::Select(
                Op::Mux,
                Predicate { on: needed[0], off: needed[1] },
                operands,
            ),
            sources,
            lanes: [std::array::from_fn(|lane| lane as i8); 2],
        });
    let keeps = move |one: &Move, first: usize| {
        let [u, v] = one.reads().lanes;
        match alone {
            true => first == 0 && (needed[0] - u - v).is_empty(),
            false => ((needed[first] - u) | (needed[1 - first] - v)).is_empty(),
        }
    };
    let moves = Moves::of(len).all.iter();
    let moves =
        moves.filter(move |one| allowed.contains(one.op) && (keeps(one, 0) || keeps(one, 1)));
    let orders = moves.flat_map(|one| [(one, 0), (one, 1)]);
    let keeping = orders.filter(move |&(one, first)| keeps(one, first));
    in_place.into_iter().chain(keeping.map(move |(one, first)| {
        let [u, v] = &one.reads().destinations;
        let lanes = match (alone, first) {
            (true, _) => [std::array::from_fn(|lane| u[lane].max(v[lane])); 2],
            (false, 0) => [*u, *v],
            (false, _) => [*v, *u],
        };
        Gathering {
            instruction: Match::Move(one, [operands[first], operands[1 - first]]),
            sources,
            lanes,
        }
    }))
}
