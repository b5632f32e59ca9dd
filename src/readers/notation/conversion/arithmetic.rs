//! Arithmetic among the fields. All but `x-8`, `~x` and `t[x]` is refused there, since it would be read as more fields.

use itertools::Itertools;

use super::fields::MINUS;
use crate::readers::notation::table::has_thousands;
use crate::readers::notation::token::Token;
use crate::readers::notation::{Problem, Reading, Slips};

const OPERATORS: [&str; 7] = ["/", "%", "&", "^", "<<", ">>", "**"];
const FUNCTIONS: [&str; 10] =
    ["abs", "avg", "clamp", "clip", "max", "min", "round", "sat", "saturate", "sum"];

/// A minus that touches its number and nothing else starts a constant: `x -8`, but not `x-8` or `x - 8`.
pub fn is_an_offset(before: &Token, sign: &Token, after: &Token) -> bool {
    let starts_a_constant = sign.is_one_of(&MINUS) && sign.touches(after) && !before.touches(sign);
    sign.is_sign() && after.is_number() && !starts_a_constant
}

pub fn refusal(at: usize, what: &str) -> Problem {
    let message = format!(
        "{what} is arithmetic. Among the fields only `x-8`, `~x` and `t[x]` may stand; for more, name the \
         result and define it last, as in `a b -> m, m = (a + b) >> 1`"
    );
    Problem { at, message }
}

pub fn inspect(tokens: &[Token], slips: &mut Slips) -> Reading<()> {
    let left = tokens.split(Token::is_arrow).next().unwrap_or_default();
    for (at, (before, token, after)) in tokens.iter().tuple_windows().enumerate() {
        let ends_a_field = before.is_word() || before.is_number() || before.nesting() < 0;
        let is_a_plain_name = before.is_word()
            && !before.is("_")
            && !tokens[..at].last().is_some_and(|earlier| earlier.is_one_of(&[":", "~"]));
        let is_refused = match is_an_offset(before, token, after) {
            true => (ends_a_field || token.is("+")) && !is_a_plain_name,
            false => token.is_sign() && ends_a_field && !after.is_number(),
        };
        let multiplies = token.is_one_of(&["*", "×"]) && !after.is_number();
        let inverts_more = token.is("~")
            && (!after.is_word() || tokens.get(at + 3).is_some_and(|next| next.is("[")));
        let calls = token.is_one_of(&FUNCTIONS)
            && after.is("(")
            && !left.iter().any(|name| name.is(token.text));
        if is_refused || multiplies || inverts_more || calls || token.is_one_of(&OPERATORS) {
            return Err(refusal(token.at, &format!("this {}", token.shown())));
        }
        let has_a_width = tokens.get(at + 3).is_some_and(|next| next.is(":"));
        if is_a_plain_name && token.is_sign() && !is_an_offset(before, token, after) && !has_a_width
        {
            let (name, number) = (before.text, after.text);
            let advice =
                format!("to subtract, write `{name}-{number}`; for a constant, `-{number}:8`");
            slips.note(token.at, &format!("`-{number}` is read as a field of its own; {advice}"));
        }
        let joins_numbers = before.is_number() && before.touches(token) && token.touches(after);
        if token.is(",")
            && joins_numbers
            && has_thousands(&format!("{},{}", before.text, after.text))
        {
            slips.note(
                token.at,
                "this comma starts another array; write a number without separators",
            );
        }
    }
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.is_number()) {
        let digits = token.text.strip_prefix("0x").or(token.text.strip_prefix("0X")).unwrap_or("");
        let has_width =
            tokens[at + 1..].iter().find(|next| !next.is(")")).is_some_and(|next| next.is(":"));
        let is_added = matches!(&tokens[..at], [.., name, sign] if name.is_word() && is_an_offset(name, sign, token));
        if digits.len() > 2 && digits.starts_with('0') && !has_width && !is_added {
            let (shown, bits) = (token.shown(), 4 * digits.len());
            slips.note(
                token.at,
                &format!("{shown} is read as 8 bits; for more, write `:{bits}` after it"),
            );
        }
    }
    Ok(())
}
