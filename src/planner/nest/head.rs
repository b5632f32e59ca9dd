//! What comes before the loops along rows that are not aligned. Those need more than a tile in each row.
//!
//! If the caller is free to place each row, a *head* takes all of a short row, or *peels* off the
//! records that align one side. Otherwise short rows go down their columns.

use itertools::Itertools;

use super::Nest;
use super::patches::Patch;
use crate::codegen::func::{Builder, Expr};
use crate::planner::tile::Strands;
use crate::shuffle::job::Aligned;

/// A head of `u v -> u, v` costs about so many cycles, and others two more for each vector of their tile.
const HEAD_CYCLES: usize = 14;

/// The side that a head may align.
struct Peeling {
    /// Numbers of arrays.
    side: Vec<usize>,
    other_side: Vec<usize>,
    /// The tiles from which it pays: if the other side is not aligned, and if it gives that up.
    tiles: usize,
    tiles_to_swap: Option<usize>,
}

impl Nest<'_> {
    /// What is left has no records, or more than a tile of them.
    pub(super) fn after_the_start(
        &self,
        builder: &mut Builder,
        strands: &Strands,
        patch: &Patch,
    ) -> Patch {
        let patch = self.after_narrow_columns(builder, strands, patch);
        if !strands.are_free {
            return patch;
        }
        let width = patch.innermost().count;
        let peeled = match self.peeling(strands) {
            Some(peeling) => self.records_to_peel(builder, strands, &peeling, &patch),
            None => 0.into(),
        };
        let records = builder.value(width.above(strands.records).select(peeled, width));
        builder.when(records.above(0), |builder| {
            let version = self.variant.versions.last().expect("a version");
            let row = self.row(strands, version);
            self.each_step(builder, &version.scope, &patch, &|builder, step| {
                self.each_row(builder, &version.scope, step, &|builder, starts| {
                    row.part(builder, starts, records)
                });
            });
        });
        patch.after(builder, records)
    }

    /// A side with one array can be aligned most often, and the larger side gains most. A promise
    /// would be broken by it, and a prefetched loop waits for memory anyway.
    fn peeling(&self, strands: &Strands) -> Option<Peeling> {
        if self.variant.certainly_aligned() != Aligned::NEITHER
            || self.prefetch.is_some()
            || self.variant.versions.len() == 1
        {
            return None;
        }
        let vectors = |side: &[usize]| {
            side.iter().map(|&array| self.tile.faces[array].vectors()).sum::<usize>()
        };
        let side = |is_input| {
            let own = strands.all.iter().filter(|own| own.is_input == is_input);
            own.map(|own| own.array).collect_vec()
        };
        let mut sides = [side(true), side(false)];
        sides.sort_by_key(|side| (side.len() == 1, vectors(side)));
        let [other_side, side] = sides;
        if self.tile.faces[side[0]].row_vectors.is_multiple_of(strands.records) {
            return None;
        }
        let (own, others) = (vectors(&side), vectors(&other_side));
        let to_pay = |gain: usize| {
            (HEAD_CYCLES + 2 * (own + others)).div_ceil(gain).max(self.variant.tiles_to_fill())
        };
        Some(Peeling {
            tiles: to_pay(own),
            tiles_to_swap: (own > others).then(|| to_pay(own - others)),
            side,
            other_side,
        })
    }

    /// For records of 12 bytes at address 4: 4 + 12 k is a multiple of 128 for k = 21, which is
    /// -4 / 4 times the inverse of 3, modulo 32.
    fn records_to_peel(
        &self,
        builder: &mut Builder,
        strands: &Strands,
        peeling: &Peeling,
        patch: &Patch,
    ) -> Expr {
        let (len, first) = (builder.func.len, peeling.side[0]);
        let size = self.tile.faces[first].row_bytes / strands.records;
        let (even, odd) = (1 << size.trailing_zeros(), size >> size.trailing_zeros());
        let minus_inverse = (1..len)
            .find(|factor| (factor * odd + 1).is_multiple_of(len))
            .expect("an odd number has one");
        let records = builder.value(patch.starts[first] * minus_inverse % len / even);

        let rest = patch.after(builder, records);
        let succeeds = self.misalignment(builder, &rest, &peeling.side).equals(0);
        let from = |tiles: usize| {
            patch.innermost().count.above(tiles * strands.records).select(records, 0)
        };
        let other_is_misaligned = self.misalignment(builder, patch, &peeling.other_side).above(0);
        let by_swapping = peeling.tiles_to_swap.map_or(0.into(), from);
        succeeds.select(other_is_misaligned.select(from(peeling.tiles), by_swapping), 0)
    }
}
