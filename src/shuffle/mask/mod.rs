//! What is wanted: a mask, its sizes, and the reference permuter.

mod algebra;
mod layout;

use std::fmt;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::error::{Result, invalid};
use crate::shuffle::bytes::{self, Byte, Vector};
pub use layout::Layout;

/// The most input vectors, and the most output vectors, of one mask.
pub const MAX_VECTORS: usize = Byte::MAX_SOURCES;

/// What one element of the output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lane {
    /// The element with this index in the concatenated inputs.
    Index(usize),
    /// Zero.
    Zero,
    /// Anything: the caller does not care.
    Any,
    /// A constant, as the element's bits. A [`Mask`] keeps `Fill(0)` as [`Zero`](Self::Zero).
    Fill(u64),
}

impl Lane {
    /// Symbolic vectors as one list of byte lanes.
    pub(crate) fn of_bytes(vectors: &[Vector], len: usize) -> Vec<Lane> {
        let lane = |&byte: &Byte| match byte.origin() {
            Some((source, from)) => Lane::Index(source * len + from),
            None if byte == Byte::ZERO => Lane::Zero,
            None => byte.value().map_or(Lane::Any, |value| Lane::Fill(value.into())),
        };
        vectors.iter().flat_map(|vector| &vector[..len]).map(lane).collect()
    }
}

impl From<usize> for Lane {
    fn from(index: usize) -> Self {
        Lane::Index(index)
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Lane::Index(index) => write!(f, "{index}"),
            Lane::Zero => f.write_str("z"),
            Lane::Any => f.write_str("u"),
            Lane::Fill(bits) => write!(f, "fill({bits})"),
        }
    }
}

/// A constant shuffle from 1 to 256 input vectors to 1 to 256 output vectors.
///
/// It displays as a list that [`Mask::parse`] reads back.
///
/// ```
/// use hvx_shuffle::{Lane, Layout, Mask};
///
/// let lanes = [Lane::Index(64), Lane::Zero, Lane::Index(0)];
/// let mask = Mask::new(lanes, Layout::new().element_bytes(2))?;
/// assert_eq!((mask.inputs(), mask.outputs()), (2, 1));
/// assert_eq!(mask.to_string(), "64,z,0");
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mask {
    vector_bytes: usize,
    element_bytes: usize,
    inputs: usize,
    /// Packed, since a batch holds many masks: an index, [`ZERO`], [`ANY`], or [`FIRST_FILL`] plus a
    /// place in `fills`.
    lanes: Vec<u16>,
    fills: Vec<u64>,
}

const FIRST_FILL: u16 = 1 << 15;
const ZERO: u16 = u16::MAX - 1;
const ANY: u16 = u16::MAX;

impl Mask {
    /// With further inputs, which it does not read.
    pub(crate) fn with_inputs(&self, inputs: usize) -> Mask {
        Mask { inputs, ..self.clone() }
    }

    /// A mask with one lane for each output element. If it ends inside a vector, the rest of that
    /// vector is don't-care.
    ///
    /// # Errors
    /// If a size is not allowed, there are no lanes or too many, an index is past the inputs,
    /// or a fill does not fit an element.
    pub fn new(lanes: impl IntoIterator<Item = impl Into<Lane>>, layout: Layout) -> Result<Mask> {
        layout.validate()?;
        let (per_vector, most) = (layout.lanes_per_vector(), layout.max_lanes());
        let lanes = lanes.into_iter();
        let (mut packed, mut greatest, indices) =
            (Vec::with_capacity(most.min(lanes.size_hint().0)), 0, layout.indices());
        let mut fills = IndexSet::<u64, FxBuildHasher>::default();
        for (at, lane) in lanes.enumerate() {
            packed.push(match lane.into() {
                _ if at == most => invalid!("{}", layout.too_many_lanes()),
                Lane::Index(index)
                    if layout.zero_index.is_some_and(|zero| usize::try_from(zero) == Ok(index)) =>
                {
                    ZERO
                }
                Lane::Index(index) if index >= indices => {
                    invalid!("{}", layout.out_of_range(at, index))
                }
                Lane::Index(index) => {
                    greatest = greatest.max(index);
                    index as u16
                }
                Lane::Zero | Lane::Fill(0) => ZERO,
                Lane::Fill(bits) if bits > layout.element_mask() => {
                    invalid!("{}", layout.unfit_fill(at, bits))
                }
                Lane::Fill(bits) => FIRST_FILL + fills.insert_full(bits).0 as u16,
                Lane::Any => ANY,
            });
        }
        if packed.is_empty() {
            invalid!("the mask is empty; it needs at least one lane");
        }
        Ok(Mask {
            vector_bytes: layout.vector_bytes,
            element_bytes: layout.element_bytes.unwrap_or(1),
            inputs: layout.inputs.unwrap_or(greatest / per_vector + 1),
            lanes: packed,
            fills: fills.into_iter().collect(),
        })
    }

    /// A mask from indices as LLVM has them, in which -1 is a don't-care.
    ///
    /// ```
    /// use hvx_shuffle::{Layout, Mask};
    ///
    /// assert_eq!(Mask::from_indices([5, -1, -2], Layout::new().zero_index(-2))?.to_string(), "5,u,z");
    /// assert!(Mask::from_indices([5, -1, -2], Layout::new()).is_err());
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// For any other negative index that does not [stand for zero](Layout::zero_index), and as for
    /// [`new`](Self::new).
    pub fn from_indices(
        indices: impl IntoIterator<Item = impl Into<i64>>,
        layout: Layout,
    ) -> Result<Mask> {
        let lanes =
            indices.into_iter().enumerate().map(|(at, index)| layout.lane(at, index.into()));
        lanes.process_results(|lanes| Mask::new(lanes, layout))?
    }

    /// Bytes in a vector: 128 or 64.
    pub fn vector_bytes(&self) -> usize {
        self.vector_bytes
    }

    /// Bytes in an element: 1, 2, 4 or 8.
    pub fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    /// The number of input vectors.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of output vectors.
    pub fn outputs(&self) -> usize {
        (self.lanes.len() * self.element_bytes).div_ceil(self.vector_bytes)
    }

    /// The lanes as they were given, without padding.
    pub fn lanes(&self) -> impl ExactSizeIterator<Item = Lane> + '_ {
        self.lanes.iter().map(|&lane| self.unpack(lane))
    }

    fn unpack(&self, lane: u16) -> Lane {
        match lane {
            ..FIRST_FILL => Lane::Index(lane.into()),
            ZERO => Lane::Zero,
            ANY => Lane::Any,
            _ => Lane::Fill(self.fills[usize::from(lane - FIRST_FILL)]),
        }
    }

    /// The reference permuter: each output byte for these input bytes, or `None` for a don't-care.
    ///
    /// # Errors
    /// If `input` is not exactly [`inputs`](Self::inputs) vectors long.
    pub fn permute(&self, input: &[u8]) -> Result<Vec<Option<u8>>> {
        self.validate_input(input)?;
        let size = self.element_bytes;
        let mut output = vec![None; self.outputs() * self.vector_bytes];
        for (lane, element) in self.lanes().zip(output.chunks_mut(size)) {
            for (offset, byte) in element.iter_mut().enumerate() {
                *byte = match lane {
                    Lane::Index(index) => Some(input[index * size + offset]),
                    Lane::Zero => Some(0),
                    Lane::Fill(bits) => Some(bits.to_le_bytes()[offset]),
                    Lane::Any => None,
                };
            }
        }
        Ok(output)
    }

    pub(crate) fn validate_input(&self, input: &[u8]) -> Result<()> {
        let expected = self.inputs * self.vector_bytes;
        if input.len() != expected {
            invalid!("the input has {} bytes; the mask takes {expected}", input.len());
        }
        Ok(())
    }

    /// The bytes wanted in each output vector.
    pub(crate) fn wants(&self) -> Vec<Vector> {
        let (len, size) = (self.vector_bytes, self.element_bytes);
        let (len_bits, size_bits) = (len.ilog2(), size.ilog2());
        let want = |lanes: &[u16]| {
            bytes::vector(lanes.len() * size, |at| match self.unpack(lanes[at >> size_bits]) {
                Lane::Index(index) => {
                    let byte = index * size + (at & (size - 1));
                    Byte::of(byte >> len_bits, byte & (len - 1))
                }
                Lane::Zero => Byte::ZERO,
                Lane::Fill(bits) => Byte::known(bits.to_le_bytes()[at & (size - 1)]),
                Lane::Any => Byte::ANY,
            })
        };
        self.lanes.chunks(len / size).map(want).collect()
    }
}

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.lanes().format(","))
    }
}
