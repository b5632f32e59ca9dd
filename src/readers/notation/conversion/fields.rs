//! The fields on one side of a conversion: `d:f16 (lo:4 hi:4)*16, be(x:10 _:6)` or `lo-8:8 ~top t[hi]`.

use std::fmt;

use itertools::Itertools;

use super::arithmetic;
use super::width::{Kind, Width};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, refuse};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::floats::Format;

pub const MAX_BITS: usize = Conversion::MOST_BITS;
/// A group, in `be( )`, in a group.
const MAX_DEPTH: usize = 3;
pub const MINUS: [&str; 2] = ["-", "−"];

pub enum Content<'a> {
    Named(Option<Change<'a>>),
    Skipped,
    Constant(i128),
    Real(f64),
}

/// A function of the field that is named.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    Invert,
    Offset(i128),
    LookUp(Token<'a>),
}

pub struct Field<'a> {
    pub name: Token<'a>,
    pub content: Content<'a>,
    pub width: Option<Width>,
}

pub enum Item<'a> {
    Field(Field<'a>),
    Repeated(Vec<Item<'a>>, usize),
    /// After `be` or `le`.
    Ordered(Token<'a>, Vec<Item<'a>>),
}

pub type Record<'a> = Vec<Item<'a>>;

/// The record of each array on one side. `beside` is the arrow, for a side that is empty. `whole` has both sides.
pub fn records<'a>(
    tokens: &[Token<'a>],
    beside: &Token,
    whole: &[Token],
) -> Reading<Vec<Record<'a>>> {
    // A word that also stands without a bracket is the name of a field.
    let is_an_order = |word: &&str| {
        whole
            .iter()
            .positions(|token| token.is(word))
            .all(|at| whole.get(at + 1).is_some_and(|next| next.is("(")))
    };
    let orders = &["be", "le"].into_iter().filter(is_an_order).collect_vec();
    let record = |rest: &[Token<'a>]| {
        let (mut parser, mut items) = (Parser { rest, orders }, Vec::new());
        while !parser.rest.is_empty() {
            items.extend(parser.item(0)?);
        }
        if items.is_empty() {
            refuse!(
                beside.at,
                "an array has no fields; a conversion looks like `r g b -> r, g, b`"
            );
        }
        Ok(items)
    };
    let tokens = tokens
        .split_last()
        .filter(|(last, _)| last.is_separator())
        .map_or(tokens, |(_, rest)| rest);
    tokens.split(Token::is_separator).map(record).collect()
}

pub fn size(digits: &str) -> Option<usize> {
    digits.parse().ok().filter(|size| (1..=MAX_BITS).contains(size))
}

struct Parser<'a, 'b> {
    rest: &'b [Token<'a>],
    /// The words for a byte order.
    orders: &'b [&'static str],
}

impl<'a> Parser<'a, '_> {
    /// Takes the next token, if it is one of `texts`.
    fn take(&mut self, texts: &[&str]) -> Option<Token<'a>> {
        self.rest.first().filter(|token| token.is_one_of(texts))?;
        self.rest.split_off_first().copied()
    }

    /// One item; or those of a group that is not repeated.
    fn item(&mut self, depth: usize) -> Reading<Vec<Item<'a>>> {
        let items = match self.rest {
            [word, _, ..] if word.is_one_of(self.orders) => {
                self.rest = &self.rest[1..];
                vec![Item::Ordered(*word, self.group(depth)?)]
            }
            [open, ..] if open.is("(") => self.group(depth)?,
            _ => vec![Item::Field(self.field()?)],
        };
        let Some(star) = self.take(&["*", "×"]) else { return Ok(items) };
        match self.rest.split_off_first().and_then(|count| size(count.text)) {
            Some(1) => Ok(items),
            Some(times) => Ok(vec![Item::Repeated(items, times)]),
            None => refuse!(star.at, "a group repeats 1 to {MAX_BITS} times, as in `(a b)*16`"),
        }
    }

    /// The next token is its opening bracket.
    fn group(&mut self, depth: usize) -> Reading<Vec<Item<'a>>> {
        let (open, mut items) = (self.rest[0], Vec::new());
        self.rest = &self.rest[1..];
        if depth == MAX_DEPTH {
            refuse!(open.at, "groups nest at most {MAX_DEPTH} deep");
        }
        while items.is_empty() || self.take(&[")"]).is_none() {
            if self.rest.is_empty() {
                refuse!(open.at, "this group is not closed within its array");
            }
            items.extend(self.item(depth + 1)?);
        }
        Ok(items)
    }

    /// There is at least one token.
    fn field(&mut self) -> Reading<Field<'a>> {
        let (name, change, length) = match self.rest {
            [table, open, name, close, ..] if open.is("[") && close.is("]") && name.is_word() => {
                (*name, Some(Change::LookUp(*table)), 4)
            }
            [table, open, ..] if open.is("[") => {
                refuse!(
                    open.at,
                    "a table is indexed by the name of one field, as in `{}[x]`",
                    table.text
                )
            }
            [tilde, name, ..] if tilde.is("~") && name.is_word() => {
                (*name, Some(Change::Invert), 2)
            }
            [name, sign, number, ..]
                if name.is_word() && arithmetic::is_an_offset(name, sign, number) =>
            {
                let value = whole_number(number)?.map_or(0, i128::from);
                (*name, Some(Change::Offset(if sign.is("+") { value } else { -value })), 3)
            }
            [name, open, ..] if name.is("fill") && open.is("(") => (*name, None, 0),
            [name, ..] if name.is_word() => (*name, None, 1),
            _ => (self.rest[0], None, 0),
        };
        self.rest = &self.rest[length..];
        let content = match change {
            _ if length == 0 => return self.constant(),
            None if name.is("_") => Content::Skipped,
            _ => Content::Named(change),
        };
        Ok(Field { name, content, width: self.width(&name)? })
    }

    fn constant(&mut self) -> Reading<Field<'a>> {
        let is_fill = self.rest[0].is("fill");
        if is_fill && !self.rest.get(2).is_some_and(|value| value.is_number() || value.is_sign()) {
            let name = self.rest[0];
            self.rest = &self.rest[1..];
            return Ok(Field { name, content: Content::Named(None), width: None });
        }
        self.rest = &self.rest[if is_fill { 2 } else { 0 }..];
        let is_negative =
            self.rest.get(1).is_some_and(Token::is_number) && self.take(&MINUS).is_some();
        let name = self.rest[0];
        self.rest = &self.rest[1..];
        if is_fill && self.take(&[")"]).is_none() {
            refuse!(name.at, "a fill is one number, as in `fill(255)`");
        }
        if let Some(real) =
            name.real().filter(|_| self.rest.first().is_some_and(|next| next.is(":")))
        {
            return Ok(Field {
                name,
                content: Content::Real(if is_negative { -real } else { real }),
                width: self.width(&name)?,
            });
        }
        let Some(value) = whole_number(&name)?.map(i128::from) else {
            refuse!(
                name.at,
                "{} is no field; a field is a name, `_` or a whole number",
                name.shown()
            );
        };
        let content = Content::Constant(if is_negative { -value } else { value });
        Ok(Field { name, content, width: self.width(&name)? })
    }

    fn width(&mut self, name: &Token) -> Reading<Option<Width>> {
        let Some(colon) = self.take(&[":"]) else { return Ok(None) };
        match self.rest.split_off_first().and_then(|width| Width::read(width.text)) {
            None => refuse!(
                colon.at,
                "the width of {} must be 1 to {MAX_BITS} bits, as in `x:16`, or a type such as `i24be`",
                name.shown()
            ),
            // To numpy, these are 2 and 4 bytes.
            Some(width @ Width { kind: Kind::Float, bits: bits @ (2 | 4), .. }) => refuse!(
                colon.at,
                "widths count bits, so `{width}` is no float of {bits} bytes; write `f{}`, or `{bits}` for so many bits",
                8 * bits
            ),
            width => Ok(width),
        }
    }
}

/// `None` if it does not start with a digit.
pub fn whole_number(token: &Token) -> Reading<Option<u64>> {
    match token.unsigned()? {
        _ if !token.is_number() => Ok(None),
        _ if token.real().is_some() => {
            refuse!(token.at, "{} is a float, which needs a type, as in `1.0:f32`", token.shown())
        }
        None => refuse!(
            token.at,
            "{} is no field; a field is a name, `_` or a whole number",
            token.shown()
        ),
        number => Ok(number),
    }
}

impl Field<'_> {
    /// `None` unless it is a float. It is for one that does more than move.
    pub fn format(&self) -> Reading<Option<Format>> {
        match self.width.filter(|width| width.kind.is_float()).map(Width::format) {
            Some(None) => refuse!(
                self.name.at,
                "`{self}` only moves; the floats that convert are f16, bf16 and f32"
            ),
            format => Ok(format.flatten()),
        }
    }

    pub fn kind(&self) -> Kind {
        self.width.map_or(Kind::Bits, |width| width.kind)
    }
}

impl fmt::Display for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.text;
        match self.content {
            Content::Constant(..0) => write!(f, "-{name}"),
            Content::Real(real) if real.is_sign_negative() => write!(f, "-{name}"),
            Content::Named(Some(Change::Invert)) => write!(f, "~{name}"),
            Content::Named(Some(Change::Offset(addend))) => write!(f, "{name}{addend:+}"),
            Content::Named(Some(Change::LookUp(table))) => write!(f, "{}[{name}]", table.text),
            _ => write!(f, "{name}"),
        }?;
        self.width.iter().try_for_each(|width| write!(f, ":{width}"))
    }
}

impl fmt::Display for Item<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Item::Field(field) => field.fmt(f),
            Item::Repeated(items, times) => write!(f, "({})*{times}", items.iter().format(" ")),
            Item::Ordered(word, items) => {
                write!(f, "{}({})", word.text.to_lowercase(), items.iter().format(" "))
            }
        }
    }
}
