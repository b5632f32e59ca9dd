//! `explain`: what each strategy found, why the winner won, and the lanes after each step.

mod fields;
mod runs;
mod whole;

use std::fmt::Write;
use std::path::Path;

use anstyle::Style;
use hvx_shuffle::internals::{Shuffle, Values, Verdict, picture, survey, title};
use hvx_shuffle::{Objective, Program};
use itertools::Itertools;

use crate::args::{Flags, Inside, MaskSource};
use crate::output::Output;
use crate::{Outcome, solve};

const BOLD: Style = Style::new().bold();

pub fn run(
    source: &MaskSource,
    svg: Option<&Path>,
    inside: &Inside,
    flags: &Flags,
    output: &Output,
) -> Outcome {
    let svg = output.beside(svg, source.file.as_deref())?;
    let source = solve::Source::read(source, output)?;
    let is_a_tensor = inside.sizes.is_some() || whole::is_a_tensor(&source, flags);
    if inside.func || inside.schedule || is_a_tensor {
        return match svg {
            Some(_) => Err("--svg draws a mask, not a whole function".into()),
            None => whole::run(&source, is_a_tensor, inside, flags, output),
        };
    }
    let given = solve::read_mask(&source, flags)?;
    // The vectors' places do not matter here, so the costs are a kernel's, which needs no copies.
    let (programs, verdicts) = survey(
        &given.shuffle,
        &flags.settings.options.clone().convention(hvx_shuffle::Convention::Kernel),
    )?;
    let winner = &programs[0];
    let values = Values::of(winner);
    let title = title(&given.name, winner);

    let mut text = format!("{BOLD}{title}{BOLD:#}\n\n");
    let best_of_each = programs.iter().unique_by(|program| program.strategy()).collect_vec();
    writeln!(
        text,
        "{BOLD}  strategy      ops  cycles  packets  set-up  table bytes    steps{BOLD:#}"
    )?;
    for (place, program) in best_of_each.iter().enumerate() {
        let (mark, name, cost) =
            (if place == 0 { '*' } else { ' ' }, program.strategy(), program.cost());
        let steps = verdicts
            .iter()
            .find(|verdict| verdict.strategy == name)
            .map_or(0, |verdict| verdict.steps);
        writeln!(
            text,
            "{mark} {name:11} {:5} {:7} {:8} {:7} {:12} {steps:8}",
            cost.ops, cost.cycles, cost.packets, cost.setup, cost.table_bytes
        )?;
    }
    let gave_nothing = verdicts.iter().filter(|verdict| {
        best_of_each.iter().all(|program| program.strategy() != verdict.strategy)
    });
    text += &stops(gave_nothing);
    writeln!(
        text,
        "\n{}",
        verdict(winner, best_of_each.get(1).copied(), flags.settings.objective())
    )?;
    match winner.is_minimal() {
        true => writeln!(text, "It is minimal: it meets the lower bound on ops.")?,
        false => writeln!(text, "The lower bound on ops is {}.", winner.lower_bound())?,
    }

    if let Shuffle::Conversion(conversion) = &given.shuffle {
        writeln!(text, "\n{BOLD}Fields{BOLD:#} (bits of a record, from its lowest)")?;
        fields::lines(conversion).iter().try_for_each(|line| writeln!(text, "  {line}"))?;
    }
    let unit = match values.size {
        _ if winner.bit_fields().is_some() => "byte that they have bits of".into(),
        1 => "byte".into(),
        size => format!("{size}-byte element"),
    };
    writeln!(
        text,
        "\n{BOLD}Steps{BOLD:#} (lanes name an input {unit}; a..b:s is a to b in steps of s, *n is n times)"
    )?;
    for step in &values.steps {
        writeln!(text, "{BOLD}{}{BOLD:#}", step.text)?;
        for row in &step.rows {
            let label = row.label();
            writeln!(
                text,
                "  {label:15} {}",
                runs::shortened(&runs::runs(&row.lanes), 98 - label.len().max(15) - 1)
            )?;
        }
    }
    values.unmoved_outputs.iter().try_for_each(|line| writeln!(text, "{line}"))?;

    if let Some(svg) = svg {
        svg.write(
            picture(&given.name, winner).map_err(|error| format!("{error}; leave out --svg"))?,
        )?;
    }
    output.write_styled(&text)
}

/// A line or more for each reason why strategies gave nothing, with the steps of any that spent some.
fn stops<'a>(verdicts: impl Iterator<Item = &'a Verdict>) -> String {
    const NAMES_A_LINE: usize = 6;
    let named = |verdict: &Verdict| match verdict.steps {
        0 => verdict.strategy.into(),
        steps => format!("{} ({steps})", verdict.strategy),
    };
    let mut text = String::new();
    for (stop, alike) in
        &verdicts.sorted_by_key(|verdict| verdict.stop).chunk_by(|verdict| verdict.stop)
    {
        let names = alike.map(named).collect_vec();
        let lines =
            names.chunks(NAMES_A_LINE).map(|line| line.join(", ")).join(&format!(",\n{:18}", ""));
        text += &format!("  {:16}{lines}\n", format!("{}:", stop.unwrap_or("cannot win")));
    }
    text
}

fn verdict(winner: &Program, runner_up: Option<&Program>, objective: Objective) -> String {
    let name = winner.strategy();
    let Some(other) = runner_up else {
        return format!("{name} wins: no other strategy came close.");
    };
    let figures = objective.criteria(&winner.cost()).zip(objective.criteria(&other.cost()));
    match figures
        .map(|((what, own), (_, theirs))| (what, own, theirs))
        .find(|(_, own, theirs)| own != theirs)
    {
        Some((what, own, theirs)) if own < theirs => {
            format!("{name} wins on {what}: {own} against {theirs} for {}.", other.strategy())
        }
        Some((what, ..)) => format!(
            "{name} is chosen; {} does better on {what}, but only in the wider search of `explain`.",
            other.strategy()
        ),
        None => format!("{name} wins: {} costs the same, and was found later.", other.strategy()),
    }
}
