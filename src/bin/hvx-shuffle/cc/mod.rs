//! `cc`: a compiler launcher. The compiler emits IR, that is rewritten, and the same compiler finishes.
//!
//! Nothing is shown until all has gone well. If anything fails, the command runs as it was given and
//! speaks for itself.

mod jobs;

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode, Output};

use crate::args::{Flags, Rewriting};
use crate::{Outcome, files, warn};
use jobs::{Job, Plan};

enum Failure {
    /// The compiler will say why.
    InTheSource,
    Ours(Box<dyn std::error::Error + Send + Sync>),
}

/// What the jobs have printed.
#[derive(Default)]
struct Said {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub fn run(
    command: &[OsString],
    verbose: bool,
    rewriting: &Rewriting,
    flags: &Flags,
) -> Outcome<ExitCode> {
    let (compiler, arguments) =
        command.split_first().ok_or("name the compiler, as in `cc clang -c f.c`")?;
    let mut trouble = None;
    if let Some(Plan { jobs, remarks }) = jobs::plan(compiler, arguments) {
        let mut said = Said { stderr: remarks.into(), ..Said::default() };
        let compile = |job| {
            compile(job, verbose, rewriting, flags, &mut said).map_err(|failure| (job, failure))
        };
        match jobs.iter().try_for_each(compile) {
            Ok(()) => {
                // With standard error closed there is nobody to tell.
                let _ = std::io::stderr().write_all(&said.stderr);
                std::io::stdout().write_all(&said.stdout)?;
                return Ok(ExitCode::SUCCESS);
            }
            Err((_, Failure::InTheSource)) => {}
            Err((job, Failure::Ours(error))) => {
                trouble = Some(format!("{} is compiled as it was: {error}", job.input))
            }
        }
    }
    let status = Command::new(compiler).args(arguments).status();
    let status = status.map_err(|error| format!("cannot run {}: {error}", compiler.display()))?;
    // If the original fails too, the fault was not in the rewriting.
    warn("hvx-shuffle: ", trouble.filter(|_| status.success()).as_slice());
    Ok(ExitCode::from(status.code().map_or(1, |code| code as u8)))
}

fn compile(
    job: &Job,
    verbose: bool,
    rewriting: &Rewriting,
    flags: &Flags,
    said: &mut Said,
) -> Result<(), Failure> {
    let folder = tempfile::tempdir().map_err(|error| Failure::Ours(error.into()))?;
    let module = folder.path().join("module.ll");
    said.keep(job.to_ir(&module)).map_err(|_| Failure::InTheSource)?;
    let mut finish = || -> Outcome {
        let text = String::from_utf8(files::read_bytes(&module, files::MODULE_LIMIT_MIB)?)?;
        let rewritten = hvx_shuffle::rewrite(&text, None, &rewriting.options(flags))?;
        std::fs::write(&module, rewritten.module())?;
        for function in rewritten.functions().iter().filter(|_| verbose) {
            writeln!(said.stderr, "{}: {function}", job.input)?;
        }
        said.keep(job.finish(&module))
    };
    finish().map_err(Failure::Ours)
}

impl Said {
    /// Runs `command`. If it fails, the error is its first line.
    fn keep(&mut self, mut command: Command) -> Outcome {
        let Output { status, stdout, stderr } = command.output()?;
        if !status.success() {
            return Err(String::from_utf8_lossy(&stderr)
                .lines()
                .next()
                .map_or(status.to_string(), Into::into)
                .into());
        }
        self.stdout.extend(stdout);
        self.stderr.extend(stderr);
        Ok(())
    }
}
