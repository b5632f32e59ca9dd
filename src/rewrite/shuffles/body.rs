//! Reads a function's body: its blocks and loops, its definitions, and every use.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::{self, Instruction};
use crate::readers::ir::{Name, Operand, Token, bracketed};

const TERMINATORS: [&str; 8] =
    ["br", "ret", "switch", "invoke", "unreachable", "indirectbr", "resume", "callbr"];

pub struct Definition<'a> {
    /// The result's name, as it is spelled.
    pub spelling: &'a str,
    pub is_numbered: bool,
    pub opcode: &'a str,
    /// The start of its text, which is enough to guess its cost.
    pub opening: &'a str,
    pub block: usize,
    /// If it may only move bytes.
    pub instruction: Option<Instruction<'a>>,
    /// Whether a vector type comes first in it, after any flags.
    pub has_vectors: bool,
    /// Uses other than by debug records.
    pub uses: usize,
    /// Those of the uses that only store or return it.
    pub final_uses: usize,
    pub debug_uses: Vec<Range<usize>>,
}

pub struct Body<'a> {
    /// The parameters that are given a name or a number in the text.
    pub parameters: Vec<Name<'a>>,
    pub definitions: Vec<Definition<'a>>,
    by_name: FxHashMap<Name<'a>, usize>,
    /// For each block that is in a loop, a number for the outermost one.
    pub loops: FxHashMap<usize, usize>,
    /// The blocks that are a whole loop by themselves.
    pub repeats: FxHashSet<usize>,
}

impl Body<'_> {
    pub fn definition_of(&self, value: &Operand) -> Option<usize> {
        if let Operand::Local(name, _) = value { self.by_name.get(name).copied() } else { None }
    }

    /// Whether `value` is nothing but inserted scalars, and has one reader.
    pub fn is_built_of_scalars(&self, value: &Operand) -> bool {
        let into = |value: &&Operand| {
            let definition = &self.definitions[self.definition_of(value)?];
            (definition.opcode == "insertelement" && definition.uses == 1).then_some(())?;
            Some(&definition.instruction.as_ref()?.operands.first()?.1)
        };
        let base = std::iter::successors(into(&value), into).take(self.definitions.len()).last();
        base.is_some_and(|base| !matches!(base, Operand::Local(..)))
    }
}

/// The bytes of one function's instructions, which bound the memory.
const MAX_BYTES: usize = 1 << 23;

enum Use {
    Final,
    Other,
    Debug(Range<usize>),
}

/// `None` past the limit.
pub fn read<'a>(
    module: &'a str,
    parameters: Vec<Name<'a>>,
    tokens: &[Token<'a>],
) -> Option<Body<'a>> {
    let mut room = MAX_BYTES;
    let (mut definitions, mut by_name) = (Vec::new(), FxHashMap::default());
    let (mut block, mut uses, mut debug_end, mut is_final) = (0, Vec::new(), 0, false);
    let (mut labels, mut jumps, mut ended) = (FxHashMap::default(), Vec::new(), 0);
    // Use-list orders come last, and are no uses.
    for (at, token) in tokens.iter().take_while(|token| token.text != "uselistorder").enumerate() {
        let text = |ahead: usize| tokens.get(at + ahead).map_or("", |token| token.text);
        if TERMINATORS.contains(&token.text) && text(1) != ":" {
            (ended, block) = (block, block + 1);
        } else if text(1) == ":" && at >= debug_end {
            block += 1;
            labels.insert(Name::spelled(token.text), block);
        }
        if (token.text.starts_with("#dbg_") || token.text.starts_with("@llvm.dbg."))
            && at >= debug_end
        {
            debug_end = at + 1 + bracketed(&tokens[at + 1..]).unwrap_or(tokens.len());
        }
        is_final = matches!(token.text, "store" | "ret") || is_final && token.text != ",";
        match token.local() {
            Some(name) if text(1) == "=" => {
                // Even a debug record that is never closed ends here.
                (debug_end, is_final) = (at, false);
                let is_numbered = matches!(name, Name::Numbered(_));
                by_name.insert(name, definitions.len());
                let instruction = instruction::read(module, &tokens[at..]);
                room =
                    room.checked_sub(instruction.as_ref().map_or(0, |found| found.result.bytes()))?;
                definitions.push(Definition {
                    spelling: token.text,
                    is_numbered,
                    opcode: text(2),
                    opening: opening(module, &tokens[at..]),
                    block,
                    instruction,
                    has_vectors: text(2) != "getelementptr"
                        && (3..7)
                            .take_while(|&ahead| text(ahead) != ",")
                            .any(|ahead| text(ahead) == "<"),
                    uses: 0,
                    final_uses: 0,
                    debug_uses: Vec::new(),
                });
            }
            Some(name) if at > 0 && tokens[at - 1].text == "label" => jumps.push((ended, name)),
            Some(name) if at < debug_end => uses.push((name, Use::Debug(token.at..token.end()))),
            Some(name) => uses.push((name, if is_final { Use::Final } else { Use::Other })),
            None => {}
        }
    }
    for (name, kind) in uses {
        let Some(definition) = by_name.get(&name).map(|&index| &mut definitions[index]) else {
            continue;
        };
        definition.final_uses += usize::from(matches!(kind, Use::Final));
        match kind {
            Use::Debug(span) => definition.debug_uses.push(span),
            _ => definition.uses += 1,
        }
    }
    let edges =
        jumps.iter().filter_map(|(from, label)| Some((*from as u32, *labels.get(label)? as u32)));
    let repeats =
        edges.clone().filter(|(from, to)| from == to).map(|(block, _)| block as usize).collect();
    Some(Body {
        parameters,
        definitions,
        by_name,
        loops: loops(&DiGraph::from_edges(edges)),
        repeats,
    })
}

fn opening<'a>(module: &'a str, tokens: &[Token]) -> &'a str {
    const TOKENS: usize = 24;
    let text = &module[tokens[0].at..tokens[tokens.len().min(TOKENS) - 1].end()];
    text.lines().next().unwrap_or(text)
}

fn loops(jumps: &DiGraph<(), ()>) -> FxHashMap<usize, usize> {
    let cycles = kosaraju_scc(jumps)
        .into_iter()
        .filter(|blocks| blocks.len() > 1 || jumps.contains_edge(blocks[0], blocks[0]));
    cycles
        .enumerate()
        .flat_map(|(number, blocks)| blocks.into_iter().map(move |block| (block.index(), number)))
        .collect()
}
