//! The fields on one side of a conversion: `d:16 (lo hi)*16, _:24`.

use std::fmt;

use itertools::Itertools;

use super::table::has_thousands;
use super::token::Token;
use super::{Reading, Slips, refuse};

/// The bits of the largest block.
pub const MAX_BITS: usize = 1 << 18;

pub enum Content {
    Named,
    Skipped,
    Constant(i128),
}

pub struct Field<'a> {
    pub name: Token<'a>,
    pub content: Content,
    /// In bits.
    pub width: Option<usize>,
    pub is_signed: bool,
}

/// A field by itself is a group of one, once.
pub struct Group<'a> {
    pub fields: Vec<Field<'a>>,
    pub times: usize,
}

pub type Record<'a> = Vec<Group<'a>>;

/// Refuses arithmetic, which would otherwise be read as more fields, and notes the doubtful numbers.
///
/// A minus that touches its number and nothing else starts a constant: `x -8`, but not `x-8` or `x - 8`.
pub fn inspect(tokens: &[Token], slips: &mut Slips) -> Reading<()> {
    const OPERATORS: [&str; 9] = ["+", "/", "%", "&", "^", "~", "<<", ">>", "**"];
    for (before, token, after) in tokens.iter().tuple_windows() {
        let follows_a_field = before.is_word() || before.is_number() || before.is(")");
        let starts_a_constant = after.is_number() && token.touches(after) && !before.touches(token);
        let subtracts = token.is_one_of(&["-", "−"]) && follows_a_field && !starts_a_constant;
        let multiplies = token.is_one_of(&["*", "×"]) && !after.is_number();
        if subtracts || multiplies || token.is_one_of(&OPERATORS) {
            refuse!(
                token.at,
                "{} is arithmetic, and a conversion only moves bits; a negative constant is written as in `x -8`",
                token.shown()
            );
        }
        let joins_numbers = before.is_number() && before.touches(token) && token.touches(after);
        if token.is(",")
            && joins_numbers
            && has_thousands(&format!("{},{}", before.text, after.text))
        {
            slips.note(
                token.at,
                "this comma starts another array; write a number without separators",
            );
        }
    }
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_number()) {
        let digits = token.text.strip_prefix("0x").or(token.text.strip_prefix("0X")).unwrap_or("");
        let has_width =
            tokens[at + 1..].iter().find(|next| !next.is(")")).is_some_and(|next| next.is(":"));
        if digits.len() > 2 && digits.starts_with('0') && !has_width {
            let (shown, bits) = (token.shown(), 4 * digits.len());
            slips.note(
                token.at,
                &format!("{shown} is read as 8 bits; for more, write `:{bits}` after it"),
            );
        }
    }
    Ok(())
}

/// The record of each array. `beside` is the arrow, for a side that is empty.
pub fn records<'a>(tokens: &[Token<'a>], beside: &Token) -> Reading<Vec<Record<'a>>> {
    let record = |mut rest: &[Token<'a>]| {
        let mut groups = Vec::new();
        while !rest.is_empty() {
            groups.push(group(&mut rest)?);
        }
        if groups.is_empty() {
            refuse!(
                beside.at,
                "an array has no fields; a conversion looks like `r g b -> r, g, b`"
            );
        }
        Ok(groups)
    };
    let tokens = tokens
        .split_last()
        .filter(|(last, _)| last.is_separator())
        .map_or(tokens, |(_, rest)| rest);
    tokens.split(Token::is_separator).map(record).collect()
}

/// Takes the next token, if it is one of `texts`.
fn take<'a>(rest: &mut &[Token<'a>], texts: &[&str]) -> Option<Token<'a>> {
    rest.first().filter(|token| token.is_one_of(texts))?;
    rest.split_off_first().copied()
}

fn group<'a>(rest: &mut &[Token<'a>]) -> Reading<Group<'a>> {
    let mut fields = Vec::new();
    if let Some(open) = take(rest, &["("]) {
        while fields.is_empty() || take(rest, &[")"]).is_none() {
            if rest.is_empty() {
                refuse!(open.at, "this group is not closed within its array");
            }
            fields.push(field(rest)?);
        }
    } else {
        fields.push(field(rest)?);
    }
    let Some(star) = take(rest, &["*", "×"]) else { return Ok(Group { fields, times: 1 }) };
    match rest.split_off_first().and_then(|count| size(count.text)) {
        Some(times) => Ok(Group { fields, times }),
        None => refuse!(star.at, "a group repeats 1 to {MAX_BITS} times, as in `(a b)*16`"),
    }
}

fn size(digits: &str) -> Option<usize> {
    digits.parse().ok().filter(|size| (1..=MAX_BITS).contains(size))
}

/// There is at least one token.
fn field<'a>(rest: &mut &[Token<'a>]) -> Reading<Field<'a>> {
    let is_fill = matches!(rest, [word, open, value, ..]
        if word.is("fill") && open.is("(") && (value.is_number() || value.is_sign()));
    *rest = &rest[if is_fill { 2 } else { 0 }..];
    let is_negative =
        rest.get(1).is_some_and(Token::is_number) && take(rest, &["-", "−"]).is_some();
    let name = rest[0];
    *rest = &rest[1..];
    if is_fill && take(rest, &[")"]).is_none() {
        refuse!(name.at, "a fill is one number, as in `fill(255)`");
    }
    let content = match name.unsigned()? {
        Some(_)
            if name.text.contains('.')
                || name.text.contains(['e', 'E']) && !name.text.contains(['x', 'X']) =>
        {
            refuse!(name.at, "{} is a float; write its bits, as in `0x3f800000:32`", name.shown())
        }
        Some(value) => {
            Content::Constant(if is_negative { -i128::from(value) } else { value.into() })
        }
        None if name.is("_") => Content::Skipped,
        None if name.is_word() => Content::Named,
        None if name.is("(") => refuse!(name.at, "groups do not nest"),
        None => refuse!(
            name.at,
            "{} is no field; a field is a name, `_` or a whole number",
            name.shown()
        ),
    };
    let Some(colon) = take(rest, &[":"]) else {
        return Ok(Field { name, content, width: None, is_signed: false });
    };
    let width = rest.split_off_first().map_or("", |width| width.text);
    match size(width.strip_prefix(['s', 'S', 'u', 'U']).unwrap_or(width)) {
        Some(bits) => {
            Ok(Field { name, content, width: Some(bits), is_signed: width.starts_with(['s', 'S']) })
        }
        None if ["f16", "bf16", "f32", "f64"]
            .iter()
            .any(|float| float.eq_ignore_ascii_case(width)) =>
        {
            refuse!(
                colon.at,
                "changing a float's width is arithmetic, and a conversion only moves bits; to move {}, give its bits, as in `x:32`",
                name.shown()
            )
        }
        None => refuse!(
            colon.at,
            "the width of {} must be 1 to {MAX_BITS} bits, as in `x:16`",
            name.shown()
        ),
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if matches!(self.content, Content::Constant(..0)) { "-" } else { "" };
        write!(f, "{sign}{}", self.name.text)?;
        let kind = if self.is_signed { "s" } else { "" };
        self.width.iter().try_for_each(|width| write!(f, ":{kind}{width}"))
    }
}

impl fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.times {
            1 => write!(f, "{}", self.fields.iter().format(" ")),
            times => write!(f, "({})*{times}", self.fields.iter().format(" ")),
        }
    }
}
