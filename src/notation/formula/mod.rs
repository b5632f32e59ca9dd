//! Comprehensions, outer loop first: `3*i + c for c in 0..3 for i in 0..128`.

mod evaluate;
mod parse;

use super::token::Token;
use super::{Entry, Reading, Value, refuse};
use crate::mask::Layout;

const MAX_TOKENS: usize = 1000;

/// An expression, and the byte of the text that an error in it points at.
struct Expression<'a> {
    at: usize,
    form: Form<'a>,
}

enum Form<'a> {
    Constant(Value),
    /// The variable of the loop with this number.
    Variable(usize),
    Unary(&'a str, Box<Expression<'a>>),
    Binary(evaluate::Operator, Box<[Expression<'a>; 2]>),
    /// The condition, then the value if it holds, then the value if not.
    Choice(Box<[Expression<'a>; 3]>),
}

enum Clause<'a> {
    /// The start, the end and the step.
    Loop([Expression<'a>; 3]),
    Filter(Expression<'a>),
}

struct Formula<'a> {
    lane: Expression<'a>,
    clauses: Vec<Clause<'a>>,
}

pub fn read(mut tokens: &[Token], layout: Layout) -> Reading<Vec<Entry>> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(first_too_many.at, "the formula is past the limit of {MAX_TOKENS} words and signs");
    }
    // As Python has it: `mask = [... for ...]`.
    if let [name, equals, value @ ..] = tokens
        && name.is_word()
        && equals.is("=")
    {
        tokens = value;
    }
    if let [open, inside @ .., close] = tokens
        && open.is("[")
        && close.is("]")
    {
        tokens = inside;
    }
    evaluate::lanes(&parse::formula(tokens)?, layout)
}
