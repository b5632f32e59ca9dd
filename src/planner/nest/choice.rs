//! Which variant takes a call. One gives way to the dynamic tile if that is likely to be quicker.

use super::{declare, term};
use crate::codegen::func::{Builder, Expr};
use crate::planner::dynamic::{Dynamic, SET_UP_CYCLES};
use crate::planner::packing;
use crate::planner::plan::{Plan, Thrift, Variant};
use crate::planner::terms::called_with;
use crate::planner::tile::{Strands, Tile};
use crate::shuffle::job::{Job, Known};

/// The kind of the shortcut that leads to a variant.
pub const CHOICE: &str = "variant";

pub fn suits(builder: &Builder, variant: &Variant, fallback: Option<&Dynamic>) -> Expr {
    let difference = |known: &Known| {
        let parameters = &builder.func.parameters;
        Expr::any_bits(known.iter().map(|(at, value)| parameters[*at].value - term(builder, value)))
    };
    let holds = variant
        .case
        .alternatives
        .iter()
        .map(difference)
        .reduce(Expr::at_most)
        .expect("an alternative")
        .equals(0);
    let walked = variant.strands.as_ref().filter(|_| variant.thrift == Thrift::WideRows);
    let is_wide = |strands: &Strands| {
        term(builder, &variant.tile.job.axes[strands.axis].size).above(strands.records)
    };
    let is_quicker = |dynamic: &Dynamic| is_quicker(builder, variant, dynamic.pace);
    let is_worth_it = walked.map(is_wide).or_else(|| fallback.map(is_quicker));
    holds
        & is_long_enough(builder, variant)
        & is_aligned_enough(builder, variant)
        & is_worth_it.unwrap_or(true.into())
}

/// The axes that may be shorter than its tile: those that it can cut, and the others.
fn short_axes(variant: &Variant) -> (Vec<usize>, Vec<usize>) {
    (0..variant.tile.extents.len())
        .filter(|&axis| variant.tile.can_be_cut(axis))
        .partition(|&axis| variant.strands.is_some() || variant.cuts(axis))
}

fn is_long_enough(builder: &Builder, variant: &Variant) -> Expr {
    let Tile { job, extents, .. } = &variant.tile;
    let is_long = |axis: usize| term(builder, &job.axes[axis].size).above(extents[axis] - 1);
    short_axes(variant).1.into_iter().fold(true.into(), |all, axis| all & is_long(axis))
}

/// What matters is how full its tiles are: `cycles / fill` against the dynamic tile's pace.
fn is_quicker(builder: &Builder, variant: &Variant, pace: usize) -> Expr {
    let (tile, job) = (&variant.tile, &variant.tile.job);
    let size = |axis: usize| term(builder, &job.axes[axis].size);
    let (cut, _) = short_axes(variant);
    let cycles = variant.cycles_at_an_edge();
    let bytes = tile.records() * job.point_bytes();
    let is_slow = cycles * job.vector_bytes() > pace * bytes;
    if !is_slow && (cut.is_empty() || tile.loops().len() <= 1) {
        return true.into();
    }
    let tiles = tile
        .loops()
        .into_iter()
        .fold(Expr::from(1), |all, axis| all * size(axis).div_ceil(tile.extents[axis]));
    let is_brief = !tiles.above(SET_UP_CYCLES / cycles);
    let present =
        cut.iter().fold(Expr::from(1), |all, &axis| all * size(axis).at_most(tile.extents[axis]));
    let most: usize = cut.iter().map(|&axis| tile.extents[axis]).product();
    let is_full = present.above(most * cycles * job.vector_bytes() / (pace * bytes));
    !(!is_brief & !is_full)
}

/// For its last version.
fn is_aligned_enough(builder: &Builder, variant: &Variant) -> Expr {
    let (tile, job) = (&variant.tile, &variant.tile.job);
    let (needed, certain) =
        (variant.versions.last().expect("a version").scope.aligned, variant.certainly_aligned());
    let doubtful = job.accessed().filter(|own| needed.covers(own.1) && !certain.covers(own.1));
    let bits = doubtful.flat_map(|(number, array)| {
        let distances = tile.distances(number).chain(tile.far_ends(number, None));
        let distances = distances.filter(|bytes| !bytes.is_multiple_of(job.vector_bytes()));
        distances
            .map(|bytes| term(builder, &bytes))
            .chain([builder.func.parameters[array.pointer].value.into()])
    });
    (Expr::any_bits(bits) % job.vector_bytes()).equals(0)
}

/// Fixed sizes may make the choice for every call.
pub fn drop_what_is_never_taken(job: &Job, plan: &mut Plan) {
    let builder = &mut declare(job);
    let mut verdict = |variant: &Variant| {
        let suits = builder.value(suits(builder, variant, plan.dynamic.as_ref()));
        builder.known(suits)
    };
    plan.variants.retain(|variant| verdict(variant) != Some(0));
    if plan.variants.last().and_then(verdict) == Some(1) {
        plan.dynamic = None;
    }
}

/// Whether a call with these `arguments` passes all the variants by.
pub fn goes_to_the_dynamic_tile(job: &Job, plan: &Plan, arguments: &[i64]) -> bool {
    plan.dynamic.as_ref().is_some_and(|dynamic| {
        let builder = &mut called_with(job, arguments);
        packing::restate(builder, job);
        plan.variants.iter().all(|variant| {
            let suits = builder.value(suits(builder, variant, Some(dynamic)));
            builder.known(suits) == Some(0)
        })
    })
}
