//! Vector types, and the operands that have them.

use super::Name;

/// A vector type whose elements are 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VectorType<'a> {
    pub count: usize,
    pub element: &'a str,
    pub element_bytes: usize,
}

impl VectorType<'_> {
    pub fn bytes(&self) -> usize {
        self.count * self.element_bytes
    }
}

impl std::fmt::Display for VectorType<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<{} x {}>", self.count, self.element)
    }
}

/// The size on Hexagon of an element type of LLVM, its SelectionDAG or MLIR.
pub fn element_bytes(element: &str) -> Option<usize> {
    match element.trim_start_matches(['s', 'u']) {
        "i8" => Some(1),
        "i16" | "f16" | "bf16" | "half" | "bfloat" => Some(2),
        "i32" | "f32" | "float" | "ptr" => Some(4),
        "i64" | "f64" | "double" => Some(8),
        _ => None,
    }
}

#[derive(Clone, PartialEq)]
pub enum Operand<'a> {
    /// `poison` or `undef`.
    Undefined,
    /// A constant whose elements are all zero, or undefined.
    Zeros,
    /// A local value, and its spelling.
    Local(Name<'a>, &'a str),
    Constant(&'a str),
}

/// Whether zero bits will do for the constant element `literal`. They will not for `-0.0`.
pub fn is_zero(literal: &str) -> bool {
    let digits = literal.strip_prefix("0x").map(|digits| digits.trim_start_matches(['H', 'R']));
    matches!(literal, "poison" | "undef" | "null")
        || digits.unwrap_or(literal).parse::<f64>().is_ok_and(|value| value.to_bits() == 0)
            && digits.is_none_or(|digits| digits.bytes().all(|digit| digit == b'0'))
}

/// The bits of the constant `literal` as an `element`. In hexadecimal, a float is written as a double.
pub fn bits_of(literal: &str, element: &str) -> Option<u64> {
    let hexadecimal = |prefix: &str| u64::from_str_radix(literal.strip_prefix(prefix)?, 16).ok();
    let double = || hexadecimal("0x").map(f64::from_bits).or_else(|| literal.parse().ok());
    match element {
        "half" => hexadecimal("0xH"),
        "bfloat" => hexadecimal("0xR"),
        // Narrowing could change the bits of a NaN.
        "float" => {
            double().filter(|value| !value.is_nan()).map(|value| (value as f32).to_bits().into())
        }
        "double" => double().map(f64::to_bits),
        "i1" => literal.parse::<bool>().ok().map(u64::from),
        _ => literal.parse::<i128>().ok().map(|value| value as u64),
    }
}
