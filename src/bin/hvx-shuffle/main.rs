//! The `hvx-shuffle` command: arguments, files, progress and pictures.

mod args;
mod batch;
mod cc;
mod decode;
mod explain;
mod files;
mod json;
mod list;
mod output;
mod progress;
mod rearrange;
mod rewrite;
mod solve;
mod stream;
mod text;
mod words;

use std::io::Write;
use std::process::ExitCode;

use args::{Cli, Command};
use clap::CommandFactory;
use output::Output;

/// The search makes many small vectors, on which the system's allocator spends a tenth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let error = match run(&Cli::from_process()) {
        Ok(status) => return status,
        Err(error) => error,
    };
    let red = anstyle::AnsiColor::Red.on_default().bold();
    // With standard error closed there is nobody to tell.
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {error}");
    let is_bug = matches!(error.downcast_ref(), Some(hvx_shuffle::Error::Internal(_)));
    ExitCode::from(if is_bug { 1 } else { 2 })
}

fn run(Cli { command, mask, header, flags }: &Cli) -> Outcome<ExitCode> {
    if let Some(jobs @ 2..) = flags.jobs {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global();
        pool.map_err(|error| format!("cannot start {jobs} threads: {error}"))?;
    }
    let output = &Output::to(flags.output.as_deref())?;
    let done = match command {
        None => solve::one(mask, header, flags, output),
        Some(_) if mask.file.is_some() => {
            Err("--file goes with a mask, or after `explain`, `stream` or `rearrange`".into())
        }
        Some(_) if header.header.is_some() => {
            Err("--header goes with a mask, or after `batch`, `stream` or `rearrange`".into())
        }
        Some(Command::Stream { mask, header, .. }) => stream::run(mask, header, flags, output),
        Some(Command::Rearrange { pattern, header, .. }) => {
            rearrange::run(pattern, header, flags, output)
        }
        Some(Command::Batch { file, header }) => solve::batch(file, header, flags, output),
        Some(Command::Rewrite { file, quiet, .. }) => rewrite::run(file, *quiet, flags, output),
        Some(Command::Cc { verbose, report, command, .. }) => {
            return cc::run(command, cc::Report::new(*verbose, report.as_deref())?, flags);
        }
        Some(Command::Explain { mask, svg, inside, .. }) => {
            explain::run(mask, svg.as_deref(), inside, flags, output)
        }
        Some(Command::Decode { steps }) => decode::run(steps, flags, output),
        Some(Command::List) => output.write_styled(&list::text()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "hvx-shuffle", &mut script);
            output.write(String::from_utf8_lossy(&script))
        }
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// Prints the first few of `warnings`, each after `place`.
fn warn(place: &str, warnings: &[impl std::fmt::Display]) {
    const SHOWN: usize = 20;
    let yellow = anstyle::AnsiColor::Yellow.on_default().bold();
    let more = (warnings.len() > SHOWN).then(|| format!("and {} more", warnings.len() - SHOWN));
    for warning in warnings.iter().take(SHOWN).map(ToString::to_string).chain(more) {
        let _ = writeln!(anstream::stderr(), "{yellow}warning:{yellow:#} {place}{warning}");
    }
}
