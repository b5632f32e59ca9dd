//! Narrow rows are converted a column of tiles at a time. One pipelined loop then runs across many rows,
//! where a loop for each row would hardly get going.

use std::sync::Arc;

use super::patches::Patch;
use super::prefetch::width_with_a_short_pass;
use super::row::Row;
use super::walk::Level;
use super::{NEEDED_ACROSS_ROWS, Nest};
use crate::codegen::func::{Builder, Expr, Repeat, Scheduling, Test, ValueId};
use crate::planner::plan::{Body, Scope, Thrift, Version};
use crate::planner::tile::{NARROW_TILES, Strands};

/// With more rows than this, a loop down a column has room to pay for its start.
const FEW_ROWS: usize = 3;
/// A longer tile gets no loops for columns, which would triple its code and gain less than a third.
const LONGEST_COLUMN_CYCLES: u32 = 48;
/// Down a cut column each vector takes two masked stores. With more vectors in a row, a loop along it is
/// quicker, by the benchmark's conversions.
const MOST_CUT_STORES: usize = 16;

impl Nest<'_> {
    pub(super) fn is_narrow_and_tall(
        &self,
        strands: &Strands,
        version: &Version,
        patch: &Patch,
    ) -> Expr {
        let tiles = match version.scope.aligned.outputs {
            true => NARROW_TILES,
            false => (MOST_CUT_STORES / self.tile.vectors(false)).clamp(1, NARROW_TILES),
        };
        let is_worth_it =
            self.variant.thrift == Thrift::None && version.body.cycles <= LONGEST_COLUMN_CYCLES;
        let Some(rows) = patch.rows().filter(|_| is_worth_it) else { return false.into() };
        let is_wide = patch.innermost().count.above(tiles * strands.records);
        is_wide.select(0, rows.count).above(FEW_ROWS)
    }

    /// For aligned outputs: the whole columns, and then the part that is left.
    pub(super) fn down_columns(&self, builder: &mut Builder, row: Row, patch: &Patch) {
        let [outer @ .., rows, records] = &patch.levels[..] else { unreachable!("it has rows") };
        let walk = self.walk(&row.version.scope);
        let down = |name| [Level { name, least: FEW_ROWS + 1, ..rows.clone() }];
        let (columns, left) = row.tiles_and_part(builder, records.count);
        let column = |builder: &mut Builder, starts: &[ValueId]| {
            walk.each(builder, &down("down a column"), starts, &|builder, starts| {
                row.tile(builder, starts);
                Vec::new()
            });
            let tile = builder.value(row.strands.records);
            patch.with_width(starts, tile).after(builder, tile).starts
        };
        walk.each(builder, outer, &patch.starts, &|builder, starts| {
            let has_columns = if row.has_a_tile() { true.into() } else { columns.above(0) };
            let starts = builder.update_when(has_columns, starts, |builder, starts| {
                builder.repeat(Repeat::new("columns", columns), starts, column)
            });
            builder.when(row.has_a_part(left), |builder| {
                walk.each(builder, &down("down the last column"), &starts, &|builder, starts| {
                    row.part(builder, starts, left);
                    Vec::new()
                });
            });
            Vec::new()
        });
    }

    /// For outputs that are not aligned, each column is one of cut tiles. It returns `patch`, or nothing of it.
    pub(super) fn after_narrow_columns(
        &self,
        builder: &mut Builder,
        strands: &Strands,
        patch: &Patch,
    ) -> Patch {
        let last = self.variant.versions.last().expect("a version");
        let width = patch.innermost().count;
        let outputs: Vec<usize> = self.tile.side(false).collect();
        let can = !last.scope.aligned.outputs
            && self.prefetch.is_none()
            && !self.job.has_gaps()
            && NEEDED_ACROSS_ROWS.iter().all(|&op| self.machine.has(op));
        let gains = Expr::from(can)
            & self.is_narrow_and_tall(strands, last, patch)
            & self.misalignment(builder, patch, &outputs).above(0);
        let size = &self.job.axes[strands.axis].size;
        let may_be_short = match self.prefetch {
            Some(one) => width_with_a_short_pass(size, one.strip, strands.records).is_some(),
            None => size.factor as usize <= strands.records,
        };
        let test: Test = match strands.are_free || !may_be_short {
            true => self.shortcut("narrow", 0, gains),
            false => (!(!gains & width.above(strands.records))).into(),
        };
        let left = builder.update_when(test, &[width], |builder, _| {
            let sequence = Arc::new(last.body.sequence.renumbered(&strands.numbers));
            let body = Body { sequence, scheduling: Scheduling::Search, ..last.body.clone() };
            let scope = Scope { cut: vec![strands.axis], ..last.scope.clone() };
            self.each_cut_column(builder, strands, &Version { scope, body }, patch);
            vec![builder.value(0)]
        });
        patch.with_width(&patch.starts, left[0])
    }

    fn each_cut_column(
        &self,
        builder: &mut Builder,
        strands: &Strands,
        version: &Version,
        patch: &Patch,
    ) {
        let columns = builder.value(Expr::from(patch.innermost().count).div_ceil(strands.records));
        let nest = Nest { prefetch: None, name: Some("down a cut column"), ..*self };
        let repeat = Repeat { least: self.has_records.into(), ..Repeat::new("columns", columns) };
        builder.repeat(repeat, &patch.variables(), |builder, variables| {
            let rest = patch.with_variables(variables);
            let mut column = rest.clone();
            let left = column.levels.pop().expect("a loop").count;
            column.present[strands.axis] = builder.value(left.at_most(strands.records));
            nest.across_rows(builder, version, &column);
            let tile = builder.value(strands.records);
            rest.after(builder, tile).variables()
        });
    }
}
