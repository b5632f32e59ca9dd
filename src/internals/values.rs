//! A program as rows of lanes: one for each input, and for each vector that a step computes.

use itertools::Itertools;

use crate::api::{Operand, Program};
use crate::machine::Type;
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::Byte;
use crate::shuffle::mask::Lane;

pub struct Row {
    pub name: String,
    /// The outputs that it is.
    pub outputs: Vec<usize>,
    pub lanes: Vec<Lane>,
}

impl Row {
    pub fn label(&self) -> String {
        match self.outputs[..] {
            [] => self.name.clone(),
            [output] => format!("{} = out{output}", self.name),
            [output, ..] => format!("{} = out{output}+", self.name),
        }
    }
}

pub struct Line {
    pub text: String,
    /// The longest chain of steps that leads to it, itself included.
    pub depth: usize,
    /// The halves of its result that something uses.
    pub rows: Vec<Row>,
}

pub struct Values {
    /// Bytes in a lane of the rows: the mask's elements, unless a step breaks them up.
    pub size: usize,
    pub inputs: Vec<Row>,
    pub steps: Vec<Line>,
    pub unmoved_outputs: Vec<String>,
}

impl Values {
    pub fn of(program: &Program) -> Values {
        let (mask, steps) = (program.mask(), program.steps().collect_vec());
        let trace =
            if program.bit_fields().is_some() { trace_of_bits(program) } else { program.trace() };
        let len = mask.vector_bytes();
        let work = || steps.iter().zip(&trace).filter(|(step, _)| !step.is_setup());
        let whole = work().all(|(_, bytes)| elements(bytes, mask.element_bytes()).is_some());
        let size = if whole { mask.element_bytes() } else { 1 };
        let row = |name: String, value: Operand, bytes: &[Lane]| {
            let outputs = program.outputs().positions(|output| output == Some(value)).collect();
            Row { name, outputs, lanes: elements(bytes, size).unwrap_or_default() }
        };
        let input = |input: usize| {
            row(
                format!("in{input}"),
                Operand::Input(input),
                &(input * len..(input + 1) * len).map(Lane::Index).collect_vec(),
            )
        };
        let mut values = Values {
            size,
            inputs: (0..mask.inputs()).map(input).collect(),
            steps: Vec::new(),
            unmoved_outputs: Vec::new(),
        };

        // Each step's name and depth.
        let mut known: Vec<(String, usize)> = Vec::new();
        let spell = |known: &[(String, usize)], operand| match operand {
            Operand::Input(input) => (format!("in{input}"), 0),
            Operand::Step(step) => known[step].clone(),
            Operand::Scalar(value @ 0x10000..) => (format!("{value:#x}"), 0),
            Operand::Scalar(value) => (value.to_string(), 0),
            Operand::Table(_) => ("table".into(), 0),
        };
        for (index, step) in steps.iter().enumerate() {
            let instruction = step.instruction().name();
            let (operands, depths): (Vec<_>, Vec<_>) =
                step.operands().map(|(_, operand)| spell(&known, operand)).unzip();
            let depth = depths.into_iter().max().unwrap_or(0);
            if step.is_setup() {
                let constant = if step.result_type() == Type::Predicate {
                    "predicate"
                } else if instruction == "vd0" {
                    "zero"
                } else {
                    "splat"
                };
                known.push((constant.into(), 0));
                continue;
            }
            if instruction == "vcombine" {
                known.push((operands[1].clone(), depth));
            } else if matches!(instruction, "lo" | "hi") {
                known.push((format!("{}.{instruction}", operands[0]), depth));
            } else {
                let name = format!("t{}", values.steps.len());
                let text = format!("{name} = {instruction}({})", operands.join(", "));
                values.steps.push(Line { text, depth: depth + 1, rows: Vec::new() });
                known.push((name, depth + 1));
            }
            // The halves of a pair directly follow it.
            if let (Type::Vector, Some(last)) = (step.result_type(), values.steps.last_mut()) {
                last.rows.push(row(known[index].0.clone(), Operand::Step(index), &trace[index]));
            }
        }
        for (output, operand) in program.outputs().enumerate() {
            let (name, depth) =
                operand.map_or(("anything".into(), 0), |operand| spell(&known, operand));
            values.unmoved_outputs.extend((depth == 0).then(|| format!("out{output} = {name}")));
        }
        values
    }
}

/// [`Program::trace`], in which a byte that is made of bits stands for the one that gives its highest.
fn trace_of_bits(program: &Program) -> Vec<Vec<Lane>> {
    program.traced(|octet: Octet| {
        octet.sources().last().map_or(octet, Octet::of).as_byte().unwrap_or(Byte::ANY)
    })
}

/// Byte lanes as lanes of `size` bytes, if every element is whole.
pub fn elements(bytes: &[Lane], size: usize) -> Option<Vec<Lane>> {
    let element = |bytes: &[Lane]| match bytes[0] {
        Lane::Index(first) => (first % size == 0
            && bytes.iter().copied().eq((first..first + size).map(Lane::Index)))
        .then_some(Lane::Index(first / size)),
        Lane::Any => bytes.iter().all_equal().then_some(Lane::Any),
        _ => {
            match bytes.iter().rev().try_fold(0, |bits, &byte| Some(bits << 8 | constant(byte)?))? {
                0 => Some(Lane::Zero),
                bits => Some(Lane::Fill(bits)),
            }
        }
    };
    bytes.chunks(size).map(element).collect()
}

fn constant(byte: Lane) -> Option<u64> {
    match byte {
        Lane::Zero => Some(0),
        Lane::Fill(bits) => Some(bits),
        _ => None,
    }
}
