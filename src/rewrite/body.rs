//! Reads a function's body: its shuffles and bitcasts, its other definitions, and every use.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lex::{Token, bracketed};

const TERMINATORS: [&str; 8] =
    ["br", "ret", "switch", "invoke", "unreachable", "indirectbr", "resume", "callbr"];

/// A vector type whose elements are 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct VectorType<'a> {
    pub count: usize,
    pub element: &'a str,
    pub element_bytes: usize,
}

impl VectorType<'_> {
    pub fn bytes(&self) -> usize {
        self.count * self.element_bytes
    }
}

impl std::fmt::Display for VectorType<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "<{} x {}>", self.count, self.element)
    }
}

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Undefined,
    Zeros,
    /// A local value: its name, and its spelling.
    Local(&'a str, &'a str),
    Constant(&'a str),
}

/// A shufflevector, or a bitcast between vectors.
pub struct Rearrangement<'a> {
    pub result: VectorType<'a>,
    pub operand_type: VectorType<'a>,
    pub operands: Vec<Value<'a>>,
    /// `None` for a bitcast.
    pub mask: Option<Vec<Option<usize>>>,
    /// From the result's name to the last operand; metadata may follow.
    pub span: Range<usize>,
    pub metadata: &'a str,
}

pub struct Definition<'a> {
    /// The result's name, as it is spelled.
    pub spelling: &'a str,
    pub opcode: &'a str,
    pub block: usize,
    pub rearrangement: Option<Rearrangement<'a>>,
    /// Uses other than by debug records, and the bytes of those.
    pub uses: usize,
    pub debug_uses: Vec<Range<usize>>,
}

pub struct Body<'a> {
    pub definitions: Vec<Definition<'a>>,
    pub by_name: FxHashMap<&'a str, usize>,
}

/// Limits on one function, which bound the memory: its tokens, and the bytes of its rearrangements.
pub const MAX_TOKENS: usize = 1 << 22;
const MAX_BYTES: usize = 1 << 23;

/// `None` past a limit.
pub fn read<'a>(module: &'a str, tokens: &[Token<'a>]) -> Option<Body<'a>> {
    let mut room = (tokens.len() < MAX_TOKENS).then_some(MAX_BYTES)?;
    let mut body = Body { definitions: Vec::new(), by_name: FxHashMap::default() };
    let (mut block, mut uses, mut debug_end) = (0, Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        let text = |ahead: usize| tokens.get(at + ahead).map_or("", |token| token.text);
        block += usize::from(token.text == ":" || TERMINATORS.contains(&token.text));
        if (token.text.starts_with("#dbg_") || token.text.starts_with("@llvm.dbg."))
            && at >= debug_end
        {
            debug_end = at + 1 + bracketed(&tokens[at + 1..]).unwrap_or(tokens.len());
        }
        match token.local() {
            Some(name) if text(1) == "=" => {
                // Even a debug record that is never closed ends here.
                debug_end = at;
                body.by_name.insert(name, body.definitions.len());
                let rearrangement = rearrangement(module, &tokens[at..]);
                room = room
                    .checked_sub(rearrangement.as_ref().map_or(0, |found| found.result.bytes()))?;
                let (spelling, opcode) = (token.text, text(2));
                body.definitions.push(Definition {
                    spelling,
                    opcode,
                    block,
                    rearrangement,
                    uses: 0,
                    debug_uses: Vec::new(),
                });
            }
            Some(name) => uses.push((name, (at < debug_end).then_some(token.at..token.end()))),
            None => {}
        }
    }
    for (name, debug) in uses {
        if let Some(definition) = body.by_name.get(name).map(|&index| &mut body.definitions[index])
        {
            definition.uses += usize::from(debug.is_none());
            definition.debug_uses.extend(debug);
        }
    }
    Some(body)
}

struct Cursor<'a, 'b> {
    module: &'a str,
    rest: &'b [Token<'a>],
    /// The end of the last token taken.
    end: usize,
}

/// `tokens` starts with `%name =`.
fn rearrangement<'a>(module: &'a str, tokens: &[Token<'a>]) -> Option<Rearrangement<'a>> {
    let opcode = tokens
        .get(2)
        .map(|token| token.text)
        .filter(|text| matches!(*text, "shufflevector" | "bitcast"))?;
    let mut cursor = Cursor { module, rest: &tokens[3..], end: 0 };
    let operand_type = cursor.vector_type()?;
    let mut operands = vec![cursor.value()?];
    let (result, mask) = if opcode == "bitcast" {
        cursor.expect("to")?;
        (cursor.vector_type().filter(|result| result.bytes() == operand_type.bytes())?, None)
    } else {
        cursor.expect(",")?;
        cursor.vector_type().filter(|&second| second == operand_type)?;
        operands.push(cursor.value()?);
        cursor.expect(",")?;
        let count = cursor.vector_type()?.count;
        (VectorType { count, ..operand_type }, Some(cursor.mask(count, 2 * operand_type.count)?))
    };
    let span = tokens[0].at..cursor.end;
    // `, !dbg !7`, or `, !name !{...}`.
    while let [comma, kind, node, after @ ..] = cursor.rest
        && comma.text == ","
        && kind.text.starts_with('!')
    {
        let has_body = node.text.starts_with('!')
            && after.first().is_some_and(|open| matches!(open.text, "{" | "("));
        cursor.take(3 + if has_body { bracketed(after)? } else { 0 })?;
    }
    Some(Rearrangement {
        result,
        operand_type,
        operands,
        mask,
        metadata: &module[span.end..cursor.end],
        span,
    })
}

impl<'a, 'b> Cursor<'a, 'b> {
    fn take(&mut self, count: usize) -> Option<&'b [Token<'a>]> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(count)?;
        self.end = taken.last()?.end();
        Some(taken)
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        (self.take(1)?[0].text == text).then_some(())
    }

    /// A word, a bracket, or a word and its bracket, as in `splat (i32 1)`.
    fn term(&mut self) -> Option<&'b [Token<'a>]> {
        let is_call = self.rest.first()?.nesting() == 0
            && self.rest.get(1).is_some_and(|next| next.text == "(");
        let skip = usize::from(is_call);
        // A term cannot run on into the next instruction; without this, a stray bracket would.
        let within =
            self.rest.iter().position(|token| token.text == "=").unwrap_or(self.rest.len());
        self.take(skip + bracketed(self.rest.get(skip..within)?)?)
    }

    fn vector_type(&mut self) -> Option<VectorType<'a>> {
        let [open, count, x, element, close] = self.take(5)? else { return None };
        let element_bytes = match element.text {
            "i8" => 1,
            "i16" | "half" | "bfloat" => 2,
            "i32" | "float" => 4,
            "i64" | "double" => 8,
            _ => return None,
        };
        let count = count.text.parse::<u16>().ok().filter(|&count| count > 0)?.into();
        ((open.text, x.text, close.text) == ("<", "x", ">")).then_some(VectorType {
            count,
            element: element.text,
            element_bytes,
        })
    }

    fn value(&mut self) -> Option<Value<'a>> {
        let term = self.term()?;
        let elements = || term.iter().skip(2).step_by(3).map(|token| token.text);
        let is_zero = |text| {
            matches!(
                text,
                "0" | "0.0" | "0.000000e+00" | "0xH0000" | "0xR0000" | "poison" | "undef"
            )
        };
        Some(match (term[0].text, term[0].local()) {
            (spelling, Some(name)) => Value::Local(name, spelling),
            ("poison" | "undef", _) => Value::Undefined,
            ("zeroinitializer", _) => Value::Zeros,
            ("<", _) if elements().all(is_zero) => Value::Zeros,
            ("splat", _) if term.get(3).is_some_and(|element| is_zero(element.text)) => {
                Value::Zeros
            }
            _ => Value::Constant(&self.module[term[0].at..self.end]),
        })
    }

    fn mask(&mut self, count: usize, limit: usize) -> Option<Vec<Option<usize>>> {
        let lane = |text: &str| match text {
            "poison" | "undef" => Some(None),
            "zeroinitializer" => Some(Some(0)),
            index => index.parse().ok().filter(|&index| index < limit).map(Some),
        };
        let lanes = match self.term()? {
            [word] => vec![lane(word.text)?; count],
            [splat, _, _, index, _] if splat.text == "splat" => vec![lane(index.text)?; count],
            [open, lanes @ ..] if open.text == "<" => {
                lanes.chunks(3).map(|three| lane(three.get(1)?.text)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        (lanes.len() == count).then_some(lanes)
    }
}
