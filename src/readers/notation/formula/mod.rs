//! The one grammar of formulas. A mask's is a comprehension, outer loop first: `3*i + c for c in 0..3 for i in 0..128`.
//! A field's has names instead: `(a + b + 1) >> 1`.

mod evaluate;
mod parse;
mod precedence;

use super::token::Token;
use super::{Entry, Reading, Slips, Written, refuse};
use crate::shuffle::mask::Layout;
pub use parse::of_fields;
pub use precedence::Infix;

const MAX_TOKENS: usize = 1000;

/// A lane, a number or a list; and the byte of the text that an error in it points at.
pub struct Expression<'a> {
    pub at: usize,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    Constant(Written),
    /// The variable of the loop with this number.
    Variable(usize),
    Fill(Box<Expression<'a>>),
    Unary(&'a str, Box<Expression<'a>>),
    /// These four are only for fields.
    Name(Token<'a>),
    Whole(u64),
    Real(f64),
    Call(Token<'a>, Vec<Expression<'a>>),
    Binary(Infix, Box<[Expression<'a>; 2]>),
    /// The condition, then the value if it holds, then the value if not.
    Choice(Box<[Expression<'a>; 3]>),
    /// A list, and a place in it.
    Index(Box<[Expression<'a>; 2]>),
    /// A number, and a list that may hold it.
    Member(Box<[Expression<'a>; 2]>),
    List(List<'a>),
}

pub enum List<'a> {
    Items(Vec<Expression<'a>>),
    /// The start, the end and the step.
    Range(Box<[Expression<'a>; 3]>),
    Comprehension(Box<Expression<'a>>, Vec<Clause<'a>>),
    Joined(Box<[Expression<'a>; 2]>),
    /// A list, and how often it comes.
    Repeated(Box<[Expression<'a>; 2]>),
    Reversed(Box<Expression<'a>>),
}

pub enum Clause<'a> {
    Loop(Expression<'a>),
    Filter(Expression<'a>),
}

impl Expression<'_> {
    /// 0 for a lane, 1 for a list of lanes, and more for lists of lists.
    fn nesting(&self) -> usize {
        let deepest =
            |parts: &[Expression]| parts.iter().map(Expression::nesting).max().unwrap_or(0);
        match &self.form {
            Form::Choice(parts) => deepest(&parts[1..]),
            Form::List(List::Items(items)) => 1 + deepest(items),
            Form::List(List::Range(_)) => 1,
            Form::List(List::Comprehension(item, _)) => 1 + item.nesting(),
            Form::List(List::Joined(parts) | List::Repeated(parts)) => deepest(&parts[..]),
            Form::List(List::Reversed(list)) => list.nesting(),
            _ => 0,
        }
    }
}

pub fn read(tokens: &[Token], layout: Layout, slips: &mut Slips) -> Reading<Vec<Entry>> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(first_too_many.at, "the formula is past the limit of {MAX_TOKENS} words and signs");
    }
    evaluate::lanes(&parse::formula(unwrapped(tokens))?, layout, slips)
}

/// The entries of a table that is written as a comprehension.
pub fn numbers(tokens: &[Token]) -> Reading<Vec<i128>> {
    let number = |entry: Entry| match entry.value {
        Written::Number(number) => Ok(number.into()),
        _ => refuse!(entry.at, "a table holds only numbers"),
    };
    read(tokens, Layout::new(), &mut Slips::default())?.into_iter().map(number).collect()
}

/// The formula in `mask = np.array(..., dtype=np.uint8);`, of which each part is optional.
fn unwrapped<'a, 'b>(tokens: &'b [Token<'a>]) -> &'b [Token<'a>] {
    let is_array =
        |name: &Token| matches!(name.text.rsplit('.').next(), Some("array" | "asarray" | "tensor"));
    match tokens {
        [name, equals, value @ ..] if name.is_word() && equals.is("=") => unwrapped(value),
        [value @ .., semicolon] if semicolon.is(";") => unwrapped(value),
        [name, open, inside @ .., close] if is_array(name) && open.is("(") && close.is(")") => {
            match inside {
                [list @ .., comma, key, equals, _]
                    if comma.is(",") && key.is("dtype") && equals.is("=") =>
                {
                    list
                }
                _ => inside,
            }
        }
        _ => tokens,
    }
}
