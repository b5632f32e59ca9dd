//! From the expressions of the definitions to the parts of one [`Formula`].

use itertools::Itertools;

use super::definitions::{Definition, Meaning};
use super::{Names, find};
use crate::readers::notation::formula::{Expression, Form, Infix, List};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Problem, Reading, Written, refuse};
use crate::shuffle::formula::{Formula, Node, Operator, Part, Table};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unused,
    InHand,
    Done(Part),
    /// For a table.
    Used,
}

pub struct Translation<'a, 'b, 'c> {
    /// A field's number is its place among the names.
    pub formula: Formula,
    names: &'c Names<'a, 'b>,
    definitions: &'c [Definition<'a, 'b>],
    states: Vec<State>,
}

impl<'a, 'b, 'c> Translation<'a, 'b, 'c> {
    pub fn new(names: &'c Names<'a, 'b>, definitions: &'c [Definition<'a, 'b>]) -> Reading<Self> {
        let is_a_field = |own: &&Definition| {
            !matches!(own.meaning, Meaning::Table(_)) && names.contains_key(own.name.text)
        };
        if let Some(Definition { name, .. }) = definitions.iter().find(is_a_field) {
            refuse!(
                name.at,
                "{} is a field on the left; give its new value another name, as in `x -> y, y = x >> 1`",
                name.shown()
            );
        }
        Ok(Translation {
            formula: Formula::default(),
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

    fn definition(&self, name: &Token, is_a_table: bool) -> Option<usize> {
        let of_its_kind = self
            .definitions
            .iter()
            .enumerate()
            .filter(|own| matches!(own.1.meaning, Meaning::Table(_)) == is_a_table);
        find(name, of_its_kind.map(|(number, own)| (own.name.text, number)))
    }

    /// Whether `name` is that of a formula or an argument, and not of a field.
    pub fn defines(&self, name: &Token) -> bool {
        !self.names.contains_key(name.text) && self.definition(name, false).is_some()
    }

    pub fn table(&mut self, name: &Token) -> Reading<Table> {
        let number = self.definition(name, true);
        let Some((number, Meaning::Table(table))) =
            number.map(|number| (number, &self.definitions[number].meaning))
        else {
            refuse!(
                name.at,
                "the table {} is not defined; end with `, {}=[0, 1, ...]`",
                name.shown(),
                name.text
            );
        };
        self.states[number] = State::Used;
        Ok(table.clone())
    }

    /// The value of a field, a formula or an argument.
    pub fn named(&mut self, name: &Token) -> Reading<Part> {
        let Some(number) = self.definition(name, false).filter(|_| self.defines(name)) else {
            return self.field(name);
        };
        let part = match (
            std::mem::replace(&mut self.states[number], State::InHand),
            &self.definitions[number].meaning,
        ) {
            (State::Done(part), _) => part,
            (State::InHand, _) => refuse!(name.at, "{} is defined by itself", name.shown()),
            (_, Meaning::Formula(expression)) => self.value(expression)?,
            (_, Meaning::Argument(argument)) => self.formula.insert(argument.node()),
            (_, Meaning::Table(_)) => unreachable!("tables have names of their own"),
        };
        self.states[number] = State::Done(part);
        Ok(part)
    }

    fn field(&mut self, name: &Token) -> Reading<Part> {
        let Some(number) = find(name, self.names.keys().copied().zip(0..)) else {
            let advice =
                if self.definition(name, true).is_some() { "; a table needs an index" } else { "" };
            refuse!(
                name.at,
                "the name {} is no field on the left, and has no formula{advice}",
                name.shown()
            );
        };
        let first = &self.names[number][0];
        let (bits, kind) = (first.bits.len(), first.field.kind());
        if kind.is_float() {
            refuse!(name.at, "`{}` is a float, which only moves", first.field);
        }
        self.push(name.at, Node::Field { number, bits, is_signed: kind.is_signed() })
    }

    pub fn push(&mut self, at: usize, node: Node) -> Reading<Part> {
        self.formula.push(node).map_err(|cause| Problem { at, message: format!("this {cause}") })
    }

    fn with_number(
        &mut self,
        at: usize,
        operator: Operator,
        left: Part,
        number: i128,
    ) -> Reading<Part> {
        let right = self.formula.number(number);
        self.push(at, Node::Binary(operator, [left, right]))
    }

    fn value(&mut self, Expression { at, form }: &Expression) -> Reading<Part> {
        let at = *at;
        match form {
            Form::Constant(Written::Number(number)) => Ok(self.formula.number((*number).into())),
            Form::Whole(number) => Ok(self.formula.number((*number).into())),
            Form::Name(name) => self.named(name),
            Form::Unary(sign, operand) => {
                let operand = self.value(operand)?;
                match *sign {
                    "+" => Ok(operand),
                    "~" => {
                        let ones = self.formula.number(-1);
                        self.push(at, Node::Binary(Operator::Subtract, [ones, operand]))
                    }
                    "!" => self.with_number(at, Operator::Equal, operand, 0),
                    "abs" => self.push(at, Node::Magnitude(operand)),
                    _ => self.with_number(at, Operator::Multiply, operand, -1),
                }
            }
            Form::Binary(infix, operands) => {
                let operands = [self.value(&operands[0])?, self.value(&operands[1])?];
                self.binary(at, *infix, operands)
            }
            Form::Choice(parts) => {
                let parts =
                    [self.value(&parts[0])?, self.value(&parts[1])?, self.value(&parts[2])?];
                self.push(at, Node::Choice(parts))
            }
            Form::Index(parts) => {
                let table = match &parts[0].form {
                    Form::Name(name) => self.table(name)?,
                    _ => Table::Known(self.numbers(&parts[0])?.into()),
                };
                let index = self.value(&parts[1])?;
                self.push(at, Node::Entry(table, index))
            }
            Form::Member(parts) => self.member(at, &parts[0], &parts[1]),
            Form::Real(_) => refuse!(
                at,
                "this is no whole number; scale by a power of two, as in `(77*r + 128) >> 8`"
            ),
            Form::Call(name, _) => refuse!(
                at,
                "{} is no function; there are `min`, `max`, `abs` and `clamp`",
                name.shown()
            ),
            Form::List(_) => refuse!(
                at,
                "this is a list, where a number is needed; a comma ends a formula only before `name =`"
            ),
            Form::Constant(_) | Form::Variable(_) | Form::Fill(_) => {
                refuse!(at, "this belongs to a mask, not to the formula of a field")
            }
        }
    }

    fn binary(&mut self, at: usize, infix: Infix, [left, right]: [Part; 2]) -> Reading<Part> {
        let node = match (infix, [left, right].map(|part| self.formula.range(part).single())) {
            (Infix::Plain(operator), _) => Node::Binary(operator, [left, right]),
            (Infix::And, _) => Node::Choice([left, right, self.formula.number(0)]),
            (Infix::Or, _) => Node::Choice([left, left, right]),
            (Infix::Power, [_, Some(exponent @ 0..=64)]) => return self.power(at, left, exponent),
            (Infix::Power, [Some(2), _]) => {
                Node::Binary(Operator::ShiftUp, [self.formula.number(1), right])
            }
            (Infix::Power, _) => {
                refuse!(at, "a power needs a base of 2, or a constant exponent from 0 to 64")
            }
        };
        self.push(at, node)
    }

    /// By squaring.
    fn power(&mut self, at: usize, base: Part, exponent: i128) -> Reading<Part> {
        let factors = match exponent {
            0 => return Ok(self.formula.number(1)),
            1 => return Ok(base),
            _ if exponent % 2 == 0 => [self.power(at, base, exponent / 2)?; 2],
            _ => [self.power(at, base, exponent - 1)?, base],
        };
        self.push(at, Node::Binary(Operator::Multiply, factors))
    }

    fn numbers(&mut self, list: &Expression) -> Reading<Vec<i128>> {
        let Form::List(List::Items(items)) = &list.form else {
            refuse!(list.at, "give this list a name of its own, as in `t = [i*i for i in 0..16]`");
        };
        let number = |item: &Expression| match self
            .value(item)
            .map(|part| self.formula.range(part).single())?
        {
            Some(number) => Ok(number),
            None => refuse!(item.at, "an entry of a list must be a constant"),
        };
        items.iter().map(number).try_collect()
    }

    fn member(&mut self, at: usize, sought: &Expression, list: &Expression) -> Reading<Part> {
        let sought = self.value(sought)?;
        let mut test = |operator: Operator, other: &Expression| {
            let other = self.value(other)?;
            self.push(at, Node::Binary(operator, [sought, other]))
        };
        let (infix, tests): (_, Vec<Part>) = match &list.form {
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
}
