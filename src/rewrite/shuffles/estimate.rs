//! What LLVM would make of a chain, and whether the selector's sequences promise better.
//!
//! An intrinsic costs what it says. Of a shuffle, LLVM does a select or one of a few idioms as well
//! as we do; anything else takes it two passes and a select for each source, or scalar code.

use itertools::Itertools;

use super::instruction::{Byte, Instruction, Kind, Operation, constant_bytes};
use crate::api::Program;
use crate::machine::{self, Class, Op, Units};
use crate::readers::ir::Operand;
use crate::selector::matching::{Move, Moves};
use crate::shuffle::bytes;

/// What LLVM's selector finds, provided that no lane is undefined and the operands differ.
/// It finds a pair only as the whole of a shuffle.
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
    pub units: Units,
    /// Whether LLVM may need far more than this.
    pub is_a_guess: bool,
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

    /// In a loop, where a needless change can upset the schedule, LLVM is trusted with more.
    pub fn of_instructions<'a>(
        instructions: impl Iterator<Item = &'a Instruction<'a>>,
        len: usize,
        is_in_a_loop: bool,
    ) -> Work {
        let mut work = Work::default();
        for instruction in instructions {
            let vectors = instruction.result.bytes().div_ceil(len);
            let operand_bytes = instruction.operands.first().map_or(0, |operand| operand.0.bytes());
            match (instruction.kind, &instruction.operation) {
                (Kind::Shuffle | Kind::Unselectable, Operation::Move(bytes)) => {
                    work.shuffle(instruction, bytes, len, is_in_a_loop)
                }
                (Kind::Element, _) => {
                    work.add(Class::Permute, 2);
                    work.is_a_guess = true;
                }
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
                    let is_held = |(kind, operand): &(&machine::Kind, &(_, Operand))| {
                        **kind != machine::Kind::Immediate
                            && matches!(operand.1, Operand::Constant(_))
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

    fn shuffle(
        &mut self,
        instruction: &Instruction,
        bytes: &[Byte],
        len: usize,
        is_in_a_loop: bool,
    ) {
        let vectors =
            bytes.chunks(len).map(|bytes| Vector::of(instruction, bytes, len)).collect_vec();
        if let [low, high] = &vectors[..]
            && let [Some(first), Some(second)] = [low, high].map(|half| half.idiom(true, len))
            && (first.op, first.control, &low.sources) == (second.op, second.control, &high.sources)
        {
            return self.idiom(first);
        }
        let has_short_operands = instruction.operands[0].0.bytes() < len;
        for vector in &vectors {
            let (turns, selects) = (vector.turns(len), vector.sources.len().saturating_sub(1));
            if turns.iter().all(|turn| turn.1 == 0) {
                self.add(Class::Alu, selects);
            } else if let Some(idiom) = vector.idiom(false, len) {
                self.idiom(idiom);
                continue;
            } else if turns.len() == 1
                || turns.len() == 2 && has_short_operands && selects == 1
                || is_in_a_loop && !has_short_operands && vector.is_one_pass(len)
            {
                // A rotation, two short operands end to end, or a `vdelta`.
                self.add(Class::Permute, 1);
                self.setup += 1;
                continue;
            } else {
                self.is_a_guess = true;
                self.add(Class::Permute, GENERAL_PERMUTES * vector.sources.len());
                self.add(Class::Alu, selects);
                self.setup += 4 * vector.sources.len() as u32;
            }
            self.setup += 3 * selects as u32;
            self.predicates += selects;
        }
    }

    fn idiom(&mut self, idiom: &Move) {
        self.add(idiom.op.class(), 1);
        self.setup += u32::from(idiom.control.is_some());
    }
}

/// An operand of an instruction, and one of its vectors.
type Source = (u32, usize);

/// One vector of a shuffle's result.
struct Vector {
    /// Each lane that is defined, with its source and its lane in that.
    places: Vec<(usize, Source, usize)>,
    sources: Vec<Source>,
}

impl Vector {
    fn of(instruction: &Instruction, bytes: &[Byte], len: usize) -> Vector {
        let operands = &instruction.operands;
        let is_constant = operands.iter().map(|one| constant_bytes(one).is_some()).collect_vec();
        let place = |(lane, byte): (usize, &Byte)| match *byte {
            Byte::Of(operand, _) if operands[operand as usize].1 == Operand::Undefined => None,
            Byte::Of(operand, _) if is_constant[operand as usize] => {
                Some((lane, (operand, 0), lane))
            }
            Byte::Of(operand, at) => Some((lane, (operand, at as usize / len), at as usize % len)),
            _ => None,
        };
        let places = bytes.iter().enumerate().filter_map(place).collect_vec();
        let sources = places.iter().map(|place| place.1).dedup().sorted().dedup().collect();
        Vector { places, sources }
    }

    /// Each source, with each distance by which its lanes move.
    fn turns(&self, len: usize) -> Vec<(Source, usize)> {
        let turn =
            |&(lane, source, from): &(usize, Source, usize)| (source, (len + from - lane) % len);
        self.places.iter().map(turn).dedup().sorted().dedup().collect()
    }

    /// Whether each bit of a lane's index is kept, inverted or fixed, as in a byte swap or a broadcast.
    fn is_one_pass(&self, len: usize) -> bool {
        let Vector { places, sources } = self;
        sources.len() == 1 && places.len() == len && {
            let (flipped, kept) = (places[0].2, places[0].2 ^ places[len - 1].2);
            places.iter().all(|&(lane, _, from)| from == lane & kept ^ flipped)
        }
    }

    fn idiom(&self, of_a_pair: bool, len: usize) -> Option<&'static Move> {
        let Vector { places, sources } = self;
        (sources.len() <= 2 && places.len() == len).then_some(())?;
        let want = bytes::vector(len, |lane| {
            bytes::Byte::of(usize::from(places[lane].1 != sources[0]), places[lane].2)
        });
        let swapped = bytes::relocated(&want, |source, lane| bytes::Byte::of(1 - source, lane));
        let mut moves = IDIOMS.iter().flat_map(|&op| Moves::of(len).of_op(op));
        moves.find(|one| {
            one.half.is_some() == of_a_pair && (one.result == want || one.result == swapped)
        })
    }
}

/// Whether it only gives new names to whole vectors and constants.
pub fn names_whole_vectors(instruction: &Instruction, len: usize) -> bool {
    instruction.kind != Kind::Unselectable
        && Work::of_instructions([instruction].into_iter(), len, false).ops == 0
}
