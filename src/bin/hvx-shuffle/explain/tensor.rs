//! A tensor's tile and loops, and why they won.

use std::fmt::Write;

use hvx_shuffle::internals::tiling;
use hvx_shuffle::rearrange;

use super::BOLD;
use crate::Outcome;
use crate::args::Flags;
use crate::output::Output;
use crate::rearrange::read_pattern;
use crate::solve::Source;

/// Text may be both a pattern and a mask or a conversion. It is taken as a pattern if it is nothing
/// else, or on request.
pub fn is_meant(source: &Source, flags: &Flags) -> bool {
    let (settings, text) = (&flags.settings, &source.text);
    flags.is_a_tensor
        || settings.pads
        || settings.read(text).is_err() && settings.read_pattern(text).is_ok()
}

pub fn run(source: &Source, flags: &Flags, output: &Output) -> Outcome {
    let (name, pattern) = read_pattern(source, flags)?;
    let function = crate::progress::searching(|| rearrange(&pattern, &flags.settings.options))?;
    let mut text = format!("{BOLD}{name}: {pattern}{BOLD:#}\n");
    for (heading, lines) in tiling(&function) {
        writeln!(text, "\n{BOLD}{heading}{BOLD:#}\n{}", lines.join("\n"))?;
    }
    output.write_styled(&text)
}
