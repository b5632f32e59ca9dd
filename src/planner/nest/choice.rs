//! Which variant takes a call. One gives way to the dynamic tile if that is likely to be quicker.

use super::{declare, term};
use crate::codegen::func::{Builder, Expr};
use crate::planner::dynamic::{Dynamic, SET_UP_CYCLES};
use crate::planner::plan::{Plan, Thrift, Variant};
use crate::planner::tile::Strands;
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
    let holds = holds & walked.map_or(true.into(), is_wide);
    fallback
        .filter(|_| walked.is_none())
        .map_or(holds.clone(), |dynamic| holds & is_quicker(builder, variant, dynamic.pace))
}

/// What matters is how full its tiles are: `cycles / fill` against the dynamic tile's pace.
fn is_quicker(builder: &Builder, variant: &Variant, pace: usize) -> Expr {
    let (tile, job) = (&variant.tile, &variant.tile.job);
    let size = |axis: usize| term(builder, &job.axes[axis].size);
    let can_take = |axis: usize| variant.strands.is_some() || variant.cuts(axis);
    let (cut, whole): (Vec<_>, Vec<_>) =
        (0..job.axes.len()).filter(|&axis| tile.can_be_cut(axis)).partition(|&axis| can_take(axis));
    let are_long = whole
        .into_iter()
        .fold(Expr::from(true), |all, axis| all & size(axis).above(tile.extents[axis] - 1));

    let are_long = are_long & is_aligned_enough(builder, variant);

    let cycles = variant.cycles_at_an_edge();
    let bytes = tile.records() * job.point_bytes();
    let is_slow = cycles * job.vector_bytes() > pace * bytes;
    if !is_slow && (cut.is_empty() || job.axes.len() == 1) {
        return are_long;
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
    are_long & !(!is_brief & !is_full)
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
