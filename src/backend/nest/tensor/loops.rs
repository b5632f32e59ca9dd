//! The loops over the tiles of a patch, in the version that suits it.

use itertools::{Itertools, izip};

use super::patches::{Level, Patch};
use super::ports::{Place, TilePorts};
use super::variant::{SMALL_TILE, Variant, Version};
use crate::backend::func::{Builder, StatementId, ValueId};
use crate::backend::nest::{Aligned, block};
use crate::machine::{Action, Op, Scalar};
use crate::shuffle::pattern::{INPUT, OUTPUT};

/// An innermost loop of so many trips is long enough to hide its ends.
const LONG_LOOP: usize = 16;
/// A patch of fewer tiles across, and so many times more down, is worth a loop down its columns.
const NARROW: usize = 5;
const TALL: usize = 4;
/// With no more rows, a side keeps a pointer, or a mask, for each.
const FEW_ROWS: usize = 4;

/// How a variant converts its patches.
pub struct Loops<'a> {
    pub variant: &'a Variant,
    /// For a packed side, the control that suits the size of the short axis.
    pub packings: [Option<ValueId>; 2],
    /// Whether the levels of a patch are those of the variant, and so may be sorted.
    pub is_in_order: bool,
    /// If its loops are not to be named by their versions.
    pub name: Option<&'static str>,
}

impl Version {
    pub fn name(&self) -> &'static str {
        if self.pads || !self.cut.is_empty() { "edges" } else { self.aligned.name() }
    }
}

impl Loops<'_> {
    /// It returns the last store of each version.
    pub fn convert(&self, builder: &mut Builder, mut patch: Patch) -> Vec<Option<StatementId>> {
        // Where all versions sort, that is done once.
        let sorts = |version: &Version| self.is_in_order && version.sorts_its_loops;
        let all_sort = self.variant.versions.iter().all(sorts);
        if all_sort {
            move_a_long_loop_inside(builder, &mut patch.levels);
        }
        let mut stores = vec![None; self.variant.versions.len()];
        builder.first_that_holds(
            stores.len(),
            &mut |builder, version| self.suits(builder, &patch, &self.variant.versions[version]),
            &mut |builder, version| {
                let (own, mut levels) = (&self.variant.versions[version], patch.levels.clone());
                if sorts(own) && !all_sort {
                    move_a_long_loop_inside(builder, &mut levels);
                }
                self.nest(builder, own, &levels, &patch.starts);
                stores[version] = builder.last_store();
            },
        );
        stores
    }

    fn suits(&self, builder: &mut Builder, patch: &Patch, version: &Version) -> ValueId {
        let (variant, len) = (self.variant, builder.func.len);
        let mut obstacles = Vec::from_iter((!version.pads).then_some(patch.padding));
        for axis in (0..variant.tile.extents.len()).filter(|axis| !version.cut.contains(axis)) {
            let indices = variant.indices_in_a_tile(builder, axis);
            obstacles.push(builder.plus(indices, -(variant.tile.extents[axis] as i32)));
        }
        let has_a_better_order = self.is_in_order
            && !version.sorts_its_loops
            && variant.versions.last().is_some_and(|last| last.sorts_its_loops);
        if let [.., outer, inner] = &patch.levels[..]
            && has_a_better_order
            && version.aligned != Aligned::BOTH
        {
            let (is_wide, share) =
                (builder.is_above(inner.count, NARROW - 1), builder.quotient(outer.count, TALL));
            let (zero, shorter) = (builder.number(0), builder.min(share, inner.count));
            let lacking = builder.scalar(Scalar::Difference, &[inner.count, shorter]);
            let is_tall = builder.is_equal(lacking, 0);
            let if_narrow = builder.choose(is_tall, inner.count, zero);
            obstacles.push(builder.choose(is_wide, zero, if_narrow));
        }
        let certain = variant.certainly_aligned();
        for side in [INPUT, OUTPUT]
            .into_iter()
            .filter(|&side| version.aligned.on(side) && !certain.on(side))
        {
            let distances = variant.distances(side);
            let unsure = distances.iter().filter(|bytes| !bytes.is_multiple_of(len));
            let bits =
                unsure.map(|bytes| bytes.value(builder)).chain([patch.starts[side]]).collect_vec();
            let bits = builder.any_bits(&bits);
            obstacles.push(builder.remainder(bits, len));
        }
        let obstacles = builder.any_bits(&obstacles);
        builder.is_equal(obstacles, 0)
    }

    pub fn nest(
        &self,
        builder: &mut Builder,
        version: &Version,
        levels: &[Level],
        starts: &[ValueId],
    ) {
        let is_carried = |track: usize| track < 2 || version.pads && self.variant.moves_on(track);
        let carried = (0..starts.len()).filter(|&track| is_carried(track)).collect_vec();
        match levels {
            [] => _ = self.tile(builder, version, Place::at(starts)),
            [level] => self.innermost(builder, version, level, starts, &carried),
            [level, within @ ..] => {
                let initial = carried.iter().map(|&track| starts[track]).collect_vec();
                builder.repeat("tiles", (level.count, 1), &initial, |builder, current| {
                    let mut starts = starts.to_vec();
                    izip!(&carried, current).for_each(|(&track, &start)| starts[track] = start);
                    self.nest(builder, version, within, &starts);
                    carried
                        .iter()
                        .map(|&track| builder.sum(starts[track], level.steps[track]))
                        .collect()
                });
            }
        }
    }

    fn innermost(
        &self,
        builder: &mut Builder,
        version: &Version,
        level: &Level,
        starts: &[ValueId],
        carried: &[usize],
    ) {
        let (tile, len) = (&self.variant.tile, builder.func.len as u32);
        let mut place = Place::at(starts);
        for side in [INPUT, OUTPUT].into_iter().filter(|&side| tile.faces[side].rows() <= FEW_ROWS)
        {
            let step = builder.known(level.steps[side]).filter(|step| step.is_multiple_of(len));
            place.same_low_bits[side] = step.map(|_| starts[side]);
            let is_whole = version.cut.is_empty() && !version.pads && version.aligned.on(side);
            if is_whole
                && step == Some(tile.faces[side].row_bytes() as u32)
                && tile.most_vectors() <= SMALL_TILE
            {
                let rows = 0..tile.faces[side].rows();
                place.stepping[side] = rows
                    .map(|row| self.variant.row_start(builder, side, starts[side], row))
                    .collect();
            }
        }
        let moved = carried
            .iter()
            .copied()
            .filter(|&track| place.stepping.get(track).is_none_or(Vec::is_empty));
        let moved = moved.collect_vec();
        let initial =
            moved.iter().map(|&track| starts[track]).chain(place.stepping.concat()).collect_vec();
        let name = self.name.unwrap_or(version.name());
        builder.repeat(name, (level.count, 1), &initial, |builder, current| {
            izip!(&moved, current).for_each(|(&track, &start)| place.starts[track] = start);
            izip!(place.stepping.iter_mut().flatten(), &current[moved.len()..])
                .for_each(|(row, &start)| *row = start);
            let stepped = self.tile(builder, version, place);
            let next = izip!(&moved, current)
                .map(|(&track, &start)| builder.sum(start, level.steps[track]));
            next.chain(stepped).collect()
        });
    }

    /// It returns where the rows that step have got to.
    fn tile(&self, builder: &mut Builder, version: &Version, place: Place) -> Vec<ValueId> {
        let mut ports = TilePorts::new(self, version, place);
        block::perform(builder, &self.variant.sequence, &mut ports);
        ports.stepped(builder)
    }
}

/// Exchanges the innermost loop, if it is short, with the longest of the others.
fn move_a_long_loop_inside(builder: &mut Builder, levels: &mut [Level]) {
    let [outer @ .., inner] = levels else { return };
    for other in outer.iter_mut().rev() {
        let enough = builder.number(LONG_LOOP);
        let offered = builder.min(other.count, enough);
        let is_longer = builder.scalar(Scalar::Exceeds, &[offered, inner.count]);
        for (one, another) in
            izip!(&mut inner.steps, &mut other.steps).chain([(&mut inner.count, &mut other.count)])
        {
            (*one, *another) = (
                builder.choose(is_longer, *another, *one),
                builder.choose(is_longer, *one, *another),
            );
        }
    }
}

impl Variant {
    /// For each packed side, picks the control for the size of the short axis, which is `least` or more.
    pub(super) fn packings(&self, builder: &mut Builder, least: usize) -> [Option<ValueId>; 2] {
        [INPUT, OUTPUT].map(|side| {
            let short = self.tile.short.filter(|_| self.tile.faces[side].is_packed)?;
            let (size, mut chosen) = (&self.space.axes[short].size, None);
            let sizes = (least..=self.tile.extents[short])
                .filter(|one| one.is_multiple_of(size.factor as usize));
            let sizes = sizes.collect_vec();
            let tables: Vec<_> = sizes
                .iter()
                .map(|&one| self.tile.packing(&self.space, side, one))
                .collect::<Option<_>>()?;
            let (first, size) = (builder.tables(&tables), size.value(builder));
            for (table, one) in sizes.into_iter().enumerate() {
                let (control, suits) = (builder.table(first, table), builder.is_equal(size, one));
                chosen = Some(chosen.map_or(control, |old| {
                    builder.data(Action::CopyIf(true), &[old, control, suits])
                }));
            }
            chosen
        })
    }
}

impl Loops<'_> {
    /// Spreads a vector of a packed input into its slots, or packs one of the output.
    pub fn repacked(&self, builder: &mut Builder, side: usize, vector: ValueId) -> ValueId {
        let op = if side == INPUT { Op::Delta } else { Op::ReverseDelta };
        self.packings[side]
            .map_or(vector, |control| builder.data(Action::hvx(op), &[vector, control]))
    }
}
