//! What `cc` says of each file: on standard error with `-v`, and at the end of a file with `--report`.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use hvx_shuffle::Rewritten;
use itertools::Itertools;

use super::jobs::Job;
use crate::Outcome;

pub struct Report<'a> {
    is_verbose: bool,
    file: Option<(&'a Path, File)>,
}

impl<'a> Report<'a> {
    pub fn new(is_verbose: bool, path: Option<&'a Path>) -> Outcome<Self> {
        let open = |path: &'a Path| match File::options().create(true).append(true).open(path) {
            Ok(file) => Ok((path, file)),
            Err(error) => Err(format!("cannot write {}: {error}", path.display())),
        };
        Ok(Report { is_verbose, file: path.map(open).transpose()? })
    }

    pub fn is_wanted(&self) -> bool {
        self.is_verbose || self.file.is_some()
    }

    /// One write for all `lines`, so that those of a parallel build do not mix.
    pub fn tell(self, lines: &str) -> Outcome {
        if self.is_verbose {
            // With standard error closed there is nobody to tell.
            let _ = std::io::stderr().write_all(lines.as_bytes());
        }
        let Some((path, mut file)) = self.file else { return Ok(()) };
        let written = file.write_all(lines.as_bytes());
        Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
    }
}

pub fn of_rewriting(job: &Job, rewritten: &Rewritten, lifts_loops: bool) -> String {
    let (lifted, replaced, left) = (rewritten.lifted(), rewritten.replaced(), rewritten.left());
    let loops = match () {
        _ if !lifts_loops => Some("--no-lift leaves loops alone"),
        _ if job.is_for_size() => Some("-Os and -Oz leave loops alone"),
        _ if !job.vectorises() => Some("without -fvectorize and -O2, loops are left alone"),
        _ => None,
    };
    let totals = match (lifted + replaced, left) {
        (0, _) => {
            let shuffles = if left == 0 { "there is no shuffle" } else { "no shuffle would gain" };
            let loops = loops.unwrap_or("no loop is lifted");
            format!("unchanged: {loops}, and {shuffles}")
        }
        _ => {
            let note = loops.map_or(String::new(), |why| format!("; {why}"));
            format!("loops lifted {lifted}, shuffles replaced {replaced}, left {left}{note}")
        }
    };
    let functions = rewritten.functions().iter().map(ToString::to_string);
    let left = rewritten.left_loops().iter().filter(|_| loops.is_none()).map(|own| {
        let place =
            own.place.as_ref().map_or(job.input.clone(), |(file, line)| format!("{file}:{line}"));
        line(&place, &format!("@{}: a loop is left: {}", own.function, own.reason))
    });
    left.unique().chain(functions.chain([totals]).map(|text| line(&job.input, &text))).collect()
}

pub fn of_passing_through(sources: &[String], why: &str) -> String {
    sources.iter().map(|source| line(source, &format!("unchanged: {why}"))).collect()
}

fn line(source: &str, text: &str) -> String {
    format!("{}: {text}\n", source.replace(char::is_control, " "))
}
