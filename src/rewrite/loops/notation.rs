//! Says what a trip does as a conversion.
//!
//! The outputs are cut into runs of neighbouring input bits, and the inputs wherever a run starts or ends.
//!
//! ```text
//! d[i] = s[2 * i + 1] >> 4 | 0x80         _:12 a:4 -> a 8:4
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;

use super::memory::Record;
use crate::shuffle::bits::Bit;

enum Run {
    Known(u64, usize),
    /// Bits of the inputs, and then so many copies of the last.
    Field {
        bits: Range<usize>,
        is_inverted: bool,
        sign_bits: usize,
    },
}

pub fn of(record: &Record) -> String {
    let mut ends = vec![0];
    for array in &record.inputs {
        ends.push(ends[ends.len() - 1] + 8 * array.record_bytes() as usize);
    }
    let outputs = record.bits.iter().map(|bits| runs(bits)).collect_vec();
    let (mut cuts, mut used) = (BTreeSet::from_iter(ends.clone()), BTreeSet::new());
    for run in outputs.iter().flatten() {
        if let Run::Field { bits, .. } = run {
            cuts.extend([bits.start, bits.end]);
            used.extend(bits.clone());
        }
    }
    let fields =
        |bits: Range<usize>| cuts.range(bits.start..=bits.end).copied().tuple_windows::<(_, _)>();
    let named = cuts.iter().copied().filter(|start| used.contains(start)).collect_vec();
    let name = |start: usize| match named.binary_search(&start) {
        Err(_) => "_".into(),
        Ok(number) if named.len() <= 26 => char::from(b'a' + number as u8).to_string(),
        Ok(number) => format!("x{number}"),
    };
    let input = |(&start, &end)| {
        fields(start..end).map(|(start, end)| sized(name(start), end - start)).join(" ")
    };
    let output = |run: &Run| match *run {
        Run::Known(number, bits) => sized(number.to_string(), bits),
        Run::Field { ref bits, is_inverted, sign_bits } => {
            let field = |(start, end)| {
                let is_widened = end == bits.end && sign_bits > 0;
                let width = if is_widened {
                    format!(":s{}", end - start + sign_bits)
                } else {
                    String::new()
                };
                format!("{}{}{width}", if is_inverted { "~" } else { "" }, name(start))
            };
            fields(bits.clone()).map(field).join(" ")
        }
    };
    let left = ends.iter().tuple_windows().map(input).join(", ");
    format!("{left} -> {}", outputs.iter().map(|runs| runs.iter().map(output).join(" ")).join(", "))
}

fn sized(field: String, bits: usize) -> String {
    if bits == 8 { field } else { format!("{field}:{bits}") }
}

fn runs(bits: &[Bit]) -> Vec<Run> {
    let mut runs = Vec::new();
    for &bit in bits {
        let (origin, inverted) = (bit.upright().origin(), bit != bit.upright());
        match (runs.last_mut(), origin) {
            (Some(Run::Known(number, bits @ ..32)), None) => {
                *number |= u64::from(bit == Bit::ONE) << *bits;
                *bits += 1;
            }
            (Some(Run::Field { bits, is_inverted, sign_bits: 0 }), Some(at))
                if *is_inverted == inverted && at == bits.end =>
            {
                bits.end += 1
            }
            (Some(Run::Field { bits, is_inverted, sign_bits }), Some(at))
                if *is_inverted == inverted && at + 1 == bits.end =>
            {
                *sign_bits += 1
            }
            (_, Some(at)) => {
                runs.push(Run::Field { bits: at..at + 1, is_inverted: inverted, sign_bits: 0 })
            }
            (_, None) => runs.push(Run::Known(u64::from(bit == Bit::ONE), 1)),
        }
    }
    runs
}
