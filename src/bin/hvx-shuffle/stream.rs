//! `stream`: a function that converts whole arrays.

use std::path::Path;

use hvx_shuffle::internals::Shuffle;
use hvx_shuffle::{Module, stream};

use crate::args::{Emit, Flags, MaskSource};
use crate::output::Output;
use crate::solve::{Given, read_mask};
use crate::{Outcome, json, text, warn};

pub fn run(
    source: &MaskSource,
    aligned: bool,
    header: Option<&Path>,
    flags: &Flags,
    output: &Output,
) -> Outcome {
    if flags.strided {
        return Err(
            "--strided gives a kernel for one tile; a stream has no rows, so call it for each"
                .into(),
        );
    }
    let header = header.map(|path| Output::to(Some(path))).transpose()?;
    if let Some(header) = &header {
        header.must_differ(output)?;
        source.file.iter().try_for_each(|file| header.must_spare(file))?;
    }
    let Given { name, shuffle, piped } = read_mask(source, flags, output)?;
    Module::check_names([name.as_str()]).into_iter().try_for_each(|verdict| verdict)?;
    let is_written = matches!(shuffle, Shuffle::Conversion(_));
    let (conversion, warning) = shuffle.into_conversion();
    warn("", warning.as_slice());
    let stream = stream(&conversion, &flags.options().aligned(aligned))?;
    let code = match flags.emit {
        Emit::Asm => stream.assembly(&name)?,
        Emit::C => stream.c_source(&name, &text::command_line(piped.as_deref()))?,
        Emit::Llvm => stream.llvm_ir(&name)?,
        Emit::Json => format!("{}\n", json::stream(&name, &stream, is_written)),
    };
    if let Some(header) = header {
        header.write(stream.c_header(&name)?)?;
    }
    output.write(code)
}
