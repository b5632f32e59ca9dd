//! What LLVM's instructions on scalars compute. Where one would give poison, these give some number.

use crate::shuffle::formula::{Operator, Range, extended};

/// An integer of 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// Zeros above its width.
    pub value: u64,
    pub bits: usize,
}

impl Word {
    /// The lowest `bits` of `number`.
    pub fn new(number: i128, bits: usize) -> Word {
        Word { value: extended(number as u64, bits, false) as u64, bits }
    }

    pub fn number(self, is_signed: bool) -> i128 {
        extended(self.value, self.bits, is_signed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Unlike a formula's, it wraps, and its division rounds towards zero.
    Binary {
        operator: Operator,
        is_signed: bool,
    },
    Select,
    /// Any cast that keeps the bits.
    Resize {
        is_signed: bool,
    },
}

/// Each opcode, and each predicate of an `icmp`.
const BINARY: [(&str, Operator, bool); 23] = {
    use Operator::*;
    [
        ("add", Add, false),
        ("sub", Subtract, false),
        ("mul", Multiply, false),
        ("udiv", Divide, false),
        ("sdiv", Divide, true),
        ("urem", Remainder, false),
        ("srem", Remainder, true),
        ("shl", ShiftUp, false),
        ("lshr", ShiftDown, false),
        ("ashr", ShiftDown, true),
        ("and", And, false),
        ("or", Or, false),
        ("xor", Xor, false),
        ("eq", Equal, false),
        ("ne", Unequal, false),
        ("ult", Less, false),
        ("ule", AtMost, false),
        ("ugt", Greater, false),
        ("uge", AtLeast, false),
        ("slt", Less, true),
        ("sle", AtMost, true),
        ("sgt", Greater, true),
        ("sge", AtLeast, true),
    ]
};

impl Operation {
    pub fn binary(word: &str) -> Option<Operation> {
        let &(_, operator, is_signed) = BINARY.iter().find(|own| own.0 == word)?;
        Some(Operation::Binary { operator, is_signed })
    }

    /// The opposite of [`binary`](Self::binary).
    pub fn word(operator: Operator, is_signed: bool) -> &'static str {
        BINARY.iter().find(|own| (own.1, own.2) == (operator, is_signed)).expect("LLVM has it").0
    }

    /// The result has so many `bits`.
    pub fn apply(self, operands: &[Word], bits: usize) -> Word {
        let number = match self {
            Operation::Select => operands[if operands[0].value != 0 { 1 } else { 2 }].number(false),
            Operation::Resize { is_signed } => operands[0].number(is_signed),
            Operation::Binary { operator, is_signed } => {
                let [left, right] = [0, 1].map(|at| operands[at].number(is_signed));
                let count = operands[1].value % bits as u64;
                match operator {
                    Operator::Multiply => left.wrapping_mul(right),
                    Operator::Divide => left.checked_div(right).unwrap_or(0),
                    Operator::Remainder => left.checked_rem(right).unwrap_or(0),
                    Operator::ShiftUp => left << count,
                    Operator::ShiftDown => left >> count,
                    _ => operator.apply(left, right).expect("no other overflows"),
                }
            }
        };
        Word::new(number, bits)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `Min` or `Max`; or `Add` or `Subtract`, which saturate.
    Bounded {
        operator: Operator,
        is_signed: bool,
    },
    Magnitude,
    /// It reverses the order of groups of so many bits.
    Reverse(usize),
    Funnel {
        is_leftwards: bool,
    },
}

impl Intrinsic {
    /// `name` is what follows `@llvm.`.
    pub fn named(name: &str) -> Option<Intrinsic> {
        let (stem, _) = name.rsplit_once('.')?;
        let bounded = |operator| Intrinsic::Bounded { operator, is_signed: stem.starts_with('s') };
        Some(match stem {
            "smin" | "umin" => bounded(Operator::Min),
            "smax" | "umax" => bounded(Operator::Max),
            "sadd.sat" | "uadd.sat" => bounded(Operator::Add),
            "ssub.sat" | "usub.sat" => bounded(Operator::Subtract),
            "abs" => Intrinsic::Magnitude,
            "bswap" => Intrinsic::Reverse(8),
            "bitreverse" => Intrinsic::Reverse(1),
            "fshl" | "fshr" => Intrinsic::Funnel { is_leftwards: stem == "fshl" },
            _ => return None,
        })
    }

    /// How many of its first operands count. They have the width of its result.
    pub fn operands(self) -> usize {
        match self {
            Intrinsic::Magnitude | Intrinsic::Reverse(_) => 1,
            Intrinsic::Bounded { .. } => 2,
            Intrinsic::Funnel { .. } => 3,
        }
    }

    pub fn apply(self, operands: &[Word]) -> Word {
        let Word { value, bits } = operands[0];
        let number = match self {
            Intrinsic::Bounded { operator, is_signed } => {
                let [left, right] = [0, 1].map(|at| operands[at].number(is_signed));
                Range::of_bits(bits, is_signed)
                    .nearest(operator.apply(left, right).expect("it has room"))
            }
            Intrinsic::Magnitude => operands[0].number(true).abs(),
            Intrinsic::Reverse(group) => (0..bits)
                .step_by(group)
                .fold(0, |all, at| all << group | i128::from(value >> at) & ((1 << group) - 1)),
            Intrinsic::Funnel { is_leftwards } => {
                let both = u128::from(value) << bits | u128::from(operands[1].value);
                let count = operands[2].value as usize % bits;
                (both >> if is_leftwards { bits - count } else { count }) as i128
            }
        };
        Word::new(number, bits)
    }
}
