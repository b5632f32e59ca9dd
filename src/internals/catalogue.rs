//! The real shuffles that are built in. Only their masks are: each is solved when it is asked for.

use crate::error::{Result, invalid};
use crate::readers::notation::{Shuffle, parse};
use crate::shuffle::mask::Layout;
use crate::shuffle::pattern::Pattern;

const TOPICS: [(&str, &str); 10] = [
    ("Conversions of whole arrays", include_str!("../../shuffles/conversions.jsonl")),
    ("Bit fields", include_str!("../../shuffles/fields.jsonl")),
    ("Formulas", include_str!("../../shuffles/formulas.jsonl")),
    ("Floats", include_str!("../../shuffles/floats.jsonl")),
    ("Pixels", include_str!("../../shuffles/pixels.jsonl")),
    ("Camera and video formats", include_str!("../../shuffles/camera.jsonl")),
    ("Filters and resampling", include_str!("../../shuffles/filters.jsonl")),
    ("Transposes and tensor layouts", include_str!("../../shuffles/layouts.jsonl")),
    ("Quantised blocks and attention", include_str!("../../shuffles/quantised.jsonl")),
    ("FFT, audio, sorting and codecs", include_str!("../../shuffles/signals.jsonl")),
];

const TENSORS: (&str, &str) =
    ("Whole tensors, for `rearrange`", include_str!("../../shuffles/tensors.jsonl"));

pub struct Entry {
    pub topic: &'static str,
    pub name: &'static str,
    pub about: &'static str,
    pub elem: usize,
    pub formula: &'static str,
    pub is_padded: bool,
}

/// The masks and the conversions.
pub fn entries() -> impl Iterator<Item = Entry> {
    TOPICS.into_iter().flat_map(entries_of)
}

pub fn patterns() -> impl Iterator<Item = Entry> {
    entries_of(TENSORS)
}

fn entries_of((topic, file): (&'static str, &'static str)) -> impl Iterator<Item = Entry> {
    file.lines().filter_map(move |line| {
        Some(Entry {
            topic,
            name: field(line, "name")?,
            about: field(line, "about")?,
            elem: field(line, "elem")?.parse().ok()?,
            formula: field(line, "mask").or(field(line, "pattern"))?,
            is_padded: field(line, "pad") == Some("true"),
        })
    })
}

/// A value in a line of these files, which have no escapes. The library does without serde_json,
/// whose comparisons with numbers would break type inference in its users' code.
fn field(line: &'static str, key: &str) -> Option<&'static str> {
    let value = line.split_once(&format!("\"{key}\":"))?.1.trim_start();
    match value.strip_prefix('"') {
        Some(text) => text.split('"').next(),
        None => value.split([',', '}']).next(),
    }
}

/// The name in `@name`.
pub fn name_in(text: &str) -> Option<&str> {
    text.trim().strip_prefix('@').filter(|name| !name.contains(['=', '\n']))
}

/// An entry's own name, and its shuffle.
pub fn shuffle(name: &str, layout: Layout) -> Result<(String, Shuffle)> {
    let entry = find(name, entries().chain(patterns()))?;
    if entry.topic == TENSORS.0 {
        invalid!("@{} is a pattern for whole tensors; use `rearrange`", entry.name);
    }
    let (shuffle, _) = parse(entry.formula, entry.layout(layout).without_zero_index())?;
    Ok((entry.name.into(), shuffle))
}

/// The text of an entry.
pub fn formula(name: &str) -> Result<&'static str> {
    Ok(find(name, entries())?.formula)
}

/// An entry's own name, and its pattern.
pub fn pattern(name: &str, layout: Layout) -> Result<(String, Pattern)> {
    let entry = find(name, patterns().chain(entries()))?;
    if entry.topic != TENSORS.0 {
        invalid!("@{} is no pattern for whole tensors; give it alone, or to `stream`", entry.name);
    }
    let pattern = Pattern::parse(entry.formula, entry.layout(layout))?;
    Ok((entry.name.into(), if entry.is_padded { pattern.padded()? } else { pattern }))
}

impl Entry {
    fn layout(&self, given: Layout) -> Layout {
        given.element_bytes(given.element_bytes.unwrap_or(self.elem))
    }
}

fn find(name: &str, entries: impl Iterator<Item = Entry>) -> Result<Entry> {
    let wanted = name.to_ascii_lowercase().replace('-', "_").chars().take(64).collect::<String>();
    let (mut found, others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.name == wanted);
    if !found.is_empty() {
        return Ok(found.remove(0));
    }
    let likeness = |entry: &&Entry| (1000.0 * strsim::jaro_winkler(entry.name, &wanted)) as u32;
    let nearest = others.iter().max_by_key(likeness).filter(|entry| likeness(entry) > 750);
    let hint = nearest.map_or(String::new(), |entry| format!("did you mean @{}? ", entry.name));
    invalid!(
        "the catalogue has no @{}; {hint}`hvx-shuffle list` shows them all",
        wanted.escape_debug()
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_is_read_as_it_is_in_json() {
        let lines = super::TOPICS.iter().flat_map(|(_, file)| file.lines());
        for (line, entry) in itertools::zip_eq(lines, super::entries()) {
            let json: serde_json::Value = serde_json::from_str(line).unwrap();
            assert_eq!(
                [&json["name"], &json["about"], &json["mask"]],
                [entry.name, entry.about, entry.formula]
            );
            assert_eq!(json["elem"], entry.elem);
        }
    }
}
