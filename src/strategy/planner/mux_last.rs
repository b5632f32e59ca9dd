//! Moves each source's bytes to their final lanes first, and then sorts them into registers. One
//! shuffle of a source serves every output whose lanes it can fill without a clash, so a merge with
//! an odd stride is one pass for each source and a vswap network. The smaller goals have one source.
//!
//! ```text
//! a0 a1 a2 b0 | b1 b2 c0 c1   =   vmux(a, b') | vmux(b', c'), where b' is b1 b2 _ b0
//! ```

use itertools::Itertools;

use crate::bytes::{self, ANY_VECTOR, Byte, MAX_LANES, Vector};
use crate::matching;
use crate::stack::OpRef;
use crate::strategy::{Attempt, lanewise};

/// The case in which every shuffle is one instruction, which is quick to see and hard to beat.
pub fn simple(attempt: &Attempt) -> Option<()> {
    let shuffles = Shuffles::new(attempt, |_| true)?;
    shuffles.are_simple(attempt).then(|| shuffles.offer(attempt))?
}

pub fn run(attempt: &Attempt) -> Option<()> {
    let greedy = Shuffles::new(attempt, |_| true).filter(|greedy| !greedy.are_simple(attempt))?;
    // A shuffle that serves two outputs is no gain if it takes twice as many instructions.
    if attempt.goal.wants.len() > 1 && attempt.goal.links() <= 64 {
        let careful = Shuffles::new(attempt, |want| is_one_op(attempt, want));
        careful
            .filter(|careful| careful.of_source != greedy.of_source)
            .and_then(|careful| careful.offer(attempt));
    }
    greedy.offer(attempt)
}

fn is_one_op(attempt: &Attempt, want: &Vector) -> bool {
    matching::one_op(want, attempt.goal.len, attempt.limits.machine.ops).is_some()
}

struct Shuffles {
    /// The shuffles of each source.
    of_source: Vec<Vec<Vector>>,
    /// For each output, and each source that it reads in order, the shuffle that serves it.
    serving: Vec<Vec<usize>>,
}

impl Shuffles {
    fn new(attempt: &Attempt, worth_sharing: impl Fn(&Vector) -> bool) -> Option<Shuffles> {
        let goal = attempt.goal;
        // Two sources and one output are for shuffs2.
        if goal.sources < 2
            || goal.links() == 2
            || !attempt.affords(goal.sources.max(goal.wants.len()))
        {
            return None;
        }
        let mut of_source: Vec<Vec<Vector>> = vec![Vec::new(); goal.sources];
        let (mut serving, mut count) = (Vec::new(), 0);
        for (want, reads) in goal.wants.iter().zip(&goal.reads) {
            let mut parts = vec![ANY_VECTOR; reads.len()];
            let mut part_of = [0u8; Byte::MAX_SOURCES];
            reads.iter().enumerate().for_each(|(part, &source)| part_of[source] = part as u8);
            bytes::demands(want).for_each(|(lane, source, _)| {
                parts[usize::from(part_of[source])][lane] = want[lane]
            });
            let serve = |(&source, part): (&usize, Vector)| {
                let shuffles = &mut of_source[source];
                let is_plain = |want: &Vector| matching::plain(want, goal.len).is_some();
                let shared = shuffles.iter().enumerate().find_map(|(at, other)| {
                    let both = bytes::merged(other, &part)?;
                    (is_plain(other) == is_plain(&part)
                        && (is_plain(&both) || worth_sharing(&both)))
                    .then_some((at, both))
                });
                let (at, both) = shared.unwrap_or((shuffles.len(), part));
                count += usize::from(at == shuffles.len());
                shuffles.resize(shuffles.len().max(at + 1), both);
                shuffles[at] = both;
                at
            };
            serving.push(reads.iter().zip(parts).map(serve).collect());
            // So many would mostly be sparse, and not repay it.
            if count > (goal.sources + 4 * serving.len()).min(2 * (goal.sources + goal.wants.len()))
            {
                return None;
            }
        }
        let mut shuffles = Shuffles { of_source, serving };
        (0..goal.sources).for_each(|source| shuffles.absorb_unmoved(attempt, source));
        Some(shuffles)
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

    fn are_simple(&self, attempt: &Attempt) -> bool {
        self.of_source.iter().flatten().all(|want| is_one_op(attempt, want))
    }

    fn offer(&self, attempt: &Attempt) -> Option<()> {
        let goal = attempt.goal;
        let mut draft = attempt.draft(self.of_source.iter().map(Vec::len).sum::<usize>() / 2)?;
        let mut wires = draft.solve_each(attempt.inputs, &self.of_source)?;
        let mut first_wire = vec![0];
        self.of_source.iter().for_each(|shuffles| {
            first_wire.push(first_wire[first_wire.len() - 1] + shuffles.len())
        });
        let choices = |(want, reads, serving): (&Vector, &Vec<usize>, &Vec<usize>)| {
            let mut wire_of = vec![0; goal.sources];
            reads
                .iter()
                .zip(serving)
                .for_each(|(&source, at)| wire_of[source] = first_wire[source] + at);
            let wire = |byte: Byte| {
                byte.origin().map_or(wires.len(), |(source, _)| wire_of[source]) as u16
            };
            std::array::from_fn::<_, MAX_LANES, _>(|lane| {
                (want[lane] != Byte::ANY).then(|| wire(want[lane]))
            })
        };
        let choices =
            itertools::izip!(&goal.wants, &goal.reads, &self.serving).map(choices).collect_vec();
        wires.extend(goal.has_zeros.then_some(OpRef::Zero));
        let outputs = lanewise::push(&mut draft.stack, &wires, &choices);
        draft.offer(outputs)
    }
}
