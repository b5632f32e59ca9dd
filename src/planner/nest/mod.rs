//! Builds the [`Func`] of a whole function round the sequences for its tiles.
//!
//! ```text
//! variants ─ patches ─ prefetch's passes ─ versions ─ loops ─┬─ along rows: row, access
//!                                                            └─ across rows: rows, ports
//! ```

mod access;
mod choice;
mod columns;
mod gaps;
mod head;
mod loops;
mod patches;
mod ports;
mod prefetch;
mod row;
mod rows;
#[cfg(test)]
mod tests;
mod versions;
mod walk;

use itertools::Itertools;

use super::packing;
use super::plan::{Plan, Thrift, Variant, Version};
use super::terms::{declare, term};
use super::tile::Tile;
use crate::codegen::func::{Builder, Expr, Func, Shortcut, Test, ValueId};
use crate::machine::Machine;
use crate::shuffle::job::{Job, ParameterKind};
pub use choice::{CHOICE, drop_what_is_never_taken, goes_to_the_dynamic_tile};
pub use ports::NEEDED_ACROSS_ROWS;
pub use prefetch::{Prefetch, width_with_a_short_pass};
use walk::Level;

/// Builds the code of one variant.
struct Nest<'a> {
    variant: &'a Variant,
    tile: &'a Tile,
    job: &'a Job,
    machine: &'a Machine,
    /// Its place among the plan's.
    number: usize,
    dropped: &'a [Shortcut],
    prefetch: Option<Prefetch>,
    /// Whether a call without records has been turned away.
    has_records: bool,
    /// If its loops are not to be named by their versions.
    name: Option<&'static str>,
}

pub fn function(job: &Job, plan: &Plan, machine: &Machine) -> Func {
    let mut builder = declare(job);
    builder.func.is_compact |= plan.variants.iter().any(|variant| variant.thrift == Thrift::Least);
    let declared = builder.func.parameters.clone();
    packing::restate(&mut builder, job);
    // A single row needs no test, since its loops have their own.
    let is_one_row =
        |variant: &Variant| variant.strands.is_some() && variant.tile.loops().len() == 1;
    let is_tested =
        plan.prefetch.is_some() || plan.dynamic.is_some() || !plan.variants.iter().all(is_one_row);
    let size = |parameter: usize| Expr::from(builder.func.parameters[parameter].value);
    let sizes = job.sizes().filter(|_| is_tested).map(size);
    let has_records = sizes.tree_reduce(Expr::at_most).map_or(true.into(), |least| least.above(0));
    let nest = |(number, variant)| Nest {
        number,
        dropped: &plan.dropped,
        prefetch: plan.prefetch.and_then(|distance| Prefetch::new(variant, distance)),
        has_records: is_tested,
        ..Nest::new(variant, machine)
    };
    let nests = plan.variants.iter().enumerate().map(nest).map(Some);
    let choices = nests.chain(plan.dynamic.as_ref().map(|_| None)).collect_vec();
    let suits = |builder: &mut Builder, nest: &Option<Nest>| {
        let nest = nest.as_ref().expect("the last is not tested");
        nest.shortcut(CHOICE, 0, choice::suits(builder, nest.variant, plan.dynamic.as_ref()))
    };
    builder.when(has_records, |builder| {
        builder.first_that_holds(&choices, &suits, &|builder, nest| {
            let first_site = builder.func.sites;
            match nest {
                Some(nest) => nest.convert(builder),
                None => plan
                    .dynamic
                    .iter()
                    .for_each(|dynamic| dynamic.convert(builder, machine, &plan.dropped)),
            }
            let number = nest.as_ref().map_or(plan.variants.len(), |nest| nest.number);
            builder.func.parts.push((number, first_site..builder.func.sites));
        })
    });
    builder.func.parameters = declared;
    builder.finish(Vec::new())
}

/// A function with the innermost loop of one version and nothing else, by which to judge its plan.
pub fn trial(variant: &Variant, version: &Version, machine: &Machine) -> Func {
    let nest = Nest::new(variant, machine);
    let mut builder = declare(nest.job);
    builder.func.is_compact |= variant.thrift == Thrift::Least;
    let count = builder.parameter("count", ParameterKind::Size);
    let mut patch = nest.first_patch(&mut builder);
    match (&variant.strands, patch.levels.pop().filter(|_| !nest.sorts_its_loops())) {
        (Some(strands), _) => {
            nest.row(strands, version).only_the_loop(&mut builder, &patch.starts, count)
        }
        (None, innermost) => {
            let steps = innermost.map_or(vec![count; patch.starts.len()], |level| level.steps);
            patch.levels = vec![Level::new(count, steps)];
            nest.across_rows(&mut builder, version, &patch);
        }
    }
    builder.finish(Vec::new())
}

impl<'a> Nest<'a> {
    fn new(variant: &'a Variant, machine: &'a Machine) -> Nest<'a> {
        let (tile, job) = (&variant.tile, &*variant.tile.job);
        Nest {
            variant,
            tile,
            job,
            machine,
            number: 0,
            dropped: &[],
            prefetch: None,
            has_records: false,
            name: None,
        }
    }

    fn convert(&self, builder: &mut Builder) {
        self.each_patch(builder, |builder, patch| {
            let patch = self.ordered(builder, patch);
            match self.prefetch {
                Some(prefetch) => self.in_passes(builder, prefetch, patch, |builder, pass| {
                    self.by_version(builder, pass)
                }),
                None => self.by_version(builder, &patch),
            }
        });
    }

    fn shortcut(&self, kind: &'static str, version: usize, condition: impl Into<Expr>) -> Test {
        Shortcut { kind, variant: self.number, version }.unless_in(self.dropped, condition)
    }

    fn keeps(&self, kind: &'static str, version: usize) -> bool {
        !self.dropped.contains(&Shortcut { kind, variant: self.number, version })
    }

    fn pointer(&self, builder: &Builder, array: usize) -> ValueId {
        builder.func.parameters[self.job.arrays[array].pointer].value
    }

    fn size(&self, builder: &Builder, axis: usize) -> Expr {
        term(builder, &self.job.axes[axis].size)
    }

    fn stride(&self, builder: &Builder, axis: usize, track: usize) -> Expr {
        term(builder, &self.job.axes[axis].strides[track])
    }
}
