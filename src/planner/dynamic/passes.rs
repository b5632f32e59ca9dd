//! The loops over one tile: rows into the buffer, swaps within it, and rows out of it.
//!
//! Each has a version that suits any call, and quicker ones before it.

use itertools::{Itertools, izip};

use super::bits::{Bits, Side};
use super::lanewise::Lanewise;
use super::lists::{List, WORD};
use super::{Layout, Mover};
use crate::codegen::func::{Builder, Expr, Repeat, Role, ValueId};
use crate::codegen::lower::{self, Ports};
use crate::machine::{Access, Action, Addressing, Area, Bank, Guard, Op};
use crate::planner::terms;

/// The swaps of a trip that takes four vectors, and of one that takes eight.
const FEW_SWAPS: usize = 2;
const MANY_SWAPS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    /// Each row is one aligned vector.
    Aligned,
    /// No lane is permuted; or each vector holds one row.
    Simple,
    General,
    /// Padding may end a row, or take all of it.
    Padded,
}

/// Rows of one length, on one side of a tile.
#[derive(Clone, Copy)]
struct Run<'a> {
    side: &'a Side,
    list: &'a List,
    /// The tile's, on each track.
    starts: &'a [ValueId],
    records: ValueId,
}

/// A row in one array.
#[derive(Clone, Copy)]
struct Row {
    /// Where it would start if it were whole; and its first and last bytes, or some byte of the array.
    start: ValueId,
    first: ValueId,
    last: ValueId,
}

/// A row on all the tracks of its side.
struct Listed {
    in_the_buffer: ValueId,
    rows: Vec<Row>,
    records: ValueId,
    /// The places that are left of each padded dimension, up to a vector's.
    rooms: Vec<ValueId>,
}

fn access(area: Area) -> Access {
    Access { area, addressing: Addressing::Offset(0), is_aligned: false }
}

impl Mover<'_> {
    pub(super) fn passes(
        &self,
        builder: &mut Builder,
        layout: &Layout,
        [starts, next]: [&[ValueId]; 2],
    ) {
        self.each_run(builder, layout, true, starts);
        if self.dynamic.prefetches {
            self.fetch(builder, &layout.bits, next);
        }
        if self.dynamic.most_swaps > 0 {
            let has_none = self.shortcut("no swaps", layout.bits.swaps.equals(0));
            builder.either(has_none, |_| (), |builder| self.swap(builder, layout));
        }
        self.each_run(builder, layout, false, starts);
    }

    /// The whole rows of a side, and then the short ones.
    fn each_run(&self, builder: &mut Builder, layout: &Layout, is_input: bool, starts: &[ValueId]) {
        let (side, list) =
            (layout.bits.sides()[usize::from(!is_input)], &layout.lists[usize::from(!is_input)]);
        let runs = builder.value(list.short_records.at_most(1) + 1);
        let initial = [list.start, list.whole_rows, side.records];
        builder.repeat(Repeat::in_turn("runs", runs), &initial, |builder, variables| {
            let (entries, rows) = (variables[0], variables[1]);
            let run = Run { side, list, starts, records: variables[2] };
            let suits = |builder: &mut Builder, &(version, name): &(Version, &'static str)| {
                self.shortcut(name, self.obstacles(builder, layout, run, version).equals(0))
            };
            let each_row = |builder: &mut Builder, &(version, name): &(Version, &'static str)| {
                let columns = 1
                    + side.arrays.len()
                    + if version == Version::Padded { side.paddings.len() } else { 0 };
                let addresses =
                    (0..columns).map(|column| builder.value(entries + WORD * column)).collect_vec();
                builder.repeat(Repeat::in_turn(name, rows), &addresses, |builder, addresses| {
                    let word = |(column, &address): (usize, &ValueId)| {
                        list.word(builder, column, address).into()
                    };
                    let (words, next): (Vec<_>, Vec<_>) =
                        addresses.iter().enumerate().map(word).unzip();
                    let listed = self.listed(builder, run, version, &words);
                    let lanewise = &mut Lanewise { builder, machine: self.machine };
                    match is_input {
                        true => self.load(lanewise, layout, version, &listed),
                        false => self.store(lanewise, layout, version, &listed),
                    }
                    next
                });
            };
            builder.first_that_holds(&self.versions(side, is_input), &suits, &each_row);
            let after = builder.value(list.start + list.whole_rows * list.entry_bytes());
            vec![after, list.short_rows, list.short_records]
        });
    }

    fn versions(&self, side: &Side, is_input: bool) -> Vec<(Version, &'static str)> {
        let is_plain = self.dynamic.block.is_none()
            && !side.order.iter().any(|&axis| self.is_reversed(side, axis));
        let is_padded = !side.paddings.is_empty();
        let all = [
            (Version::Aligned, ["aligned loads", "aligned stores"], is_plain || !is_input),
            (
                Version::Simple,
                ["ordered loads", "stores"],
                self.dynamic.block.is_none() || !is_input,
            ),
            (Version::General, ["loads", "short stores"], !is_padded || is_input),
            (Version::Padded, ["padded loads", "padded stores"], is_padded),
        ];
        all.into_iter()
            .filter(|own| own.2)
            .map(|(version, names, _)| (version, names[usize::from(!is_input)]))
            .collect()
    }

    /// Zero if `version` suits the run.
    fn obstacles(
        &self,
        builder: &Builder,
        layout: &Layout,
        Run { side, list, starts, .. }: Run,
        version: Version,
    ) -> Expr {
        let meets_padding = side.paddings.iter().map(|padded| {
            let covers = layout.bits.covers.iter().enumerate();
            let reach = covers.fold(Expr::from(1), |sum, (axis, cover)| {
                sum + (cover.extent - 1) * self.stride(builder, axis, padded.track)
            });
            (starts[padded.track] + reach).at_least(padded.length) - padded.length
        });
        let own = match version {
            Version::Aligned => (list.misalignment | starts[side.arrays[0]]) % self.machine.len,
            Version::Simple if side.arrays[0] == self.output => layout.bits.spare.into(),
            Version::Simple => layout.controls.disorder.into(),
            Version::General | Version::Padded => 0.into(),
        };
        Expr::any_bits(meets_padding) | own
    }

    /// The row whose entry has these `words`.
    fn listed(
        &self,
        builder: &mut Builder,
        run: Run,
        version: Version,
        words: &[ValueId],
    ) -> Listed {
        let Run { side, starts, mut records, .. } = run;
        let (offsets, places) = words[1..].split_at(side.arrays.len());
        let mut rooms = Vec::new();
        for (padded, &place) in izip!(&side.paddings, places) {
            let ahead = builder.value(padded.length - starts[padded.track].at_most(padded.length));
            let room = builder.value((ahead.at_least(place) - place).at_most(self.machine.len));
            records = builder.value(records.at_most(room * padded.records));
            rooms.push(room);
        }
        // A short row of a reversed axis lacks its first records.
        let is_reversed = |&axis: &usize| self.is_reversed(side, axis);
        let reversed_records = side.order.iter().fold(Expr::from(0), |before, axis| {
            let lacking = if is_reversed(axis) { side.records - run.records } else { 0.into() };
            side.fields[*axis].bits.above(0).select(lacking, before)
        });
        let row = |(&array, &offset): (&usize, &ValueId)| {
            let (bytes, tile) = (self.job.arrays[array].record_bytes, starts[array]);
            let first = builder.value(tile + reversed_records.clone() * bytes);
            let last = builder.value(match version {
                Version::Padded => (first - 1) + offset + records * bytes,
                _ => first + (records * bytes - 1) + offset,
            });
            let [start, first] = [tile, first].map(|base| builder.value(base + offset));
            let [first, last] = [first, last].map(|address| match version {
                Version::Padded => {
                    builder.value(records.above(0).select(address, self.pointer(builder, array)))
                }
                _ => address,
            });
            Row { start, first, last }
        };
        let rows = izip!(&side.arrays, offsets).map(row).collect();
        Listed { in_the_buffer: words[0], rows, records, rooms }
    }

    fn load(&self, lanewise: &mut Lanewise, layout: &Layout, version: Version, listed: &Listed) {
        let controls = &layout.controls;
        let mut vector = if version == Version::Aligned {
            lanewise.builder.data(Action::Load(access(Area::Input)), &[listed.rows[0].start])
        } else {
            let row = self.converted(lanewise.builder, &layout.bits.loads, listed);
            lanewise.op(Op::Delta, &[row, controls.spread])
        };
        for (&room, &places) in izip!(&listed.rooms, &controls.places) {
            let (room, fill) = (
                lanewise.splat(room),
                terms::converted_fill(lanewise.builder, self.job, self.output),
            );
            let is_there = lanewise.above(room, places, false);
            vector = lanewise.op(Op::Mux, &[is_there, vector, fill]);
        }
        if version != Version::Simple {
            vector = lanewise.op(Op::Delta, &[vector, controls.permute[0]]);
            vector = lanewise.op(Op::ReverseDelta, &[vector, controls.permute[1]]);
        }
        let store = Action::Store(access(Area::Scratch), Guard::Always);
        lanewise.builder.emit(store, &[], &[listed.in_the_buffer, vector]);
    }

    /// The output's records for a row of the inputs.
    fn converted(&self, builder: &mut Builder, side: &Side, listed: &Listed) -> ValueId {
        let mut ports = RowPorts { mover: self, side, listed, loaded: Vec::new(), result: None };
        let Some(block) = &self.dynamic.block else { return ports.input(builder, 0) };
        lower::perform(builder, block, &mut ports);
        ports.result.unwrap_or_else(|| builder.pure(Bank::Vector, Action::Undefined, &[]))
    }

    /// The bytes are turned to their lanes in memory, and so is their index, which passes the lane's own where they wrap.
    fn store(&self, lanewise: &mut Lanewise, layout: &Layout, version: Version, listed: &Listed) {
        let (row, output) = (listed.rows[0], access(Area::Output));
        let vector =
            lanewise.builder.data(Action::Load(access(Area::Scratch)), &[listed.in_the_buffer]);
        if version == Version::Aligned {
            lanewise.builder.emit(Action::Store(output, Guard::Always), &[], &[row.start, vector]);
            return;
        }
        let packed = lanewise.op(Op::ReverseDelta, &[vector, layout.controls.pack]);
        let turned = if version == Version::Simple {
            lanewise.op(Op::LeftAlign, &[packed, packed, row.start])
        } else {
            let amount = lanewise.builder.value(listed.in_the_buffer - row.start);
            lanewise.op(Op::Rotate, &[packed, amount])
        };
        let (lanes, none, bytes) = (
            lanewise.lanes(),
            lanewise.splat(0xff),
            lanewise.splat(listed.records * self.record_bytes()),
        );
        let is_there = lanewise.builder.pure(
            Bank::Predicate,
            Action::Above { is_signed: false },
            &[bytes, lanes],
        );
        let indices =
            lanewise.builder.pure(Bank::Vector, Action::hvx(Op::Mux), &[is_there, lanes, none]);
        let indices = lanewise.op(Op::LeftAlign, &[indices, indices, row.start]);
        for (address, wraps) in [(row.first, false), (row.last, true)] {
            let is_above = lanewise.above(indices, lanes, wraps);
            lanewise.builder.emit(
                Action::Store(output, Guard::Where(wraps)),
                &[],
                &[address, turned, is_above],
            );
        }
    }

    /// Up to two *rounds*, each of which swaps up to three bits among vectors that it holds in registers.
    fn swap(&self, builder: &mut Builder, layout: &Layout) {
        let (len, Bits { swaps, vectors, .. }) = (self.machine.len, &layout.bits);
        let among_neighbours = |builder: &mut Builder, bits: usize| {
            let step = len << bits;
            Round::new(builder, Expr::from(*vectors).div_ceil(1 << bits), len, [step, step])
        };
        let few = |builder: &mut Builder| {
            among_neighbours(builder, FEW_SWAPS).run(
                builder,
                FEW_SWAPS,
                layout.buffer,
                layout.controls.swapped,
            )
        };
        if self.dynamic.most_swaps <= FEW_SWAPS {
            few(builder);
            return;
        }
        let rounds = builder.value(swaps.above(MANY_SWAPS).select(2, 1));
        let initial = [
            &[rounds, layout.controls.swapped][..],
            &among_neighbours(builder, MANY_SWAPS).variables(),
        ]
        .concat();
        let starts_with_few = (*swaps - MANY_SWAPS).at_most(*swaps - 2 * MANY_SWAPS).above(0);
        let variables = builder.update_when(
            self.shortcut("few swaps", starts_with_few),
            &initial,
            |builder, _| {
                // The three bits above those lie within each half of the buffer, and the trips take the halves in turn.
                let (half, has_two) =
                    (len << (FEW_SWAPS + MANY_SWAPS), vectors.above(1 << (FEW_SWAPS + MANY_SWAPS)));
                let steps =
                    [half, len.wrapping_sub(half)].map(|step| has_two.clone().select(step, len));
                let next = Round::new(
                    builder,
                    has_two.select(2 << FEW_SWAPS, 1 << FEW_SWAPS),
                    len << FEW_SWAPS,
                    steps,
                );
                let (left, rounds) =
                    (few(builder), builder.value(swaps.above(FEW_SWAPS).select(1, 0)));
                [&[rounds, left][..], &next.variables()].concat()
            },
        );
        builder.when(variables[0].above(0), |builder| {
            builder.repeat(
                Repeat::in_turn("rounds", variables[0]),
                &variables[1..],
                |builder, variables| {
                    let left = Round::of(&variables[1..]).run(
                        builder,
                        MANY_SWAPS,
                        layout.buffer,
                        variables[0],
                    );
                    let next = Round::new(builder, 1 << MANY_SWAPS, len << MANY_SWAPS, [len, len]);
                    [&[left][..], &next.variables()].concat()
                },
            );
        });
    }
}

/// A loop over the buffer.
#[derive(Clone, Copy)]
struct Round {
    trips: ValueId,
    /// In bytes: between the vectors of a trip; and from trip to trip, by turns.
    apart: ValueId,
    steps: [ValueId; 2],
}

impl Round {
    fn new(
        builder: &mut Builder,
        trips: impl Into<Expr>,
        apart: usize,
        steps: [impl Into<Expr>; 2],
    ) -> Round {
        Round {
            trips: builder.value(trips),
            apart: builder.value(apart),
            steps: steps.map(|step| builder.value(step)),
        }
    }

    fn variables(self) -> [ValueId; 4] {
        [self.trips, self.apart, self.steps[0], self.steps[1]]
    }

    fn of(variables: &[ValueId]) -> Round {
        Round { trips: variables[0], apart: variables[1], steps: [variables[2], variables[3]] }
    }

    /// Swaps the lowest few of the bits in `swapped`, and returns the others. A vshuff by no bit does nothing.
    fn run(
        self,
        builder: &mut Builder,
        swaps: usize,
        buffer: ValueId,
        mut swapped: ValueId,
    ) -> ValueId {
        let lowest = |_| {
            let bit = builder.value(swapped & -swapped);
            swapped = builder.value(swapped - bit);
            bit
        };
        let bits = (0..swaps).map(lowest).collect_vec();
        let (both, takes_turns) =
            (builder.value(self.steps[0] + self.steps[1]), self.steps[0] != self.steps[1]);
        // The stores have a base of their own, so that no address must last through a trip.
        let initial =
            [&[buffer; 2][..], &[self.steps[0]; 2][..2 * usize::from(takes_turns)]].concat();
        builder.repeat(Repeat::in_turn("swaps", self.trips), &initial, |builder, variables| {
            let (bases, steps) = variables.split_at(2);
            let load = |number| {
                let (base, access) = self.place(builder, bases[0], number);
                builder.data(Action::Load(access), &[base])
            };
            let mut vectors = (0..1 << swaps).map(load).collect_vec();
            for (swap, &bit) in bits.iter().enumerate() {
                for low in (0..vectors.len()).filter(|low| low >> swap & 1 == 0) {
                    let (high, pair) = (
                        low | 1 << swap,
                        [(); 2].map(|()| builder.fresh(Bank::Vector, Role::Data)),
                    );
                    builder.emit(
                        Action::hvx(Op::ShuffPair),
                        &pair,
                        &[vectors[high], vectors[low], bit],
                    );
                    [vectors[low], vectors[high]] = pair;
                }
            }
            for (number, vector) in vectors.into_iter().enumerate() {
                let (base, access) = self.place(builder, bases[1], number);
                builder.emit(Action::Store(access, Guard::Always), &[], &[base, vector]);
            }
            let moved =
                izip!(bases, steps.iter().chain(&self.steps)).map(|(&base, &step)| base + step);
            moved
                .chain(steps.iter().map(|&step| both - step))
                .map(|next| builder.value(next))
                .collect()
        });
        swapped
    }

    fn place(self, builder: &mut Builder, base: ValueId, number: usize) -> (ValueId, Access) {
        if builder.known(self.apart) == Some(builder.func.len as u32) {
            return (base, Access::aligned(Area::Scratch, number as i32));
        }
        (builder.value(base + self.apart * number), Access::aligned(Area::Scratch, 0))
    }
}

/// A row as the start of a conversion's block, of whose outputs one vector is wanted.
struct RowPorts<'a> {
    mover: &'a Mover<'a>,
    side: &'a Side,
    listed: &'a Listed,
    /// By their addresses.
    loaded: Vec<(ValueId, ValueId)>,
    result: Option<ValueId>,
}

impl RowPorts<'_> {
    /// The array that has the vector with this `number` on a side of the block, and its place there.
    fn locate(&self, is_input: bool, number: usize) -> (usize, usize) {
        let job = self.mover.job;
        let side = job.arrays.iter().enumerate().filter(|own| own.1.is_input == is_input);
        let vectors = |bytes: usize| 0..bytes * job.conversion.block_records() / job.vector_bytes();
        let mut all =
            side.flat_map(|(array, own)| vectors(own.record_bytes).map(move |at| (array, at)));
        all.nth(number).expect("the block has that vector")
    }
}

impl Ports for RowPorts<'_> {
    fn input(&mut self, builder: &mut Builder, number: usize) -> ValueId {
        let ((array, at), len) = (self.locate(true, number), builder.func.len);
        let most_bytes =
            (len >> self.mover.record_bits()) * self.mover.job.arrays[array].record_bytes;
        let row =
            self.side.arrays.iter().position(|&own| own == array).filter(|_| at * len < most_bytes);
        let Some(Row { start, first, last }) = row.map(|own| self.listed.rows[own]) else {
            return builder.pure(Bank::Vector, Action::Undefined, &[]);
        };
        let [low, high] = [at, at + 1].map(|at| {
            let address = match at * len {
                0 => first,
                bytes if bytes >= most_bytes => last,
                bytes => builder.value((start + bytes).at_least(first).at_most(last)),
            };
            let known = self.loaded.iter().find(|own| own.0 == address).map(|own| own.1);
            let vector = known
                .unwrap_or_else(|| builder.data(Action::Load(access(Area::Input)), &[address]));
            self.loaded.push((address, vector));
            vector
        });
        builder.data(Action::hvx(Op::Align), &[high, low, start])
    }

    fn output(&mut self, _: &mut Builder, number: usize, vector: Option<ValueId>) {
        if self.locate(false, number) == (self.mover.output, 0) {
            self.result = vector;
        }
    }
}
