//! Conversions: `r g b -> b g r 255`. The left side names bits, and the right side uses them.

use std::ops::Range;

use indexmap::IndexMap;
use itertools::Itertools;

use super::fields::{self, Content, Field, MAX_BITS, Record};
use super::token::Token;
use super::{Problem, Reading, Slips, checked, refuse, scan};
use crate::error::{Error, Result, Warning};
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::{Conversion, NamedBits};
use crate::shuffle::mask::Layout;

const MAX_TOKENS: usize = 4096;
/// Inputs and outputs together.
const MAX_ARRAYS: usize = 12;
pub const ARROWS: [&str; 3] = ["->", "→", "=>"];

/// For each name, its bits in each repetition of its group.
type Names<'a> = IndexMap<&'a str, Vec<Range<usize>>>;

impl Conversion {
    /// Reads a conversion. Of `layout`, only the vector length applies: fields say their own widths.
    ///
    /// # Errors
    /// [`Error::Syntax`], which names the field, for text that cannot be read or is past a limit.
    pub fn parse(text: &str, layout: Layout) -> Result<Conversion> {
        Conversion::parse_with_warnings(text, layout).map(|(conversion, _)| conversion)
    }

    /// [`parse`](Self::parse), with a warning for what is legal but probably a slip. A stray word is
    /// a field, and makes each record longer than the caller's, so show these to whoever wrote the text.
    ///
    /// ```
    /// use hvx_shuffle::{Conversion, Layout};
    ///
    /// let (_, warnings) = Conversion::parse_with_warnings("u32 id -> id", Layout::new())?;
    /// assert!(warnings[0].to_string().contains("no output uses `u32`"));
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`parse`](Self::parse).
    pub fn parse_with_warnings(text: &str, layout: Layout) -> Result<(Conversion, Vec<Warning>)> {
        layout.validate()?;
        let (text, mut slips) = (checked(text)?, Slips::default());
        let tokens = scan::scan(text, &mut slips).finish();
        let conversion = tokens
            .and_then(|tokens| read(&tokens, layout, &mut slips))
            .map_err(|Problem { at, message }| Error::at(text, at, message))?;
        Ok((conversion, slips.into_warnings(text)))
    }
}

/// Whether text with an arrow is more like a conversion than like a reshape, which has sizes, or
/// brackets that do not repeat.
pub fn is_likely(tokens: &[Token]) -> bool {
    let has = |texts: &[&str]| tokens.iter().any(|token| token.is_one_of(texts));
    !has(&["="]) && (!has(&["("]) || has(&["*", "×", ":", "+", "/", "-", "<<", ">>", "&", "fill"]))
}

pub fn read(tokens: &[Token], layout: Layout, slips: &mut Slips) -> Reading<Conversion> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(
            first_too_many.at,
            "the conversion is past the limit of {MAX_TOKENS} words and signs"
        );
    }
    let Some(arrow) = tokens.iter().position(|token| token.is_one_of(&ARROWS)) else {
        refuse!(0, "a conversion has an arrow, as in `r g b -> r, g, b`");
    };
    fields::inspect(tokens, slips)?;
    let left = fields::records(&tokens[..arrow], &tokens[arrow])?;
    let right = fields::records(&tokens[arrow + 1..], &tokens[arrow])?;
    let (names, input_sizes) = define(&left)?;
    if left.len() + right.len() > MAX_ARRAYS {
        refuse!(
            tokens[arrow].at,
            "the conversion has {} arrays; the limit is {MAX_ARRAYS}",
            left.len() + right.len()
        );
    }
    let outputs: Vec<_> =
        right.iter().map(|record| output(record, &names, right.len())).try_collect()?;
    note_unused(&left, &names, &input_sizes, &outputs, slips);
    let side = |records: &[Record]| records.iter().map(|record| record.iter().join(" ")).join(", ");
    let description = format!("{} -> {}", side(&left), side(&right));
    let named = |(name, repetitions): (&str, _)| NamedBits { name: name.into(), repetitions };
    Conversion::new(
        description,
        names.into_iter().map(named).collect(),
        input_sizes,
        outputs,
        layout.vector_bytes,
    )
    .map_err(|error| Problem { at: tokens[arrow].at, message: error.to_string() })
}

/// Named bits that no output takes are likely a stray word, or samples that were forgotten.
fn note_unused(
    left: &[Record],
    names: &Names,
    sizes: &[usize],
    outputs: &[Vec<Octet>],
    slips: &mut Slips,
) {
    let mut is_used = vec![false; 8 * sizes.iter().sum::<usize>()];
    let origins = outputs.iter().flatten().flat_map(|octet| octet.0).filter_map(Bit::origin);
    origins.for_each(|bit| is_used[bit] = true);
    for (record, size) in left.iter().zip(sizes) {
        for Field { name, .. } in record.iter().flat_map(|group| &group.fields) {
            let Some(repetitions) = names.get(name.text) else { continue };
            let what = match repetitions.iter().filter(|bits| !is_used[bits.start]).count() {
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
}

/// Each field of a record in order, with the repetition that it is in.
fn laid_out<'a, 'b>(record: &'b Record<'a>) -> impl Iterator<Item = (usize, &'b Field<'a>)> {
    record.iter().flat_map(|group| (0..group.times).cartesian_product(&group.fields))
}

/// Where a field of `bits` ends that comes after `before` bits.
fn end_of(field: &Field, bits: usize, before: usize) -> Reading<usize> {
    if before + bits > MAX_BITS {
        refuse!(
            field.name.at,
            "`{field}` takes the records past the limit of {} bytes",
            MAX_BITS / 8
        );
    }
    Ok(before + bits)
}

/// The size of a record of `bits`, on a side with so many `arrays`.
fn whole_bytes(record: &Record, bits: usize, arrays: usize) -> Reading<usize> {
    let commas = if arrays > 1 {
        "a comma starts another array, so part fields with spaces; or "
    } else {
        ""
    };
    match laid_out(record).last() {
        Some((_, last)) if !bits.is_multiple_of(8) => refuse!(
            last.name.at,
            "the record that ends with `{last}` has {bits} bits, which is not whole bytes; \
             {commas}pad it with `_:{}`, or repeat it, as in `(x:10)*4`",
            8 - bits % 8
        ),
        _ => Ok(bits / 8),
    }
}

/// The names, and the size of each record.
fn define<'a>(records: &[Record<'a>]) -> Reading<(Names<'a>, Vec<usize>)> {
    let (mut names, mut sizes, mut end) = (Names::new(), Vec::new(), 0);
    for record in records {
        let record_start = end;
        for (repetition, field @ Field { name, .. }) in laid_out(record) {
            let start = end;
            end = end_of(field, field.width.unwrap_or(8), start)?;
            match field.content {
                Content::Skipped => {}
                Content::Constant(_) => refuse!(
                    name.at,
                    "`{field}` is a constant; on the left, write `_` to skip a field"
                ),
                Content::Named if field.is_signed => {
                    refuse!(name.at, "`{field}` has a sign, which belongs where it is widened")
                }
                Content::Named if repetition == 0 && names.contains_key(name.text) => {
                    refuse!(name.at, "the name {} is defined twice", name.shown())
                }
                Content::Named => names.entry(name.text).or_default().push(start..end),
            }
        }
        sizes.push(whole_bytes(record, end - record_start, records.len())?);
    }
    Ok((names, sizes))
}

/// The bits that a name stands for. Its letter case matters only where it tells two names apart.
fn look_up(name: &Token, repetition: usize, names: &Names) -> Reading<Range<usize>> {
    let alike = || {
        names
            .iter()
            .filter(|(known, _)| name.is(known))
            .map(|(_, places)| places)
            .exactly_one()
            .ok()
    };
    match names.get(name.text).or_else(alike).map(Vec::as_slice) {
        Some([only]) => Ok(only.clone()),
        Some(places) if repetition < places.len() => Ok(places[repetition].clone()),
        Some(places) => {
            refuse!(name.at, "{} repeats only {} times on the left", name.shown(), places.len())
        }
        None => refuse!(
            name.at,
            "the name {} is not on the left, which has: {}",
            name.shown(),
            names.keys().take(16).format_with(" ", |name, f| f(&format_args!("{name:.20}")))
        ),
    }
}

fn output(record: &Record, names: &Names, arrays: usize) -> Reading<Vec<Octet>> {
    let mut bits = Vec::new();
    for (repetition, field @ Field { name, .. }) in laid_out(record) {
        let start = bits.len();
        let end = |natural: usize| end_of(field, field.width.unwrap_or(natural), start);
        match field.content {
            Content::Skipped => bits.resize(end(8)?, Bit::ANY),
            Content::Constant(value) => {
                let width = end(8)? - start;
                let limit = 1i128 << width.min(72);
                if !(-limit / 2..limit).contains(&value) {
                    refuse!(
                        name.at,
                        "`{field}` does not fit {width} bits; give it a width, as in `1000:16`"
                    );
                }
                bits.extend((0..width).map(|at| Bit::known(value >> at.min(127) & 1 == 1)));
            }
            Content::Named => {
                let source = look_up(name, repetition, names)?;
                let (end, own) = (end(source.len())?, source.len());
                if end - start < own {
                    refuse!(
                        name.at,
                        "`{field}` is narrower than its {own} bits; on the left, part it from the rest"
                    );
                }
                let extension = if field.is_signed { Bit::of(source.end - 1) } else { Bit::ZERO };
                bits.extend(source.map(Bit::of));
                bits.resize(end, extension);
            }
        }
    }
    whole_bytes(record, bits.len(), arrays)?;
    Ok(bits.as_chunks().0.iter().copied().map(Octet).collect())
}
