//! The tables at the end of a conversion: `, t=[0, 1, 4, 9], digits="0123456789abcdef"`.

use std::fmt;

use itertools::Itertools;

use super::fields::{MINUS, whole_number};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, refuse};

const MAX_TABLES: usize = 256;

pub struct Table<'a> {
    pub name: Token<'a>,
    pub entries: Vec<i128>,
    /// With its quotes, if it was given as one.
    string: Option<&'a str>,
}

/// The tokens before the tables, and those.
pub fn split_off<'a, 'b>(tokens: &'b [Token<'a>]) -> Reading<(&'b [Token<'a>], Vec<Table<'a>>)> {
    let first = tokens.iter().position(|token| token.is("=")).map(|at| at.saturating_sub(1));
    let (before, mut rest) = tokens.split_at(first.unwrap_or(tokens.len()));
    let mut tables: Vec<Table> = Vec::new();
    while let [name, after @ ..] = rest {
        let (entries, string, length) = match after {
            _ if name.is_separator() => {
                rest = after;
                continue;
            }
            [equals, open, list @ ..] if equals.is("=") && name.is_word() && open.nesting() > 0 => {
                let Some(close) = list.iter().position(|token| token.nesting() < 0) else {
                    refuse!(open.at, "the list of the table {} is never closed", name.shown());
                };
                (numbers(&list[..close], name)?, None, close + 3)
            }
            [equals, text, ..] if equals.is("=") && name.is_word() && text.is_string() => {
                (bytes(text, name)?, Some(text.text), 2)
            }
            _ => refuse!(
                name.at,
                "{} is no table; tables come last, as in `x:2 _:6 -> t[x], t=[0, 1, 4, 9]` or `t=\"acgt\"`",
                name.shown()
            ),
        };
        if tables.iter().any(|table| table.name.text == name.text) {
            refuse!(name.at, "the table {} is defined twice", name.shown());
        }
        if tables.len() == MAX_TABLES {
            refuse!(name.at, "the table {} is past the limit of {MAX_TABLES}", name.shown());
        }
        tables.push(Table { name: *name, entries, string });
        rest = &after[length..];
    }
    Ok((before, tables))
}

fn numbers(tokens: &[Token], table: &Token) -> Reading<Vec<i128>> {
    let (mut entries, mut tokens, mut expects_one) = (Vec::new(), tokens.iter(), true);
    while let Some(first) = tokens.next() {
        if first.is_separator() && !std::mem::replace(&mut expects_one, true) {
            continue;
        }
        let number = if first.is_sign() {
            tokens.next().filter(|next| first.touches(next) && !first.gap.is_empty() || expects_one)
        } else {
            Some(first)
        };
        let Some(value) = number.map(whole_number).transpose()?.flatten().map(i128::from) else {
            refuse!(
                first.at,
                "entry {} of the table {} is no whole number",
                entries.len(),
                table.shown()
            );
        };
        entries.push(if first.is_one_of(&MINUS) { -value } else { value });
        expects_one = false;
    }
    Ok(entries)
}

fn bytes(string: &Token, table: &Token) -> Reading<Vec<i128>> {
    let mut characters = string.text.chars();
    let (_, _, mut entries) = (characters.next(), characters.next_back(), Vec::new());
    while let Some(character) = characters.next() {
        let entry = match (character, (character == '\\').then(|| characters.next()).flatten()) {
            (_, Some('x')) => {
                let digits: String =
                    characters.by_ref().take(2).filter(char::is_ascii_hexdigit).collect();
                u8::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == 2)
            }
            (_, Some('n')) => Some(b'\n'),
            (_, Some('r')) => Some(b'\r'),
            (_, Some('t')) => Some(b'\t'),
            (_, Some(quoted @ ('\\' | '"' | '\''))) => Some(quoted as u8),
            (' '..='~', None) => Some(character as u8),
            _ => None,
        };
        let Some(entry) = entry else {
            refuse!(
                string.at,
                "entry {} of the table {} is no printable ASCII; write a byte as in `\\xe9`",
                entries.len(),
                table.shown()
            );
        };
        entries.push(entry.into());
    }
    Ok(entries)
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The text goes into comments of C and of assembly, which other characters could end.
        let is_harmless = |text: &&str| {
            text.trim_matches('"').chars().all(|c| c.is_ascii_alphanumeric() || "+-_/=".contains(c))
        };
        match self.string.filter(is_harmless) {
            Some(text) => write!(f, "{}={text}", self.name.text),
            None => write!(f, "{}=[{}]", self.name.text, self.entries.iter().format(", ")),
        }
    }
}
