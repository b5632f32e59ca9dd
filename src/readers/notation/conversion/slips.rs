//! Conversions that are legal, but probably not what was meant. Most give records of another size than the caller's.

use itertools::Itertools;

use super::fields::Content;
use super::layout::Placed;
use super::{Names, Uses};
use crate::readers::notation::Slips;
use crate::readers::notation::token::Token;

/// Fields with both of these names are more likely the axes of a tensor.
const AXES: [[&str; 2]; 6] = [
    ["h", "w"],
    ["height", "width"],
    ["rows", "cols"],
    ["n", "c"],
    ["batch", "channels"],
    ["batch", "seq"],
];

/// Named bits that no output takes are likely a stray word, or samples that were forgotten.
pub fn note_unused(names: &Names, uses: &Uses, sizes: &[usize], slips: &mut Slips) {
    for repetitions in names.values() {
        let (name, size) = (repetitions[0].field.name, sizes[repetitions[0].array]);
        let what = match repetitions.iter().filter(|one| !uses.contains_key(&one.bits[0])).count() {
            0 => continue,
            unused if unused == repetitions.len() => name.shown(),
            unused => {
                format!("{unused} of the {} repetitions of {}", repetitions.len(), name.shown())
            }
        };
        let advice = "write `_` for bits that are to be skipped";
        slips.note(
            name.at,
            &format!("no output uses {what}, and its record is read as {size} bytes; {advice}"),
        );
    }
}

/// In `x:f32 y:f32 z:f32 -> x y z 0`, the zero is one byte.
pub fn note_widths(fields: &[Placed], sizes: &[usize], slips: &mut Slips) {
    for record in fields.chunk_by(|one, next| one.array == next.array) {
        let (named, others): (Vec<_>, Vec<_>) =
            record.iter().partition(|one| matches!(one.field.content, Content::Named(_)));
        let size = sizes[record[0].array];
        if let Some(bare) = others.iter().find(|one| one.field.width.is_none())
            && let Some(bits @ (16 | 32 | 64)) = named.iter().map(|one| one.bits.len()).min()
            && !size.is_multiple_of(bits / 8)
        {
            let field = bare.field;
            let message = format!(
                "`{field}` is one byte, so its record has {size}; write `{field}:{bits}`, or `{field}:8` if that is meant"
            );
            slips.note(field.name.at, &message);
        }
    }
}

/// `R5 G6 B5` is three bytes. Names with one stem, such as `y0 y1`, are only numbered.
pub fn note_widths_in_names(fields: &[Placed], slips: &mut Slips) {
    fn stem_and_bits<'a>(one: &Placed<'a, '_>) -> Option<(&'a str, usize)> {
        let name = one.field.name.text;
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let bits = name[stem.len()..].parse().ok().filter(|bits| (1..=64).contains(bits))?;
        one.field.width.is_none().then_some((stem, bits))
    }
    for record in fields.chunk_by(|one, next| one.array == next.array) {
        let Some(parts) = record.iter().map(stem_and_bits).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let total: usize = parts.iter().map(|part| part.1).sum();
        if total.is_multiple_of(8)
            && parts.iter().any(|part| part.1 != 8)
            && parts.iter().map(|part| part.0).all_unique()
        {
            let (name, (stem, bits)) = (record[0].field.name, parts[0]);
            let message = format!(
                "{} is a name, and its field has 8 bits; for {bits} bits, write `{stem}:{bits}`",
                name.shown()
            );
            slips.note(name.at, &message);
        }
    }
}

/// For text that could be either.
pub fn note_axes(tokens: &[Token], slips: &mut Slips) {
    let has = |name: &&str| tokens.iter().any(|token| token.is(name));
    if tokens.iter().all(|token| token.is_word() || token.is_arrow())
        && AXES.iter().any(|both| both.iter().all(has))
    {
        slips.note(tokens[0].at, "these names are read as the bytes of a record; for the axes of a tensor, use `rearrange`");
    }
}
