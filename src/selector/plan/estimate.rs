//! The cost of a graph, before constants have forms and values have registers.

use itertools::Itertools;

use crate::machine::cost::Cost;
use crate::machine::{Class, Kind, Units};
use crate::selector::stack::{Graph, OpRef, ResultStack};

pub fn of(graph: &Graph) -> (Cost, Units) {
    let (mut ops, mut units, mut constants) = (0, Units::default(), Vec::new());
    // The packet after which each node's result is there, with no limit on units.
    let mut ready = vec![0; graph.stack.len()];
    for (id, node) in graph.live_nodes() {
        // What comes from the arguments alone is made ahead of a loop, and so is ready from the start.
        let varies = |operand: &OpRef| {
            matches!(operand, OpRef::Input(_))
                || operand.node().is_some_and(|node| ready[node.index()] > 0)
        };
        if !node.operands.iter().any(varies) {
            continue;
        }
        let class = node.op.class();
        ops += u32::from(class != Class::Free);
        units += class;
        let latest =
            node.operands.iter().filter_map(|operand| Some(ready[operand.node()?.index()])).max();
        ready[id.index()] = latest.map_or(1, |at| at + 1 + u32::from(class.reads_early()));
        let operands = node.operands.iter().zip(node.op.spec().operands);
        let held =
            operands.filter(|(operand, kind)| !operand.is_data() && **kind != Kind::Immediate);
        constants.extend(held.map(|(&operand, _)| operand));
    }
    constants.sort_unstable();
    let SetupGuess { steps, tables, predicates } =
        SetupGuess::of(&graph.stack, constants.into_iter().dedup());

    let (machine, cycles) = (graph.stack.machine, units.cycles(ops));
    let cost = Cost {
        ops,
        cycles,
        packets: ready.into_iter().fold(cycles.max(tables), u32::max),
        setup: steps,
        code_bytes: 4 * (ops + steps),
        table_bytes: tables * machine.len as u32,
        nonresident_constants: predicates.saturating_sub(machine.predicate_registers as u32),
        ..Cost::default()
    };
    (cost, units)
}

/// The set-up of some constants, if none of them is shared.
struct SetupGuess {
    steps: u32,
    tables: u32,
    predicates: u32,
}

impl SetupGuess {
    fn of(stack: &ResultStack, constants: impl Iterator<Item = OpRef>) -> SetupGuess {
        let (mut steps, mut tables, mut predicates, mut packed) = (0, 0, 0, 0u32);
        for constant in constants {
            steps += 1;
            match constant {
                OpRef::Table(table) | OpRef::Fill(table) => {
                    match stack.table_of(table).repeating(4) {
                        Some(_) => steps += 1,
                        None => tables += 1,
                    }
                }
                OpRef::Predicate(predicate) => {
                    (steps, predicates) = (steps + 1, predicates + 1);
                    packed += u32::from(stack.predicate_of(predicate).prefix().is_none());
                }
                _ => {}
            }
        }
        // Eight predicates share a table, and all tables an address.
        tables += packed.div_ceil(8);
        SetupGuess { steps: steps + packed.div_ceil(8) + tables.min(1), tables, predicates }
    }
}
