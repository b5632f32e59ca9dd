//! Where the bits of each field of a conversion go.

use std::ops::Range;

use hvx_shuffle::Conversion;
use hvx_shuffle::internals::{bit_origins, fields};
use itertools::Itertools;

/// Repetitions of one field that are shown.
const SHOWN: usize = 4;

/// `g:6  in 5..10 -> out 10..15` for each field.
pub fn lines(conversion: &Conversion) -> Vec<String> {
    let origins = bit_origins(conversion);
    let by_origin =
        origins.iter().enumerate().filter_map(|(to, &from)| Some((from?, to))).into_group_map();
    let destinations = |bits: &Range<usize>| {
        let (mut places, mut next) = (Vec::new(), 0);
        for &start in by_origin.get(&bits.start).into_iter().flatten() {
            if start >= next {
                let end = start + bits.len();
                // Copies of a field of one bit are its sign extension too.
                let signs =
                    origins[end..].iter().take_while(|&&from| from == Some(bits.end - 1)).count();
                places.push(spelled("out", conversion.output_sizes(), start..end));
                places.extend((signs > 0).then(|| {
                    format!(
                        "its sign {}",
                        spelled("out", conversion.output_sizes(), end..end + signs)
                    )
                }));
                next = end + signs;
            }
        }
        if places.is_empty() { "nowhere".into() } else { places.join(", ") }
    };
    let mut lines = Vec::new();
    for (name, repetitions) in fields(conversion) {
        for (number, bits) in repetitions.iter().enumerate().take(SHOWN) {
            let index = if repetitions.len() > 1 { format!("[{number}]") } else { String::new() };
            let (label, from) = (
                format!("{name}{index}:{}", bits.len()),
                spelled("in", conversion.input_sizes(), bits.clone()),
            );
            lines.push(format!("{label:10} {from:14} -> {}", destinations(bits)));
        }
        lines.extend(
            (repetitions.len() > SHOWN)
                .then(|| format!("and so on, to {name}[{}]", repetitions.len() - 1)),
        );
    }
    lines
}

/// Bits of the records together, as bits of the array that they start in.
fn spelled(stem: &str, sizes: &[usize], bits: Range<usize>) -> String {
    let (mut array, mut start) = (0, bits.start);
    while start >= 8 * sizes[array] {
        (start, array) = (start - 8 * sizes[array], array + 1);
    }
    let number = if sizes.len() > 1 { array.to_string() } else { String::new() };
    format!("{stem}{number} {start}..{}", start + bits.len() - 1)
}
