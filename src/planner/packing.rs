//! Strides that turn out to leave no gap. The call is then restated with one long axis for two, before anything else:
//!
//! ```text
//! h w c -> c h w, c=2      h = 100, w = 20, strides of h 40 and 20    ─▶    h = 1, w = 2000, strides of h 0 and 0
//! ```

use itertools::Itertools;

use super::terms::term;
use crate::codegen::func::{Builder, Expr};
use crate::shuffle::job::{Axis, Job, ParameterKind, Term};

/// Two neighbours whose sizes are parameters.
struct Pair<'a> {
    /// The outer first.
    axes: [&'a Axis; 2],
    sizes: [usize; 2],
    /// The parameters that are the strides of the outer alone.
    strides: Vec<usize>,
}

/// Gives the parameters of `builder` the values of that call.
pub fn restate(builder: &mut Builder, job: &Job) {
    let neighbours = job.axes.iter().tuple_windows().filter(|_| !job.is_a_stream);
    for Pair { axes: [outer, inner], sizes, strides } in
        neighbours.filter_map(|(outer, inner)| pair(job, outer, inner))
    {
        let gap = |(array, _): (usize, _)| {
            term(builder, &outer.strides[array])
                - term(builder, &inner.strides[array].times(&inner.size))
        };
        let is_packed = builder.value(Expr::any_bits(job.accessed().map(gap)).equals(0));
        let [rows, width] = sizes.map(|size| builder.func.parameters[size].value);
        let zeros = strides.into_iter().map(|stride| (stride, 0.into()));
        for (parameter, value) in zeros.chain([(sizes[0], 1.into()), (sizes[1], rows * width)]) {
            let given = builder.func.parameters[parameter].value;
            builder.func.parameters[parameter].value =
                builder.value(is_packed.select(value, given));
        }
    }
}

/// `None` unless strides alone part them, and no other axis would notice.
fn pair<'a>(job: &Job, outer: &'a Axis, inner: &'a Axis) -> Option<Pair<'a>> {
    let size = |axis: &Axis| {
        let parameter = axis.size.unknowns.first()?.parameter;
        let own = &job.parameters[parameter];
        (axis.size == Term::unknown(parameter, 1) && own.likely.is_empty() && own.usual.is_none())
            .then_some(parameter)
    };
    let sizes = [size(outer)?, size(inner)?];
    let has = |term: &Term, parameter| term.unknowns.iter().any(|own| own.parameter == parameter);
    let others = job.axes.iter().filter(|axis| !std::ptr::eq(*axis, outer));
    let others = others.flat_map(|axis| &axis.strides).collect_vec();
    let strides = job
        .parameters
        .iter()
        .positions(|own| own.kind == ParameterKind::Stride)
        .filter(|&stride| outer.strides.iter().any(|own| has(own, stride)))
        .filter(|&stride| !others.iter().any(|own| has(own, stride)))
        .collect_vec();
    let is_unnoticed = others.iter().all(|own| has(own, sizes[0]) == has(own, sizes[1]));
    let is_padded = job
        .padded()
        .any(|(track, _)| !outer.strides[track].is_zero() || !inner.strides[track].is_zero());
    let are_alike = outer.depths[0] + 1 == inner.depths[0]
        && outer.strides[0].is_backwards() == inner.strides[0].is_backwards();
    (!strides.is_empty() && is_unnoticed && !is_padded && are_alike).then_some(Pair {
        axes: [outer, inner],
        sizes,
        strides,
    })
}
