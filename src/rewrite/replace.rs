//! The IR that takes a group's place: its sources cut into vectors, the steps, and the results
//! joined again. The shufflevectors that cut and join only name whole vectors, and cost nothing.

use itertools::Itertools;

use super::body::{Body, VectorType};
use super::fold::Group;
use crate::api::Program;
use crate::emit::llvm::{self, Declarations};
use crate::emit::put;

struct Writer {
    text: String,
    prefix: String,
    values: usize,
    len: usize,
}

/// For each member, the text that replaces its instruction. New names start with `prefix`.
pub fn replacements(
    body: &Body,
    group: &Group,
    program: &Program,
    prefix: String,
    declarations: &mut Declarations,
) -> Vec<String> {
    let len = program.mask().vector_bytes();
    let mut writer = Writer { text: String::new(), prefix, values: 0, len };
    let mut inputs = group
        .sources
        .iter()
        .flat_map(|source| writer.cut(source.spelling, source.vector_type))
        .collect_vec();
    inputs.resize(program.mask().inputs(), "poison".into());
    let outputs = llvm::steps(
        &mut writer.text,
        program,
        &inputs,
        &format!("{}t", writer.prefix),
        declarations,
    );

    let mut outputs = outputs.into_iter();
    let members = group.members.iter().map(|&member| &body.definitions[member]);
    let members = members.filter_map(|definition| {
        Some((definition.spelling, definition.rearrangement.as_ref()?.result))
    });
    let replacement = |(name, result): (&str, VectorType)| {
        let (joined, units) =
            writer.join(outputs.by_ref().take(result.bytes().div_ceil(len)).collect(), result);
        put!(&mut writer.text, "  {name} = bitcast {units} {joined} to {result}");
        std::mem::take(&mut writer.text).trim_start().to_owned()
    };
    members.map(replacement).collect()
}

/// `bytes` as a vector of words, or of bytes if `whole` is no whole number of words.
fn in_units(bytes: usize, whole: VectorType) -> VectorType<'static> {
    let (element, element_bytes) =
        if whole.bytes().is_multiple_of(4) { ("i32", 4) } else { ("i8", 1) };
    VectorType { count: bytes / element_bytes, element, element_bytes }
}

impl Writer {
    fn define(&mut self, instruction: std::fmt::Arguments) -> String {
        let name = format!("{}v{}", self.prefix, self.values);
        self.values += 1;
        put!(&mut self.text, "  {name} = {instruction}\n");
        name
    }

    fn bitcast(&mut self, value: &str, from: VectorType, to: VectorType) -> String {
        if from == to {
            value.into()
        } else {
            self.define(format_args!("bitcast {from} {value} to {to}"))
        }
    }

    /// `count` elements from `start` on of `a` followed by `b`; those from `end` on are poison.
    fn window(
        &mut self,
        [a, b]: [&str; 2],
        operands: VectorType,
        start: usize,
        count: usize,
        end: usize,
    ) -> String {
        if (start, count, end) == (0, operands.count, operands.count) {
            return a.into();
        }
        let lane =
            |lane: usize| if lane < end { format!("i32 {lane}") } else { "i32 poison".into() };
        let lanes = (start..start + count).map(lane).join(", ");
        self.define(format_args!(
            "shufflevector {operands} {a}, {operands} {b}, <{count} x i32> <{lanes}>"
        ))
    }

    fn native(&self) -> VectorType<'static> {
        VectorType { count: self.len / 4, element: "i32", element_bytes: 4 }
    }

    fn cut(&mut self, value: &str, whole: VectorType) -> Vec<String> {
        let (units, vector) = (in_units(whole.bytes(), whole), in_units(self.len, whole));
        let value = self.bitcast(value, whole, units);
        let piece = |start| {
            let piece = self.window([&value, "poison"], units, start, vector.count, units.count);
            self.bitcast(&piece, vector, self.native())
        };
        (0..units.count).step_by(vector.count).map(piece).collect()
    }

    /// One value with the bytes of `whole`, and its type.
    fn join(&mut self, vectors: Vec<String>, whole: VectorType) -> (String, VectorType<'static>) {
        let (units, mut part) = (in_units(whole.bytes(), whole), in_units(self.len, whole));
        let mut parts =
            vectors.iter().map(|vector| self.bitcast(vector, self.native(), part)).collect_vec();
        while parts.len() > 1 {
            let count = 2 * part.count;
            let pair = |pair: &[String]| {
                self.window(
                    [&pair[0], pair.get(1).map_or("poison", String::as_str)],
                    part,
                    0,
                    count,
                    count,
                )
            };
            parts = parts.chunks(2).map(pair).collect();
            part.count = count;
        }
        (self.window([&parts[0], "poison"], part, 0, units.count, units.count), units)
    }
}
