//! What one trip loads and stores. It is taken that no store hits an address that is spelled otherwise; the
//! tests before the call see to that.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Id, Node, Sum, Values};
use crate::rewrite::loops::obstacle::{Attempt, Obstacle};

/// Times count the accesses.
#[derive(Clone, Default)]
pub struct Memory {
    pub loads: IndexMap<Id, Loaded, FxBuildHasher>,
    /// By the address of each byte.
    pub stored: BTreeMap<Sum, Stored>,
    time: usize,
}

#[derive(Clone)]
pub struct Loaded {
    pub address: Sum,
    pub last_time: usize,
    /// Whether every trip makes it.
    pub is_certain: bool,
    follows_a_store: bool,
}

#[derive(Clone, Copy)]
pub struct Stored {
    /// It is this `byte` of that `value`.
    pub value: Id,
    pub byte: usize,
    pub first_time: usize,
}

impl Memory {
    pub fn load(
        &mut self,
        values: &Values,
        address: Sum,
        [bits, alignment]: [usize; 2],
        is_certain: bool,
    ) -> Attempt<Id> {
        self.time += 1;
        let stored =
            (0..bits / 8).map(|byte| self.stored.get(&address.offset(byte as i64))).collect_vec();
        if let Some(Stored { value, .. }) = stored.iter().flatten().next() {
            let is_whole = |(byte, own): (usize, &Option<&Stored>)| {
                own.is_some_and(|own| (own.value, own.byte) == (*value, byte))
            };
            let is_it = values.bits(*value) == bits && stored.iter().enumerate().all(is_whole);
            return is_it.then_some(*value).ok_or(Obstacle::Reloads);
        }
        let id = values.insert(Node::Load { address: values.of_sum(&address), alignment }, bits);
        // The tests will make this load, so its address must be sound before they have ruled out any store.
        let may_be_stale = |own: Id| self.loads.get(&own).is_some_and(|own| own.follows_a_store);
        if values.is_fixed(id) && values.cone(address.atoms()).into_iter().any(may_be_stale) {
            return Err(Obstacle::Reloads);
        }
        let follows_a_store = !self.stored.is_empty();
        let loaded = self.loads.entry(id).or_insert(Loaded {
            address,
            last_time: 0,
            is_certain,
            follows_a_store,
        });
        (loaded.last_time, loaded.is_certain) = (self.time, loaded.is_certain | is_certain);
        Ok(id)
    }

    pub fn store(&mut self, values: &Values, address: &Sum, value: Id) {
        self.time += 1;
        for byte in 0..values.bits(value) / 8 {
            let new = Stored { value, byte, first_time: self.time };
            let own = self.stored.entry(address.offset(byte as i64)).or_insert(new);
            *own = Stored { first_time: own.first_time, ..new };
        }
    }

    /// What is stored now is so where `condition` fails, and `other` is where it holds.
    pub fn merge(
        &mut self,
        values: &Values,
        condition: Id,
        other: BTreeMap<Sum, Stored>,
    ) -> Attempt<()> {
        other.keys().eq(self.stored.keys()).then_some(()).ok_or(Obstacle::StoresSometimes)?;
        for (yes, no) in other.into_values().zip(self.stored.values_mut()) {
            if (yes.byte, values.bits(yes.value)) != (no.byte, values.bits(no.value)) {
                return Err(Obstacle::StoresSometimes);
            }
            (no.value, no.first_time) =
                (values.select(condition, yes.value, no.value), yes.first_time.min(no.first_time));
        }
        Ok(())
    }
}
