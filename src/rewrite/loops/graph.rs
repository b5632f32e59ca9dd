//! The blocks of a function, the edges between them, and where each value is defined.

use rustc_hash::FxHashMap;

use crate::readers::ir::{self, Block, Name, Statement, Token};

pub struct Graph<'a, 'b> {
    pub module: &'a str,
    pub blocks: Vec<Block<'a, 'b>>,
    /// For each block, the edges that lead to it.
    pub entries: Vec<Vec<Edge<'a>>>,
    pub definitions: FxHashMap<Name<'a>, Statement<'a, 'b>>,
    labels: FxHashMap<Name<'a>, usize>,
}

#[derive(Clone, Copy)]
pub struct Edge<'a> {
    pub from: usize,
    /// The opcode that takes it, and the word with which that names the block.
    pub opcode: &'a str,
    pub target: Token<'a>,
}

impl<'a, 'b> Graph<'a, 'b> {
    /// `None` if an edge leads to a block that has no label.
    pub fn of(module: &'a str, tokens: &'b [Token<'a>]) -> Option<Self> {
        let blocks = ir::blocks(module, tokens);
        let label =
            |(at, block): (usize, &Block<'a, 'b>)| Some((Name::spelled(block.label?.text), at));
        let labels: FxHashMap<_, _> = blocks.iter().enumerate().filter_map(label).collect();
        let (mut entries, mut definitions) = (vec![Vec::new(); blocks.len()], FxHashMap::default());
        for (from, block) in blocks.iter().enumerate() {
            for statement in
                block.statements.iter().filter(|one| !one.opcode.starts_with("uselistorder"))
            {
                for target in statement.targets() {
                    let edge = Edge { from, opcode: statement.opcode, target };
                    entries[*labels.get(&target.local()?)?].push(edge);
                }
                definitions
                    .extend(statement.result.and_then(|name| Some((name.local()?, *statement))));
            }
        }
        Some(Graph { module, blocks, entries, definitions, labels })
    }

    pub fn block(&self, target: Token<'a>) -> Option<usize> {
        self.labels.get(&target.local()?).copied()
    }

    pub fn phis(&self, block: usize) -> impl Iterator<Item = &Statement<'a, 'b>> {
        self.blocks[block].statements.iter().take_while(|statement| statement.opcode == "phi")
    }
}
