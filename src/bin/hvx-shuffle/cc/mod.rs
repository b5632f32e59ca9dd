//! `cc`: a compiler launcher. The compiler emits IR, that is rewritten, and the same compiler finishes.
//!
//! Nothing is shown until all has gone well. If anything fails, the command runs as it was given and
//! speaks for itself.

mod jobs;

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::process::{Command, ExitCode, Output};

use crate::args::Flags;
use crate::{Outcome, files, warn};
use jobs::{Job, Plan};

enum Failure {
    /// The compiler has something to say, and only from the source can it say where.
    InTheSource,
    Ours(Box<dyn std::error::Error + Send + Sync>),
}

/// What the jobs have printed.
#[derive(Default)]
struct Said {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

pub fn run(command: &[OsString], verbose: bool, flags: &Flags) -> Outcome<ExitCode> {
    let (compiler, arguments) =
        command.split_first().ok_or("name the compiler, as in `cc clang -c f.c`")?;
    let mut trouble = None;
    if let Some(Plan { jobs, remarks }) = jobs::plan(compiler, arguments) {
        let mut said = Said { stderr: remarks.into(), ..Said::default() };
        let compile =
            |job| compile(job, verbose, flags, &mut said).map_err(|failure| (job, failure));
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

fn compile(job: &Job, verbose: bool, flags: &Flags, said: &mut Said) -> Result<(), Failure> {
    let front = succeeded(job.to_ir()).map_err(|_| Failure::InTheSource)?;
    said.stderr.extend(&front.stderr);
    let mut finish = || -> Outcome<Output> {
        if front.stdout.len() as u64 > files::MODULE_LIMIT_MIB << 20 {
            return Err(
                format!("its IR is past the limit of {} MiB", files::MODULE_LIMIT_MIB).into()
            );
        }
        let module = readable(str::from_utf8(&front.stdout)?);
        let rewritten = hvx_shuffle::rewrite(&module, None, &flags.settings.options)?;
        for function in rewritten.functions().iter().filter(|_| verbose) {
            writeln!(said.stderr, "{}: {function}", job.input)?;
        }
        // A file without a name is gone however this process ends.
        let mut file = tempfile::tempfile()?;
        file.write_all(rewritten.module().as_bytes())?;
        file.rewind()?;
        succeeded(job.finish(file))
    };
    let back = finish().map_err(Failure::Ours)?;
    if has_a_new_diagnostic(&back, &front) {
        return Err(Failure::InTheSource);
    }
    said.stdout.extend(back.stdout);
    Ok(())
}

/// Without the order of the uses of inline assembly, which LLVM writes but cannot read.
fn readable(module: &str) -> String {
    let is_unreadable = |line: &str| line.starts_with("uselistorder ") && line.contains(" asm ");
    module.split_inclusive('\n').filter(|line| !is_unreadable(line)).collect()
}

/// Both halves repeat what they think of the options.
fn has_a_new_diagnostic(back: &Output, front: &Output) -> bool {
    let [back, front] = [back, front].map(|half| String::from_utf8_lossy(&half.stderr));
    let is_diagnostic = |line: &&str| line.contains("warning: ") || line.contains("remark: ");
    back.lines().filter(is_diagnostic).any(|line| !front.contains(line))
}

/// Runs `command`. If it fails, the error is its first line.
fn succeeded(mut command: Command) -> Outcome<Output> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(output);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(said.lines().next().map_or(output.status.to_string(), Into::into).into())
}
