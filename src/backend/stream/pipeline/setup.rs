//! The straight-line code before and after a pipelined loop.

use super::residents::Constant;
use super::{Access, Pipeline};
use crate::backend::codegen::base_and_offset;
use crate::backend::stream::frame::Frame;
use crate::backend::stream::{inst, jumping, scalar, straight};
use crate::machine::packet::{Action, Area, Inst, Reg, Section};
use crate::machine::{Label, Op, Scalar};
use crate::selector::sequence::{Arg, Sequence};
use crate::shuffle::conversion::Conversion;

/// Points at the next vector that is held in the frame.
pub const HELD: Reg = Reg::R(28);
/// The count, from the test to the set-up.
const RECORDS: Reg = Reg::R(8);

/// Of an output.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    First,
    Last,
}

/// Makes constants, with the registers that the loop does not need yet.
struct Maker<'a> {
    pipeline: &'a Pipeline,
    first_table: usize,
    insts: Vec<Inst>,
    /// The table that r15 points at, and the constant that v0 holds.
    base: Option<usize>,
    in_spare_vector: Option<Arg>,
}

impl Maker<'_> {
    fn make(&mut self, arg: Arg, into: Reg) {
        let Sequence { steps, .. } = &self.pipeline.sequence;
        let made = match arg {
            Arg::Table(table) => {
                let (base, offset) = base_and_offset(table);
                if self.base.replace(base) != Some(base) {
                    self.insts.push(inst(
                        Action::TableAddress(self.first_table + base),
                        &[Reg::R(15)],
                        &[],
                    ));
                }
                inst(Action::Load { area: Area::Tables, offset }, &[into], &[Reg::R(15)])
            }
            Arg::Step(step) => {
                let reads: Vec<Reg> =
                    steps[step].args.iter().map(|&operand| self.operand(operand)).collect();
                inst(Action::Hvx { op: steps[step].op, immediate: None }, &[into], &reads)
            }
            Arg::Scalar(number) => inst(Action::Set(number), &[into], &[]),
            Arg::Input(_) => return,
        };
        self.insts.push(made);
    }

    fn operand(&mut self, arg: Arg) -> Reg {
        let reg = match (arg, self.pipeline.residents.registers.get(&Constant::Arg(arg))) {
            // Taking turns lets several be made at once.
            (Arg::Scalar(_), _) => Reg::R(10 + (self.insts.len() / 2 % 4) as u8),
            (_, Some(&resident)) => return resident,
            _ if self.in_spare_vector == Some(arg) => return Reg::V(0),
            _ => Reg::V(0),
        };
        self.make(arg, reg);
        if reg == Reg::V(0) {
            self.in_spare_vector = Some(arg);
        }
        reg
    }
}

impl Pipeline {
    /// The unaligned loop loads a vector ahead, so it must leave a record.
    fn records_to_leave(&self) -> usize {
        usize::from(self.access == Access::Unaligned)
    }

    /// Leaves for the rest, if there are too few records for the loop to run once.
    pub(super) fn test(&self, conversion: &Conversion, frame: Frame) -> Section {
        let fewest = self.blocks_for(1) * conversion.block_records() + self.records_to_leave();
        let insts = vec![
            inst(Action::LoadWord(frame.records()), &[RECORDS], &[]),
            scalar(Scalar::IsAbove(fewest as u32 - 1), Reg::P(0), &[RECORDS]),
        ];
        jumping(insts, inst(Action::JumpUnless(Label::Rest), &[], &[Reg::P(0)]))
    }

    /// Sets up the hardware loop and the residents, and notes how many records will be done.
    pub(super) fn setup(
        &self,
        conversion: &Conversion,
        frame: Frame,
        label: Label,
        first_table: usize,
    ) -> Section {
        let (block, [passes, done]) = (conversion.block_records(), [RECORDS, Reg::R(9)]);
        let (ahead, a_pass) =
            (self.blocks_ahead() * block as i32, (self.assignment.unrolling * block) as u32);
        let insts = vec![
            inst(Action::Add(-ahead - self.records_to_leave() as i32), &[RECORDS], &[RECORDS]),
            scalar(Scalar::ShiftDown(a_pass.ilog2()), passes, &[RECORDS]),
            inst(Action::Loop(label), &[], &[passes]),
            scalar(Scalar::Times(a_pass), done, &[passes]),
            inst(Action::Add(ahead), &[done], &[done]),
            inst(Action::StoreWord(Frame::DONE), &[], &[done]),
        ];
        let mut maker =
            Maker { pipeline: self, first_table, insts, base: None, in_spare_vector: None };
        for (&constant, &reg) in &self.residents.registers {
            match constant {
                Constant::Arg(arg) => maker.make(arg, reg),
                Constant::Tables(base) => {
                    maker.insts.push(inst(Action::TableAddress(first_table + base), &[reg], &[]))
                }
                Constant::Pointer(array) => {
                    maker.insts.push(inst(Action::LoadWord(frame.pointer(array)), &[reg], &[]));
                    // An output's first vector is held, and does not move its pointer.
                    if self.access == Access::Unaligned && array >= self.body.inputs {
                        maker.insts.push(inst(
                            Action::Add(self.sequence.len as i32),
                            &[reg],
                            &[reg],
                        ));
                    }
                }
            }
        }
        if self.access == Access::Unaligned {
            maker.insts.push(inst(Action::FrameAddress(frame.held_vectors()), &[HELD], &[]));
        }
        straight(maker.insts)
    }

    /// Stores the lanes of each `held` vector that belong to its output.
    pub(super) fn store_ends(
        &self,
        conversion: &Conversion,
        frame: Frame,
        held: &[(usize, End)],
    ) -> Section {
        let (sizes, done): (Vec<usize>, Reg) = (conversion.sizes().collect(), Reg::R(8));
        let mut insts = Vec::new();
        if !held.is_empty() {
            insts.push(inst(Action::FrameAddress(frame.held_vectors()), &[HELD], &[]));
            insts.push(inst(Action::LoadWord(Frame::DONE), &[done], &[]));
        }
        for (&(array, end), turn) in held.iter().zip((0..4).cycle()) {
            let (address, bytes, vector, before) =
                (Reg::R(turn), Reg::R(4 + turn), Reg::V(turn), Reg::Q(turn));
            insts.push(inst(Action::LoadWord(frame.pointer(array)), &[address], &[]));
            if end == End::Last {
                insts.push(scalar(Scalar::Times(sizes[array] as u32), bytes, &[done]));
                insts.push(scalar(Scalar::Sum, address, &[address, bytes]));
            }
            insts.push(inst(
                Action::Hvx { op: Op::Prefix, immediate: None },
                &[before],
                &[address],
            ));
            insts.push(inst(Action::LoadNext, &[vector, HELD], &[HELD]));
            insts.push(inst(Action::StoreWhere(end == End::Last), &[], &[address, vector, before]));
        }
        straight(insts)
    }
}
