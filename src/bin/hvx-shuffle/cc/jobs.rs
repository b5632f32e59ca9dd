//! The jobs that clang's driver would run, as `-###` prints them.
//!
//! The driver has by then read response files, chosen targets and named every output, so none of
//! that is done again here.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

/// Options of the compiler proper that write a file about the source, and so belong to the first half.
const ABOUT_THE_SOURCE: [&str; 4] =
    ["-dependency-file", "-MT", "-serialize-diagnostic-file", "-header-include-file"];

/// Starts of options whose files the driver writes only as it runs.
const NEED_THE_DRIVER: [&str; 3] = ["-MJ", "-gen-cdb-fragment-path", "-fproc-stat-report"];

/// Starts of options that keep the result of a stage.
const KEEP_A_STAGE: [&str; 4] =
    ["-ffat-lto-objects", "-save-temps", "--save-temps", "-fembed-bitcode"];

/// Starts of options of the compiler proper that report on the whole compilation, in one piece.
const NEED_ONE_PIECE: [&str; 4] =
    ["-opt-record-file", "-ftime-trace", "-ftime-report", "-stats-file"];

/// Options of the compiler proper whose value is the driver's command line.
const QUOTE_THE_COMMAND: [&str; 2] = ["-record-command-line", "-dwarf-debug-flags"];

/// Starts of options that add passes which must not run twice.
const INSTRUMENT: [&str; 8] = [
    "-fsanitize",
    "-fprofile-",
    "-coverage-",
    "-ftest-coverage",
    "-fmemory-profile",
    "-fpass-plugin",
    "-fpseudo-probe",
    "-finstrument",
];

/// They keep each loop as it was written. Unlike `-fno-unroll-loops`, they leave no mark on it.
const KEEP_LOOPS: [&str; 4] = [
    "-unroll-runtime=false",
    "-unroll-allow-partial=false",
    "-force-vector-interleave=1",
    "-enable-load-in-loop-pre=false",
];

/// It names no pass, and so gives no remark; but the module gets lines, which reach no object.
const TRACK_LINES: &str = "-Rpass=^$";

const NOT_CLANG: &str = "the compiler is not clang, or has nothing to compile";

const BITCODE: &str = "-emit-llvm-bc";

/// One source, compiled for HVX to an object, to assembly, or to bitcode for the linker.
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

/// Why a command runs as it was given.
pub struct Unfit {
    /// Those that it compiles, as far as they are known.
    pub sources: Vec<String>,
    pub why: String,
}

/// It fails unless every job is such a compilation.
pub fn plan(compiler: &OsStr, arguments: &[OsString]) -> Result<Plan, Unfit> {
    let (text, complaint) = dry_run(compiler, arguments)
        .map_or_else(|why| (String::new(), Some(why)), |text| (text, None));
    let (commands, others): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.starts_with(" \""));
    let commands: Vec<Vec<String>> = commands.into_iter().filter_map(shlex::split).collect();
    let unfit = |why: String| Unfit { sources: sources(&commands, arguments), why };
    if let Some(why) = objection_of_the_driver(arguments).or(complaint) {
        return Err(unfit(why));
    }
    let jobs: Vec<Job> = commands.iter().cloned().map(Job::of).try_collect().map_err(unfit)?;
    let Some(first) = jobs.first() else {
        return Err(unfit(NOT_CLANG.into()));
    };
    let is_verbose = first.has("-v");
    let remarks = others.into_iter().filter(|line| is_verbose || line.contains("warning: "));
    let mut plan = Plan { jobs, remarks: remarks.flat_map(|line| [line, "\n"]).collect() };
    // The driver saw a pipe where the user has a terminal.
    let minds_colour =
        arguments.iter().any(|argument| argument.to_string_lossy().contains("color"));
    if std::io::stderr().is_terminal() && !minds_colour && std::env::var_os("NO_COLOR").is_none() {
        plan.jobs.iter_mut().for_each(|job| job.options.push("-fcolor-diagnostics".into()));
    }
    Ok(plan)
}

/// The error says why there are no jobs.
fn dry_run(compiler: &OsStr, arguments: &[OsString]) -> Result<String, String> {
    // A cache would file whatever object is there under the new source, and replay old jobs.
    let mut driver = Command::new(compiler);
    driver.envs([("CCACHE_DISABLE", "1"), ("BUILDCACHE_DISABLE", "1")]);
    let output = driver.args(arguments).arg("-###").output().map_err(|_| NOT_CLANG)?;
    let text = String::from_utf8(output.stderr).map_err(|_| "the command is not UTF-8")?;
    match text
        .lines()
        .filter(|line| !line.starts_with(" \""))
        .find_map(|line| line.split_once("error: "))
    {
        Some((_, error)) => Err(format!("the compiler refuses the command: {error}")),
        None if output.status.success() => Ok(text),
        None => Err(NOT_CLANG.into()),
    }
}

/// As the user spelled them. Later jobs of one source read temporary files, and keep its name.
fn sources(commands: &[Vec<String>], arguments: &[OsString]) -> Vec<String> {
    let of_jobs = commands.iter().filter_map(|words| {
        let name = words.iter().skip_while(|word| *word != "-main-file-name").nth(1)?;
        words.last().filter(|input| Path::new(input).ends_with(name)).cloned()
    });
    let is_a_source = |word: &String| {
        let extension = Path::new(word).extension().unwrap_or_default();
        ["c", "cc", "cpp", "cxx"].iter().any(|own| extension == *own)
    };
    let named = words(arguments).filter(is_a_source).filter(|_| commands.is_empty());
    of_jobs.chain(named).unique().collect()
}

/// The arguments, with those of response files.
fn words(arguments: &[OsString]) -> impl Iterator<Item = String> {
    arguments.iter().flat_map(|argument| {
        let argument = argument.to_string_lossy().into_owned();
        let response =
            argument.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok());
        response.and_then(|text| shlex::split(&text)).unwrap_or(vec![argument])
    })
}

/// The jobs do not show these options, or only some of them do.
fn objection_of_the_driver(arguments: &[OsString]) -> Option<String> {
    let variable = std::env::var_os("CC_PRINT_PROC_STAT").map(|_| "-fproc-stat-report".into());
    words(arguments).chain(variable).find_map(|word| {
        let keeps = starts_with_any(&word, &KEEP_A_STAGE) && !word.ends_with("=off");
        if keeps {
            Some(format!(
                "{word} keeps a stage of the compilation, which must be the compiler's own"
            ))
        } else {
            starts_with_any(&word, &NEED_THE_DRIVER)
                .then(|| format!("the driver writes the file for {word} only as it runs"))
        }
    })
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}

/// Removes `option` and the `N` words after it, and returns those.
fn take<const N: usize>(words: &mut Vec<String>, option: &str) -> Option<[String; N]> {
    let at = words.iter().rposition(|word| word == option).filter(|at| at + N < words.len())?;
    words.drain(at..=at + N).skip(1).collect_array()
}

impl Job {
    /// The error says why it is no such job.
    fn of(mut words: Vec<String>) -> Result<Job, String> {
        let has = |start: &str| words.iter().any(|word| word.starts_with(start));
        if words.get(1).is_none_or(|mode| mode != "-cc1") {
            return Err("the command also assembles or links; compile with -c".into());
        } else if !has("hexagon") {
            return Err("the target is not Hexagon".into());
        } else if !has("+hvx") {
            return Err("there is no HVX; add -mhvx".into());
        } else if let Some(option) = NEED_ONE_PIECE.into_iter().find(|option| has(option)) {
            return Err(format!("{option} reports on the compilation as one piece"));
        }
        let bitcode = has("-flto").then_some(BITCODE);
        if bitcode.is_some() && INSTRUMENT.into_iter().any(has) {
            return Err("with -flto, the instrumentation would be added twice".into());
        }
        for at in 1..words.len() {
            if QUOTE_THE_COMMAND.contains(&words[at - 1].as_str()) {
                words[at] = words[at].replace(" -###", "");
            }
        }
        let mut actions = ["-emit-obj", "-S"].into_iter().chain(bitcode);
        let action = actions.find(|action| take::<0>(&mut words, action).is_some());
        let (Some(action), Some([output]), Some([language, input])) =
            (action, take(&mut words, "-o"), take(&mut words, "-x"))
        else {
            return Err("the command makes no object and no assembly".into());
        };
        if !Path::new(&input).is_file() {
            return Err("standard input and pipes cannot be read twice".into());
        }
        let (program, action) = (words.remove(0), action.into());
        Ok(Job { program, options: words, action, output, language, input })
    }

    /// Whether `compiler` is another program than the one that does the work, such as a cache.
    pub fn is_launched_by(&self, compiler: &OsStr) -> bool {
        let is_direct = |path| same_file::is_same_file(path, &self.program).unwrap_or(false);
        !which::which(compiler).is_ok_and(is_direct)
    }

    fn has(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }

    /// Whether the user lets the compiler put HVX into scalar code, for which a thread needs an HVX unit.
    pub fn vectorises(&self) -> bool {
        let turns_on = |option: &String| {
            ["-hexagon-autohvx", "-hexagon-autohvx=true", "-hexagon-autohvx=1"].contains(&&**option)
        };
        self.options.iter().any(turns_on) && self.has("-vectorize-loops")
    }

    pub fn is_for_size(&self) -> bool {
        self.has("-Os") || self.has("-Oz")
    }

    pub fn may_be_optimised_twice(&self) -> bool {
        !self.options.iter().any(|option| starts_with_any(option, &INSTRUMENT))
    }

    /// The front end and the optimiser, which print the module.
    pub fn to_ir(&self) -> Command {
        self.printing(&self.options, [&self.language, &self.input])
    }

    /// The same, but with the loops as they were written.
    pub fn to_scalar_ir(&self) -> Command {
        let mut options = self.silent_on_the_source();
        options.retain(|option| !matches!(&**option, "-vectorize-loops" | "-vectorize-slp"));
        options.extend(KEEP_LOOPS.into_iter().flat_map(|option| ["-mllvm".into(), option.into()]));
        options.push(TRACK_LINES.into());
        self.printing(&options, [&self.language, &self.input])
    }

    /// The optimiser alone, on the `module` in this file.
    pub fn optimise(&self, module: File) -> Command {
        let mut command = self.printing(&self.silent_on_the_source(), ["ir", "-"]);
        command.stdin(module);
        command
    }

    /// The back end alone, on the `module` in this file.
    pub fn finish(&self, module: File) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.silent_on_the_source());
        // Bitcode gets the summary that the linker needs only from a run of passes.
        let no_passes = if self.action == BITCODE { "-O0" } else { "-disable-llvm-passes" };
        command.args([&self.action, no_passes, "-o", &self.output]);
        command.args(["-x", "ir", "-"]).stdin(module);
        command
    }

    fn printing(&self, options: &[String], [language, input]: [&str; 2]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(options).args(["-emit-llvm", "-emit-llvm-uselists", "-o", "-"]);
        command.args(["-x", language, input]);
        command
    }

    fn silent_on_the_source(&self) -> Vec<String> {
        let mut options = self.options.clone();
        for option in ABOUT_THE_SOURCE {
            while take::<1>(&mut options, option).is_some() {}
        }
        options
    }
}
