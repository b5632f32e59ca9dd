//! Words of the command line that would otherwise be misread or ignored.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use itertools::Itertools;

/// The options that all commands accept, and that one has no use for.
const IDLE_OPTIONS: [(&str, &str); 8] = [
    ("stream", "kernel"),
    ("rearrange", "inputs zero kernel"),
    ("rewrite", "elem inputs zero emit kernel strided name"),
    ("cc", "elem inputs zero emit kernel strided name hvx arch output"),
    ("explain", "emit kernel"),
    ("decode", "inputs zero arch objective effort emit kernel strided name"),
    ("list", ALL_BUT_THE_OUTPUT),
    ("completions", ALL_BUT_THE_OUTPUT),
];
const ALL_BUT_THE_OUTPUT: &str =
    "elem inputs zero hvx arch objective effort emit kernel strided name";

/// The arguments as clap is to see them.
pub fn prepared(arguments: &[OsString]) -> impl Iterator<Item = OsString> {
    let words =
        arguments.iter().cloned().coalesce(|option, next| match is_its_value(&option, &next) {
            true => Ok([option, "=".into(), next].into_iter().collect()),
            false => Err((option, next)),
        });
    // A mask or control may start with -1, and no option does: a space keeps it a value.
    words.map(|word| match word.as_encoded_bytes() {
        [b'-', b'0'..=b'9' | b'(', ..] => [" ".into(), word].into_iter().collect(),
        _ => word,
    })
}

/// Three options may go without a value, so the text of a mask may follow them.
fn is_its_value(option: &OsString, next: &OsString) -> bool {
    let Some(next) = next.to_str() else { return false };
    let is_a_number =
        next.starts_with(|c: char| c.is_ascii_digit()) && next.chars().all(char::is_alphanumeric);
    let is_a_side = ["in", "out", "both"].iter().any(|side| side.eq_ignore_ascii_case(next));
    let is_negative = next.strip_prefix('-').is_some_and(|rest| rest.parse::<u64>().is_ok());
    option == "--pad" && (is_a_number || is_negative || next.eq_ignore_ascii_case("any"))
        || option == "--prefetch" && is_a_number
        || option == "--aligned" && (is_a_number || is_a_side)
}

/// What to say of a word that would join the text of a mask, but stands apart from it.
pub fn stray(matches: &ArgMatches) -> Option<String> {
    let matches = matches.subcommand().map_or(matches, |(_, own)| own);
    let words = matches.try_get_many::<String>("words").ok()??.collect_vec();
    let is_bare = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "._".contains(c));
    let has_quoted_text = words.iter().any(|word| word.trim().contains(' ') && word.contains('>'));
    let gap = matches.indices_of("words")?.tuple_windows().position(|(one, next)| next > one + 1);
    let after_an_option = gap.map(|at| &words[at + 1]).filter(|word| is_bare(word));
    let word = words.iter().find(|word| has_quoted_text && is_bare(word)).or(after_an_option)?;
    Some(format!("`{word}` stands apart from the text, and no option before it takes a value"))
}

/// A warning for each that is given.
pub fn idle_options(matches: &ArgMatches) -> Vec<String> {
    let Some((command, matches)) = matches.subcommand() else { return Vec::new() };
    let idle = IDLE_OPTIONS.iter().filter(|own| own.0 == command).flat_map(|own| own.1.split(' '));
    let given =
        idle.filter(|option| matches.value_source(option) == Some(ValueSource::CommandLine));
    let objective = matches
        .get_one::<String>("objective")
        .filter(|_| ["stream", "rearrange"].contains(&command));
    let given = given
        .chain(objective.filter(|own| own.eq_ignore_ascii_case("once")).map(|_| "objective once"));
    given
        .map(|option| format!("--{option} does not apply to `{command}`, and is ignored"))
        .collect()
}

/// Hides them from each command's help, if the `arguments` ask for any.
pub fn without_idle_options(mut command: Command, arguments: &[OsString]) -> Command {
    let asks_for_help =
        arguments.iter().any(|word| ["-h", "--help", "help"].iter().any(|help| word == help));
    for (name, options) in IDLE_OPTIONS.into_iter().filter(|_| asks_for_help) {
        // This hands the shared options down, which is too slow to do for every run.
        command.build();
        let hide = |option: clap::Arg| {
            let is_hidden =
                option.is_hide_set() || options.split(' ').contains(&option.get_id().as_str());
            option.hide(is_hidden)
        };
        command = command.mut_subcommand(name, |own| own.mut_args(hide));
    }
    command
}
