//! An order for a network that overflows the registers: a few of its layers at a time, on a few
//! vectors at a time. A vector is then spilled once between two passes, not after every layer.
//!
//! ```text
//! 64 vectors through 6 layers   =   8 groups of 8 through 3 layers, twice
//! ```

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::order::Uses;
use crate::selector::stack::NodeId;

/// The vectors that a group may take in. The narrower is preferred, unless it needs more passes.
const WIDTHS: [usize; 2] = [8, 16];

pub fn in_passes(uses: &Uses, order: Vec<NodeId>) -> Vec<NodeId> {
    let mut layer_of = vec![0; uses.nodes];
    let mut layers: Vec<Vec<NodeId>> = Vec::new();
    for node in order {
        let makers = uses.reads[node.index()].iter().filter_map(|&vector| uses.maker(vector));
        let layer = makers.map(|maker| layer_of[maker.index()] + 1).max().unwrap_or(0);
        layer_of[node.index()] = layer;
        layers.resize(layers.len().max(layer + 1), Vec::new());
        layers[layer].push(node);
    }
    let passes = WIDTHS.map(|width| passes(uses, &layers, width)).into_iter().min_by_key(Vec::len);
    passes.into_iter().flatten().flatten().flatten().collect()
}

/// The groups of each pass.
fn passes(uses: &Uses, mut layers: &[Vec<NodeId>], width: usize) -> Vec<Vec<Vec<NodeId>>> {
    let mut passes = Vec::new();
    while !layers.is_empty() {
        let is_narrow = |group: &Vec<NodeId>| {
            let reads = group.iter().flat_map(|node| &uses.reads[node.index()]).unique();
            let is_taken_in =
                |&&vector: &&usize| uses.maker(vector).is_none_or(|maker| !group.contains(&maker));
            reads.filter(is_taken_in).nth(width).is_none()
        };
        let fits = |&depth: &usize| groups(uses, &layers[..depth]).iter().all(is_narrow);
        let depth = (2..=layers.len()).take_while(fits).last().unwrap_or(1);
        passes.push(groups(uses, &layers[..depth]));
        layers = &layers[depth..];
    }
    passes
}

/// The nodes that share vectors, each group by layers.
fn groups(uses: &Uses, layers: &[Vec<NodeId>]) -> Vec<Vec<NodeId>> {
    let (mut joined, nodes) = (UnionFind::new(uses.readers.len()), layers.concat());
    for node in &nodes {
        let own = 2 * node.index();
        uses.reads[node.index()]
            .iter()
            .chain([&(own + 1)])
            .for_each(|&vector| _ = joined.union(own, vector));
    }
    let mut groups = indexmap::IndexMap::<usize, Vec<NodeId>>::new();
    nodes
        .into_iter()
        .for_each(|node| groups.entry(joined.find_mut(2 * node.index())).or_default().push(node));
    groups.into_values().collect()
}
