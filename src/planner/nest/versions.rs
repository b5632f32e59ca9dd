//! Picks the version for a patch, so that only a side that is not aligned pays for it, and only an edge for its masks.
//!
//! ```text
//! across rows    the first version that suits
//! along rows     not aligned? ─ narrow rows down their columns, or else a head
//!                then the first version that suits ─ down the columns, or along each row
//! ```

use itertools::Itertools;

use super::patches::Patch;
use super::walk::Trip;
use super::{Nest, term};
use crate::codegen::func::{Builder, Expr, Test};
use crate::codegen::lower;
use crate::planner::plan::{Thrift, Version};
use crate::planner::tile::Strands;
use crate::shuffle::job::{Aligned, Array, Term};

impl Nest<'_> {
    pub(super) fn by_version(&self, builder: &mut Builder, patch: &Patch) {
        let versions = self.variant.versions.iter().enumerate().collect_vec();
        let Some(strands) = &self.variant.strands else {
            return self.first_that_suits(builder, &versions, patch);
        };
        let (exact, others) = match versions.split_first() {
            Some((&(_, first), others)) if first.scope.aligned == Aligned::BOTH => {
                (Some(first), others)
            }
            _ => (None, &versions[..]),
        };
        if others.is_empty() || self.variant.thrift == Thrift::WideRows {
            return self.first_that_suits(builder, &versions, patch);
        }
        // Only the version for aligned arrays copes with short rows.
        let exact = exact.filter(|_| self.keeps("version", 0));
        let obstacles = |builder: &mut Builder, patch: &Patch| {
            let obstacles =
                exact.map_or(1.into(), |version| self.obstacles(builder, version, patch));
            builder.value(obstacles)
        };
        let mut rest = patch.clone();
        let mut left = obstacles(builder, patch);
        if builder.known(patch.innermost().count).is_none() {
            let initial = [patch.variables(), vec![left]].concat();
            let variables = builder.update_when(left.above(0), &initial, |builder, variables| {
                let rest = self.after_the_start(builder, strands, &patch.with_variables(variables));
                [rest.variables(), vec![obstacles(builder, &rest)]].concat()
            });
            rest = patch.with_variables(&variables);
            left = if exact.is_some() { variables[variables.len() - 1] } else { left };
        }
        // Aligned loops cope with no records by themselves, and a prefetch does not.
        let has_records =
            |must: bool| if must { rest.innermost().count.above(0) } else { true.into() };
        builder.when(has_records(self.prefetch.is_some()), |builder| {
            builder.either(
                self.shortcut("version", 0, left.equals(0)),
                |builder| self.first_that_suits(builder, &versions[..1], &rest),
                |builder| {
                    builder.when(has_records(self.prefetch.is_none()), |builder| {
                        self.first_that_suits(builder, others, &rest)
                    })
                },
            );
        });
    }

    /// The last of `versions` suits any call. Each has its number.
    fn first_that_suits(
        &self,
        builder: &mut Builder,
        versions: &[(usize, &Version)],
        patch: &Patch,
    ) {
        let suits = |builder: &mut Builder, &(number, version): &(usize, &Version)| -> Test {
            self.shortcut("version", number, self.obstacles(builder, version, patch).equals(0))
        };
        builder.first_that_holds(versions, &suits, &|builder, &(number, version)| match &self
            .variant
            .strands
        {
            Some(strands) => self.along_rows(builder, strands, number, patch),
            None => self.across_rows(builder, version, patch),
        });
    }

    fn along_rows(&self, builder: &mut Builder, strands: &Strands, number: usize, patch: &Patch) {
        let version = &self.variant.versions[number];
        let (row, width) = (self.row(strands, version), patch.innermost().count);
        lower::set_up(builder, &version.body.sequence);
        let along: Trip = &|builder, starts| row.convert(builder, starts, width);
        self.each_step(builder, &version.scope, patch, &|builder, step| {
            let is_narrow = self.is_narrow_and_tall(strands, version, step);
            builder.either(
                self.shortcut(
                    "columns",
                    number,
                    Expr::from(version.scope.aligned.outputs) & is_narrow,
                ),
                |builder| self.down_columns(builder, row, step),
                |builder| self.each_row(builder, &version.scope, step, along),
            );
        });
    }

    /// Zero if `version` suits `patch`.
    fn obstacles(&self, builder: &Builder, version: &Version, patch: &Patch) -> Expr {
        let (scope, certain) = (&version.scope, self.variant.certainly_aligned());
        let is_doubtful = |array: &Array| scope.aligned.covers(array) && !certain.covers(array);
        let doubtful = self.job.accessed().filter(|own| is_doubtful(own.1)).map(|own| own.0);
        let mut obstacles = vec![self.misalignment(builder, patch, &doubtful.collect_vec())];
        obstacles.extend((!scope.pads).then_some(patch.padding.into()));
        let whole = (0..self.tile.extents.len()).filter(|axis| !scope.cut.contains(axis));
        obstacles.extend(whole.map(|axis| patch.present[axis] - self.tile.extents[axis]));
        if let Some(strands) = &self.variant.strands
            && self.row(strands, version).has_only_whole_tiles()
        {
            obstacles.push(patch.innermost().count % strands.records);
        }
        Expr::any_bits(obstacles)
    }

    /// Zero if every row of these `arrays` starts at an aligned address.
    pub(super) fn misalignment(&self, builder: &Builder, patch: &Patch, arrays: &[usize]) -> Expr {
        let len = builder.func.len;
        let doubtful = |all: &mut dyn Iterator<Item = Term>| {
            Expr::any_bits(
                all.filter(|bytes| !bytes.is_multiple_of(len)).map(|bytes| term(builder, &bytes)),
            )
        };
        let steps =
            |axis: usize| doubtful(&mut arrays.iter().map(|&array| self.tile.step(axis, array)));
        let mut bits = arrays.iter().map(|&array| patch.starts[array].into()).collect_vec();
        bits.push(doubtful(&mut arrays.iter().flat_map(|&array| self.tile.row_distances(array))));
        for axis in self.tile.loops() {
            // Once rows are joined, their strides do not count.
            bits.push(match self.joined_axis() == Some(axis) {
                true => patch.height.above(1).select(steps(axis), 0),
                false => steps(axis),
            });
        }
        Expr::any_bits(bits) % len
    }
}
