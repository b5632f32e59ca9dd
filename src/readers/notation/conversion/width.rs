//! What follows a field's colon: `10`, `s16`, `u8`, `i24be`, `f16` or `int8_t`.

use std::fmt;

use super::fields::size;
use crate::shuffle::formula::FieldType;
use crate::shuffle::formula::floats::Format;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Only a number of bits.
    Bits,
    /// `s`: the field is signed, whatever it was before.
    SignExtended,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Width {
    pub bits: usize,
    pub kind: Kind,
    /// If it says.
    pub is_big_endian: Option<bool>,
}

const PREFIXES: [(&str, Kind); 10] = [
    ("", Kind::Bits),
    ("s", Kind::SignExtended),
    ("u", Kind::Unsigned),
    ("i", Kind::Signed),
    ("f", Kind::Float),
    ("bf", Kind::BrainFloat),
    ("uint", Kind::Unsigned),
    ("int", Kind::Signed),
    ("float", Kind::Float),
    ("bfloat", Kind::BrainFloat),
];

/// The types of C that have no number, with their widths on Hexagon.
const WORDS: [(&str, &str); 5] =
    [("short", "i16"), ("int", "i32"), ("half", "f16"), ("float", "f32"), ("double", "f64")];

impl Width {
    pub fn read(text: &str) -> Option<Width> {
        let text = text.to_ascii_lowercase();
        let text = WORDS.iter().find(|word| word.0 == text).map_or(&*text, |word| word.1);
        let (prefix, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (digits, order) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        let is_big_endian = match order {
            "" | "_t" => None,
            "be" | "_be" => Some(true),
            "le" | "_le" => Some(false),
            _ => return None,
        };
        let kind = PREFIXES.iter().find(|known| known.0 == prefix)?.1;
        Some(Width { bits: size(digits)?, kind, is_big_endian })
    }

    pub fn format(self) -> Option<Format> {
        match (self.kind, self.bits) {
            (Kind::Float, 16) => Some(Format::F16),
            (Kind::BrainFloat, 16) => Some(Format::BF16),
            (Kind::Float, 32) => Some(Format::F32),
            _ => None,
        }
    }

    /// `None` for only a number of bits, or a float that does not convert.
    pub fn field_type(self) -> Option<FieldType> {
        match self.kind {
            Kind::Unsigned => Some(FieldType::unsigned(self.bits)),
            Kind::Signed | Kind::SignExtended => Some(FieldType::signed(self.bits)),
            _ => self.format().map(FieldType::float),
        }
    }
}

impl Kind {
    pub fn is_signed(self) -> bool {
        matches!(self, Kind::Signed | Kind::SignExtended)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::Float | Kind::BrainFloat)
    }
}

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = PREFIXES.iter().find(|known| known.1 == self.kind).map_or("", |known| known.0);
        let order = self.is_big_endian.map_or("", |is_big| if is_big { "be" } else { "le" });
        write!(f, "{prefix}{}{order}", self.bits)
    }
}
