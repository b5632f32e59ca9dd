//! `stream`: a function that converts whole arrays.

use hvx_shuffle::internals::{Shuffle, file_of_a_stream};
use hvx_shuffle::{Module, stream};

use crate::args::{Flags, Header, MaskSource};
use crate::output::Output;
use crate::solve::{Given, Source, read_mask};
use crate::{Outcome, json, progress, text, warn};

pub fn run(source: &MaskSource, header: &Header, flags: &Flags, output: &Output) -> Outcome {
    let header = output.beside(header.header.as_deref(), source.file.as_deref())?;
    let source = Source::read(source, output)?;
    let Given { name, shuffle } = read_mask(&source, flags)?;
    Module::check_names([name.as_str()]).into_iter().try_for_each(|verdict| verdict)?;
    let is_written = matches!(shuffle, Shuffle::Conversion(_));
    let (conversion, warning) = shuffle.into_conversion();
    warn("", warning.as_slice());
    let stream = progress::searching(|| stream(&conversion, &flags.settings.options))?;
    let command = text::command_line(source.piped());
    text::write_whole(
        &file_of_a_stream(&stream, &name, &command),
        || json::stream(&name, &stream, is_written),
        flags.emit,
        header,
        output,
    )
}
