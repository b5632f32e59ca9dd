//! Tokens grouped by their brackets.

use super::token::Token;
use super::{MAX_NESTING, Reading, refuse};

const BRACKETS: [(&str, &str); 4] = [("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")];

/// A token; or an opening bracket, with what it encloses.
pub struct Node<'a> {
    pub token: Token<'a>,
    pub inside: Option<Vec<Node<'a>>>,
}

impl<'a> Node<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.token.is(text)
    }

    /// What it encloses, if it is this kind of bracket.
    pub fn within(&self, bracket: &str) -> Option<&[Node<'a>]> {
        self.inside.as_deref().filter(|_| self.is(bracket))
    }
}

pub fn nodes<'a>(tokens: &[Token<'a>]) -> Reading<Vec<Node<'a>>> {
    let (mut nodes, mut open): (Vec<Node>, Vec<(Token, Vec<Node>)>) = (Vec::new(), Vec::new());
    // `>>` closes two brackets of a C++ or Rust type.
    let single = |&token: &Token<'a>| {
        let (text, count) = if token.is(">>") { (">", 2) } else { (token.text, 1) };
        std::iter::repeat_n(Token { text, ..token }, count)
    };
    for token in tokens.iter().flat_map(single) {
        if BRACKETS.iter().any(|bracket| bracket.0 == token.text) {
            if open.len() == MAX_NESTING {
                refuse!(token.at, "brackets nest past the limit of {MAX_NESTING}");
            }
            open.push((token, std::mem::take(&mut nodes)));
        } else if let Some(bracket) = BRACKETS.iter().find(|bracket| bracket.1 == token.text) {
            let Some((opening, outer)) =
                open.pop().filter(|(opening, _)| opening.text == bracket.0)
            else {
                refuse!(token.at, "{} closes no `{}`", token.shown(), bracket.0);
            };
            let inside = std::mem::replace(&mut nodes, outer);
            nodes.push(Node { token: opening, inside: Some(inside) });
        } else {
            nodes.push(Node { token, inside: None });
        }
    }
    match open.last() {
        Some((opening, _)) => {
            refuse!(opening.at, "this {} is never closed; is the mask cut short?", opening.shown())
        }
        None => Ok(nodes),
    }
}
