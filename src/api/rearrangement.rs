//! A function for whole tensors, planned and checked.

use std::sync::Arc;

use itertools::{Itertools, izip};

use crate::error::Result;
use crate::names;
use crate::options::Options;
use crate::planner::{self, Function};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::job::{Axis, Job, Padding, Term};
use crate::shuffle::pattern::{Element, INPUT, OUTPUT, Pattern, Ragged};

/// A function that rearranges a whole tensor: `void f(const void *in, void *out, size_t ...)`, with
/// the pattern's [arguments](Pattern::arguments). If it is [strided](Options::strided), each pointer
/// is followed by a `ptrdiff_t` stride in bytes for each of its dimensions but the last. With a
/// [conversion](Pattern::converting) it has a pointer for each of that one's arrays, inputs first.
///
/// It is right for any sizes and any alignment to the element, and writes exactly the bytes of its
/// output. Its cycles are those of the assembly, in a model of the pipeline without caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rearrangement {
    pattern: Pattern,
    pub(crate) function: Function,
}

/// The quickest function found for `pattern`, checked against it.
///
/// Of the options, the objective and the convention do not apply.
///
/// ```
/// use hvx_shuffle::{Layout, Options, Pattern, rearrange};
///
/// let to_planes = rearrange(&Pattern::parse("n p c -> n c p, c=3", Layout::new())?, &Options::new())?;
/// assert_eq!(to_planes.cycles(), to_planes.floor());
/// println!("{}", to_planes.assembly("to_nchw")?);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If an option is not allowed, or the caller's restrictions leave no function.
pub fn rearrange(pattern: &Pattern, options: &Options) -> Result<Rearrangement> {
    let function =
        planner::function(job(pattern, options), options).map_err(|error| error.about(pattern))?;
    Ok(Rearrangement { pattern: pattern.clone(), function })
}

/// The front end. If elements are only copied, their bytes are one more axis, which a tile may cut.
fn job(pattern: &Pattern, options: &Options) -> Job {
    let (conversion, element_bytes) = match &pattern.element {
        Element::Converted(conversion) if !conversion.is_a_copy() => (conversion.clone(), 1),
        _ => (Arc::new(Conversion::copy(pattern.vector_bytes)), pattern.element_bytes()),
    };
    let strides =
        pattern.sides.each_ref().map(|side| if options.strided { side.len() - 1 } else { 0 });
    let mut job = Job::new(conversion, strides, options.aligned);
    let ragged = pattern.ragged().collect_vec();
    let tracks = job.arrays.len() + ragged.len();

    let mut names = names::parameter_names(pattern.arguments()).into_iter();
    let mut axes = Vec::new();
    for (number, axis) in pattern.axes.iter().enumerate() {
        let group = ragged.iter().find(|one| one.axis == number).map_or(1, |one| one.group);
        let argument = || {
            Term::unknown(
                job.add_size(&names.next().expect("a name for each"), &axis.likely),
                group,
            )
        };
        let size = axis.size.map_or_else(argument, Term::number);
        axes.push(Axis { names: vec![axis.name.clone()], size, strides: vec![Term::ZERO; tracks] });
    }
    for (track, one) in (job.arrays.len()..).zip(&ragged) {
        let members = &pattern.sides[one.side][one.dimension];
        lay_out(pattern, one.side, members, &mut axes, track, &Term::number(1));
        job.paddings.push(padding(pattern, one, &axes, job.arrays.len()));
    }
    for (track, array) in job.arrays.iter().enumerate() {
        let side = if array.is_input { INPUT } else { OUTPUT };
        let mut stride = Term::number(array.record_bytes * element_bytes);
        for (dimension, members) in pattern.sides[side].iter().enumerate().rev() {
            stride = array
                .strides
                .clone()
                .nth(dimension)
                .map_or(stride, |parameter| Term::unknown(parameter, 1));
            let mut length = lay_out(pattern, side, members, &mut axes, track, &stride);
            if let Some(padded) =
                ragged.iter().position(|one| (one.side, one.dimension) == (side, dimension))
            {
                job.paddings[padded].strides[track] = stride.clone();
                length = job.paddings[padded].length.clone();
            }
            stride = stride.times(&length);
        }
    }
    let strides = (0..tracks)
        .map(|track| Term::number(usize::from(track < job.arrays.len() && element_bytes > 1)))
        .collect();
    let bytes = Axis { names: vec!["element".into()], size: Term::number(element_bytes), strides };
    job.axes = pattern.sides[OUTPUT]
        .iter()
        .flatten()
        .map(|&axis| axes[axis].clone())
        .chain([bytes])
        .collect();
    job
}

/// Gives the `members` of a dimension their strides on `track`, and returns its length.
fn lay_out(
    pattern: &Pattern,
    side: usize,
    members: &[usize],
    axes: &mut [Axis],
    track: usize,
    stride: &Term,
) -> Term {
    let mut length = Term::number(1);
    for &member in members.iter().rev() {
        let own = length.times(stride);
        axes[member].strides[track] =
            if side == INPUT && pattern.axes[member].is_reversed { own.negated() } else { own };
        length = length.times(&axes[member].size);
    }
    length
}

/// Without its strides yet.
fn padding(pattern: &Pattern, ragged: &Ragged, axes: &[Axis], arrays: usize) -> Padding {
    let free = &pattern.axes[ragged.axis];
    let has_an_edge =
        pattern.sides[ragged.side][ragged.dimension][0] == ragged.axis && !free.is_reversed;
    Padding {
        is_input: ragged.side == INPUT,
        length: Term::unknown(axes[ragged.axis].size.unknowns[0].parameter, 1),
        group: ragged.group,
        strides: vec![Term::ZERO; arrays],
        edge: has_an_edge.then(|| free.name.clone()),
    }
}

impl Rearrangement {
    /// The pattern that it performs.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The tile, for sizes that are neither likely nor short: how many indices it has of each axis.
    /// Axes that stay neighbours are one, as in `(h w)`, which may count the bytes of an `element` too.
    pub fn tile(&self) -> impl Iterator<Item = (String, usize)> {
        let tile = &self.function.plan.general().tile;
        izip!(&tile.job.axes, &tile.extents).map(|(axis, &extent)| (axis.name(), extent))
    }

    /// The cycles that one more such tile adds, at the best alignment.
    pub fn cycles(&self) -> u32 {
        let first = &self.function.plan.general().versions[0];
        self.function.code.pace(first.scope.name()).map_or(first.body.cycles, |pace| pace.cycles)
    }

    /// The cycles that its loads or its stores take, whichever are more.
    pub fn floor(&self) -> u32 {
        self.function.plan.general().tile.floor() as u32
    }

    /// The bytes of stack that the assembly takes.
    pub fn stack_bytes(&self) -> u32 {
        self.function.code.stack_bytes
    }
}
