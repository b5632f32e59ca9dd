//! Calls a function that converts whole arrays, with counts and alignments that reach every packet.

use itertools::Itertools;

use super::Fault;
use super::arrays::{Array, Exit, Memory, RANGE, STACK_TOP};
use super::processor::{Held, Processor};
use crate::machine::packet::{Reg, Section};
use crate::machine::{Machine, Symbol};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::{Byte, MAX_LANES};
use crate::shuffle::conversion::Conversion;

/// Last blocks of at most so many lengths are tried.
const MOST_LENGTHS: usize = 16;

#[derive(Debug)]
struct Call {
    records: usize,
    /// Of each array, from an aligned address.
    offsets: Vec<usize>,
    in_place: bool,
}

struct Checker<'a> {
    sections: &'a [Section],
    tables: &'a [Vec<u8>],
    conversion: &'a Conversion,
    machine: Machine,
    /// How often each section has run in one go, at the most.
    passes: Vec<u32>,
}

/// `blocks` must be enough for each loop to run twice. With `aligned`, so is every pointer.
pub fn check_loops(
    sections: &[Section],
    tables: &[Vec<u8>],
    conversion: &Conversion,
    machine: Machine,
    aligned: bool,
    blocks: usize,
) -> Result<(), Fault> {
    let mut checker =
        Checker { sections, tables, conversion, machine, passes: vec![0; sections.len()] };
    for call in calls(conversion, aligned, blocks) {
        let verdict = match conversion.block() {
            Some(_) => checker.check::<Byte>(&call),
            None => checker.check::<Octet>(&call),
        };
        verdict.map_err(|fault| format!("{fault}, in {call:?}"))?;
    }
    let is_missed = |(section, &passes): (&Section, &u32)| passes <= section.repeats.into();
    match sections.iter().zip(&checker.passes).position(is_missed) {
        Some(section) => Err(format!("section {section} is not reached")),
        None => Ok(()),
    }
}

fn calls(conversion: &Conversion, aligned: bool, blocks: usize) -> Vec<Call> {
    let (len, block, arrays) =
        (conversion.vector_bytes, conversion.block_records(), conversion.sizes().count());
    let call = |records: usize, offset: &dyn Fn(usize) -> usize| Call {
        records,
        offsets: (0..arrays).map(|array| if aligned { 0 } else { offset(array) % len }).collect(),
        in_place: false,
    };
    let mut calls =
        vec![call(0, &|array| array), call(1, &|array| 3 + array), call(blocks * block, &|_| 0)];
    if !aligned {
        // A pointer that is aligned among others that are not has no first or last part to merge.
        calls.push(call(blocks * block, &|array| array % 2 * (len - array)));
        calls.push(call(blocks * block + 1, &|array| (array + 1) % 2 * (37 + array)));
    }
    if conversion.works_in_place() {
        calls.push(Call { in_place: true, ..call(blocks * block + 1, &|_| 0) });
        calls.push(Call { in_place: true, ..call(blocks * block + block / 2, &|_| 44) });
    }
    // Each vector of a block is the last one, in turn.
    let longest = conversion.output_sizes().iter().max().map_or(1, |size| size * block / len);
    let lengths = longest.min(block).min(MOST_LENGTHS);
    calls.extend(
        (1..=lengths).map(|part| call(part * block / lengths, &|array| 29 * (array + part))),
    );
    calls
}

impl Checker<'_> {
    fn check<S: Symbol>(&mut self, call: &Call) -> Result<(), Fault> {
        let (conversion, len) = (self.conversion, self.machine.len);
        let mut arrays = self.arrays::<S>(call);
        let mut arguments = arrays.iter().map(|array| array.address).collect_vec();
        let inputs = arrays[..conversion.input_sizes().len()]
            .iter()
            .map(|array| contents(array, len))
            .collect_vec();
        if call.in_place {
            (arguments[1], arrays[0].is_output) = (arguments[0], true);
            arrays.truncate(1);
        }
        arguments.push(call.records as u32);
        let mut memory = Memory::new(arrays, self.tables);
        self.run(&mut memory, &arguments)?;

        // For each byte of the input records together: its array, that array's size, and its place.
        let places = inputs.iter().zip(conversion.input_sizes());
        let places = places
            .flat_map(|(input, &size)| (0..size).map(move |at| (input, size, at)))
            .collect_vec();
        let outputs = memory.arrays.iter().filter(|array| array.is_output);
        for (output, octets) in outputs.zip(conversion.output_records()) {
            let is_right = |(record, held): (usize, &[S])| {
                let input = |byte: usize| {
                    let (input, size, at) = places[byte];
                    input[record * size + at]
                };
                octets
                    .iter()
                    .zip(held)
                    .all(|(&octet, held)| held.satisfies(S::wanted(octet, input)))
            };
            if !contents(output, len).chunks(octets.len()).enumerate().all(is_right) {
                return Err("an output has a wrong byte".into());
            }
        }
        Ok(())
    }

    /// Outputs hold garbage, and so does everything beside an input.
    fn arrays<S: Symbol>(&self, call: &Call) -> Vec<Array<S>> {
        let (len, inputs, mut named) = (self.machine.len, self.conversion.input_sizes().len(), 0);
        let array = |(number, (size, &offset)): (usize, (usize, &usize))| {
            let (bytes, is_input) = (size * call.records, number < inputs);
            let vector = |at: usize| {
                // Names come round again, but not in step with any block.
                let name = (named + named / Byte::MAX_SOURCES) % Byte::MAX_SOURCES;
                named += usize::from(is_input);
                let is_own =
                    |lane: usize| is_input && (offset..offset + bytes).contains(&(at * len + lane));
                S::vector(len, |lane| if is_own(lane) { Byte::of(name, lane) } else { Byte::ANY })
            };
            let count = if bytes == 0 { 0 } else { (offset + bytes).div_ceil(len) };
            let address = number as u32 * RANGE + (8 * MAX_LANES + offset) as u32;
            Array {
                address,
                bytes,
                vectors: (0..count).map(vector).collect(),
                is_input,
                is_output: !is_input,
            }
        };
        self.conversion.sizes().zip(&call.offsets).enumerate().map(array).collect()
    }

    fn run<S: Symbol>(&mut self, memory: &mut Memory<S>, arguments: &[u32]) -> Result<(), Fault> {
        let mut cpu = Processor::new(self.machine, 64);
        cpu.registers[Reg::STACK.index()] = Held::Number(STACK_TOP as i32);
        for (at, &argument) in arguments.iter().enumerate() {
            let held = Held::Number(argument as i32);
            match at.checked_sub(Reg::ARGUMENTS) {
                None => cpu.registers[Reg::R(at as u8).index()] = held,
                Some(place) => _ = memory.stack_words.insert(STACK_TOP + 4 * place as u32, held),
            }
        }
        // No path is longer than one through every section for each record.
        let (mut next, records) = (0, arguments[arguments.len() - 1]);
        for _ in 0..(records as usize + 1) * self.sections.len() {
            let section = self.sections.get(next).ok_or("it runs past its end")?;
            let passes = match memory.pending_loop.take_if(|_| section.repeats) {
                Some((label, count)) if Some(label) == section.label && count <= records => {
                    count.max(1)
                }
                _ if section.repeats => return Err("a loop is not set up".into()),
                _ => 1,
            };
            self.passes[next] = self.passes[next].max(passes);
            for (at, packet) in (0..passes).flat_map(|_| section.packets.iter().enumerate()) {
                let verdict = match memory.exit {
                    Some(_) => Err("it follows a jump".into()),
                    None => cpu.run(packet, memory),
                };
                verdict.map_err(|fault| format!("section {next}, packet {at}: {fault}"))?;
            }
            next = match memory.exit.take() {
                Some(Exit::Return) => return Ok(()),
                Some(Exit::To(label)) => {
                    let target =
                        self.sections.iter().position(|section| section.label == Some(label));
                    target.ok_or("a label is missing")?
                }
                None => next + 1,
            };
        }
        Err("it does not end".into())
    }
}

fn contents<S: Symbol>(array: &Array<S>, len: usize) -> Vec<S> {
    let whole = array.vectors.iter().map(|vector| &vector[..len]).collect_vec().concat();
    whole
        .get(array.address as usize % len..)
        .map_or(Vec::new(), |rest| rest[..array.bytes].to_vec())
}
