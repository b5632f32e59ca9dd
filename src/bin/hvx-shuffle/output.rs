//! Where results go. A file is written whole or not at all, and is checked before any solving.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::Outcome;

/// As many links in a row as Linux follows.
const MOST_LINKS: usize = 40;

pub struct Output {
    /// The path as it was given, for messages.
    shown: String,
    place: Place,
}

enum Place {
    StandardOutput,
    StandardError,
    /// A device, a pipe or an open descriptor, which must stay what it is and keep what it has.
    Stream(PathBuf),
    /// A file, which need not exist yet, at the end of any links.
    File(PathBuf),
}

impl Output {
    /// Standard output, or `path` if it can be written.
    pub fn to(path: Option<&Path>) -> Outcome<Output> {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else {
            return Ok(Output { shown: "the output".into(), place: Place::StandardOutput });
        };
        let shown = path.display().to_string();
        let place = locate(path).and_then(|place| match &place {
            Place::File(path) => draft_for(path).map(|_| place),
            _ => Ok(place),
        });
        Ok(Output {
            place: place.map_err(|error| format!("cannot write {shown}: {error}"))?,
            shown,
        })
    }

    /// A second file, if one is asked for. It may be neither this one nor the `input`.
    pub fn beside(&self, path: Option<&Path>, input: Option<&Path>) -> Outcome<Option<Output>> {
        let Some(second) = path.map(|path| Output::to(Some(path))).transpose()? else {
            return Ok(None);
        };
        second.must_differ(self)?;
        input.into_iter().try_for_each(|input| second.must_spare(input))?;
        Ok(Some(second))
    }

    /// Refuses to replace `input`, which may be `-` for standard input.
    pub fn must_spare(&self, input: &Path) -> Outcome {
        let Place::File(own) = &self.place else { return Ok(()) };
        let input = match input == Path::new("-") {
            true => Handle::stdin().ok(),
            false => input.is_file().then(|| Handle::from_path(input).ok()).flatten(),
        };
        if input.is_some() && input == Handle::from_path(own).ok() {
            return Err(format!(
                "{} is also the input, which would be lost; choose another file",
                self.shown
            )
            .into());
        }
        Ok(())
    }

    /// Refuses to replace the file that `other` writes.
    fn must_differ(&self, other: &Output) -> Outcome {
        match (&self.place, &other.place) {
            (Place::File(own), Place::File(other)) if own == other => {
                Err(format!("{} is named for two outputs; choose another file for one", self.shown)
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// A reader that has seen enough is no error.
    pub fn write(&self, text: impl Display) -> Outcome {
        self.finished(match &self.place {
            Place::StandardOutput => put(io::stdout().lock(), text),
            Place::StandardError => put(io::stderr().lock(), text),
            Place::Stream(path) => {
                File::options().append(true).open(path).and_then(|stream| put(stream, text))
            }
            Place::File(path) => replace(path, text),
        })
    }

    /// The same, for text with colours, which only a terminal gets.
    pub fn write_styled(&self, text: &str) -> Outcome {
        match self.place {
            Place::StandardOutput => self.finished(put(anstream::stdout().lock(), text)),
            _ => self.write(anstream::adapter::strip_str(text)),
        }
    }

    fn finished(&self, result: io::Result<()>) -> Outcome {
        match result {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(format!("cannot write {}: {error}", self.shown).into())
            }
            _ => Ok(()),
        }
    }
}

fn put(stream: impl Write, text: impl Display) -> io::Result<()> {
    let mut stream = BufWriter::with_capacity(1 << 16, stream);
    write!(stream, "{text}").and_then(|()| stream.flush())
}

/// Follows links one at a time: the last may dangle, and one may stand for an open descriptor.
fn locate(path: &Path) -> io::Result<Place> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let names_a_folder =
            path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator);
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), names_a_folder)
        else {
            return Err(io::ErrorKind::IsADirectory.into());
        };
        let folder = folder.canonicalize()?;
        let here = folder.join(name);
        let is_own = Path::new("/dev/fd").canonicalize().is_ok_and(|own| own == folder);
        if is_own || folder.starts_with("/proc") && folder.ends_with("fd") {
            return match name.to_str().filter(|_| is_own) {
                Some("1") => Ok(Place::StandardOutput),
                Some("2") => Ok(Place::StandardError),
                _ => here.metadata().map(|_| Place::Stream(here)),
            };
        }
        match fs::read_link(&here) {
            Ok(target) => path = folder.join(target),
            Err(_) if here.exists() && !here.is_file() => return Ok(Place::Stream(here)),
            Err(_) => return Ok(Place::File(here)),
        }
    }
    Err(io::Error::other("its links go round in a circle"))
}

/// A new file beside `path`, with its permissions. It is removed unless it takes the place of `path`.
fn draft_for(path: &Path) -> io::Result<NamedTempFile> {
    let permissions = fs::metadata(path).ok().map(|metadata| metadata.permissions());
    // Renaming would replace a file that may not be written, and root may write any.
    match &permissions {
        Some(permissions) if permissions.readonly() => {
            return Err(io::Error::other("it is read-only"));
        }
        Some(_) => drop(File::options().write(true).open(path)?),
        None => {}
    }
    let create = |name: &Path| File::create_new(name);
    let draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)?;
    permissions.map_or(Ok(()), |permissions| draft.as_file().set_permissions(permissions))?;
    Ok(draft)
}

fn replace(path: &Path, text: impl Display) -> io::Result<()> {
    let draft = draft_for(path)?;
    put(draft.as_file(), text)?;
    draft.persist(path)?;
    Ok(())
}
