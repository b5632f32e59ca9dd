//! Reading users' files, and writing results whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::Outcome;

pub const MASK_LIMIT_MIB: u64 = 2;
pub const BATCH_LIMIT_MIB: u64 = 64;
pub const MODULE_LIMIT_MIB: u64 = 128;

pub fn shown(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

pub fn read_bytes(path: &Path, limit_mib: u64) -> Outcome<Vec<u8>> {
    let limit = limit_mib << 20;
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    match read {
        Ok(count) if count as u64 > limit => {
            Err(format!("{} is past the limit of {limit_mib} MiB", shown(path)).into())
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(format!("cannot read {}: {error}", shown(path)).into()),
    }
}

/// UTF-8, or what a byte-order mark says.
pub fn read_text(path: &Path, limit_mib: u64) -> Outcome<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path, limit_mib)?).0.into_owned())
}

/// Writes to `path`, or to standard output. A reader that has seen enough is no error.
pub fn write(path: Option<&Path>, text: &str) -> Outcome {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => replace(path, text)
            .map_err(|error| format!("cannot write {}: {error}", path.display()).into()),
        None => printed(io::stdout().lock(), text),
    }
}

/// The same, for text with colours, which only a terminal gets.
pub fn write_styled(path: Option<&Path>, text: &str) -> Outcome {
    match path {
        Some(_) => write(path, &anstream::adapter::strip_str(text).to_string()),
        None => printed(anstream::stdout().lock(), text),
    }
}

fn printed(mut stream: impl Write, text: &str) -> Outcome {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe must stay what it is.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return fs::write(path, text);
    }
    // Through a link, so that the link stays.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let create = |name: &Path| File::create_new(name);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    file.write_all(text.as_bytes())?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}
