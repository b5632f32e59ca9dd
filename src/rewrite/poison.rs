//! Which values may have poison lanes. Intrinsics take words, and one poison byte poisons its word,
//! so a value is frozen first if such a word is read. Freezing every value would block LLVM's folding.
//!
//! Loads, arguments and inserted scalars are taken to hold none.

use bitvec::vec::BitVec;

use super::body::{Body, Definition, Rearrangement};
use crate::ir::Operand;

/// For each definition of a function, its bytes that may be poison; `None` if any may be.
pub struct Poison(Vec<Option<BitVec>>);

impl Poison {
    pub fn of(body: &Body) -> Poison {
        let mut poison = Poison(Vec::new());
        for definition in &body.definitions {
            let bytes = poison.of_definition(body, definition);
            poison.0.push(bytes);
        }
        poison
    }

    /// Which of the `bytes` bytes of `value` may be poison.
    pub fn of_operand(&self, body: &Body, value: &Operand, bytes: usize) -> BitVec {
        let definition = match value {
            Operand::Local(name, _) if !body.parameters.contains(name) => body.by_name.get(name),
            Operand::Local(..) | Operand::Zeros => return BitVec::repeat(false, bytes),
            Operand::Constant(spelling) => {
                return BitVec::repeat(spelling.contains("poison"), bytes);
            }
            Operand::Undefined => None,
        };
        match definition.and_then(|&at| self.0.get(at)?.clone()) {
            Some(mut known) => {
                known.resize(bytes, false);
                known
            }
            None => BitVec::repeat(true, bytes),
        }
    }

    fn of_definition(&self, body: &Body, definition: &Definition) -> Option<BitVec> {
        if let Some((vector_type, into, lane)) = &definition.insertion {
            let mut bytes = self.of_operand(body, into, vector_type.bytes());
            bytes.chunks_mut(vector_type.element_bytes).nth(*lane)?.fill(false);
            return Some(bytes);
        }
        let Some(Rearrangement { result, operand_type, operands, mask, .. }) =
            &definition.rearrangement
        else {
            return (definition.opcode == "load").then(BitVec::new);
        };
        let joined: BitVec = operands
            .iter()
            .flat_map(|operand| self.of_operand(body, operand, operand_type.bytes()))
            .collect();
        let size = result.element_bytes;
        let is_poison = |lane: usize| {
            let from = mask.as_ref().map_or(Some(lane), |mask| mask[lane]);
            from.is_none_or(|from| joined[from * size..][..size].any())
        };
        Some(
            (0..result.count).flat_map(|lane| std::iter::repeat_n(is_poison(lane), size)).collect(),
        )
    }
}
