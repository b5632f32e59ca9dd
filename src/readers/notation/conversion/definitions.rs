//! What follows the outputs: `, y = (a + t[b] + k) >> 1, k = u8, t = [0, 1, 4, 9]`.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::fields::{MINUS, whole_number};
use super::tables;
use super::width::Width;
use crate::readers::notation::formula::{self, Expression};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, refuse};
use crate::shuffle::formula::{Argument, External, FieldType, Formula, Range, Table};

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
    /// A table of real numbers.
    Reals(Arc<[f64]>),
    External(Arc<External>),
}

impl Meaning<'_> {
    /// How many it has, if it is a table.
    pub fn entries(&self) -> Option<usize> {
        match self {
            Meaning::Table(table) => Some(table.count()),
            Meaning::Reals(entries) => Some(entries.len()),
            _ => None,
        }
    }

    /// The others have names of their own, which fields may share.
    pub fn is_a_value(&self) -> bool {
        matches!(self, Meaning::Formula(_) | Meaning::Argument(_))
    }
}

#[derive(Default)]
pub struct Definitions<'a, 'b> {
    pub all: Vec<Definition<'a, 'b>>,
    pub arguments: Vec<Argument>,
    pub externals: Vec<External>,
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

/// `whole` is all the text.
pub fn read<'a, 'b>(
    written: &[Written<'a, 'b>],
    whole: &[Token],
    vector_bytes: usize,
) -> Reading<Definitions<'a, 'b>> {
    if let Some((name, _)) = written.get(MAX_DEFINITIONS) {
        refuse!(name.at, "{} is past the limit of {MAX_DEFINITIONS} definitions", name.shown());
    }
    let left = whole.split(Token::is_arrow).next().unwrap_or_default();
    let fields = left
        .iter()
        .enumerate()
        .filter(|&(at, _)| at == 0 || !left[at - 1].is(":"))
        .map(|own| own.1);
    let names = fields
        .filter(|own| own.is_word())
        .chain(written.iter().map(|own| &own.0))
        .map(|name| name.text)
        .collect_vec();
    let indexed = whole
        .iter()
        .tuple_windows()
        .filter(|(_, open)| open.is("["))
        .map(|own: (&Token, _)| own.0)
        .collect_vec();
    let Definitions { all: mut definitions, mut arguments, mut externals } = Definitions::default();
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
            tables::read(&name, tokens)?
        } else if tokens[0].is("extern") && !names.contains(&tokens[0].text) {
            Meaning::External(Arc::new(external(&name, tokens, &mut externals)?))
        } else if let [only] | [only, _, _, _] = tokens
            && field_type(only).is_some()
            && !names.contains(&only.text)
        {
            refuse!(
                only.at,
                "an argument is a whole number; for a float, pass its bits as `u16` or `u32` to a function of yours"
            );
        } else {
            Meaning::Formula(formula::of_fields(tokens, &mut operations_left)?)
        };
        definitions.push(Definition { name, tokens, meaning });
    }
    Ok(Definitions { all: definitions, arguments, externals })
}

fn field_type(name: &Token) -> Option<FieldType> {
    Width::read(name.text)?.field_type()
}

/// `extern f16(i16, f16)`
fn external(name: &Token, tokens: &[Token], all: &mut Vec<External>) -> Reading<External> {
    let types = match tokens {
        [_, result, open, parameters @ .., close] if open.is("(") && close.is(")") => {
            field_type(result)
                .zip(parameters.iter().filter(|token| !token.is(",")).map(field_type).collect())
        }
        _ => None,
    };
    let Some((result, parameters)) = types else {
        refuse!(
            tokens[0].at,
            "a function of yours has types for its result and its operands, as in `extern f16(i16, f16)`"
        );
    };
    crate::names::check(name.text, |_| false).or_else(|error| refuse!(name.at, "{error}"))?;
    External::declare(all, name.text, result, parameters)
        .or_else(|cause| refuse!(name.at, "the function {} {cause}", name.shown()))
}

/// `u8`, `i16[256]` or `1..=16`: the range, and how many entries have it.
fn argument(tokens: &[Token]) -> Option<(Range, Option<usize>)> {
    let of_type =
        |name: &Token| field_type(name).filter(|own| own.format.is_none()).map(FieldType::range);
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
        // The text goes into comments, so it is put on one line.
        for (at, token) in self.tokens.iter().enumerate() {
            let gap = if at == 0 || !self.tokens[at - 1].touches(token) { " " } else { "" };
            write!(f, "{gap}{}", token.text)?;
        }
        Ok(())
    }
}
