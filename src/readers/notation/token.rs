//! Words, numbers and signs, and what they mean as lanes.

use super::{Reading, Written, refuse};
use crate::error::quoted;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the whole text.
    pub at: usize,
    pub starts_line: bool,
    /// The white space, quotes and comments since the token before.
    pub gap: &'a str,
}

/// As people type them, and as word processors change them. The last is Word's, from the font Wingdings.
const ARROWS: [&str; 15] =
    ["->", "-->", "=>", "==>", "–>", "—>", "−>", "→", "⟶", "⇒", "↦", "➔", "➜", "🡪", "\u{f0e0}"];

const OPERATORS: [&str; 14] =
    ["...", "..=", "..", "::", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "**", "//"];

impl<'a> Token<'a> {
    /// The token that starts at byte `at` of `text`.
    pub fn starting(text: &'a str, at: usize) -> Self {
        Token { text: &text[at..at + length(&text[at..])], at, starts_line: false, gap: "" }
    }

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

    /// Only a table is given as one; elsewhere quotes are dropped.
    pub fn is_string(&self) -> bool {
        self.text.starts_with(super::scan::QUOTES)
    }

    /// Whether it is a number, or a word for zero or don't-care.
    pub fn is_lane(&self) -> bool {
        self.is_number() || self.special().is_some()
    }

    pub fn is_separator(&self) -> bool {
        matches!(self.text, "," | ";" | "|" | "，")
    }

    pub fn is_arrow(&self) -> bool {
        ARROWS.contains(&self.text)
    }

    /// Whether it is the first of some text in quotes, or the first after it.
    pub fn is_quoted(&self) -> bool {
        self.gap.contains(super::scan::QUOTES)
    }

    pub fn is_sign(&self) -> bool {
        matches!(self.text, "-" | "−" | "+")
    }

    /// 1 for an opening round, square or curly bracket, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    pub fn touches(&self, next: &Token) -> bool {
        self.at + self.text.len() == next.at
    }

    pub fn shown(&self) -> String {
        quoted(self.text)
    }

    /// What it means, if it is a word for zero or don't-care.
    pub fn special(&self) -> Option<Written> {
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
        let zero = self.is_one_of(&["z", "zero"]).then_some(Written::Zero);
        zero.or(self.is_one_of(&ANY).then_some(Written::Any))
    }

    /// Its value, if it is a number with a point or an exponent.
    pub fn real(&self) -> Option<f64> {
        let is_one = self.is_number()
            && self.text.contains(['.', 'e', 'E'])
            && !self.text.contains(['x', 'X']);
        is_one.then(|| self.text.trim_end_matches(['f', 'F']).parse().ok()).flatten()
    }

    /// Its value as an integer literal of C, Rust or Python; `None` if it is not one.
    pub fn integer(&self) -> Reading<Option<i64>> {
        match self.unsigned()?.map(i64::try_from).transpose() {
            Ok(number) => Ok(number),
            Err(_) => refuse!(self.at, "{} is past the limit of 64-bit numbers", self.shown()),
        }
    }

    /// The same, with the top bit too.
    pub fn unsigned(&self) -> Reading<Option<u64>> {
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
            return Ok((number.fract() == 0.0 && number < 1e15).then_some(number as u64));
        }
        let (digits, suffix) = rest
            .split_at(rest.find(|c: char| !c.is_digit(radix) && c != '_').unwrap_or(rest.len()));
        // numpy and spreadsheets print whole numbers as 5. and 5.0; 5.000 may be five thousand.
        let is_zeros = |fraction: &str| fraction.bytes().all(|digit| digit == b'0');
        let whole =
            radix == 10 && suffix != ".000" && suffix.strip_prefix('.').is_some_and(is_zeros);
        if !self.is_number()
            || digits.is_empty()
            || !whole && !SUFFIXES.iter().any(|known| known.eq_ignore_ascii_case(suffix))
        {
            return Ok(None);
        }
        let mut digit_values = digits.chars().filter_map(|c| c.to_digit(radix));
        let Some(value) = digit_values
            .try_fold(0u64, |sum, digit| sum.checked_mul(radix.into())?.checked_add(digit.into()))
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

/// The tokens of each line that has any.
pub fn lines<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> + Clone {
    tokens.chunk_by(|_, next| !next.starts_line)
}

fn length(rest: &str) -> usize {
    let first = rest.chars().next().unwrap_or(' ');
    if !first.is_alphanumeric() && first != '_' {
        return ARROWS
            .iter()
            .chain(&OPERATORS)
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
