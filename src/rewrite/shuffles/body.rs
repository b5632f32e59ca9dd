//! What a function's body means for its shuffles: its loops, its definitions, and every use.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::instruction::{self, Instruction};
use crate::readers::ir::{Graph, Name, Operand, Statement, Token};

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

/// `None` past the limit.
pub fn read<'a>(graph: &Graph<'a, '_>, parameters: Vec<Name<'a>>) -> Option<Body<'a>> {
    let mut room = MAX_BYTES;
    let (mut definitions, mut by_name) = (Vec::new(), FxHashMap::default());
    for (block, statement) in graph.statements() {
        let Some(name) = statement.result.and_then(|result| result.local()) else { continue };
        let tokens = &graph.tokens[statement.start..];
        let instruction = instruction::read(graph.module, tokens);
        room = room.checked_sub(instruction.as_ref().map_or(0, |found| found.result.bytes()))?;
        let mut first_words = tokens.iter().skip(3).take(4).take_while(|token| token.text != ",");
        by_name.insert(name.clone(), definitions.len());
        definitions.push(Definition {
            spelling: tokens[0].text,
            is_numbered: matches!(name, Name::Numbered(_)),
            opcode: tokens[2].text,
            opening: opening(graph.module, tokens),
            block,
            instruction,
            has_vectors: statement.opcode != "getelementptr"
                && first_words.any(|token| token.text == "<"),
            uses: 0,
            final_uses: 0,
            debug_uses: Vec::new(),
        });
    }
    for one in graph.blocks.iter().flat_map(|own| own.statements.iter().chain(&own.debug_records)) {
        count_uses(one, &by_name, &mut definitions);
    }
    let entries = graph.entries.iter().enumerate();
    let edges = entries.flat_map(|(to, edges)| edges.iter().map(move |edge| (edge.from, to)));
    let repeats = edges.clone().filter(|(from, to)| from == to).map(|edge| edge.0).collect();
    let loops = loops(&DiGraph::from_edges(edges));
    Some(Body { parameters, definitions, by_name, loops, repeats })
}

fn count_uses(one: &Statement, by_name: &FxHashMap<Name, usize>, definitions: &mut [Definition]) {
    let is_for_debugging = one.opcode.starts_with("#dbg_")
        || one.rest.iter().take(4).any(|token| token.text.starts_with("@llvm.dbg."));
    let mut is_final = matches!(one.opcode, "store" | "ret");
    for token in &one.tokens[usize::from(one.result.is_some())..] {
        is_final &= token.text != ",";
        let Some(&at) = token.local().and_then(|name| by_name.get(&name)) else { continue };
        if is_for_debugging {
            definitions[at].debug_uses.push(token.at..token.end());
        } else {
            definitions[at].uses += 1;
            definitions[at].final_uses += usize::from(is_final);
        }
    }
}

fn opening<'a>(module: &'a str, tokens: &[Token]) -> &'a str {
    const TOKENS: usize = 24;
    let text = &module[tokens[0].at..tokens[tokens.len().min(TOKENS) - 1].end()];
    text.lines().next().unwrap_or(text)
}

fn loops(jumps: &DiGraph<(), (), usize>) -> FxHashMap<usize, usize> {
    let cycles = kosaraju_scc(jumps)
        .into_iter()
        .filter(|blocks| blocks.len() > 1 || jumps.contains_edge(blocks[0], blocks[0]));
    cycles
        .enumerate()
        .flat_map(|(number, blocks)| blocks.into_iter().map(move |block| (block.index(), number)))
        .collect()
}
