//! The function for a whole tensor, round the sequence for one tile.
//!
//! ```text
//! pattern ─▶ space ─▶ tile                                        planned once
//! likely sizes ─▶ short axes ─▶ patches ─▶ panels ─▶ loops ─▶ rows, ports     in each call
//! ```

mod loops;
mod panels;
mod patches;
mod ports;
mod rows;
mod space;
mod term;
mod tile;
mod variant;

use itertools::Itertools;

use crate::backend::func::{Builder, Func, ParameterKind, StatementId, ValueId};
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern};
use loops::Loops;
use patches::Level;
pub use space::{Signature, Space};
pub use tile::{MOST_VECTORS, Tile};
pub use variant::{SMALL_TILE, Variant, Version};

/// The code for the calls with some likely sizes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// A place for each argument.
    pub known: Vec<Option<usize>>,
    /// The first whose short axis fits its slot is taken. The last has no short axis.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub signature: Signature,
    /// The first that suits is taken. The last knows no size.
    pub cases: Vec<Case>,
    /// In bytes.
    pub prefetch: Option<usize>,
}

impl Case {
    /// The least size of its short axis that reaches variant `number`.
    pub fn least_size(&self, number: usize, axis: usize) -> usize {
        let earlier = self.variants[..number].iter().filter(|one| one.tile.short == Some(axis));
        earlier.map(|one| one.tile.extents[axis]).max().unwrap_or(0) + 1
    }
}

impl Plan {
    pub fn variants(&self) -> impl DoubleEndedIterator<Item = &Variant> {
        self.cases.iter().flat_map(|case| &case.variants)
    }

    /// The one for sizes that are neither likely nor short.
    pub fn general(&self) -> &Variant {
        let variants = &self.cases[self.cases.len() - 1].variants;
        &variants[variants.len() - 1]
    }

    /// Drops the versions that are not to be kept, given in the order of the variants; and a variant
    /// for a short axis, if it loses its last. `None` if some calls would be left without code.
    pub fn keep_only(&mut self, kept: &mut dyn Iterator<Item = Vec<bool>>) -> Option<()> {
        for case in &mut self.cases {
            for (mut variant, kept) in
                std::mem::take(&mut case.variants).into_iter().zip(&mut *kept)
            {
                if kept.last() == Some(&true) {
                    let mut kept = kept.into_iter();
                    variant.versions.retain(|_| kept.next() == Some(true));
                    case.variants.push(variant);
                } else {
                    variant.tile.short?;
                }
            }
        }
        Some(())
    }

    /// The function; and for each of the [`variants`](Self::variants), the last store of each version.
    pub fn func(
        &self,
        pattern: &Pattern,
        names: &[String],
    ) -> (Func, Vec<Vec<Option<StatementId>>>) {
        let mut builder = Builder::new(pattern.vector_bytes);
        let sizes = declare(&mut builder, self.signature, names);
        let least = sizes.iter().copied().tree_reduce(|one, other| builder.min(one, other));
        let has_elements = least.map_or(builder.truth(true), |least| builder.is_above(least, 0));
        let mut stores =
            self.cases.iter().map(|case| vec![Vec::new(); case.variants.len()]).collect_vec();
        let has_its_sizes = &mut |builder: &mut Builder, case: usize| {
            let known = sizes.iter().zip(&self.cases[case].known);
            let differences =
                known.filter_map(|(&size, known)| Some(builder.plus(size, -((*known)? as i32))));
            let differences = differences.collect_vec();
            let differences = builder.any_bits(&differences);
            builder.is_equal(differences, 0)
        };
        builder.when(has_elements, |builder| {
            builder.first_that_holds(self.cases.len(), has_its_sizes, &mut |builder, case| {
                self.convert(builder, &self.cases[case], &mut stores[case]);
            });
        });
        (builder.finish(Vec::new()), stores.concat())
    }

    fn convert(&self, builder: &mut Builder, case: &Case, stores: &mut [Vec<Option<StatementId>>]) {
        // The general variant is tested for first, since its calls are the common ones.
        let general = case.variants.len() - 1;
        let in_turn = |turn: usize| (turn + general) % case.variants.len();
        let slot =
            |variant: &Variant| variant.tile.short.map(|axis| (axis, variant.tile.extents[axis]));
        let excess = |builder: &mut Builder, (axis, slot): (usize, usize)| {
            let (size, slot) =
                (case.variants[0].space.axes[axis].size.value(builder), builder.number(slot));
            let fitting = builder.min(size, slot);
            builder.scalar(crate::machine::Scalar::Difference, &[size, fitting])
        };
        let suits =
            &mut |builder: &mut Builder, turn: usize| match slot(&case.variants[in_turn(turn)]) {
                Some(slot) => {
                    let excess = excess(builder, slot);
                    builder.is_equal(excess, 0)
                }
                None => {
                    let longest =
                        case.variants.iter().rev().filter_map(slot).unique_by(|slot| slot.0);
                    let excesses = longest.map(|slot| excess(builder, slot)).collect_vec();
                    let least = excesses.into_iter().reduce(|one, other| builder.min(one, other));
                    least.map_or(builder.truth(true), |least| builder.is_above(least, 0))
                }
            };
        builder.first_that_holds(case.variants.len(), suits, &mut |builder, turn| {
            let (number, variant) = (in_turn(turn), &case.variants[in_turn(turn)]);
            let least = variant.tile.short.map_or(1, |axis| case.least_size(number, axis));
            let name = match variant.tile.short {
                Some(_) => Some("short axis"),
                None => case.known.iter().flatten().next().map(|_| "likely size"),
            };
            let loops = Loops {
                variant,
                packings: variant.packings(builder, least),
                is_in_order: self.prefetch.is_none(),
                name,
            };
            let mut convert =
                |builder: &mut Builder, patch| stores[number] = loops.convert(builder, patch);
            variant.each_patch(builder, |builder, patch| match self.prefetch {
                Some(distance) => variant.each_panel(builder, &patch, distance, convert),
                None => convert(builder, patch),
            });
        });
    }
}

/// Declares the parameters, and returns the sizes.
fn declare(builder: &mut Builder, signature: Signature, names: &[String]) -> Vec<ValueId> {
    for (side, stem, kind) in
        [(INPUT, "in", ParameterKind::Input), (OUTPUT, "out", ParameterKind::Output)]
    {
        builder.parameter(stem, kind);
        for dimension in 0..signature.strides[side] {
            let number =
                if signature.strides[side] == 1 { String::new() } else { dimension.to_string() };
            builder.parameter(format!("{stem}_stride{number}"), ParameterKind::Stride);
        }
    }
    names.iter().map(|name| builder.parameter(name.clone(), ParameterKind::Size)).collect()
}

/// A function with the innermost loop of one version and nothing else, by which to judge a variant.
pub fn trial(variant: &Variant, version: &Version, arguments: usize) -> Func {
    let mut builder = Builder::new(variant.space.len);
    let sizes = declare(&mut builder, variant.space.signature, &vec![String::new(); arguments + 1]);
    let (count, tracks) = (sizes[arguments], 0..variant.space.tracks());
    let steps = match variant.streaming_axis().filter(|_| !version.sorts_its_loops) {
        Some(axis) => tracks.map(|track| variant.step(axis, track).value(&mut builder)).collect(),
        None => tracks.map(|_| count).collect(),
    };
    let starts = variant.first_tile(&mut builder);
    let loops = Loops {
        variant,
        packings: variant.packings(&mut builder, 1),
        is_in_order: true,
        name: None,
    };
    loops.nest(&mut builder, version, &[Level { count, steps }], &starts);
    builder.finish(Vec::new())
}
