//! What `explain` shows of a whole function.

use itertools::Itertools;

use crate::api::{Rearrangement, Stream};
use crate::codegen::print::packets::{self, Symbols};
use crate::machine::Usage;
use crate::planner::plan::{DYNAMIC_TILE, Variant};
use crate::planner::tile::Tile;
use crate::planner::{Contender, Function};

/// A heading, and its lines.
pub type Section = (String, Vec<String>);

/// A stream or a tensor.
#[derive(Clone, Copy)]
pub struct Whole<'a>(&'a Function);

impl<'a> From<&'a Stream> for Whole<'a> {
    fn from(stream: &'a Stream) -> Self {
        Whole(&stream.function)
    }
}

impl<'a> From<&'a Rearrangement> for Whole<'a> {
    fn from(tensor: &'a Rearrangement) -> Self {
        Whole(&tensor.function)
    }
}

impl Whole<'_> {
    /// Its tiles, and why they won.
    pub fn tiling(self) -> Vec<Section> {
        let Function { plan, contenders, .. } = self.0;
        let contender = |(place, one): (usize, &Contender)| {
            let (mark, body) = (if place == 0 { '*' } else { ' ' }, &one.variant.versions[0].body);
            format!(
                "{mark} {:6.2} {:7}  {:10} {} ({})",
                one.pace(),
                body.cycles,
                body.strategy,
                one.variant.tile.describe(),
                rows(&one.variant.tile)
            )
        };
        let verdict = match contenders.len() {
            0 => "No tile of a fixed shape is worth comparing.",
            1 => "No other tile is worth comparing.",
            _ => {
                "The first wins on pace: cycles for a vector of output, with a share of the loop's ends."
            }
        };
        let mut tiles = vec!["    pace  cycles  strategy   tile".to_owned()];
        tiles.extend(contenders.iter().enumerate().map(contender).chain([verdict.into()]));

        let general = plan.general().map(|_| plan.variants.len() - 1);
        let others = plan.variants[..general.unwrap_or(plan.variants.len())].iter();
        let others = others.map(|own| format!("  {} ({})", own.describe(), rows(&own.tile)));
        let others =
            others.chain(plan.dynamic.iter().map(|_| format!("  {DYNAMIC_TILE}"))).collect();
        let versions =
            general.into_iter().flat_map(|number| self.0.paces(number)).map(|(name, pace)| {
                match pace {
                    Some(pace) => {
                        format!("  {name}: {} cycles a tile (limit: {})", pace.cycles, pace.limit)
                    }
                    None => format!("  {name}: no loop"),
                }
            });
        let sections = [
            ("Tiles", tiles),
            ("Loops, outermost first", plan.general().map(loops).unwrap_or_default()),
            ("Versions", versions.collect()),
            ("Tiles for other sizes", others),
        ];
        sections
            .into_iter()
            .filter(|section| !section.1.is_empty())
            .map(|(heading, lines)| (heading.into(), lines))
            .collect()
    }

    /// Its statements, before registers.
    pub fn func(self) -> Section {
        ("Func".into(), self.0.func.to_string().lines().map(String::from).collect())
    }

    /// The packets that repeat in each innermost loop, and how full its busiest resource is.
    pub fn schedules(self) -> Vec<Section> {
        let Function { code, machine, .. } = self.0;
        let symbols = Symbols { function: "f", tables: "tables", first_table: 0, len: machine.len };
        let schedule = |one: &crate::codegen::InnerLoop| {
            let kernel = &code
                .sections
                .iter()
                .find(|section| section.label == Some(one.head))
                .expect("its head")
                .packets;
            let usage: Usage =
                kernel.iter().flatten().map(|inst| Usage::of(inst.action, inst.forward)).sum();
            let (needed, resource) = usage.bottleneck();
            let lines = kernel.iter().enumerate().map(|(time, insts)| {
                let mut text = String::new();
                packets::packet(&mut text, insts, "", &symbols);
                format!("{time:5}  {}", text.trim().replace("\n\t  ", "; "))
            });
            let verdict = format!(
                "Of these {} packets, {needed} are needed for the {resource}.",
                kernel.len()
            );
            (
                format!(
                    "Loop `{}`: {} cycles a trip (limit: {})",
                    one.name, one.pace.cycles, one.pace.limit
                ),
                lines.chain([verdict]).collect(),
            )
        };
        code.loops.iter().map(schedule).collect()
    }
}

fn rows(tile: &Tile) -> String {
    let face = |array: usize| {
        let face = &tile.faces[array];
        format!("{} x {}", face.rows, face.row_bytes)
    };
    let [from, to] = [true, false].map(|is_input| tile.side(is_input).map(face).join(", "));
    format!("rows x bytes: {from} -> {to}")
}

fn loops(Variant { tile, strands, .. }: &Variant) -> Vec<String> {
    let line = |axis: usize| {
        let count = tile.count(axis).map_or(String::new(), |tiles| format!(", {tiles} times"));
        let edge = if tile.has_an_edge(axis) { ", with an edge" } else { "" };
        format!("  {} by {}{count}{edge}", tile.job.axes[axis].name(), tile.extents[axis])
    };
    let order = match strands {
        Some(_) => "The innermost runs along the rows of all arrays.",
        None => {
            "They are in the outputs' order, unless a prefetch needs another, or a small tile a longer loop inside."
        }
    };
    let mut lines = tile.loops().into_iter().map(line).collect_vec();
    lines.extend((lines.len() > 1).then(|| order.into()));
    lines
}
