//! Calls a function for one block.

use super::core::Core;
use super::form::{self, Outcomes};
use super::memory::{Memory, Plane};
use super::processor::{self, Processor};
use super::vectors::{Held, Vectors};
use super::{Fault, Wanted, compare};
use crate::backend::codegen::Kernel;
use crate::backend::func::Func;
use crate::machine::{Convention, Machine, Symbol};
use crate::selector::sequence::Sequence;

/// Vectors from row to row of the input and the output. They are primes beyond the reach of any
/// offset, so only the right stride, added the right number of times, comes to a row.
const STRIDES: [i32; 2] = [1009, 1013];

pub fn check_kernel_code<S: Symbol>(
    kernel: &Kernel,
    sequence: &Sequence,
    wanted: &Wanted<S>,
    machine: &Machine,
) -> Result<(), Fault> {
    processor::check_rules(&kernel.code, machine)?;
    call(kernel.convention, sequence, wanted, machine, |core, arguments, registers| {
        let mut processor = Processor::new(core, arguments);
        processor.registers[..registers.len()].copy_from_slice(registers);
        processor.call(&kernel.code, &mut Outcomes::default(), |_| ())?;
        Ok(processor.registers[..Machine::VECTOR_REGISTERS].to_vec())
    })
}

/// For a kernel that works on memory.
pub fn check_kernel_func<S: Symbol>(
    func: &Func,
    convention: Convention,
    sequence: &Sequence,
    wanted: &Wanted<S>,
    machine: &Machine,
) -> Result<(), Fault> {
    call(convention, sequence, wanted, machine, |core, arguments, _| {
        form::run(func, core, arguments, &mut Outcomes::default()).map(|()| Vec::new())
    })
}

/// `run` is given the scalar and the vector arguments, and returns the vector registers.
fn call<S: Symbol>(
    convention: Convention,
    sequence: &Sequence,
    wanted: &Wanted<S>,
    machine: &Machine,
    run: impl FnOnce(&mut Core<S>, &[u32], &[Held]) -> Result<Vec<Held>, Fault>,
) -> Result<(), Fault> {
    let (len, wants) = (machine.len, &wanted.vectors);
    let mut vectors =
        Vectors::once(len, sequence.inputs + sequence.tables.len() + 2 * sequence.steps.len());
    vectors.gates = wanted.gates.clone();
    let inputs: Vec<Held> =
        (0..sequence.inputs).map(|input| vectors.hold(S::identity(input, len))).collect();
    let tables: Vec<Held> =
        sequence.tables.iter().map(|table| vectors.hold(S::known_vector(table))).collect();
    let mut core = Core {
        machine,
        memory: Memory::new(&tables, len, inputs.len() + wants.len()),
        vectors: &mut vectors,
    };
    if convention == Convention::Registers {
        let registers = run(&mut core, &[], &inputs)?;
        return compare(
            registers.iter().take(wants.len()).map(|&held| core.vectors.lanes(held)),
            wants,
        );
    }

    let is_strided = convention == Convention::Strided;
    let [input, output] = [(0, inputs.len()), (1, wants.len())].map(|(side, rows)| Plane {
        start: Plane::home(side),
        stride: len as i32 * if is_strided { STRIDES[side] } else { 1 },
        rows,
        row_bytes: len,
    });
    input.pieces(len).for_each(|piece| core.memory.give(&piece, inputs[piece.row], core.vectors));
    output.pieces(len).for_each(|piece| core.memory.allow_writing(&piece));
    let (strided, plain) = (
        [input.start, input.stride as u32, output.start, output.stride as u32],
        [input.start, output.start],
    );
    run(&mut core, if is_strided { &strided } else { &plain }, &[])?;
    let outputs: Vec<Held> = output.pieces(len).map(|piece| core.memory.held(&piece)).collect();
    compare(outputs.iter().map(|&held| core.vectors.lanes(held)), wants)
}
