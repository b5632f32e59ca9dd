//! The front end: a nest as a [`Job`], and the arguments of its call.
//!
//! Axes are put in the outputs' order, and turned so that the outputs run forwards; those that go on from each other
//! become one. Where an array has no gaps the job says so, and any other stride is a parameter, so that many nests
//! share a job.

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::obstacle::{Attempt, Obstacle};
use super::space::{Array, Link, Space};
use super::trace::Sum;
use crate::shuffle::conversion::Conversion;
use crate::shuffle::job::{Aligned, Axis, Job, Term};

/// As in a pattern.
const MOST_AXES: usize = 16;

pub struct Call {
    pub job: Job,
    /// For its pointers, its strides and its sizes. Those of its conversion follow.
    pub arguments: Vec<Sum>,
}

/// How the arrays of a side lie.
struct Side {
    /// The axes without gaps, from the innermost.
    chain: Vec<Link>,
    /// Those whose strides are parameters.
    strided: Vec<usize>,
}

/// Records of the `shared` sizes may be converted in place, if it is a stream.
pub fn call(space: &Space, conversion: Arc<Conversion>, shared: &[i64]) -> Attempt<Call> {
    let space = joined(in_the_outputs_order(space)?);
    let (sizes, last) = (&space.sizes, space.sizes.len() - 1);
    let widest = space.arrays().map(|array| array.record_bytes).fold(1, i64::max);
    let is_long = last == 0
        || sizes[last].value().is_none_or(|size| size * widest >= conversion.vector_bytes as i64);
    let is_a_stream = is_long
        && space.arrays().all(|array| array.strides[last].value() == Some(array.record_bytes));
    let sides =
        [side(&space.inputs, sizes, is_a_stream)?, side(&space.outputs, sizes, is_a_stream)?];
    if sizes.len() > MOST_AXES {
        return Err(Obstacle::TooLong);
    } else if !is_a_stream && space.outputs.iter().any(|array| array.gaps().next().is_some()) {
        return Err(Obstacle::Gaps);
    }

    let names = sides
        .each_ref()
        .map(|side| side.strided.iter().map(|axis| format!("stride{axis}")).collect_vec());
    let mut job = Job {
        is_a_stream,
        spares_code: true,
        ..Job::new(conversion, [&names[0], &names[1]], Aligned::NEITHER)
    };
    let mut given_sizes = Vec::new();
    for (axis, size) in sizes.iter().enumerate() {
        let name = format!("size{axis}");
        let size = size.value().filter(|_| !is_a_stream).map_or_else(
            || {
                given_sizes.push(size.clone());
                Term::unknown(job.add_size(&name, &[]), 1)
            },
            |size| Term::number(size as usize),
        );
        job.axes.push(Axis {
            names: vec![name],
            size,
            strides: Vec::new(),
            depths: sides.each_ref().map(|side| side.depth(axis)),
        });
    }
    let mut arguments = Vec::new();
    for (own, array) in izip!(&mut job.arrays, space.arrays()) {
        let Side { chain, strided } = &sides[usize::from(!own.is_input)];
        own.may_be_shared = is_a_stream && shared.contains(&array.record_bytes);
        own.gaps = array.gaps().filter(|_| !own.is_input).map(|byte| byte as usize).collect();
        let (mut strides, mut span, mut pointer) =
            (vec![Term::ZERO; sizes.len()], Term::number(own.record_bytes), array.origin.clone());
        for &Link { axis, is_backwards } in chain {
            strides[axis] = if is_backwards { span.negated() } else { span.clone() };
            pointer = if is_backwards { &pointer + &array.far_end(axis, sizes) } else { pointer };
            span = span.times(&job.axes[axis].size);
        }
        izip!(strided, own.strides.clone())
            .for_each(|(&axis, parameter)| strides[axis] = Term::unknown(parameter, 1));
        izip!(&mut job.axes, strides).for_each(|(axis, stride)| axis.strides.push(stride));
        arguments.extend(
            [pointer].into_iter().chain(strided.iter().map(|&axis| array.strides[axis].clone())),
        );
    }
    arguments.extend(given_sizes);
    job.add_arguments(job.conversion.arguments().iter().map(|own| own.name().into()).collect());
    let reads = job.accessed().any(|own| own.1.is_input);
    reads.then_some(Call { job, arguments }).ok_or(Obstacle::NoInput)
}

impl Side {
    /// How many axes lie outside `axis`.
    fn depth(&self, axis: usize) -> usize {
        let order =
            self.strided.iter().copied().chain(self.chain.iter().rev().map(|link| link.axis));
        order.take_while(|&own| own != axis).count()
    }
}

fn side(arrays: &[Array], sizes: &[Sum], is_a_stream: bool) -> Attempt<Side> {
    let chain = if is_a_stream {
        vec![Link { axis: sizes.len() - 1, is_backwards: false }]
    } else {
        common_chain(arrays, sizes)?
    };
    let is_strided = |axis: &usize| {
        chain.iter().all(|link| link.axis != *axis)
            && (is_a_stream || arrays.iter().any(|array| array.strides[*axis].value() != Some(0)))
    };
    Ok(Side { strided: (0..sizes.len()).filter(is_strided).collect(), chain })
}

/// As far as all `arrays` have it.
fn common_chain(arrays: &[Array], sizes: &[Sum]) -> Attempt<Vec<Link>> {
    let chains = arrays.iter().map(|array| array.chain(sizes).0).collect_vec();
    let common = (0..)
        .map_while(|at| chains.iter().map(|chain| chain.get(at).copied()).all_equal_value().ok()?)
        .collect_vec();
    match () {
        _ if chains.iter().any(Vec::is_empty) => Err(Obstacle::Strides),
        _ if common.is_empty() => Err(Obstacle::Directions),
        _ => Ok(common),
    }
}

fn in_the_outputs_order(space: &Space) -> Attempt<Space> {
    let (sizes, chain) = (&space.sizes, common_chain(&space.outputs, &space.sizes)?);
    let outer = (0..sizes.len()).filter(|&axis| {
        chain.iter().all(|link| link.axis != axis) && sizes[axis].value() != Some(1)
    });
    let order = outer
        .map(|axis| Link { axis, is_backwards: false })
        .chain(chain.iter().rev().copied())
        .collect_vec();
    let ordered = |array: &Array| {
        let turned = order.iter().filter(|link| link.is_backwards);
        let stride =
            |link: &Link| array.strides[link.axis].times(if link.is_backwards { -1 } else { 1 });
        Array {
            origin: turned.fold(array.origin.clone(), |origin, link| {
                &origin + &array.far_end(link.axis, sizes)
            }),
            strides: order.iter().map(stride).collect(),
            ..array.clone()
        }
    };
    let [inputs, outputs] =
        [&space.inputs, &space.outputs].map(|side| side.iter().map(ordered).collect());
    Ok(Space {
        sizes: order.iter().map(|link| sizes[link.axis].clone()).collect(),
        inputs,
        outputs,
        ..*space
    })
}

fn joined(mut space: Space) -> Space {
    for inner in (1..space.sizes.len()).rev() {
        if space
            .arrays()
            .all(|array| array.strides[inner - 1] == &array.strides[inner] * &space.sizes[inner])
        {
            space.sizes[inner - 1] = &space.sizes.remove(inner) * &space.sizes[inner - 1];
            space
                .inputs
                .iter_mut()
                .chain(&mut space.outputs)
                .for_each(|array| _ = array.strides.remove(inner - 1));
        }
    }
    space
}
