//! Tokens of textual LLVM IR. Only as much is understood as rewriting safely needs.

use std::borrow::Cow;

/// A local value. `%0` and `%"0"` are two values; `%a`, `%"a"` and `%"\61"` are one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Numbered(u64),
    Named(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    /// As it is written after `%`, or before the colon of a label.
    pub fn spelled(name: &'a str) -> Self {
        match (name.strip_prefix('"'), name.parse()) {
            (Some(quoted), _) => Name::Named(unescaped(quoted.trim_end_matches('"'))),
            (None, Ok(number)) => Name::Numbered(number),
            (None, Err(_)) => Name::Named(name.as_bytes().into()),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the module.
    pub at: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// The local value that it names.
    pub fn local(&self) -> Option<Name<'a>> {
        self.text.strip_prefix('%').map(Name::spelled)
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" | "<" => 1,
            ")" | "]" | "}" | ">" => -1,
            _ => 0,
        }
    }
}

/// The bytes of a string, in which `\61` is a byte in hexadecimal and `\\` a backslash.
fn unescaped(string: &str) -> Cow<'_, [u8]> {
    if !string.contains('\\') {
        return string.as_bytes().into();
    }
    let digit = |at: usize| char::from(*string.as_bytes().get(at)?).to_digit(16);
    let (mut bytes, mut at) = (Vec::new(), 0);
    while let Some(rest @ [first, ..]) = string.as_bytes().get(at..) {
        let (byte, length) = match (rest, digit(at + 1), digit(at + 2)) {
            ([b'\\', b'\\', ..], ..) => (b'\\', 2),
            ([b'\\', ..], Some(high), Some(low)) => ((16 * high + low) as u8, 3),
            _ => (*first, 1),
        };
        bytes.push(byte);
        at += length;
    }
    bytes.into()
}

/// Every token outside comments. A string, with any sigil before it, is one token.
pub fn tokens(module: &str, start: usize) -> impl Iterator<Item = Token<'_>> {
    let mut at = start;
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_.$-+".contains(c);
    std::iter::from_fn(move || {
        let mut rest = module[at..].trim_start();
        while rest.starts_with(';') || rest.starts_with("/*") {
            let comment_and_after = match rest.strip_prefix("/*") {
                Some(block) => block.split_once("*/"),
                None => rest.split_once(['\n', '\r']),
            };
            rest = comment_and_after.map_or("", |(_, after)| after).trim_start();
        }
        let first = rest.chars().next()?;
        let sigil = usize::from("%@!#".contains(first));
        let length = match rest[sigil..].strip_prefix('"') {
            Some(string) => string.find('"').map_or(rest.len(), |close| sigil + close + 2),
            None => (sigil + rest[sigil..].find(|c| !in_word(c)).unwrap_or(rest.len() - sigil))
                .max(first.len_utf8()),
        };
        let token = Token { text: &rest[..length], at: module.len() - rest.len() };
        at = token.end();
        Some(token)
    })
}

/// How many tokens the bracket that starts `tokens` spans, with the one that closes it.
pub fn bracketed<'a: 'b, 'b>(tokens: impl IntoIterator<Item = &'b Token<'a>>) -> Option<usize> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    tokens.into_iter().position(closes).map(|last| last + 1)
}
