//! What a kernel costs, counted from its packets.

use super::Code;
use super::allocate::Peak;
use crate::machine::cost::Cost;
use crate::machine::packet::{self, Inst, Packet};
use crate::machine::{Action, Area, Kind, Machine, Units};
use crate::sequence::{Arg, Sequence};

pub fn of_kernel(code: &Code, peak: Peak, sequence: &Sequence, machine: &Machine) -> Cost {
    let (vectors, predicates) = resident_constants(sequence);
    let excess = |needed: usize, available: usize| needed.saturating_sub(available) as u32;
    let spare_vectors = machine.vector_registers - peak.data_vectors;
    Cost {
        table_bytes: (sequence.tables.len() * machine.len) as u32,
        stack_bytes: code.stack_bytes,
        vector_registers: peak.vectors as u32,
        predicate_registers: peak.predicates as u32,
        nonresident_constants: excess(vectors, spare_vectors)
            + excess(predicates, machine.predicate_registers),
        ..count(&code.sections[0].packets, sequence.inputs)
    }
}

fn count(packets: &[Packet], inputs: usize) -> Cost {
    let mut cost =
        Cost { packets: packets.len() as u32, stalls: packet::stalls(packets), ..Cost::default() };
    let (mut free_loads, mut units) = (inputs, Units::default());
    for &Inst { action, on_data, .. } in packets.iter().flatten() {
        cost.code_bytes += 4 * action.words();
        match action.area() {
            _ if action == Action::Return => {}
            Some(Area::Output) => {}
            Some(Area::Input) if free_loads > 0 => free_loads -= 1,
            _ if !on_data => cost.setup += 1,
            Some(_) => cost.ops += 1,
            None => {
                cost.ops += action.words();
                units += action.class();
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
