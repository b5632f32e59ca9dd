//! A rough count of what each block asks of the units, to see which of them limit its loop.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::body::{Body, Definition};
use super::estimate::Work;
use crate::machine::{Class, Units};
use crate::readers::ir::{self, element_bytes};

/// The class of an opcode or an intrinsic that has one of these in its name. The first that fits counts.
const CLASSES: [(&[&str], Class); 5] = [
    (&["phi", "bitcast", "freeze", "V6.lo", "V6.hi", "combine", "extractvalue"], Class::Free),
    (&["mul", "mpy"], Class::Multiply),
    (&["shl", "shr", "asl", "asr", "lsr", "round"], Class::Shift),
    (&["sext", "zext", "unpack", "vdd"], Class::PermuteShift),
    (&["trunc", "pack", "align", "lut", "delta", "vror", "deal"], Class::Permute),
];

#[derive(Clone, Copy, Default)]
pub struct Pressure {
    units: Units,
    loads: u32,
}

impl Pressure {
    /// Of each block that is in a loop, as LLVM would compile it.
    pub fn of_blocks(body: &Body, len: usize) -> FxHashMap<usize, Pressure> {
        let mut blocks = FxHashMap::<usize, Pressure>::default();
        let counts = |one: &&Definition| one.has_vectors && body.loops.contains_key(&one.block);
        for definition in body.definitions.iter().filter(counts) {
            let block = blocks.entry(definition.block).or_default();
            match &definition.instruction {
                Some(known) => {
                    block.units += Work::of_instructions([known].into_iter(), len, true).units
                }
                None => block.guess(definition, len),
            }
        }
        blocks
    }

    fn guess(&mut self, definition: &Definition, len: usize) {
        let words = ir::tokens(definition.opening, 0).map(|token| token.text).collect_vec();
        let bytes = |(count, _, element): (&&str, _, &&str)| {
            Some(count.parse::<u16>().ok()? as usize * element_bytes(element)?)
        };
        let vectors = words.iter().tuple_windows().find_map(bytes).unwrap_or(len).div_ceil(len);
        let callee =
            words.iter().find(|word| word.starts_with('@')).filter(|_| definition.opcode != "load");
        let name = callee.unwrap_or(&definition.opcode);
        let listed = CLASSES.iter().find(|(parts, _)| parts.iter().any(|part| name.contains(part)));
        let class = match *name {
            "load" if is_aligned(definition, len) => Class::Alu,
            "load" => Class::Permute,
            _ => listed.map_or(Class::Alu, |listed| listed.1),
        };
        self.loads += if *name == "load" { vectors as u32 } else { 0 };
        (0..vectors).for_each(|_| self.units += class);
    }

    /// Whether `ours` takes less than `theirs` of the units that limit the block. The count is rough,
    /// so any unit limits that has two thirds as much to do as the busiest.
    pub fn is_eased(&self, ours: Units, theirs: Units) -> bool {
        // In quarters of a cycle.
        let times =
            |units: Units| [4 * units.permute, 4 * units.shift, 2 * units.multiply, units.total];
        let busiest = times(self.units).into_iter().fold(4 * self.loads, u32::max);
        let limiting = times(self.units).map(|time| 3 * time >= 2 * busiest);
        let taken = |units| {
            times(units).into_iter().zip(limiting).filter(|one| one.1).map(|one| one.0).sum::<u32>()
        };
        taken(ours) < taken(theirs)
    }
}

/// Of a `load`.
pub fn is_aligned(load: &Definition, len: usize) -> bool {
    let mut words = ir::tokens(load.opening, 0).map(|token| token.text);
    words.any(|word| word == "align")
        && words.next().and_then(|bytes| bytes.parse().ok()) >= Some(len)
}
