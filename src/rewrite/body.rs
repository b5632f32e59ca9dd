//! Reads a function's body: its shuffles and bitcasts, its other definitions, and every use.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Cursor, Name, Operand, Token, VectorType, bracketed};

const TERMINATORS: [&str; 8] =
    ["br", "ret", "switch", "invoke", "unreachable", "indirectbr", "resume", "callbr"];

/// A shufflevector, or a bitcast between vectors.
pub struct Rearrangement<'a> {
    pub result: VectorType<'a>,
    pub operand_type: VectorType<'a>,
    pub operands: Vec<Operand<'a>>,
    /// `None` for a bitcast.
    pub mask: Option<Vec<Option<usize>>>,
    /// From the result's name to the last operand; metadata may follow.
    pub span: Range<usize>,
    /// Where the metadata ends.
    pub end: usize,
    /// Its `, !dbg !7`, or nothing.
    pub location: &'a str,
}

pub struct Definition<'a> {
    /// The result's name, as it is spelled.
    pub spelling: &'a str,
    pub is_numbered: bool,
    pub opcode: &'a str,
    pub block: usize,
    pub rearrangement: Option<Rearrangement<'a>>,
    /// The type, the vector and the lane of an `insertelement`.
    pub insertion: Option<(VectorType<'a>, Operand<'a>, usize)>,
    /// Uses other than by debug records, and the bytes of those.
    pub uses: usize,
    pub debug_uses: Vec<Range<usize>>,
}

pub struct Body<'a> {
    /// The parameters that are given a name or a number in the text.
    pub parameters: Vec<Name<'a>>,
    pub definitions: Vec<Definition<'a>>,
    pub by_name: FxHashMap<Name<'a>, usize>,
}

/// Limits on one function, which bound the memory: its tokens, and the bytes of its rearrangements.
pub const MAX_TOKENS: usize = 1 << 22;
const MAX_BYTES: usize = 1 << 23;

/// `None` past a limit.
pub fn read<'a>(
    module: &'a str,
    parameters: Vec<Name<'a>>,
    tokens: &[Token<'a>],
) -> Option<Body<'a>> {
    let mut room = (tokens.len() < MAX_TOKENS).then_some(MAX_BYTES)?;
    let mut body = Body { parameters, definitions: Vec::new(), by_name: FxHashMap::default() };
    let (mut block, mut uses, mut debug_end) = (0, Vec::new(), 0);
    // Use-list orders come last, and are no uses.
    for (at, token) in tokens.iter().take_while(|token| token.text != "uselistorder").enumerate() {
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
                let is_numbered = matches!(name, Name::Numbered(_));
                body.by_name.insert(name, body.definitions.len());
                let rearrangement = rearrangement(module, &tokens[at..]);
                room = room
                    .checked_sub(rearrangement.as_ref().map_or(0, |found| found.result.bytes()))?;
                let insertion = insertion(module, &tokens[at..]);
                room =
                    room.checked_sub(insertion.as_ref().map_or(0, |found| found.0.bytes() / 8))?;
                let (spelling, opcode) = (token.text, text(2));
                body.definitions.push(Definition {
                    spelling,
                    is_numbered,
                    opcode,
                    block,
                    rearrangement,
                    insertion,
                    uses: 0,
                    debug_uses: Vec::new(),
                });
            }
            Some(name) => uses.push((name, (at < debug_end).then_some(token.at..token.end()))),
            None => {}
        }
    }
    for (name, debug) in uses {
        if let Some(definition) = body.by_name.get(&name).map(|&index| &mut body.definitions[index])
        {
            definition.uses += usize::from(debug.is_none());
            definition.debug_uses.extend(debug);
        }
    }
    Some(body)
}

/// `tokens` starts with `%name =`.
fn rearrangement<'a>(module: &'a str, tokens: &[Token<'a>]) -> Option<Rearrangement<'a>> {
    let mut cursor = Cursor::new(module, &tokens[2..], tokens[1].end());
    let (operand_type, operands, result, mask) = if cursor.eat("shufflevector") {
        let shuffle = cursor.shuffle().ok()?;
        let operand_type = shuffle.operand_type;
        let lane = |word: &Token| match word.text {
            "poison" | "undef" => Some(None),
            "zeroinitializer" => Some(Some(0)),
            index => index.parse().ok().filter(|&index| index < 2 * operand_type.count).map(Some),
        };
        let mask: Vec<_> = shuffle.lanes.iter().map(lane).collect::<Option<_>>()?;
        (
            operand_type,
            shuffle.operands.into(),
            VectorType { count: mask.len(), ..operand_type },
            Some(mask),
        )
    } else {
        cursor.eat("bitcast").then_some(())?;
        let (operand_type, operand) = (cursor.vector_type().ok()?, cursor.operand().ok()?);
        cursor.expect("to").ok()?;
        let result =
            cursor.vector_type().ok().filter(|result| result.bytes() == operand_type.bytes())?;
        (operand_type, vec![operand], result, None)
    };
    // Pointers cannot be bitcast to the words that intrinsics take.
    if operand_type.element == "ptr" {
        return None;
    }
    let (span, mut location) = (tokens[0].at..cursor.end, "");
    while let Some((kind, text)) = cursor.attachment() {
        if kind == "!dbg" {
            location = text;
        }
    }
    Some(Rearrangement { result, operand_type, operands, mask, span, end: cursor.end, location })
}

/// `%name = insertelement <4 x i8> %into, i8 %scalar, i32 2`.
fn insertion<'a>(
    module: &'a str,
    tokens: &[Token<'a>],
) -> Option<(VectorType<'a>, Operand<'a>, usize)> {
    let mut cursor = Cursor::new(module, &tokens[2..], tokens[1].end());
    cursor.eat("insertelement").then_some(())?;
    let (vector_type, into) = (cursor.vector_type().ok()?, cursor.operand().ok()?);
    (cursor.eat(",") && cursor.eat(vector_type.element)).then_some(())?;
    cursor.operand().ok().filter(|scalar| *scalar != Operand::Undefined)?;
    (cursor.eat(",") && (cursor.eat("i32") || cursor.eat("i64"))).then_some(())?;
    let Ok(Operand::Constant(lane)) = cursor.operand() else { return None };
    Some((vector_type, into, lane.parse().ok()?))
}
