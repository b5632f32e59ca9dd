//! Once a tile is loaded, `l2fetch` asks for the next: its runs of bytes, along the axis on which it has most.

use itertools::Itertools;

use super::Mover;
use super::bits::Bits;
use crate::codegen::func::{Builder, Expr, ValueId};
use crate::machine::Machine;
use crate::planner::footprint::Footprint;
use crate::planner::terms::term;

impl Mover<'_> {
    pub(super) fn fetch(&self, builder: &mut Builder, bits: &Bits, starts: &[ValueId]) {
        let side = &bits.loads;
        let is_inside = side
            .paddings
            .iter()
            .fold(Expr::from(true), |all, own| all & own.length.above(starts[own.track]));
        for &array in side.arrays.iter().take(Machine::MOST_PENDING_FETCHES) {
            let (mut first, mut row_bytes) =
                (Expr::from(starts[array]), Expr::from(self.job.arrays[array].record_bytes));
            let [mut rows, mut stride] = [1, 0].map(|number| builder.value(number));
            for &axis in &side.order {
                let (field, extent) = (side.fields[axis], bits.covers[axis].extent);
                let (is_along, step) = (field.bits.above(0), self.stride(builder, axis, array));
                let bytes = extent * term(builder, &self.job.axes[axis].strides[array].magnitude());
                row_bytes = builder.value(is_along.clone().select(bytes, row_bytes)).into();
                if self.is_reversed(side, axis) {
                    first = first + is_along.clone().select(extent - field.count, 0) * step.clone();
                }
                let is_taller = builder.value(is_along.select(0, extent).above(rows));
                let taller = [is_taller.select(extent, rows), is_taller.select(step, stride)];
                [rows, stride] = taller.map(|own| builder.value(own));
            }
            let most_bytes =
                Expr::from(Machine::MOST_FETCHED_BYTES) >> Expr::from(rows).index_bits();
            let parts = [
                is_inside.clone().select(first, self.pointer(builder, array)),
                row_bytes.at_most(most_bytes),
            ];
            let (first, row_bytes) =
                parts.into_iter().map(|own| builder.value(own)).collect_tuple().expect("two parts");
            // A row of padding could not start a fetch.
            let rows = if side.paddings.is_empty() {
                rows
            } else {
                builder.value(stride.above(i32::MAX).select(1, rows))
            };
            Footprint {
                first,
                row_bytes,
                rows,
                stride,
                step: stride,
                runs_upwards: self.job.runs_upwards(array),
            }
            .fetch(builder, 1.into(), true);
        }
    }
}
