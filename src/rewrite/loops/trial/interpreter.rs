//! Runs a nest's own instructions on numbers. It owes nothing to the trace.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Memory;
use crate::readers::ir::{Instruction, Local, Loop, Scalars, Word};

/// A longer run is cut short, between two trips of its innermost loop.
const MOST_STEPS: usize = 1 << 15;

pub struct Interpreter<'a> {
    pub scalars: &'a Scalars<'a>,
    pub known: FxHashMap<Local, Word>,
    pub memory: Memory,
    /// The addresses that it has stored to.
    pub stored: Vec<u32>,
}

impl Interpreter<'_> {
    /// One from before the nest that has been given no value is worked out.
    pub fn get(&mut self, local: Local) -> Word {
        let own = &self.scalars.all[local];
        if let Some(word) = own.constant.or(self.known.get(&local).copied()) {
            return word;
        }
        // A definition that comes back to itself sees zero.
        self.known.insert(local, Word::new(0, own.bits));
        self.scalars.definition(local).inspect(|instruction| self.perform(instruction));
        self.known[&local]
    }

    /// Whether it came to the end. It starts `from` a block, and a trip of an innermost loop ends at one of the `latches`.
    pub fn run(&mut self, root: &Loop, mut from: usize, latches: &[usize]) -> bool {
        let (scalars, mut block, mut steps) = (self.scalars, root.header, 0);
        while root.blocks.contains(&block) {
            if steps > MOST_STEPS && (latches.contains(&from) || steps > 4 * MOST_STEPS) {
                return false;
            }
            let phis = scalars
                .arriving(from, block)
                .into_iter()
                .flatten()
                .map(|own| self.get(own))
                .collect_vec();
            self.known.extend(scalars.phis(block).map(|own| own.0).zip(phis));
            scalars.blocks[block].iter().for_each(|instruction| self.perform(instruction));
            steps += scalars.blocks[block].len();
            (from, block) = match scalars.blocks[block].last() {
                Some(&Instruction::Jump(to)) => (block, to),
                Some(&Instruction::Branch(condition, targets)) => {
                    (block, targets[usize::from(self.get(condition).value == 0)])
                }
                _ => return false,
            };
        }
        true
    }

    fn address(&mut self, local: Local) -> u32 {
        self.get(local).value as u32
    }

    fn store(&mut self, address: Local, bytes: &[u8]) {
        let address = self.address(address);
        self.memory.write(address, bytes);
        self.stored.extend((0..bytes.len() as u32).map(|at| address.wrapping_add(at)));
    }

    fn perform(&mut self, instruction: &Instruction) {
        let bits = instruction.result().map_or(0, |own| self.scalars.all[own].bits);
        let value = match *instruction {
            Instruction::Compute(_, operation, ref operands) => {
                operation.apply(&operands.iter().map(|&own| self.get(own)).collect_vec(), bits)
            }
            Instruction::Intrinsic(_, intrinsic, ref operands) => {
                intrinsic.apply(&operands.iter().map(|&own| self.get(own)).collect_vec())
            }
            Instruction::Address { base, offset, ref indices, .. } => {
                let moved: i128 = indices
                    .iter()
                    .map(|&(index, bytes)| self.get(index).number(true) * i128::from(bytes))
                    .sum();
                Word::new(self.get(base).number(false) + i128::from(offset) + moved, bits)
            }
            Instruction::Load { address, .. } => {
                let address = self.address(address);
                self.memory.word(address, bits)
            }
            Instruction::Store { value, address } => {
                let Word { value, bits } = self.get(value);
                return self.store(address, &value.to_le_bytes()[..bits / 8]);
            }
            Instruction::Copy { to, from, bytes } => {
                let from = self.address(from);
                return self.store(to, &self.memory.read(from, bytes));
            }
            Instruction::Fill { to, byte, bytes } => {
                let byte = self.get(byte).value as u8;
                return self.store(to, &vec![byte; bytes]);
            }
            _ => return,
        };
        self.known.extend(instruction.result().map(|result| (result, value)));
    }
}
