//! The bytes that one trip loads and stores, and the arrays that they belong to.
//!
//! ```text
//! loads  %s + 4t + 1,  %s + 4t + 3      an input at %s, with records of 4 bytes
//! stores %u + t,       %u + t + 8192    two outputs, with records of 1 byte
//! ```

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::sum::Sum;
use super::value::Value;
use crate::shuffle::bits::{Bit, Octet};

/// The smallest page. A stream reads whole records, and so must not skip a page that the loop does.
pub const PAGE_BYTES: i64 = 4096;

/// Times count the accesses of the trip.
#[derive(Default)]
pub struct Memory {
    /// The place of an address names its byte. Each has the time of its last load.
    loaded: IndexMap<Sum, usize, FxBuildHasher>,
    /// Each address has its last byte, and the time of its first store.
    stored: BTreeMap<Sum, (Octet, usize)>,
    /// The address of each, if it is known.
    pub accesses: Vec<Option<Sum>>,
    /// Whether some stored value is put together from several fields.
    merges_fields: bool,
    /// Whether something was stored where no sum says.
    has_strayed: bool,
}

#[derive(Clone, PartialEq)]
pub struct Array {
    /// Of the trip's record.
    pub address: Sum,
    /// The bytes of a record that are accessed.
    pub used: BTreeSet<i64>,
}

/// What a trip does, if it is the conversion of one record.
pub struct Record {
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
    /// For each output. They name the bits of the input records, end to end.
    pub bits: Vec<Vec<Bit>>,
    /// Whether it would be the same if its one output were its one input.
    pub works_in_place: bool,
}

impl Array {
    pub fn record_bytes(&self) -> i64 {
        self.address.step().abs()
    }

    /// Which byte of the record `address` is.
    fn place(&self, address: &Sum) -> Option<i64> {
        let place = address.plus(-1, &self.address).value();
        place.filter(|byte| (0..self.record_bytes()).contains(byte))
    }
}

impl Memory {
    pub fn load(&mut self, address: &Value, bits: usize) -> Option<Value> {
        self.accesses.push(address.sum());
        (bits > 0 && bits.is_multiple_of(8)).then_some(())?;
        let Some(address) = address.sum() else { return Some(Value::garbage(bits)) };
        let byte = |offset: usize| {
            let address = address.offset(offset as i64);
            match self.stored.contains_key(&address) {
                true => Octet::ANY,
                false => Octet::of(self.loaded.insert_full(address, self.accesses.len()).0),
            }
        };
        Some(Value::Bits((0..bits / 8).map(byte).flat_map(|octet| octet.0).collect()))
    }

    pub fn store(&mut self, address: &Value, value: &Value) -> Option<()> {
        self.accesses.push(address.sum());
        let bits = value.bits();
        let (octets, []) = bits.as_chunks() else { return None };
        let origins = bits.iter().filter_map(|bit| bit.upright().origin()).dedup();
        self.merges_fields |= origins.tuple_windows().any(|(low, high)| low + 1 != high);
        let Some(address) = address.sum() else {
            self.has_strayed = true;
            return Some(());
        };
        for (offset, &octet) in (0..).zip(octets) {
            let first = (Octet::ANY, self.accesses.len());
            self.stored.entry(address.offset(offset)).or_insert(first).0 = Octet(octet);
        }
        Some(())
    }

    /// Whether each record is one or two elements, which are all accessed and only shifted or resized.
    pub fn is_plain(&self, record: &Record) -> bool {
        let elements = |array: &Array| {
            self.accesses
                .iter()
                .flatten()
                .filter_map(|address| array.place(address))
                .unique()
                .count()
        };
        let input_bytes: i64 = record.inputs.iter().map(Array::record_bytes).sum();
        !self.merges_fields
            && self.loaded.len() as i64 == input_bytes
            && record.inputs.iter().chain(&record.outputs).all(|array| elements(array) <= 2)
    }

    /// `None` unless each stored bit is a loaded one or a constant, the stores leave no gap, and all
    /// arrays run the same way.
    pub fn record(&self) -> Option<Record> {
        let octets = || self.stored.values().map(|stored| stored.0);
        (!self.has_strayed && octets().all(|octet| !octet.0.contains(&Bit::ANY))).then_some(())?;
        octets().flat_map(Octet::sources).next()?;
        // Two loads of one place cancel only if no store hits it, so every load counts as an input.
        let inputs = arrays(self.loaded.keys())?;
        let (inputs, outputs) =
            (inputs.into_iter().map(widened).collect_vec(), arrays(self.stored.keys())?);
        let is_full = |array: &Array| array.used.len() as i64 == array.record_bytes();
        let runs_one_way =
            inputs.iter().chain(&outputs).map(|array| array.address.step() > 0).all_equal();
        (outputs.iter().all(is_full) && runs_one_way).then_some(())?;

        let (mut places, mut start) = (vec![0; self.loaded.len()], 0);
        for array in &inputs {
            for &byte in &array.used {
                places[self.loaded.get_index_of(&array.address.offset(byte))?] =
                    (start + byte) as usize;
            }
            start += array.record_bytes();
        }
        let stored = |array: &Array, byte: i64| self.stored[&array.address.offset(byte)];
        let bits = |array: &Array| {
            let bits = array.used.iter().flat_map(|&byte| stored(array, byte).0.0);
            bits.map(|bit| bit.relocated(|at| Bit::of(8 * places[at / 8] + at % 8))).collect()
        };
        let works_in_place = match (&inputs[..], &outputs[..]) {
            ([input], [output]) if input.record_bytes() == output.record_bytes() => {
                let is_loaded_first =
                    |&byte: &i64| self.loaded[&input.address.offset(byte)] < stored(output, byte).1;
                input.used.iter().all(is_loaded_first)
            }
            _ => false,
        };
        Some(Record { bits: outputs.iter().map(bits).collect(), inputs, outputs, works_in_place })
    }
}

/// Each array starts at the lowest of the `addresses` that no other has.
fn arrays<'a>(addresses: impl Iterator<Item = &'a Sum>) -> Option<Vec<Array>> {
    let mut arrays = Vec::<Array>::new();
    for address in addresses.sorted() {
        (1..=PAGE_BYTES).contains(&address.step().abs()).then_some(())?;
        match arrays.last_mut().and_then(|last| Some((last.place(address)?, last))) {
            Some((byte, last)) => _ = last.used.insert(byte),
            None => arrays.push(Array { address: address.clone(), used: [0].into() }),
        }
    }
    Some(arrays)
}

/// `s[4 * i + 3]` is taken as the last byte of a record at `s`, which is more likely aligned.
fn widened(array: Array) -> Array {
    let skipped = array.address.constant.rem_euclid(array.record_bytes());
    if array.used.iter().any(|byte| byte + skipped >= array.record_bytes()) {
        return array;
    }
    let used = array.used.iter().map(|byte| byte + skipped).collect();
    Array { address: array.address.offset(-skipped), used }
}
