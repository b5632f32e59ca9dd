//! Solving one mask or a batch, and printing the result in the chosen language.

use std::io::IsTerminal;
use std::path::Path;

use hvx_shuffle::{Error, Mask, Module, select};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use crate::args::{Emit, Flags, MaskSource};
use crate::batch::{self, Request};
use crate::{Outcome, catalogue, files, json};

pub struct Given {
    pub name: String,
    pub mask: Mask,
    /// The text, if it came from standard input and so is in no argument.
    piped: Option<String>,
}

pub fn read_mask(source: &MaskSource, flags: &Flags) -> Outcome<Given> {
    let text = match &source.file {
        Some(path) => files::read_text(path, files::MASK_LIMIT_MIB)?,
        None => source
            .words
            .iter()
            .map(|word| word.strip_prefix(" -").map_or(word.clone(), |rest| format!("-{rest}")))
            .join(" "),
    };
    let (name, mask) = match catalogue::name_in(&text) {
        Some(name) => catalogue::mask(name, flags.hvx, flags.elem, flags.inputs)?,
        None => (
            "shuffle".into(),
            Mask::parse(&text, flags.layout()).map_err(|error| located(error, source, &text))?,
        ),
    };
    let piped = source.file.as_deref().filter(|&path| path == Path::new("-")).map(|_| text);
    Ok(Given { name: flags.name.clone().unwrap_or(name), mask, piped })
}

/// The message, with the offending text and a caret under it.
fn located(error: Error, source: &MaskSource, text: &str) -> String {
    const AROUND: usize = 36;
    let mut message =
        source.file.as_ref().map_or(String::new(), |path| format!("{}: ", files::shown(path)))
            + &error.to_string();
    if let Error::Syntax { line, column, .. } = error {
        let line = text.lines().flat_map(|line| line.split('\r')).nth(line - 1).unwrap_or_default();
        let skipped = (column - 1).saturating_sub(AROUND);
        let excerpt: String = line
            .chars()
            .skip(skipped)
            .take(2 * AROUND)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        message += &format!("\n  {excerpt}\n  {:>1$}", "^", column - skipped);
    }
    if source.file.is_none() && Path::new(text).is_file() {
        message += "\nto read a file, use --file or batch";
    }
    message
}

pub fn one(source: &MaskSource, flags: &Flags) -> Outcome {
    let Given { name, mask, piped } = read_mask(source, flags)?;
    let mut module = Module::new();
    module.push(&name, select(&mask, &flags.options())?)?;
    print(&module, flags, piped.as_deref())
}

pub fn batch(path: &Path, flags: &Flags) -> Outcome {
    let text = files::read_text(path, files::BATCH_LIMIT_MIB)?;
    let requests =
        batch::read(&text, flags).map_err(|error| format!("{}: {error}", files::shown(path)))?;
    let options = flags.options();
    let progress = std::io::stderr().is_terminal().then(|| progress_bar(requests.len()));
    let started = std::time::Instant::now();
    let solve = |request: &Request| {
        let program = select(&request.mask, &options);
        if let Some(bar) = &progress {
            // A short batch is over before a bar could be read.
            if bar.is_hidden() && started.elapsed().as_millis() > 300 {
                bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
            }
            bar.inc(1);
        }
        program
    };
    let vectors = |request: &Request| request.mask.inputs() + request.mask.outputs();
    let programs = batch::map_in_order(&requests, flags, vectors, solve);
    progress.inspect(ProgressBar::finish_and_clear);

    let mut module = Module::new();
    for (request, program) in requests.iter().zip(programs) {
        let added = program.and_then(|program| module.push(&request.name, program));
        added.map_err(|error| format!("{}: line {}: {error}", files::shown(path), request.line))?;
    }
    print(&module, flags, None)
}

fn progress_bar(count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} masks, {eta} left");
    let bar =
        ProgressBar::with_draw_target(Some(count as u64), indicatif::ProgressDrawTarget::hidden());
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn print(module: &Module, flags: &Flags, piped: Option<&str>) -> Outcome {
    let text = match flags.emit {
        Emit::Asm => module.assembly().map_err(|error| match error {
            Error::TooLargeForRegisters(_) => {
                format!("{error}; use --kernel, which works through memory")
            }
            _ => error.to_string(),
        })?,
        Emit::C => module.c_header(&command_line(piped))?,
        Emit::Llvm => module.llvm_ir(),
        Emit::Json => module
            .programs()
            .map(|(name, program)| format!("{}\n", json::result(name, program)))
            .collect(),
    };
    files::write(flags.output.as_deref(), &text)
}

/// This run as one line of shell, without the number of threads, which changes nothing.
fn command_line(piped: Option<&str>) -> String {
    let mut arguments =
        std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    let mut line = piped.map_or(String::new(), |text| format!("echo {} | ", quoted(text.trim())))
        + "hvx-shuffle";
    while let Some(argument) = arguments.next() {
        if argument == "--jobs" || argument == "-j" {
            arguments.next();
        } else if !argument.starts_with("--jobs=") && !argument.starts_with("-j") {
            line += &format!(" {}", quoted(&argument));
        }
    }
    line
}

fn quoted(argument: &str) -> String {
    if !argument.is_empty()
        && argument.chars().all(|c| c.is_ascii_alphanumeric() || "@%_-+=,./:".contains(c))
    {
        argument.into()
    } else if argument.contains(char::is_control) {
        format!("$'{}'", argument.as_bytes().escape_ascii())
    } else {
        format!("'{}'", argument.replace('\'', r"'\''"))
    }
}
