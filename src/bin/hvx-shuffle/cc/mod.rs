//! `cc`: a compiler launcher. The compiler emits IR, that is rewritten, and the same compiler finishes.
//!
//! Nothing is shown until all has gone well. If anything fails, the command runs as it was given and
//! speaks for itself.

mod jobs;
mod report;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Command, ExitCode, ExitStatus, Output};

use hvx_shuffle::internals::IrModule;
use hvx_shuffle::{Options, Rewritten, internals};

use crate::args::Flags;
use crate::{Outcome, files, warn};
use jobs::{Job, Plan, Unfit};
pub use report::Report;

enum Failure {
    /// The compiler has something to say, and only from the source can it say where.
    InTheSource,
    /// Nothing gains, and the compiler stands behind a cache, which only the command as it was given can use.
    Unchanged {
        report: String,
    },
    Ours(Box<dyn std::error::Error + Send + Sync>),
}

/// What the jobs have printed, and what there is to report of them.
#[derive(Default)]
struct Said {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    report: String,
}

pub fn run(command: &[OsString], report: Report, flags: &Flags) -> Outcome<ExitCode> {
    let (compiler, arguments) =
        command.split_first().ok_or("name the compiler, as in `cc clang -c f.c`")?;
    let mut trouble = None;
    let Unfit { sources, why } = match jobs::plan(compiler, arguments) {
        Err(unfit) => unfit,
        Ok(Plan { jobs, remarks }) => {
            let mut said = Said { stderr: remarks.into(), ..Said::default() };
            let is_cached = matches!(&jobs[..], [only] if only.is_launched_by(compiler));
            let compile = |job| {
                compile(job, flags, [is_cached, report.is_wanted()], &mut said)
                    .map_err(|failure| (job, failure))
            };
            let why = match jobs.iter().try_for_each(compile) {
                Ok(()) => {
                    // With standard error closed there is nobody to tell.
                    let _ = std::io::stderr().write_all(&said.stderr);
                    std::io::stdout().write_all(&said.stdout)?;
                    return report.tell(&said.report).map(|()| ExitCode::SUCCESS);
                }
                Err((_, Failure::Unchanged { report: lines })) => {
                    let status = as_given(compiler, arguments)?;
                    return report.tell(&lines).map(|()| exit_code(status));
                }
                Err((_, Failure::InTheSource)) => {
                    "the compiler has a diagnostic, which it can place only in one run".into()
                }
                Err((job, Failure::Ours(error))) => {
                    trouble = Some(format!("{} is compiled as it was: {error}", job.input));
                    format!("rewriting failed: {error}")
                }
            };
            Unfit { sources: jobs.into_iter().map(|job| job.input).collect(), why }
        }
    };
    let status = as_given(compiler, arguments)?;
    // If the original fails too, the fault was not in the rewriting.
    warn("hvx-shuffle: ", trouble.filter(|_| status.success()).as_slice());
    report.tell(&report::of_passing_through(&sources, &why))?;
    Ok(exit_code(status))
}

fn as_given(compiler: &OsStr, arguments: &[OsString]) -> Outcome<ExitStatus> {
    let status = Command::new(compiler).args(arguments).status();
    Ok(status.map_err(|error| format!("cannot run {}: {error}", compiler.display()))?)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().map_or(1, |code| code as u8))
}

fn compile(
    job: &Job,
    flags: &Flags,
    [is_cached, is_reported]: [bool; 2],
    said: &mut Said,
) -> Result<(), Failure> {
    let front = succeeded(job.to_ir()).map_err(|_| Failure::InTheSource)?;
    said.stderr.extend(&front.stderr);
    let rewritten = module_of(&front)
        .and_then(|module| rewritten(job, &module, &flags.settings.options, is_reported));
    let rewritten = rewritten.map_err(Failure::Ours)?;
    let report = report::of_rewriting(job, &rewritten, flags.settings.lifts_loops());
    if is_cached && rewritten.lifted() + rewritten.replaced() == 0 {
        return Err(Failure::Unchanged { report });
    }
    said.report += &report;
    let back = in_a_file(rewritten.module()).and_then(|module| succeeded(job.finish(module)));
    let back = back.map_err(Failure::Ours)?;
    if has_a_new_diagnostic(&back, &front) {
        return Err(Failure::InTheSource);
    }
    said.stdout.extend(back.stdout);
    Ok(())
}

/// Loops are lifted as they were written. So if the optimised `module` gives hope, or what stops them `is_reported`, the
/// source is compiled again with its loops kept, and is vectorised only after that.
fn rewritten(job: &Job, module: &str, options: &Options, is_reported: bool) -> Outcome<Rewritten> {
    let parsed = IrModule::parse(module)?;
    let is_hopeful = job.vectorises() && internals::may_have_loops_to_lift(&parsed, options);
    let needs_reasons = is_reported && job.vectorises() && job.may_be_optimised_twice();
    if !is_hopeful && !needs_reasons {
        return Ok(internals::replace_shuffles(&parsed, None, options)?);
    } else if !job.may_be_optimised_twice() {
        return Ok(hvx_shuffle::rewrite(module, None, options)?);
    }
    let scalar = module_of(&succeeded(job.to_scalar_ir())?)?;
    let lifted = internals::lift_loops(&IrModule::parse(&scalar)?, &parsed, None, options)?;
    let replaced = match lifted.lifted() {
        0 => internals::replace_shuffles(&parsed, None, options)?,
        _ => {
            let optimised = module_of(&succeeded(job.optimise(in_a_file(lifted.module())?))?)?;
            internals::replace_shuffles(&IrModule::parse(&optimised)?, None, options)?
        }
    };
    Ok(replaced.after(&lifted))
}

/// A file without a name is gone however this process ends.
fn in_a_file(module: &str) -> Outcome<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(module.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// Without the order of the uses of inline assembly, which LLVM writes but cannot read.
fn module_of(compiler: &Output) -> Outcome<String> {
    if compiler.stdout.len() as u64 > files::MODULE_LIMIT_MIB << 20 {
        return Err(format!("its IR is past the limit of {} MiB", files::MODULE_LIMIT_MIB).into());
    }
    let is_unreadable = |line: &str| line.starts_with("uselistorder ") && line.contains(" asm ");
    let lines = str::from_utf8(&compiler.stdout)?.split_inclusive('\n');
    Ok(lines.filter(|line| !is_unreadable(line)).collect())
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
