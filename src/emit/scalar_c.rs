//! A job as plain C, for a machine without HVX. Its variables end in `_`, which no parameter does.

use itertools::Itertools;

use super::scalar_formula;
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::{Application, Formula};
use crate::shuffle::job::{Fill, Job, Term, Unknown};
use crate::text::put;

/// A loop for each axis. A record is read whole before any of it is written, so it works in place.
pub fn body(job: &Job) -> String {
    let conversion = &*job.conversion;
    let mut text = String::new();
    let out = &mut text;
    for (number, axis) in job.axes.iter().enumerate() {
        put!(
            out,
            "  for (ptrdiff_t i{number}_ = 0; i{number}_ < {}; i{number}_++)\n",
            term(job, &axis.size)
        );
    }
    let results = conversion.applications.len();
    put!(
        out,
        "  {{\n    unsigned char record_[{}] = {{0}};\n    (void)record_;\n",
        result_start(conversion, results)
    );
    let (mut start, mut outputs) = (0, conversion.output_records());
    for (track, array) in job.arrays.iter().enumerate() {
        let pointer = &job.parameters[array.pointer].name;
        if array.is_input && job.fill != Fill::ZERO {
            put!(
                out,
                "    for (int at_ = 0; at_ < {}; at_++) record_[at_] = {};\n",
                array.record_bytes,
                byte_of_fill(job)
            );
        }
        let (size, offset, unless_padded) =
            (array.record_bytes, place(job, track), unless_padded(job, array.is_input));
        if array.is_input {
            let byte = format!("((const unsigned char *){pointer})[{offset} + at_]");
            match array.is_accessed {
                true => put!(
                    out,
                    "    {unless_padded}for (int at_ = 0; at_ < {size}; at_++) record_[{start} + at_] = {byte};\n"
                ),
                false => job.parameters[array.pointer..array.strides.end]
                    .iter()
                    .for_each(|one| put!(out, "    (void){};\n", one.name)),
            }
            start += size;
            continue;
        }
        if track == conversion.input_sizes().len() {
            apply_formulas(out, job);
        }
        put!(
            out,
            "    {unless_padded}{{\n      unsigned char *to_ = (unsigned char *){pointer} + {offset};\n"
        );
        for (at, octet) in outputs.next().into_iter().flatten().enumerate() {
            put!(
                out,
                "      to_[{at}] = {};\n",
                byte_of_record(octet.relocated(|bit| in_record(conversion, bit)))
            );
        }
        out.push_str("    }\n");
    }
    text + "  }\n"
}

/// Byte `at_` of a record of padding. If elements are only copied, their bytes are the last axis.
fn byte_of_fill(job: &Job) -> String {
    let word = match job.fill {
        Fill::Word(word) => format!("{word:#x}ul"),
        Fill::Parameter { number, bytes } => {
            format!(
                "((unsigned long){} & {:#x}ul) * {:#x}ul",
                job.parameters[number].name,
                Fill::mask(bytes),
                Fill::repeater(bytes)
            )
        }
    };
    format!("(unsigned char)({word} >> 8 * (i{}_ + at_))", job.axes.len() - 1)
}

/// Without its minus.
fn term(job: &Job, term: &Term) -> String {
    let unknown =
        |&Unknown { parameter, group }: &Unknown| match (&job.parameters[parameter].name, group) {
            (name, 1) => format!("(ptrdiff_t){name}"),
            (name, _) => format!("(ptrdiff_t)(({name} + {}) / {group})", group - 1),
        };
    let factor =
        (term.factor.abs() != 1 || term.unknowns.is_empty()).then(|| term.factor.abs().to_string());
    factor.into_iter().chain(term.unknowns.iter().map(unknown)).join(" * ")
}

/// Where the point in hand is on `track`.
fn place(job: &Job, track: usize) -> String {
    let moving = job.axes.iter().enumerate().filter(|(_, axis)| !axis.strides[track].is_zero());
    let terms = moving.map(|(number, axis)| match axis.strides[track].is_backwards() {
        true => format!(
            "({} - 1 - i{number}_) * {}",
            term(job, &axis.size),
            term(job, &axis.strides[track])
        ),
        false => format!("i{number}_ * {}", term(job, &axis.strides[track])),
    });
    terms.pad_using(1, |_| "0".into()).join(" + ")
}

fn unless_padded(job: &Job, is_input: bool) -> String {
    let paddings = job.padded().filter(|(_, padding)| padding.is_input == is_input);
    paddings
        .map(|(track, padding)| {
            format!("if ({} < {}) ", place(job, track), term(job, &padding.length))
        })
        .collect()
}

/// The results of formulas follow the inputs in the record.
fn result_start(conversion: &Conversion, number: usize) -> usize {
    conversion.input_sizes().iter().sum::<usize>() + Formula::MOST_BITS / 8 * number
}

fn in_record(conversion: &Conversion, bit: usize) -> Bit {
    Bit::of(
        Application::of_result(bit)
            .map_or(bit, |(number, place)| 8 * result_start(conversion, number) + place),
    )
}

fn apply_formulas(out: &mut String, job: &Job) {
    let conversion = &*job.conversion;
    job.arguments()
        .for_each(|(parameter, _)| put!(out, "    (void){};\n", job.parameters[parameter].name));
    for (number, application) in conversion.applications.iter().enumerate() {
        out.push_str("    {\n");
        let fields = application.fields.iter().map(|bits| number_in_record(bits)).collect_vec();
        let value = scalar_formula::statements(out, &application.formula, &fields, job);
        let start = result_start(conversion, number);
        put!(
            out,
            "      for (int at_ = 0; at_ < 8; at_++) record_[{start} + at_] = (unsigned char)({value} >> 8 * at_);\n    }}\n"
        );
    }
}

fn number_in_record(bits: &[Bit]) -> String {
    let byte = |(at, bits): (usize, &[Bit])| {
        let octet = Octet(std::array::from_fn(|place| *bits.get(place).unwrap_or(&Bit::ZERO)));
        format!("(unsigned long long)({}) << {}", byte_of_record(octet), 8 * at)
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
        0 if mask == 0xff => format!("record_[{byte}]"),
        0.. => format!("(record_[{byte}] >> {down} & {mask:#04x})"),
        _ => format!("(record_[{byte}] << {} & {mask:#04x})", -down),
    };
    let ones: u8 = bits.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1 << place).sum();
    let constant = (ones != 0 || masks.is_empty()).then(|| ones.to_string());
    let upright = masks.into_iter().map(term).chain(constant).join(" | ");
    match bits.iter().positions(|&bit| bit != bit.upright()).map(|place| 1 << place).sum::<u8>() {
        0 => upright,
        inverted => format!("({upright}) ^ {inverted:#04x}"),
    }
}
