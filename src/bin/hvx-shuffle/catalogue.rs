//! The real shuffles that are built in. Only their masks are: each is solved when it is asked for.

use std::sync::LazyLock;

use anstyle::Style;
use hvx_shuffle::internals::{Shuffle, parse};
use itertools::Itertools;
use serde_json::Value;

use crate::{Outcome, args};

const TOPICS: [(&str, &str); 8] = [
    ("Conversions of whole arrays", include_str!("../../../shuffles/conversions.jsonl")),
    ("Bit fields", include_str!("../../../shuffles/fields.jsonl")),
    ("Pixels", include_str!("../../../shuffles/pixels.jsonl")),
    ("Camera and video formats", include_str!("../../../shuffles/camera.jsonl")),
    ("Filters and resampling", include_str!("../../../shuffles/filters.jsonl")),
    ("Transposes and tensor layouts", include_str!("../../../shuffles/layouts.jsonl")),
    ("Quantised blocks and attention", include_str!("../../../shuffles/quantised.jsonl")),
    ("FFT, audio, sorting and codecs", include_str!("../../../shuffles/signals.jsonl")),
];

struct Entry {
    topic: &'static str,
    name: String,
    about: String,
    elem: usize,
    formula: String,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |topic, line| {
        let entry: Value = serde_json::from_str(line).ok()?;
        let text = |key| entry[key].as_str().map(str::to_owned);
        Some(Entry {
            topic,
            name: text("name")?,
            about: text("about")?,
            elem: entry["elem"].as_u64()? as usize,
            formula: text("mask")?,
        })
    };
    TOPICS
        .iter()
        .flat_map(|&(topic, file)| file.lines().filter_map(move |line| entry(topic, line)))
        .collect()
});

/// The name in `@name`.
pub fn name_in(text: &str) -> Option<&str> {
    text.trim().strip_prefix('@').filter(|name| !name.contains(['=', '\n']))
}

/// An entry's own name, and its shuffle.
pub fn shuffle(
    name: &str,
    hvx: Option<usize>,
    elem: Option<usize>,
    inputs: Option<usize>,
) -> Outcome<(String, Shuffle)> {
    let wanted = name.to_ascii_lowercase().replace('-', "_").chars().take(64).collect::<String>();

    let Some(entry) = ENTRIES.iter().find(|entry| entry.name == wanted) else {
        let likeness = |entry: &Entry| (1000.0 * strsim::jaro_winkler(&entry.name, &wanted)) as u32;
        let nearest = ENTRIES
            .iter()
            .max_by_key(|entry| likeness(entry))
            .filter(|entry| likeness(entry) > 750);
        let hint = nearest.map_or(String::new(), |entry| format!("did you mean @{}? ", entry.name));
        return Err(format!(
            "the catalogue has no @{}; {hint}`hvx-shuffle list` shows them all",
            wanted.escape_debug()
        )
        .into());
    };
    let (shuffle, _) = parse(&entry.formula, args::layout(hvx, elem.or(Some(entry.elem)), inputs))?;
    Ok((entry.name.clone(), shuffle))
}

pub fn list() -> String {
    let (heading, faint) = (Style::new().bold(), Style::new().dimmed());
    let describe = |Entry { name, about, elem, formula, .. }: &Entry| {
        format!("  @{name:24} {about}\n  {:25} {faint}--elem {elem} '{formula}'{faint:#}\n", "")
    };
    let topic = |entries: &[Entry]| {
        format!(
            "{heading}{}{heading:#}\n{}",
            entries[0].topic,
            entries.iter().map(describe).join("")
        )
    };
    ENTRIES.chunk_by(|a, b| a.topic == b.topic).map(topic).join("\n")
}
