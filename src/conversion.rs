//! What one record of each output array holds, and the mask for a block of them.

use std::fmt;

use itertools::Itertools;

use crate::error::{Result, invalid};
use crate::mask::{Lane, Layout, MAX_VECTORS, Mask};

/// A change of layout between arrays of records, such as `r g b -> b g r 255`.
///
/// ```
/// use hvx_shuffle::{Conversion, Layout};
///
/// let split = Conversion::parse("left:16 right:16 -> left, right", Layout::new())?;
/// assert_eq!((split.input_sizes(), split.output_sizes()), (&[4][..], &[2, 2][..]));
/// assert_eq!((split.block_records(), split.block().inputs()), (64, 2));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    description: String,
    pub(crate) vector_bytes: usize,
    input_sizes: Vec<usize>,
    output_sizes: Vec<usize>,
    /// The bytes of the output records, end to end. An index is into the input records, likewise.
    lanes: Vec<Lane>,
    block: Mask,
}

impl Conversion {
    pub(crate) fn new(
        description: String,
        input_sizes: Vec<usize>,
        outputs: Vec<Vec<Lane>>,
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
        // For each byte of the input records: where it is in a block's first record, and its array's size.
        let mut places = Vec::new();
        for &size in &input_sizes {
            let start = places.len() * records;
            places.extend((0..size).map(|at| (start + at, size)));
        }
        let in_block = |(record, &lane): (usize, &Lane)| match lane {
            Lane::Index(index) => Lane::Index(places[index].0 + record * places[index].1),
            other => other,
        };
        let lanes =
            outputs.iter().flat_map(|lanes| (0..records).cartesian_product(lanes)).map(in_block);
        let block = Mask::new(lanes, Layout::new().vector_bytes(vector_bytes).inputs(inputs))?;
        Ok(Conversion {
            description,
            vector_bytes,
            input_sizes,
            output_sizes,
            lanes: outputs.concat(),
            block,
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

    /// The mask for one block. Its inputs are the vectors of each input array in turn, and so are
    /// its outputs.
    pub fn block(&self) -> &Mask {
        &self.block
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
        self.lanes.iter().any(|lane| matches!(lane, Lane::Index(index) if own.contains(index)))
    }

    pub(crate) fn output_records(&self) -> impl Iterator<Item = &[Lane]> {
        let mut rest = &self.lanes[..];
        self.output_sizes.iter().filter_map(move |&size| rest.split_off(..size))
    }

    pub(crate) fn works_in_place(&self) -> bool {
        self.input_sizes.len() == 1 && self.input_sizes == self.output_sizes
    }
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
        Conversion {
            description: format!("a mask of {inputs} -> {outputs} vectors for each record"),
            vector_bytes: len,
            input_sizes: vec![inputs * len],
            output_sizes: vec![outputs * len],
            lanes: Lane::of_bytes(&mask.wants(), len),
            block: mask.clone(),
        }
    }
}

/// As it was written, in plain spelling; or a description, if it was made from a mask.
impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
