//! Text to tokens. It drops white space, quotes and comments, and expands macros.

use super::comment::{self, Hash};
use super::macros::Macros;
use super::table::is_one_number;
use super::token::Token;
use super::{Problem, Reading, Slips, conversion, refuse};
use crate::error::quoted;

/// Fifteen for each lane of the largest mask.
pub const MAX_TOKENS: usize = 500_000;

pub const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
const INVISIBLE: [char; 3] = ['\u{feff}', '\u{200b}', '\u{1a}'];

pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Where the gap before the next token starts.
    gap: usize,
    starts_line: bool,
    open_brackets: i32,
    has_arrow: bool,
    /// Whether a square bracket has come since, as in `t[x]`.
    has_index: bool,
    /// The loop variables, if the text may be a formula.
    variables: Vec<&'a str>,
    /// The names of fields and definitions, if it may be a conversion with formulas.
    names: Vec<&'a str>,
    macros: Macros<'a>,
    /// The `#define` whose line this is, and the number of its first token.
    defining: Option<usize>,
    pub tokens: Vec<Token<'a>>,
    /// The first thing that is wrong. The scan goes on past it.
    problem: Option<Problem>,
}

pub fn scan<'a>(text: &'a str, slips: &mut Slips) -> Scanner<'a> {
    let (variables, names) = (comment::loop_variables(text), comment::names_in_formulas(text));
    if !variables.is_empty() || !names.is_empty() {
        let mut formula_slips = Slips::default();
        let as_formula = Scanner::run(text, variables, names, &mut formula_slips);
        // Otherwise the formula was only spoken of, in a comment.
        if as_formula.tokens.iter().any(|token| token.is("for"))
            || conversion::has_formulas(&as_formula.tokens)
        {
            slips.0.append(&mut formula_slips.0);
            return as_formula;
        }
    }
    Scanner::run(text, Vec::new(), Vec::new(), slips)
}

impl<'a> Scanner<'a> {
    fn run(text: &'a str, variables: Vec<&'a str>, names: Vec<&'a str>, slips: &mut Slips) -> Self {
        let mut scanner = Scanner {
            text,
            at: 0,
            gap: 0,
            starts_line: true,
            open_brackets: 0,
            has_arrow: false,
            has_index: false,
            variables,
            names,
            macros: Macros::new(text),
            defining: None,
            tokens: Vec::new(),
            problem: None,
        };
        while let Some(first) = text[scanner.at..].chars().next() {
            if let Err(problem) = scanner.advance(first, slips) {
                scanner.problem.get_or_insert(problem);
                scanner.at += scanner.line().len().max(first.len_utf8());
            }
        }
        scanner.end_line();
        scanner
    }

    /// The tokens that hold the mask.
    pub fn finish(self) -> Reading<Vec<Token<'a>>> {
        match self.problem {
            Some(problem) => Err(problem),
            None if self.tokens.is_empty() => self.macros.only_list(),
            None => Ok(self.tokens),
        }
    }

    /// The rest of the current line.
    fn line(&self) -> &'a str {
        let rest = &self.text[self.at..];
        &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())]
    }

    fn end_line(&mut self) {
        self.starts_line = true;
        if let Some(start) = self.defining.take() {
            self.macros.define(self.tokens.split_off(start));
        }
    }

    fn advance(&mut self, first: char, slips: &mut Slips) -> Reading<()> {
        let rest = &self.text[self.at..];
        self.at += match first {
            '\n' | '\r' => {
                self.end_line();
                1
            }
            '`' if self.starts_line && rest.starts_with("```") => self.line().len(),
            // Excel's hint of the separator.
            's' if self.at == 0 && rest.starts_with("sep=") && self.line().len() == 5 => 5,
            '#' => self.hash(slips)?,
            '\\' => self.backslash()?,
            '/' if rest.starts_with("//") && !self.divides(slips) => self.line().len(),
            '/' if rest.starts_with("/*") => match rest[2..].find("*/") {
                Some(inside) => inside + 4,
                None => {
                    self.problem.get_or_insert(Problem {
                        at: self.at,
                        message: "this comment is never closed".into(),
                    });
                    rest.len()
                }
            },
            _ if first.is_ascii_alphanumeric() => self.token()?,
            _ if QUOTES.contains(&first) && self.defines_a_table() => self.string(first)?,
            _ if QUOTES.contains(&first) => self.quote(first)?,
            _ if first.is_whitespace() || INVISIBLE.contains(&first) => first.len_utf8(),
            _ => self.token()?,
        };
        Ok(())
    }

    /// Takes a token, or what it is a macro for, and returns its length.
    fn token(&mut self) -> Reading<usize> {
        let (starts_line, gap) = (self.starts_line, &self.text[self.gap..self.at]);
        let token = Token { starts_line, gap, ..Token::starting(self.text, self.at) };
        if self.tokens.len() + self.macros.tokens() >= MAX_TOKENS {
            refuse!(self.at, "the text is past the limit of {MAX_TOKENS} words and signs");
        }
        let names_a_macro = self.defining == Some(self.tokens.len());
        match self.macros.body(token.text).filter(|_| !names_a_macro) {
            Some([first, rest @ ..]) => {
                self.tokens.push(Token { starts_line, gap, ..*first });
                self.tokens.extend(rest);
            }
            Some([]) => {}
            None => self.tokens.push(token),
        }
        self.open_brackets += token.nesting();
        self.has_arrow |= token.is_arrow();
        self.has_index |= self.has_arrow && token.is("[");
        (self.gap, self.starts_line) = (self.at + token.text.len(), false);
        Ok(token.text.len())
    }

    fn defines_a_table(&self) -> bool {
        self.tokens.last().is_some_and(|last| last.is("="))
            && (self.has_index || self.has_arrow && self.text[self.at..].contains('['))
    }

    /// Takes a string, with its quotes, as one token, and returns its length.
    fn string(&mut self, open: char) -> Reading<usize> {
        let close = match open {
            '“' => '”',
            '‘' => '’',
            _ => open,
        };
        let (line, mut is_escaped) = (self.line(), false);
        let closes = |&(_, c): &(usize, char)| {
            let was_escaped = std::mem::replace(&mut is_escaped, false);
            is_escaped = c == '\\' && !was_escaped;
            c == close && !was_escaped
        };
        let Some((last, _)) = line.char_indices().skip(1).find(closes) else {
            refuse!(self.at, "this string is not closed on its line");
        };
        let (text, gap) = (&line[..last + close.len_utf8()], &self.text[self.gap..self.at]);
        self.tokens.push(Token { text, at: self.at, starts_line: self.starts_line, gap });
        (self.gap, self.starts_line) = (self.at + text.len(), false);
        Ok(text.len())
    }

    fn hash(&mut self, slips: &mut Slips) -> Reading<usize> {
        let line = self.line();
        match comment::hash(line, self.starts_line, self.at, slips)? {
            Hash::Define(length) => {
                self.macros.check_define(&line[length..]);
                self.defining = Some(self.tokens.len());
                return Ok(length);
            }
            Hash::Directive => self.macros.directive(line, self.at, self.open_brackets > 0)?,
            Hash::Comment if self.has_arrow && comment::is_hexadecimal(line) => {
                slips.note(self.at, "this is read as a comment; write a constant as in `0xff`");
            }
            Hash::Comment => {}
        }
        Ok(line.len())
    }

    fn divides(&self, slips: &mut Slips) -> bool {
        let ends_operand = |last: &Token| last.is_word() || last.is_lane() || last.nesting() < 0;
        if !self.tokens.last().is_some_and(ends_operand)
            || self.starts_line && self.open_brackets == 0
        {
            return false;
        }
        let equals = self.tokens.iter().rposition(|token| token.is("=")).filter(|_| self.has_arrow);
        match equals.map(|at| &self.tokens[at + 1..]) {
            Some(body) if !self.names.is_empty() && !is_one_list(body) => {
                comment::divides_in_a_definition(self.text, self.at, &self.names, slips)
            }
            Some(_) if self.open_brackets == 0 => false,
            _ => {
                !self.variables.is_empty()
                    && comment::is_division(self.text, self.at, &self.variables, slips)
            }
        }
    }

    /// A backslash may join two lines, or escape a quote.
    fn backslash(&self) -> Reading<usize> {
        let after = &self.text[self.at + 1..];
        let line_end = after.trim_start_matches([' ', '\t']);
        match ["\r\n", "\n", "\r"].into_iter().find(|end| line_end.starts_with(end)) {
            Some(end) => Ok(1 + after.len() - line_end.len() + end.len()),
            None if line_end.is_empty() || after.starts_with(QUOTES) => Ok(1),
            None => {
                refuse!(self.at, "an escaped character is no lane; print the values as numbers")
            }
        }
    }

    /// Quotes mean nothing, unless they show that a cell is empty or holds one number.
    fn quote(&mut self, quote: char) -> Reading<usize> {
        let (before, after) = (&self.text[..self.at], &self.text[self.at + quote.len_utf8()..]);
        let is_digit = |c: char| c.is_ascii_digit();
        if before.ends_with(is_digit) && after.starts_with(is_digit) {
            refuse!(self.at, "this quote may separate thousands; write the number without it");
        }
        let opens =
            before.chars().next_back().is_none_or(|c| c.is_whitespace() || ",;[(".contains(c));
        let Some((cell, after)) = after.split_once(quote).filter(|_| opens) else {
            return Ok(quote.len_utf8());
        };
        let lanes_follow = || after.contains(char::is_alphanumeric);
        if cell.is_empty() && !after.starts_with(quote) && quote != '`' && lanes_follow() {
            // It is harmless in a row of empty cells, or in a column of them at the right.
            let row = self.line().trim_matches(|c: char| c == quote || c.is_whitespace());
            let is_in_a_column = self.starts_line && self.tokens.last().is_none_or(Token::is_lane);
            if row.is_empty() && is_in_a_column || row.contains(char::is_alphanumeric) {
                refuse!(self.at, "this cell is empty; write u for a lane that does not matter");
            }
        }
        if is_one_number(cell) && (!self.tokens.is_empty() || lanes_follow()) {
            refuse!(
                self.at,
                "{} may be one number or several lanes; write whole numbers without separators",
                quoted(cell)
            );
        }
        Ok(quote.len_utf8())
    }
}

/// Whether `tokens` are a list, or the start of one, and no more.
fn is_one_list(tokens: &[Token]) -> bool {
    let mut depths = tokens[..tokens.len() - 1].iter().scan(0, |depth, token| {
        *depth += token.nesting();
        Some(*depth)
    });
    tokens[0].is_one_of(&["[", "{"]) && depths.all(|depth| depth > 0)
}
