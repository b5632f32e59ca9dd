//! Which loaded bit each bit of a value is. One that is worked out from several is garbage.

use indexmap::IndexMap;
use itertools::{Itertools, izip};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::readers::ir::Operation;
use crate::rewrite::loops::trace::{Id, Node, Sum, Trace};
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::formula::Operator;

pub struct Moves {
    /// The bytes that are loaded from arrays, each with the time of its last load. Their places name their bits.
    pub bytes: IndexMap<Sum, usize, FxBuildHasher>,
    /// For the loads and for all that the stores depend on; lowest first.
    pub bits: FxHashMap<Id, Vec<Bit>>,
}

impl Moves {
    pub fn of(Trace { values, findings, .. }: &Trace) -> Moves {
        let mut moves = Moves { bytes: IndexMap::default(), bits: FxHashMap::default() };
        for (&id, load) in &findings.memory.loads {
            if !values.is_fixed(id)
                && values.strides(&load.address, findings.levels.len()).is_some()
            {
                let byte = |at: usize| {
                    let entry = moves.bytes.entry(load.address.offset(at as i64));
                    let number = entry.index();
                    entry
                        .and_modify(|time| *time = load.last_time.max(*time))
                        .or_insert(load.last_time);
                    Octet::of(number).0
                };
                moves.bits.insert(id, (0..values.bits(id) / 8).flat_map(byte).collect());
            }
        }
        for id in values.cone(findings.memory.stored.values().map(|own| own.value)) {
            let width = values.bits(id);
            let bits = match values.node(id) {
                Node::Number(value) => Some(Bit::all_of(value.into(), width)),
                Node::Compute(operation, ids) => {
                    moved(operation, &ids.iter().map(|id| &moves.bits[id][..]).collect_vec(), width)
                }
                _ => moves.bits.remove(&id),
            };
            moves.bits.insert(id, bits.unwrap_or_else(|| vec![Bit::ANY; width]));
        }
        moves
    }
}

fn moved(operation: Operation, operands: &[&[Bit]], width: usize) -> Option<Vec<Bit>> {
    let fill =
        |is_signed: bool| if is_signed { operands[0][operands[0].len() - 1] } else { Bit::ZERO };
    Some(match (operation, operands) {
        (Operation::Resize { is_signed }, [bits]) => {
            bits.iter().copied().pad_using(width, |_| fill(is_signed)).take(width).collect()
        }
        (Operation::Select, &[&[condition], yes, no]) => izip!(yes, no)
            .map(|(&yes, &no)| if yes == no { yes } else { condition & yes | !condition & no })
            .collect(),
        (Operation::Binary { operator, is_signed }, &[left, right]) => {
            let each = |function: fn(Bit, Bit) -> Bit| {
                izip!(left, right).map(|(&a, &b)| function(a, b)).collect_vec()
            };
            let distance = || Some(Bit::number(right)? as usize % width);
            let raised = |by: usize| [&vec![Bit::ZERO; by], &left[..width - by]].concat();
            let equal = || each(|a, b| !(a ^ b)).into_iter().fold(Bit::ONE, |all, own| all & own);
            match operator {
                Operator::And => each(|a, b| a & b),
                Operator::Or => each(|a, b| a | b),
                Operator::Xor => each(|a, b| a ^ b),
                Operator::Add => added(left, right, Bit::ZERO).0,
                Operator::Subtract => added(left, &inverted(right), Bit::ONE).0,
                Operator::Multiply => {
                    right.iter().enumerate().fold(vec![Bit::ZERO; width], |sum, (by, &bit)| {
                        added(
                            &sum,
                            &raised(by).into_iter().map(|own| own & bit).collect_vec(),
                            Bit::ZERO,
                        )
                        .0
                    })
                }
                Operator::ShiftUp => raised(distance()?),
                Operator::ShiftDown => {
                    [&left[distance()?..], &vec![fill(is_signed); distance()?]].concat()
                }
                Operator::Equal => vec![equal()],
                Operator::Unequal => vec![!equal()],
                Operator::AtLeast => vec![at_least(left, right, is_signed)],
                Operator::AtMost => vec![at_least(right, left, is_signed)],
                Operator::Less => vec![!at_least(left, right, is_signed)],
                Operator::Greater => vec![!at_least(right, left, is_signed)],
                _ => return None,
            }
        }
        _ => unreachable!("it has its operands"),
    })
}

fn inverted(bits: &[Bit]) -> Vec<Bit> {
    bits.iter().map(|&bit| !bit).collect()
}

/// The sum, and the carry out of it.
fn added(left: &[Bit], right: &[Bit], mut carry: Bit) -> (Vec<Bit>, Bit) {
    let add = |(&a, &b): (&Bit, &Bit)| {
        let sum;
        (sum, carry) = a.carrying_add(b, carry);
        sum
    };
    (izip!(left, right).map(add).collect(), carry)
}

fn at_least(left: &[Bit], right: &[Bit], is_signed: bool) -> Bit {
    let [left, right] = [left, right].map(|bits| {
        let (&top, rest) = bits.split_last().expect("a bit");
        [rest, &[top ^ Bit::known(is_signed)]].concat()
    });
    added(&left, &inverted(&right), Bit::ONE).1
}
