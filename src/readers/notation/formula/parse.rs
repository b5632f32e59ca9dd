//! Parses a formula by precedence climbing.

use super::operator::{COMPARISON, NOT, Operator, SIGN, binary};
use super::{Clause, Expression, Form, List};
use crate::readers::notation::token::Token;
use crate::readers::notation::{MAX_NESTING, Reading, Written, refuse};

const FUNCTIONS: [&str; 8] = ["fill", "min", "max", "abs", "range", "reversed", "list", "tuple"];

struct Parser<'a, 'b> {
    rest: &'b [Token<'a>],
    /// Where the text ends.
    end: usize,
    /// The loop variables that are in scope.
    variables: Vec<&'a str>,
    depth: usize,
}

pub fn formula<'a>(tokens: &[Token<'a>]) -> Reading<Expression<'a>> {
    let end = tokens.last().map_or(0, |last| last.at + last.text.len());
    let mut parser = Parser { rest: tokens, end, variables: Vec::new(), depth: 0 };
    let formula = parser.contents(false)?;
    if parser.rest.is_empty() { Ok(formula) } else { parser.expected("`for`, `if` or the end") }
}

fn list<'a>(at: usize, list: List<'a>) -> Expression<'a> {
    Expression { at, form: Form::List(list) }
}

/// `left` and `right` under `operator`, which joins or repeats if they are lists.
fn combined<'a>(
    at: usize,
    operator: Operator,
    left: Expression<'a>,
    right: Expression<'a>,
) -> Expression<'a> {
    let is_list = |operand: &Expression| operand.nesting() > 0;
    match (operator, is_list(&left), is_list(&right)) {
        (Operator::Add, true, true) => list(at, List::Joined(Box::new([left, right]))),
        (Operator::Multiply, true, false) => list(at, List::Repeated(Box::new([left, right]))),
        (Operator::Multiply, false, true) => list(at, List::Repeated(Box::new([right, left]))),
        _ => Expression { at, form: Form::Binary(operator, Box::new([left, right])) },
    }
}

/// Lists in a list are flattened, which is right only for the mask as a whole.
fn flat(list: Expression) -> Reading<Expression> {
    if list.nesting() != 1 {
        refuse!(list.at, "expected a range such as `0..4`, or a list of numbers");
    }
    Ok(list)
}

impl<'a> Parser<'a, '_> {
    fn at(&self) -> usize {
        self.rest.first().map_or(self.end, |token| token.at)
    }

    fn number(&self, number: i64) -> Expression<'a> {
        Expression { at: self.at(), form: Form::Constant(Written::Number(number)) }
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

    /// What brackets enclose: a comprehension, items with commas, or one expression. That is a
    /// list of one if the brackets `make_a_list`.
    fn contents(&mut self, make_a_list: bool) -> Reading<Expression<'a>> {
        let (at, mut depth) = (self.at(), 0);
        let ends_the_item = |token: &Token| {
            depth += token.nesting();
            depth < 0 || depth == 0 && token.is("for")
        };
        if let Some(first_loop) =
            self.rest.iter().position(ends_the_item).filter(|&at| self.rest[at].is("for"))
        {
            return self.comprehension(first_loop);
        }
        let (mut items, mut is_list) = (vec![self.expression()?], make_a_list);
        while self.eat(",") {
            is_list = true;
            if self.rest.first().is_some_and(|next| next.nesting() >= 0) {
                items.push(self.expression()?);
            }
        }
        Ok(if is_list { list(at, List::Items(items)) } else { items.remove(0) })
    }

    /// The clauses are read first, since they bring the item's variables into scope.
    fn comprehension(&mut self, first_loop: usize) -> Reading<Expression<'a>> {
        let (at, whole, outer_variables) = (self.at(), self.rest, self.variables.len());
        self.rest = &whole[first_loop..];
        let mut clauses = Vec::new();
        loop {
            if self.eat("for") {
                clauses.push(self.one_loop()?);
            } else if self.eat("if") {
                clauses.push(Clause::Filter(self.operation(0)?));
            } else {
                break;
            }
        }
        let after = std::mem::replace(&mut self.rest, whole);
        let item = self.expression()?;
        self.expect("for")?;
        self.rest = after;
        self.variables.truncate(outer_variables);
        Ok(list(at, List::Comprehension(Box::new(item), clauses)))
    }

    fn one_loop(&mut self) -> Reading<Clause<'a>> {
        let Some(variable) = self.rest.first().filter(|token| token.is_word()) else {
            return self.expected("a loop variable");
        };
        let is_taken = self.variables.contains(&variable.text) && !variable.is("_");
        if is_taken || variable.is_one_of(&["in", "if", "else", "for", "and", "or", "not"]) {
            refuse!(
                variable.at,
                "{} is already taken; give this loop another variable",
                variable.shown()
            );
        }
        self.rest = &self.rest[1..];
        self.expect("in")?;
        let values = self.list_or_range(0)?;
        self.variables.push(variable.text);
        Ok(Clause::Loop(values))
    }

    fn list_or_range(&mut self, above: u8) -> Reading<Expression<'a>> {
        let (at, start) = (self.at(), self.operation(above)?);
        let inclusive = self.eat("..=");
        if !inclusive && !self.eat("..") {
            return flat(start);
        }
        let end =
            combined(at, Operator::Add, self.operation(above)?, self.number(inclusive.into()));
        Ok(list(at, List::Range(Box::new([start, end, self.number(1)]))))
    }

    /// An operation, or a choice as Python or C writes it.
    fn expression(&mut self) -> Reading<Expression<'a>> {
        let (at, first) = (self.at(), self.operation(0)?);
        let (condition, yes) = if self.eat("if") {
            let condition = self.operation(0)?;
            self.expect("else").map(|()| (condition, first))?
        } else if self.eat("?") {
            let yes = self.nested(Self::expression)?;
            self.expect(":").map(|()| (first, yes))?
        } else {
            return Ok(first);
        };
        let no = self.nested(Self::expression)?;
        Ok(Expression { at, form: Form::Choice(Box::new([condition, yes, no])) })
    }

    /// An operand, with every following operator that binds tighter than `above`.
    fn operation(&mut self, above: u8) -> Reading<Expression<'a>> {
        let (mut left, mut compared) = (self.nested(Self::indexed)?, false);
        loop {
            let at = self.at();
            let (level, operator) = match self.rest {
                [word, ..] if word.is("in") => (COMPARISON, None),
                [not, word, ..] if not.is("not") && word.is("in") => (COMPARISON, None),
                _ => self
                    .rest
                    .first()
                    .and_then(binary)
                    .map_or((0, None), |(level, operator)| (level, Some(operator))),
            };
            if level <= above {
                return Ok(left);
            }
            if level == COMPARISON && compared {
                refuse!(at, "comparisons do not chain; join them with `and`");
            }
            compared = level == COMPARISON;
            left = match operator {
                Some(operator) => {
                    self.rest = &self.rest[1..];
                    let above = level - u8::from(operator == Operator::Power);
                    combined(at, operator, left, self.nested(|parser| parser.operation(above))?)
                }
                None => self.membership(left)?,
            };
        }
    }

    fn membership(&mut self, sought: Expression<'a>) -> Reading<Expression<'a>> {
        let (at, negated) = (self.at(), self.eat("not"));
        self.expect("in")?;
        let values = self.nested(|parser| parser.list_or_range(COMPARISON))?;
        let test = Expression { at, form: Form::Member(Box::new([sought, values])) };
        Ok(if negated { Expression { at, form: Form::Unary("!", Box::new(test)) } } else { test })
    }

    fn indexed(&mut self) -> Reading<Expression<'a>> {
        let (at, operand) = (self.at(), self.operand()?);
        if !self.eat("[") {
            return Ok(operand);
        }
        let parts = Box::new([flat(operand)?, self.expression()?]);
        self.expect("]").map(|()| Expression { at, form: Form::Index(parts) })
    }

    fn operand(&mut self) -> Reading<Expression<'a>> {
        const WHAT: &str = "a number, a loop variable, z or u";
        let Some((token, after)) = self.rest.split_first() else { return self.expected(WHAT) };
        let variable = self.variables.iter().rposition(|&name| name == token.text);
        let constant =
            token.integer()?.map(Written::Number).or(token.special().filter(|_| !token.is("x")));
        let is_prefix = token.is_sign() || token.is_one_of(&["~", "!", "not"]);
        if variable.is_none()
            && constant.is_none()
            && !is_prefix
            && token.nesting() <= 0
            && !token.is_one_of(&FUNCTIONS)
        {
            return self.expected(WHAT);
        }
        self.rest = after;
        let form = match (variable, constant, token.text) {
            (Some(variable), ..) => Form::Variable(variable),
            (_, Some(constant), _) => Form::Constant(constant),
            (.., "(") => return self.enclosed(false, ")"),
            (.., "[") => return self.enclosed(true, "]"),
            (.., "{") => refuse!(token.at, "a set has no order; use [ and ]"),
            _ if token.is("not") => Form::Unary("!", Box::new(self.operation(NOT)?)),
            _ if token.is("abs") => Form::Unary("abs", Box::new(self.nested(Self::operand)?)),
            _ if is_prefix => match (token.text, self.operation(SIGN)?) {
                (
                    "-" | "−",
                    Expression { form: Form::Constant(Written::Number(number @ 0..)), .. },
                ) => Form::Constant(Written::Number(-number)),
                (sign, operand) => Form::Unary(sign, Box::new(operand)),
            },
            _ => return self.call(token),
        };
        Ok(Expression { at: token.at, form })
    }

    fn enclosed(&mut self, make_a_list: bool, close: &str) -> Reading<Expression<'a>> {
        let inside = self.contents(make_a_list)?;
        self.expect(close).map(|()| inside)
    }

    fn fill(&mut self, at: usize) -> Reading<Expression<'a>> {
        if let Some(float) =
            self.rest.iter().take(2).find(|token| token.is_number() && token.text.contains('.'))
        {
            refuse!(float.at, "a fill is an integer; for a float, give its bits in hex");
        }
        // A number by itself may have its top bit set, which arithmetic cannot.
        if let [digits, close, after @ ..] = self.rest
            && close.is(")")
            && let Some(bits) = digits.unsigned()?
        {
            self.rest = after;
            return Ok(Expression { at, form: Form::Constant(Written::Fill(bits.into())) });
        }
        Ok(Expression { at, form: Form::Fill(Box::new(self.enclosed(false, ")")?)) })
    }

    fn call(&mut self, name: &Token) -> Reading<Expression<'a>> {
        let at = name.at;
        self.expect("(")?;
        if name.is_one_of(&["list", "tuple"]) {
            return self.enclosed(false, ")");
        }
        if name.is("fill") {
            return self.fill(at);
        }
        if name.is("reversed") {
            return Ok(list(at, List::Reversed(Box::new(flat(self.enclosed(false, ")")?)?))));
        }
        let (first, mut others) = (self.expression()?, Vec::new());
        while self.eat(",") {
            others.push(self.expression()?);
        }
        self.expect(")")?;
        if !name.is("range") {
            if first.nesting() > 0 {
                refuse!(first.at, "{} takes numbers, not a list", name.shown());
            }
            let operator = if name.is("min") { Operator::Min } else { Operator::Max };
            return Ok(others
                .into_iter()
                .fold(first, |left, right| combined(at, operator, left, right)));
        }
        let mut others = others.into_iter();
        let parts = match [(); 3].map(|()| others.next()) {
            [None, ..] => [self.number(0), first, self.number(1)],
            [Some(end), step, None] => [first, end, step.unwrap_or(self.number(1))],
            _ => refuse!(at, "`range` takes one to three numbers"),
        };
        Ok(list(at, List::Range(Box::new(parts))))
    }
}
