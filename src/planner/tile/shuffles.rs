//! What a tile asks of the selector.

use itertools::{Itertools, izip};

use super::{Face, Strands, Tile};
use crate::machine::Terms;
use crate::machine::{Machine, Symbol};
use crate::options::Options;
use crate::selector::conversions::{Between, Shuffles, Stages};
use crate::selector::search::{Chain, LOOP_OBJECTIVES, Planner, Strategies};
use crate::shuffle::bytes::{ANY_VECTOR, Byte, Vector};
use crate::shuffle::pattern::product;

/// With so many between its inputs and its outputs, any tile is solved as one shuffle within a second.
const FEW_LINKS: usize = 256;

/// The wanted vectors of a shuffle, whose bytes are counted from the first of the first.
struct Wants {
    vectors: Vec<Vector>,
    len: usize,
}

impl Wants {
    fn new(vectors: usize, len: usize) -> Wants {
        Wants { vectors: vec![ANY_VECTOR; vectors], len }
    }

    fn source(&self, byte: usize) -> Byte {
        Byte::of(byte / self.len, byte % self.len)
    }

    fn set(&mut self, byte: usize, want: Byte) {
        self.vectors[byte / self.len][byte % self.len] = want;
    }
}

impl Tile {
    pub fn planner(
        &self,
        strands: Option<&Strands>,
        options: &Options,
        machine: Machine,
    ) -> Box<dyn Planner> {
        let conversion = &self.job.conversion;
        if let Some(along) = strands.and_then(|strands| strands.conversion.clone()) {
            return Box::new(Stages::new(along, options, machine));
        }
        // Records whose sizes are powers of two are far quicker to move, and to plan for.
        let is_regular = |sizes: &[usize]| sizes.iter().all(|size| size.is_power_of_two());
        let regular = [conversion.output_sizes(), conversion.input_sizes()].map(is_regular);
        let is_small = self.vectors(true) * self.vectors(false) <= FEW_LINKS;
        if conversion.block().is_some() {
            let whole = Strategies::new(&self.wants(), &LOOP_OBJECTIVES, machine, options.parallel);
            if is_small || whole.is_perfect() {
                return Box::new(whole);
            }
            if let Some(stages) = self.rounded_up().or_else(|| self.in_slots()) {
                return Box::new(Chain::new(self.vectors(true), stages.into(), options, machine));
            }
            if conversion.is_a_copy() || regular == [false; 2] {
                return Box::new(whole);
            }
        }
        // If the blocks keep the order of one side, the records that move are those of the other.
        let sides = [true, false].into_iter().zip(regular);
        let sides = sides.filter(|&(_, moves_well)| moves_well || regular == [false; 2]);
        let orders = sides.map(|(is_input, _)| self.round_blocks(is_input)).collect();
        Box::new(Between::new(conversion, self.vectors(true), orders, options, machine))
    }

    /// The number of each byte of the records at `point` on a side, if its rows lie end to end with this `pitch`.
    pub(super) fn bytes_of(
        &self,
        point: &[usize],
        is_input: bool,
        pitch: impl Fn(&Face) -> usize,
    ) -> Vec<usize> {
        let (mut bytes, mut start) = (Vec::new(), 0);
        for array in self.side(is_input) {
            let (face, (row, byte)) = (&self.faces[array], self.locate(array, point));
            let first = start + row * pitch(face) + byte;
            bytes.extend(first..first + self.job.arrays[array].record_bytes);
            start += face.rows * pitch(face);
        }
        bytes
    }

    fn bytes_in_vectors(&self, point: &[usize], is_input: bool) -> Vec<usize> {
        self.bytes_of(point, is_input, |face| face.row_vectors * self.job.vector_bytes())
    }

    /// The bytes of the output records at `point`, as `wants` names them.
    fn converted(&self, point: &[usize], wants: &Wants) -> Vec<Byte> {
        let given = self.bytes_in_vectors(point, true).into_iter().map(|byte| wants.source(byte));
        Byte::converted(&self.job.conversion, &given.collect_vec(), &mut Terms::default())
    }

    /// For a conversion of whole bytes.
    fn wants(&self) -> Vec<Vector> {
        let mut wants = Wants::new(self.vectors(false), self.job.vector_bytes());
        for point in self.points() {
            let converted = self.converted(&point, &wants);
            self.bytes_in_vectors(&point, false)
                .into_iter()
                .zip(converted)
                .for_each(|(byte, want)| wants.set(byte, want));
        }
        wants.vectors
    }

    /// A copy in three stages, if each row stays within a vector when its axes are rounded up to powers of two:
    /// it is spread out so, index bits change places, and it is closed up again.
    fn rounded_up(&self) -> Option<[Vec<Vector>; 3]> {
        let len = self.job.vector_bytes();
        let room = |face: &Face| product(face.run.iter().map(|own| own.count.next_power_of_two()));
        (self.job.conversion.is_a_copy() && self.faces.iter().all(|face| room(face) <= len))
            .then_some(())?;
        let mut stages =
            [true, false, false].map(|is_input| Wants::new(self.vectors(is_input), len));
        for point in self.points() {
            let [(given, spread), (wanted, moved)] = [0, 1].map(|array| {
                let (row, byte) = self.locate(array, &point);
                let run = self.faces[array].run.iter().rev();
                let lane =
                    run.fold(0, |lane, own| lane * own.count.next_power_of_two() + point[own.axis]);
                (row * len + byte, row * len + lane)
            });
            for (stage, (&from, &to)) in
                stages.iter_mut().zip([given, spread, moved, wanted].iter().tuple_windows())
            {
                stage.set(to, stage.source(from));
            }
        }
        Some(stages.map(|stage| stage.vectors))
    }

    /// Odd records that turn into regular ones, in three stages. Each row is converted within its vector, whose
    /// *slots* have the size of the largest output record; slots change places with rows; and the rest is put in order.
    ///
    /// ```text
    /// d:16 q:128 -> q, d       d0 q0 d1 q1 .. d6 q6   ─▶   q0 | q1 | .. | q6 | d0 .. d6
    /// ```
    fn in_slots(&self) -> Option<[Vec<Vector>; 3]> {
        let (conversion, len) = (&self.job.conversion, self.job.vector_bytes());
        let (slot_bytes, sizes) = (self.slot_bytes()?, conversion.output_sizes());
        let (slots, record_bytes) = (len / slot_bytes, conversion.input_bytes());
        let records = self.faces[0].row_bytes / record_bytes;
        // The largest come first, so that no record lies across two slots.
        let start = |output: usize| {
            let is_before =
                |&(other, &size): &(usize, &usize)| (size, output) > (sizes[output], other);
            records * sizes.iter().enumerate().filter(is_before).map(|own| own.1).sum::<usize>()
        };
        let [mut convert, mut swap, mut order] =
            [true, true, false].map(|is_input| Wants::new(self.vectors(is_input), len));
        for point in self.points() {
            let (row, byte) = self.locate(0, &point);
            let lanes = sizes.iter().enumerate().flat_map(|(output, &size)| {
                (0..size).map(move |at| start(output) + byte / record_bytes * size + at)
            });
            let (wanted, values) =
                (self.bytes_in_vectors(&point, false), self.converted(&point, &convert));
            for (lane, wanted, value) in izip!(lanes, wanted, values) {
                let (slot, within) = (lane / slot_bytes, row % slots);
                let moved = (row - within + slot) * len + within * slot_bytes + lane % slot_bytes;
                convert.set(row * len + lane, value);
                swap.set(moved, swap.source(row * len + lane));
                order.set(wanted, order.source(moved));
            }
        }
        Some([convert, swap, order].map(|stage| stage.vectors))
    }

    /// `None` unless it can go [in slots](Self::in_slots).
    pub(super) fn slot_bytes(&self) -> Option<usize> {
        let (conversion, len) = (&self.job.conversion, self.job.vector_bytes());
        let ([from, to, ..], &[record_bytes]) = (&self.faces[..], conversion.input_sizes()) else {
            return None;
        };
        let (sizes, rows) = (conversion.output_sizes(), from.across.last()?);
        let slot_bytes = *sizes.iter().max()?;
        let applies = conversion.block().is_some()
            && !record_bytes.is_power_of_two()
            && sizes.iter().all(|size| size.is_power_of_two())
            && from.row_vectors == 1
            && from.row_bytes / record_bytes * sizes.iter().sum::<usize>() <= len
            && to.run.first() == Some(rows)
            && (rows.count * slot_bytes).is_multiple_of(len);
        applies.then_some(slot_bytes)
    }

    /// The shuffles to and from the conversion's blocks, if those take the records in the order of a side.
    fn round_blocks(&self, is_input: bool) -> Shuffles {
        let (conversion, len) = (&self.job.conversion, self.job.vector_bytes());
        let leader = self.side(is_input).next().expect("an array");
        let records = conversion.block_records();
        // The same records may be wanted at several points.
        let places = self
            .points()
            .map(|point| self.locate(leader, &point))
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let in_blocks = |record: usize, sizes: &[usize]| {
            let mut start = record / records * records * sizes.iter().sum::<usize>();
            let bytes = |&size: &usize| {
                let first = start + record % records * size;
                start += records * size;
                first..first + size
            };
            sizes.iter().flat_map(bytes).collect_vec()
        };
        let mut before =
            Wants::new(places.len().div_ceil(records) * conversion.whole_bytes.inputs(), len);
        let mut after = Wants::new(self.vectors(false), len);
        for point in self.points() {
            let record = places.binary_search(&self.locate(leader, &point)).expect("it is listed");
            let moves = in_blocks(record, conversion.input_sizes())
                .into_iter()
                .zip(self.bytes_in_vectors(&point, true));
            moves.for_each(|(to, from)| before.set(to, before.source(from)));
            let moves = self
                .bytes_in_vectors(&point, false)
                .into_iter()
                .zip(in_blocks(record, conversion.output_sizes()));
            moves.for_each(|(to, from)| after.set(to, after.source(from)));
        }
        Shuffles { before: before.vectors, after: after.vectors }
    }
}
