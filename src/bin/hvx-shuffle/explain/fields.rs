//! Where the bits of each field of a conversion go.

use hvx_shuffle::Conversion;
use hvx_shuffle::internals::{FieldUse, NamedField, fields};
use itertools::Itertools;

/// Repetitions of one field that are shown.
const SHOWN: usize = 4;

/// `g:6  in 5..10 -> out 10..15` for each field.
pub fn lines(conversion: &Conversion) -> Vec<String> {
    let destination = |FieldUse { function, bits, sign_bits }: &FieldUse| {
        let place = |bits| spelled("out", conversion.output_sizes(), bits);
        let function = function.iter().map(|text| format!(" as {text}")).join("");
        let sign = (!sign_bits.is_empty()).then(|| format!(", its sign {}", place(sign_bits)));
        format!("{}{function}{}", place(bits), sign.unwrap_or_default())
    };
    let mut lines = Vec::new();
    for repetitions in fields(conversion).chunk_by(|one, next| one.name == next.name) {
        for NamedField { name, repetition, bits, uses } in repetitions.iter().take(SHOWN) {
            let index =
                if repetitions.len() > 1 { format!("[{repetition}]") } else { String::new() };
            let label = format!("{name}{index}:{}", bits.len());
            let from = spelled("in", conversion.input_sizes(), bits);
            let to = uses.iter().map(destination).join(", ");
            lines.push(format!(
                "{label:10} {from:14} -> {}",
                if to.is_empty() { "nowhere" } else { &to }
            ));
        }
        if let Some(last) = repetitions.last().filter(|_| repetitions.len() > SHOWN) {
            lines.push(format!("and so on, to {}[{}]", last.name, last.repetition));
        }
    }
    lines
}

/// Bits of the records together, as runs of bits of the array that they lie in.
fn spelled(stem: &str, sizes: &[usize], bits: &[usize]) -> String {
    let (mut array, mut before) = (0, 0);
    while bits[0] >= before + 8 * sizes[array] {
        (before, array) = (before + 8 * sizes[array], array + 1);
    }
    let number = if sizes.len() > 1 { array.to_string() } else { String::new() };
    let runs = bits.chunk_by(|one, next| one + 1 == *next);
    let mut runs = runs.map(|run| format!("{}..{}", run[0] - before, run[run.len() - 1] - before));
    format!("{stem}{number} {}", runs.join(" "))
}
