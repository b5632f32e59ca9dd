//! The fields on one side of a conversion: `d:16 (lo hi)*16, _:24`.

use std::fmt;

use itertools::Itertools;

use super::token::Token;
use super::{Reading, refuse};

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
    let is_negative =
        rest.get(1).is_some_and(Token::is_number) && take(rest, &["-", "−"]).is_some();
    let name = rest[0];
    *rest = &rest[1..];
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
