//! Calls a function for one block.

use super::core::Core;
use super::interpreter::Interpreter;
use super::processor::{self, Outcomes, Processor};
use super::symbolic::{Arrays, Symbolic};
use super::vectors::{Held, LaneBits, Vectors};
use super::{Fault, Wanted, compare};
use crate::codegen::Kernel;
use crate::codegen::func::Func;
use crate::machine::{Convention, Machine, Symbol};
use crate::sequence::Sequence;

/// Vectors from row to row of the input and the output. They are primes beyond the reach of any
/// offset, so only the right stride, added the right number of times, comes to a row.
const STRIDES: [u32; 2] = [1009, 1013];
const STARTS: [u32; 2] = [1 << 26, 1 << 28];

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
        Interpreter::new(func, core, arguments).run().map(|_| Vec::new())
    })
}

/// A vector to a row.
#[derive(Clone, Copy)]
struct Rows {
    start: u32,
    stride: u32,
    count: u32,
}

impl Rows {
    fn at(self, address: u32) -> Option<usize> {
        let offset = address.wrapping_sub(self.start);
        (offset.is_multiple_of(self.stride) && offset / self.stride < self.count)
            .then(|| (offset / self.stride) as usize)
    }
}

struct Block<'a> {
    inputs: &'a [Held],
    input: Rows,
    output: Rows,
}

impl<S> Arrays<S> for Block<'_> {
    fn given(&mut self, address: u32, _: &mut Vectors<S>) -> Option<Held> {
        Some(self.inputs[self.input.at(address)?])
    }

    fn writable(&mut self, address: u32) -> Option<LaneBits> {
        self.output.at(address).map(|_| LaneBits::MAX)
    }
}

/// `run` is given the scalar and the vector arguments, and returns the vector registers.
fn call<S: Symbol>(
    convention: Convention,
    sequence: &Sequence,
    wanted: &Wanted<S>,
    machine: &Machine,
    run: impl FnOnce(&mut Core, &[u32], &[Held]) -> Result<Vec<Held>, Fault>,
) -> Result<(), Fault> {
    let (len, wants) = (machine.len, &wanted.vectors);
    let mut vectors =
        Vectors::once(len, sequence.inputs + sequence.tables.len() + 2 * sequence.steps.len());
    vectors.terms = wanted.terms.clone();
    let inputs: Vec<Held> = wanted.inputs.iter().map(|&input| vectors.hold(input)).collect();
    let tables = sequence.tables.iter().map(|table| vectors.hold(S::known_vector(table))).collect();
    let [input, output] = [(0, inputs.len()), (1, wants.len())].map(|(side, count)| Rows {
        start: STARTS[side],
        stride: len as u32 * if convention == Convention::Strided { STRIDES[side] } else { 1 },
        count: count as u32,
    });
    let (arguments, in_registers): (&[u32], &[Held]) = match convention {
        Convention::Registers => (&[], &inputs),
        Convention::Kernel => (&[input.start, output.start], &[]),
        Convention::Strided => (&[input.start, input.stride, output.start, output.stride], &[]),
    };
    let mut block = Block { inputs: &inputs, input, output };
    let mut world = Symbolic::new(&mut vectors, &mut block, tables);
    let mut outputs = run(&mut Core::new(machine, &mut world, arguments), arguments, in_registers)?;
    if convention != Convention::Registers {
        let stored = |row| {
            world
                .written
                .get(&(output.start + row * output.stride))
                .map_or(Held::Garbage, |cell| cell.held)
        };
        outputs = (0..output.count).map(stored).collect();
    }
    let terms = &mut std::mem::take(&mut vectors.terms);
    compare(outputs.iter().take(wants.len()).map(|&held| vectors.lanes(held)), wants, terms)
}
