//! The batch format: one JSON object a line.

mod keys;
mod lanes;
mod line;

use hvx_shuffle::Module;
use itertools::Itertools;
use rayon::prelude::*;

use crate::Outcome;
use crate::args::Flags;
pub use line::{Request, request};

/// Output vectors in one batch, which bounds its memory.
const MAX_VECTORS: usize = 65_536;
const MAX_LINES: usize = 65_536;

/// Less text than this is read sooner than threads are started.
const BYTES_TO_FORK: usize = 1 << 20;

/// Every request of a batch, or a message that names every bad line.
pub fn read(text: &str, flags: &Flags) -> Outcome<Vec<Request>> {
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let lines = lines.map(|(text, number)| {
        (text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a}".contains(c)), number)
    });
    let lines = lines.filter(|(text, _)| {
        !text.is_empty() && !["#", "//", "```"].iter().any(|comment| text.starts_with(comment))
    });
    let lines = lines.take(MAX_LINES + 1).collect_vec();
    if lines.is_empty() {
        return Err("the batch is empty; each line is a JSON object with a \"mask\"".into());
    }
    if matches!(lines[0].0, "{" | "[") || lines[0].0.starts_with("[{") {
        return Err("this is one JSON document, and a batch has one object a line; `jq -c '.[]'` converts an array, and `jq -c .` an object".into());
    }
    if lines.len() > MAX_LINES {
        return Err(format!("the batch is past the limit of {MAX_LINES} masks; split it").into());
    }

    let (mut requests, mut faults, mut vectors) = (Vec::new(), Vec::new(), 0);
    // A share at a time, so that formulas cannot fill the memory before the limit is seen.
    for share in lines.chunks(256) {
        let parse = |&(text, line): &(&str, usize)| {
            request(text, line, flags).map_err(|fault| (line, fault.to_string()))
        };
        let forks =
            flags.jobs != Some(1) && (lines.len() > share.len() || text.len() > BYTES_TO_FORK);
        let parsed: Vec<_> = if forks {
            share.par_iter().map(parse).collect()
        } else {
            share.iter().map(parse).collect()
        };
        for result in parsed {
            match result {
                Ok(request) => {
                    vectors += request.shuffle.whole_bytes().outputs();
                    requests.push(request);
                }
                Err(fault) => faults.push(fault),
            }
        }
        if vectors > MAX_VECTORS {
            return Err(format!(
                "the batch is past the limit of {MAX_VECTORS} output vectors; split it"
            )
            .into());
        }
    }
    let verdicts = Module::check_names(requests.iter().map(|request| request.name.as_str()));
    for (request, verdict) in requests.iter().zip(verdicts) {
        let verdict =
            verdict.and_then(|()| flags.settings.options.check(request.shuffle.whole_bytes()));
        faults.extend(verdict.err().map(|fault| (request.line, fault.to_string())));
    }
    faults.sort();
    match faults.len() {
        0 => Ok(requests),
        1 => Err(format!("line {}: {}", faults[0].0, faults[0].1).into()),
        count => Err(format!(
            "{count} bad lines{}",
            faults.iter().map(|(line, fault)| format!("\n  line {line}: {fault}")).join("")
        )
        .into()),
    }
}
