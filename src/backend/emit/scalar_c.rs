//! A conversion or a pattern as plain C, for a machine without HVX.

use itertools::Itertools;

use super::put;
use crate::backend::func::{Func, ParameterKind};
use crate::backend::nest::tensor::Signature;
use crate::shuffle::bits::{Application, Bit, Function, Octet};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern};

/// The body of `func`. A record is read whole before any of it is written, so it works in place.
pub fn of_conversion(func: &Func, conversion: &Conversion) -> String {
    let mut text = String::new();
    let out = &mut text;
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
    // The results of functions follow the inputs.
    let input_bytes: usize = conversion.input_sizes().iter().sum();
    let result_start = |number: usize| input_bytes + Application::MOST_BITS / 8 * number;
    let in_record = |bit: usize| match Application::of_result(bit) {
        Some((number, place)) => Bit::of(8 * result_start(number) + place),
        None => Bit::of(bit),
    };
    let all_bytes = result_start(conversion.applications.len());
    put!(out, "    unsigned char record[{all_bytes}], *to;\n");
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
    let mut tables = indexmap::IndexSet::new();
    for (number, application) in conversion.applications.iter().enumerate() {
        let argument = number_in_record(&application.relocated(in_record).argument);
        let value = match &application.function {
            Function::Offset(addend) => format!("({argument}) + {addend:#x}u"),
            Function::Table { entries, .. } => {
                let (table, is_new) = tables.insert_full(entries);
                if is_new {
                    let entries = entries.iter().format(", ");
                    put!(out, "    static const unsigned short table{table}[] = {{{entries}}};\n");
                }
                format!("table{table}[{argument}]")
            }
        };
        let (start, bytes) = (result_start(number), application.result_bits().div_ceil(8));
        put!(
            out,
            "    for (size_t at = 0; at < {bytes}; at++) record[{start} + at] = (unsigned char)(({value}) >> 8 * at);\n"
        );
    }
    for (pointer, octets) in named(ParameterKind::Output).zip(conversion.output_records()) {
        put!(out, "    to = (unsigned char *){};\n", record(pointer, octets.len()));
        octets.iter().enumerate().for_each(|(at, &octet)| {
            put!(out, "    to[{at}] = {};\n", byte_of_record(octet.relocated(in_record)))
        });
    }
    text + "  }\n"
}

fn number_in_record(bits: &[Bit]) -> String {
    let byte = |(at, bits): (usize, &[Bit])| {
        let octet = Octet(std::array::from_fn(|place| *bits.get(place).unwrap_or(&Bit::ZERO)));
        format!("(unsigned long)({}) << {}", byte_of_record(octet), 8 * at)
    };
    bits.chunks(8).enumerate().map(byte).join(" | ")
}

/// An expression for one byte: a term for the bits that come from one byte, equally far.
fn byte_of_record(Octet(bits): Octet) -> String {
    let mut masks = indexmap::IndexMap::<(usize, i32), u8>::new();
    for (to, from) in
        bits.iter().enumerate().filter_map(|(to, bit)| Some((to, bit.upright().origin()?)))
    {
        *masks.entry((from / 8, (from % 8) as i32 - to as i32)).or_default() |= 1 << to;
    }
    let term = |((byte, down), mask): ((usize, i32), u8)| match down {
        0 if mask == 0xff => format!("record[{byte}]"),
        0.. => format!("(record[{byte}] >> {down} & {mask:#04x})"),
        _ => format!("(record[{byte}] << {} & {mask:#04x})", -down),
    };
    let ones: u8 = bits.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1 << place).sum();
    let constant = (ones != 0 || masks.is_empty()).then(|| ones.to_string());
    let upright = masks.into_iter().map(term).chain(constant).join(" | ");
    match bits.iter().positions(|&bit| bit != bit.upright()).map(|place| 1 << place).sum::<u8>() {
        0 => upright,
        inverted => format!("({upright}) ^ {inverted:#04x}"),
    }
}

/// The body of `func`: a loop for each axis, and each side's offset as its dimensions give it.
pub fn of_pattern(func: &Func, pattern: &Pattern, signature: Signature) -> String {
    let mut text = String::new();
    let (out, parameter) = (&mut text, |number: usize| &*func.parameters[number].name);
    let argument = |axis| {
        parameter(signature.size(pattern.argument_axes().position(|own| own == axis).unwrap_or(0)))
    };
    for (axis, own) in pattern.axes.iter().enumerate() {
        let size = match (own.size, pattern.ragged().find(|ragged| ragged.axis == axis)) {
            (Some(size), _) => size.to_string(),
            (None, Some(one)) => {
                format!("({} + {}) / {}", argument(axis), one.group - 1, one.group)
            }
            (None, None) => argument(axis).into(),
        };
        put!(out, "  const size_t size_{axis} = {size};\n");
    }
    (0..pattern.axes.len()).for_each(|axis| {
        put!(out, "  for (size_t at_{axis} = 0; at_{axis} < size_{axis}; at_{axis}++)\n")
    });
    let [(from, is_given), (to, is_wanted)] = [INPUT, OUTPUT].map(|side| {
        let (mut offsets, mut tests) = (Vec::new(), Vec::new());
        let mut stride = pattern.element_bytes.to_string();
        for (dimension, axes) in pattern.sides[side].iter().enumerate().rev() {
            if dimension < signature.strides[side] {
                stride = parameter(signature.pointer(side) + 1 + dimension).into();
            }
            let index = |axis: usize| match side == OUTPUT && pattern.axes[axis].is_reversed {
                true => format!("size_{axis} - 1 - at_{axis}"),
                false => format!("at_{axis}"),
            };
            let place = axes
                .iter()
                .skip(1)
                .fold(axes.first().map_or("0".into(), |&axis| index(axis)), |place, &axis| {
                    format!("({place}) * size_{axis} + {}", index(axis))
                });
            offsets.push(format!("(ptrdiff_t)({place}) * {stride}"));
            let ragged =
                pattern.ragged().find(|one| (one.side, one.dimension) == (side, dimension));
            tests.extend(ragged.map(|one| format!("{place} < {}", argument(one.axis))));
            let factors = ragged.map_or_else(
                || axes.iter().map(|axis| format!("size_{axis}")).collect(),
                |one| vec![argument(one.axis).to_owned()],
            );
            stride.extend(factors.iter().map(|factor| format!(" * (ptrdiff_t){factor}")));
        }
        (offsets.iter().rev().join(" + "), tests.join(" && "))
    });
    put!(out, "  for (ptrdiff_t at_byte = 0; at_byte < {}; at_byte++)\n", pattern.element_bytes);
    let mut value = format!("((const unsigned char *)in)[{from} + at_byte]");
    if !is_given.is_empty() {
        value = format!("{is_given} ? {value} : 0");
    }
    let test = if is_wanted.is_empty() { String::new() } else { format!("if ({is_wanted}) ") };
    put!(out, "    {test}((unsigned char *)out)[{to} + at_byte] =\n      {value};\n");
    text
}
