//! From a sequence to packets on real registers: `lower`, then `allocate`, then `schedule`.

mod allocate;
mod lower;
mod moves;
mod registers;
mod schedule;
#[cfg(test)]
mod tests;

use crate::machine::cost::Cost;
use crate::machine::packet::{self, Action, Area, Inst, Packet};
use crate::machine::{Convention, Kind, Machine, Units};
use crate::selector::sequence::{Arg, Sequence};
pub use allocate::allocate;
pub use lower::{Bank, Lowering, VirtualId, base_and_offset};
pub use schedule::{ending_with, pack};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub convention: Convention,
    pub packets: Vec<Packet>,
    pub cost: Cost,
}

/// `None` if the machine has too few registers for this convention.
pub fn generate(
    sequence: &Sequence,
    convention: Convention,
    machine: &Machine,
) -> Option<Function> {
    let is_too_wide = sequence.inputs.max(sequence.outputs.len()) > machine.vector_registers;
    if convention == Convention::Registers && is_too_wide {
        return None;
    }
    let code = lower::lower(sequence, convention);
    let allocation = allocate(&code, convention, machine)?;
    let results = if convention == Convention::Registers { sequence.outputs.len() } else { 0 };
    let packets = ending_with(
        pack(allocation.insts, results),
        Inst::new(Action::Return, &[], &[], false),
        machine.arch,
    );

    debug_assert!(packets.iter().all(|packet| packet::fits(packet)));

    let (vectors, predicates) = resident_constants(sequence);
    let excess = |needed: usize, available: usize| needed.saturating_sub(available) as u32;
    let spare_vectors = machine.vector_registers - allocation.peak.data_vectors;
    let cost = Cost {
        table_bytes: (sequence.tables.len() * machine.len) as u32,
        vector_registers: allocation.peak.vectors as u32,
        predicate_registers: allocation.peak.predicates as u32,
        nonresident_constants: excess(vectors, spare_vectors)
            + excess(predicates, machine.predicate_registers),
        ..count(&packets, sequence.inputs)
    };
    Some(Function { convention, packets, cost })
}

fn count(packets: &[Packet], inputs: usize) -> Cost {
    let mut cost =
        Cost { packets: packets.len() as u32, stalls: packet::stalls(packets), ..Cost::default() };
    let (mut free_loads, mut units) = (inputs, Units::default());
    for inst @ Inst { action, on_data, .. } in packets.iter().flatten() {
        cost.code_bytes += 4 * inst.words();
        match action {
            Action::Return | Action::Store { area: Area::Output, .. } => {}
            Action::Load { area: Area::Input, .. } if free_loads > 0 => free_loads -= 1,
            _ if !on_data => cost.setup += 1,
            Action::Load { .. } | Action::Store { .. } => cost.ops += 1,
            _ => {
                cost.ops += inst.words();
                units += inst.class();
            }
        }
    }
    Cost { cycles: units.cycles(cost.ops), ..cost }
}

/// How many vector and predicate constants the steps that handle data read.
fn resident_constants(sequence: &Sequence) -> (usize, usize) {
    let mut tables = vec![false; sequence.tables.len()];
    let mut steps = vec![false; sequence.setup_steps];
    for arg in sequence.steps[sequence.setup_steps..].iter().flat_map(|step| &step.args) {
        match *arg {
            Arg::Table(table) => tables[table] = true,
            Arg::Step(step) if step < sequence.setup_steps => steps[step] = true,
            _ => {}
        }
    }
    let read_steps = || sequence.steps.iter().zip(&steps).filter(|(_, read)| **read);
    let predicates =
        read_steps().filter(|(step, _)| step.op.spec().result == Kind::Predicate).count();
    (tables.iter().filter(|read| **read).count() + read_steps().count() - predicates, predicates)
}
