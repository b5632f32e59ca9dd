//! Reading users' files.

use std::fs::File;
use std::io::{self, Read};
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
