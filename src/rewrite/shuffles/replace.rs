//! The IR that takes a group's place: its sources cut into vectors, the steps, and the results
//! joined again. The shufflevectors that cut and join only name whole vectors, and cost nothing.

use bitvec::slice::BitSlice;
use itertools::Itertools;

use super::body::Body;
use super::chains::Group;
use super::trace::{Source, Tracing};
use crate::api::Program;
use crate::emit::llvm::{self, Declarations, UNDEFINED};
use crate::readers::ir::VectorType;
use crate::shuffle::mask::Lane;
use crate::text::put;

struct Writer<'a> {
    /// The `!dbg` that each new instruction carries.
    location: &'a str,
    text: String,
    prefix: String,
    values: usize,
    len: usize,
}

/// For each root, the text that replaces its instruction. New names start with `prefix`.
pub fn replacements(
    body: &Body,
    tracing: &Tracing,
    group: &Group,
    program: &Program,
    has_spacer: bool,
    prefix: String,
    declarations: &mut Declarations,
) -> Vec<String> {
    let len = program.mask().vector_bytes();
    let members = group.roots.iter().map(|&member| &body.definitions[member]);
    let members = members
        .filter_map(|member| Some((member.spelling, member.instruction.as_ref()?)))
        .collect_vec();
    let location = members
        .iter()
        .map(|(_, shuffle)| shuffle.location)
        .find(|text| !text.is_empty())
        .unwrap_or("");
    let mut writer = Writer { location, text: String::new(), prefix, values: 0, len };
    let mut read = bitvec::bitvec![0; program.mask().inputs() * len];
    for lane in program.mask().lanes() {
        if let Lane::Index(byte) = lane {
            read.set(byte, true);
        }
    }
    let mut inputs = Vec::new();
    for &source in &group.sources {
        inputs.extend(writer.cut(&tracing.sources[source], &read[inputs.len() * len..]));
    }
    inputs.resize(program.mask().inputs(), UNDEFINED.into());
    if has_spacer {
        let (vector, suffix) = (writer.native(), if len == 128 { ".128B" } else { "" });
        let copy = format!("llvm.hexagon.V6.vassign{suffix}");
        inputs[0] = writer.define(format_args!("call {vector} @{copy}({vector} {})", inputs[0]));
        declarations.insert(copy.clone(), format!("declare {vector} @{copy}({vector})"));
    }
    let step_prefix = format!("{}t", writer.prefix);
    let outputs =
        llvm::steps(&mut writer.text, program, &inputs, &step_prefix, location, declarations);

    let mut outputs = outputs.into_iter();
    let mut texts = Vec::new();
    for (name, shuffle) in members {
        let result = shuffle.result.lanes;
        writer.location = shuffle.location;
        let (joined, units) =
            writer.join(outputs.by_ref().take(result.bytes().div_ceil(len)).collect(), result);
        put!(&mut writer.text, "  {name} = bitcast {units} {joined} to {result}");
        texts.push(std::mem::take(&mut writer.text).trim_start().to_owned());
    }
    texts
}

/// `bytes` as a vector of words, or of bytes if `whole` is no whole number of words.
fn in_units(bytes: usize, whole: VectorType) -> VectorType<'static> {
    let (element, element_bytes) =
        if whole.bytes().is_multiple_of(4) { ("i32", 4) } else { ("i8", 1) };
    VectorType { count: bytes / element_bytes, element, element_bytes }
}

impl Writer<'_> {
    fn define(&mut self, instruction: std::fmt::Arguments) -> String {
        let name = format!("{}v{}", self.prefix, self.values);
        self.values += 1;
        put!(&mut self.text, "  {name} = {instruction}{}\n", self.location);
        name
    }

    fn bitcast(&mut self, value: &str, from: VectorType, to: VectorType) -> String {
        if from == to {
            value.into()
        } else {
            self.define(format_args!("bitcast {from} {value} to {to}"))
        }
    }

    /// `count` elements from `start` on of `a` followed by `b`. Those that it does not `keep` are the
    /// first of `b`.
    fn window(
        &mut self,
        [a, b]: [&str; 2],
        operands: VectorType,
        start: usize,
        count: usize,
        keep: impl Fn(usize) -> bool,
    ) -> String {
        if (start, count) == (0, operands.count) {
            return a.into();
        }
        // An undefined lane of the mask would be poison, and so would any word that it shares.
        let lane = |lane: usize| format!("i32 {}", if keep(lane) { lane } else { operands.count });
        let lanes = (start..start + count).map(lane).join(", ");
        self.define(format_args!(
            "shufflevector {operands} {a}, {operands} {b}, <{count} x i32> <{lanes}>"
        ))
    }

    fn native(&self) -> VectorType<'static> {
        VectorType { count: self.len / 4, element: "i32", element_bytes: 4 }
    }

    /// `read` says which of its bytes are needed.
    fn cut(&mut self, source: &Source, read: &BitSlice) -> Vec<String> {
        let reads_poison = source
            .poison
            .chunks(4)
            .zip(read.chunks(4))
            .any(|(poison, read)| poison.any() && read.any());
        let whole = source.vector_type;
        let (units, vector) = (in_units(whole.bytes(), whole), in_units(self.len, whole));
        let value = match reads_poison && whole.element_bytes < 4 {
            true => self.define(format_args!("freeze {whole} {}", source.spelling)),
            false => source.spelling.into(),
        };
        let value = self.bitcast(&value, whole, units);
        // LLVM builds a last, partial vector word by word, so that gets only what is needed.
        let in_whole_vectors = units.count / vector.count * vector.count;
        let is_read = |lane: usize| {
            lane < units.count && read[lane * units.element_bytes..][..units.element_bytes].any()
        };
        let piece = |start| {
            let piece = self.window([&value, UNDEFINED], units, start, vector.count, |lane| {
                lane < in_whole_vectors || is_read(lane)
            });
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
                    [&pair[0], pair.get(1).map_or(UNDEFINED, String::as_str)],
                    part,
                    0,
                    count,
                    |_| true,
                )
            };
            parts = parts.chunks(2).map(pair).collect();
            part.count = count;
        }
        (self.window([&parts[0], UNDEFINED], part, 0, units.count, |_| true), units)
    }
}
