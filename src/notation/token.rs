//! The tokeniser. It drops white space, comments and quotes.

use super::{Reading, Value, refuse};
use crate::error::quoted;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the whole text.
    pub at: usize,
    pub starts_line: bool,
}

const OPERATORS: [&str; 15] =
    ["...", "..=", "..", "->", "::", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "**", "//"];

/// They look like comments, and would hide the rest of their row.
const SPREADSHEET_ERRORS: [&str; 8] =
    ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];

impl Token<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_one_of(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
    }

    pub fn touches(&self, next: &Token) -> bool {
        self.at + self.text.len() == next.at
    }

    pub fn shown(&self) -> String {
        quoted(self.text)
    }

    /// What it means, if it is a word for zero or don't-care.
    pub fn special(&self) -> Option<Value> {
        const ANY: [&str; 13] = [
            "u",
            "_",
            "x",
            "?",
            "undef",
            "undefined",
            "poison",
            "none",
            "null",
            "any",
            "dc",
            "dontcare",
            "dont_care",
        ];
        let zero = self.is_one_of(&["z", "zero"]).then_some(Value::Zero);
        zero.or(self.is_one_of(&ANY).then_some(Value::Any))
    }

    /// Its value as an integer literal of C, Rust or Python; `None` if it is not one.
    pub fn integer(&self) -> Reading<Option<i64>> {
        const SUFFIXES: [&str; 16] = [
            "", "u", "l", "ul", "ll", "ull", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64",
            "usize", "isize",
        ];
        let (radix, rest) = match self.text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &self.text[2..]),
            [b'0', b'o', ..] => (8, &self.text[2..]),
            [b'0', b'b' | b'B', ..] => (2, &self.text[2..]),
            _ => (10, self.text),
        };
        // numpy.savetxt writes 5 as 5.000000000000000000e+00.
        if radix == 10
            && self.is_number()
            && self.text.contains(['e', 'E'])
            && let Ok(number) = self.text.parse::<f64>()
        {
            return Ok((number.fract() == 0.0 && number < 1e15).then_some(number as i64));
        }
        let (digits, suffix) = rest
            .split_at(rest.find(|c: char| !c.is_digit(radix) && c != '_').unwrap_or(rest.len()));
        // numpy and spreadsheets print whole numbers as 5. and 5.0; 5.000 may be five thousand.
        let whole = radix == 10 && matches!(suffix, "." | ".0" | ".00");
        if !self.is_number()
            || digits.is_empty()
            || !whole && !SUFFIXES.iter().any(|known| known.eq_ignore_ascii_case(suffix))
        {
            return Ok(None);
        }
        let mut digit_values = digits.chars().filter_map(|c| c.to_digit(radix));
        let Some(value) = digit_values
            .try_fold(0i64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into()))
        else {
            refuse!(self.at, "{} is past the limit of 64-bit numbers", self.shown());
        };
        if radix == 10 && digits.starts_with('0') && value > 9 {
            refuse!(
                self.at,
                "{} has a leading zero, so it may be octal or part of a larger number; write {value}",
                self.shown()
            );
        }
        Ok(Some(value))
    }
}

pub fn tokens(text: &str) -> Reading<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut at, mut starts_line, mut in_formula) = (0, true, false);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let line = || &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
        let follows_operand = || {
            !starts_line
                && tokens
                    .last()
                    .is_some_and(|last| last.is_word() || last.is_number() || last.is(")"))
        };
        if starts_line && rest.starts_with("```") {
            at += line().len();
        } else if let Some(error) =
            SPREADSHEET_ERRORS.iter().find(|error| rest.starts_with(**error))
        {
            refuse!(at, "`{error}` is a spreadsheet's error, not a lane or a comment");
        } else if first.is_whitespace() || "\"'`“”‘’\u{feff}\u{200b}\u{1a}\\".contains(first)
        {
            starts_line |= matches!(first, '\n' | '\r');
            at += first.len_utf8();
        } else if first == '#'
            || rest.starts_with("//") && !(follows_operand() && is_division(line(), in_formula))
        {
            at += line().len();
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let Some(end) = comment.find("*/") else { refuse!(at, "this comment is never closed") };
            at += end + 4;
        } else {
            let token = Token { text: &rest[..length(rest, first)], at, starts_line };
            in_formula |= token.is("for");
            (at, starts_line) = (at + token.text.len(), false);
            tokens.push(token);
        }
    }
    Ok(tokens)
}

/// `//` is Python's division, not a comment, where a formula goes on after it.
fn is_division(line: &str, in_formula: bool) -> bool {
    const NEAR: usize = 4096;
    let after = line[2..line.floor_char_boundary(NEAR)].trim_start();
    let has_loop = after.contains(" for ") && (after.contains("..") || after.contains("range("));
    has_loop || in_formula && after.starts_with(|c: char| c.is_ascii_digit() || c == '(')
}

fn length(rest: &str, first: char) -> usize {
    if !first.is_alphanumeric() && first != '_' {
        return OPERATORS
            .iter()
            .find(|operator| rest.starts_with(**operator))
            .map_or(first.len_utf8(), |operator| operator.len());
    }
    // A word keeps its dots, as in `vector.shuffle` and `1.5`, but not the two of a range; and a
    // number keeps the sign of its exponent.
    let has_exponent = |start: &str| {
        start
            .strip_suffix(['e', 'E'])
            .is_some_and(|mantissa| first.is_ascii_digit() && mantissa.parse::<f64>().is_ok())
    };
    let continues = |&(at, c): &(usize, char)| match c {
        '.' => !rest[at..].starts_with(".."),
        '+' | '-' => has_exponent(&rest[..at]),
        _ => c.is_alphanumeric() || c == '_',
    };
    rest.char_indices().find(|next| !continues(next)).map_or(rest.len(), |(at, _)| at)
}
