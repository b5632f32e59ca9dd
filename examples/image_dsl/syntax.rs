//! The language. Pixels are interleaved bytes, and arithmetic saturates.
//!
//! ```text
//! input 3                       # channels of a pixel
//! name = in[0] + 4 - other      # also avg(a, b), min(a, b) and max(a, b)
//! output name, in[2]            # the channels of the result
//! ```

use std::collections::HashMap;
use std::rc::Rc;

const MAX_CHANNELS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Average,
    Min,
    Max,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    Channel(usize),
    Number(u8),
    Binary(Operator, Rc<Expression>, Rc<Expression>),
}

#[derive(Default)]
pub struct Filter {
    pub channels: usize,
    pub outputs: Vec<Rc<Expression>>,
}

#[derive(Default)]
struct Parser {
    filter: Filter,
    names: HashMap<String, Rc<Expression>>,
    /// What is left of the line, last word first.
    words: Vec<String>,
}

pub fn parse(text: &str) -> Result<Filter, String> {
    let mut parser = Parser::default();
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let code = line.split('#').next().unwrap_or_default();
        let spaced: String = code
            .chars()
            .map(|c| if "()[],=+-".contains(c) { format!(" {c} ") } else { c.into() })
            .collect();
        parser.words = spaced.split_whitespace().rev().map(str::to_owned).collect();
        parser.statement().map_err(|error| format!("line {number}: {error}"))?;
    }
    match parser.filter {
        filter if filter.channels > 0 && !filter.outputs.is_empty() => Ok(filter),
        _ => Err("a filter needs an `input` line and an `output` line".into()),
    }
}

impl Parser {
    fn eat(&mut self, word: &str) -> bool {
        self.words.pop_if(|next| next == word).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<(), String> {
        self.eat(word).then_some(()).ok_or(format!("expected `{word}`"))
    }

    fn number(&mut self, range: std::ops::Range<usize>) -> Result<usize, String> {
        let number = self
            .words
            .pop()
            .and_then(|word| word.parse().ok())
            .filter(|number| range.contains(number));
        number.ok_or(format!("expected a number in {range:?}"))
    }

    fn statement(&mut self) -> Result<(), String> {
        match self.words.pop().as_deref() {
            None => {}
            Some("input") if self.filter.channels == 0 => {
                self.filter.channels = self.number(1..MAX_CHANNELS + 1)?
            }
            Some("output") if self.filter.outputs.is_empty() => {
                while self.filter.outputs.is_empty() || self.eat(",") {
                    let channel = self.sum()?;
                    self.filter.outputs.push(channel);
                }
            }
            Some(name) => {
                self.expect("=")?;
                let value = self.sum()?;
                self.names.insert(name.into(), value);
            }
        }
        self.words.pop().map_or(Ok(()), |word| Err(format!("unexpected `{word}`")))
    }

    fn sum(&mut self) -> Result<Rc<Expression>, String> {
        let mut sum = self.term()?;
        while let Some((_, operator)) = [("+", Operator::Add), ("-", Operator::Subtract)]
            .into_iter()
            .find(|(sign, _)| self.eat(sign))
        {
            sum = Rc::new(Expression::Binary(operator, sum, self.term()?));
        }
        Ok(sum)
    }

    fn term(&mut self) -> Result<Rc<Expression>, String> {
        let word = self.words.pop().ok_or("the line ends too soon")?;
        let operator = match word.as_str() {
            "avg" => Operator::Average,
            "min" => Operator::Min,
            "max" => Operator::Max,
            "in" => {
                self.expect("[")?;
                let channel = self.number(0..self.filter.channels)?;
                return self.expect("]").map(|()| Rc::new(Expression::Channel(channel)));
            }
            _ => {
                let number = word.parse().ok().map(|number| Rc::new(Expression::Number(number)));
                return number
                    .or_else(|| self.names.get(&word).cloned())
                    .ok_or(format!("`{word}` is no name or byte"));
            }
        };
        self.expect("(")?;
        let left = self.sum()?;
        self.expect(",")?;
        let right = self.sum()?;
        self.expect(")").map(|()| Rc::new(Expression::Binary(operator, left, right)))
    }
}
