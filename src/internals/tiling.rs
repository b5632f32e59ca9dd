//! What `explain` shows of a tensor's function.

use itertools::Itertools;

use crate::api::Rearrangement;
use crate::backend::nest::tensor::Variant;
use crate::selector::search::Contender;
use crate::shuffle::pattern::{INPUT, OUTPUT};

/// Each with its heading.
pub fn tiling(function: &Rearrangement) -> Vec<(&'static str, Vec<String>)> {
    let general = function.plan.general();
    let contender = |(place, one): (usize, &Contender)| {
        let (mark, pace) = (if place == 0 { '*' } else { ' ' }, one.pace());
        format!("{mark} {pace:6.2} {:7}  {:10} {}", one.cycles, one.strategy, tile(&one.variant))
    };
    let verdict = match function.contenders.len() {
        1 => "No other tile is worth comparing.",
        _ => {
            "The first wins on pace: cycles for a vector of output, with a share of the loop's ends."
        }
    };
    let mut tiles = vec!["    pace  cycles  strategy   tile".to_owned()];
    tiles.extend(function.contenders.iter().enumerate().map(contender).chain([verdict.into()]));

    let mut others = Vec::new();
    for case in &function.plan.cases {
        let known = function.pattern.arguments().zip(&case.known);
        let known =
            known.filter_map(|(axis, size)| Some(format!("{axis} = {}", (*size)?))).join(" and ");
        for variant in case.variants.iter().filter(|&variant| variant != general) {
            let short = variant.tile.short.map(|axis| {
                format!("{} <= {}", variant.space.axes[axis].name(), variant.tile.extents[axis])
            });
            others.push(format!("  if {}: {}", short.unwrap_or(known.clone()), tile(variant)));
        }
    }
    let versions = general.versions.iter().map(|version| version.name()).dedup().map(|name| {
        match function.code.pace(name) {
            Some(pace) => {
                format!("  {name}: {} cycles a tile (limit: {})", pace.cycles, pace.limit)
            }
            None => format!("  {name}: no loop"),
        }
    });
    let sections = [
        ("Tiles", tiles),
        ("Loops, outermost first", loops(general, function.plan.prefetch.is_some())),
        ("Versions", versions.collect()),
        ("Tiles for other sizes", others),
    ];
    sections.into_iter().filter(|section| !section.1.is_empty()).collect()
}

fn tile(Variant { space, tile, .. }: &Variant) -> String {
    let extents = space.axes.iter().zip(&tile.extents).filter(|own| *own.1 > 1);
    let extents = extents.map(|(axis, extent)| format!("{extent} of {}", axis.name())).join(", ");
    let [from, to] = [INPUT, OUTPUT].map(|side| {
        let face = &tile.faces[side];
        format!(
            "{} x {}{}",
            face.rows(),
            face.row_bytes(),
            if face.is_packed { " packed" } else { "" }
        )
    });
    format!("{extents} (rows x bytes: {from} -> {to})")
}

fn loops(variant: &Variant, prefetches: bool) -> Vec<String> {
    let line = |axis: usize| {
        let count = variant.tiles(axis).map_or(String::new(), |tiles| format!(", {tiles} times"));
        let edge = if variant.has_an_edge(axis) { ", with an edge" } else { "" };
        let (name, extent) = (variant.space.axes[axis].name(), variant.tile.extents[axis]);
        format!("  {name} by {extent}{count}{edge}")
    };
    let mut lines = variant.loops().into_iter().map(line).collect_vec();
    let reason = match variant.streaming_axis() {
        _ if prefetches => {
            "The loops along and across the input's rows go inside, to give boxes to prefetch."
        }
        Some(_) if !variant.versions[0].sorts_its_loops => {
            "They are in the output's order. The innermost runs along the rows of both sides."
        }
        _ if variant.versions[0].sorts_its_loops => {
            "They are in the output's order, but a call moves a longer loop inside if the innermost is short."
        }
        _ => "They are in the output's order.",
    };
    lines.extend((lines.len() > 1).then(|| reason.into()));
    lines
}
