//! From the expressions of the definitions to the parts of one [`Formula`](crate::shuffle::formula::Formula).

use std::sync::Arc;

use itertools::Itertools;

use super::definitions::{Definition, Meaning};
use super::reals::{FUNCTIONS, Real, RealId, Reals};
use super::{Names, find};
use crate::readers::notation::formula::{Expression, Form, Infix, List};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Problem, Reading, Written, refuse};
use crate::shuffle::formula::floats::Format;
use crate::shuffle::formula::{Draft, FieldType, Node, Number, Operator, Part, Range, Table};

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    /// With the place of a `/` in it, which rounds down and so is a slip in a real number.
    Whole(Part, Option<usize>),
    Real(RealId),
    /// A real that has only whole values, such as one that is rounded.
    Rounded(RealId),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unused,
    InHand,
    Done(Value),
    /// For a table or a function.
    Used,
}

pub struct Translation<'a, 'b, 'c> {
    /// A field's number is its place among the names.
    pub draft: Draft,
    reals: Reals,
    names: &'c Names<'a, 'b>,
    definitions: &'c [Definition<'a, 'b>],
    states: Vec<State>,
}

fn problem(at: usize) -> impl Fn(String) -> Problem {
    move |cause| Problem { at, message: format!("this {cause}") }
}

impl<'a, 'b, 'c> Translation<'a, 'b, 'c> {
    pub fn new(names: &'c Names<'a, 'b>, definitions: &'c [Definition<'a, 'b>]) -> Reading<Self> {
        if let Some(Definition { name, .. }) = definitions
            .iter()
            .find(|own| own.meaning.is_a_value() && names.contains_key(own.name.text))
        {
            refuse!(
                name.at,
                "{} is a field on the left; give its new value another name, as in `x -> y, y = x >> 1`",
                name.shown()
            );
        }
        let (draft, reals) = Default::default();
        Ok(Translation {
            draft,
            reals,
            names,
            definitions,
            states: vec![State::Unused; definitions.len()],
        })
    }

    pub fn unused(&self) -> impl Iterator<Item = &'c Definition<'a, 'b>> {
        self.definitions
            .iter()
            .zip(&self.states)
            .filter(|own| *own.1 == State::Unused)
            .map(|own| own.0)
    }

    pub fn range(&self, part: Part) -> Range {
        self.draft.formula.borrow().range(part)
    }

    fn definition(&self, name: &Token, is_a_value: bool) -> Option<usize> {
        let of_its_kind = self
            .definitions
            .iter()
            .enumerate()
            .filter(|own| own.1.meaning.is_a_value() == is_a_value);
        find(name, of_its_kind.map(|(number, own)| (own.name.text, number)))
    }

    /// Whether `name` is that of a formula or an argument, and not of a field.
    pub fn defines(&self, name: &Token) -> bool {
        !self.names.contains_key(name.text) && self.definition(name, true).is_some()
    }

    /// A table or a function.
    pub fn meaning(&mut self, name: &Token) -> Option<&'c Meaning<'a>> {
        let number = self.definition(name, false)?;
        self.states[number] = State::Used;
        Some(&self.definitions[number].meaning)
    }

    pub fn entry(&mut self, name: &Token, index: Part) -> Reading<Value> {
        match self.meaning(name) {
            Some(Meaning::Table(table)) => self.node(name.at, Node::Entry(table.clone(), index)),
            Some(Meaning::Reals(entries)) => self.entry_of_reals(name.at, entries.clone(), index),
            _ => refuse!(
                name.at,
                "the table {} is not defined; end with `, {}=[0, 1, ...]`",
                name.shown(),
                name.text
            ),
        }
    }

    fn entry_of_reals(&mut self, at: usize, entries: Arc<[f64]>, index: Part) -> Reading<Value> {
        self.range(index).check_index(entries.len()).map_err(problem(at))?;
        Ok(Value::Real(self.reals.push(Real::Entry(entries, index))))
    }

    /// The value of a field, a formula or an argument.
    pub fn named(&mut self, name: &Token) -> Reading<Value> {
        let Some(number) = self.definition(name, true).filter(|_| self.defines(name)) else {
            return self.field(name);
        };
        let value = match (
            std::mem::replace(&mut self.states[number], State::InHand),
            &self.definitions[number].meaning,
        ) {
            (State::Done(value), _) => value,
            (State::InHand, _) => refuse!(name.at, "{} is defined by itself", name.shown()),
            (_, Meaning::Formula(expression)) => self.value(expression)?,
            (_, Meaning::Argument(argument)) => self.node(name.at, argument.node())?,
            _ => unreachable!("it is a value"),
        };
        self.states[number] = State::Done(value);
        Ok(value)
    }

    fn field(&mut self, name: &Token) -> Reading<Value> {
        let Some(number) = find(name, self.names.keys().copied().zip(0..)) else {
            let advice = if self.definition(name, false).is_some() {
                "; a table needs an index, and a function operands"
            } else {
                ""
            };
            refuse!(
                name.at,
                "the name {} is no field on the left, and has no formula{advice}",
                name.shown()
            );
        };
        let first = &self.names[number][0];
        let part = self.push(
            name.at,
            Node::Field {
                number,
                bits: first.bits.len(),
                is_signed: first.field.kind().is_signed(),
            },
        )?;
        Ok(self.typed(part, first.field.format()?))
    }

    fn typed(&mut self, part: Part, format: Option<Format>) -> Value {
        format.map_or(Value::Whole(part, None), |format| {
            Value::Real(self.reals.push(Real::Float(part, format)))
        })
    }

    pub fn push(&mut self, at: usize, node: Node) -> Reading<Part> {
        self.draft.formula.get_mut().push(node).map_err(problem(at))
    }

    fn node(&mut self, at: usize, node: Node) -> Reading<Value> {
        Ok(Value::Whole(self.push(at, node)?, None))
    }

    fn number(&mut self, number: i128) -> Value {
        Value::Whole(self.draft.formula.get_mut().number(number), None)
    }

    fn drafted(&self, at: usize, number: Result<Number, String>) -> Reading<Part> {
        let part = self.draft.part(number.map_err(problem(at))?);
        self.draft.fault.get().map_or(Ok(part), |fault| Err(Problem { at, message: fault.clone() }))
    }

    pub fn as_whole(&mut self, at: usize, value: Value) -> Reading<Part> {
        match value {
            Value::Whole(part, _) => Ok(part),
            Value::Rounded(id) => self.drafted(at, self.reals.as_whole(id, &self.draft)),
            Value::Real(_) => refuse!(
                at,
                "this needs a whole number, and has a real one; write `clamp(round(x), low, high)`, or give the field a type such as `f16`"
            ),
        }
    }

    /// The bits of the nearest float.
    pub fn as_float(&mut self, at: usize, value: Value, format: Format) -> Reading<Part> {
        let id = self.as_real(value)?;
        self.drafted(at, self.reals.as_float(id, format, &self.draft))
    }

    /// Its bits and its format, if it is only a float.
    pub fn float(&self, value: Value) -> Option<(Part, Format)> {
        if let Value::Real(id) = value { self.reals.float(id) } else { None }
    }

    fn as_real(&mut self, value: Value) -> Reading<RealId> {
        let real = match value {
            Value::Real(id) | Value::Rounded(id) => return Ok(id),
            Value::Whole(_, Some(at)) => {
                refuse!(
                    at,
                    "this divides whole numbers, and so rounds down; write the divisor as in `255.0`, or `//` if that is meant"
                )
            }
            Value::Whole(part, None) => match self.draft.formula.get_mut().node(part) {
                Node::Number(value) => Real::Constant(*value as f64),
                Node::Entry(Table::Known(entries), index) => {
                    Real::Entry(entries.iter().map(|&own| own as f64).collect(), *index)
                }
                _ => Real::Whole(part),
            },
        };
        Ok(self.reals.push(real))
    }

    fn whole(&mut self, expression: &Expression) -> Reading<Part> {
        self.value(expression).and_then(|value| self.as_whole(expression.at, value))
    }

    fn value(&mut self, Expression { at, form }: &Expression) -> Reading<Value> {
        let at = *at;
        match form {
            Form::Constant(Written::Number(number)) => Ok(self.number((*number).into())),
            Form::Whole(number) => Ok(self.number((*number).into())),
            Form::Real(number) => Ok(Value::Real(self.reals.push(Real::Constant(*number)))),
            Form::Name(name) => self.named(name),
            Form::Unary(sign, operand) => {
                self.value(operand).and_then(|operand| self.unary(at, sign, operand))
            }
            Form::Binary(infix, operands) => {
                let operands = [self.value(&operands[0])?, self.value(&operands[1])?];
                self.binary(at, *infix, operands)
            }
            Form::Choice(parts) => {
                let values =
                    [self.value(&parts[0])?, self.value(&parts[1])?, self.value(&parts[2])?];
                self.choice(at, values)
            }
            Form::Index(parts) => {
                self.whole(&parts[1]).and_then(|index| self.indexed(&parts[0], index))
            }
            Form::Member(parts) => self.member(at, &parts[0], &parts[1]),
            Form::Call(name, operands) => self.call(name, operands),
            Form::List(_) => refuse!(
                at,
                "this is a list, where a number is needed; a comma ends a formula only before `name =`"
            ),
            Form::Constant(_) | Form::Variable(_) | Form::Fill(_) => {
                refuse!(at, "this belongs to a mask, not to the formula of a field")
            }
        }
    }

    fn unary(&mut self, at: usize, sign: &str, operand: Value) -> Reading<Value> {
        let (operator, operands) = match (sign, operand) {
            ("+", _) => return Ok(operand),
            ("abs", Value::Real(id)) => {
                return Ok(Value::Real(
                    self.reals.push(Real::Function(("abs", f64::abs, false), id)),
                ));
            }
            ("abs", _) => {
                return self
                    .as_whole(at, operand)
                    .and_then(|part| self.node(at, Node::Magnitude(part)));
            }
            ("~", _) => (
                Operator::Subtract,
                [self.number(-1), Value::Whole(self.as_whole(at, operand)?, None)],
            ),
            ("!", _) => (Operator::Equal, [operand, self.number(0)]),
            _ => (Operator::Multiply, [operand, self.number(-1)]),
        };
        self.binary(at, Infix::Plain(operator), operands)
    }

    fn choice(&mut self, at: usize, values @ [condition, yes, no]: [Value; 3]) -> Reading<Value> {
        if [yes, no].iter().any(|arm| matches!(arm, Value::Real(_))) {
            let ids = [self.as_real(condition)?, self.as_real(yes)?, self.as_real(no)?];
            return Ok(Value::Real(self.reals.push(Real::Choice(ids))));
        }
        let parts =
            [self.as_whole(at, condition)?, self.as_whole(at, yes)?, self.as_whole(at, no)?];
        Ok(Value::Whole(
            self.push(at, Node::Choice(parts))?,
            values[1..].iter().find_map(Value::division),
        ))
    }

    fn binary(
        &mut self,
        at: usize,
        infix: Infix,
        values @ [first, second]: [Value; 2],
    ) -> Reading<Value> {
        use Operator::*;
        let is_constant = |value: &Value| matches!(*value, Value::Whole(part, None) if self.range(part).single().is_some());
        let is_real = values.iter().any(|own| matches!(own, Value::Real(_)));
        // A rounding has no range until it meets its clamp.
        let waits = values.iter().any(|own| matches!(own, Value::Rounded(_)))
            && values.iter().any(is_constant);
        let gives_a_whole = match infix {
            Infix::Plain(Add | Subtract | Min | Max) if waits => Some(true),
            Infix::Plain(Equal | Unequal | Less | AtMost | Greater | AtLeast)
            | Infix::FloorDivide
                if is_real =>
            {
                Some(true)
            }
            Infix::Plain(Add | Subtract | Multiply | Divide | Remainder | Min | Max)
            | Infix::Power
                if is_real =>
            {
                Some(false)
            }
            _ => None,
        };
        if let Some(is_whole) = gives_a_whole {
            let real = Real::Binary(infix, [self.as_real(first)?, self.as_real(second)?]);
            return Ok(if is_whole { Value::Rounded } else { Value::Real }(self.reals.push(real)));
        }
        let [left, right] = [self.as_whole(at, first)?, self.as_whole(at, second)?];
        let [zero, one] = [0, 1].map(|number| self.draft.formula.get_mut().number(number));
        let node = match (infix, [left, right].map(|part| self.range(part).single())) {
            (Infix::Plain(operator), _) => Node::Binary(operator, [left, right]),
            (Infix::FloorDivide, _) => Node::Binary(Divide, [left, right]),
            (Infix::And, _) => Node::Choice([left, right, zero]),
            (Infix::Or, _) => Node::Choice([left, left, right]),
            (Infix::Power, [_, Some(exponent @ 0..=64)]) => {
                Node::Binary(Multiply, self.factors(at, [left, one], exponent)?)
            }
            (Infix::Power, [Some(2), _]) => Node::Binary(ShiftUp, [one, right]),
            (Infix::Power, _) => {
                refuse!(at, "a power needs a base of 2, or a constant exponent from 0 to 64")
            }
        };
        let division = (infix == Infix::Plain(Divide))
            .then_some(at)
            .or(values.iter().find_map(Value::division));
        Ok(Value::Whole(self.push(at, node)?, division))
    }

    /// Two whose product is a power of `base`. A square is known not to be negative.
    fn factors(&mut self, at: usize, [base, one]: [Part; 2], exponent: i128) -> Reading<[Part; 2]> {
        let mut power = |exponent| {
            self.factors(at, [base, one], exponent)
                .and_then(|own| self.push(at, Node::Binary(Operator::Multiply, own)))
        };
        match exponent {
            0 => Ok([one; 2]),
            1 => Ok([base, one]),
            2 => Ok([base; 2]),
            _ if exponent % 2 == 0 => Ok([power(exponent / 2)?; 2]),
            _ => Ok([power(exponent - 1)?, base]),
        }
    }

    fn indexed(&mut self, list: &Expression, index: Part) -> Reading<Value> {
        let items = match &list.form {
            Form::Name(name) => return self.entry(name, index),
            Form::List(List::Items(items)) => items,
            _ => refuse!(
                list.at,
                "give this list a name of its own, as in `t = [i*i for i in 0..16]`"
            ),
        };
        let number =
            |item: &Expression| match self.whole(item).map(|part| self.range(part).single())? {
                Some(number) => Ok(number),
                None => refuse!(item.at, "an entry of a list must be a constant"),
            };
        let entries = items.iter().map(number).try_collect()?;
        self.node(list.at, Node::Entry(Table::Known(entries), index))
    }

    fn member(&mut self, at: usize, sought: &Expression, list: &Expression) -> Reading<Value> {
        let sought = self.value(sought)?;
        let mut test = |operator, other: &Expression| {
            self.value(other)
                .and_then(|other| self.binary(at, Infix::Plain(operator), [sought, other]))
        };
        let (infix, tests): (_, Vec<Value>) = match &list.form {
            Form::List(List::Items(items)) => {
                (Infix::Or, items.iter().map(|item| test(Operator::Equal, item)).try_collect()?)
            }
            Form::List(List::Range(parts))
                if matches!(parts[2].form, Form::Constant(Written::Number(1))) =>
            {
                (
                    Infix::And,
                    vec![test(Operator::AtLeast, &parts[0])?, test(Operator::Less, &parts[1])?],
                )
            }
            _ => refuse!(list.at, "expected a range such as `0..4`, or a list of numbers"),
        };
        tests[1..].iter().try_fold(tests[0], |all, &test| self.binary(at, infix, [all, test]))
    }

    fn call(&mut self, name: &Token, operands: &[Expression]) -> Reading<Value> {
        let values: Vec<Value> =
            operands.iter().map(|operand| self.value(operand)).try_collect()?;
        match (self.meaning(name), FUNCTIONS.iter().find(|own| name.is(own.0)), &values[..]) {
            (Some(Meaning::External(external)), ..)
                if external.parameters().len() == values.len() =>
            {
                let operand = |(at, (value, own)): (usize, (&Value, &FieldType))| match own.format {
                    Some(format) => self.as_float(operands[at].at, *value, format),
                    None => self.as_whole(operands[at].at, *value),
                };
                let parts = values
                    .iter()
                    .zip(external.parameters())
                    .enumerate()
                    .map(operand)
                    .try_collect()?;
                let part = self.push(name.at, Node::Call(external.clone(), parts))?;
                Ok(self.typed(part, external.result().format))
            }
            (Some(Meaning::External(external)), ..) => {
                refuse!(
                    name.at,
                    "{} takes {} operands, not {}",
                    name.shown(),
                    external.parameters().len(),
                    values.len()
                )
            }
            (_, Some(&named), &[operand]) => {
                let real = Real::Function(named, self.as_real(operand)?);
                Ok(if named.2 { Value::Rounded } else { Value::Real }(self.reals.push(real)))
            }
            (_, Some(_), _) => refuse!(name.at, "{} takes one number", name.shown()),
            (_, _, &[base, exponent]) if name.is("pow") => {
                self.binary(name.at, Infix::Power, [base, exponent])
            }
            _ => refuse!(
                name.at,
                "{} is no function; there are min, max, clamp, pow, {}, and your own after `{} = extern u8(u8)`",
                name.shown(),
                FUNCTIONS.iter().map(|own| own.0).format(", "),
                name.text
            ),
        }
    }
}

impl Value {
    fn division(&self) -> Option<usize> {
        if let Value::Whole(_, at) = *self { at } else { None }
    }
}
