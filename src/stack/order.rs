//! Puts the live nodes of a plan in an order that keeps few vectors live.
//!
//! Depth first from each output; but a node runs as soon as it can if it frees as many registers as
//! it takes. In a butterfly network that finishes each block before the next one is loaded.

use arrayvec::ArrayVec;
use itertools::Itertools;

use super::{OpRef, Plan};

pub fn order(plan: &Plan, inputs: usize) -> Vec<usize> {
    let count = plan.stack.nodes.len();
    // Vectors are numbered: two for each node, then the inputs.
    let number = |operand: &OpRef| match *operand {
        OpRef::Input(input) => Some(2 * count + input as usize),
        OpRef::High(node) => Some(2 * node as usize + 1),
        other => other.node().map(|node| 2 * node),
    };
    let mut reads = vec![ArrayVec::<usize, 4>::new(); count];
    let mut readers = vec![Vec::new(); 2 * count + inputs];
    for (index, node) in plan.live_nodes() {
        for vector in node.operands.iter().filter_map(number) {
            if !reads[index].contains(&vector) {
                reads[index].push(vector);
                readers[vector].push(index);
            }
        }
    }
    let mut unread = readers.iter().map(Vec::len).collect_vec();
    let mut present = vec![false; 2 * count + inputs];
    let mut order = Vec::new();

    let mut wanted = plan.outputs.iter().rev().filter_map(|output| output.node()).collect_vec();
    let mut eager: Vec<usize> = Vec::new();
    loop {
        let next = if let Some(node) = eager.pop() {
            let takes = plan.halves_used(node).into_iter().filter(|&used| used).count();
            let frees = reads[node].iter().filter(|&&vector| unread[vector] == 1).count();
            let ready = reads[node].iter().all(|&vector| present[vector]);
            Some(node).filter(|_| ready && frees >= takes)
        } else if let Some(&node) = wanted.last() {
            let missing =
                reads[node].iter().rfind(|&&vector| vector < 2 * count && !present[vector]);
            match missing {
                Some(vector) => {
                    wanted.push(vector / 2);
                    None
                }
                None => wanted.pop(),
            }
        } else {
            return order;
        };
        let Some(node) = next.filter(|&node| !present[2 * node]) else { continue };
        order.push(node);
        for &vector in &reads[node] {
            present[vector] = true;
            unread[vector] -= 1;
            if unread[vector] == 1 {
                eager.extend(&readers[vector]);
            }
        }
        for vector in [2 * node + 1, 2 * node] {
            present[vector] = true;
            eager.extend(readers[vector].iter().rev());
        }
    }
}
