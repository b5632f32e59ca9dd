//! A function for whole tensors, planned and checked.

use std::sync::Arc;

use itertools::{Itertools, izip};

use crate::check::Strides;
use crate::error::{Error, Result, invalid};
use crate::names;
use crate::options::Options;
use crate::planner::plan::DYNAMIC_TILE;
use crate::planner::{self, Function};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::job::{self, Axis, Job, Padding, Parameter, ParameterKind, Term};
use crate::shuffle::pattern::{Dimension, Element, Fill, INPUT, OUTPUT, Pattern, Ragged, Shape};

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

/// What one call of a [`Rearrangement`] takes, on aligned arrays without gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallCost {
    /// Its packets and stalls.
    pub cycles: u32,
    /// Its loads or its stores, whichever are more.
    pub floor: u32,
    /// The tile and the loops that run. The words are for people, and may change.
    pub version: String,
}

/// The quickest function found for `pattern`, checked against it.
///
/// Of the options, the convention does not apply, and of the objectives only [size](crate::Objective::Size).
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
    let [from, to] = pattern
        .sides
        .each_ref()
        .map(|side| if options.strided { stride_names(pattern, side) } else { Vec::new() });
    let mut job = Job::new(conversion, [&from, &to], options.aligned);
    let ragged = pattern.ragged().collect_vec();
    let tracks = job.arrays.len() + ragged.len();

    let mut names = names::parameter_names(pattern.arguments()).into_iter();
    let mut axes = Vec::new();
    for (number, axis) in pattern.axes.iter().enumerate() {
        let group = ragged.iter().find(|one| one.axis == number).map_or(1, |one| one.group);
        let argument = || {
            let parameter = job.add_size(&names.next().expect("a name for each"), &axis.likely);
            job.parameters[parameter].usual = usual_size(pattern, number).filter(|_| group == 1);
            Term::unknown(parameter, group)
        };
        let groups = axis.bracket.map(|bracket| bracket.length.div_ceil(group));
        let size = axis.size.or(groups).map_or_else(argument, Term::number);
        let depths = pattern
            .sides
            .each_ref()
            .map(|side| side.iter().flatten().take_while(|&&own| own != number).count());
        axes.push(Axis {
            names: vec![axis.name.clone()],
            size,
            strides: vec![Term::ZERO; tracks],
            depths,
        });
    }
    super::add_arguments(&mut job);
    job.fill = fill(pattern, &mut job);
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
    let bytes = Axis {
        names: vec!["element".into()],
        size: Term::number(element_bytes),
        strides,
        depths: [usize::MAX; 2],
    };
    job.axes = pattern.sides[OUTPUT]
        .iter()
        .flatten()
        .map(|&axis| axes[axis].clone())
        .chain([bytes])
        .collect();
    job
}

/// For each dimension but the last, after its axes: `stride_h_a` for `(h a)`.
fn stride_names(pattern: &Pattern, side: &[Dimension]) -> Vec<String> {
    let axes = names::parameter_names(pattern.axes.iter().map(|axis| &*axis.name));
    let mut names = Vec::new();
    for (number, dimension) in side[..side.len() - 1].iter().enumerate() {
        let name = format!(
            "stride_{}",
            dimension.iter().map(|&axis| axes[axis].as_str()).pad_using(1, |_| "1").format("_")
        );
        names.push(if names.contains(&name) { format!("{name}_{number}") } else { name });
    }
    names
}

fn fill(pattern: &Pattern, job: &mut Job) -> job::Fill {
    let bytes = pattern.element_bytes();
    match pattern.fill {
        Fill::Constant(0) => job::Fill::ZERO,
        Fill::Constant(value) => {
            job::Fill::Word((value as u32 & job::Fill::mask(bytes)) * job::Fill::repeater(bytes))
        }
        Fill::Argument => {
            job.parameters.push(Parameter::new("padding".into(), ParameterKind::Value));
            job::Fill::Parameter { number: job.parameters.len() - 1, bytes }
        }
    }
}

/// Channels that are innermost are far most often three colours. The dynamic tile rounds that up, and so does badly on it.
fn usual_size(pattern: &Pattern, axis: usize) -> Option<usize> {
    const CHANNELS: [&str; 5] = ["c", "ch", "chan", "channel", "channels"];
    let own = &pattern.axes[axis];
    let is_innermost = pattern.sides.iter().any(|side| side.iter().flatten().last() == Some(&axis));
    (is_innermost && own.likely.is_empty() && CHANNELS.contains(&&*own.name.to_lowercase()))
        .then_some(3)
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
        length: free.bracket.map_or_else(
            || Term::unknown(axes[ragged.axis].size.unknowns[0].parameter, 1),
            |own| Term::number(own.length),
        ),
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
    /// It has no axes if every call lays out its own.
    pub fn tile(&self) -> impl Iterator<Item = (String, usize)> {
        let tiles = self.function.plan.general().into_iter().map(|general| &general.tile);
        tiles.flat_map(|tile| {
            izip!(&tile.job.axes, &tile.extents).map(|(axis, &extent)| (axis.name(), extent))
        })
    }

    /// The cycles that one more such tile adds, at the best alignment. Without one, about those of a vector.
    pub fn cycles(&self) -> u32 {
        let plan = &self.function.plan;
        let Some(general) = plan.general() else {
            return plan.dynamic.as_ref().expect("a tile").pace as u32;
        };
        let first = self.function.paces(plan.variants.len() - 1).next().and_then(|own| own.1);
        first.map_or(general.versions[0].body.cycles, |pace| pace.cycles)
    }

    /// The cycles that its loads or its stores take, whichever are more.
    pub fn floor(&self) -> u32 {
        self.function.plan.general().map_or(1, |general| general.tile.floor() as u32)
    }

    /// What a call with these [arguments](Pattern::arguments) takes. Its packets are run one by one to find that.
    ///
    /// # Errors
    /// If there are too few or too many, or a side has more than 256 MiB.
    pub fn cost_of_a_call(&self, sizes: &[usize]) -> Result<CallCost> {
        const MOST_BYTES: usize = 256 << 20;
        let names = self.pattern.arguments().collect_vec();
        if sizes.len() != names.len() {
            invalid!(
                "the pattern takes {} sizes ({}), not {}",
                names.len(),
                names.join(", "),
                sizes.len()
            );
        }
        let bytes = [INPUT, OUTPUT]
            .map(|side| Shape::new(&self.pattern, sizes).bytes(side))
            .into_iter()
            .fold(0, usize::max);
        if sizes.iter().fold(bytes, |most, &size| most.max(size)) > MOST_BYTES {
            invalid!("a call is timed up to 256 MiB; its cycles grow as its outermost size does");
        }
        let timing = self.function.timing(sizes, Strides::Packed).map_err(Error::Internal)?;
        let tile = timing.variant.map_or(DYNAMIC_TILE.into(), |variant| variant.describe());
        let loops =
            timing.loops.iter().map(|one| one.name).unique().pad_using(1, |_| "none").join(", ");
        let version = if bytes == 0 { "nothing".into() } else { format!("{tile}; loops: {loops}") };
        Ok(CallCost {
            cycles: timing.cycles,
            floor: bytes.div_ceil(self.pattern.vector_bytes) as u32,
            version,
        })
    }

    /// About the bytes of the assembly's code and tables.
    pub fn code_bytes(&self) -> u32 {
        self.function.bytes()
    }

    /// The bytes of stack that the assembly takes.
    pub fn stack_bytes(&self) -> u32 {
        self.function.code.stack_bytes
    }
}
