//! One function, in the forms that lifting needs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::call::SKIP;
use super::obstacle::{Attempt, Obstacle};
use crate::readers::ir::{
    Foreign, Graph, Instruction, Local, Loop, Loops, Module, Scalars, Statement, Token, Types,
};

/// The hints of a loop that LLVM has vectorised, or is told not to.
const HINTS: [(&str, &str, Obstacle); 3] = [
    ("isvectorized", "1", Obstacle::Vectorised),
    ("vectorize.width", "1", Obstacle::Pragma),
    ("vectorize.enable", "false", Obstacle::Pragma),
];

pub struct Body<'a, 'b> {
    pub module: &'b Module<'a>,
    pub types: &'b Types<'a, 'b>,
    pub graph: Graph<'a, 'b>,
    pub loops: Loops,
    pub scalars: Scalars<'a>,
    /// Each word that names a scalar as an operand, with its block. Debug information does not count.
    uses: FxHashMap<Local, Vec<(usize, Token<'a>)>>,
}

impl<'a, 'b> Body<'a, 'b> {
    /// `None` if it has no loop.
    pub fn of(
        module: &'b Module<'a>,
        types: &'b Types<'a, 'b>,
        tokens: &'b [Token<'a>],
    ) -> Option<Self> {
        let graph = Graph::of(module.text, tokens);
        let loops = Some(Loops::of(&graph)).filter(|own| !own.all.is_empty())?;
        let scalars = Scalars::of(&graph, types);
        let is_debugging =
            |own: &Statement| own.rest.iter().any(|word| word.text.starts_with("@llvm.dbg."));
        let statements = graph.statements().filter(|own| !is_debugging(own.1));
        let words =
            statements.flat_map(|(block, own)| own.rest.iter().map(move |&word| (block, word)));
        let mut uses = FxHashMap::<_, Vec<_>>::default();
        for (block, word) in words {
            if let Some(&local) = word.local().and_then(|name| scalars.names.get(&name)) {
                uses.entry(local).or_default().push((block, word));
            }
        }
        Some(Body { module, types, graph, loops, scalars, uses })
    }

    pub fn uses_outside(&self, local: Local, own: &Loop) -> Vec<Token<'a>> {
        self.uses
            .get(&local)
            .into_iter()
            .flatten()
            .filter(|user| !own.blocks.contains(&user.0))
            .map(|user| user.1)
            .collect()
    }

    /// The scalars of a loop that are used after it; `None` if one has the name of a type, and so cannot be renamed.
    pub fn used_after(&self, own: &Loop) -> Option<Vec<Local>> {
        let results = own
            .blocks
            .iter()
            .sorted()
            .flat_map(|&block| &self.scalars.blocks[block])
            .filter_map(Instruction::result);
        let used = results.filter(|&local| !self.uses_outside(local, own).is_empty());
        used.map(|local| {
            (!self.module.definitions.contains_key(self.scalars.all[local].spelling))
                .then_some(local)
        })
        .collect()
    }

    pub fn branch(&self, latch: usize) -> &Statement<'a, 'b> {
        self.graph.blocks[latch].statements.last().expect("an edge leaves it")
    }

    pub fn only_returns(&self, block: usize) -> bool {
        matches!(&self.graph.blocks[block].statements[..], [only] if only.opcode == "ret" && only.has("void"))
    }

    /// The tokens of the node of metadata that is that of a loop.
    fn hints(&self, own: &Loop) -> Vec<Token<'a>> {
        self.branch(own.latches[0])
            .after("!llvm.loop")
            .map_or(Vec::new(), |name| self.module.node(name))
    }

    /// Its file and its line, if the module has them.
    pub fn place(&self, own: &Loop) -> Option<(&'a str, u32)> {
        let mut nodes = self
            .hints(own)
            .into_iter()
            .map(|word| word.text)
            .chain(self.branch(own.latches[0]).after("!dbg"));
        nodes.find_map(|node| self.module.place(node))
    }

    /// Whether a call stands before it already.
    pub fn is_lifted(&self, own: &Loop) -> bool {
        let labels = self.graph.entries[own.header]
            .iter()
            .filter_map(|edge| self.graph.blocks[edge.from].label);
        labels.into_iter().any(|label| label.text.starts_with("hvx") && label.text.ends_with(SKIP))
    }

    /// It fails if `root`, or a loop within it, is the remainder of a vector loop or is to stay scalar.
    pub fn check_hints(&self, root: &Loop) -> Attempt<()> {
        let within = self.loops.all.iter().filter(|own| root.blocks.contains(&own.header));
        for hint in within.flat_map(|own| self.hints(own)).map(|word| self.module.node(word.text)) {
            let name = hint
                .get(2)
                .and_then(|name| name.text.strip_prefix("!\"llvm.loop.")?.strip_suffix('"'));
            let is_it = |(own, value, _): &&(&str, &str, Obstacle)| {
                name == Some(own) && hint.iter().any(|word| word.text == *value)
            };
            HINTS.iter().find(is_it).map_or(Ok(()), |own| Err(own.2))?;
        }
        Ok(())
    }

    /// Whether some loop stores, and has only instructions on scalars, or on vectors that LLVM may have made of those.
    pub fn has_a_plain_loop(&self) -> bool {
        let is_foreign = |own: &Instruction| matches!(own, Instruction::Foreign(kind) if *kind != Foreign::Vectors);
        self.loops.all.iter().any(|own| {
            let mut instructions = own.blocks.iter().flat_map(|&block| &self.scalars.blocks[block]);
            let statements =
                || own.blocks.iter().flat_map(|&block| &self.graph.blocks[block].statements);
            let mut words = statements().flat_map(|own| own.rest);
            (instructions.clone().any(Instruction::stores)
                || statements().any(|own| own.opcode == "store"))
                && !instructions.any(is_foreign)
                && !words.any(|word| word.text.starts_with("@llvm.hexagon."))
        })
    }
}
