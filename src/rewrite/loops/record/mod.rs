//! What a trip stores, in terms of what it loads: bits that are only moved, and the results of formulas.

mod arithmetic;
mod clamps;
mod leaves;
mod moves;
mod notation;

use std::cell::RefCell;
use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, izip};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::obstacle::{Attempt, Obstacle};
use super::space::{Array, Space};
use super::trace::{Id, Loaded, Node, Stored, Sum, Trace};
use crate::readers::ir::Operation;
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::{Contents, Conversion};
use crate::shuffle::formula::{
    Application, Applications, Argument, Formula, Operator, Part, Recipe,
};
pub use arithmetic::range;
use arithmetic::{Arithmetic, Kind};
pub use leaves::Given;
use leaves::Leaves;
use moves::Moves;

pub struct Record {
    /// The bytes of arrays, each with the time of its last load. Their places name their bits.
    pub loaded: IndexMap<Sum, usize, FxBuildHasher>,
    /// Each byte, with the time of its first store.
    pub stored: BTreeMap<Sum, (Octet, usize)>,
    pub arguments: IndexMap<Given, Argument, FxBuildHasher>,
    pub formula: Formula,
    /// The loaded bits of each of its fields.
    fields: Vec<Vec<usize>>,
    /// Each with its part.
    applications: Vec<(Application, Part)>,
    vector_bytes: usize,
}

/// Gives stored values their bits.
struct Packer<'a> {
    moves: &'a Moves,
    arithmetic: &'a Arithmetic<'a>,
    fields: &'a [Vec<usize>],
    applications: Applications,
    parts: Vec<Part>,
}

impl Record {
    pub fn of(trace: &Trace, vector_bytes: usize) -> Attempt<Record> {
        let (values, memory, moves) = (&trace.values, &trace.findings.memory, Moves::of(trace));
        let stored = memory.stored.values().map(|own| own.value).unique().collect_vec();
        let roots = stored
            .iter()
            .filter(|id| moves.bits[id].contains(&Bit::ANY))
            .map(|&id| (id, values.bits(id)))
            .collect_vec();
        let (fields, arguments, entries) = Default::default();
        let mut leaves = Leaves { values, moves: &moves, vector_bytes, fields, arguments, entries };
        let arithmetic = Arithmetic::of(values, &roots, &mut |id| leaves.classify(id), true)?;
        let Leaves { fields, arguments, entries, .. } = leaves;
        let is_known = |(id, load): (&Id, &Loaded)| {
            values.is_fixed(*id) || moves.bytes.contains_key(&load.address) || entries.contains(id)
        };
        match memory.loads.iter().find(|&load| !is_known(load)) {
            Some((&id, _)) => {
                return Err(if values.is_carried(id) {
                    Obstacle::Carried
                } else {
                    Obstacle::Gathers
                });
            }
            None if arithmetic.formula.nodes().len() > 2 * Formula::MOST_OPERATIONS => {
                return Err(Obstacle::TooLong);
            }
            None => {}
        }

        let fields = Vec::from_iter(fields);
        let mut packer = Packer {
            moves: &moves,
            arithmetic: &arithmetic,
            fields: &fields,
            applications: Applications::default(),
            parts: Vec::new(),
        };
        let bits: FxHashMap<Id, Vec<Bit>> =
            stored.into_iter().map(|id| (id, packer.bits(id, values.bits(id), false))).collect();
        let octet =
            |own: &Stored| (Octet(bits[&own.value].as_chunks().0[own.byte]), own.first_time);
        Ok(Record {
            stored: memory
                .stored
                .iter()
                .map(|(address, own)| (address.clone(), octet(own)))
                .collect(),
            applications: izip!(packer.applications.0, packer.parts).collect(),
            loaded: moves.bytes,
            formula: arithmetic.formula,
            arguments,
            fields,
            vector_bytes,
        })
    }

    /// For the arrays of `space`.
    pub fn conversion(&self, space: &Space) -> Attempt<Conversion> {
        if space.is_a_copy {
            return Ok(Conversion::copy(self.vector_bytes));
        }
        let (mut places, mut start) = (vec![0; self.loaded.len()], 0);
        for array in &space.inputs {
            for &byte in &array.used {
                places[self
                    .loaded
                    .get_index_of(&array.address.offset(byte))
                    .expect("it is loaded")] = (start + byte) as usize;
            }
            start += array.record_bytes;
        }
        let place = |bit: usize| 8 * places[bit / 8] + bit % 8;
        // Those that are stored, in the order of the outputs.
        let used = RefCell::new(IndexSet::<usize>::new());
        let moved = |bit: usize| match Application::of_result(bit) {
            Some((number, at)) => Application::result(used.borrow_mut().insert_full(number).0, at),
            None => Bit::of(place(bit)),
        };
        let record = |array: &Array| {
            let octet = |byte| {
                array.used.get(&byte).map_or(Octet::ANY, |_| {
                    self.stored[&array.address.offset(byte)].0.relocated(moved)
                })
            };
            (0..array.record_bytes).map(octet).collect_vec()
        };
        let outputs = space.outputs.iter().map(record).collect_vec();
        let (applications, parts): (Vec<_>, Vec<_>) = used
            .take()
            .into_iter()
            .map(|number| &self.applications[number])
            .map(|(own, part)| (own.relocated(moved), *part))
            .unzip();
        let may_widen = !applications.is_empty();
        let contents = Contents {
            outputs,
            applications,
            arguments: self.arguments.values().cloned().collect(),
            externals: Vec::new(),
            may_widen,
        };
        let sizes = space.inputs.iter().map(|array| array.record_bytes as usize).collect_vec();
        let fields =
            self.fields.iter().map(|bits| bits.iter().copied().map(place).collect()).collect_vec();
        let text = notation::of(
            &sizes,
            &contents,
            &notation::Formulas { whole: &self.formula, parts: &parts, fields: &fields },
        );
        Conversion::new(text, Vec::new(), sizes, contents, self.vector_bytes)
            .map_err(|_| Obstacle::Arrays)
    }
}

impl Packer<'_> {
    /// The lowest `count` bits of `id`. In `b | g << 8`, each colour is a formula of its own, and so `is_a_piece`.
    fn bits(&mut self, id: Id, count: usize, is_a_piece: bool) -> Vec<Bit> {
        let moved = &self.moves.bits[&id][..count];
        if !moved.contains(&Bit::ANY) {
            return moved.into();
        }
        self.pieces(id, count, is_a_piece).unwrap_or_else(|| {
            let (formula, part) = (&self.arithmetic.formula, self.arithmetic.parts[&id]);
            let range = formula.range(part);
            let own =
                if is_a_piece && !range.is_signed() { range.bits().clamp(1, count) } else { count };
            let recipe = Recipe::new(formula, part, own);
            let bits = self.applications.bits(
                &recipe,
                &recipe.fields.iter().map(|&own| &self.fields[own][..]).collect_vec(),
            );
            self.parts.resize(self.applications.0.len(), part);
            bits.into_iter().pad_using(count, |_| Bit::ZERO).collect()
        })
    }

    fn pieces(&mut self, id: Id, count: usize, is_a_piece: bool) -> Option<Vec<Bit>> {
        let values = self.arithmetic.values;
        let (Kind::Computed, Node::Compute(operation, ids)) =
            (&self.arithmetic.kinds[&id], values.node(id))
        else {
            return None;
        };
        match operation {
            Operation::Resize { .. } if count <= values.bits(ids[0]) => {
                self.pieces(ids[0], count, is_a_piece)
            }
            Operation::Resize { is_signed: false } if is_a_piece => Some(
                self.bits(ids[0], values.bits(ids[0]), true)
                    .into_iter()
                    .pad_using(count, |_| Bit::ZERO)
                    .collect(),
            ),
            Operation::Binary { operator: Operator::Or | Operator::Add, .. } => {
                let [left, right] = [0, 1].map(|at| self.bits(ids[at], count, true));
                izip!(left, right)
                    .map(|(left, right)| (left.min(right) == Bit::ZERO).then_some(left.max(right)))
                    .collect()
            }
            Operation::Binary { operator: Operator::ShiftUp, .. } if is_a_piece => {
                let by = arithmetic::distance(values, ids[1]).filter(|&by| by < count)?;
                Some([vec![Bit::ZERO; by], self.bits(ids[0], count - by, true)].concat())
            }
            Operation::Binary { operator: Operator::And, .. } if is_a_piece => {
                let mask = Bit::all_of(values.constant(ids[1])?.number(false), count);
                let kept =
                    self.bits(ids[0], mask.iter().rposition(|&bit| bit == Bit::ONE)? + 1, true);
                Some(
                    izip!(kept, mask)
                        .map(|(bit, mask)| bit & mask)
                        .pad_using(count, |_| Bit::ZERO)
                        .collect(),
                )
            }
            _ => None,
        }
    }
}
