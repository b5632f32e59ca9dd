//! A whole function: a tensor's tile and loops and why they won; and, on request, any function's inside.

use std::fmt::Write;

use hvx_shuffle::internals::spellings::integer;
use hvx_shuffle::internals::{Section, Whole};
use hvx_shuffle::{CallCost, Pattern, Rearrangement, rearrange, stream};
use itertools::Itertools;

use super::BOLD;
use crate::args::{Flags, Inside};
use crate::output::Output;
use crate::rearrange::read_pattern;
use crate::solve::{Given, Source, read_mask};
use crate::{Outcome, progress};

/// Text may be both a pattern and a mask or a conversion. It is taken as a pattern if it is nothing
/// else, or on request.
pub fn is_a_tensor(source: &Source, flags: &Flags) -> bool {
    let (settings, text) = (&flags.settings, &source.text);
    flags.is_a_tensor
        || settings.padding.is_some()
        || settings.converts_elements()
        || settings.read(text).is_err() && settings.read_pattern(text).is_ok()
}

pub fn run(
    source: &Source,
    is_a_tensor: bool,
    inside: &Inside,
    flags: &Flags,
    output: &Output,
) -> Outcome {
    let sections = |whole: Whole| -> Vec<Section> {
        let schedules = if inside.schedule { whole.schedules() } else { Vec::new() };
        whole
            .tiling()
            .into_iter()
            .chain(inside.func.then(|| whole.func()))
            .chain(schedules)
            .collect()
    };
    let options = &flags.settings.options;
    let (title, sections) = if is_a_tensor {
        let (name, pattern) = read_pattern(source, flags)?;
        let sizes = inside.sizes.as_deref().map(|text| read_sizes(text, &pattern)).transpose()?;
        let function = progress::searching(|| rearrange(&pattern, options))?;
        let call = sizes.map(|sizes| call(&function, &sizes)).transpose()?;
        (
            format!("{name}: {pattern}"),
            call.into_iter().chain(sections((&function).into())).collect(),
        )
    } else {
        let Given { name, shuffle } = read_mask(source, flags)?;
        let (conversion, _) = shuffle.into_conversion();
        let function = progress::searching(|| stream(&conversion, options))?;
        (format!("{name}: {conversion}"), sections((&function).into()))
    };
    let mut text = format!("{BOLD}{title}{BOLD:#}\n");
    for (heading, lines) in sections {
        writeln!(text, "\n{BOLD}{heading}{BOLD:#}\n{}", lines.join("\n"))?;
    }
    output.write_styled(&text)
}

/// In the order of the arguments, from numbers in that order or from `name=number` in any.
fn read_sizes(text: &str, pattern: &Pattern) -> Outcome<Vec<usize>> {
    let names = pattern.arguments().collect_vec();
    let refused = |why: String| {
        format!(
            "--sizes: {why}; the pattern takes {}",
            names.iter().copied().pad_using(1, |_| "none").format(", ")
        )
    };
    let text = text.split('=').map(str::trim).join("=");
    let words = text
        .split(|c: char| c.is_whitespace() || ",;×()[]".contains(c))
        .filter(|word| !word.is_empty());
    let mut sizes = vec![None; names.len()];
    for (place, word) in words.flat_map(factors).enumerate() {
        let (place, value) = match word.split_once('=') {
            Some((name, value)) => (names.iter().position(|own| *own == name), value),
            None => (Some(place), word),
        };
        let size = integer(value).ok().and_then(|size| usize::try_from(size).ok());
        match (place.and_then(|place| sizes.get_mut(place)), size) {
            (Some(free @ None), Some(_)) => *free = size,
            (_, None) => return Err(refused(format!("`{word}` is no size")).into()),
            _ => return Err(refused(format!("`{word}` is one too many")).into()),
        }
    }
    let missing = |(size, name): (Option<usize>, &&str)| {
        size.ok_or_else(|| refused(format!("`{name}` has none")).into())
    };
    sizes.into_iter().zip(&names).map(missing).collect()
}

/// `96x96x3` is three sizes, and `0x60` one.
fn factors(word: &str) -> Vec<&str> {
    let is_a_shape = !word.starts_with('0') && word.chars().all(|c| c.is_ascii_digit() || c == 'x');
    if is_a_shape { word.split('x').collect() } else { vec![word] }
}

fn call(function: &Rearrangement, sizes: &[usize]) -> Outcome<Section> {
    let CallCost { cycles, floor, version, .. } = function.cost_of_a_call(sizes)?;
    let given = function
        .pattern()
        .arguments()
        .zip(sizes)
        .map(|(name, size)| format!(", {name} = {size}"))
        .join("");
    let times = f64::from(cycles) / f64::from(floor.max(1));
    let lines = vec![
        format!("  {cycles} cycles, floor {floor}: {times:.1} times the floor"),
        format!("  {version}"),
    ];
    Ok((format!("A call on aligned arrays without gaps{given}"), lines))
}
