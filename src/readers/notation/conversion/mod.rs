//! Conversions: `r g b -> b g r 255`. The left side names bits, and the right side uses them.

mod arithmetic;
mod definitions;
mod fields;
mod layout;
mod reals;
mod slips;
mod tables;
mod translation;
mod values;
mod width;

use indexmap::IndexMap;
use itertools::{Itertools, izip};

use super::token::Token;
use super::{Problem, Reading, Slips, checked, refuse, scan};
use crate::error::{Error, Result, Warning};
use crate::shuffle::bits::{Bit, Octet};
use crate::shuffle::conversion::{Contents, Conversion, FieldUse, NamedField};
use crate::shuffle::formula::{Formula, Table};
use crate::shuffle::mask::Layout;
pub use definitions::has_formulas;
use definitions::{Definitions, Meaning};
use fields::{Change, Content, Field, Record};
use layout::{Placed, lay_out};
pub use slips::note_axes;
use translation::Translation;
use values::Values;

/// Before its definitions.
const MAX_TOKENS: usize = 4096;
const MAX_ARRAYS: usize = Conversion::MOST_ARRAYS;

/// For each name, the repetitions of its field.
type Names<'a, 'b> = IndexMap<&'a str, Vec<Placed<'a, 'b>>>;
/// By the lowest bit of the field that is used.
type Uses = IndexMap<usize, Vec<FieldUse>>;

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
    const SIGNS: [&str; 13] =
        ["*", "×", ":", "+", "/", "-", "~", "<<", ">>", "&", "fill", "be", "le"];
    let has = |texts: &[&str]| tokens.iter().any(|token| token.is_one_of(texts));
    has(&["["]) && !has(&["rearrange"]) || !has(&["="]) && (!has(&["("]) || has(&SIGNS))
}

pub fn read(tokens: &[Token], layout: Layout, slips: &mut Slips) -> Reading<Conversion> {
    // Formulas are trees, which may be as deep as they are long.
    const STACK_A_TOKEN: usize = 2048;
    let stack = STACK_A_TOKEN * (32 + tokens.len().min(4 * Formula::MOST_OPERATIONS));
    stacker::maybe_grow(stack, stack, || conversion(tokens, layout, slips))
}

fn conversion(whole: &[Token], layout: Layout, slips: &mut Slips) -> Reading<Conversion> {
    let (tokens, written) = definitions::split_off(whole);
    let (arrow, [left, right]) = sides(tokens, slips)?;
    let (inputs, input_sizes) = lay_out(&left, &|_, _| Ok(8))?;
    slips::note_widths(&inputs, &input_sizes, slips);
    slips::note_widths_in_names(&inputs, slips);
    let names = define(inputs)?;
    if left.len() + right.len() > MAX_ARRAYS {
        refuse!(
            arrow,
            "the conversion has {} arrays; the limit is {MAX_ARRAYS}",
            left.len() + right.len()
        );
    }
    let Definitions { all: definitions, arguments, externals } =
        definitions::read(&written, whole, layout.vector_bytes)?;
    let translation = Translation::new(&names, &definitions)?;
    let natural_width = |field: &Field, repetition: usize| match field.content {
        Content::Named(Some(Change::LookUp(_)))
        | Content::Skipped
        | Content::Constant(_)
        | Content::Real(_) => Ok(8),
        Content::Named(_) if translation.defines(&field.name) => Ok(8),
        Content::Named(_) => Ok(look_up(&field.name, repetition, &names)?.bits.len()),
    };
    let (outputs, output_sizes) = lay_out(&right, &natural_width)?;

    slips::note_widths(&outputs, &output_sizes, slips);
    refuse_products(
        &tokens[tokens.partition_point(|token| token.at < arrow)..],
        &names,
        &translation,
    )?;

    let (applications, uses, recipes, converts_floats) = Default::default();
    let mut values =
        Values { names: &names, translation, applications, uses, recipes, converts_floats };
    let mut bits = vec![Bit::ANY; 8 * output_sizes.iter().sum::<usize>()];
    for placed in &outputs {
        izip!(&placed.bits, values.of(placed, slips)?).for_each(|(&to, bit)| bits[to] = bit);
    }
    let Values { translation, applications, mut uses, converts_floats, .. } = values;
    slips::note_unused(&names, &uses, &input_sizes, slips);
    for definition in translation.unused() {
        let kind = if matches!(definition.meaning, Meaning::Table(_) | Meaning::Reals(_)) {
            "the table "
        } else {
            ""
        };
        slips
            .note(definition.name.at, &format!("no output uses {kind}{}", definition.name.shown()));
    }

    let mut octets = bits.as_chunks().0.iter().copied().map(Octet);
    let outputs = output_sizes.iter().map(|&size| octets.by_ref().take(size).collect()).collect();
    let named = |Placed { field, repetition, bits, .. }| NamedField {
        name: field.name.text.into(),
        repetition,
        uses: uses.swap_remove(&bits[0]).unwrap_or_default(),
        bits,
    };
    let side = |records: &[Record]| records.iter().map(|record| record.iter().join(" ")).join(", ");
    let may_widen = converts_floats
        || definitions.iter().any(|own| !matches!(own.meaning, Meaning::Table(Table::Known(_))));
    let definitions = definitions.iter().map(|own| format!(", {own}")).join("");
    Conversion::new(
        format!("{} -> {}{definitions}", side(&left), side(&right)),
        names.into_values().flatten().map(named).collect(),
        input_sizes,
        Contents {
            outputs,
            applications: applications.0.into_iter().collect(),
            arguments,
            externals,
            may_widen,
        },
        layout.vector_bytes,
    )
    .map_err(|error| Problem { at: arrow, message: error.to_string() })
}

/// Where the arrow is, and the records on either side of it.
fn sides<'a>(tokens: &[Token<'a>], slips: &mut Slips) -> Reading<(usize, [Vec<Record<'a>>; 2])> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(
            first_too_many.at,
            "the conversion is past the limit of {MAX_TOKENS} words and signs"
        );
    }
    let Some(arrow) = tokens.iter().position(Token::is_arrow) else {
        refuse!(
            0,
            "a conversion has an arrow, as in `r g b -> r, g, b`, and any definitions come last"
        );
    };
    arithmetic::inspect(tokens, slips)?;
    let [left, right] = [&tokens[..arrow], &tokens[arrow + 1..]]
        .map(|side| fields::records(side, &tokens[arrow], tokens));
    Ok((tokens[arrow].at, [left?, right?]))
}

fn define<'a, 'b>(inputs: Vec<Placed<'a, 'b>>) -> Reading<Names<'a, 'b>> {
    let mut names = Names::new();
    for placed @ Placed { field, .. } in inputs {
        let name = field.name;
        match field.content {
            Content::Skipped => {}
            Content::Constant(_) | Content::Real(_) => {
                refuse!(name.at, "`{field}` is a constant; on the left, write `_` to skip a field")
            }
            Content::Named(Some(_)) => {
                refuse!(name.at, "`{field}` changes a field, which belongs on the right")
            }
            Content::Named(None) if placed.repetition == 0 && names.contains_key(name.text) => {
                refuse!(name.at, "the name {} is defined twice", name.shown())
            }
            Content::Named(None) => names.entry(name.text).or_default().push(placed),
        }
    }
    Ok(names)
}

/// What `name` stands for among `known`. Its letter case matters only where it tells two names apart.
fn find<'a>(name: &Token, known: impl Iterator<Item = (&'a str, usize)> + Clone) -> Option<usize> {
    let alike = || known.clone().filter(|own| name.is(own.0)).exactly_one().ok();
    known.clone().find(|own| own.0 == name.text).or_else(alike).map(|own| own.1)
}

/// A field that does not repeat serves every repetition.
fn repetition_of<'a, 'b, 'c>(
    places: &'c [Placed<'a, 'b>],
    repetition: usize,
    at: usize,
) -> Reading<&'c Placed<'a, 'b>> {
    match places {
        [only] => Ok(only),
        _ if repetition < places.len() => Ok(&places[repetition]),
        _ => refuse!(
            at,
            "{} repeats only {} times on the left",
            places[0].field.name.shown(),
            places.len()
        ),
    }
}

/// The field that a name stands for.
fn look_up<'a, 'b, 'c>(
    name: &Token,
    repetition: usize,
    names: &'c Names<'a, 'b>,
) -> Reading<&'c Placed<'a, 'b>> {
    match names.get_index_of(name.text).or_else(|| find(name, names.keys().copied().zip(0..))) {
        Some(number) => repetition_of(&names[number], repetition, name.at),
        None => refuse!(
            name.at,
            "the name {} is not on the left, which has: {}",
            name.shown(),
            names.keys().take(16).format_with(" ", |name, f| f(&format_args!("{name:.20}")))
        ),
    }
}

/// On the right, `r*77` is more likely a product than 77 copies, unless `r` repeats on the left too.
fn refuse_products(right: &[Token], names: &Names, translation: &Translation) -> Reading<()> {
    for (at, star) in right.iter().enumerate().filter(|(_, token)| token.is_one_of(&["*", "×"])) {
        let name = match &right[..at] {
            [.., colon, _] if colon.is(":") => continue,
            [.., name, sign, number] if arithmetic::is_an_offset(name, sign, number) => name,
            [.., name, close] if close.is("]") => name,
            [.., name] if name.is_word() && !name.is("_") => name,
            _ => continue,
        };
        if translation.defines(name) || look_up(name, 1, names)?.repetition == 0 {
            let what = format!(
                "to repeat a field, bracket it, as in `({})*4`. Otherwise this `*`",
                name.text
            );
            return Err(arithmetic::refusal(star.at, &what));
        }
    }
    Ok(())
}
