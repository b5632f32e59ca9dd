//! The blocks of a function, and the edges between them.

use rustc_hash::FxHashMap;

use super::statement::blocks;
use super::{Block, Name, Statement, Token};

pub struct Graph<'a, 'b> {
    pub module: &'a str,
    pub tokens: &'b [Token<'a>],
    pub blocks: Vec<Block<'a, 'b>>,
    /// For each block, the edges that lead to it.
    pub entries: Vec<Vec<Edge<'a>>>,
    /// False if an edge is missing, since it leads to a block that has no label.
    pub has_all_edges: bool,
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
    pub fn of(module: &'a str, tokens: &'b [Token<'a>]) -> Self {
        let blocks = blocks(module, tokens);
        let label =
            |(at, block): (usize, &Block<'a, 'b>)| Some((Name::spelled(block.label?.text), at));
        let labels: FxHashMap<_, _> = blocks.iter().enumerate().filter_map(label).collect();
        let mut entries = vec![Vec::new(); blocks.len()];
        let mut has_all_edges = true;
        for (from, block) in blocks.iter().enumerate() {
            for statement in &block.statements {
                for target in statement.targets() {
                    match target.local().and_then(|name| labels.get(&name)) {
                        Some(&to) => {
                            entries[to].push(Edge { from, opcode: statement.opcode, target })
                        }
                        None => has_all_edges = false,
                    }
                }
            }
        }
        Graph { module, tokens, blocks, entries, has_all_edges, labels }
    }

    /// Each, with the number of its block.
    pub fn statements(&self) -> impl Iterator<Item = (usize, &Statement<'a, 'b>)> {
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(|(at, block)| block.statements.iter().map(move |one| (at, one)))
    }

    pub fn block(&self, target: Token<'a>) -> Option<usize> {
        self.labels.get(&target.local()?).copied()
    }

    pub fn phis(&self, block: usize) -> impl Iterator<Item = &Statement<'a, 'b>> {
        self.blocks[block].statements.iter().take_while(|statement| statement.opcode == "phi")
    }
}
