//! Options by name and as text. The command, its batches and both bindings read them here.

use itertools::Itertools;

use super::spellings::{element_bytes, integer, number_up_to, vector_bytes};
use super::{catalogue, instruction};
use crate::api::{Program, select, select_block};
use crate::effort::Effort;
use crate::error::{Error, Result, Warning, invalid, quoted};
use crate::machine::Convention;
use crate::machine::cost::Objective;
use crate::options::Options;
use crate::readers::notation::{Shuffle, has_an_arrow, parse};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::mask::{Lane, Layout};
use crate::shuffle::pattern::{Fill, Pattern};

pub const OBJECTIVES: [(&str, Objective); 4] = [
    ("loop", Objective::Loop),
    ("throughput", Objective::Throughput),
    ("once", Objective::Once),
    ("size", Objective::Size),
];
pub const EFFORTS: [(&str, Effort); 3] =
    [("fast", Effort::Fast), ("default", Effort::Default), ("max", Effort::Max)];
const CONVENTIONS: [(&str, Convention); 3] = [
    ("kernel", Convention::Kernel),
    ("registers", Convention::Registers),
    ("strided", Convention::Strided),
];
const TRUTHS: [(&str, bool); 4] = [("true", true), ("false", false), ("1", true), ("0", false)];
/// Whether the inputs are aligned, and the outputs.
const SIDES: [(&str, [bool; 2]); 3] =
    [("in", [true, false]), ("out", [false, true]), ("both", [true; 2])];
const USUAL_PREFETCH_BYTES: usize = 8192;

#[derive(Clone, Default)]
pub struct Settings {
    pub layout: Layout,
    pub options: Options,
    /// If it was set: `rewrite` otherwise takes it from the module.
    pub vector_bytes: Option<usize>,
    /// What padding reads as, if there is any.
    pub padding: Option<Fill>,
    /// The text of the conversion that a tensor's elements go through.
    element: Option<String>,
}

pub struct NamedPattern {
    /// If it is from the catalogue.
    pub name: Option<String>,
    pub pattern: Pattern,
    /// Of its element.
    pub warnings: Vec<Warning>,
}

impl Settings {
    /// A value that is refused changes nothing.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let refused = |why| Error::Invalid(format!("{} is {}: {why}", quoted(name), quoted(value)));
        *self = self.clone().with(name, value).map_err(refused)?;
        Ok(())
    }

    /// The error says what is allowed.
    pub fn with(self, name: &str, value: &str) -> Result<Settings, String> {
        let Settings { mut layout, mut options, vector_bytes: mut len, mut padding, mut element } =
            self;
        let count =
            || usize::try_from(integer(value)?).map_err(|_| "it cannot be negative".to_owned());
        match name {
            "elem" if has_an_arrow(value) || catalogue::name_in(value).is_some() => {
                element = Some(value.into())
            }
            "elem" => (layout, element) = (layout.element_bytes(element_bytes(value)?), None),
            "inputs" => layout = layout.inputs(number_up_to::<256>(value)?),
            "zero" => layout = layout.zero_index(integer(value)?),
            "hvx" => layout = layout.vector_bytes(*len.insert(vector_bytes(value)?)),
            "arch" => {
                options = options.arch(value.parse().map_err(|error: Error| error.to_string())?)
            }
            "objective" => options = options.objective(one_of(&OBJECTIVES, value)?),
            "effort" => options = options.effort(one_of(&EFFORTS, value)?),
            "convention" => options = options.convention(one_of(&CONVENTIONS, value)?),
            "aligned" => {
                let [inputs, outputs] = one_of(&TRUTHS, value)
                    .map(|holds| [holds; 2])
                    .or_else(|_| one_of(&SIDES, value))?;
                options = options.aligned_inputs(inputs).aligned_outputs(outputs);
            }
            "strided" if one_of(&TRUTHS, value)? => {
                options = options.strided(true).convention(Convention::Strided)
            }
            "strided" => options = options.strided(false),
            "prefetch" => {
                let bytes = one_of(&TRUTHS, value)
                    .map(|holds| usize::from(holds) * USUAL_PREFETCH_BYTES)
                    .or_else(|_| count())?;
                options = options.prefetch(bytes);
                options.prefetch_distance().map_err(|error| error.to_string())?;
            }
            "pad" => {
                padding = one_of(&TRUTHS, value)?.then(|| padding.unwrap_or(Fill::Constant(0)))
            }
            "pad_value" if value.trim().eq_ignore_ascii_case("any") => {
                padding = Some(Fill::Argument)
            }
            "pad_value" => {
                let allowed =
                    |_| "allowed are a whole number, such as the bits of a float, and `any`";
                padding = Some(Fill::Constant(integer(value).map_err(allowed)?))
            }
            "parallel" => options = options.parallel(one_of(&TRUTHS, value)?),
            "vector_registers" => options = options.vector_registers(count()?),
            "predicate_registers" => options = options.predicate_registers(count()?),
            "lift" => options = options.lift_loops(one_of(&TRUTHS, value)?),
            "skip" => options = words(value).fold(options, Options::skip_function),
            "instructions" => {
                let known = |word| {
                    instruction(word).ok_or_else(|| format!("{} is no instruction", quoted(word)))
                };
                options =
                    options.instructions(words(value).map(known).collect::<Result<Vec<_>, _>>()?);
            }
            _ => return Err("there is no such option".into()),
        }
        Ok(Settings { layout, options, vector_bytes: len, padding, element })
    }

    /// Any text that the command takes as a mask, `@name` included.
    pub fn read(&self, text: &str) -> Result<(Shuffle, Vec<Warning>)> {
        self.refuse_an_element()?;
        // A file that was read as plain UTF-8 keeps its byte-order mark.
        match catalogue::name_in(text.trim_start_matches('\u{feff}')) {
            Some(name) => Ok((catalogue::shuffle(name, self.layout)?.1, Vec::new())),
            None => parse(text, self.layout),
        }
    }

    /// Only a tensor has a conversion for its element.
    pub fn refuse_an_element(&self) -> Result<()> {
        match &self.element {
            Some(text) => invalid!(
                "the element {} is a conversion, which only `rearrange` takes",
                quoted(text)
            ),
            None => Ok(()),
        }
    }

    pub fn converts_elements(&self) -> bool {
        self.element.is_some()
    }

    /// A pattern, or `@name`.
    pub fn read_pattern(&self, text: &str) -> Result<NamedPattern> {
        let (name, mut pattern) = match catalogue::name_in(text.trim_start_matches('\u{feff}')) {
            Some(name) => catalogue::pattern(name, self.layout).map(|own| (Some(own.0), own.1))?,
            None => (None, Pattern::parse(text, self.layout)?),
        };
        let mut warnings = Vec::new();
        if let Some(text) = &self.element {
            let layout = Layout::new().vector_bytes(self.layout.vector_bytes);
            let text =
                catalogue::name_in(text).map(catalogue::formula).transpose()?.unwrap_or(text);
            // Its lines and columns are not the pattern's.
            let in_the_element =
                |error| Error::Invalid(format!("in the element {}: {error}", quoted(text)));
            let conversion;
            (conversion, warnings) =
                Conversion::parse_with_warnings(text, layout).map_err(in_the_element)?;
            pattern = pattern.converting(conversion)?;
        }
        Ok(NamedPattern {
            name,
            pattern: self.padding.into_iter().try_fold(pattern, Pattern::padded_with)?,
            warnings,
        })
    }

    pub fn objective(&self) -> Objective {
        self.options.objective
    }

    pub fn lifts_loops(&self) -> bool {
        self.options.lifts_loops
    }

    pub fn element_bytes(&self) -> Option<usize> {
        self.layout.element_bytes
    }

    /// The index that stands for zero.
    pub fn zero(&self) -> Option<i64> {
        self.layout.zero_index
    }

    /// What an index means as lane `at` of a list.
    pub fn lane(&self, at: usize, index: i64) -> Result<Lane> {
        self.layout.lane(at, index)
    }

    pub fn select(&self, shuffle: &Shuffle) -> Result<Program> {
        match shuffle {
            Shuffle::Mask(mask) => select(mask, &self.options),
            Shuffle::Conversion(conversion) => select_block(conversion, &self.options),
        }
    }
}

fn one_of<T: Copy>(choices: &[(&str, T)], value: &str) -> Result<T, String> {
    let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value.trim()));
    let allowed = || format!("allowed are {}", choices.iter().map(|(word, _)| word).join(", "));
    chosen.map(|&(_, choice)| choice).ok_or_else(allowed)
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}
