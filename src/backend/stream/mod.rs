//! A function that converts whole arrays, of any length and at any address.
//!
//! ```text
//! entry ─ all aligned? ─ yes ─ aligned loop ───┬─ the rest, a block at a time ─ return
//!                      └ no ── unaligned loop ─┘
//! ```
//!
//! The two loops are software-pipelined, and take whole blocks only. The rest takes any part of one.

mod choose;
mod frame;
mod pipeline;
mod rest;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use crate::backend::check;
use crate::backend::codegen::{ending_with, pack};
use crate::error::{Error, Result};
use crate::machine::packet::{self, Action, Inst, Reg, Section};
use crate::machine::{Arch, Label, Machine, Scalar};
use crate::selector::search::{Options, Selection};
use crate::shuffle::conversion::Conversion;
use choose::Choice;
use frame::Frame;

/// How a loop reaches its arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Aligned,
    /// Through aligned vectors, with a valign for each.
    Unaligned,
}

/// What one more block adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pace {
    pub cycles: u32,
    pub limit: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loops {
    pub sections: Vec<Section>,
    pub tables: Vec<Vec<u8>>,
    pub aligned: Pace,
    pub unaligned: Option<Pace>,
    /// With so many blocks, each loop runs twice.
    blocks_for_every_path: usize,
}

/// The checked function, and the block that its aligned loop performs.
pub fn generate(
    conversion: &Conversion,
    options: &Options,
    machine: Machine,
) -> Result<(Loops, Selection)> {
    let Choice { block, aligned, unaligned } = choose::choose(conversion, options, machine)?;
    let frame = Frame::of(conversion);
    let rest_access = if options.aligned { Access::Aligned } else { Access::Unaligned };
    let rest = rest::sections(&block.sequence, conversion, frame, rest_access, &machine)
        .ok_or_else(|| Error::Internal("the last block does not fit the registers".into()))?;
    let packets = rest.iter().flat_map(|section| section.packets.clone()).collect_vec();
    let unpipelined =
        Pace { cycles: packets.len() as u32 + packet::stalls(&packets), limit: "registers" };

    let (mut sections, mut tables) = (frame.entry(), block.sequence.tables.clone());
    if !options.aligned {
        sections.push(alignment_test(conversion, frame));
    }
    if let Some(pipeline) = &aligned {
        sections.extend(pipeline.sections(conversion, frame, 0));
    }
    if !options.aligned {
        sections.push(straight(vec![inst(Action::Jump(Label::Rest), &[], &[])]));
        sections.push(Section { label: Some(Label::Unaligned), ..straight(Vec::new()) });
    }
    if let Some(pipeline) = &unaligned {
        let own = &pipeline.sequence.tables;
        let first_table = if *own == tables { 0 } else { tables.len() };
        tables.splice(first_table.., own.iter().cloned());
        sections.extend(pipeline.sections(conversion, frame, first_table));
    }
    sections.extend(rest);

    let pace = |pipeline: &Option<pipeline::Pipeline>| {
        pipeline.as_ref().map_or(unpipelined, |one| one.pace)
    };
    let loops = Loops {
        sections,
        tables,
        aligned: pace(&aligned),
        unaligned: (!options.aligned).then(|| pace(&unaligned)),
        blocks_for_every_path: aligned
            .iter()
            .chain(&unaligned)
            .map(|one| one.blocks_for(2) + 1)
            .fold(2, usize::max),
    };
    loops.check(conversion, machine)?;
    Ok((loops, block))
}

impl Loops {
    fn check(&self, conversion: &Conversion, machine: Machine) -> Result<()> {
        let (aligned, blocks) = (self.unaligned.is_none(), self.blocks_for_every_path);
        check::check_loops(&self.sections, &self.tables, conversion, machine, aligned, blocks)
            .map_err(|fault| Error::Internal(format!("the loop for `{conversion}`: {fault}")))
    }
}

/// Goes on to the aligned loop only if no pointer has a low bit set.
fn alignment_test(conversion: &Conversion, frame: Frame) -> Section {
    let (bits, spare, is_aligned) = (Reg::R(6), Reg::R(7), Reg::P(0));
    let mut insts = vec![scalar(Scalar::Or, bits, &[Reg::R(0), Reg::R(1)])];
    for array in 2..conversion.sizes().count() {
        let pointer = Frame::register_on_entry(array).unwrap_or_else(|| {
            insts.push(inst(Action::LoadWord(frame.pointer(array)), &[spare], &[]));
            spare
        });
        insts.push(scalar(Scalar::Or, bits, &[bits, pointer]));
    }
    insts.push(scalar(Scalar::Modulo(conversion.vector_bytes as u32), bits, &[bits]));
    insts.push(scalar(Scalar::IsEqual(0), is_aligned, &[bits]));
    jumping(insts, inst(Action::JumpUnless(Label::Unaligned), &[], &[is_aligned]))
}

fn inst(action: Action, writes: &[Reg], reads: &[Reg]) -> Inst {
    Inst::new(action, writes, reads, false)
}

fn scalar(function: Scalar, result: Reg, operands: &[Reg]) -> Inst {
    inst(Action::Scalar(function), &[result], operands)
}

/// `insts` in packets.
fn straight(insts: Vec<Inst>) -> Section {
    Section { label: None, packets: pack(insts, Machine::VECTOR_REGISTERS), repeats: false }
}

fn jumping(insts: Vec<Inst>, jump: Inst) -> Section {
    Section {
        label: None,
        packets: ending_with(straight(insts).packets, jump, Arch::FIRST),
        repeats: false,
    }
}
