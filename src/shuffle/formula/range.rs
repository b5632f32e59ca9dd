//! Interval arithmetic: the values that a part of a formula may have.
//!
//! ```text
//! x in 0..=255      3*x - 10 in -10..=755      (3*x - 10) >> 2 in -3..=188
//! ```

use std::fmt;

/// Both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    /// It also stands for whatever overflows.
    pub const ALL: Range = Range { low: i128::MIN, high: i128::MAX };
    pub const TRUTH: Range = Range { low: 0, high: 1 };

    pub const fn new(low: i128, high: i128) -> Range {
        Range { low, high }
    }

    pub const fn only(value: i128) -> Range {
        Range::new(value, value)
    }

    /// That of a field.
    pub fn of_bits(bits: usize, is_signed: bool) -> Range {
        match is_signed {
            _ if bits >= 127 => Range::new(if is_signed { i128::MIN } else { 0 }, i128::MAX),
            true => Range::new(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            false => Range::new(0, (1 << bits) - 1),
        }
    }

    /// The least that holds all `values`, of which there is at least one.
    pub fn around(values: impl IntoIterator<Item = i128>) -> Range {
        values.into_iter().map(Range::only).reduce(Range::hull).expect("a value")
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn has(self, value: i128) -> bool {
        self.holds(Range::only(value))
    }

    pub fn holds(self, other: Range) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn is_signed(self) -> bool {
        self.low < 0
    }

    /// Of the narrowest field that holds it, which is signed only if it must be.
    pub fn bits(self) -> usize {
        let length = |value: i128| 128 - value.max(!value).leading_zeros() as usize;
        length(self.low).max(length(self.high)) + usize::from(self.is_signed())
    }

    /// The error says why a field of so many `bits` cannot take these values.
    pub fn check_fit(self, bits: usize, is_signed: bool) -> Result<(), String> {
        let (field, kind) =
            (Range::of_bits(bits, is_signed), if self.is_signed() { "i" } else { "" });
        if field.holds(self) {
            return Ok(());
        }
        let wider = self.bits().next_power_of_two().max(8);
        Err(format!(
            "may be {self}, but its field holds {field}; write `clamp` or `&`, or make the field `:{kind}{wider}`"
        ))
    }

    /// Likewise for a table with so many entries.
    pub fn check_index(self, count: usize) -> Result<(), String> {
        let fits = Range::new(0, count as i128 - 1).holds(self);
        fits.then_some(()).ok_or_else(|| {
            format!(
                "has an index of {self}, but the table has {count} entries; write `clamp` or `&`"
            )
        })
    }

    pub fn hull(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The nearest value in it.
    pub fn nearest(self, value: i128) -> i128 {
        value.clamp(self.low, self.high)
    }

    /// That of its values, each taken to the nearest in `bounds`.
    pub fn within(self, bounds: Range) -> Range {
        Range::new(bounds.nearest(self.low), bounds.nearest(self.high))
    }

    /// For a function that is monotonic in each operand.
    pub fn at_corners(self, other: Range, function: impl Fn(i128, i128) -> Option<i128>) -> Range {
        let corners =
            [self.low, self.high].map(|own| [other.low, other.high].map(|its| function(own, its)));
        match corners {
            [[Some(a), Some(b)], [Some(c), Some(d)]] => Range::around([a, b, c, d]),
            _ => Range::ALL,
        }
    }

    pub fn plus(self, other: Range) -> Range {
        self.at_corners(other, i128::checked_add)
    }

    pub fn times(self, other: Range) -> Range {
        self.at_corners(other, i128::checked_mul)
    }

    pub fn magnitude(self) -> Range {
        let ends = Range::around([self.low, self.high].map(i128::saturating_abs));
        Range::new(if self.has(0) { 0 } else { ends.low }, ends.high)
    }

    pub fn squared(self) -> Range {
        self.magnitude().times(self.magnitude())
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.low, self.high)
    }
}
