//! The entries of a table: `[0, 1, 4, 9]`, `"0123456789abcdef"` or `[i*i for i in 0..16]`.

use std::ops::Neg;
use std::sync::Arc;

use itertools::Itertools;

use super::definitions::Meaning;
use super::fields::{MINUS, whole_number};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, formula, refuse};
use crate::shuffle::formula::Table;

/// Whether `tokens` are a table's, and not a formula's, whose name `is_indexed` somewhere or not.
pub fn is_one(tokens: &[Token], is_indexed: bool) -> bool {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += token.nesting();
        depth == 0
    });
    let is_enclosed =
        tokens[0].nesting() > 0 && close.is_none_or(|close| close + 1 == tokens.len());
    let is_a_list =
        || !tokens.iter().any(Token::is_word) && tokens.iter().any(|token| token.is(","));
    tokens[0].is_string()
        || is_enclosed && (!tokens[0].is("(") || is_a_list())
        || is_indexed && tokens[0].nesting() > 0
}

pub fn read<'a>(name: &Token, tokens: &[Token]) -> Reading<Meaning<'a>> {
    if let [_, list @ .., close] = tokens
        && close.nesting() < 0
        && list.iter().any(|token| token.real().is_some())
    {
        return Ok(Meaning::Reals(counted(name, reals(list, name)?)?));
    }
    let entries = match tokens {
        [text] if text.is_string() => bytes(text, name)?,
        _ if tokens.iter().any(|token| token.is("for")) => formula::numbers(tokens)?,
        [open, list @ .., close] if open.nesting() > 0 && close.nesting() < 0 => {
            numbers(list, name)?
        }
        _ if tokens.iter().all(|token| token.nesting() >= 0) && !tokens[0].is_string() => {
            refuse!(tokens[0].at, "the list of the table {} is never closed", name.shown())
        }
        _ => refuse!(
            tokens[tokens.len() - 1].at,
            "the table {} ends before this; a definition starts with `name =`",
            name.shown()
        ),
    };
    Ok(Meaning::Table(Table::Known(counted(name, entries)?)))
}

fn counted<T>(name: &Token, entries: Vec<T>) -> Reading<Arc<[T]>> {
    if !(1..=Table::MOST_ENTRIES).contains(&entries.len()) {
        refuse!(
            name.at,
            "the table {} has {} entries; allowed are 1 to {}",
            name.shown(),
            entries.len(),
            Table::MOST_ENTRIES
        );
    }
    Ok(entries.into())
}

fn reals(tokens: &[Token], table: &Token) -> Reading<Vec<f64>> {
    let number = |token: &Token| match token.real() {
        None if token.is_one_of(&["inf", "nan"]) => Ok(token.text.parse().ok()),
        None => Ok(whole_number(token)?.map(|own| own as f64)),
        real => Ok(real),
    };
    signed(tokens, table, number)
}

fn numbers(tokens: &[Token], table: &Token) -> Reading<Vec<i128>> {
    signed(tokens, table, |token| Ok(whole_number(token)?.map(i128::from)))
}

/// Entries that `magnitude` reads, each perhaps with a sign.
fn signed<T: Neg<Output = T>>(
    tokens: &[Token],
    table: &Token,
    magnitude: impl Fn(&Token) -> Reading<Option<T>>,
) -> Reading<Vec<T>> {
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
        let Some(value) = number.map(&magnitude).transpose()?.flatten() else {
            refuse!(
                first.at,
                "entry {} of the table {} is no number",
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

/// The table that was written as `tokens`.
pub fn spelled(tokens: &[Token], entries: &[i128]) -> String {
    // The text goes into comments of C and of assembly, which other characters could end.
    let is_harmless = |text: &str| {
        text.trim_matches('"').chars().all(|c| c.is_ascii_alphanumeric() || "+-_/=".contains(c))
    };
    match tokens {
        [string] if is_harmless(string.text) => string.text.into(),
        _ => format!("[{}]", entries.iter().format(", ")),
    }
}
