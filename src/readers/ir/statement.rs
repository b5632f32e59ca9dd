//! A function's body as blocks of statements, and their parts.

use super::{Token, bracketed};

/// Words between an opcode and its first type. Those that change the meaning are not among them.
const FLAGS: [&str; 16] = [
    "nuw", "nsw", "nusw", "exact", "disjoint", "nneg", "samesign", "inbounds", "fast", "nnan",
    "ninf", "nsz", "arcp", "contract", "afn", "reassoc",
];

const TERMINATORS: [&str; 6] = ["br", "ret", "switch", "unreachable", "indirectbr", "resume"];

#[derive(Clone, Copy)]
pub struct Statement<'a, 'b> {
    pub result: Option<Token<'a>>,
    pub opcode: &'a str,
    /// What follows the opcode.
    pub rest: &'b [Token<'a>],
    /// All of it, and the number of its first token in the function.
    pub tokens: &'b [Token<'a>],
    pub start: usize,
}

#[derive(Default)]
pub struct Block<'a, 'b> {
    pub label: Option<Token<'a>>,
    pub statements: Vec<Statement<'a, 'b>>,
    pub debug_records: Vec<Statement<'a, 'b>>,
}

/// A type and a value, such as `i32 %x`.
#[derive(Clone, Copy)]
pub struct Typed<'a, 'b> {
    pub kind: &'b [Token<'a>],
    pub value: &'b [Token<'a>],
}

pub(super) fn blocks<'a, 'b>(module: &str, tokens: &'b [Token<'a>]) -> Vec<Block<'a, 'b>> {
    let (mut blocks, mut start, mut has_ended) = (vec![Block::default()], 0, false);
    while start < tokens.len() {
        if tokens.get(start + 1).is_some_and(|next| next.text == ":") {
            blocks.push(Block { label: Some(tokens[start]), ..Block::default() });
            (start, has_ended) = (start + 2, false);
            continue;
        }
        // Use-list orders come last, and do nothing.
        if tokens[start].text.starts_with("uselistorder") {
            break;
        }
        blocks.extend(has_ended.then(Block::default));
        let end = start + statement_length(module, &tokens[start..]);
        let block = blocks.last_mut().expect("a block");
        match Statement::of(&tokens[start..end], start) {
            Some(one) if one.opcode.starts_with("#dbg_") => block.debug_records.push(one),
            other => block.statements.extend(other),
        }
        has_ended = block.statements.last().is_some_and(|last| {
            TERMINATORS.contains(&last.opcode) || last.targets().next().is_some()
        });
        start = end;
    }
    blocks
}

/// It ends where another is seen to start, or with its line, unless that is seen to go on.
fn statement_length(module: &str, tokens: &[Token]) -> usize {
    let mut depth = 0;
    let starts_another = |&at: &usize| {
        let (before, token) = (tokens[at - 1], tokens[at]);
        depth += before.nesting();
        let next = tokens.get(at + 1).map_or("", |next| next.text);
        let is_an_opcode = token.text == "store" || TERMINATORS.contains(&token.text);
        let goes_on = matches!(before.text, "," | "=") || matches!(token.text, "," | "to" | "=");
        let starts_a_line = module[before.end()..token.at].contains(['\n', '\r']) && !goes_on;
        next == "=" && token.local().is_some()
            || depth <= 0 && (next == ":" || is_an_opcode || starts_a_line)
    };
    (1..tokens.len()).find(starts_another).unwrap_or(tokens.len())
}

/// `tokens`, cut at the commas outside brackets.
pub fn parts<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b [Token<'a>]> {
    let mut depth = 0;
    tokens.split(move |token| {
        depth += token.nesting();
        depth == 0 && token.text == ","
    })
}

impl<'a, 'b> Statement<'a, 'b> {
    fn of(tokens: &'b [Token<'a>], start: usize) -> Option<Self> {
        let (result, rest) = match tokens {
            [name, equals, rest @ ..] if equals.text == "=" => (Some(*name), rest),
            _ => (None, tokens),
        };
        let is_tail = matches!(rest.first()?.text, "tail" | "notail");
        let (opcode, rest) = rest[usize::from(is_tail)..].split_first()?;
        Some(Statement { result, opcode: opcode.text, rest, tokens, start })
    }

    pub fn has(&self, word: &str) -> bool {
        self.rest.iter().any(|token| token.text == word)
    }

    /// What stands between its commas, without flags, alignment and metadata. Anything that follows
    /// those on the line is a part too, so that it is not overlooked.
    pub fn parts(&self) -> Vec<&'b [Token<'a>]> {
        let flags = self.rest.iter().take_while(|token| FLAGS.contains(&token.text)).count();
        let is_a_note = |part: &[Token]| matches!(part, [kind, _] if kind.text == "align" || kind.text.starts_with('!'));
        parts(&self.rest[flags..]).filter(|part| !is_a_note(part)).collect()
    }

    /// The blocks that it may go to.
    pub fn targets(&self) -> impl Iterator<Item = Token<'a>> + use<'a, 'b> {
        self.rest.windows(2).filter(|pair| pair[0].text == "label").map(|pair| pair[1])
    }

    /// The word after `kind`, as `!7` is after `!dbg`.
    pub fn after(&self, kind: &str) -> Option<&'a str> {
        Some(self.rest.windows(2).find(|pair| pair[0].text == kind)?[1].text)
    }

    /// Of a `phi`: each value, and the block that it comes from.
    pub fn incoming(&self) -> Option<Vec<(Typed<'a, 'b>, Token<'a>)>> {
        let mut all = self.parts();
        let Typed { kind, value: first } = Typed::of(all.first()?)?;
        all[0] = first;
        let one = |part: &'b [Token<'a>]| match part {
            [_, value @ .., _, from, _] if !value.is_empty() => {
                Some((Typed { kind, value }, *from))
            }
            _ => None,
        };
        all.into_iter().map(one).collect()
    }

    /// Of a `call`: the function, and those of its arguments that are one word each.
    pub fn call(&self) -> Option<(&'a str, Vec<Option<Typed<'a, 'b>>>)> {
        let all = self.parts();
        let [call] = all[..] else { return None };
        let (name, after) =
            call[call.iter().position(|token| token.text.starts_with('@'))?..].split_first()?;
        let (arguments, tail) = after.split_at(bracketed(after)?);
        // An assumption says what it assumes there.
        (name.text == "@llvm.assume" || tail.iter().all(|word| word.text.starts_with('#')))
            .then_some(())?;
        let argument = |part: &'b [Token<'a>]| {
            let value = part.last_chunk::<1>().filter(|[last]| last.nesting() == 0)?;
            Some(Typed { value, ..Typed::of(part)? })
        };
        Some((name.text, parts(arguments.get(1..arguments.len() - 1)?).map(argument).collect()))
    }
}

impl<'a, 'b> Typed<'a, 'b> {
    pub fn of(tokens: &'b [Token<'a>]) -> Option<Self> {
        let first = bracketed(tokens)?;
        let stars = tokens[first..].iter().take_while(|token| token.text == "*").count();
        let (kind, value) = tokens.split_at(first + stars);
        (value.first()?.text != "addrspace").then_some(Typed { kind, value })
    }
}
