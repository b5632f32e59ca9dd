//! Constants, arguments and fields.

use super::{Lowering, Value, Want};
use crate::machine::Op;
use crate::selector::formulas::normal::{Id, Node, Slots};
use crate::selector::stack::OpRef;
use crate::shuffle::bits::Bit;

pub fn constant(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    match (lowering.graph.value(id), lowering.graph.node(id)) {
        (Some(value), _) => Some(lowering.splat(value, want.bytes)),
        (_, &Node::Constants(slot)) => Some(lowering.operand(Slots::bits(slot, 8 * want.bytes))),
        _ => None,
    }
}

pub fn argument(lowering: &mut Lowering, id: Id, _: Want) -> Option<Value> {
    let &Node::Argument(start) = lowering.graph.node(id) else { return None };
    Some(lowering.repeated(OpRef::Argument((start / lowering.machine().len) as u32), 4))
}

/// A signed field of whole bytes that must be widened comes at the top of its element, and is shifted down.
pub fn field(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let Node::Leaf { mut bits, is_signed } = lowering.graph.node(id).clone() else { return None };
    let own = lowering.bytes_for(bits.len().min(want.bits));
    let bytes = if lowering.style.loads_wide && !is_signed { want.bytes } else { own };
    let needed = want.bits.min(8 * bytes);
    if is_signed && needed > bits.len() && bits.len().is_multiple_of(8) {
        let spare = 8 * bytes - bits.len();
        let top = lowering.operand([vec![Bit::ANY; spare], bits].concat());
        return lowering.each(
            if bytes == 2 { Op::SignShiftH } else { Op::SignShiftW },
            &[&top],
            Some(spare as i32),
        );
    }
    bits.resize(needed, if is_signed { bits[bits.len() - 1] } else { Bit::ZERO });
    bits.resize(8 * bytes, Bit::ANY);
    Some(lowering.operand(bits))
}
