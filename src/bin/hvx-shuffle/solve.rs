//! Solving one mask or a batch, and printing the result in the chosen language.

use std::path::Path;

use hvx_shuffle::internals::{Shuffle, catalogue, parse};
use hvx_shuffle::{Error, Module, Options, Program, select_all, select_block};
use itertools::Itertools;

use crate::args::{Flags, Header, MaskSource};
use crate::batch::{self, Request};
use crate::output::Output;
use crate::text::Text;
use crate::{Outcome, files, progress, warn};

pub struct Given {
    pub name: String,
    pub shuffle: Shuffle,
}

/// The text of a mask, a conversion or a pattern.
pub struct Source<'a> {
    pub text: String,
    file: Option<&'a Path>,
}

pub fn read_mask(source: &Source, flags: &Flags) -> Outcome<Given> {
    flags.settings.refuse_an_element()?;
    let (text, place) = (&source.text, source.place());
    let (name, shuffle) = if let Some(name) = catalogue::name_in(text) {
        catalogue::shuffle(name, flags.settings.layout)?
    } else if is_json_object(text) {
        let request =
            batch::request(text.trim(), 1, flags).map_err(|error| format!("{place}{error}"))?;
        warn(&place, &request.warnings);
        (if request.is_named { request.name } else { "shuffle".into() }, request.shuffle)
    } else {
        let (shuffle, warnings) =
            parse(text, flags.settings.layout).map_err(|error| source.located(error))?;
        warn(&place, &warnings);
        ("shuffle".into(), shuffle)
    };
    Ok(Given { name: flags.name.clone().unwrap_or(name), shuffle })
}

/// Whether `text` starts as a line of a batch does.
fn is_json_object(text: &str) -> bool {
    let key = text
        .trim_start()
        .strip_prefix('{')
        .and_then(|rest| rest.trim_start().strip_prefix('"')?.split_once('"'));
    key.is_some_and(|(_, after)| after.trim_start().starts_with(':'))
}

impl<'a> Source<'a> {
    pub fn read(source: &'a MaskSource, output: &Output) -> Outcome<Source<'a>> {
        source.file.iter().try_for_each(|file| output.must_spare(file))?;
        let unprotected =
            |word: &String| word.strip_prefix(" -").map_or(word.clone(), |rest| format!("-{rest}"));
        let text = match &source.file {
            Some(path) => files::read_text(path, files::MASK_LIMIT_MIB)?,
            None => source.words.iter().map(unprotected).join(" "),
        };
        Ok(Source { text, file: source.file.as_deref() })
    }

    /// The text, if it came from standard input and so is in no argument.
    pub fn piped(&self) -> Option<&str> {
        self.file.filter(|&path| path == Path::new("-")).map(|_| self.text.as_str())
    }

    /// What a message starts with.
    fn place(&self) -> String {
        self.file.map_or(String::new(), |path| format!("{}: ", files::shown(path)))
    }

    /// The message, with the offending text and a caret under it.
    pub fn located(&self, error: Error) -> String {
        const AROUND: usize = 36;
        let (mut message, text) = (format!("{}{error}", self.place()), &self.text);
        if let Error::Syntax { line, column, .. } = error {
            let line =
                text.lines().flat_map(|line| line.split('\r')).nth(line - 1).unwrap_or_default();
            let skipped = (column - 1).saturating_sub(AROUND);
            let excerpt: String = line
                .chars()
                .skip(skipped)
                .take(2 * AROUND)
                .map(|c| if c.is_control() { ' ' } else { c })
                .collect();
            message += &format!("\n  {excerpt}\n  {:>1$}", "^", column - skipped);
        }
        if self.file.is_none() && Path::new(text).is_file() {
            message += "\nto read a file, use --file or batch";
        }
        message
    }
}

pub fn one(source: &MaskSource, header: &Header, flags: &Flags, output: &Output) -> Outcome {
    let header = header_of_kernels(header, source.file.as_deref(), flags, output)?;
    let source = Source::read(source, output)?;
    let Given { name, shuffle } = read_mask(&source, flags)?;
    Module::check_names([name.as_str()]).into_iter().try_for_each(|verdict| verdict)?;
    let mut text = Text::new(flags.emit, source.piped(), header);
    for program in progress::searching(|| programs(&[&shuffle], &flags.settings.options)) {
        text.push(&name, &program?)?;
    }
    text.write(output)
}

fn header_of_kernels(
    header: &Header,
    input: Option<&Path>,
    flags: &Flags,
    output: &Output,
) -> Outcome<Option<Output>> {
    if header.header.is_some() && !flags.kernel && !flags.strided {
        return Err(
            "--header declares a function that takes pointers; add --kernel or --strided".into()
        );
    }
    output.beside(header.header.as_deref(), input)
}

pub fn batch(path: &Path, header: &Header, flags: &Flags, output: &Output) -> Outcome {
    let header = header_of_kernels(header, Some(path), flags, output)?;
    output.must_spare(path)?;
    flags.settings.refuse_an_element()?;
    let place = format!("{}: ", files::shown(path));
    let requests = batch::read(&files::read_text(path, files::BATCH_LIMIT_MIB)?, flags)
        .map_err(|error| format!("{place}{error}"))?;
    let warnings = requests.iter().flat_map(|Request { line, warnings, .. }| {
        warnings.iter().map(move |warning| format!("line {line}: {warning}"))
    });
    warn(&place, &warnings.collect_vec());

    let (mut text, mut rest) = (Text::new(flags.emit, None, header), &requests[..]);
    progress::counting(requests.len(), |bar| -> Outcome {
        while let Some(share @ [_, ..]) = rest.split_off(..share_length(rest, flags)) {
            let shuffles = share.iter().map(|request| &request.shuffle).collect_vec();
            let programs = programs(&shuffles, &flags.settings.options);
            for (Request { line, name, .. }, program) in share.iter().zip(programs) {
                let pushed =
                    program.map_err(Into::into).and_then(|program| text.push(name, &program));
                pushed.map_err(|error| format!("{place}line {line}: {error}"))?;
            }
            bar.inc(share.len() as u64);
        }
        Ok(())
    })?;
    text.write(output)
}

/// A program for each shuffle, in order.
fn programs(shuffles: &[&Shuffle], options: &Options) -> Vec<Result<Program, Error>> {
    let whole = shuffles.iter().filter(|shuffle| shuffle.bit_fields().is_none());
    let masks = whole.map(|shuffle| shuffle.whole_bytes().clone()).collect_vec();
    let mut of_masks = select_all(&masks, options).into_iter();
    let program = |shuffle: &&Shuffle| match shuffle.bit_fields() {
        Some(conversion) => Some(select_block(conversion, options)),
        None => of_masks.next(),
    };
    shuffles.iter().filter_map(program).collect()
}

/// How many requests to solve at once. Programs are far larger than their text, so only a few
/// large ones are held at a time.
fn share_length(requests: &[Request], flags: &Flags) -> usize {
    const VECTORS_A_THREAD: usize = 512;
    let within = |most: usize| {
        let totals = requests.iter().scan(0, |total, request| {
            let mask = request.shuffle.whole_bytes();
            Some(std::mem::replace(total, *total + mask.inputs() + mask.outputs()))
        });
        totals.take_while(|&before| before < most).count()
    };
    // Counting the cores is slow beside a short batch.
    if within(2 * VECTORS_A_THREAD) == requests.len() {
        return requests.len();
    }
    within(
        VECTORS_A_THREAD
            * flags
                .jobs
                .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)),
    )
}
