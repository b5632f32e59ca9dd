//! The `hvx-shuffle` command: arguments, files, progress and pictures, over the public API.

mod args;
mod batch;
mod catalogue;
mod decode;
mod explain;
mod files;
mod json;
mod rewrite;
mod solve;

use std::io::Write;
use std::process::ExitCode;

use args::{Cli, Command};
use clap::CommandFactory;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> ExitCode {
    let Err(error) = run(&Cli::from_process()) else { return ExitCode::SUCCESS };
    let red = anstyle::AnsiColor::Red.on_default().bold();
    // With standard error closed there is nobody to tell.
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {error}");
    let is_bug = matches!(error.downcast_ref(), Some(hvx_shuffle::Error::Internal(_)));
    ExitCode::from(if is_bug { 1 } else { 2 })
}

fn run(Cli { command, mask, flags }: &Cli) -> Outcome {
    if let Some(jobs @ 2..) = flags.jobs {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).build_global();
        pool.map_err(|error| format!("cannot start {jobs} threads: {error}"))?;
    }
    let output = flags.output.as_deref();
    match command {
        None => solve::one(mask, flags),
        Some(_) if mask.file.is_some() => Err("--file goes with a mask, or after `explain`".into()),
        Some(Command::Batch { file }) => solve::batch(file, flags),
        Some(Command::Rewrite { file }) => rewrite::run(file, flags),
        Some(Command::Explain { mask, svg }) => explain::run(mask, svg.as_deref(), flags),
        Some(Command::Decode { steps }) => decode::run(steps, flags),
        Some(Command::List) => files::write_styled(output, &catalogue::list()),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "hvx-shuffle", &mut script);
            files::write(output, &String::from_utf8_lossy(&script))
        }
    }
}
