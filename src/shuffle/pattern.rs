//! Patterns such as `h w -> w -h`, and the reference that says where each element comes from.

use std::fmt;
use std::sync::Arc;

use itertools::{Itertools, izip};

use super::conversion::Conversion;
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
    /// The bracket whose true length is fixed, if this is its axis without a size. It is then no argument.
    pub bracket: Option<Bracket>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bracket {
    pub side: usize,
    pub dimension: usize,
    pub length: usize,
}

/// What an input reads as, past the true length of a [padded](Pattern::padded_with) bracket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// An element with this value, signed or unsigned.
    Constant(i64),
    /// An element with the low bytes of an `int`, which is the function's last argument.
    Argument,
}

impl Axis {
    /// Of the sizes that the pattern gives it.
    pub fn longest(&self) -> usize {
        self.likely
            .iter()
            .copied()
            .chain(self.size)
            .chain(self.bracket.map(|own| own.length))
            .max()
            .unwrap_or(1)
    }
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
    pub(crate) element: Element,
    pub(crate) vector_bytes: usize,
    pub(crate) is_padded: bool,
    pub(crate) fill: Fill,
}

/// What a pattern moves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Bytes(usize),
    /// A record of each array.
    Converted(Arc<Conversion>),
}

/// A dimension whose true length is an argument or is fixed, and need not be a multiple of its fixed axes.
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
                "nothing can be padded: that needs a bracket of fixed axes and one without a size, as in `(m n) k -> m k n, n=32`. To fix its true length, add `, (m n)=100`"
            );
        }
        Ok(padded)
    }

    /// The same as [`padded`](Self::padded), but that an input reads as `fill`. Any
    /// [conversion](Self::converting) must have been given before.
    ///
    /// # Errors
    /// As for `padded`; and, unless `fill` is zero, if no input is padded, an element is not one array's 1, 2 or 4
    /// bytes, or it cannot hold the value.
    pub fn padded_with(self, fill: Fill) -> Result<Pattern> {
        let padded = Pattern { fill, ..self.padded()? };
        padded.check_fill().map(|()| padded)
    }

    fn check_fill(&self) -> Result<()> {
        let bits = match (self.fill, self.record_bytes(INPUT)) {
            (Fill::Constant(0), _) => return Ok(()),
            (_, &[bytes @ (1 | 2 | 4)]) => 8 * bytes,
            (_, sizes) => invalid!(
                "only an element of 1, 2 or 4 bytes can be padded with a value, not one of {}",
                sizes.iter().format(" and ")
            ),
        };
        if self.ragged().all(|one| one.side == OUTPUT) {
            invalid!(
                "only the output is padded, and past its length nothing is written; leave out the value"
            );
        }
        match self.fill {
            Fill::Constant(value) if !(-1 << (bits - 1)..1 << bits).contains(&value) => {
                invalid!("the padding {value} does not fit an element of {bits} bits")
            }
            _ => Ok(()),
        }
    }

    /// What its inputs' padding reads as.
    pub fn fill(&self) -> Fill {
        self.fill
    }

    /// The same, with records of `conversion` for elements. Each of its inputs is laid out as the
    /// left side, and each output as the right. Padding is converted too.
    ///
    /// ```
    /// use hvx_shuffle::{Conversion, Layout, Pattern};
    ///
    /// let split = Conversion::parse("u v -> u, v", Layout::new())?;
    /// let mirror = Pattern::parse("w -> -w", Layout::new())?.converting(split)?;
    /// assert_eq!(mirror.apply(&[1, 2, 3, 4, 5, 6], &[3])?, [5, 3, 1, 6, 4, 2]);
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the two differ in vector length, or the fixed axes would pass their limit.
    pub fn converting(self, conversion: Conversion) -> Result<Pattern> {
        if conversion.vector_bytes != self.vector_bytes {
            invalid!(
                "the pattern is for vectors of {} bytes, and its conversion is not",
                self.vector_bytes
            );
        }
        let bytes = conversion
            .input_sizes()
            .iter()
            .sum::<usize>()
            .max(conversion.output_sizes().iter().sum());
        if product(self.axes.iter().map(Axis::longest).chain([bytes])) > Pattern::MOST_BYTES {
            invalid!("with records of {bytes} bytes, the tensor is past the limit of 1 GiB");
        }
        let converting = Pattern { element: Element::Converted(Arc::new(conversion)), ..self };
        converting.check_fill().map(|()| converting)
    }

    /// The conversion that it [performs](Self::converting) on each element.
    pub fn conversion(&self) -> Option<&Conversion> {
        if let Element::Converted(conversion) = &self.element { Some(conversion) } else { None }
    }

    /// Bytes in an element; with a conversion, in the records of its inputs together.
    pub fn element_bytes(&self) -> usize {
        self.record_bytes(INPUT).iter().sum()
    }

    /// Of each array on one side.
    pub(crate) fn record_bytes(&self, side: usize) -> &[usize] {
        match &self.element {
            Element::Bytes(bytes) => std::slice::from_ref(bytes),
            Element::Converted(conversion) if side == INPUT => conversion.input_sizes(),
            Element::Converted(conversion) => conversion.output_sizes(),
        }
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
    /// Several arrays lie end to end. The [arguments of a conversion](Conversion::argument_vectors) follow the sizes, a
    /// negative one cast with `as`. A [fill](Fill::Argument) that is an argument comes last.
    ///
    /// # Errors
    /// If there are too few or too many arguments, or `input` has another length than they give.
    pub fn apply(&self, input: &[u8], arguments: &[usize]) -> Result<Vec<u8>> {
        let (sizes, given) = (self.arguments().count(), arguments.len());
        let own = self.conversion().into_iter().flat_map(Conversion::arguments);
        let numbers: usize = own.map(|one| one.entries().unwrap_or(1)).sum();
        let and =
            if numbers > 0 { format!(" and {numbers} for its conversion") } else { String::new() };
        let fill = match (self.fill, arguments.get(sizes + numbers..)) {
            (Fill::Constant(value), Some([])) => value,
            (Fill::Argument, Some(&[value])) => value as i64,
            (Fill::Argument, _) => {
                invalid!(
                    "the pattern takes {sizes} sizes{and} and its padding, not {given} numbers"
                )
            }
            _ => invalid!("the pattern takes {sizes} sizes{and}, not {given}"),
        };
        let numbers = arguments[sizes..][..numbers]
            .iter()
            .map(|&number| number as isize as i64)
            .collect_vec();
        let argument_bytes =
            self.conversion().map(|own| own.argument_vectors(&numbers)).transpose()?;
        self.conversion().into_iter().try_for_each(|own| own.check_has_no_external("reference"))?;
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
        let starts = self.record_bytes(INPUT).iter().scan(0, |start, size| {
            Some(std::mem::replace(start, *start + size * shape.elements(INPUT)))
        });
        let arrays = izip!(starts, self.record_bytes(INPUT)).collect_vec();
        let mut outputs = vec![Vec::new(); self.record_bytes(OUTPUT).len()];
        for element in 0..shape.elements(OUTPUT) {
            let mut record = match shape.source(element) {
                Some(at) => arrays
                    .iter()
                    .flat_map(|&(start, &size)| &input[start + at * size..][..size])
                    .copied()
                    .collect(),
                None => {
                    fill.to_le_bytes().into_iter().cycle().take(self.element_bytes()).collect_vec()
                }
            };
            if let Some((conversion, arguments)) = self.conversion().zip(argument_bytes.as_ref()) {
                record = conversion.applied(&record, arguments);
            }
            let mut bytes = record.into_iter();
            izip!(&mut outputs, self.record_bytes(OUTPUT))
                .for_each(|(output, &size)| output.extend(bytes.by_ref().take(size)));
        }
        Ok(outputs.concat())
    }

    pub(crate) fn argument_axes(&self) -> impl Iterator<Item = usize> {
        self.axes.iter().positions(|axis| axis.size.is_none() && axis.bracket.is_none())
    }

    pub(crate) fn ragged(&self) -> impl Iterator<Item = Ragged> {
        let dimensions = |side: usize| (0..self.sides[side].len()).map(move |at| (side, at));
        let all = [INPUT, OUTPUT].into_iter().flat_map(dimensions);
        all.filter_map(|(side, dimension)| {
            let axes = self.sides[side][dimension].iter().copied();
            let free = axes.clone().filter(|&axis| self.axes[axis].size.is_none());
            let (axis, group) =
                (free.exactly_one().ok()?, axes.filter_map(|axis| self.axes[axis].size).product());
            let is_this = |own: Bracket| (own.side, own.dimension) == (side, dimension);
            (group > 1 && self.axes[axis].bracket.map_or(self.is_padded, is_this))
                .then_some(Ragged { side, dimension, axis, group })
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
        for Axis { name, size, likely, bracket, .. } in &self.axes {
            if let Some(Bracket { side, dimension, length }) = *bracket {
                let names = self.sides[side][dimension].iter().map(|&axis| &self.axes[axis].name);
                write!(out, ", ({})={length}", names.format(" "))?;
            }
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
    lengths: [Vec<usize>; 2],
}

impl<'a> Shape<'a> {
    pub fn new(pattern: &'a Pattern, arguments: &[usize]) -> Shape<'a> {
        let mut arguments = arguments.iter().copied();
        let size = |axis: &Axis| {
            axis.size
                .or(axis.bracket.map(|own| own.length))
                .or_else(|| arguments.next())
                .unwrap_or(0)
        };
        let given = pattern.axes.iter().map(size).collect_vec();
        let mut sizes = given.clone();
        pattern.ragged().for_each(|one| sizes[one.axis] = given[one.axis].div_ceil(one.group));
        let length = |axes: &Dimension| product(axes.iter().map(|&axis| sizes[axis]));
        let mut lengths =
            pattern.sides.each_ref().map(|side| side.iter().map(length).collect_vec());
        pattern.ragged().for_each(|one| lengths[one.side][one.dimension] = given[one.axis]);
        Shape { pattern, sizes, lengths }
    }

    fn elements(&self, side: usize) -> usize {
        product(self.lengths[side].iter().copied())
    }

    /// Of all the arrays of a side, without gaps.
    pub fn bytes(&self, side: usize) -> usize {
        self.elements(side).saturating_mul(self.pattern.record_bytes(side).iter().sum())
    }

    /// The number of the input's element that becomes this one of the output's; `None` for padding.
    fn source(&self, mut element: usize) -> Option<usize> {
        let mut indices = [0; 2 * MOST_AXES];
        for (axes, &length) in izip!(&self.pattern.sides[OUTPUT], &self.lengths[OUTPUT]).rev() {
            let mut place = element % length;
            element /= length;
            for &axis in axes.iter().rev() {
                let (size, index) = (self.sizes[axis], place % self.sizes[axis]);
                indices[axis] =
                    if self.pattern.axes[axis].is_reversed { size - 1 - index } else { index };
                place /= size;
            }
        }
        izip!(&self.pattern.sides[INPUT], &self.lengths[INPUT]).try_fold(
            0,
            |element, (axes, &length)| {
                let place =
                    axes.iter().fold(0, |place, &axis| place * self.sizes[axis] + indices[axis]);
                (place < length).then_some(element * length + place)
            },
        )
    }
}

/// On each side.
pub const MOST_AXES: usize = 16;

pub fn product(factors: impl Iterator<Item = usize>) -> usize {
    factors.fold(1, usize::saturating_mul)
}
