//! Parses a formula by precedence climbing, with Python's order of operators.

use super::evaluate::Operator;
use super::{Clause, Expression, Form, Formula};
use crate::notation::token::Token;
use crate::notation::{MAX_NESTING, Reading, Value, refuse};

const NOT: u8 = 3;
const COMPARISON: u8 = 4;
const SIGN: u8 = 11;

fn binary(token: &Token) -> Option<(u8, Operator)> {
    use Operator::*;
    Some(match token.text.to_ascii_lowercase().as_str() {
        "or" | "||" => (1, Or),
        "and" | "&&" => (2, And),
        "==" => (COMPARISON, Equal),
        "!=" => (COMPARISON, Unequal),
        "<" => (COMPARISON, Less),
        "<=" => (COMPARISON, AtMost),
        ">" => (COMPARISON, Greater),
        ">=" => (COMPARISON, AtLeast),
        "|" => (5, BitOr),
        "^" => (6, BitXor),
        "&" => (7, BitAnd),
        "<<" => (8, ShiftLeft),
        ">>" => (8, ShiftRight),
        "+" => (9, Add),
        "-" | "−" => (9, Subtract),
        "*" => (10, Multiply),
        "/" | "//" => (10, Divide),
        "%" => (10, Remainder),
        "**" => (SIGN + 1, Power),
        _ => return None,
    })
}

struct Parser<'a, 'b> {
    rest: &'b [Token<'a>],
    /// Where the text ends.
    end: usize,
    /// The loop variables that are in scope.
    variables: Vec<&'a str>,
    depth: usize,
}

pub fn formula<'a>(tokens: &[Token<'a>]) -> Reading<Formula<'a>> {
    let first_loop = tokens.iter().position(|token| token.is("for")).unwrap_or(0);
    let end = tokens.last().map_or(0, |last| last.at + last.text.len());
    let mut parser = Parser { rest: &tokens[first_loop..], end, variables: Vec::new(), depth: 0 };
    let mut clauses = Vec::new();
    while !parser.rest.is_empty() {
        clauses.push(if parser.eat("if") {
            Clause::Filter(parser.operation(0)?)
        } else {
            parser.one_loop()?
        });
    }
    parser.rest = tokens;
    let lane = parser.expression()?;
    parser.expect("for")?;
    Ok(Formula { lane, clauses })
}

fn joined<'a>(
    at: usize,
    operator: Operator,
    left: Expression<'a>,
    right: Expression<'a>,
) -> Expression<'a> {
    Expression { at, form: Form::Binary(operator, Box::new([left, right])) }
}

impl<'a> Parser<'a, '_> {
    fn at(&self) -> usize {
        self.rest.first().map_or(self.end, |token| token.at)
    }

    fn number(&self, number: i64) -> Expression<'a> {
        Expression { at: self.at(), form: Form::Constant(Value::Number(number)) }
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest.first().is_some_and(|token| token.is(text));
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn expected<T>(&self, what: &str) -> Reading<T> {
        refuse!(
            self.at(),
            "expected {what}, found {}",
            self.rest.first().map_or("the end".into(), Token::shown)
        )
    }

    fn expect(&mut self, text: &str) -> Reading<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn one_loop(&mut self) -> Reading<Clause<'a>> {
        self.expect("for")?;
        let Some(variable) = self.rest.first().filter(|token| token.is_word()) else {
            return self.expected("a loop variable");
        };
        if self.variables.contains(&variable.text)
            || variable.is_one_of(&["in", "if", "else", "for", "and", "or", "not"])
        {
            refuse!(
                variable.at,
                "{} is already taken; give this loop another variable",
                variable.shown()
            );
        }
        self.rest = &self.rest[1..];
        self.expect("in")?;
        let at = self.at();
        let range = if self.eat("range") {
            let mut arguments = self.arguments()?.into_iter();
            match [(); 4].map(|()| arguments.next()) {
                [Some(end), None, ..] => [self.number(0), end, self.number(1)],
                [Some(start), Some(end), step, None] => {
                    [start, end, step.unwrap_or(self.number(1))]
                }
                _ => refuse!(at, "`range` takes one to three numbers"),
            }
        } else {
            let start = self.operation(0)?;
            let inclusive = self.eat("..=");
            if !inclusive {
                self.expect("..")?;
            }
            [
                start,
                joined(at, Operator::Add, self.operation(0)?, self.number(inclusive.into())),
                self.number(1),
            ]
        };
        self.variables.push(variable.text);
        Ok(Clause::Loop(range))
    }

    fn arguments(&mut self) -> Reading<Vec<Expression<'a>>> {
        self.expect("(")?;
        let mut arguments = vec![self.expression()?];
        while self.eat(",") {
            arguments.push(self.expression()?);
        }
        self.expect(")").map(|()| arguments)
    }

    fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Reading<Expression<'a>>,
    ) -> Reading<Expression<'a>> {
        if self.depth == MAX_NESTING {
            refuse!(self.at(), "the formula nests past the limit of {MAX_NESTING}");
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn expression(&mut self) -> Reading<Expression<'a>> {
        let (at, value) = (self.at(), self.operation(0)?);
        if !self.eat("if") {
            return Ok(value);
        }
        let condition = self.operation(0)?;
        self.expect("else")?;
        Ok(Expression {
            at,
            form: Form::Choice(Box::new([condition, value, self.nested(Self::expression)?])),
        })
    }

    /// An operand, with every following operator that binds tighter than `above`.
    fn operation(&mut self, above: u8) -> Reading<Expression<'a>> {
        let (mut left, mut compared) = (self.nested(Self::operand)?, false);
        while let Some((level, operator)) =
            self.rest.first().and_then(binary).filter(|&(level, _)| level > above)
        {
            let at = self.at();
            if level == COMPARISON && std::mem::replace(&mut compared, true) {
                refuse!(at, "comparisons do not chain; join them with `and`");
            }
            compared &= level == COMPARISON;
            self.rest = &self.rest[1..];
            let right = self
                .nested(|parser| parser.operation(level - u8::from(operator == Operator::Power)))?;
            left = joined(at, operator, left, right);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Reading<Expression<'a>> {
        const WHAT: &str = "a number, a loop variable, z or u";
        let Some((token, after)) = self.rest.split_first() else { return self.expected(WHAT) };
        let at = token.at;
        let variable = self.variables.iter().position(|&name| name == token.text);
        let constant =
            token.integer()?.map(Value::Number).or(token.special().filter(|_| !token.is("x")));
        let is_call = token.is_one_of(&["min", "max", "abs"]);
        let is_prefix = token.is_one_of(&["(", "-", "−", "+", "~", "!", "not"]);
        if variable.is_none() && constant.is_none() && !is_call && !is_prefix {
            return self.expected(WHAT);
        }
        self.rest = after;
        let form = match (variable, constant) {
            (Some(variable), _) => Form::Variable(variable),
            (_, Some(constant)) => Form::Constant(constant),
            _ if token.is("(") => {
                return self.expression().and_then(|inner| self.expect(")").map(|()| inner));
            }
            _ if token.is("abs") => Form::Unary("abs", Box::new(self.nested(Self::operand)?)),
            _ if token.is("not") => Form::Unary("!", Box::new(self.operation(NOT)?)),
            _ if is_prefix => Form::Unary(token.text, Box::new(self.operation(SIGN)?)),
            _ => {
                let operator = if token.is("min") { Operator::Min } else { Operator::Max };
                let extreme = self
                    .arguments()?
                    .into_iter()
                    .reduce(|left, right| joined(at, operator, left, right));
                return extreme.map_or_else(|| self.expected(WHAT), Ok);
            }
        };
        Ok(Expression { at, form })
    }
}
