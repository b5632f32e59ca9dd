//! `list`: the catalogue, by topic.

use anstyle::Style;
use hvx_shuffle::internals::catalogue::{self, Entry};
use itertools::Itertools;

pub fn text() -> String {
    let (heading, faint) = (Style::new().bold(), Style::new().dimmed());
    let describe = |Entry { name, about, elem, formula, is_padded, .. }: &Entry| {
        let pad = if *is_padded { " --pad" } else { "" };
        format!(
            "  @{name:24} {about}\n  {:25} {faint}--elem {elem}{pad} '{formula}'{faint:#}\n",
            ""
        )
    };
    let topic = |entries: &[Entry]| {
        format!(
            "{heading}{}{heading:#}\n{}",
            entries[0].topic,
            entries.iter().map(describe).join("")
        )
    };
    catalogue::entries()
        .chain(catalogue::patterns())
        .collect_vec()
        .chunk_by(|a, b| a.topic == b.topic)
        .map(topic)
        .join("\n")
}
