//! `#` and `//` start comments, but not always: telling which is the job of this file.

use itertools::Itertools;

use super::token::Token;
use super::{Reading, Slips, refuse};
use crate::error::quoted;

/// They look like comments, and would hide the rest of their row.
const SPREADSHEET_ERRORS: [&str; 8] =
    ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];

const INFIX_WORDS: [&str; 7] = ["if", "else", "for", "in", "and", "or", "not"];
const OPERAND_WORDS: [&str; 9] =
    ["range", "min", "max", "abs", "clamp", "round", "reversed", "u", "z"];

pub enum Hash {
    Comment,
    /// `#define`, which has this many bytes.
    Define(usize),
    /// A line that may be some other directive of the C preprocessor.
    Directive,
}

/// What `line` is, which starts with `#` at byte `at`.
pub fn hash(line: &str, starts_line: bool, at: usize, slips: &mut Slips) -> Reading<Hash> {
    if let Some(error) = SPREADSHEET_ERRORS.iter().find(|error| line.starts_with(**error)) {
        refuse!(at, "`{error}` is a spreadsheet's error, not a lane or a comment");
    }
    let number = line.trim_start_matches('#').trim_start_matches('-');
    if number.starts_with(|c: char| c.is_ascii_digit()) && !has_prose(number) {
        let word = line.split([',', ';', ' ']).next().unwrap_or(line);
        if !starts_line {
            refuse!(
                at,
                "{} may be a number or a comment; drop the # or put a space after it",
                quoted(word)
            );
        } else if word == line.trim_end_matches([',', ';', ' ']) {
            slips.note(at, "this line is read as a comment, not as a number");
        }
    }
    Ok(match line.strip_prefix("#define") {
        _ if !starts_line => Hash::Comment,
        Some(rest) if rest.starts_with([' ', '\t']) => Hash::Define(line.len() - rest.len()),
        _ => Hash::Directive,
    })
}

/// Whether a comment starts as a colour is written: `#FF`.
pub fn is_hexadecimal(comment: &str) -> bool {
    let word = comment[1..].split(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    matches!(word.len(), 2 | 4 | 6 | 8) && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn has_prose(text: &str) -> bool {
    words(text).any(|word| !Token::starting(word, 0).is_lane())
}

/// The `i` of each `for i in`, as many as a formula can have.
pub fn loop_variables(text: &str) -> Vec<&str> {
    const MOST: usize = 256;
    if !text.contains(['f', 'F']) {
        return Vec::new();
    }
    let loops = words(text).tuple_windows().filter(|(before, _, after)| {
        before.eq_ignore_ascii_case("for") && after.eq_ignore_ascii_case("in")
    });
    loops.map(|(_, variable, _)| variable).unique().take(MOST).collect()
}

/// The words before the first `=` and just before each other, if a `//` comes after that.
pub fn names_in_formulas(text: &str) -> Vec<&str> {
    let Some((fields, definitions)) = text.split_once('=').filter(|own| own.1.contains("//"))
    else {
        return Vec::new();
    };
    let defined = definitions.split('=').filter_map(|before| words(before).last());
    words(fields).chain(defined.take(definitions.matches('=').count())).unique().collect()
}

/// Whether the `//` at byte `at` divides, in a formula that has these `names`.
pub fn divides_in_a_definition(text: &str, at: usize, names: &[&str], slips: &mut Slips) -> bool {
    let line = text[at..].lines().next().unwrap_or("");
    let end = line.find([',', ';', ')', ']']).unwrap_or(line.len());
    let divides = is_division(&text[..at + end], at, names, &mut Slips::default());
    if !divides && line[2..].trim_start().starts_with(|c: char| c.is_ascii_digit()) {
        slips.note(at, "this `//` starts a comment; to divide, write `/`");
    }
    divides
}

/// Whether the formula goes on after the `//` at byte `at`: operands and operators take turns to the
/// end of the line, and each word is known.
///
/// `i // 2` and `i // n == 1` divide; `i // 2 lanes` and `i // the row` do not.
pub fn is_division(text: &str, at: usize, variables: &[&str], slips: &mut Slips) -> bool {
    let (mut next, mut wants_operand, mut has_unknown_word) = (at + 2, true, false);
    loop {
        let rest = text[next..].trim_start_matches([' ', '\t']);
        if rest.is_empty() || ["\n", "\r", "#", "//", "/*"].iter().any(|end| rest.starts_with(end))
        {
            break;
        }
        let token = Token::starting(text, text.len() - rest.len());
        let (is_first, is_infix) = (next == at + 2, token.is_one_of(&INFIX_WORDS));
        let is_operand = token.is_number() || token.is_word() && !is_infix;
        let is_prefix = token.nesting() > 0 || token.is_sign() || token.is("~");
        if is_operand && !wants_operand || is_first && !is_operand && !is_prefix {
            return false;
        }
        // A loop follows, so an unknown word is for the parser to name.
        if token.is("for") && variables.contains(&words(&rest[3..]).next().unwrap_or("")) {
            return true;
        }
        has_unknown_word |= token.is_word()
            && !is_infix
            && !token.is_one_of(&OPERAND_WORDS)
            && !variables.contains(&token.text);
        (next, wants_operand) = (token.at + token.text.len(), !is_operand && token.nesting() >= 0);
    }
    if has_unknown_word && !wants_operand {
        slips.note(at, "this `//` starts a comment, since what follows is no loop variable");
    }
    next > at + 2 && !has_unknown_word
}
