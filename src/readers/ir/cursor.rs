//! Reads the types, operands and mask of an instruction from its tokens.

use super::value::{bits_of, is_zero};
use super::{Operand, Token, VectorType, bracketed, element_bytes, tokens};
use crate::error::quoted;

/// More elements than any mask may have, and few enough to spell out.
const MOST_ELEMENTS: usize = u16::MAX as usize;

/// Why an instruction cannot be read, and the byte of the text at which that shows.
pub struct Fault {
    pub at: usize,
    pub message: String,
}

/// What follows the word `shufflevector`.
pub struct Shuffle<'a> {
    pub operand_type: VectorType<'a>,
    pub operands: [Operand<'a>; 2],
    /// The word for each lane: a number, `poison`, `undef` or `zeroinitializer` in valid IR.
    pub lanes: Vec<Token<'a>>,
}

pub struct Cursor<'a, 'b> {
    text: &'a str,
    rest: &'b [Token<'a>],
    /// The end of the last token taken.
    pub end: usize,
}

impl<'a, 'b> Cursor<'a, 'b> {
    /// `tokens` are tokens of `text`, and start at byte `at` or later.
    pub fn new(text: &'a str, tokens: &'b [Token<'a>], at: usize) -> Self {
        Cursor { text, rest: tokens, end: at }
    }

    fn lacks(&self, what: &str) -> Fault {
        let at = self.rest.first().map_or(self.end, |token| token.at);
        Fault { at, message: format!("the instruction lacks {what} here") }
    }

    fn take(&mut self, count: usize) -> Option<&'b [Token<'a>]> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(count)?;
        self.end = taken.last()?.end();
        Some(taken)
    }

    /// Takes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.first().is_some_and(|token| token.text == text) && self.take(1).is_some()
    }

    /// Takes every next token that passes `test`.
    pub fn skip_while(&mut self, test: impl Fn(&str) -> bool) {
        self.take(self.rest.iter().take_while(|token| test(token.text)).count());
    }

    pub fn word(&mut self) -> Option<&'a str> {
        Some(self.take(1)?[0].text)
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Fault> {
        if self.eat(text) { Ok(()) } else { Err(self.lacks(&quoted(text))) }
    }

    /// A word, a bracket, or a word and its bracket, as in `splat (i32 1)`.
    fn term(&mut self) -> Option<&'b [Token<'a>]> {
        let is_call = self.rest.first()?.nesting() == 0
            && self.rest.get(1).is_some_and(|next| next.text == "(");
        let skip = usize::from(is_call);
        // A term cannot run on into the next instruction; without this, a stray bracket would.
        let rest = self.rest.get(skip..)?;
        let within = rest.iter().take_while(|token| token.text != "=");
        self.take(skip + bracketed(within)?)
    }

    pub fn vector_type(&mut self) -> Result<VectorType<'a>, Fault> {
        let (count, element) = match self.rest {
            [open, count, x, element, close, ..]
                if (open.text, x.text, close.text) == ("<", "x", ">") =>
            {
                (count, element)
            }
            _ => return Err(self.lacks("a vector type, such as `<4 x i32>`,")),
        };
        let Some(element_bytes) = element_bytes(element.text) else {
            let message = format!(
                "elements of {} are not allowed; they must be 8, 16, 32 or 64 bits wide",
                quoted(element.text)
            );
            return Err(Fault { at: element.at, message });
        };
        let Ok(count @ 1..=MOST_ELEMENTS) = count.text.parse() else {
            let message =
                format!("this type is empty or past the limit of {MOST_ELEMENTS} elements");
            return Err(Fault { at: count.at, message });
        };
        self.take(5);
        Ok(VectorType { count, element: element.text, element_bytes })
    }

    /// The type of a value that is no vector of numbers, as if it were one: a number is one element, a
    /// predicate has a byte for each bit, and the vectors of a struct lie end to end.
    pub fn other_type(&mut self) -> Option<VectorType<'a>> {
        match self.rest {
            [open, count, _, element, close, ..]
                if (open.text, element.text, close.text) == ("<", "i1", ">") =>
            {
                let count =
                    count.text.parse().ok().filter(|count| (1..=MOST_ELEMENTS).contains(count))?;
                self.take(5).map(|_| VectorType { count, element: "i1", element_bytes: 1 })
            }
            [open, ..] if open.text == "{" => {
                self.take(1);
                let (member, mut members) = (self.vector_type().ok()?, 1);
                while self.eat(",") {
                    self.vector_type().ok().filter(|&next| next == member)?;
                    members += 1;
                }
                let count = Some(members * member.count).filter(|&count| count <= MOST_ELEMENTS)?;
                self.eat("}").then_some(VectorType { count, ..member })
            }
            _ => {
                let element = self.word()?;
                Some(VectorType { count: 1, element, element_bytes: element_bytes(element)? })
            }
        }
    }

    /// The first vector of the struct type that comes next, which is not taken.
    pub fn first_member(&self) -> Option<VectorType<'a>> {
        let mut ahead = Cursor { ..*self };
        ahead.eat("{").then(|| ahead.vector_type().ok())?
    }

    pub fn operand(&mut self) -> Result<Operand<'a>, Fault> {
        let term = self.term().ok_or_else(|| self.lacks("an operand"))?;
        let all_zero = |words: Vec<Token>| words.iter().all(|word| is_zero(word.text));
        Ok(match (term[0].text, term[0].local()) {
            (spelling, Some(name)) => Operand::Local(name, spelling),
            ("poison" | "undef", _) => Operand::Undefined,
            ("zeroinitializer", _) => Operand::Zeros,
            ("<" | "splat", _) if elements(term, 1).is_some_and(all_zero) => Operand::Zeros,
            _ => Operand::Constant(&self.text[term[0].at..self.end]),
        })
    }

    /// `<4 x i16> %a, <4 x i16> %b, <2 x i32> <i32 5, i32 0>`.
    pub fn shuffle(&mut self) -> Result<Shuffle<'a>, Fault> {
        let (operand_type, first) = (self.vector_type()?, self.operand()?);
        self.expect(",")?;
        if self.vector_type()? != operand_type {
            return Err(Fault { at: self.end, message: "the operands differ in type".into() });
        }
        let second = self.operand()?;
        self.expect(",")?;
        let (count, at) = (self.vector_type()?.count, self.end);
        let lanes = self.term().and_then(|term| elements(term, count));
        let lanes = lanes.ok_or_else(|| self.lacks("a whole constant mask"))?;
        if lanes.len() != count {
            let message = format!("the mask has {} lanes, and its type says {count}", lanes.len());
            return Err(Fault { at, message });
        }
        Ok(Shuffle { operand_type, operands: [first, second], lanes })
    }

    /// Takes `, !dbg !7` or `, !name !{...}`, and returns its kind and its text.
    pub fn attachment(&mut self) -> Option<(&'a str, &'a str)> {
        let [comma, kind, node, after @ ..] = self.rest else { return None };
        if comma.text != "," || !kind.text.starts_with('!') {
            return None;
        }
        let has_body = node.text.starts_with('!')
            && after.first().is_some_and(|open| matches!(open.text, "{" | "("));
        self.take(3 + if has_body { bracketed(after)? } else { 0 })?;
        Some((kind.text, &self.text[comma.at..self.end]))
    }
}

/// The bytes of the constant `spelling`, with `None` for those that are undefined; if it is spelled
/// out in numbers.
pub fn constant_bytes(spelling: &str, vector_type: VectorType) -> Option<Vec<Option<u8>>> {
    let term: Vec<Token> = tokens(spelling, 0).collect();
    let mut bytes = Vec::with_capacity(vector_type.bytes());
    for word in elements(&term, vector_type.count)? {
        let bits = if matches!(word.text, "poison" | "undef") {
            None
        } else {
            Some(bits_of(word.text, vector_type.element)?)
        };
        bytes.extend(
            (0..vector_type.element_bytes).map(|byte| bits.map(|bits| bits.to_le_bytes()[byte])),
        );
    }
    (bytes.len() == vector_type.bytes()).then_some(bytes)
}

/// The word for each element of a constant vector. One that stands for all comes `count` times.
fn elements<'a>(term: &[Token<'a>], count: usize) -> Option<Vec<Token<'a>>> {
    let word = |element: &[Token<'a>]| match element {
        [word] => Some(*word),
        [kind, word] if kind.text == "i1" || element_bytes(kind.text).is_some() => Some(*word),
        _ => None,
    };
    match term {
        [word] => Some(vec![*word; count]),
        [splat, _, element @ .., _] if splat.text == "splat" => Some(vec![word(element)?; count]),
        [open, elements @ .., _] if open.text == "<" => {
            elements.split(|token| token.text == ",").map(word).collect()
        }
        _ => None,
    }
}
