//! The JSON result, format 1. It is also a batch line that asks for the same shuffle.

use hvx_shuffle::{Convention, Fill, Lane, Operand, Program, Rearrangement, Step, Stream, Type};
use serde_json::{Value, json};

use crate::args::Flags;

const FORMAT: u32 = 1;

pub fn result(name: &str, program: &Program) -> Value {
    let (mask, cost) = (program.mask(), program.cost());
    let tables: indexmap::IndexSet<&[u8]> = program.tables().collect();
    let operand = |operand: Operand| match operand {
        Operand::Input(input) => json!({ "input": input }),
        Operand::Step(step) => json!({ "step": step }),
        Operand::Scalar(value) => json!({ "scalar": value }),
        Operand::Table(table) => json!({ "constant": tables.get_index_of(table) }),
    };
    let step = |step: Step| {
        json!({
            "op": step.instruction().name(),
            "c": step.external().map_or(step.c_intrinsic(), |own| own.name()),
            "llvm": step.llvm_intrinsic(),
            "type": match step.result_type() {
                Type::Pair => "pair",
                Type::Predicate => "predicate",
                _ => "vector",
            },
            "setup": step.is_setup(),
            "operands": step.operands().map(|(_, value)| operand(value)).collect::<Value>(),
        })
    };
    let lane = |lane| match lane {
        Lane::Index(index) => json!(index),
        Lane::Zero => json!("z"),
        Lane::Any => json!(-1),
        other => json!(other.to_string()),
    };
    json!({
        "format": FORMAT,
        "name": name,
        "hvx": mask.vector_bytes(),
        "elem": mask.element_bytes(),
        "inputs": mask.inputs(),
        "mask": match program.bit_fields() {
            Some(conversion) => conversion.to_string().into(),
            None => mask.lanes().map(lane).collect::<Value>(),
        },
        "arch": program.arch().to_string(),
        "convention": match program.convention() {
            Convention::Registers => "registers",
            Convention::Strided => "strided",
            _ => "kernel",
        },
        "strategy": program.strategy(),
        "cost": {
            "ops": cost.ops,
            "cycles": cost.cycles,
            "packets": cost.packets,
            "setup": cost.setup,
            "table_bytes": cost.table_bytes,
            "code_bytes": cost.code_bytes,
            "stack_bytes": cost.stack_bytes,
            "stalls": cost.stalls,
            "vector_registers": cost.vector_registers,
            "predicate_registers": cost.predicate_registers,
            "nonresident_constants": cost.nonresident_constants,
        },
        "lower_bound": program.lower_bound(),
        "minimal": program.is_minimal(),
        "steps": program.steps().map(step).collect::<Value>(),
        "outputs": program.outputs().map(|output| output.map(operand)).collect::<Value>(),
        "constants": tables.iter().copied().collect::<Value>(),
    })
}

/// The result for one block, and what the loop adds. A conversion that `is_written` stands as its text.
pub fn stream(name: &str, stream: &Stream, is_written: bool) -> Value {
    let (mut line, conversion) = (result(name, stream.block()), stream.conversion());
    if is_written {
        line["mask"] = conversion.to_string().into();
    }
    line["stream"] = json!({
        "input_bytes": conversion.input_sizes(),
        "output_bytes": conversion.output_sizes(),
        "block_records": conversion.block_records(),
        "cycles": stream.cycles(),
        "unaligned_cycles": stream.unaligned_cycles(),
        "row_cycles": stream.row_cycles(),
        "call_cycles": stream.call_cycles(),
        "code_bytes": stream.code_bytes(),
        "stack_bytes": stream.stack_bytes(),
        "floor": stream.floor(),
        "limit": stream.limit(),
    });
    line
}

/// What was asked for, and what the function takes.
pub fn rearrangement(name: &str, function: &Rearrangement, flags: &Flags) -> Value {
    let pattern = function.pattern();
    json!({
        "format": FORMAT,
        "name": name,
        "hvx": flags.settings.vector_bytes.unwrap_or(128),
        "elem": pattern.conversion().map_or(json!(pattern.element_bytes()), |own| own.to_string().into()),
        "pattern": pattern.to_string(),
        "pad": pattern.is_padded(),
        "pad_value": if let Fill::Constant(value) = pattern.fill() { json!(value) } else { json!("any") },
        "strided": flags.strided,
        "arguments": pattern.arguments().collect::<Value>(),
        "tile": function.tile().map(|(axis, extent)| json!({ "axis": axis, "extent": extent })).collect::<Value>(),
        "cycles": function.cycles(),
        "floor": function.floor(),
        "code_bytes": function.code_bytes(),
        "stack_bytes": function.stack_bytes(),
    })
}
