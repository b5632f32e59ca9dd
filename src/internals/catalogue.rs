//! The real shuffles that are built in. Only their masks are: each is solved when it is asked for.

use crate::error::{Result, invalid};
use crate::readers::notation::{Shuffle, parse};
use crate::shuffle::mask::Layout;

const TOPICS: [(&str, &str); 8] = [
    ("Conversions of whole arrays", include_str!("../../shuffles/conversions.jsonl")),
    ("Bit fields", include_str!("../../shuffles/fields.jsonl")),
    ("Pixels", include_str!("../../shuffles/pixels.jsonl")),
    ("Camera and video formats", include_str!("../../shuffles/camera.jsonl")),
    ("Filters and resampling", include_str!("../../shuffles/filters.jsonl")),
    ("Transposes and tensor layouts", include_str!("../../shuffles/layouts.jsonl")),
    ("Quantised blocks and attention", include_str!("../../shuffles/quantised.jsonl")),
    ("FFT, audio, sorting and codecs", include_str!("../../shuffles/signals.jsonl")),
];

pub struct Entry {
    pub topic: &'static str,
    pub name: &'static str,
    pub about: &'static str,
    pub elem: usize,
    pub formula: &'static str,
}

pub fn entries() -> impl Iterator<Item = Entry> {
    let entry = |topic, line| {
        Some(Entry {
            topic,
            name: field(line, "name")?,
            about: field(line, "about")?,
            elem: field(line, "elem")?.parse().ok()?,
            formula: field(line, "mask")?,
        })
    };
    TOPICS
        .iter()
        .flat_map(move |&(topic, file)| file.lines().filter_map(move |line| entry(topic, line)))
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
    let wanted = name.to_ascii_lowercase().replace('-', "_").chars().take(64).collect::<String>();

    let Some(entry) = entries().find(|entry| entry.name == wanted) else {
        let likeness = |entry: &Entry| (1000.0 * strsim::jaro_winkler(entry.name, &wanted)) as u32;
        let nearest =
            entries().max_by_key(|entry| likeness(entry)).filter(|entry| likeness(entry) > 750);
        let hint = nearest.map_or(String::new(), |entry| format!("did you mean @{}? ", entry.name));
        invalid!(
            "the catalogue has no @{}; {hint}`hvx-shuffle list` shows them all",
            wanted.escape_debug()
        );
    };
    let layout = layout.element_bytes(layout.element_bytes.unwrap_or(entry.elem));
    let (shuffle, _) = parse(entry.formula, layout.without_zero_index())?;
    Ok((entry.name.into(), shuffle))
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
