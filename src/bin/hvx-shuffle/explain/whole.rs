//! A whole function: a tensor's tile and loops and why they won; and, on request, any function's inside.

use std::fmt::Write;

use hvx_shuffle::internals::{Section, Whole};
use hvx_shuffle::{rearrange, stream};

use super::BOLD;
use crate::args::{Flags, Inside};
use crate::output::Output;
use crate::rearrange::read_pattern;
use crate::solve::{Given, Source, read_mask};
use crate::{Outcome, progress};

/// Text may be both a pattern and a mask or a conversion. It is taken as a pattern if it is nothing
/// else, or on request.
pub fn is_a_tensor(source: &Source, flags: &Flags) -> bool {
    let (settings, text) = (&flags.settings, &source.text);
    flags.is_a_tensor
        || settings.pads
        || settings.converts_elements()
        || settings.read(text).is_err() && settings.read_pattern(text).is_ok()
}

pub fn run(source: &Source, inside: &Inside, flags: &Flags, output: &Output) -> Outcome {
    let sections = |whole: Whole| -> Vec<Section> {
        let schedules = if inside.schedule { whole.schedules() } else { Vec::new() };
        whole
            .tiling()
            .into_iter()
            .chain(inside.func.then(|| whole.func()))
            .chain(schedules)
            .collect()
    };
    let options = &flags.settings.options;
    let (title, sections) = if is_a_tensor(source, flags) {
        let (name, pattern) = read_pattern(source, flags)?;
        let function = progress::searching(|| rearrange(&pattern, options))?;
        (format!("{name}: {pattern}"), sections((&function).into()))
    } else {
        let Given { name, shuffle } = read_mask(source, flags)?;
        let (conversion, _) = shuffle.into_conversion();
        let function = progress::searching(|| stream(&conversion, options))?;
        (format!("{name}: {conversion}"), sections((&function).into()))
    };
    let mut text = format!("{BOLD}{title}{BOLD:#}\n");
    for (heading, lines) in sections {
        writeln!(text, "\n{BOLD}{heading}{BOLD:#}\n{}", lines.join("\n"))?;
    }
    output.write_styled(&text)
}
