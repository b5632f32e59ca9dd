//! vdelta and vrdelta: one, two or three passes over one source.

use arrayvec::ArrayVec;

use super::Match;
use crate::effort::Fuel;
use crate::machine::{Op, OpSet};
use crate::selector::route::delta::{self, Direction, Origins};
use crate::selector::route::{self, Demand, benes, negotiate};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{self, Byte, Table, Vector};

pub type Pass = (Direction, Table);
pub type Passes = ArrayVec<Pass, 3>;

pub fn op(direction: Direction) -> Op {
    if direction == Direction::Down { Op::Delta } else { Op::ReverseDelta }
}

/// The pass in each direction that brings every byte from its origin.
pub fn carrying(origins: &Origins, allowed: OpSet) -> impl Iterator<Item = Pass> {
    let directions =
        Direction::BOTH.into_iter().filter(move |&direction| allowed.contains(op(direction)));
    directions.filter_map(|direction| Some((direction, delta::control_from(origins, direction)?)))
}

/// The source of a want that reads one source and has no constants.
pub fn only_source(want: &Vector) -> Option<usize> {
    let (source, _) = bytes::least(want).origin()?;
    let is_foreign = |byte: Byte| (byte != Byte::ANY) & !byte.is_from(source);
    (!bytes::has(want, is_foreign)).then_some(source)
}

pub fn one(want: &Vector, allowed: OpSet) -> Option<Match> {
    let source = only_source(want)?;
    let origins = want.map(|byte| if byte == Byte::ANY { delta::FREE } else { byte.lane() });
    let (direction, table) = carrying(&origins, allowed).next()?;
    Some(Match::Controlled(op(direction), source, Box::new(table)))
}

pub fn moves_anything((_, control): &Pass) -> bool {
    control.bits != Table::FREE.bits
}

/// Pushes the passes that move anything.
pub fn push(stack: &mut ResultStack, value: OpRef, passes: &[Pass]) -> OpRef {
    let moving = passes.iter().filter(|pass| moves_anything(pass));
    moving.fold(value, |value, &(direction, table)| {
        stack.push_with_table(op(direction), value, table)
    })
}

/// A one-source want, in its widest elements, for the routers.
pub struct Routable {
    size: usize,
    pub lanes: usize,
    demands: Vec<Demand>,
}

impl Routable {
    pub fn new(want: &Vector, len: usize) -> Routable {
        let wants = std::slice::from_ref(want);
        let size = route::widest_element(wants, len);
        let mut demands = route::element_demands(wants, size);
        demands.iter_mut().for_each(|demand| demand.from %= bytes::MAX_LANES);
        Routable { size, lanes: len / size, demands }
    }

    /// Two opposite passes, by colouring. It never fails on a want without duplicates.
    pub fn benes(&self, retries: &mut Fuel) -> Option<Passes> {
        Direction::BOTH.into_iter().find_map(|first| {
            let middle = benes::middle_lanes(&self.demands, self.lanes, first, retries)?;
            let stop = |demand: usize, pass| {
                if pass == 0 { middle[demand].into() } else { self.demands[demand].to }
            };
            self.through(&[first, first.opposite()], stop)
        })
    }

    pub fn negotiated(&self, directions: &[Direction], fuel: &mut Fuel) -> Option<Passes> {
        let stops = negotiate::route(&self.demands, self.lanes, directions, fuel)?;
        self.through(directions, |demand, pass| stops[demand][pass])
    }

    /// The controls, given the lane of each demand after each pass.
    fn through(
        &self,
        directions: &[Direction],
        stop: impl Fn(usize, usize) -> usize,
    ) -> Option<Passes> {
        let pass = |(pass, &direction): (usize, &Direction)| {
            let start = |demand: usize| {
                if pass == 0 { self.demands[demand].from } else { stop(demand, pass - 1) }
            };
            let paths = (0..self.demands.len()).map(|demand| (stop(demand, pass), start(demand)));
            Some((direction, delta::element_control(paths, self.size, direction)?))
        };
        directions.iter().enumerate().map(pass).collect()
    }
}

/// The pass that inverts the `bits` of every lane's number.
pub fn flipping(bits: usize, len: usize) -> Pass {
    (Direction::Down, Table::from_fn(len, |_| Some(bits as u8)))
}
