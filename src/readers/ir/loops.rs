//! The natural loops of a function, as a tree.

use itertools::Itertools;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Walker};
use rustc_hash::FxHashSet;

use super::Graph;

pub struct Loop {
    pub header: usize,
    pub blocks: FxHashSet<usize>,
    /// The block of each edge that leads back to the header.
    pub latches: Vec<usize>,
    /// 0 for one with no other within it.
    pub height: usize,
}

pub struct Loops {
    /// Each comes before those within it, and those that it leads to.
    pub all: Vec<Loop>,
    /// For each block: the innermost loop that has it,
    pub innermost: Vec<Option<usize>>,
    /// the blocks that it may go to,
    pub successors: Vec<Vec<usize>>,
    /// and its place in reverse postorder, in which only an edge back leads to an earlier one.
    pub ranks: Vec<usize>,
}

impl Loops {
    pub fn of(graph: &Graph) -> Loops {
        let count = graph.blocks.len();
        let (mut flow, mut successors) = (DiGraph::<(), ()>::new(), vec![Vec::new(); count]);
        (0..count).for_each(|_| _ = flow.add_node(()));
        for (to, entries) in graph.entries.iter().enumerate() {
            for edge in entries {
                flow.add_edge(NodeIndex::new(edge.from), NodeIndex::new(to), ());
                successors[edge.from].push(to);
            }
        }
        let first = NodeIndex::new(
            graph.blocks.iter().position(|own| !own.statements.is_empty()).unwrap_or(0),
        );
        let mut order =
            DfsPostOrder::new(&flow, first).iter(&flow).map(NodeIndex::index).collect_vec();
        order.reverse();
        let mut ranks = vec![usize::MAX; count];
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);

        let dominators = dominators::simple_fast(&flow, first);
        let sources = |block: usize| {
            graph.entries[block]
                .iter()
                .map(|edge| edge.from)
                .filter(|&from| ranks[from] != usize::MAX)
        };
        let (mut all, mut innermost) = (Vec::<Loop>::new(), vec![None; count]);
        let mut parents = Vec::new();
        for &header in &order {
            let leads_back = |&from: &usize| {
                let mut above = dominators.dominators(NodeIndex::new(from)).into_iter().flatten();
                ranks[from] >= ranks[header] && above.any(|own| own.index() == header)
            };
            let latches = sources(header).filter(leads_back).collect_vec();
            if latches.is_empty() || !graph.has_all_edges {
                continue;
            }
            let (mut blocks, mut unseen) = (FxHashSet::from_iter([header]), latches.clone());
            while let Some(block) = unseen.pop() {
                if blocks.insert(block) {
                    unseen.extend(sources(block));
                }
            }
            parents.push(innermost[header]);
            blocks.iter().for_each(|&block| innermost[block] = Some(all.len()));
            all.push(Loop { header, blocks, latches, height: 0 });
        }
        for (number, parent) in parents.into_iter().enumerate().rev() {
            if let Some(parent) = parent {
                all[parent].height = all[parent].height.max(all[number].height + 1);
            }
        }
        Loops { all, innermost, successors, ranks }
    }

    /// The loop whose header `block` is.
    pub fn headed_by(&self, block: usize) -> Option<&Loop> {
        self.innermost[block].map(|number| &self.all[number]).filter(|own| own.header == block)
    }

    /// Each edge that leaves `own`.
    pub fn exits<'a>(&'a self, own: &'a Loop) -> impl Iterator<Item = (usize, usize)> {
        let edges = own
            .blocks
            .iter()
            .flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)));
        edges.filter(|(_, to)| !own.blocks.contains(to))
    }

    /// The first block that all ways from `starts` come to, and whether each start passes a loop on its way.
    pub fn meeting(&self, starts: [usize; 2]) -> Option<(usize, [bool; 2])> {
        // By rank: each block that is next, and which of the starts lead to it.
        let mut next = std::collections::BTreeMap::<(usize, usize), u8>::new();
        let mut looping = 0;
        for (way, start) in [1, 2].into_iter().zip(starts) {
            *next.entry((self.ranks[start], start)).or_default() |= way;
        }
        loop {
            let ((rank, block), ways) = next.pop_first()?;
            if next.is_empty() {
                return Some((block, [looping & 1 != 0, looping & 2 != 0]));
            }
            looping |= self.headed_by(block).map_or(0, |_| ways);
            for &to in self.successors[block].iter().filter(|&&to| self.ranks[to] > rank) {
                *next.entry((self.ranks[to], to)).or_default() |= ways;
            }
        }
    }
}
