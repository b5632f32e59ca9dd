//! Patterns such as `h w -> w -h`, and the reference that says where each element comes from.

use std::fmt;

use itertools::{Itertools, izip};

use crate::error::{Result, invalid, quoted};

/// The numbers of the two sides.
pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Axis {
    pub name: String,
    /// `None` if it is an argument.
    pub size: Option<usize>,
    /// The values of that argument which get code of their own.
    pub likely: Vec<usize>,
    pub is_reversed: bool,
}

/// The numbers of its axes, outermost first.
pub type Dimension = Vec<usize>;

/// A change of a tensor's layout, in the notation of einops: `n p c -> n c p, c=3`.
///
/// ```
/// use hvx_shuffle::{Layout, Pattern};
///
/// let turn = Pattern::parse("h w -> w -h", Layout::new())?;
/// assert_eq!(turn.arguments().collect::<Vec<_>>(), ["h", "w"]);
/// assert_eq!(turn.apply(&[1, 2, 3, 4, 5, 6], &[2, 3])?, [4, 1, 5, 2, 6, 3]);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// Those of the left side, in its order; then those that repeat.
    pub(crate) axes: Vec<Axis>,
    pub(crate) sides: [Vec<Dimension>; 2],
    pub(crate) element_bytes: usize,
    pub(crate) vector_bytes: usize,
    pub(crate) is_padded: bool,
}

/// A dimension whose true length is an argument, and need not be a multiple of its fixed axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ragged {
    pub side: usize,
    pub dimension: usize,
    /// Its one axis without a size, and the product of the others.
    pub axis: usize,
    pub group: usize,
}

impl Pattern {
    /// The most bytes that the fixed axes of a side may span.
    pub(crate) const MOST_BYTES: usize = 1 << 30;

    /// The same with padding. Where a bracket holds fixed axes and one without a size, the argument
    /// for that one is the bracket's true length. Past it an input reads as zero, and an output is
    /// not written.
    ///
    /// # Errors
    /// If an axis stands in such a bracket on both sides, or none does.
    pub fn padded(self) -> Result<Pattern> {
        let padded = Pattern { is_padded: true, ..self };
        if let Some(twice) = padded.ragged().duplicates_by(|ragged| ragged.axis).next() {
            invalid!(
                "padding is ambiguous: the axis {} shares a bracket with fixed axes on both sides",
                quoted(&padded.axes[twice.axis].name)
            );
        }
        if padded.ragged().next().is_none() {
            invalid!(
                "nothing can be padded: that needs a bracket of fixed axes and one without a size, as in `(m n) k -> m k n, n=32`"
            );
        }
        Ok(padded)
    }

    /// Bytes in an element.
    pub fn element_bytes(&self) -> usize {
        self.element_bytes
    }

    /// Whether it is [padded](Self::padded).
    pub fn is_padded(&self) -> bool {
        self.is_padded
    }

    /// The names of the axes whose sizes are arguments, in their order.
    pub fn arguments(&self) -> impl Iterator<Item = &str> {
        self.argument_axes().map(|axis| self.axes[axis].name.as_str())
    }

    /// The reference: the dense output for a dense `input`, given the [arguments](Self::arguments).
    ///
    /// # Errors
    /// If there are too few or too many arguments, or `input` has another length than they give.
    pub fn apply(&self, input: &[u8], arguments: &[usize]) -> Result<Vec<u8>> {
        let (wanted, given) = (self.arguments().count(), arguments.len());
        if given != wanted {
            invalid!("the pattern takes {wanted} sizes, not {given}");
        }
        let shape = Shape::new(self, arguments);
        let [from, to] = [INPUT, OUTPUT].map(|side| shape.bytes(side));
        if from != input.len() {
            invalid!("these sizes need an input of {from} bytes, not {}", input.len());
        }
        if to > Pattern::MOST_BYTES.max(from) {
            invalid!("an output of {to} bytes is past the limit of {}", Pattern::MOST_BYTES);
        }
        if to == 0 {
            return Ok(Vec::new());
        }
        let tensors = [INPUT, OUTPUT].map(|side| shape.tensor(side, |_, dense| dense as isize));
        let byte = |at| shape.source(&tensors, at as isize).flatten();
        Ok((0..to).map(|at| byte(at).map_or(0, |at| input[at as usize])).collect())
    }

    pub(crate) fn argument_axes(&self) -> impl Iterator<Item = usize> {
        self.axes.iter().positions(|axis| axis.size.is_none())
    }

    pub(crate) fn ragged(&self) -> impl Iterator<Item = Ragged> {
        let dimensions = |side: usize| (0..self.sides[side].len()).map(move |at| (side, at));
        let all = [INPUT, OUTPUT].into_iter().flat_map(dimensions);
        all.filter(|_| self.is_padded).filter_map(|(side, dimension)| {
            let axes = self.sides[side][dimension].iter().copied();
            let free = axes.clone().filter(|&axis| self.axes[axis].size.is_none());
            let (axis, group) =
                (free.exactly_one().ok()?, axes.filter_map(|axis| self.axes[axis].size).product());
            (group > 1).then_some(Ragged { side, dimension, axis, group })
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = [INPUT, OUTPUT].map(|side| {
            let name = |&axis: &usize| {
                let Axis { name, is_reversed, .. } = &self.axes[axis];
                format!("{}{name}", if *is_reversed && side == OUTPUT { "-" } else { "" })
            };
            let dimension = |axes: &Dimension| match &axes[..] {
                [only] => name(only),
                _ => format!("({})", axes.iter().map(name).format(" ")),
            };
            self.sides[side].iter().map(dimension).join(" ")
        });
        write!(out, "{left} -> {right}")?;
        for Axis { name, size, likely, .. } in &self.axes {
            match size {
                Some(size) if !name.starts_with(|c: char| c.is_ascii_digit()) => {
                    write!(out, ", {name}={size}")?
                }
                None if !likely.is_empty() => {
                    write!(out, ", {name}={}|any", likely.iter().format("|"))?
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// A pattern with all its sizes.
pub struct Shape<'a> {
    pattern: &'a Pattern,
    sizes: Vec<usize>,
    /// Of each dimension.
    pub lengths: [Vec<usize>; 2],
}

/// The stride of each dimension, in bytes. Each spans all of the next.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub strides: Vec<isize>,
    /// From element 0, to the lowest byte and to just past the highest.
    pub span: std::ops::Range<isize>,
}

impl<'a> Shape<'a> {
    pub fn new(pattern: &'a Pattern, arguments: &[usize]) -> Shape<'a> {
        let mut arguments = arguments.iter().copied();
        let size = |axis: &Axis| axis.size.or_else(|| arguments.next()).unwrap_or(0);
        let given = pattern.axes.iter().map(size).collect_vec();
        let mut sizes = given.clone();
        pattern.ragged().for_each(|one| sizes[one.axis] = given[one.axis].div_ceil(one.group));
        let length = |axes: &Dimension| product(axes.iter().map(|&axis| sizes[axis]));
        let mut lengths =
            pattern.sides.each_ref().map(|side| side.iter().map(length).collect_vec());
        pattern.ragged().for_each(|one| lengths[one.side][one.dimension] = given[one.axis]);
        Shape { pattern, sizes, lengths }
    }

    /// Without gaps.
    pub fn bytes(&self, side: usize) -> usize {
        product(self.lengths[side].iter().copied().chain([self.pattern.element_bytes]))
    }

    /// `stride` is given each dimension but the last, and the least stride that it could have.
    pub fn tensor(&self, side: usize, stride: impl Fn(usize, usize) -> isize) -> Tensor {
        let (lengths, element) = (&self.lengths[side], self.pattern.element_bytes);
        let mut tensor = Tensor { strides: Vec::new(), span: 0..element as isize };
        let mut least = element;
        for (dimension, &length) in lengths.iter().enumerate().rev() {
            let is_last = dimension + 1 == lengths.len();
            let stride = if is_last { element as isize } else { stride(dimension, least) };
            let reach = stride * (length.max(1) - 1) as isize;
            tensor.span = tensor.span.start + reach.min(0)..tensor.span.end + reach.max(0);
            tensor.strides.insert(0, stride);
            least = stride.unsigned_abs() * length.max(1);
        }
        tensor
    }

    /// Tells `visit` the place in each dimension of the byte at `offset`, and returns its place in
    /// its element; or `None`, if that byte is no part of the tensor.
    pub fn locate(
        &self,
        (side, tensor): (usize, &Tensor),
        offset: isize,
        mut visit: impl FnMut(&Dimension, usize),
    ) -> Option<usize> {
        let mut rest = u32::try_from(offset - tensor.span.start).ok()?;
        for (axes, &length, &stride) in
            izip!(&self.pattern.sides[side], &self.lengths[side], &tensor.strides)
        {
            let step = stride.unsigned_abs() as u32;
            let place = Some((rest / step) as usize).filter(|&place| place < length)?;
            rest %= step;
            visit(axes, if stride < 0 { length - 1 - place } else { place });
        }
        Some(rest as usize)
    }

    /// The offset in the input of the output's byte at `offset`: `Some(None)` for padding, which is
    /// zero, and `None` if that byte is no part of the output.
    pub fn source(&self, tensors: &[Tensor; 2], offset: isize) -> Option<Option<isize>> {
        let mut indices = [0; 2 * MOST_AXES];
        let byte = self.locate((OUTPUT, &tensors[OUTPUT]), offset, |axes, mut place| {
            for (depth, &axis) in axes.iter().enumerate().rev() {
                let size = self.sizes[axis];
                let index = if depth == 0 { place } else { place % size };
                place = if depth == 0 { 0 } else { place / size };
                let is_reversed = self.pattern.axes[axis].is_reversed;
                indices[axis] = if is_reversed { size - 1 - index } else { index };
            }
        })?;
        let mut dimensions =
            izip!(&self.pattern.sides[INPUT], &self.lengths[INPUT], &tensors[INPUT].strides);
        Some(dimensions.try_fold(byte as isize, |offset, (axes, &length, stride)| {
            let place =
                axes.iter().fold(0, |place, &axis| place * self.sizes[axis] + indices[axis]);
            (place < length).then(|| offset + place as isize * stride)
        }))
    }
}

/// On each side.
pub const MOST_AXES: usize = 16;

pub fn product(factors: impl Iterator<Item = usize>) -> usize {
    factors.fold(1, usize::saturating_mul)
}
