//! What `l2fetch` can ask for: a box of bytes.

use crate::codegen::func::{Builder, Expr, Role, ValueId};
use crate::machine::{Action, Bank};

/// The stride has a field of 16 bits.
const LONGEST_STRIDE: usize = 0xffff;

/// What some tiles read of one array.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub first: ValueId,
    pub row_bytes: ValueId,
    pub rows: ValueId,
    pub stride: ValueId,
    /// To the next like it.
    pub step: ValueId,
    /// Whether it is known that neither is negative.
    pub runs_upwards: bool,
}

/// Whether no fetch has such a stride.
pub fn is_far(stride: Expr) -> Expr {
    stride.magnitude().above(LONGEST_STRIDE)
}

impl Footprint {
    pub fn whose_turn(builder: &mut Builder, all: &[Footprint], turn: ValueId) -> Footprint {
        let mut chosen = |field: fn(&Footprint) -> ValueId| {
            let others = all.iter().enumerate().skip(1);
            builder.value(others.fold(Expr::from(field(&all[0])), |before, (source, own)| {
                turn.equals(source).select(field(own), before)
            }))
        };
        Footprint {
            first: chosen(|own| own.first),
            row_bytes: chosen(|own| own.row_bytes),
            rows: chosen(|own| own.rows),
            stride: chosen(|own| own.stride),
            step: chosen(|own| own.step),
            runs_upwards: all.iter().all(|own| own.runs_upwards),
        }
    }

    /// If its rows lie far apart: this `row` alone, for as many more `times` as there are rows. It also returns
    /// those times, and how many rows take turns.
    pub fn or_one_of_its_rows(
        self,
        builder: &mut Builder,
        row: ValueId,
        times: Expr,
    ) -> (Footprint, Expr, ValueId) {
        let is_far = builder
            .value(Expr::from(builder.known(self.rows) != Some(1)) & is_far(self.stride.into()));
        let [first, rows, stride, turns] = [
            is_far.select(self.first + row.at_most(self.rows - 1) * self.stride, self.first),
            is_far.select(1, self.rows),
            is_far.select(self.step, self.stride),
            is_far.select(self.rows, 1),
        ]
        .map(|part| builder.value(part));
        (Footprint { first, rows, stride, ..self }, times * turns, turns)
    }

    /// Asks for so many `times` its rows; or for the first alone, if the stride is zero or far.
    pub fn fetch(&self, builder: &mut Builder, times: Expr, is_cold: bool) {
        let magnitude = builder.value(Expr::from(self.stride).magnitude());
        let is_unfit = builder.value((magnitude - 1).above(LONGEST_STRIDE - 1));
        let stride = builder.value(is_unfit.select(self.row_bytes, magnitude));
        let rows = builder.value(is_unfit.select(1, times * self.rows));
        // A fetch runs upwards, so with a negative stride it starts at the last row.
        let lowest = builder.value(if self.runs_upwards {
            self.first.into()
        } else {
            self.first.at_most(self.first + (rows - 1) * self.stride)
        });
        let size = builder.value(rows + self.row_bytes * (1 << 16));
        let [low, high] = [(); 2].map(|()| builder.fresh(Bank::Scalar, Role::Other));
        builder.emit(Action::Combine, &[low, high], &[size, stride]);
        builder.emit(Action::Prefetch { is_cold }, &[], &[lowest, low, high]);
    }
}
