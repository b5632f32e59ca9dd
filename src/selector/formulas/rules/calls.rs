//! Calls of the caller's own functions. One stands in the plan as an instruction that takes three pairs.

use itertools::Itertools;

use super::{Lowering, Value, Want};
use crate::machine::Op;
use crate::selector::formulas::normal::{Id, Node};
use crate::selector::stack::OpRef;
use crate::shuffle::formula::{External, FieldType};

pub fn call(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    let Node::Call(external, ids) = lowering.graph.node(id).clone() else { return None };
    let calls = external.narrowest() / lowering.style.narrowest;
    let op = if external.is_a_pair(external.result()) { Op::ExternalPair } else { Op::External };
    (calls > 0 && lowering.machine().has(Op::Pair)).then_some(())?;
    let operand = |(&id, own): (&Id, &FieldType)| lowering.at(id, Want::whole(own.bits() / 8));
    let operands: Vec<Value> =
        ids.iter().zip(external.parameters()).map(operand).collect::<Option<_>>()?;
    let mut results = Vec::new();
    for part in 0..calls {
        let mut vectors = external
            .vectors()
            .into_iter()
            .map(|(at, half)| operands[at].vectors[part + half * calls])
            .collect_vec();
        vectors.resize(External::MOST_VECTORS, vectors[vectors.len() - 1]);
        let pairs = vectors
            .chunks(2)
            .map(|halves| lowering.stack.push(Op::Pair, &[halves[1], halves[0]]))
            .collect_vec();
        results.push(
            lowering
                .stack
                .push_any(op, &[&pairs[..], &[OpRef::Scalar(external.number as i32)]].concat()),
        );
    }
    let halves = 0..1 + usize::from(op == Op::ExternalPair);
    let vectors = halves.cartesian_product(&results).map(|(half, own)| own.halves[half]).collect();
    Some(Value { bytes: external.result().bits() / 8, vectors })
}
