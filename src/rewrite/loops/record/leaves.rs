//! Where a formula starts: fields of the records, arguments, and the entries of tables.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::arithmetic::{self, Kind};
use super::moves::Moves;
use crate::readers::ir::Operation;
use crate::rewrite::loops::obstacle::{Attempt, Obstacle};
use crate::rewrite::loops::trace::{self, Id, Sum, Values};
use crate::shuffle::bits::Bit;
use crate::shuffle::formula::{Argument, Node, Operator, Range, Table};

/// What a call gives for an argument.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Given {
    /// Of 32 bits.
    Number(Id),
    Table {
        start: Sum,
        entries: usize,
        entry_bytes: usize,
    },
}

pub struct Leaves<'a> {
    pub values: &'a Values,
    pub moves: &'a Moves,
    pub vector_bytes: usize,
    /// The loaded bits of each field.
    pub fields: IndexSet<Vec<usize>, FxBuildHasher>,
    pub arguments: IndexMap<Given, Argument, FxBuildHasher>,
    /// The loads that are of tables.
    pub entries: Vec<Id>,
}

impl Leaves<'_> {
    pub fn classify(&mut self, id: Id) -> Attempt<Kind> {
        let node = self.values.node(id);
        if self.values.is_fixed(id) {
            let ranges = [false, true]
                .map(|is_signed| (arithmetic::range(self.values, id, is_signed), is_signed));
            let (range, is_signed) = ranges
                .into_iter()
                .min_by_key(|own| (own.0.bits(), own.1 != (own.0.bits() == 32)))
                .expect("two");
            if range.bits() <= 32 {
                let given = Given::Number(self.values.resized(id, 32, is_signed));
                return Ok(Kind::Leaf(self.argument(given, range, None)?.node()));
            }
        } else if let Some(field) = self.field(id, &node) {
            return Ok(Kind::Leaf(field));
        }
        match node {
            trace::Node::Compute(..) => Ok(Kind::Computed),
            trace::Node::Trip(_) => Err(Obstacle::CounterInData),
            _ if self.values.is_fixed(id) => Err(Obstacle::Wide),
            trace::Node::Load { address, .. } if !self.values.is_carried(id) => {
                self.entry(id, self.values.sum(address))
            }
            _ => Err(Obstacle::Carried),
        }
    }

    fn argument(
        &mut self,
        given: Given,
        range: Range,
        entries: Option<usize>,
    ) -> Attempt<&Argument> {
        if !self.arguments.contains_key(&given) {
            let (all, name) = (
                &mut self.arguments.values().cloned().collect(),
                format!("k{}", self.arguments.len()),
            );
            let new = Argument::declare(all, &name, range, entries, self.vector_bytes)
                .map_err(|_| Obstacle::Arguments)?;
            self.arguments.insert(given.clone(), new);
        }
        Ok(&self.arguments[&given])
    }

    /// A value that only has loaded bits is one, unless it is a shift or a mask, which the rules may merge with more.
    fn field(&mut self, id: Id, node: &trace::Node) -> Option<Node> {
        let all = self.moves.bits.get(&id)?;
        let (&top, _) = all.split_last()?;
        let extension = all.iter().rev().take_while(|&&bit| bit == top).count();
        let is_signed = top != Bit::ZERO && extension > 1;
        let own = &all[..all.len() - extension + usize::from(top != Bit::ZERO)];
        let bits: Vec<usize> = own.iter().map(|bit| bit.origin()).collect::<Option<_>>()?;
        let is_a_run = bits.iter().tuple_windows().all(|(low, high)| low + 1 == *high);
        let joins = matches!(
            node,
            trace::Node::Compute(
                Operation::Binary { operator: Operator::Or | Operator::Add, .. },
                _
            )
        );
        let is_whole = bits.first()? % 8 == 0 && bits.len().is_multiple_of(8);
        (!is_a_run || joins || is_whole).then(|| Node::Field {
            bits: bits.len(),
            number: self.fields.insert_full(bits).0,
            is_signed,
        })
    }

    /// `t[4*x + 1]`, of bytes, is taken as the second byte of entry `x` of a table of words.
    fn entry(&mut self, id: Id, address: Sum) -> Attempt<Kind> {
        let (values, bytes) = (self.values, self.values.bits(id) as i64 / 8);
        if address.atoms().any(|atom| matches!(values.node(atom), trace::Node::Trip(_))) {
            return Err(Obstacle::Gathers);
        }
        let fixed = values.fixed_part(&address);
        let mut index = &address - &fixed;
        let fits = |size: &i64| {
            index.known_bits() >= size.ilog2() as usize
                && fixed.constant.rem_euclid(*size) / bytes * bytes + bytes <= *size
        };
        let size = [4, 2, 1].into_iter().find(fits).ok_or(Obstacle::Gathers)?;
        let skipped = fixed.constant.rem_euclid(size) / bytes * bytes;
        index.factors.values_mut().for_each(|factor| *factor /= size);
        let Range { low, high } = arithmetic::range(values, values.of_sum(&index), true);
        let entries = Some((high - low + 1) as usize)
            .filter(|&own| own <= Table::MOST_ENTRIES)
            .ok_or(Obstacle::Table)?;
        let given = Given::Table {
            start: fixed.offset(size * low as i64 - skipped),
            entries,
            entry_bytes: size as usize,
        };
        let table = self
            .argument(given, Range::of_bits(8 * size as usize, false), Some(entries))?
            .table()
            .expect("it has entries");
        self.entries.push(id);
        Ok(Kind::Entry {
            table,
            index: values.of_sum(&index.offset(-low as i64)),
            lowest: 8 * skipped as usize,
        })
    }
}
