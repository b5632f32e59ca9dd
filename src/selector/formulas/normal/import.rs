//! From formulas as they were written to the normal form. Formulas that are alike are imported as one, whose
//! leaves are *slots*: a slot has a field, or a constant, for each instance.
//!
//! ```text
//! p = a + 1, q = b + 5        slot 0 + slot 1        slot 0: a, b        slot 1: 1, 5
//! ```

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use typed_index_collections::TiVec;

use super::{Graph, Id, Node, Variability};
use crate::shuffle::bits::Bit;
use crate::shuffle::formula::{self, Application, Formula, Operator, Part, Range};

/// For each slot and each instance, bits of a record or constants.
#[derive(Clone, Default)]
pub struct Slots(IndexSet<Vec<Vec<Bit>>, FxBuildHasher>);

impl Slots {
    /// The bits of a leaf that is all of a slot.
    pub fn bits(slot: usize, count: usize) -> Vec<Bit> {
        (0..count).map(|place| Bit::of(Formula::MOST_BITS * slot + place)).collect()
    }

    /// What a leaf's `bit` is, in one instance.
    pub fn bit(&self, bit: Bit, instance: usize) -> Bit {
        bit.relocated(|number| {
            self.0[number / Formula::MOST_BITS][instance][number % Formula::MOST_BITS]
        })
    }

    /// Whether any of a leaf's `bits` is of a field.
    pub fn varies_by_record(&self, bits: &[Bit]) -> bool {
        bits.iter().any(|&bit| self.bit(bit, 0).upright().origin().is_some())
    }

    /// The lowest bit of the first field that an instance has.
    pub fn first_bit(&self, instance: usize) -> Option<usize> {
        self.0.iter().find_map(|slot| slot[instance][0].origin())
    }
}

impl Graph {
    /// The formulas of the `instances` differ at most in constants that fit a word.
    pub fn import(&mut self, instances: &[&Application], slots: &mut Slots) -> Id {
        let formulas = instances
            .iter()
            .map(|own| &*own.formula)
            .dedup_by(|a, b| std::ptr::eq(*a, *b))
            .collect_vec();
        let mut ids = TiVec::<Part, Id>::new();
        for node in formulas[0].nodes() {
            let part = ids.next_key();
            let range = formulas
                .iter()
                .map(|own| own.range(part))
                .reduce(Range::hull)
                .expect("an instance");
            let id = match *node {
                formula::Node::Number(value) if range.single().is_some() => self.constant(value),
                formula::Node::Number(_) => {
                    let values =
                        instances.iter().map(|own| Bit::all_of(own.formula.range(part).low, 32));
                    self.source(
                        Node::Constants(slots.0.insert_full(values.collect()).0),
                        range,
                        Variability::Instance,
                    )
                }
                formula::Node::Field { number, bits, is_signed } => {
                    let slot = slots
                        .0
                        .insert_full(
                            instances.iter().map(|own| own.fields[number].clone()).collect(),
                        )
                        .0;
                    self.leaf(Slots::bits(slot, bits), is_signed)
                }
                formula::Node::Argument { start, range } => {
                    self.source(Node::Argument(start), range, Variability::Arguments)
                }
                formula::Node::Binary(operator, parts) => {
                    self.binary(operator, parts.map(|part| ids[part]))
                }
                formula::Node::Magnitude(part) => self.magnitude(ids[part]),
                formula::Node::Length(part) => self.length(ids[part]),
                formula::Node::Choice([condition, yes, no]) => {
                    self.choice(ids[condition], [ids[yes], ids[no]])
                }
                formula::Node::Call(ref external, ref parts) => {
                    self.call(external, parts.iter().map(|&part| ids[part]).collect())
                }
                formula::Node::Entry(ref table, index) => self.entry(table, ids[index]),
            };
            ids.push(self.within(id, range));
        }
        ids[formulas[0].root()]
    }

    fn binary(&mut self, operator: Operator, ids @ [left, right]: [Id; 2]) -> Id {
        use Operator::*;
        match operator {
            Equal | Unequal | Less | AtMost | Greater | AtLeast => self.comparison(operator, ids),
            Or | Xor | And => self.logic(operator, ids),
            ShiftUp => self.shift_up_by(ids),
            ShiftDown => self.shift_down_by(ids),
            Add => self.plus(left, right),
            Subtract => self.minus(left, right),
            Multiply => self.product(ids),
            Divide => self.quotient(left, self.range(right).low),
            Remainder => self.remainder(left, self.range(right).low),
            Min | Max => self.extreme(operator, ids),
        }
    }
}
