//! Exact conversions of floats, as formulas on their bits. Each takes its source apart into a sign, a whole
//! *significand* and an exponent, and rounds that to the nearest, with ties to even.
//!
//! ```text
//! f16 0x3e00      significand 0x600, exponent -10      1.5      f32 (126 << 23) + (0x600 << 13)
//! ```
//!
//! The leading bit of a significand is added into the exponent's field, so that a carry of the rounding, and a
//! subnormal that becomes normal, need no case of their own. Whatever the ranges rule out is left out.

use super::{Number, Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    exponent_bits: i64,
    fraction_bits: i64,
}

/// That of the top halfword.
const SIGN: i64 = 0x8000;
/// A significand that is cut short keeps so many bits below its last: two, and whether any other is set.
const GUARD_BITS: i64 = 3;

fn ones(bits: i64) -> i64 {
    !(-1 << bits)
}

fn bits(number: Number) -> i64 {
    number.range().bits() as i64
}

impl Format {
    pub const F16: Format = Format { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Format = Format { exponent_bits: 8, fraction_bits: 7 };
    pub const F32: Format = Format { exponent_bits: 8, fraction_bits: 23 };

    pub const fn bits(self) -> i64 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn bias(self) -> i64 {
        ones(self.exponent_bits - 1)
    }

    /// The field of the exponent, in an infinity or a NaN.
    fn special(self) -> i64 {
        ones(self.exponent_bits)
    }

    fn infinity(self) -> i64 {
        self.special() << self.fraction_bits
    }

    fn quiet(self) -> i64 {
        1 << (self.fraction_bits - 1)
    }

    /// The exponent of the last bit of a subnormal.
    fn least_exponent(self) -> i64 {
        1 - self.bias() - self.fraction_bits
    }

    /// The bits of the nearest to `value`.
    pub fn encode(self, value: f64) -> i64 {
        let sign = i64::from(value.is_sign_negative()) << (self.bits() - 1);
        if value.is_nan() {
            return self.infinity() | self.quiet();
        }
        let leading = (value.abs().to_bits() >> 52) as i64 - 1023;
        let exponent = (leading - self.fraction_bits).clamp(self.least_exponent(), self.bias());
        let steps = (value.abs() / 2f64.powi(exponent as i32))
            .round_ties_even()
            .min(self.infinity() as f64) as i64;
        sign | (((exponent - self.least_exponent()) << self.fraction_bits) + steps)
            .min(self.infinity())
    }
}

/// A float, given by its bits, or a whole number; times a power of two, and perhaps negated.
#[derive(Clone, Copy)]
pub struct Scaled<'a> {
    pub source: Number<'a>,
    pub format: Option<Format>,
    pub scale: i64,
    pub is_negated: bool,
}

/// `significand * 2**exponent`
struct Unpacked<'a> {
    /// [`SIGN`], or zero.
    sign: Number<'a>,
    significand: Number<'a>,
    exponent: Number<'a>,
    /// 1 for an infinity or a NaN, whose significand has its leading bit as a normal number's does.
    is_special: Number<'a>,
}

/// Without its last `count` bits, but with a last bit that says whether any was set.
fn cut_short<'a>(significand: Number<'a>, count: i64) -> Number<'a> {
    significand >> count | (significand & ones(count)).min(1)
}

/// `number >> count`, to the nearest. The count is at least 1.
fn rounded_down_by<'a>(number: Number<'a>, count: Number<'a>) -> Number<'a> {
    let kept = number >> count;
    match count.range().single().map(|count| count as i64) {
        Some(count) => kept + (((number & ones(count)) + (kept & 1) + ones(count - 1)) >> count),
        None => (((number - 1 + (kept & 1)) >> (count - 1)) + 1) >> 1,
    }
}

impl<'a> Scaled<'a> {
    /// A subnormal is taken for a normal number if it is below `2**negligible` either way.
    fn unpacked(self, negligible: i64) -> Unpacked<'a> {
        let Scaled { source, scale, .. } = self;
        let top = source >> (self.format.map_or(bits(source), Format::bits) - 16).max(0);
        let sign =
            if self.format.is_some() || source.range().is_signed() { top & SIGN } else { 0.into() };
        let sign = if self.is_negated { sign ^ SIGN } else { sign };
        let Some(format @ Format { fraction_bits, .. }) = self.format else {
            return Unpacked {
                sign,
                significand: source.abs(),
                exponent: scale.into(),
                is_special: 0.into(),
            };
        };
        let field = top >> (15 - format.exponent_bits) & format.special();
        let (leading, normal) = match 1 - format.bias() + scale <= negligible {
            true => (Number::from(1 << fraction_bits), field),
            false => ((source & format.infinity()).min(1 << fraction_bits), field.max(1)),
        };
        Unpacked {
            sign,
            significand: (source & ones(fraction_bits)) + leading,
            exponent: normal + (format.least_exponent() - 1 + scale),
            is_special: field.equals(format.special()),
        }
    }

    /// The bits of the nearest float. A NaN becomes quiet, and keeps its sign and the top of its payload.
    pub fn as_float(self, to: Format) -> Number<'a> {
        match self.format {
            Some(from) if self.scale == 0 && from == to => {
                self.source ^ (i64::from(self.is_negated) << (to.bits() - 1))
            }
            Some(from)
                if self.scale == 0
                    && !self.is_negated
                    && from.exponent_bits == to.exponent_bits =>
            {
                self.with_another_fraction(from, to)
            }
            _ => self.unpacked(to.least_exponent() - 1).packed(to),
        }
    }

    /// Between f32 and bf16, the exponent stays as it is.
    fn with_another_fraction(self, from: Format, to: Format) -> Number<'a> {
        let (source, fewer) = (self.source, from.fraction_bits - to.fraction_bits);
        let is_nan = (source & ones(from.bits() - 1)).exceeds(from.infinity());
        if fewer < 0 {
            return is_nan.choose(source | from.quiet(), source) << -fewer;
        }
        let nearest = source + ones(fewer - 1) + (source >> fewer & 1);
        is_nan.choose(source | from.quiet(), nearest) >> fewer & ones(to.bits())
    }

    /// The nearest whole number within `bounds`; for a NaN, the nearest to zero.
    pub fn as_whole(self, bounds: Range) -> Number<'a> {
        let Unpacked { sign, significand, exponent, is_special } = self.unpacked(-1);
        let width = bits(significand);
        let is_nan = self
            .format
            .map_or(0.into(), |own| (self.source & ones(own.bits() - 1)).exceeds(own.infinity()));
        // From 2**needed on, all magnitudes are alike.
        let needed =
            Range::around([bounds.low, bounds.high].map(|end| end.max(!end))).bits() as i64;
        let least_length = significand.length().range().low.max(1) as i64;
        let exponent = exponent.clamp(-width - 1, needed + 1 - least_length);
        let (down, up) =
            (rounded_down_by(significand, (-exponent).max(1)), significand << exponent.max(0));
        let magnitude = Number::from(0).exceeds(exponent).choose(down, up);
        let is_large_enough =
            exponent.range().high == i128::from(needed + 1 - least_length) && least_length == width;
        let magnitude = if is_large_enough {
            magnitude
        } else {
            is_special.choose(Number::constant(1 << needed), magnitude)
        };
        let magnitude = is_nan.choose(0, magnitude);
        let [below, above] =
            [-bounds.low, bounds.high].map(|end| magnitude.min(Number::constant(end.max(0))));
        sign.choose(-below, above)
            .clamp(Number::constant(bounds.low), Number::constant(bounds.high))
    }
}

impl<'a> Unpacked<'a> {
    fn packed(self, to: Format) -> Number<'a> {
        let Unpacked { sign, significand, exponent, is_special } = self;
        let (length, mut width, wanted) =
            (significand.length(), bits(significand).max(1), to.fraction_bits + 1);
        let mut normalised = significand << (width - length);
        // What the exponent's field is, before the leading bit is added to it.
        let field = exponent + length + (to.bias() - 2);
        let (may_round, may_overflow) = (
            width > wanted || field.range().is_signed(),
            field.range().high > i128::from(to.special() - 2),
        );
        let kept = match width - wanted {
            spare @ GUARD_BITS.. if to.bits() == 16 || width > 32 => {
                normalised = cut_short(normalised, spare - GUARD_BITS);
                wanted + GUARD_BITS
            }
            _ => width.max(wanted + i64::from(may_round)),
        };
        let lift = (kept - width).max(0);
        let (is_nan, top) =
            (normalised.exceeds(Number::constant(1 << (kept - lift - 1))), |field: Number<'a>| {
                field << (15 - to.exponent_bits) | sign
            });
        let is_zero = if significand.range().has(0) { significand.equals(0) } else { 0.into() };
        width = kept;
        if !may_round && !may_overflow {
            let field = is_zero.choose(0, is_special.choose(to.special() - 1, field));
            let quieted = is_special
                .choose(is_nan.choose(normalised | to.quiet() >> lift, normalised), normalised);
            return ((top(field) << (to.bits() - 16)) + (quieted << lift)) & ones(to.bits());
        }
        let (normalised, spare) = (normalised << lift, width - wanted);
        let fraction = if may_round {
            rounded_down_by(normalised, (spare - field).clamp(spare, width + 1))
        } else {
            normalised
        };
        let field = is_zero.choose(0, field.clamp(0, to.special() - 1));
        let finite = ((field << to.fraction_bits) + fraction).min(to.infinity());
        let special =
            is_nan.choose(normalised >> spare | (to.infinity() | to.quiet()), to.infinity());
        is_special.choose(special, finite) | sign << (to.bits() - 16)
    }
}
