//! Which values may have poison lanes. Intrinsics take words, and one poison byte poisons its word,
//! so a value is frozen first if such a word is read. Freezing every value would block LLVM's folding.
//!
//! Loads, arguments and inserted scalars are taken to hold none.

use bitvec::vec::BitVec;

use super::body::{Body, Definition};
use super::instruction::{Byte, Kind, Operation, Type};
use crate::readers::ir::Operand;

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
            Operand::Local(name, _) if !body.parameters.contains(name) => body.definition_of(value),
            Operand::Local(..) | Operand::Zeros => return BitVec::repeat(false, bytes),
            Operand::Constant(spelling) => {
                return BitVec::repeat(spelling.contains("poison"), bytes);
            }
            Operand::Undefined => None,
        };
        match definition.and_then(|at| self.0.get(at)?.clone()) {
            Some(mut known) => {
                known.resize(bytes, false);
                known
            }
            None => BitVec::repeat(true, bytes),
        }
    }

    fn of_definition(&self, body: &Body, definition: &Definition) -> Option<BitVec> {
        let Some(instruction) = &definition.instruction else {
            return (definition.opcode == "load").then(BitVec::new);
        };
        // A promise such as `nuw` can make poison out of nothing.
        let (Operation::Move(bytes), Kind::Free | Kind::Shuffle | Kind::Element) =
            (&instruction.operation, instruction.kind)
        else {
            return None;
        };
        let of_operand = |(own, value): &(Type, Operand)| match value {
            Operand::Local(..) if !own.is_vector => BitVec::repeat(false, own.bytes()),
            _ => self.of_operand(body, value, own.bytes()),
        };
        let operands: Vec<BitVec> = instruction.operands.iter().map(of_operand).collect();
        let is_poison = |byte: &Byte| match *byte {
            Byte::Of(operand, at) => operands[operand as usize][at as usize],
            other => other == Byte::Any,
        };
        let elements = bytes.chunks(instruction.result.lanes.element_bytes);
        Some(
            elements
                .flat_map(|element| {
                    std::iter::repeat_n(element.iter().any(is_poison), element.len())
                })
                .collect(),
        )
    }
}
