//! Parses a formula by precedence climbing.

use super::precedence::{COMPARISON, Infix, NOT, SIGN, binary};
use super::{Clause, Expression, Form, List};
use crate::readers::notation::token::Token;
use crate::readers::notation::{MAX_NESTING, Reading, Written, refuse};
use crate::shuffle::formula::{Formula, Operator};

const FUNCTIONS: [&str; 9] =
    ["fill", "min", "max", "abs", "clamp", "range", "reversed", "list", "tuple"];

struct Parser<'a, 'b> {
    rest: &'b [Token<'a>],
    /// Where the text ends.
    end: usize,
    /// The loop variables that are in scope.
    variables: Vec<&'a str>,
    depth: usize,
    /// In the formulas of fields, how many more operations there may be.
    operations_left: Option<usize>,
}

/// That of a mask.
pub fn formula<'a>(tokens: &[Token<'a>]) -> Reading<Expression<'a>> {
    let mut parser = Parser::new(tokens, None);
    let formula = parser.contents(false)?;
    if parser.rest.is_empty() { Ok(formula) } else { parser.expected("`for`, `if` or the end") }
}

pub fn of_fields<'a>(tokens: &[Token<'a>], operations_left: &mut usize) -> Reading<Expression<'a>> {
    let mut parser = Parser::new(tokens, Some(*operations_left));
    let formula = parser.expression()?;
    *operations_left = parser.operations_left.expect("it counts them");
    if parser.rest.is_empty() { Ok(formula) } else { parser.expected("an operator, or `, name =`") }
}

fn list<'a>(at: usize, list: List<'a>) -> Expression<'a> {
    Expression { at, form: Form::List(list) }
}

/// `left` and `right` under `operator`, which joins or repeats if they are lists.
fn combined<'a>(
    at: usize,
    operator: Infix,
    left: Expression<'a>,
    right: Expression<'a>,
) -> Expression<'a> {
    let is_list = |operand: &Expression| operand.nesting() > 0;
    match (operator, is_list(&left), is_list(&right)) {
        (Infix::Plain(Operator::Add), true, true) => {
            list(at, List::Joined(Box::new([left, right])))
        }
        (Infix::Plain(Operator::Multiply), true, false) => {
            list(at, List::Repeated(Box::new([left, right])))
        }
        (Infix::Plain(Operator::Multiply), false, true) => {
            list(at, List::Repeated(Box::new([right, left])))
        }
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

impl<'a, 'b> Parser<'a, 'b> {
    fn new(tokens: &'b [Token<'a>], operations_left: Option<usize>) -> Self {
        let end = tokens.last().map_or(0, |last| last.at + last.text.len());
        Parser { rest: tokens, end, variables: Vec::new(), depth: 0, operations_left }
    }

    fn is_of_fields(&self) -> bool {
        self.operations_left.is_some()
    }

    fn count_an_operation(&mut self, at: usize) -> Reading<()> {
        if self.operations_left == Some(0) {
            refuse!(
                at,
                "the formulas are past the limit of {} operations",
                Formula::MOST_OPERATIONS
            );
        }
        self.operations_left = self.operations_left.map(|left| left - 1);
        Ok(())
    }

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
        let end = combined(
            at,
            Infix::Plain(Operator::Add),
            self.operation(above)?,
            self.number(inclusive.into()),
        );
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
        self.count_an_operation(at)?;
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
            self.count_an_operation(at)?;
            left = match operator {
                Some(operator) => {
                    self.rest = &self.rest[1..];
                    let above = level - u8::from(operator == Infix::Power);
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
        self.count_an_operation(at)?;
        let list = if matches!(operand.form, Form::Name(_)) { operand } else { flat(operand)? };
        let parts = Box::new([list, self.expression()?]);
        self.expect("]").map(|()| Expression { at, form: Form::Index(parts) })
    }

    /// An operand that only the formula of a field may have.
    fn name_or_real(&mut self) -> Reading<Option<Expression<'a>>> {
        let (token, form) = match *self.rest {
            [word, ..] if word.is_one_of(&["not", "if", "else", "and", "or", "in", "for"]) => {
                return Ok(None);
            }
            [word, open, ..] if word.is_one_of(&FUNCTIONS) && open.is("(") => return Ok(None),
            [word, open, ..] if word.is_word() && open.is("(") => {
                self.rest = &self.rest[2..];
                self.count_an_operation(word.at)?;
                return Ok(Some(Expression {
                    at: word.at,
                    form: Form::Call(word, self.arguments()?),
                }));
            }
            [word, ..] if word.is_word() => (word, Form::Name(word)),
            [number, ..] => match (number.real(), number.unsigned()?) {
                (Some(real), _) => (number, Form::Real(real)),
                (_, Some(whole)) => (number, Form::Whole(whole)),
                _ => return Ok(None),
            },
            [] => return Ok(None),
        };
        self.rest = &self.rest[1..];
        Ok(Some(Expression { at: token.at, form }))
    }

    /// Those of a call, and its closing bracket.
    fn arguments(&mut self) -> Reading<Vec<Expression<'a>>> {
        let mut all = vec![self.expression()?];
        while self.eat(",") {
            all.push(self.expression()?);
        }
        self.expect(")").map(|()| all)
    }

    fn operand(&mut self) -> Reading<Expression<'a>> {
        if self.is_of_fields()
            && let Some(operand) = self.name_or_real()?
        {
            return Ok(operand);
        }
        let what = if self.is_of_fields() {
            "a number or a name"
        } else {
            "a number, a loop variable, z or u"
        };
        let Some((token, after)) = self.rest.split_first() else { return self.expected(what) };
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
            return self.expected(what);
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
        let mut others = self.arguments()?;
        let first = others.remove(0);
        if name.is("clamp") {
            let Ok([low, high]) = <[_; 2]>::try_from(others) else {
                refuse!(at, "`clamp` takes a number, its least value and its greatest");
            };
            self.count_an_operation(at)?;
            let below = combined(at, Infix::Plain(Operator::Min), first, high);
            return Ok(combined(at, Infix::Plain(Operator::Max), below, low));
        }
        if !name.is("range") {
            if first.nesting() > 0 {
                refuse!(first.at, "{} takes numbers, not a list", name.shown());
            }
            others.iter().try_for_each(|other| self.count_an_operation(other.at))?;
            let operator = if name.is("min") {
                Infix::Plain(Operator::Min)
            } else {
                Infix::Plain(Operator::Max)
            };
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
