//! The jobs that clang's driver would run, as `-###` prints them.
//!
//! The driver has by then read response files, chosen targets and named every output, so none of
//! that is done again here.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;

/// Options of the compiler proper that write a file about the source, and so belong to the first half.
const ABOUT_THE_SOURCE: [&str; 4] =
    ["-dependency-file", "-MT", "-serialize-diagnostic-file", "-header-include-file"];

/// Starts of options whose files the driver writes only as it runs.
const NEED_THE_DRIVER: [&str; 3] = ["-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report"];

/// Starts of options of the compiler proper that report on the whole compilation, in one piece.
const NEED_ONE_PIECE: [&str; 4] =
    ["-opt-record-file", "-ftime-trace", "-ftime-report", "-stats-file"];

/// Options of the compiler proper whose value is the driver's command line.
const QUOTE_THE_COMMAND: [&str; 2] = ["-record-command-line", "-dwarf-debug-flags"];

/// One source, compiled for HVX to an object or to assembly.
pub struct Job {
    program: String,
    /// Without the action, the output and the input.
    options: Vec<String>,
    action: String,
    output: String,
    language: String,
    pub input: String,
}

pub struct Plan {
    pub jobs: Vec<Job>,
    /// What the driver itself has to say.
    pub remarks: String,
}

/// `None` unless every job is such a compilation.
pub fn plan(compiler: &OsStr, arguments: &[OsString]) -> Option<Plan> {
    if needs_the_driver(arguments) {
        return None;
    }
    // A cache would file whatever object is there under the new source, and replay old jobs.
    let mut driver = Command::new(compiler);
    driver.envs([("CCACHE_DISABLE", "1"), ("BUILDCACHE_DISABLE", "1")]);
    let output = driver.args(arguments).arg("-###").output().ok()?;
    let text = String::from_utf8(output.stderr)
        .ok()
        .filter(|text| output.status.success() && !text.contains("error: "))?;
    let (commands, others): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.starts_with(" \""));
    let jobs: Vec<Job> =
        commands.into_iter().map(|line| Job::of(shlex::split(line)?)).collect::<Option<_>>()?;
    let is_verbose = jobs.first()?.options.iter().any(|option| option == "-v");
    let remarks = others.into_iter().filter(|line| is_verbose || line.contains("warning: "));
    let mut plan = Plan { jobs, remarks: remarks.flat_map(|line| [line, "\n"]).collect() };
    // The driver saw a pipe where the user has a terminal.
    let minds_colour =
        arguments.iter().any(|argument| argument.to_string_lossy().contains("color"));
    if std::io::stderr().is_terminal() && !minds_colour && std::env::var_os("NO_COLOR").is_none() {
        plan.jobs.iter_mut().for_each(|job| job.options.push("-fcolor-diagnostics".into()));
    }
    Some(plan)
}

/// No job shows these options, so they are looked for in response files too.
fn needs_the_driver(arguments: &[OsString]) -> bool {
    let words = |argument: &OsString| {
        let argument = argument.to_string_lossy().into_owned();
        let response =
            argument.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
        response.and_then(|text| shlex::split(&text)).unwrap_or(vec![argument])
    };
    std::env::var_os("CC_PRINT_PROC_STAT").is_some()
        || arguments.iter().flat_map(words).any(|word| starts_with_any(&word, &NEED_THE_DRIVER))
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

/// Removes `option` and the `count` words after it, and returns those.
fn take(words: &mut Vec<String>, option: &str, count: usize) -> Option<Vec<String>> {
    let at = words.iter().rposition(|word| word == option).filter(|at| at + count < words.len())?;
    Some(words.drain(at..=at + count).skip(1).collect())
}

impl Job {
    fn of(mut words: Vec<String>) -> Option<Job> {
        let has = |test: fn(&str) -> bool| words.iter().any(|word| test(word));
        let is_for_hvx = words.get(1)? == "-cc1"
            && has(|word| word.starts_with("hexagon"))
            && has(|word| word.starts_with("+hvx"));
        if !is_for_hvx || has(|word| starts_with_any(word, &NEED_ONE_PIECE)) {
            return None;
        }
        for at in 1..words.len() {
            if QUOTE_THE_COMMAND.contains(&words[at - 1].as_str()) {
                words[at] = words[at].replace(" -###", "");
            }
        }
        let action = ["-emit-obj", "-S"]
            .into_iter()
            .find(|action| take(&mut words, action, 0).is_some())?
            .into();
        let [output] = take(&mut words, "-o", 1)?.try_into().ok()?;
        let [language, input] = take(&mut words, "-x", 2)?.try_into().ok()?;
        // Standard input could not be read again if the original had to be compiled after all.
        Path::new(&input).is_file().then_some(())?;
        Some(Job { program: words.remove(0), options: words, action, output, language, input })
    }

    /// The front end and the optimiser, which print the module.
    pub fn to_ir(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.options).args(["-emit-llvm", "-emit-llvm-uselists", "-o", "-"]);
        command.args(["-x", &self.language, &self.input]);
        command
    }

    /// The back end alone, on the `module` in this file.
    pub fn finish(&self, module: File) -> Command {
        let mut options = self.options.clone();
        for option in ABOUT_THE_SOURCE {
            while take(&mut options, option, 1).is_some() {}
        }
        let mut command = Command::new(&self.program);
        command.args(options).args([&self.action, "-disable-llvm-passes", "-o", &self.output]);
        command.args(["-x", "ir", "-"]).stdin(module);
        command
    }
}
