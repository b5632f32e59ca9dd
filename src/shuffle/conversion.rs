//! What one record of each output array holds, and so what a block of them wants.

use std::fmt;

use itertools::Itertools;

use crate::error::{Result, invalid};
use crate::shuffle::bits::{self, ANY_OCTETS, Application, Bit, Gates, Octet, Octets};
use crate::shuffle::bytes::{Byte, MAX_LANES};
use crate::shuffle::mask::{Lane, Layout, MAX_VECTORS, Mask};

/// A change of layout between arrays of records, such as `r g b -> b g r 255`.
///
/// ```
/// use hvx_shuffle::{Conversion, Layout};
///
/// let split = Conversion::parse("left:16 right:16 -> left, right", Layout::new())?;
/// assert_eq!((split.input_sizes(), split.output_sizes()), (&[4][..], &[2, 2][..]));
/// assert_eq!((split.block_records(), split.block().map(|mask| mask.inputs())), (64, Some(2)));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    description: String,
    pub(crate) vector_bytes: usize,
    input_sizes: Vec<usize>,
    output_sizes: Vec<usize>,
    /// The bytes of the output records, end to end. Their bits name those of the input records, likewise.
    pub(crate) octets: Vec<Octet>,
    /// They may name the results of these too.
    pub(crate) applications: Vec<Application>,
    /// The named fields of the input records.
    pub(crate) fields: Vec<NamedField>,
    /// The bytes of a block that are moved whole. Those that are made of bits are don't-cares in it.
    pub(crate) whole_bytes: Mask,
    has_bit_fields: bool,
}

/// One repetition of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedField {
    /// As it was written.
    pub name: String,
    /// From zero.
    pub repetition: usize,
    /// They are numbered as in the records of their side together, and the lowest comes first.
    pub bits: Vec<usize>,
    /// In the order of the outputs.
    pub uses: Vec<FieldUse>,
}

/// A field of the outputs that is made from a named one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldUse {
    /// As it was written, unless it is a plain copy.
    pub function: Option<String>,
    /// Those of its value.
    pub bits: Vec<usize>,
    /// Those above them that hold its sign.
    pub sign_bits: Vec<usize>,
}

/// The bits wanted in each output vector of a block, and the applications whose results they name.
#[derive(Clone)]
pub(crate) struct Block {
    pub wants: Vec<Octets>,
    pub applications: Vec<Application>,
}

impl Conversion {
    pub(crate) fn new(
        description: String,
        fields: Vec<NamedField>,
        input_sizes: Vec<usize>,
        (outputs, applications): (Vec<Vec<Octet>>, Vec<Application>),
        vector_bytes: usize,
    ) -> Result<Conversion> {
        let output_sizes = outputs.iter().map(Vec::len).collect_vec();
        let records = block_records(input_sizes.iter().chain(&output_sizes).copied(), vector_bytes);
        let vectors = |sizes: &[usize]| sizes.iter().sum::<usize>() * records / vector_bytes;
        let inputs = vectors(&input_sizes);
        for (vectors, side) in [(inputs, "input"), (vectors(&output_sizes), "output")] {
            if vectors > MAX_VECTORS {
                invalid!(
                    "a block is {records} records, the fewest that fill whole vectors in every array, and has \
                     {vectors} {side} vectors; the limit is {MAX_VECTORS}"
                );
            }
        }
        let record = (outputs.iter().map(Vec::as_slice), &applications[..]);
        let Block { wants, .. } = block(record, &input_sizes, records, vector_bytes);
        let whole = |want: &Octets| want.map(|octet| octet.as_byte().unwrap_or(Byte::ANY));
        let lanes = Lane::of_bytes(&wants.iter().map(whole).collect_vec(), vector_bytes);
        Ok(Conversion {
            description,
            vector_bytes,
            input_sizes,
            output_sizes,
            octets: outputs.concat(),
            applications,
            fields,
            whole_bytes: Mask::new(lanes, Layout::new().vector_bytes(vector_bytes).inputs(inputs))?,
            has_bit_fields: wants.iter().any(|want| bits::as_bytes(want).is_none()),
        })
    }

    /// The bytes in a record of each input array.
    pub fn input_sizes(&self) -> &[usize] {
        &self.input_sizes
    }

    /// The bytes in a record of each output array.
    pub fn output_sizes(&self) -> &[usize] {
        &self.output_sizes
    }

    /// The fewest records that fill whole vectors in every array.
    pub fn block_records(&self) -> usize {
        block_records(self.sizes(), self.vector_bytes)
    }

    /// The mask for one block, if only whole bytes move. Its inputs are the vectors of each input
    /// array in turn, and so are its outputs. [`select_block`](crate::select_block) takes any conversion.
    pub fn block(&self) -> Option<&Mask> {
        (!self.has_bit_fields).then_some(&self.whole_bytes)
    }

    pub(crate) fn block_of_bits(&self) -> Block {
        let record = (self.output_records(), &self.applications[..]);
        block(record, &self.input_sizes, self.block_records(), self.vector_bytes)
    }

    /// A block in two stages: to arrays whose records have these bytes of the input records, and from
    /// those to the outputs. `None` if some array would not fill whole vectors.
    pub(crate) fn through(&self, arrays: &[Vec<usize>]) -> Option<[Block; 2]> {
        let (records, len) = (self.block_records(), self.vector_bytes);
        let sizes = arrays.iter().map(Vec::len).collect_vec();
        sizes.iter().all(|size| (size * records).is_multiple_of(len)).then_some(())?;
        let between = arrays.iter().map(|bytes| bytes.iter().copied().map(Octet::of).collect_vec());
        let between = between.collect_vec();
        let mut places = vec![0; self.input_sizes.iter().sum()];
        arrays.iter().flatten().enumerate().for_each(|(place, &byte)| places[byte] = place);
        let moved = |octet: &Octet| octet.relocated(|bit| Bit::of(8 * places[bit / 8] + bit % 8));
        let outputs = self.output_records().map(|octets| octets.iter().map(moved).collect_vec());
        let stage = |outputs: &[Vec<Octet>], inputs: &[usize]| {
            block((outputs.iter().map(Vec::as_slice), &[]), inputs, records, len)
        };
        Some([stage(&between, &self.input_sizes), stage(&outputs.collect_vec(), &sizes)])
    }

    /// `x -> x`, of one byte.
    pub(crate) fn copy(vector_bytes: usize) -> Conversion {
        let outputs = (vec![vec![Octet::of(0)]], Vec::new());
        Conversion::new("x -> x".into(), Vec::new(), vec![1], outputs, vector_bytes)
            .expect("its block is one vector")
    }

    /// Whether its one output is its one input.
    pub(crate) fn is_a_copy(&self) -> bool {
        self.input_sizes.len() == 1
            && self.input_sizes == self.output_sizes
            && self.octets.iter().enumerate().all(|(at, &octet)| octet == Octet::of(at))
    }

    /// The output records, end to end, given the input records likewise.
    pub(crate) fn converted(&self, input: &[Octet], gates: &mut Gates) -> Vec<Octet> {
        let held = bits::evaluated(&self.applications, |bit| input[bit / 8].0[bit % 8], gates);
        self.octets.iter().map(|octet| octet.relocated(&held)).collect()
    }

    /// The same on numbers. A bit that does not matter is zero.
    pub(crate) fn apply_to_record(&self, input: &[u8]) -> Vec<u8> {
        let octets = self.converted(
            &input.iter().copied().map(Octet::known).collect_vec(),
            &mut Gates::default(),
        );
        let byte = |octet: Octet| {
            octet.0.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1u8 << place).sum()
        };
        octets.into_iter().map(byte).collect()
    }

    /// Of every array, inputs first.
    pub(crate) fn sizes(&self) -> impl Iterator<Item = usize> + Clone {
        self.input_sizes.iter().chain(&self.output_sizes).copied()
    }

    /// The vectors that each array has in a block.
    pub(crate) fn vectors(&self) -> Vec<usize> {
        let records = self.block_records();
        self.sizes().map(|size| size * records / self.vector_bytes).collect()
    }

    /// Whether any output takes a byte of this input array.
    pub(crate) fn reads(&self, array: usize) -> bool {
        let start: usize = self.input_sizes[..array].iter().sum();
        let own = start..start + self.input_sizes[array];
        let arguments = self.applications.iter().flat_map(|application| &application.argument);
        let used = self.octets.iter().flat_map(|octet| &octet.0).chain(arguments);
        used.filter_map(|bit| bit.upright().origin()).any(|bit| own.contains(&(bit / 8)))
    }

    pub(crate) fn output_records(&self) -> impl Iterator<Item = &[Octet]> {
        let mut rest = &self.octets[..];
        self.output_sizes.iter().filter_map(move |&size| rest.split_off(..size))
    }
}

fn block<'a>(
    (outputs, applications): (impl Iterator<Item = &'a [Octet]>, &[Application]),
    input_sizes: &[usize],
    records: usize,
    len: usize,
) -> Block {
    // For each byte of the input records: where it is in a block's first record, and its array's size.
    let mut places = Vec::new();
    for &size in input_sizes {
        let start = places.len() * records;
        places.extend((0..size).map(|at| (start + at, size)));
    }
    let in_block = |record: usize, bit: usize| match Application::of_result(bit) {
        Some((number, place)) => Application::result(record * applications.len() + number, place),
        None => {
            let byte = places[bit / 8].0 + record * places[bit / 8].1;
            Bit::of(8 * (byte / len * MAX_LANES + byte % len) + bit % 8)
        }
    };
    let octets = outputs.flat_map(|octets| (0..records).cartesian_product(octets));
    let octets = octets.map(|(record, octet)| octet.relocated(|bit| in_block(record, bit)));
    let applications = (0..records).cartesian_product(applications);
    let applications = applications.map(|(record, one)| one.relocated(|bit| in_block(record, bit)));
    let vector = |lanes: &[Octet]| {
        let mut want = ANY_OCTETS;
        want[..len].copy_from_slice(lanes);
        want
    };
    let wants = octets.collect_vec().chunks(len).map(vector).collect();
    Block { wants, applications: applications.collect() }
}

/// It is a power of two.
fn block_records(sizes: impl Iterator<Item = usize>, vector_bytes: usize) -> usize {
    sizes
        .map(|size| vector_bytes >> size.trailing_zeros().min(vector_bytes.ilog2()))
        .max()
        .unwrap_or(1)
}

/// One record in and one out, which are the mask's whole input vectors and its whole output vectors.
impl From<&Mask> for Conversion {
    fn from(mask: &Mask) -> Conversion {
        let (len, inputs, outputs) = (mask.vector_bytes(), mask.inputs(), mask.outputs());
        let octet = |&byte: &Byte| {
            byte.origin().map_or(byte.into(), |(source, lane)| Octet::of(source * len + lane))
        };
        Conversion {
            description: format!("a mask of {inputs} -> {outputs} vectors for each record"),
            vector_bytes: len,
            input_sizes: vec![inputs * len],
            output_sizes: vec![outputs * len],
            octets: mask.wants().iter().flat_map(|want| &want[..len]).map(octet).collect(),
            applications: Vec::new(),
            fields: Vec::new(),
            whole_bytes: mask.clone(),
            has_bit_fields: false,
        }
    }
}

/// As it was written, in plain spelling; or a description, if it was made from a mask.
impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
