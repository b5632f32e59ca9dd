//! The scalar instructions that loops and tiles need: for addresses, counts and jumps.

/// A function of up to three scalar or condition registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Sum,
    Difference,
    Or,
    /// Unsigned, as are the shift and the comparison.
    Min,
    Times(u32),
    /// The first operand, plus so many times the second.
    PlusTimes(u32),
    ShiftDown(u32),
    /// The remainder by this power of two.
    Modulo(u32),
    IsAbove(u32),
    IsEqual(u32),
    /// The second operand if the first is true, and otherwise the third.
    Choose,
}

impl Scalar {
    /// A condition is 0 or 1.
    pub fn execute(self, [a, b, c]: [u32; 3]) -> u32 {
        match self {
            Scalar::Sum => a.wrapping_add(b),
            Scalar::Difference => a.wrapping_sub(b),
            Scalar::Or => a | b,
            Scalar::Min => a.min(b),
            Scalar::Times(factor) => a.wrapping_mul(factor),
            Scalar::PlusTimes(factor) => a.wrapping_add(b.wrapping_mul(factor)),
            Scalar::ShiftDown(bits) => a >> bits,
            Scalar::Modulo(divisor) => a & (divisor - 1),
            Scalar::IsAbove(number) => (a > number).into(),
            Scalar::IsEqual(number) => (a == number).into(),
            Scalar::Choose if a == 1 => b,
            Scalar::Choose => c,
        }
    }

    /// Whether its number is too long for the instruction word.
    pub fn is_extended(self) -> bool {
        matches!(
            self,
            Scalar::Times(256..)
                | Scalar::PlusTimes(64..)
                | Scalar::IsAbove(512..)
                | Scalar::IsEqual(512..)
        )
    }

    pub fn needs_slot_2_or_3(self) -> bool {
        matches!(self, Scalar::Min | Scalar::Times(_) | Scalar::PlusTimes(_) | Scalar::ShiftDown(_))
    }

    pub fn gives_a_condition(self) -> bool {
        matches!(self, Scalar::IsAbove(_) | Scalar::IsEqual(_))
    }
}

/// A place in a function that converts whole arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    AlignedLoop,
    Unaligned,
    UnalignedLoop,
    Rest,
    Exit,
}
