//! The shuffles of each source that bring its bytes to their final lanes. One serves every output
//! whose lanes it can fill without a clash.

use itertools::Itertools;

use super::lanewise;
use crate::selector::matching;
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, Vector};

pub fn is_one_op(attempt: &Attempt, want: &Vector) -> bool {
    matching::one_op(want, attempt.goal.len, attempt.context.machine.ops).is_some()
}

#[derive(PartialEq)]
pub struct Shuffles {
    of_source: Vec<Vec<Vector>>,
    /// For each output, and each source that it reads in order, the shuffle that serves it.
    serving: Vec<Vec<usize>>,
}

/// `want`, as one want for each of the sources that it `reads`.
fn by_source(want: &Vector, reads: &[usize]) -> Vec<Vector> {
    let (mut parts, mut part_of) = (vec![ANY_VECTOR; reads.len()], [0u8; Byte::MAX_SOURCES]);
    reads.iter().enumerate().for_each(|(part, &source)| part_of[source] = part as u8);
    bytes::demands(want)
        .for_each(|(lane, source, _)| parts[usize::from(part_of[source])][lane] = want[lane]);
    parts
}

/// Merges `part` into one of `shuffles`, or appends it; and returns its place.
fn share(
    shuffles: &mut Vec<Vector>,
    part: Vector,
    len: usize,
    worth_sharing: impl Fn(&Vector) -> bool,
) -> usize {
    let is_plain = |want: &Vector| matching::plain(want, len).is_some();
    for (at, other) in shuffles.iter_mut().enumerate() {
        if let Some(both) = bytes::merged(other, &part)
            && is_plain(other) == is_plain(&part)
            && (is_plain(&both) || worth_sharing(&both))
        {
            *other = both;
            return at;
        }
    }
    shuffles.push(part);
    shuffles.len() - 1
}

impl Shuffles {
    pub fn new(attempt: &Attempt, worth_sharing: impl Fn(&Vector) -> bool) -> Outcome<Shuffles> {
        let goal = attempt.goal;
        // Two sources and one output are for shuffs2.
        applies(goal.sources >= 2 && goal.links() != 2)?;
        attempt.affords(goal.sources.max(goal.wants.len()))?;
        let mut shuffles =
            Shuffles { of_source: vec![Vec::new(); goal.sources], serving: Vec::new() };
        for (want, reads) in goal.wants.iter().zip(&goal.reads) {
            let serve = |(&source, part): (&usize, Vector)| {
                share(&mut shuffles.of_source[source], part, goal.len, &worth_sharing)
            };
            let serving = reads.iter().zip(by_source(want, reads)).map(serve).collect();
            shuffles.serving.push(serving);
            // So many would mostly be sparse, and not repay it.
            let most = (goal.sources + 4 * shuffles.serving.len())
                .min(2 * (goal.sources + goal.wants.len()));
            applies(shuffles.count() <= most)?;
        }
        (0..goal.sources).for_each(|source| shuffles.absorb_unmoved(attempt, source));
        Ok(shuffles)
    }

    fn count(&self) -> usize {
        self.of_source.iter().map(Vec::len).sum()
    }

    /// Bytes that happen to be in place join their source's only shuffle, if that stays one
    /// instruction: the fewer the vectors, the smaller the network.
    fn absorb_unmoved(&mut self, attempt: &Attempt, source: usize) {
        if let [a, b] = &self.of_source[source][..]
            && let Some(both) = bytes::merged(a, b).filter(|both| is_one_op(attempt, both))
        {
            self.of_source[source] = vec![both];
            for (reads, serving) in attempt.goal.reads.iter().zip(&mut self.serving) {
                reads.binary_search(&source).into_iter().for_each(|at| serving[at] = 0);
            }
        }
    }

    pub fn are_simple(&self, attempt: &Attempt) -> bool {
        self.of_source.iter().flatten().all(|want| is_one_op(attempt, want))
    }

    pub fn offer(&self, attempt: &Attempt) -> Outcome {
        let goal = attempt.goal;
        let mut draft = attempt.draft(self.count() / 2)?;
        let wires = draft.solve_each(attempt.inputs, &self.of_source)?;
        let first_wires = self
            .of_source
            .iter()
            .scan(0, |next, shuffles| Some(std::mem::replace(next, *next + shuffles.len())))
            .collect_vec();
        let wire_of = |output: usize, source: usize| {
            first_wires[source]
                + self.serving[output][goal.reads[output].partition_point(|&read| read < source)]
        };
        let outputs = lanewise::push_with_constants(&mut draft.stack, &wires, &goal.wants, wire_of);
        draft.offer(outputs)
    }
}
