//! What follows the outputs: `, y = (a + t[b] + k) >> 1, k = u8, t = [0, 1, 4, 9]`.

use std::fmt;

use itertools::Itertools;

use super::fields::{MINUS, whole_number};
use super::tables;
use super::width::{Kind, Width};
use crate::readers::notation::formula::{self, Expression};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, refuse};
use crate::shuffle::formula::{Argument, Formula, Range, Table};

const MAX_DEFINITIONS: usize = 1024;

pub struct Definition<'a, 'b> {
    pub name: Token<'a>,
    tokens: &'b [Token<'a>],
    pub meaning: Meaning<'a>,
}

pub enum Meaning<'a> {
    Formula(Expression<'a>),
    Argument(Argument),
    Table(Table),
}

/// A name, and the tokens after its `=`.
type Written<'a, 'b> = (Token<'a>, &'b [Token<'a>]);

/// The tokens before the definitions, and those.
pub fn split_off<'a, 'b>(tokens: &'b [Token<'a>]) -> (&'b [Token<'a>], Vec<Written<'a, 'b>>) {
    let starts = tokens
        .iter()
        .positions(|token| token.is("="))
        .filter_map(|at| at.checked_sub(1))
        .collect_vec();
    let written = |(start, end): (usize, usize)| {
        let mut body = &tokens[(start + 2).min(end)..end];
        while let [rest @ .., last] = body
            && last.is_separator()
        {
            body = rest;
        }
        (tokens[start], body)
    };
    let definitions =
        starts.iter().copied().chain([tokens.len()]).tuple_windows().map(written).collect();
    (&tokens[..starts.first().copied().unwrap_or(tokens.len())], definitions)
}

/// Whether some definition is more than a size or a list.
pub fn has_formulas(tokens: &[Token]) -> bool {
    let (before, definitions) = split_off(tokens);
    let is_more =
        |token: &Token| token.is_word() && !token.is("any") || token.is_one_of(&["..", "..="]);
    before.iter().any(Token::is_arrow)
        && definitions.iter().any(|(_, body)| body.iter().any(is_more))
}

/// `whole` is all the text. The arguments are returned too.
pub fn read<'a, 'b>(
    written: &[Written<'a, 'b>],
    whole: &[Token],
    vector_bytes: usize,
) -> Reading<(Vec<Definition<'a, 'b>>, Vec<Argument>)> {
    if let Some((name, _)) = written.get(MAX_DEFINITIONS) {
        refuse!(name.at, "{} is past the limit of {MAX_DEFINITIONS} definitions", name.shown());
    }
    let left = whole.split(Token::is_arrow).next().unwrap_or_default();
    let fields = left
        .iter()
        .enumerate()
        .filter(|&(at, _)| at == 0 || !left[at - 1].is(":"))
        .map(|own| own.1);
    let names = fields.chain(written.iter().map(|own| &own.0)).map(|name| name.text).collect_vec();
    let indexed = whole
        .iter()
        .tuple_windows()
        .filter(|(_, open)| open.is("["))
        .map(|own: (&Token, _)| own.0)
        .collect_vec();
    let (mut definitions, mut arguments) = (Vec::<Definition>::new(), Vec::new());
    let mut operations_left = Formula::MOST_OPERATIONS;
    for &(name, tokens) in written {
        if !name.is_word() || tokens.is_empty() {
            refuse!(
                name.at,
                "{} is no definition; those come last, as in `a b -> m, m = (a + b) >> 1` or `t=[0, 1, 4, 9]`",
                name.shown()
            );
        } else if definitions.iter().any(|earlier| earlier.name.text == name.text) {
            refuse!(name.at, "the name {} is defined twice", name.shown());
        }
        let meaning = if let Some((range, entries)) =
            argument(tokens).filter(|_| !names.contains(&tokens[0].text))
        {
            match Argument::declare(&mut arguments, name.text, range, entries, vector_bytes) {
                Ok(argument) => {
                    argument.table().map_or(Meaning::Argument(argument), Meaning::Table)
                }
                Err(cause) => refuse!(name.at, "the argument {} {cause}", name.shown()),
            }
        } else if tables::is_one(tokens, indexed.iter().any(|own| own.is(name.text))) {
            Meaning::Table(tables::read(&name, tokens)?)
        } else {
            Meaning::Formula(formula::of_fields(tokens, &mut operations_left)?)
        };
        definitions.push(Definition { name, tokens, meaning });
    }
    Ok((definitions, arguments))
}

/// `u8`, `i16[256]` or `1..=16`: the range, and how many entries have it.
fn argument(tokens: &[Token]) -> Option<(Range, Option<usize>)> {
    let of_type = |name: &Token| match Width::read(name.text)? {
        Width { kind: Kind::Unsigned, bits, .. } => Some(Range::of_bits(bits, false)),
        Width { kind: Kind::Signed | Kind::SignExtended, bits, .. } => {
            Some(Range::of_bits(bits, true))
        }
        _ => None,
    };
    let end = |tokens: &[Token]| match tokens {
        [number] => whole_number(number).ok()?.map(i128::from),
        [minus, number] if minus.is_one_of(&MINUS) => {
            whole_number(number).ok()?.map(|own| -i128::from(own))
        }
        _ => None,
    };
    match tokens {
        [name] => Some((of_type(name)?, None)),
        [name, open, count, close] if open.is("[") && close.is("]") => {
            let count = end(&[*count])?.try_into().unwrap_or(usize::MAX);
            Some((of_type(name)?, Some(count)))
        }
        _ => {
            let dots = tokens.iter().position(|token| token.is_one_of(&["..", "..="]))?;
            let (low, past) = (end(&tokens[..dots])?, end(&tokens[dots + 1..])?);
            Some((Range::new(low, past - i128::from(tokens[dots].is(".."))), None))
        }
    }
}

impl fmt::Display for Definition<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Meaning::Table(Table::Known(entries)) = &self.meaning {
            return write!(f, "{}={}", self.name.text, tables::spelled(self.tokens, entries));
        }
        write!(f, "{} =", self.name.text)?;
        // The text goes into comments, so it is put on one line, and only `//` could still start one.
        for (at, token) in self.tokens.iter().enumerate() {
            let gap = if at == 0 || !self.tokens[at - 1].touches(token) { " " } else { "" };
            write!(f, "{gap}{}", if token.is("//") { "/" } else { token.text })?;
        }
        Ok(())
    }
}
