//! Constant folding, so that a strategy may treat a constant as it treats any source.

use arrayvec::ArrayVec;

use super::{OpRef, ResultStack, Results};
use crate::machine::{self, Argument, Kind, Op};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, Vector};

impl ResultStack {
    /// What `op` gives for `operands`, of which none depends on the input.
    pub(super) fn folded(&mut self, op: Op, operands: &[OpRef]) -> Results {
        // Every instruction turns zeros into zeros.
        if !operands.iter().any(|operand| matches!(operand, OpRef::Fill(_))) {
            return Results::vector(if operands.contains(&OpRef::Zero) {
                OpRef::Zero
            } else {
                OpRef::Undefined
            });
        }
        let vectors: ArrayVec<Vector, 4> =
            operands.iter().map(|&operand| self.bytes_of(operand)).collect();
        let arguments: ArrayVec<Argument, 4> = (operands.iter().zip(&vectors))
            .map(|(operand, vector)| match *operand {
                OpRef::Scalar(value) => Argument::Scalar(value),
                _ => Argument::Vector(vector),
            })
            .collect();
        let halves =
            machine::execute(op, &arguments, self.machine.len).map(|half| self.constant(&half));
        if op.spec().result == Kind::Pair {
            Results::apart(halves)
        } else {
            Results::vector(halves[0])
        }
    }

    /// The free bits of a control become zeros; the free bytes of a fill stay free.
    pub fn bytes_of(&self, constant: OpRef) -> Vector {
        let len = self.machine.len;
        match constant {
            OpRef::Zero => bytes::vector(len, |_| Byte::ZERO),
            OpRef::Fill(table) => self.table_of(table).known_bytes(len),
            OpRef::Table(table) => {
                bytes::vector(len, |lane| Byte::known(self.table_of(table).bits[lane]))
            }
            OpRef::Predicate(predicate) => bytes::vector(len, |lane| {
                Byte::known(self.predicate_of(predicate).on.contains(lane).into())
            }),
            _ => ANY_VECTOR,
        }
    }
}
