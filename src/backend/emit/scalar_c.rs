//! A conversion as plain C, for a machine without HVX.

use itertools::Itertools;

use super::put;
use crate::backend::func::{Func, ParameterKind};
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::Conversion;

/// The body of `func`. A record is read whole before any of it is written, so it works in place.
pub fn print(out: &mut String, func: &Func, conversion: &Conversion) {
    let named = |kind| {
        func.parameters
            .iter()
            .filter(move |parameter| parameter.kind == kind)
            .map(|parameter| &*parameter.name)
    };
    let (width, has_rows) = (
        named(ParameterKind::Size).next().unwrap_or("0"),
        named(ParameterKind::Stride).count() > 0,
    );
    let record = |pointer: &str, size: usize| match has_rows {
        true => format!("{pointer} + (ptrdiff_t)row * {pointer}_stride + {size} * i"),
        false => format!("{pointer} + {size} * i"),
    };
    out.push_str(if has_rows { "  for (size_t row = 0; row < height; row++)\n" } else { "" });
    put!(out, "  for (size_t i = 0; i < {width}; i++) {{\n");
    put!(
        out,
        "    unsigned char record[{}], *to;\n",
        conversion.input_sizes().iter().sum::<usize>()
    );
    let mut start = 0;
    for (pointer, &size) in named(ParameterKind::Input).zip(conversion.input_sizes()) {
        let from = record(pointer, size);
        put!(
            out,
            "    for (size_t at = 0; at < {size}; at++) record[{start} + at] = ((const unsigned char *){from})[at];\n"
        );
        start += size;
    }
    out.push_str("    (void)record;\n");
    for (pointer, octets) in named(ParameterKind::Output).zip(conversion.output_records()) {
        put!(out, "    to = (unsigned char *){};\n", record(pointer, octets.len()));
        octets
            .iter()
            .enumerate()
            .for_each(|(at, &octet)| put!(out, "    to[{at}] = {};\n", byte_of_record(octet)));
    }
    out.push_str("  }\n");
}

/// An expression for one byte of the output: a term for the bits that come from one byte, equally far.
fn byte_of_record(Octet(bits): Octet) -> String {
    let mut masks = indexmap::IndexMap::<(usize, i32), u8>::new();
    for (to, from) in bits.iter().enumerate().filter_map(|(to, bit)| Some((to, bit.origin()?))) {
        *masks.entry((from / 8, (from % 8) as i32 - to as i32)).or_default() |= 1 << to;
    }
    let term = |((byte, down), mask): ((usize, i32), u8)| match down {
        0 if mask == 0xff => format!("record[{byte}]"),
        0.. => format!("(record[{byte}] >> {down} & {mask:#04x})"),
        _ => format!("(record[{byte}] << {} & {mask:#04x})", -down),
    };
    let ones: u8 = bits.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1 << place).sum();
    let constant = (ones != 0 || masks.is_empty()).then(|| ones.to_string());
    masks.into_iter().map(term).chain(constant).join(" | ")
}
