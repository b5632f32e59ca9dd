//! The arithmetic of a bundle, in one style, for one slab of lanes.

use itertools::Itertools;

use super::bundles::{Bundle, Root};
use super::normal::{Id, Node};
use super::rules::{Lowering, Operand, Style, Value, Want};
use crate::machine::{Op, Units};
use crate::selector::plan::Plan;
use crate::selector::search::Shuffler;
use crate::selector::stack::{Graph, OpRef};
use crate::shuffle::bits::Bit;

pub struct Slab {
    /// From the operands to the vectors of the results.
    pub graph: Graph,
    /// `None` for one that only a rule that failed has asked for.
    pub operands: Vec<Option<Operand>>,
    /// For each root.
    pub results: Vec<Outcome>,
    pub ops: u32,
    pub units: Units,
    /// The names of those that applied.
    #[cfg(test)]
    pub rules: Vec<&'static str>,
}

/// Where the bits of a root are.
#[derive(PartialEq)]
pub struct Outcome {
    /// Its first vector among the outputs of the graph, and the bytes of an element.
    pub first: usize,
    pub bytes: usize,
    /// Constants, or bits of that element.
    pub bits: Vec<Bit>,
}

impl Slab {
    /// `None` if the style, or the machine, does not allow for some operation.
    pub fn new(bundle: &Bundle, style: Style, shuffler: &Shuffler) -> Option<Slab> {
        let mut lowering = Lowering::new(
            &bundle.graph,
            bundle.roots.iter().map(|root| root.id),
            &bundle.slots,
            style,
            shuffler,
        );
        let (mut outputs, mut results) = (Vec::new(), Vec::new());
        for root in &bundle.roots {
            let (value, bits) = outcome(&mut lowering, root)?;
            results.push(Outcome {
                first: outputs.len(),
                bytes: value.as_ref().map_or(style.narrowest, |own| own.bytes),
                bits,
            });
            outputs.extend(value.into_iter().flat_map(|own| own.vectors));
        }
        let plan = Plan::new(lowering.stack, outputs)?;
        let read = plan
            .graph
            .live_nodes()
            .flat_map(|(_, node)| &node.operands)
            .chain(&plan.graph.outputs)
            .copied()
            .collect_vec();
        let mut operands = vec![None; lowering.operands.len()];
        for operand in read {
            if let OpRef::Input(number) = operand {
                operands[number as usize] = Some(lowering.operands[number as usize].clone());
            }
        }
        Some(Slab {
            operands,
            results,
            ops: plan.estimate.ops,
            units: plan.units,
            graph: plan.graph,
            #[cfg(test)]
            rules: lowering.applied.into_iter().collect(),
        })
    }

    pub fn is_like(&self, other: &Slab) -> bool {
        (self.ops, self.units, &self.results) == (other.ops, other.units, &other.results)
            && self.operands.iter().flatten().eq(other.operands.iter().flatten())
    }
}

/// No value, if all its bits are constants.
fn outcome(lowering: &mut Lowering, root: &Root) -> Option<(Option<Value>, Vec<Bit>)> {
    let (count, range) = (root.bits.len(), lowering.graph.range(root.id));
    if let Some(constant) = range.single() {
        return Some((None, Bit::all_of(constant, count)));
    }
    let want = Want { bytes: lowering.bytes_for(count), bits: count };
    let (value, lowest) = match *lowering.graph.node(root.id) {
        _ if !lowering.style.stores_as_is => (lowering.at(root.id, want)?, 0),
        // The last shuffle can do a shift by whole bytes, or any if it must move bits anyway.
        Node::Shift(source, by)
            if (by % 8 == 0 || count % 8 != 0)
                && is_within_an_element(lowering, source, by as usize + count) =>
        {
            let bits = by as usize + count;
            (lowering.at(source, Want { bytes: lowering.bytes_for(bits), bits })?, by as usize)
        }
        _ if range.is_signed() => (lowering.at(root.id, want)?, 0),
        _ => (lowering.value(root.id, want)?, 0),
    };
    let bit = |place: usize| if place < 8 * value.bytes { Bit::of(place) } else { Bit::ZERO };
    let bits = (lowest..lowest + count).map(bit).collect();
    // A shuffle would take a table for a control, so such a result is copied.
    let is_made = |vector: &OpRef| match *vector {
        OpRef::Input(number) => {
            lowering.slots.varies_by_record(&lowering.operands[number as usize].bits)
        }
        other => other.is_data(),
    };
    let may_be_a_table = !value.vectors.iter().all(is_made);
    let value =
        if may_be_a_table { lowering.each(Op::Or, &[&value, &value], None)? } else { value };
    Some((Some(value), bits))
}

/// Whether the element that `source` needs anyway has so many `bits`.
fn is_within_an_element(lowering: &Lowering, source: Id, bits: usize) -> bool {
    bits <= 32
        && lowering.bytes_for(bits) <= lowering.bytes_for(lowering.graph.range(source).bits())
}
