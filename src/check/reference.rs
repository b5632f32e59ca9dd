//! What the arrays of a call hold, and what they must come to hold: the job, read backwards from an address.
//!
//! Records are numbered by their points, and the numbers come round. In a stream they do so every
//! seven blocks, and each row starts three blocks on, so that a slip of a trip or a row shows and yet
//! the same vectors recur. In a tensor they do so at a prime, which no step of a loop is a multiple of.

use std::ops::Range;

use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::VALUE;
use super::symbolic::Arrays;
use super::vectors::{Held, LaneBits, Vectors};
use crate::machine::Terms;
use crate::machine::{Lanes, Symbol};
use crate::shuffle::bytes::{Byte, MAX_LANES};
use crate::shuffle::formula::Argument;
use crate::shuffle::job::{Fill, Job};

/// With more vectors than this, a block is slow to run and few are under way at once. Its numbers come
/// round every three blocks.
const SMALL_BLOCK: usize = 24;

const FILL_RECORDS: usize = 4;

/// The records of every array, by their numbers. Those after them are what padding gives, for each byte of a word.
pub struct Records<S> {
    period: usize,
    contents: Vec<Vec<S>>,
    /// The vectors of inputs, and those of outputs that have been found right.
    given: FxHashMap<Vec<Piece>, Held>,
    right: FxHashSet<(Vec<Piece>, LaneBits, Held)>,
}

/// Lanes of an aligned vector that hold records which follow each other along one axis.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Piece {
    array: usize,
    lanes: Range<usize>,
    /// The first lane's record and its byte there, and what each further record adds to the number.
    record: usize,
    byte: usize,
    step: usize,
}

impl<S: Symbol> Records<S> {
    pub fn new(job: &Job, terms: &mut Terms) -> Records<S> {
        let conversion = &job.conversion;
        let input_bytes: usize = conversion.input_sizes().iter().sum();
        let is_prime =
            |number: &usize| (2..=number.isqrt()).all(|factor| !number.is_multiple_of(factor));
        let period = match job.is_a_stream {
            true => blocks_named(job) * conversion.block_records(),
            false => (3..=Byte::MAX_SOURCES * MAX_LANES / input_bytes).rfind(is_prime).unwrap_or(3),
        };
        let mut contents = vec![Vec::new(); job.arrays.len()];
        for record in 0..period + FILL_RECORDS {
            let names = record * input_bytes..(record + 1) * input_bytes;
            let given = match record.checked_sub(period) {
                None => names.map(S::named).collect_vec(),
                Some(first) => job
                    .fill
                    .bytes(VALUE)
                    .skip(first)
                    .take(input_bytes)
                    .map(|byte| Byte::known(byte).into())
                    .collect(),
            };
            let wanted = S::converted(conversion, &given, terms);
            let mut bytes = given.into_iter().chain(wanted);
            izip!(&mut contents, &job.arrays)
                .for_each(|(own, array)| own.extend(bytes.by_ref().take(array.record_bytes)));
        }
        Records { period, contents, given: FxHashMap::default(), right: FxHashSet::default() }
    }

    /// For when the vectors are cleared.
    pub fn forget_vectors(&mut self) {
        self.given.clear();
        self.right.clear();
    }

    fn each_lane(&self, piece: &Piece, mut visit: impl FnMut(usize, S)) {
        let contents = &self.contents[piece.array];
        let size = contents.len() / (self.period + FILL_RECORDS);
        let Piece { mut record, mut byte, step, .. } = *piece;
        for lane in piece.lanes.clone() {
            visit(lane, contents[record * size + byte]);
            byte += 1;
            if byte == size {
                byte = 0;
                record += step;
                record -= if step > 0 && record >= self.period { self.period } else { 0 };
            }
        }
    }
}

fn blocks_named(job: &Job) -> usize {
    let block = &job.conversion.whole_bytes;
    if block.inputs() + block.outputs() > SMALL_BLOCK { 3 } else { 7 }
}

/// An axis as it lies in one array.
struct Dimension {
    axis: usize,
    /// In bytes; the greatest comes first.
    step: u32,
    count: u32,
    /// Whether its stride is negative.
    runs_downwards: bool,
    /// The index at its lowest address, and what each step adds to that.
    first: i64,
    direction: i64,
}

/// An array in one call.
struct Placed {
    number: usize,
    bytes: Range<u32>,
    dimensions: Vec<Dimension>,
}

/// One call.
pub struct Reference<'a, S> {
    job: &'a Job,
    records: &'a mut Records<S>,
    sizes: Vec<i64>,
    loops: Vec<usize>,
    /// What a step of each axis adds to a record's number.
    weights: Vec<i64>,
    /// For each padded dimension: its length, and the stride of each axis.
    paddings: Vec<(i64, Vec<i64>)>,
    arrays: Vec<Placed>,
    /// Those that are arguments, each with its address.
    tables: Vec<(&'a Argument, u32)>,
    pieces: FxHashMap<(u32, bool), Vec<Piece>>,
}

impl<'a, S: Symbol> Reference<'a, S> {
    pub fn new(job: &'a Job, records: &'a mut Records<S>, arguments: &[i64]) -> Self {
        let sizes = job.axes.iter().map(|axis| axis.size.magnitude_in(arguments)).collect_vec();
        let strides = |track: usize| {
            job.axes.iter().map(|axis| axis.strides[track].magnitude_in(arguments)).collect_vec()
        };
        let paddings = job
            .padded()
            .map(|(track, one)| (one.length.magnitude_in(arguments), strides(track)))
            .collect();
        let period = records.period as i64;
        let mut weights = vec![0; sizes.len()];
        let mut weight = 1;
        for axis in (0..sizes.len()).rev() {
            if job.accessed().any(|(number, array)| array.is_input && strides(number)[axis] != 0) {
                weights[axis] = weight;
                let row = (blocks_named(job) / 2 * job.conversion.block_records()) as i64;
                weight = if job.is_a_stream { row } else { (weight * sizes[axis] % period).max(1) };
            }
        }
        let mut reference = Reference {
            job,
            records,
            loops: shared_loops(&sizes, &job.accessed().map(|own| strides(own.0)).collect_vec()),
            sizes,
            weights,
            paddings,
            arrays: Vec::new(),
            tables: job
                .arguments()
                .filter(|own| own.1.entries().is_some())
                .map(|(at, own)| (own, arguments[at] as u32))
                .collect(),
            pieces: FxHashMap::default(),
        };
        if !reference.sizes.contains(&0) {
            reference.arrays = job
                .accessed()
                .map(|(number, array)| {
                    reference.place(number, arguments[array.pointer], &strides(number))
                })
                .collect();
        }
        reference
    }

    fn place(&self, number: usize, pointer: i64, strides: &[i64]) -> Placed {
        let array = &self.job.arrays[number];
        let (mut low, mut high) = (pointer, pointer + array.record_bytes as i64);
        let mut dimensions = Vec::new();
        for (axis, &stride) in strides.iter().enumerate().filter(|own| *own.1 != 0) {
            // Padding may end a dimension before its axes do.
            let own = izip!(&self.job.paddings, &self.paddings)
                .filter(|(one, (_, weights))| one.is_input == array.is_input && weights[axis] > 0);
            let count = own
                .map(|(_, (length, weights))| (length + weights[axis] - 1) / weights[axis])
                .fold(self.sizes[axis], i64::min);
            *(if stride < 0 { &mut low } else { &mut high }) += stride * (count - 1);
            let nearest = if stride < 0 { count - 1 } else { 0 };
            let (first, direction) = match self.job.axes[axis].strides[number].is_backwards() {
                true => (self.sizes[axis] - 1 - nearest, -stride.signum()),
                false => (nearest, stride.signum()),
            };
            dimensions.push(Dimension {
                axis,
                step: stride.unsigned_abs() as u32,
                count: count as u32,
                runs_downwards: stride < 0,
                first,
                direction,
            });
        }
        dimensions.sort_by_key(|one| (one.count > 1, std::cmp::Reverse(one.step)));
        Placed { number, bytes: low as u32..high as u32, dimensions }
    }

    /// Whether the point with these `indices` lies in the padding of a side.
    fn is_padding(&self, indices: &[i64], is_input: bool) -> bool {
        izip!(self.job.padded(), &self.paddings).any(|((track, one), (length, weights))| {
            let place = |(axis, index): (usize, &i64)| match self.job.axes[axis].strides[track]
                .is_backwards()
            {
                true => (self.sizes[axis] - 1 - index) * weights[axis],
                false => index * weights[axis],
            };
            one.is_input == is_input
                && indices.iter().enumerate().map(place).sum::<i64>() >= *length
        })
    }

    /// The piece that starts at `lane` of the vector at `address`, if that byte is the array's.
    fn piece(
        &self,
        placed: &Placed,
        address: u32,
        lane: usize,
        indices: &mut [i64],
    ) -> Option<Piece> {
        let (array, period) = (&self.job.arrays[placed.number], self.records.period as i64);
        let mut rest = (address + lane as u32).checked_sub(placed.bytes.start)?;
        let (mut records, mut step) = (1, 0);
        for one in &placed.dimensions {
            let steps = if one.count > 1 { rest / one.step } else { 0 };
            if steps >= one.count {
                return None;
            }
            rest -= steps * one.step;
            indices[one.axis] = one.first + one.direction * i64::from(steps);
            if one.step as usize == array.record_bytes
                && self.paddings.iter().all(|own| own.1[one.axis] == 0)
            {
                records = (one.count - steps) as usize;
                step = (one.direction * self.weights[one.axis]).rem_euclid(period) as usize;
            }
        }
        if rest as usize >= array.record_bytes || self.is_padding(indices, array.is_input) {
            return None;
        }
        let (record, step) = match self.is_padding(indices, true) {
            true if self.job.fill == Fill::ZERO => (period, 0),
            // If elements are only copied, their bytes are the last axis.
            true => {
                records = 1;
                (period + indices[indices.len() - 1], 0)
            }
            false => (
                izip!(&*indices, &self.weights).map(|(index, weight)| index * weight).sum::<i64>()
                    % period,
                step,
            ),
        };
        let end = self.job.vector_bytes().min(lane + records * array.record_bytes - rest as usize);
        Some(Piece {
            array: placed.number,
            lanes: lane..end,
            record: record as usize,
            byte: rest as usize,
            step,
        })
    }

    fn pieces(&mut self, address: u32, is_input: bool) -> &Vec<Piece> {
        if !self.pieces.contains_key(&(address, is_input)) {
            let (len, mut indices) = (self.job.vector_bytes() as u32, vec![0; self.sizes.len()]);
            let mut pieces = Vec::new();
            for placed in
                self.arrays.iter().filter(|own| self.job.arrays[own.number].is_input == is_input)
            {
                let mut lane = placed.bytes.start.saturating_sub(address) as usize;
                while lane < len.min(placed.bytes.end.saturating_sub(address)) as usize {
                    let piece = self.piece(placed, address, lane, &mut indices);
                    lane = piece.as_ref().map_or(lane + 1, |piece| piece.lanes.end);
                    pieces.extend(piece);
                }
            }
            self.pieces.insert((address, is_input), pieces);
        }
        &self.pieces[&(address, is_input)]
    }

    /// Whether these `lanes` of `held` are right for the outputs' vector at `address`.
    pub fn is_right(
        &mut self,
        address: u32,
        lanes: LaneBits,
        held: Held,
        vectors: &mut Vectors<S>,
    ) -> bool {
        let key = (self.pieces(address, false).clone(), lanes, held);
        if self.records.right.contains(&key) {
            return true;
        }
        let (have, mut is_right) = (*vectors.lanes(held), true);
        for piece in &key.0 {
            self.records.each_lane(piece, |lane, want| {
                is_right &=
                    lanes >> lane & 1 == 0 || have[lane].may_satisfy(want, &mut vectors.terms)
            });
        }
        is_right && self.records.right.insert(key)
    }

    /// Of all the outputs.
    pub fn output_bytes(&self) -> u64 {
        let padded = || {
            izip!(&self.job.paddings, &self.paddings).filter(|own| !own.0.is_input).map(|own| own.1)
        };
        let plain = (0..self.sizes.len()).filter(|&axis| padded().all(|own| own.1[axis] == 0));
        let records: i64 =
            plain.map(|axis| self.sizes[axis]).chain(padded().map(|own| own.0)).product();
        records as u64 * self.job.written_bytes() as u64
    }

    /// The addresses of each output's lowest byte, of the far end of each loop from there, and of the far end of all.
    /// All are at the start of each padded dimension, since its end is in no first or last trip.
    pub fn corners(&self) -> impl Iterator<Item = u32> {
        let outputs = self.arrays.iter().filter(|own| !self.job.arrays[own.number].is_input);
        let is_whole = |one: &&Dimension| self.paddings.iter().all(|own| own.1[one.axis] == 0);
        outputs.flat_map(move |own| {
            let reach = |one: &Dimension| (self.loops[one.axis], one.step * (one.count - 1));
            let reaches =
                own.dimensions.iter().filter(is_whole).map(reach).into_grouping_map().sum();
            let of_all = reaches.values().sum();
            let padded = own.dimensions.iter().filter(|one| !is_whole(one) && one.runs_downwards);
            let start = own.bytes.start + padded.map(|one| reach(one).1).sum::<u32>();
            reaches.into_values().chain([0, of_all]).map(move |reach| start + reach)
        })
    }
}

/// For each axis, the outermost of the neighbours that may share its loop, since they go on from each other on every track.
fn shared_loops(sizes: &[i64], strides: &[Vec<i64>]) -> Vec<usize> {
    let mut loops = (0..sizes.len()).collect_vec();
    for (outer, inner) in sizes.iter().positions(|&size| size > 1).tuple_windows() {
        if strides.iter().all(|own| own[outer] == own[inner] * sizes[inner]) {
            loops[inner] = loops[outer];
        }
    }
    loops
}

impl<S: Symbol> Arrays<S> for Reference<'_, S> {
    fn given(&mut self, address: u32, vectors: &mut Vectors<S>) -> Option<Held> {
        self.pieces(address, true).first()?;
        let pieces = &self.pieces[&(address, true)];
        if let Some(&known) = self.records.given.get(pieces) {
            return Some(known);
        }
        let mut lanes = *S::GARBAGE;
        pieces
            .iter()
            .for_each(|piece| self.records.each_lane(piece, |lane, byte| lanes[lane] = byte));
        Some(*self.records.given.entry(pieces.clone()).or_insert(vectors.hold(lanes)))
    }

    fn of_a_table(&self, address: u32) -> Option<Lanes<S>> {
        let len = self.job.vector_bytes() as u32;
        let meets = |(own, start): &&(&Argument, u32)| {
            (start / len * len..start + own.bytes() as u32).contains(&address)
        };
        let (table, start) = self.tables.iter().find(meets)?;
        let byte = |lane: usize| {
            let at = (address + lane as u32).checked_sub(*start)? as usize;
            (lane < len as usize && at < table.bytes()).then(|| S::argument(table.start + at))
        };
        Some(std::array::from_fn(|lane| byte(lane).unwrap_or(S::GARBAGE[0])))
    }

    fn argument(&self, place: usize) -> Option<usize> {
        self.job
            .arguments()
            .find(|(at, own)| *at == place && own.entries().is_none())
            .map(|(_, own)| own.start)
    }

    fn writable(&mut self, address: u32) -> Option<LaneBits> {
        let job = self.job;
        let bits = |piece: &Piece| {
            let (array, lanes) = (&job.arrays[piece.array], piece.lanes.clone());
            let all = LaneBits::MAX >> (LaneBits::BITS as usize - lanes.len()) << lanes.start;
            let of_a_gap = |gap: &usize| {
                lanes
                    .clone()
                    .skip((gap + array.record_bytes - piece.byte) % array.record_bytes)
                    .step_by(array.record_bytes)
            };
            array.gaps.iter().flat_map(of_a_gap).fold(all, |all, lane| all & !(1 << lane))
        };
        self.pieces(address, false).iter().map(bits).reduce(|all, own| all | own)
    }
}
