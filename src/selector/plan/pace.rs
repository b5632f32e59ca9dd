//! A guess at the cycles of a plan's loop, before there is one. Unlike its cost, this counts the
//! constants that have no register and are made again for each use.

use itertools::Itertools;

use super::Plan;
use crate::machine::Class;
use crate::selector::stack::OpRef;

/// About so many tables can stay in registers.
const RESIDENT_TABLES: usize = 14;

/// What a loop does beside its plan.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub loads: u32,
    pub stores: u32,
    /// The `valign`s of arrays that are not aligned.
    pub aligns: u32,
}

impl Plan {
    pub fn pace(&self, Traffic { loads, stores, aligns }: Traffic) -> u32 {
        let operands = self.graph.live_nodes().flat_map(|(_, node)| &node.operands).copied();
        let uses =
            operands.filter(|operand| !operand.is_data()).sorted_unstable().dedup_with_count();
        let (mut predicates, mut tables) = (Vec::new(), Vec::new());
        for (count, constant) in uses {
            match constant {
                OpRef::Predicate(_) => predicates.push(count as u32),
                OpRef::Table(_) | OpRef::Fill(_) => tables.push(count as u32),
                _ => {}
            }
        }
        // If any predicate is made again, one register is kept for that.
        let registers = self.graph.stack.machine.predicate_registers;
        let resident = if predicates.len() > registers { registers - 1 } else { registers };
        let (predicates, tables) = (beyond(predicates, resident), beyond(tables, RESIDENT_TABLES));
        let mut units = self.units;
        (0..aligns).for_each(|_| units += Class::Permute);
        (0..predicates).for_each(|_| units += Class::MultiplyLate);
        let words = self.estimate.ops + loads + stores + aligns + predicates + tables;
        units.cycles(words).max(units.sides().div_ceil(4)).max(loads + tables).max(stores)
    }
}

/// The uses of all but the `resident` most used.
fn beyond(uses: Vec<u32>, resident: usize) -> u32 {
    uses.into_iter().sorted_unstable().rev().skip(resident).sum()
}
