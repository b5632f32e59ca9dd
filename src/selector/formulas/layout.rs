//! One way to do a block: a shuffle to the operands of every slab, their arithmetic, and a shuffle to the outputs.

use std::rc::Rc;

use indexmap::IndexSet;
use itertools::{Itertools, izip};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bundles::Bundle;
use super::orders::{Item, Lanes};
use super::rules::Operand;
use super::shuffles::Part;
use super::slab::Slab;
use crate::machine::{Machine, Units};
use crate::selector::plan::Plan;
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bits::{self, ANY_OCTETS, Bit, Octet, Octets, VECTOR_BITS};
use crate::shuffle::bytes::{MAX_LANES, Table};
use crate::shuffle::conversion::{Conversion, Places};
use crate::shuffle::formula::Application;

/// A bundle, with its arithmetic and its lanes.
pub struct Placed<'a> {
    pub bundle: &'a Bundle,
    pub slab: Rc<Slab>,
    pub lanes: Lanes,
}

#[derive(Clone)]
enum Source {
    /// One of the vectors that the first shuffle gives.
    Moved(usize),
    Constants(Box<Table>),
    Unread,
}

pub struct Layout {
    /// The bits of the inputs that the first shuffle is to give.
    pub operands: Vec<Octets>,
    /// Each slab, and where its operands come from.
    slabs: Vec<(Rc<Slab>, Vec<Source>)>,
    /// Those that the last is to give. Its sources are the inputs, the operands, and the outputs of each slab.
    pub outputs: Vec<Octets>,
    inputs: usize,
}

impl Layout {
    /// If it `reuses_operands`, bits that are only moved come from the operands where those have them, and an
    /// output that has no others is made with the operands.
    pub fn new(
        conversion: &Conversion,
        wants: &[Octets],
        placed: &[Placed],
        reuses_operands: bool,
    ) -> Layout {
        let (places, len, inputs) =
            (conversion.places(), conversion.vector_bytes, conversion.whole_bytes.inputs());
        let (mut operands, mut slabs) = (IndexSet::<Octets, FxBuildHasher>::default(), Vec::new());
        for Placed { bundle, slab, lanes } in placed {
            for lanes in lanes {
                let source = |operand: &Option<Operand>| match operand
                    .as_ref()
                    .map(|own| vector(own, bundle, lanes, &places, len))
                {
                    None => Source::Unread,
                    Some(want) if want.iter().any(|octet| octet.sources().next().is_some()) => {
                        Source::Moved(operands.insert_full(want).0)
                    }
                    Some(want) => {
                        Source::Constants(Box::new(Table::from_fn(len, |lane| want[lane].value())))
                    }
                };
                slabs.push((slab.clone(), slab.operands.iter().map(source).collect()));
            }
        }
        let is_a_result =
            |bit: &Bit| bit.upright().origin().and_then(Application::of_result).is_some();
        let early = |want: &Octets| {
            let is_moved = !want.iter().flat_map(|octet| &octet.0).any(is_a_result);
            (reuses_operands && is_moved).then(|| inputs + operands.insert_full(*want).0)
        };
        let early = wants.iter().map(early).collect_vec();
        let operands = operands.into_iter().collect_vec();
        let results = results(conversion, placed, inputs + operands.len());
        let moved =
            if reuses_operands { whole_bytes(&operands, inputs) } else { FxHashMap::default() };
        let source = |bit: usize| match Application::of_result(bit) {
            Some((number, place)) => results[number][place],
            None => Bit::of(moved.get(&(bit / 8)).map_or(bit, |byte| 8 * byte + bit % 8)),
        };
        let output = |(want, early): (&Octets, Option<usize>)| match early {
            Some(vector) => bits::octets(len, |at| Bit::of(vector * VECTOR_BITS + at)),
            None => want.map(|octet| octet.relocated(source)),
        };
        let outputs = izip!(wants, early).map(output).collect();
        Layout { operands, slabs, outputs, inputs }
    }

    /// The ops and the units of its arithmetic.
    pub fn arithmetic(&self) -> (u32, Units) {
        let mut units = Units::default();
        self.slabs.iter().for_each(|(slab, _)| units += slab.units);
        (self.slabs.iter().map(|(slab, _)| slab.ops).sum(), units)
    }

    /// Given the two shuffles, each with the numbers of its sources.
    pub fn plan(&self, machine: Machine, shuffles: [&[Part]; 2]) -> Option<Plan> {
        let mut stack = ResultStack::new(machine);
        let shuffled = |stack: &mut ResultStack, vectors: &[OpRef], parts: &[Part]| {
            let part = |(sources, plan): &Part| {
                stack.splice(&plan.graph, &sources.iter().map(|&at| vectors[at]).collect_vec())
            };
            parts.iter().flat_map(part).collect_vec()
        };
        let mut vectors = (0..self.inputs).map(OpRef::input).collect_vec();
        let operands = shuffled(&mut stack, &vectors, shuffles[0]);
        vectors.extend(&operands);
        for (slab, sources) in &self.slabs {
            let source = |source: &Source| match source {
                Source::Moved(number) => operands[*number],
                Source::Constants(table) => stack.table(**table),
                Source::Unread => OpRef::Undefined,
            };
            let sources = sources.iter().map(source).collect_vec();
            vectors.extend(stack.splice(&slab.graph, &sources));
        }
        let outputs = shuffled(&mut stack, &vectors, shuffles[1]);
        Plan::new(stack, outputs)
    }
}

/// The bits of one operand of a slab. A vector without items is a copy of another, and so costs nothing.
fn vector(
    operand: &Operand,
    bundle: &Bundle,
    lanes: &[Option<Item>],
    places: &Places,
    len: usize,
) -> Octets {
    let bytes = operand.bits.len() / 8;
    let parts = bytes * lanes.len() / len;
    let items = |part: usize| lanes.iter().skip(part).step_by(parts);
    let mut others = [operand.part, operand.part % 2].into_iter().chain(0..parts);
    let part = others.find(|&part| items(part).any(Option::is_some)).expect("a slab has an item");
    let mut want = ANY_OCTETS;
    for (element, item) in izip!(want.chunks_mut(bytes), items(part)) {
        let Some(Item { record, instance }) = *item else { continue };
        for (to, &bit) in element.iter_mut().flat_map(|octet| &mut octet.0).zip(&operand.bits) {
            *to = bundle.slots.bit(bit, instance).relocated(|bit| places.bit(record, bit));
        }
    }
    want
}

/// The bits of each application of the block, if the outputs of the slabs are numbered from `first`.
fn results(conversion: &Conversion, placed: &[Placed], mut first: usize) -> Vec<Vec<Bit>> {
    let count = conversion.applications.len();
    let mut results = vec![Vec::new(); count * conversion.block_records()];
    for Placed { bundle, slab, lanes } in placed {
        for lanes in lanes {
            let items = lanes.iter().enumerate().filter_map(|(lane, item)| Some((lane, (*item)?)));
            for ((lane, item), (root, outcome)) in
                items.cartesian_product(izip!(&bundle.roots, &slab.results))
            {
                let parts = outcome.bytes * lanes.len() / conversion.vector_bytes;
                let start = (first + outcome.first + lane % parts) * VECTOR_BITS
                    + 8 * outcome.bytes * (lane / parts);
                let bits =
                    outcome.bits.iter().map(|bit| bit.relocated(|place| Bit::of(start + place)));
                results[item.record * count + bundle.instances[item.instance][root.application]]
                    .extend(bits);
            }
            first += slab.graph.outputs.len();
        }
    }
    results
}

/// For each byte of the inputs that an operand has, where it first is, if the operands are numbered from `first`.
fn whole_bytes(operands: &[Octets], first: usize) -> FxHashMap<usize, usize> {
    let octets = operands.as_flattened().iter().enumerate().rev();
    let whole = |(at, octet): (usize, &Octet)| {
        let byte = octet.sources().next().filter(|&byte| *octet == Octet::of(byte))?;
        Some((byte, first * MAX_LANES + at))
    };
    octets.filter_map(whole).collect()
}
