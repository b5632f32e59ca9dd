//! The HVX units that instructions compete for.

use std::ops::AddAssign;

/// Which units an instruction occupies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Only names a register; no instruction is issued.
    Free,
    /// Any one unit.
    Alu,
    /// Permute and shift, or both multipliers.
    DoubleAlu,
    Permute,
    Shift,
    PermuteShift,
    Multiply,
    /// Both multipliers.
    DoubleMultiply,
    /// A multiplier, reading its inputs late.
    MultiplyLate,
}

impl Class {
    pub fn permutes(self) -> bool {
        matches!(self, Class::Permute | Class::PermuteShift)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Class::Shift | Class::PermuteShift)
    }

    pub fn multiplies(self) -> bool {
        matches!(self, Class::Multiply | Class::DoubleMultiply | Class::MultiplyLate)
    }

    /// Whether it stalls on a vector that the previous packet wrote.
    pub fn reads_early(self) -> bool {
        matches!(
            self,
            Class::Permute
                | Class::Shift
                | Class::PermuteShift
                | Class::Multiply
                | Class::DoubleMultiply
        )
    }
}

/// A tally of unit uses. A packet has one permute unit, one shifter and two multipliers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units {
    pub permute: u32,
    pub shift: u32,
    pub multiply: u32,
    pub double: u32,
    pub total: u32,
}

impl AddAssign<Class> for Units {
    fn add_assign(&mut self, class: Class) {
        use Class::*;
        self.permute += u32::from(class.permutes());
        self.shift += u32::from(class.shifts());
        self.multiply += u32::from(class.multiplies()) + u32::from(class == DoubleMultiply);
        self.double += u32::from(class == DoubleAlu);
        self.total += match class {
            Free => 0,
            DoubleAlu | PermuteShift | DoubleMultiply => 2,
            _ => 1,
        };
    }
}

impl AddAssign for Units {
    fn add_assign(&mut self, other: Units) {
        self.permute += other.permute;
        self.shift += other.shift;
        self.multiply += other.multiply;
        self.double += other.double;
        self.total += other.total;
    }
}

impl Units {
    /// Of the four that a packet has. A double takes one side of the units whole: both multipliers, or
    /// the permute unit and the shifter. So there is no room for one beside a multiply and either of those.
    pub fn sides(self) -> u32 {
        2 * (self.double + self.permute.max(self.shift)) + self.multiply
    }

    /// The fewest packets that `ops` instructions with these uses can fill.
    pub fn cycles(self, ops: u32) -> u32 {
        let spread = self.multiply.div_ceil(2).max(self.total.div_ceil(4)).max(ops.div_ceil(4));
        self.permute.max(self.shift).max(spread)
    }
}
