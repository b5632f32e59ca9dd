//! What LLVM would make of a chain, and whether the selector's sequences promise better.
//!
//! An intrinsic costs what it says. Of a shuffle, LLVM does a select or one of a few idioms as well
//! as we do; anything else takes it two passes and a select for each source, or scalar code.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::instruction::{Byte, Instruction, Kind, Operation, constant_bytes};
use crate::api::Program;
use crate::bytes;
use crate::ir::Operand;
use crate::isa::{self, Class, Op, Units};
use crate::matching::Moves;

/// What LLVM's selector finds, provided that no lane is undefined and the operands differ.
const IDIOMS: [Op; 18] = {
    use Op::*;
    [
        Align, ShuffPair, DealPair, ShuffBothB, ShuffBothH, ShuffB, ShuffH, DealB, DealH, DealEven,
        PackEvenB, PackEvenH, PackOddB, PackOddH, ShuffEvenB, ShuffEvenH, ShuffOddB, ShuffOddH,
    ]
};
/// Permutes for each source of any other shuffle. It is more than two, since LLVM may fall back to scalars.
const GENERAL_PERMUTES: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub ops: u32,
    units: Units,
    /// Those that may stall, since they read early.
    early: u32,
    /// Instructions that a loop can hoist.
    setup: u32,
    /// That are in use throughout.
    pub predicates: usize,
}

impl Work {
    fn add(&mut self, class: Class, count: usize) {
        self.ops += if class == Class::Free { 0 } else { count as u32 };
        self.early += if class.reads_early() { count as u32 } else { 0 };
        (0..count).for_each(|_| self.units += class);
    }

    pub fn of_programs<'a>(programs: impl Iterator<Item = &'a Program>) -> Work {
        let mut work = Work::default();
        for program in programs {
            program
                .steps()
                .filter(|step| !step.is_setup())
                .for_each(|step| work.add(step.instruction().0.class(), 1));
            work.setup += program.cost().setup;
        }
        work
    }

    /// A predicate without a register is made again in each pass of a loop.
    pub fn remaking(mut self, predicates: usize) -> Work {
        self.add(Class::MultiplyLate, predicates);
        self
    }

    /// Less is better. Ops, cycles and stalls count alike, since the code round it may lack any of them.
    pub fn weight(self, is_in_a_loop: bool) -> u32 {
        self.ops
            + self.early
            + self.units.cycles(self.ops)
            + if is_in_a_loop { 0 } else { self.setup.div_ceil(2) }
    }

    pub fn of_instructions<'a>(
        instructions: impl Iterator<Item = &'a Instruction<'a>>,
        len: usize,
    ) -> Work {
        let mut work = Work::default();
        for instruction in instructions {
            let vectors = instruction.result.bytes().div_ceil(len);
            let operand_bytes = instruction.operands.first().map_or(0, |operand| operand.0.bytes());
            match (instruction.kind, &instruction.operation) {
                (Kind::Shuffle | Kind::Unselectable, Operation::Move(bytes)) => {
                    work.shuffle(instruction, bytes, len)
                }
                (Kind::Element, _) => work.add(Class::Permute, 2),
                // Each step halves or doubles the elements.
                (Kind::Narrowing, _) => work.add(
                    Class::Permute,
                    (operand_bytes - instruction.result.bytes().min(operand_bytes)).div_ceil(len),
                ),
                (Kind::Widening, _) => work.add(
                    Class::PermuteShift,
                    instruction.result.bytes().saturating_sub(operand_bytes).div_ceil(len),
                ),
                (Kind::Shift, _) => work.add(Class::Shift, vectors),
                (Kind::Logic, _) => work.add(Class::Alu, vectors),
                (Kind::Intrinsic(op), _) => {
                    work.add(op.class(), 1);
                    let is_held = |(kind, operand): &(&isa::Kind, &(_, Operand))| {
                        **kind != isa::Kind::Immediate && matches!(operand.1, Operand::Constant(_))
                    };
                    work.setup += op
                        .spec()
                        .operands
                        .iter()
                        .zip(&instruction.operands)
                        .filter(is_held)
                        .count() as u32;
                }
                _ => {}
            }
        }
        work
    }

    fn shuffle(&mut self, instruction: &Instruction, bytes: &[Byte], len: usize) {
        let is_undefined = instruction
            .operands
            .iter()
            .map(|operand| operand.1 == Operand::Undefined)
            .collect_vec();
        let is_constant = instruction
            .operands
            .iter()
            .map(|operand| constant_bytes(operand).is_some())
            .collect_vec();
        // Two halves of one pair instruction count once.
        let mut idioms = FxHashSet::default();
        for vector in bytes.chunks(len) {
            let place = |(lane, byte): (usize, &Byte)| match *byte {
                Byte::Of(operand, _) if is_undefined[operand as usize] => None,
                Byte::Of(operand, _) if is_constant[operand as usize] => {
                    Some((lane, (operand, 0), lane))
                }
                Byte::Of(operand, at) => {
                    Some((lane, (operand, at as usize / len), at as usize % len))
                }
                _ => None,
            };
            let places = vector.iter().enumerate().filter_map(place).collect_vec();
            let sources = places.iter().map(|place| place.1).dedup().sorted().dedup().collect_vec();
            let selects = sources.len().saturating_sub(1);
            let turns = places
                .iter()
                .map(|&(lane, source, from)| (source, (len + from - lane) % len))
                .dedup()
                .sorted()
                .dedup()
                .collect_vec();
            if turns.iter().all(|turn| turn.1 == 0) {
                self.add(Class::Alu, selects);
            } else if let Some((op, control)) = idiom(&places, &sources, len) {
                if idioms.insert((op, control, sources)) {
                    self.add(op.class(), 1);
                    self.setup += u32::from(control.is_some());
                }
                continue;
            } else if turns.len() == 1
                || turns.len() == 2 && instruction.operands[0].0.bytes() < len && selects == 1
            {
                // A rotation, or two short operands end to end.
                self.add(Class::Permute, 1);
                self.setup += 1;
                continue;
            } else {
                self.add(Class::Permute, GENERAL_PERMUTES * sources.len());
                self.add(Class::Alu, selects);
                self.setup += 4 * sources.len() as u32;
            }
            self.setup += 3 * selects as u32;
            self.predicates += selects;
        }
    }
}

/// `places` has each lane that is defined, with its source and its lane in that.
fn idiom<S: PartialEq>(
    places: &[(usize, S, usize)],
    sources: &[S],
    len: usize,
) -> Option<(Op, Option<i32>)> {
    (sources.len() <= 2 && places.len() == len).then_some(())?;
    let want = bytes::vector(len, |lane| {
        bytes::Byte::of(usize::from(places[lane].1 != sources[0]), places[lane].2)
    });
    let swapped = bytes::relocated(&want, |source, lane| bytes::Byte::of(1 - source, lane));
    let mut moves = IDIOMS.iter().flat_map(|&op| Moves::of(len).of_op(op));
    moves.find(|one| one.result == want || one.result == swapped).map(|one| (one.op, one.control))
}

/// Whether it only gives new names to whole vectors and constants.
pub fn names_whole_vectors(instruction: &Instruction, len: usize) -> bool {
    instruction.kind != Kind::Unselectable
        && Work::of_instructions([instruction].into_iter(), len).ops == 0
}
