//! `rewrite`: an LLVM module in, and out again.

use std::io::Write;
use std::path::Path;

use crate::args::Flags;
use crate::output::Output;
use crate::{Outcome, files, progress};

pub fn run(path: &Path, quiet: bool, flags: &Flags, output: &Output) -> Outcome {
    let name = files::shown(path);
    // No decoding here: what is not replaced must stay byte for byte.
    let module = String::from_utf8(files::read_bytes(path, files::MODULE_LIMIT_MIB)?)
        .map_err(|_| format!("{name} is not UTF-8 text; llvm-dis turns bitcode into text"))?;
    let rewritten = progress::searching(|| {
        hvx_shuffle::rewrite(&module, flags.settings.vector_bytes, &flags.settings.options)
    })
    .map_err(|error| format!("{name}: {error}"))?;
    output.write(rewritten.module())?;
    if !quiet {
        // With standard error closed there is nobody to tell.
        let _ = writeln!(std::io::stderr(), "{}", rewritten.summary());
    }
    Ok(())
}
