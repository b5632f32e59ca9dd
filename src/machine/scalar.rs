//! The scalar instructions that loops and tiles need: for addresses, counts and conditions.

/// A function of up to three scalar or condition registers. Numbers are unsigned, and wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Sum,
    Difference,
    Product,
    /// The upper word of the product.
    HighProduct,
    And,
    Or,
    Min,
    Max,
    /// Of a signed number.
    Magnitude,
    LeadingZeros,
    Times(u32),
    /// The first operand, plus so many times the second.
    PlusTimes(u32),
    ShiftDown(u32),
    /// These two shift the first operand by the second, which is below 32.
    ShiftDownBy,
    ShiftUpBy,
    /// The remainder by this power of two.
    Modulo(u32),
    IsAbove(u32),
    IsEqual(u32),
    /// Whether the first operand is above the second.
    Exceeds,
    /// Of conditions.
    Both,
    Not,
    /// The second operand if the first is true, and otherwise the third.
    Choose,
}

impl Scalar {
    /// A condition is 0 or 1.
    pub fn execute(self, [a, b, c]: [u32; 3]) -> u32 {
        match self {
            Scalar::Sum => a.wrapping_add(b),
            Scalar::Difference => a.wrapping_sub(b),
            Scalar::Product => a.wrapping_mul(b),
            Scalar::HighProduct => ((u64::from(a) * u64::from(b)) >> 32) as u32,
            Scalar::And | Scalar::Both => a & b,
            Scalar::Not => a ^ 1,
            Scalar::Or => a | b,
            Scalar::Min => a.min(b),
            Scalar::Max => a.max(b),
            Scalar::Magnitude => (a as i32).unsigned_abs(),
            Scalar::LeadingZeros => a.leading_zeros(),
            Scalar::Times(factor) => a.wrapping_mul(factor),
            Scalar::PlusTimes(factor) => a.wrapping_add(b.wrapping_mul(factor)),
            Scalar::ShiftDown(bits) => a >> bits,
            Scalar::ShiftDownBy => a.unbounded_shr(b),
            Scalar::ShiftUpBy => a.unbounded_shl(b),
            Scalar::Modulo(divisor) => a & (divisor - 1),
            Scalar::IsAbove(number) => (a > number).into(),
            Scalar::IsEqual(number) => (a == number).into(),
            Scalar::Exceeds => (a > b).into(),
            Scalar::Choose if a == 1 => b,
            Scalar::Choose => c,
        }
    }

    /// Whether its number is too long for the instruction word. A power of two is a shift.
    pub fn is_extended(self) -> bool {
        match self {
            Scalar::Times(factor) => factor >= 256 && !factor.is_power_of_two(),
            _ => matches!(
                self,
                Scalar::PlusTimes(64..)
                    | Scalar::Modulo(1024..)
                    | Scalar::IsAbove(512..)
                    | Scalar::IsEqual(512..)
            ),
        }
    }

    pub fn multiplies(self) -> bool {
        matches!(
            self,
            Scalar::Product | Scalar::HighProduct | Scalar::Times(_) | Scalar::PlusTimes(_)
        )
    }

    pub fn needs_slot_2_or_3(self) -> bool {
        use Scalar::*;
        self.multiplies()
            || matches!(
                self,
                Min | Max
                    | Magnitude
                    | LeadingZeros
                    | ShiftDown(_)
                    | ShiftDownBy
                    | ShiftUpBy
                    | Both
                    | Not
            )
    }

    pub fn gives_a_condition(self) -> bool {
        matches!(
            self,
            Scalar::IsAbove(_) | Scalar::IsEqual(_) | Scalar::Exceeds | Scalar::Both | Scalar::Not
        )
    }
}
