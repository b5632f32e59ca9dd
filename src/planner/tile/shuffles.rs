//! What a tile asks of the selector.

use itertools::Itertools;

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
            if let Some(stages) = self.rounded_up() {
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

    /// For a conversion of whole bytes.
    fn wants(&self) -> Vec<Vector> {
        let mut wants = Wants::new(self.vectors(false), self.job.vector_bytes());
        for point in self.points() {
            let given = self
                .bytes_in_vectors(&point, true)
                .into_iter()
                .map(|byte| wants.source(byte))
                .collect_vec();
            let converted = Byte::converted(&self.job.conversion, &given, &mut Terms::default());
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
