//! Reads the instructions that may only move bytes, each as what it does to the bytes of its operands.

use std::ops::Range;

use itertools::{Itertools, iproduct};

use crate::machine::{self, Op};
use crate::readers::ir::{self, Cursor, Operand, Token, VectorType};

/// A byte of a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Byte {
    Any,
    Known(u8),
    /// The number of an operand or a source, and a byte of it.
    Of(u32, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type<'a> {
    /// See [`Cursor::other_type`] for what is no vector.
    pub lanes: VectorType<'a>,
    /// Whether it can be cut into the vectors of words that intrinsics take.
    pub is_vector: bool,
}

impl Type<'_> {
    pub fn bytes(self) -> usize {
        self.lanes.bytes()
    }
}

pub enum Operation {
    /// Each byte of the result, as a byte of an operand.
    Move(Vec<Byte>),
    /// An AND or OR of any length. It moves bytes only beside the right constants.
    Bytewise(Op),
    /// With the bytes in a vector that its name implies.
    Intrinsic(Op, usize),
}

/// What LLVM makes of an instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Free,
    Shuffle,
    /// A shuffle that LLVM cannot select at all, or a part of its result.
    Unselectable,
    Element,
    Narrowing,
    Widening,
    Shift,
    Logic,
    Intrinsic(Op),
}

pub struct Instruction<'a> {
    pub kind: Kind,
    pub operation: Operation,
    pub result: Type<'a>,
    pub operands: Vec<(Type<'a>, Operand<'a>)>,
    /// From the result's name to the last operand; metadata may follow.
    pub span: Range<usize>,
    /// Where the metadata ends.
    pub end: usize,
    /// Its `, !dbg !7`, or nothing.
    pub location: &'a str,
}

/// Words that promise something of a value. A replacement may drop the promise.
const PROMISES: [&str; 14] = [
    "nuw", "nsw", "exact", "disjoint", "nneg", "noundef", "fast", "nnan", "ninf", "nsz", "arcp",
    "contract", "afn", "reassoc",
];

type Meaning<'a> = (Kind, Type<'a>, Operation);

struct Reader<'a, 'b> {
    cursor: Cursor<'a, 'b>,
    operands: Vec<(Type<'a>, Operand<'a>)>,
}

/// `tokens` starts with `%name =`.
pub fn read<'a>(module: &'a str, tokens: &[Token<'a>]) -> Option<Instruction<'a>> {
    let mut reader =
        Reader { cursor: Cursor::new(module, &tokens[2..], tokens[1].end()), operands: Vec::new() };
    reader.cursor.skip_while(|word| matches!(word, "tail" | "notail"));
    let opcode = reader.cursor.word()?;
    let (kind, result, operation) = match opcode {
        "shufflevector" => reader.shuffle()?,
        "bitcast" | "trunc" | "zext" => reader.cast(opcode)?,
        "shl" | "lshr" | "and" | "or" => reader.binary(opcode)?,
        "select" => reader.select()?,
        "extractelement" | "extractvalue" => reader.extraction(opcode)?,
        "insertelement" => reader.insertion()?,
        "call" => reader.call()?,
        _ => return None,
    };
    let Reader { mut cursor, operands } = reader;
    let (span, mut location) = (tokens[0].at..cursor.end, "");
    while let Some((kind, text)) = cursor.attachment() {
        if kind == "!dbg" {
            location = text;
        }
    }
    // Whatever else follows a call on its line belongs to it.
    let rest = module[cursor.end..].trim_start_matches([' ', '\t']);
    (opcode != "call" || rest.starts_with(['\n', '\r', ';'])).then_some(())?;
    Some(Instruction { kind, operation, result, operands, span, end: cursor.end, location })
}

/// `count` elements of `size` bytes, each an element of an operand or undefined.
fn elements(
    count: usize,
    size: usize,
    from: impl Fn(usize) -> Option<(usize, usize)>,
) -> Operation {
    let byte = |(lane, byte): (usize, usize)| {
        from(lane).map_or(Byte::Any, |(operand, lane)| {
            Byte::Of(operand as u32, (lane * size + byte) as u32)
        })
    };
    Operation::Move(iproduct!(0..count, 0..size).map(byte).collect())
}

/// Byte `n` of each element of `result` is byte `from(lane, n)` of operand 0's, or else zero.
fn within_elements(
    operand: Type,
    result: Type,
    from: impl Fn(usize, usize) -> Option<usize>,
) -> Operation {
    let size = operand.lanes.element_bytes;
    let byte = |(lane, byte): (usize, usize)| {
        let from = from(lane, byte).filter(|&from| from < size);
        from.map_or(Byte::Known(0), |from| Byte::Of(0, (lane * size + from) as u32))
    };
    Operation::Move(
        iproduct!(0..result.lanes.count, 0..result.lanes.element_bytes).map(byte).collect(),
    )
}

/// The bytes of a constant operand, with `None` for those that are undefined.
pub fn constant_bytes((own, value): &(Type, Operand)) -> Option<Vec<Option<u8>>> {
    match value {
        Operand::Undefined => Some(vec![None; own.bytes()]),
        Operand::Zeros => Some(vec![Some(0); own.bytes()]),
        Operand::Constant(spelling) => ir::constant_bytes(spelling, own.lanes),
        Operand::Local(..) => None,
    }
}

impl<'a> Reader<'a, '_> {
    /// Pointers cannot be bitcast to words, and so are no type here.
    fn any_type(&mut self) -> Option<Type<'a>> {
        self.cursor.skip_while(|word| PROMISES.contains(&word));
        let found = match self.cursor.vector_type() {
            Ok(lanes) => Type { lanes, is_vector: true },
            Err(_) => Type { lanes: self.cursor.other_type()?, is_vector: false },
        };
        self.cursor.skip_while(|word| PROMISES.contains(&word));
        Some(found).filter(|found| found.lanes.element != "ptr")
    }

    /// Reads a type and a value, after a comma unless they are the first.
    fn operand(&mut self) -> Option<Type<'a>> {
        (self.operands.is_empty() || self.cursor.eat(",")).then_some(())?;
        let own = self.any_type()?;
        self.operands.push((own, self.cursor.operand().ok()?));
        Some(own)
    }

    /// Reads a constant, which is no operand afterwards.
    fn index(&mut self, limit: usize) -> Option<usize> {
        self.operand()?;
        let (_, Operand::Constant(digits)) = self.operands.pop()? else { return None };
        digits.parse().ok().filter(|&index| index < limit)
    }

    fn shuffle(&mut self) -> Option<Meaning<'a>> {
        let shuffle =
            self.cursor.shuffle().ok().filter(|shuffle| shuffle.operand_type.element != "ptr")?;
        let (lanes, count) = (shuffle.operand_type, shuffle.operand_type.count);
        let lane = |word: &Token| match word.text {
            "poison" | "undef" => Some(None),
            "zeroinitializer" => Some(Some(0)),
            index => index.parse().ok().filter(|&index| index < 2 * count).map(Some),
        };
        let mask: Vec<Option<usize>> = shuffle.lanes.iter().map(lane).collect::<Option<_>>()?;
        self.operands
            .extend(shuffle.operands.map(|value| (Type { lanes, is_vector: true }, value)));
        let result = Type { lanes: VectorType { count: mask.len(), ..lanes }, is_vector: true };
        let from = |lane: usize| mask[lane].map(|index| (index / count, index % count));
        Some((Kind::Shuffle, result, elements(mask.len(), lanes.element_bytes, from)))
    }

    fn cast(&mut self, opcode: &str) -> Option<Meaning<'a>> {
        let operand = self.operand()?;
        let result = self.cursor.eat("to").then(|| self.any_type())??;
        (operand.lanes.element != "i1" && result.lanes.element != "i1").then_some(())?;
        if opcode == "bitcast" {
            let same = elements(1, result.bytes(), |_| Some((0, 0)));
            return (result.bytes() == operand.bytes()).then_some((Kind::Free, result, same));
        }
        let kind = if opcode == "zext" { Kind::Widening } else { Kind::Narrowing };
        (result.lanes.count == operand.lanes.count)
            .then(|| (kind, result, within_elements(operand, result, |_, byte| Some(byte))))
    }

    fn binary(&mut self, opcode: &str) -> Option<Meaning<'a>> {
        let own = self.operand().filter(|own| own.lanes.element != "i1")?;
        let second = (own, self.cursor.eat(",").then(|| self.cursor.operand().ok())??);
        if let "and" | "or" = opcode {
            self.operands.push(second);
            return Some((
                Kind::Logic,
                own,
                Operation::Bytewise(if opcode == "and" { Op::And } else { Op::Or }),
            ));
        }
        // An amount past the element's width gives poison, for which anything may stand.
        let whole_bytes = |amount: &[Option<u8>]| {
            amount[0].filter(|bits| bits % 8 == 0).map(|bits| usize::from(bits / 8))
        };
        let amounts = constant_bytes(&second)?
            .chunks(own.lanes.element_bytes)
            .map(whole_bytes)
            .collect::<Option<Vec<_>>>()?;
        let from = |lane: usize, byte: usize| {
            if opcode == "shl" {
                byte.checked_sub(amounts[lane])
            } else {
                Some(byte + amounts[lane])
            }
        };
        Some((Kind::Shift, own, within_elements(own, own, from)))
    }

    fn select(&mut self) -> Option<Meaning<'a>> {
        let (condition, own, other) = (self.operand()?, self.operand()?, self.operand()?);
        (own == other && own.is_vector && condition.lanes.count == own.lanes.count).then_some(())?;
        let choices = constant_bytes(&self.operands.remove(0))?;
        let from = |lane: usize| Some((usize::from(choices[lane] == Some(0)), lane));
        Some((Kind::Shuffle, own, elements(own.lanes.count, own.lanes.element_bytes, from)))
    }

    fn extraction(&mut self, opcode: &str) -> Option<Meaning<'a>> {
        if opcode == "extractelement" {
            let whole = self.operand().filter(|whole| whole.is_vector)?.lanes;
            let (lane, result) = (
                self.index(whole.count)?,
                Type { lanes: VectorType { count: 1, ..whole }, is_vector: false },
            );
            return Some((
                Kind::Element,
                result,
                elements(1, whole.element_bytes, |_| Some((0, lane))),
            ));
        }
        let member = self.cursor.first_member()?;
        let whole = self.operand()?;
        let number: usize = self.cursor.eat(",").then(|| self.cursor.word()?.parse().ok())??;
        let kind = if whole.bytes() > 2 * member.bytes() { Kind::Unselectable } else { Kind::Free };
        let part = elements(1, member.bytes(), |_| Some((0, number)));
        (number < whole.bytes() / member.bytes()).then_some((
            kind,
            Type { lanes: member, is_vector: true },
            part,
        ))
    }

    fn insertion(&mut self) -> Option<Meaning<'a>> {
        let (whole, element) = (self.operand()?, self.operand()?);
        (whole.is_vector && element.bytes() == whole.lanes.element_bytes).then_some(())?;
        let place = self.index(whole.lanes.count)?;
        let from = |lane: usize| Some(if lane == place { (1, 0) } else { (0, lane) });
        Some((Kind::Element, whole, elements(whole.lanes.count, element.bytes(), from)))
    }

    fn call(&mut self) -> Option<Meaning<'a>> {
        let result = self.any_type()?;
        let name = self.cursor.word()?.strip_prefix("@llvm.")?.trim_start_matches("experimental.");
        self.cursor.eat("(").then_some(())?;
        while !self.cursor.eat(")") {
            self.operand()?;
        }
        self.cursor.skip_while(|word| {
            word.strip_prefix('#').is_some_and(|group| group.parse::<u32>().is_ok())
        });
        if let Some(name) = name.strip_prefix("hexagon.V6.") {
            let (name, len) = name.strip_suffix(".128B").map_or((name, 64), |name| (name, 128));
            let op = machine::Instruction::from_name(name)?.0;
            return Some((Kind::Intrinsic(op), result, Operation::Intrinsic(op, len)));
        }
        let (VectorType { count, element_bytes: size, .. }, parts) =
            (result.lanes, self.operands.len());
        let operand = self.operands.iter().map(|operand| operand.0).all_equal_value().ok()?;
        (operand.is_vector
            && parts * operand.bytes() == result.bytes()
            && operand.lanes.element_bytes == size)
            .then_some(())?;
        let factor = |stem: &str| {
            name.strip_prefix(stem)?
                .split('.')
                .next()?
                .parse()
                .ok()
                .filter(|&factor| factor > 0 && count % factor == 0)
        };
        let (factor, operation): (usize, _) = if let Some(factor) =
            factor("vector.interleave").filter(|&factor| factor == parts)
        {
            (factor, elements(count, size, |lane| Some((lane % factor, lane / factor))))
        } else if parts > 1 {
            return None;
        } else if let Some(factor) = factor("vector.deinterleave") {
            (
                factor,
                elements(count, size, |lane| {
                    Some((0, lane * factor % count + lane * factor / count))
                }),
            )
        } else if name.starts_with("vector.reverse") {
            (1, elements(count, size, |lane| Some((0, count - 1 - lane))))
        } else {
            name.starts_with("bswap.")
                .then(|| (1, within_elements(operand, result, |_, byte| Some(size - 1 - byte))))?
        };
        Some((if factor > 2 { Kind::Unselectable } else { Kind::Shuffle }, result, operation))
    }
}
