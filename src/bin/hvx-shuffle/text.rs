//! The output in the chosen language, as it grows.

use std::fmt;

use hvx_shuffle::internals::File;
use hvx_shuffle::{Error, Printer, Program};
use serde_json::Value;

use crate::args::Emit;
use crate::output::Output;
use crate::{Outcome, json};

pub struct Text {
    main: Main,
    /// The prototypes, and where they go.
    header: Option<(Printer, Output)>,
}

enum Main {
    Code(Printer),
    JsonLines(Vec<Box<str>>),
}

impl Text {
    /// `piped` is the mask, if it came from standard input.
    pub fn new(emit: Emit, piped: Option<&str>, header: Option<Output>) -> Text {
        let main = match emit {
            Emit::Asm => Main::Code(Printer::assembly()),
            Emit::C => Main::Code(Printer::c_header(&command_line(piped))),
            Emit::Llvm => Main::Code(Printer::llvm_ir()),
            Emit::Json => Main::JsonLines(Vec::new()),
        };
        Text { main, header: header.map(|file| (Printer::c_prototypes(), file)) }
    }

    pub fn push(&mut self, name: &str, program: &Program) -> Outcome {
        match &mut self.main {
            Main::Code(printer) => printer.push(name, program).map_err(|error| match error {
                Error::TooLargeForRegisters(_) => {
                    format!("{error}; use --kernel, which works through memory")
                }
                _ => error.to_string(),
            })?,
            Main::JsonLines(lines) => lines.push(json::result(name, program).to_string().into()),
        }
        Ok(self.header.iter_mut().try_for_each(|(printer, _)| printer.push(name, program))?)
    }

    pub fn write(self, output: &Output) -> Outcome {
        self.header.into_iter().try_for_each(|(printer, file)| file.write(printer))?;
        output.write(self.main)
    }
}

impl fmt::Display for Main {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Main::Code(printer) => printer.fmt(f),
            Main::JsonLines(lines) => lines.iter().try_for_each(|line| writeln!(f, "{line}")),
        }
    }
}

/// A stream's function or a tensor's, and its header if that is asked for.
pub fn write_whole(
    file: &File,
    json: impl FnOnce() -> Value,
    emit: Emit,
    header: Option<Output>,
    output: &Output,
) -> Outcome {
    let code = match emit {
        Emit::Asm => file.assembly()?,
        Emit::C => file.c_source()?,
        Emit::Llvm => file.llvm_ir()?,
        Emit::Json => file.check_needs_no_c("JSON").map(|()| format!("{}\n", json()))?,
    };
    if let Some(header) = header {
        header.write(file.c_header()?)?;
    }
    output.write(code)
}

/// This run as one line of shell, without the number of threads, which changes nothing.
pub fn command_line(piped: Option<&str>) -> String {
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

/// A word of shell. A comment in C cannot hold a line break, so `printf` makes any control character.
fn quoted(argument: &str) -> String {
    let word = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
    if !argument.contains(char::is_control) {
        return word(argument);
    }
    let escaped = |c: char| match c {
        '\\' => r"\\".into(),
        _ if c.is_control() => c.to_string().bytes().map(|byte| format!("\\0{byte:03o}")).collect(),
        _ => c.to_string(),
    };
    format!("\"$(printf %b {})\"", word(&argument.chars().map(escaped).collect::<String>()))
}
