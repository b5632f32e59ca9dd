//! `rearrange`: a function that rearranges a whole tensor.

use hvx_shuffle::internals::{NamedPattern, file_of_a_tensor};
use hvx_shuffle::{Module, Pattern, rearrange};

use crate::args::{Flags, Header, MaskSource};
use crate::output::Output;
use crate::solve::Source;
use crate::{Outcome, json, progress, text, warn};

pub fn run(source: &MaskSource, header: &Header, flags: &Flags, output: &Output) -> Outcome {
    let header = output.beside(header.header.as_deref(), source.file.as_deref())?;
    let source = Source::read(source, output)?;
    let (name, pattern) = read_pattern(&source, flags)?;
    Module::check_names([name.as_str()]).into_iter().try_for_each(|verdict| verdict)?;
    let function = progress::searching(|| rearrange(&pattern, &flags.settings.options))?;
    let command = text::command_line(source.piped());
    text::write_whole(
        &file_of_a_tensor(&function, &name, &command),
        || json::rearrangement(&name, &function, flags),
        flags.emit,
        header,
        output,
    )
}

/// The function's name, and the pattern.
pub fn read_pattern(source: &Source, flags: &Flags) -> Outcome<(String, Pattern)> {
    let NamedPattern { name, pattern, warnings } =
        flags.settings.read_pattern(&source.text).map_err(|error| source.located(error))?;
    warn("--elem: ", &warnings);
    Ok((flags.name.clone().or(name).unwrap_or("rearrange".into()), pattern))
}
