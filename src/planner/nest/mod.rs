//! Builds the [`Func`] of a whole function round the sequences for its tiles.
//!
//! ```text
//! likely sizes ─ short axes ─ patches ─ prefetch's passes ─ versions ─ loops ─┬─ along rows: row, access
//!                                                                             └─ across rows: rows, ports
//! ```

mod access;
mod columns;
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

use super::plan::{Case, Plan, Variant, Version};
use super::tile::Tile;
use crate::codegen::func::{Builder, Expr, Func, Shortcut, Test, ValueId};
use crate::machine::Machine;
use crate::shuffle::job::{Job, ParameterKind, Term, Unknown};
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
    /// For each array that is packed: the control that suits the size of the short axis.
    packings: Vec<Option<ValueId>>,
    /// If its loops are not to be named by their versions.
    name: Option<&'static str>,
}

pub fn function(job: &Job, plan: &Plan, machine: &Machine) -> Func {
    let mut builder = declare(job);
    // A single row needs no test, since its loops have their own.
    let is_one_row =
        |variant: &Variant| variant.strands.is_some() && variant.tile.loops().len() == 1;
    let is_tested = plan.prefetch.is_some() || !plan.variants().all(is_one_row);
    let size = |parameter: usize| Expr::from(builder.func.parameters[parameter].value);
    let sizes = job.sizes().filter(|_| is_tested).map(size);
    let has_records = sizes.tree_reduce(Expr::at_most).map_or(true.into(), |least| least.above(0));
    let mut numbers = 0..;
    let cases = plan.cases.iter().map(|case| {
        let nest = |variant| Nest {
            number: numbers.next().expect("a number"),
            dropped: &plan.dropped,
            prefetch: plan.prefetch.and_then(|distance| Prefetch::new(variant, distance)),
            has_records: is_tested,
            name: (!case.known.is_empty()).then_some("likely size"),
            ..Nest::new(variant, machine)
        };
        (case, case.variants().map(nest).collect_vec())
    });
    let cases = cases.collect_vec();
    builder.when(has_records, |builder| by_likely_sizes(builder, &cases));
    builder.finish(Vec::new())
}

fn by_likely_sizes(builder: &mut Builder, cases: &[(&Case, Vec<Nest>)]) {
    let has_its_sizes = |builder: &mut Builder, (case, nests): &(&Case, Vec<Nest>)| {
        let parameters = &builder.func.parameters;
        let differences = case.known.iter().map(|&(at, size)| parameters[at].value - size);
        nests[0].shortcut("likely size", 0, Expr::any_bits(differences).equals(0))
    };
    builder.first_that_holds(cases, &has_its_sizes, &|builder, (case, nests)| {
        by_short_axes(builder, case, nests)
    });
}

/// The last of `nests` is the general one.
fn by_short_axes(builder: &mut Builder, case: &Case, nests: &[Nest]) {
    let (general, short) = nests.split_last().expect("a general variant");
    let exceeds_its_slot = |builder: &Builder, nest: &Nest| {
        let axis = nest.tile.short.expect("a short axis");
        nest.size(builder, axis).above(nest.tile.extents[axis])
    };
    let fits = |builder: &mut Builder, nest: &Nest| (!exceeds_its_slot(builder, nest)).into();
    let longest_slots = short.iter().rev().unique_by(|nest| nest.tile.short);
    let are_all_long =
        longest_slots.fold(Expr::from(true), |all, nest| all & exceeds_its_slot(builder, nest));
    let convert = |builder: &mut Builder, nest: &Nest| {
        let least = nest.tile.short.map_or(1, |axis| case.least_size(nest.variant, axis));
        let name = nest.tile.short.map(|_| "short axis").or(nest.name);
        Nest { packings: nest.packings(builder, least), name, ..*nest }.convert(builder);
    };
    builder.either(
        general.shortcut("short axes", 0, !are_all_long),
        |builder| builder.first_that_holds(short, &fits, &convert),
        |builder| convert(builder, general),
    );
}

/// A function with the innermost loop of one version and nothing else, by which to judge its plan.
pub fn trial(variant: &Variant, version: &Version, machine: &Machine) -> Func {
    let nest = Nest::new(variant, machine);
    let mut builder = declare(nest.job);
    let count = builder.parameter("count", ParameterKind::Size);
    let nest = Nest { packings: nest.packings(&mut builder, 1), ..nest };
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

fn declare(job: &Job) -> Builder {
    let mut builder = Builder::new(job.vector_bytes());
    job.parameters
        .iter()
        .for_each(|parameter| _ = builder.parameter(parameter.name.clone(), parameter.kind));
    builder
}

fn term(builder: &Builder, term: &Term) -> Expr {
    let unknown = |&Unknown { parameter, group }: &Unknown| {
        Expr::from(builder.func.parameters[parameter].value).div_ceil(group)
    };
    let magnitude =
        term.unknowns.iter().map(unknown).fold(Expr::from(1), |product, factor| product * factor)
            * term.factor.unsigned_abs();
    if term.is_backwards() { -magnitude } else { magnitude }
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
            packings: Vec::new(),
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

    /// A test that never holds, if the checker has found that it can do without.
    fn shortcut(&self, kind: &'static str, version: usize, condition: impl Into<Expr>) -> Test {
        let shortcut = Shortcut { kind, variant: self.number, version };
        let condition =
            if self.dropped.contains(&shortcut) { false.into() } else { condition.into() };
        Test { condition, shortcut: Some(shortcut) }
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
