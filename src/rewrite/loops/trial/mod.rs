//! Tries a lifted nest before it is used. On a few calls that pass its tests, the nest's own instructions must
//! store just what the job says, and leave the same values behind.

mod interpreter;
mod sample;

use fastrand::Rng;
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::nest::Nest;
use crate::readers::ir::{Scalars, Word};
use crate::shuffle::job::Job;
use interpreter::Interpreter;
use sample::Sample;

const CALLS: usize = 3;

/// Any byte that has not been written is random, and often at an end of some range.
#[derive(Clone)]
pub struct Memory {
    seed: u64,
    written: FxHashMap<u32, u8>,
}

impl Memory {
    fn new(seed: u64) -> Memory {
        Memory { seed, written: FxHashMap::default() }
    }

    fn read(&self, address: u32, bytes: usize) -> Vec<u8> {
        let byte = |address: u32| {
            let mut random = Rng::with_seed(self.seed ^ u64::from(address));
            let drawn =
                [0, 255, 127, 128].get(random.usize(..10)).copied().unwrap_or(random.u8(..));
            self.written.get(&address).copied().unwrap_or(drawn)
        };
        (0..bytes as u32).map(|at| byte(address.wrapping_add(at))).collect()
    }

    fn word(&self, address: u32, bits: usize) -> Word {
        Word::new(
            self.read(address, bits / 8)
                .into_iter()
                .rev()
                .fold(0, |all, byte| all << 8 | i128::from(byte)),
            bits,
        )
    }

    fn write(&mut self, address: u32, bytes: &[u8]) {
        self.written.extend(izip!(0.., bytes).map(|(at, &byte)| (address.wrapping_add(at), byte)));
    }
}

/// False if no call is found that passes the tests. The error says how the job differs from the nest.
pub fn run(nest: &Nest, scalars: &Scalars) -> Result<bool, String> {
    let samples =
        sample::samples(nest, |local| scalars.all[local].is_a_pointer()).take(CALLS).collect_vec();
    let is_found = !samples.is_empty();
    samples.into_iter().try_for_each(|sample| compare(nest, scalars, sample))?;
    Ok(is_found)
}

fn compare(nest: &Nest, scalars: &Scalars, mut sample: Sample) -> Result<(), String> {
    let mut own = Interpreter {
        scalars,
        known: sample.outside.clone(),
        memory: sample.memory.clone(),
        stored: Vec::new(),
    };
    let has_ended = own.run(nest.root, nest.entry.from, nest.innermost_latches());
    if has_ended && nest.results.iter().any(|&(local, value)| own.get(local) != sample.get(value)) {
        return Err("it leaves another value behind".into());
    }
    let arguments =
        nest.arguments.iter().map(|&id| sample.get(id).number(true) as i64).collect_vec();
    let mut reference = Reference::new(&nest.job, arguments, &sample.memory);
    let stored = own.stored.into_iter().unique().collect_vec();
    if has_ended && stored.len() as i64 != reference.output_bytes() {
        return Err("it stores another number of bytes".into());
    }
    match stored
        .into_iter()
        .find(|&address| reference.byte(address) != Some(own.memory.read(address, 1)[0]))
    {
        Some(_) => Err("it stores another byte".into()),
        None => Ok(()),
    }
}

/// What a call of a job stores.
struct Reference<'a> {
    job: &'a Job,
    arguments: Vec<i64>,
    memory: &'a Memory,
    sizes: Vec<i64>,
    argument_bytes: Vec<u8>,
    /// The output records of the points so far.
    records: FxHashMap<Vec<i64>, Vec<u8>>,
}

impl<'a> Reference<'a> {
    fn new(job: &'a Job, arguments: Vec<i64>, memory: &'a Memory) -> Self {
        let mut argument_bytes = Vec::new();
        for (parameter, own) in job.arguments() {
            let given = arguments[parameter] as u32;
            argument_bytes.resize(own.start, 0);
            argument_bytes.extend(
                own.entries()
                    .map_or(given.to_le_bytes().into(), |_| memory.read(given, own.bytes())),
            );
        }
        let sizes = job.axes.iter().map(|axis| axis.size.magnitude_in(&arguments)).collect();
        Reference { job, arguments, memory, sizes, argument_bytes, records: FxHashMap::default() }
    }

    fn output_bytes(&self) -> i64 {
        self.sizes.iter().product::<i64>() * self.job.written_bytes() as i64
    }

    fn address(&self, array: usize, point: &[i64]) -> u32 {
        let offsets = izip!(&self.job.axes, point, &self.sizes).map(|(axis, &index, size)| {
            let stride = &axis.strides[array];
            stride.magnitude_in(&self.arguments).wrapping_mul(if stride.is_backwards() {
                size - 1 - index
            } else {
                index
            })
        });
        offsets.fold(self.arguments[self.job.arrays[array].pointer], i64::wrapping_add) as u32
    }

    /// The point at which an output has `address`, and which byte of its record that is.
    fn locate(&self, array: usize, address: u32) -> Option<(Vec<i64>, usize)> {
        let strides = self
            .job
            .axes
            .iter()
            .map(|axis| axis.strides[array].magnitude_in(&self.arguments))
            .collect_vec();
        let mut point = izip!(&strides, &self.sizes)
            .map(|(&stride, size)| if stride < 0 { size - 1 } else { 0 })
            .collect_vec();
        let mut rest = i64::from(address.wrapping_sub(self.address(array, &point)));
        for axis in (0..point.len())
            .filter(|&axis| strides[axis] != 0)
            .sorted_by_key(|&axis| -strides[axis].abs())
        {
            let steps = (rest / strides[axis].abs()).min(self.sizes[axis] - 1);
            (point[axis], rest) =
                (point[axis] + steps * strides[axis].signum(), rest - steps * strides[axis].abs());
        }
        let own = &self.job.arrays[array];
        (rest < own.record_bytes as i64 && !own.gaps.contains(&(rest as usize)))
            .then_some((point, rest as usize))
    }

    /// `None` if it stores none there.
    fn byte(&mut self, address: u32) -> Option<u8> {
        let (arrays, inputs) = (&self.job.arrays, self.job.conversion.input_sizes().len());
        let (output, (point, byte)) =
            (inputs..arrays.len()).find_map(|array| Some((array, self.locate(array, address)?)))?;
        if !self.records.contains_key(&point) {
            let given = (0..inputs).flat_map(|array| {
                self.memory.read(self.address(array, &point), arrays[array].record_bytes)
            });
            self.records.insert(
                point.clone(),
                self.job.conversion.applied(&given.collect_vec(), &self.argument_bytes),
            );
        }
        Some(
            self.records[&point]
                [arrays[inputs..output].iter().map(|own| own.record_bytes).sum::<usize>() + byte],
        )
    }
}
