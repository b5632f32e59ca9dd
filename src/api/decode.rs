//! The reverse question: the mask that an instruction performs under a given control.

use crate::bytes::{self, Byte};
use crate::error::{Result, invalid};
use crate::isa::{self, Argument, Instruction, Op};
use crate::mask::{Lane, Layout, Mask};
use crate::notation;

/// The byte mask that `vdelta`, `vrdelta`, `vshuffvdd` or `vdealvdd` performs under `control`.
///
/// The control is text as [`Mask::parse`] takes it. For a delta pass it is a table of bytes,
/// halfwords or words that fills a vector; for a pair shuffle, one number, and the low operand is
/// input 0.
///
/// ```
/// use hvx_shuffle::{Instruction, decode};
///
/// let vdeal = Instruction::from_name("vdealvdd").unwrap();
/// assert!(decode(vdeal, "-2", 128)?.to_string().starts_with("0,1,4,5,8,9,"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// For another instruction, or a control that cannot be read or has the wrong size.
pub fn decode(instruction: Instruction, control: &str, vector_bytes: usize) -> Result<Mask> {
    let (layout, len, op) = (Layout::new().vector_bytes(vector_bytes), vector_bytes, instruction.0);
    layout.validate()?;
    let numbers = notation::numbers(control)?;
    let fits =
        |number: i64, bytes: usize| (-(1 << (8 * bytes - 1))..1 << (8 * bytes)).contains(&number);
    let [low, high] = [0, 1].map(|source| bytes::identity(source, len));
    match (op, &numbers[..]) {
        (Op::Delta | Op::ReverseDelta, _) => {
            let Some(size) = [1, 2, 4].into_iter().find(|size| size * numbers.len() == len) else {
                let (count, halfwords, words) = (numbers.len(), len / 2, len / 4);
                invalid!(
                    "the control has {count} values; it needs {len} bytes, {halfwords} halfwords or {words} words"
                );
            };
            if let Some((at, number)) =
                numbers.iter().enumerate().find(|(_, number)| !fits(**number, size))
            {
                invalid!(
                    "value {at} of the control is {number}, which does not fit in {} bits",
                    8 * size
                );
            }
            let table = bytes::vector(len, |lane| {
                Byte::known(numbers[lane / size].to_le_bytes()[lane % size])
            });
            let result = isa::execute(op, &[Argument::Vector(&low), Argument::Vector(&table)], len);
            Mask::new(Lane::of_bytes(&result[..1], len), layout)
        }
        (Op::ShuffPair | Op::DealPair, &[control]) if fits(control, 4) => {
            let operands =
                [Argument::Vector(&high), Argument::Vector(&low), Argument::Scalar(control as i32)];
            Mask::new(Lane::of_bytes(&isa::execute(op, &operands, len), len), layout)
        }
        (Op::ShuffPair | Op::DealPair, _) => {
            invalid!("the control of a pair shuffle is one 32-bit number, such as -4")
        }
        _ => invalid!(
            "{instruction:?} cannot be decoded; allowed are vdelta, vrdelta, vshuffvdd and vdealvdd"
        ),
    }
}
