//! The stack frame. The arguments stay in it, so each part of the function has all the registers.
//!
//! ```text
//! arguments 7 and up | return | records done | arguments 1 to 6 | spare vector | held vectors
//!                        frame pointer ^
//! ```

use super::{inst, straight};
use crate::machine::packet::{Action, Reg, Section};
use crate::shuffle::conversion::Conversion;

const WORD_BYTES: i32 = 32;

/// Its methods give bytes from the frame pointer. A vector is at the aligned address below.
#[derive(Clone, Copy)]
pub struct Frame {
    arrays: usize,
    outputs: i32,
    len: i32,
}

impl Frame {
    /// How many records are converted.
    pub const DONE: i32 = -4;

    pub fn of(conversion: &Conversion) -> Frame {
        let (outputs, len) =
            (conversion.output_sizes().len() as i32, conversion.vector_bytes as i32);
        Frame { arrays: conversion.sizes().count(), outputs, len }
    }

    pub fn register_on_entry(argument: usize) -> Option<Reg> {
        (argument < Reg::ARGUMENTS).then_some(Reg::R(argument as u8))
    }

    pub fn pointer(self, array: usize) -> i32 {
        match array.checked_sub(Reg::ARGUMENTS) {
            None => -8 - 4 * array as i32,
            Some(place) => 8 + 4 * place as i32,
        }
    }

    pub fn records(self) -> i32 {
        self.pointer(self.arrays)
    }

    /// Where a store goes that is not to happen.
    pub fn spare_vector(self) -> i32 {
        -WORD_BYTES - self.len
    }

    /// The first of two vectors for each output, in which the unaligned loop holds its ends.
    pub fn held_vectors(self) -> i32 {
        self.spare_vector() - 2 * self.outputs * self.len
    }

    pub fn entry(self) -> Vec<Section> {
        let (zero, bytes) = (Reg::R(8), self.len - self.held_vectors());
        let mut insts = vec![inst(Action::Set(0), &[zero], &[])];
        for argument in 0..=self.arrays {
            let register = Frame::register_on_entry(argument);
            insts.extend(
                register.map(|reg| inst(Action::StoreWord(self.pointer(argument)), &[], &[reg])),
            );
        }
        insts.push(inst(Action::StoreWord(Frame::DONE), &[], &[zero]));
        vec![straight(vec![inst(Action::Enter(bytes), &[], &[])]), straight(insts)]
    }
}
