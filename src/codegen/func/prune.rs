//! Drops the statements whose results nothing reads. What a node carries counts as read.

use typed_index_collections::{TiSlice, ti_vec};

use super::{Func, Node, Region, Statement, StatementId, Trips, ValueId};
use crate::machine::Action;

pub fn prune(func: &mut Func) {
    let mut is_read = ti_vec![false; func.values.len()];
    prune_region(&mut func.body, &func.statements, &mut is_read);
}

/// From the end, since a value is made before it is read.
fn prune_region(
    region: &mut Region,
    statements: &TiSlice<StatementId, Statement>,
    is_read: &mut TiSlice<ValueId, bool>,
) {
    region.yields.iter().for_each(|&value| is_read[value] = true);
    region.nodes.reverse();
    region.nodes.retain_mut(|node| {
        match node {
            Node::Statement(statement) => {
                let Statement { action, writes, reads } = &statements[*statement];
                let has_an_effect = writes.is_empty()
                    || matches!(action, Action::Store(..) | Action::StoreEntry(_));
                if !has_an_effect && !writes.iter().any(|&value| is_read[value]) {
                    return false;
                }
                reads.iter().for_each(|&value| is_read[value] = true);
            }
            Node::If(one) => {
                prune_region(&mut one.then, statements, is_read);
                prune_region(&mut one.otherwise, statements, is_read);
            }
            Node::Loop(one) => {
                if let Trips::While { again, .. } = one.trips {
                    is_read[again] = true;
                }
                prune_region(&mut one.body, statements, is_read);
            }
        }
        node.reads_on_entry().for_each(|value| is_read[value] = true);
        true
    });
    region.nodes.reverse();
}
