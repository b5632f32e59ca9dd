//! A finished ResultStack: its outputs, its live nodes, and a quick estimate of their cost.

use bitvec::vec::BitVec;
use itertools::Itertools;

use super::{Cost, Node, OpRef, ResultStack, pairing};
use crate::isa::{Kind, Units};

#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) stack: ResultStack,
    pub(super) outputs: Vec<OpRef>,
    /// Two bits a node: whether its low half (or only result), and its high half, is used.
    used: BitVec,
    /// Exact in `ops` and `cycles`, but for copies and spills; a guess in the rest.
    pub estimate: Cost,
    pub units: Units,
}

impl Plan {
    /// `None` if it needs an instruction that the machine lacks.
    pub fn new(stack: ResultStack, outputs: Vec<OpRef>) -> Option<Plan> {
        let mut plan = Plan::unpriced(stack, outputs);
        if let Some((stack, outputs)) = pairing::improved(&plan) {
            plan = Plan::unpriced(stack, outputs);
        }
        let machine = plan.stack.machine;
        if !plan.live_nodes().all(|(_, node)| machine.has(node.op)) {
            return None;
        }
        (plan.estimate, plan.units) = plan.price();
        Some(plan)
    }

    fn unpriced(stack: ResultStack, outputs: Vec<OpRef>) -> Plan {
        let mut used: BitVec = BitVec::repeat(false, 2 * stack.nodes.len());
        let mark = |used: &mut BitVec, operand: OpRef| {
            if let Some(node) = operand.node() {
                used.set(2 * node + usize::from(matches!(operand, OpRef::High(_))), true);
            }
        };
        outputs.iter().for_each(|&output| mark(&mut used, output));
        for (index, node) in stack.nodes.iter().enumerate().rev() {
            if used[2 * index] || used[2 * index + 1] {
                node.operands.iter().for_each(|&operand| mark(&mut used, operand));
            }
        }
        Plan { stack, outputs, used, estimate: Cost::default(), units: Units::default() }
    }

    pub(super) fn halves_used(&self, node: usize) -> [bool; 2] {
        [self.used[2 * node], self.used[2 * node + 1]]
    }

    pub(super) fn live_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        let nodes = self.stack.nodes.iter().enumerate();
        nodes.filter(|&(index, _)| self.halves_used(index) != [false; 2])
    }

    fn price(&self) -> (Cost, Units) {
        let (mut ops, mut units, mut constants) = (0, Units::default(), Vec::new());
        let mut ready = vec![0; self.stack.nodes.len()];
        for (index, node) in self.live_nodes() {
            ops += 1;
            units += node.op.class();
            let operands = node.operands.iter();
            let start = operands.filter_map(|operand| Some(ready[operand.node()?])).max();
            ready[index] = start.map_or(1, |at| at + 1 + u32::from(node.op.class().reads_early()));
            let operands = node.operands.iter().zip(node.op.spec().operands);
            let held =
                operands.filter(|(operand, kind)| !operand.is_data() && **kind != Kind::Immediate);
            constants.extend(held.map(|(&operand, _)| operand));
        }
        constants.sort_unstable();

        let (mut setup, mut tables, mut predicates, mut packed) = (0, 0, 0u32, 0u32);
        for constant in constants.into_iter().dedup() {
            setup += 1;
            match constant {
                OpRef::Table(table) if self.stack.tables[table as usize].repeating(4).is_some() => {
                    setup += 1
                }
                OpRef::Table(_) => tables += 1,
                OpRef::Predicate(predicate) => {
                    (setup, predicates) = (setup + 1, predicates + 1);
                    packed +=
                        u32::from(self.stack.predicates[predicate as usize].prefix().is_none());
                }
                _ => {}
            }
        }
        tables += packed.div_ceil(8);
        setup += packed.div_ceil(8) + tables.min(1);

        let machine = self.stack.machine;
        let cycles = units.cycles(ops);
        let cost = Cost {
            ops,
            cycles,
            packets: ready.into_iter().fold(cycles.max(tables), u32::max),
            setup,
            code_bytes: 4 * (ops + setup),
            table_bytes: tables * machine.len as u32,
            nonresident_constants: predicates.saturating_sub(machine.predicate_registers as u32),
            ..Cost::default()
        };
        (cost, units)
    }
}
