//! The world in which each byte, or bit, of the inputs has a name, and a stray access is a fault.

use rustc_hash::FxHashMap;

use super::Fault;
use super::core::{Fetch, World};
use super::prefetches::Log;
use super::vectors::{Held, LaneBits, Vectors};
use crate::machine::{Action, Lanes, Site, Symbol};

/// What a call's arrays have of the aligned vector at each address.
pub trait Arrays<S> {
    /// `None` unless it holds some of an input.
    fn given(&mut self, address: u32, vectors: &mut Vectors<S>) -> Option<Held>;
    /// The lanes that are to be written; `None` unless it holds some of an output's records.
    fn writable(&mut self, address: u32) -> Option<LaneBits>;

    /// `None` unless it holds some of a table that is an argument.
    fn of_a_table(&self, _address: u32) -> Option<Lanes<S>> {
        None
    }

    /// If the parameter at `place` is a number for a formula, its first argument byte.
    fn argument(&self, _place: usize) -> Option<usize> {
        None
    }
}

/// An aligned vector of an output.
pub struct Written {
    pub held: Held,
    pub lanes: LaneBits,
    writable: Option<LaneBits>,
}

pub struct Symbolic<'a, S> {
    pub vectors: &'a mut Vectors<S>,
    arrays: &'a mut dyn Arrays<S>,
    tables: Vec<Held>,
    pub written: FxHashMap<u32, Written>,
    /// The loads and the prefetches, if it may prefetch.
    pub log: Option<Log>,
    /// Shortcuts that are not to be taken.
    pub refused: &'a [Site],
}

impl<'a, S: Symbol> Symbolic<'a, S> {
    pub fn new(
        vectors: &'a mut Vectors<S>,
        arrays: &'a mut dyn Arrays<S>,
        tables: Vec<Held>,
    ) -> Self {
        Symbolic { vectors, arrays, tables, written: FxHashMap::default(), log: None, refused: &[] }
    }
}

impl<S: Symbol> World for Symbolic<'_, S> {
    fn compute(&mut self, action: Action, operands: &[Held]) -> Result<[Held; 2], Fault> {
        self.vectors.compute(action, operands)
    }

    fn table(&mut self, number: usize) -> Option<Held> {
        self.tables.get(number).copied()
    }

    fn load(&mut self, address: u32) -> Result<Held, Fault> {
        if let Some(lanes) = self.arrays.of_a_table(address) {
            return Ok(self.vectors.hold(lanes));
        }
        let given = self.arrays.given(address, self.vectors).ok_or("a load is out of bounds")?;
        self.log.iter_mut().for_each(|log| log.loads.push(address / self.vectors.len as u32));
        // In place, an output has overwritten some of it.
        Ok(self
            .written
            .get(&address)
            .map_or(given, |over| self.vectors.blend(given, over.held, over.lanes)))
    }

    /// Even a store of no lanes needs a vector that may be written.
    fn store(
        &mut self,
        address: u32,
        vector: Held,
        mask: Option<(Held, bool)>,
    ) -> Result<(), Fault> {
        let all = LaneBits::MAX >> (LaneBits::BITS as usize - self.vectors.len);
        let lanes = match mask {
            None => all,
            Some((predicate, true)) => self.vectors.set_lanes(predicate)?,
            Some((predicate, false)) => all & !self.vectors.set_lanes(predicate)?,
        };
        let untouched =
            || Written { held: vector, lanes: 0, writable: self.arrays.writable(address) };
        let cell = self.written.entry(address).or_insert_with(untouched);
        if lanes & !cell.writable.ok_or("a store is out of bounds")? != 0 {
            return Err("a byte beside an output is written".into());
        }
        cell.held = if cell.lanes & !lanes == 0 {
            vector
        } else {
            self.vectors.blend(cell.held, vector, lanes)
        };
        cell.lanes |= lanes;
        Ok(())
    }

    fn parameter(&self, place: usize, number: u32) -> Held {
        self.arrays
            .argument(place)
            .map_or(Held::Number(number), |start| Held::Argument(start as u32))
    }

    fn decide(&mut self, site: Site, own: u32) -> u32 {
        if self.refused.contains(&site) { 0 } else { own }
    }

    fn fetch(&mut self, fetch: Fetch) -> Result<(), Fault> {
        let len = self.vectors.len as u32;
        if self.arrays.given(fetch.start / len * len, self.vectors).is_none() {
            return Err("a prefetch starts outside the input".into());
        }
        self.log.as_mut().ok_or("a prefetch was not asked for")?.fetch(fetch, len)
    }
}
