//! A shuffle as the strategies see it, and a lower bound on its ops.

use crate::bytes::{self, Byte, LaneSet, Vector};
use crate::isa::{Arch, Machine, OpSet};
use crate::matching;
use crate::stack::{OpRef, ResultStack};

/// Wanted vectors over sources numbered from 0, each of which is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goal {
    pub len: usize,
    pub sources: usize,
    pub wants: Vec<Vector>,
    /// The sources that each want reads, in order.
    pub reads: Vec<Vec<usize>>,
    pub has_zeros: bool,
}

impl Goal {
    /// The goal, and the number that each of its sources has in `wants`.
    pub fn new(wants: &[Vector], len: usize) -> (Goal, Vec<usize>) {
        let mut reads: Vec<Vec<usize>> = wants.iter().map(bytes::sources_read).collect();
        let mut used: Vec<usize> = reads.iter().flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        let mut wants = wants.to_vec();
        if used.last().is_some_and(|&last| last >= used.len()) {
            let mut renumbered = [0; Byte::MAX_SOURCES];
            used.iter().enumerate().for_each(|(new, &old)| renumbered[old] = new);
            reads.iter_mut().flatten().for_each(|source| *source = renumbered[*source]);
            for want in &mut wants {
                *want = bytes::relocated(want, |source, from| Byte::of(renumbered[source], from));
            }
        }
        let has_zeros = wants.iter().any(|want| want.contains(&Byte::ZERO));
        (Goal { len, sources: used.len(), wants, reads, has_zeros }, used)
    }

    /// The only want, if there is one.
    pub fn single(&self) -> Option<&Vector> {
        if let [want] = &self.wants[..] { Some(want) } else { None }
    }

    pub fn pair(&self) -> Option<[&Vector; 2]> {
        if let [low, high] = &self.wants[..] { Some([low, high]) } else { None }
    }

    /// How many `(output, source)` pairs have a byte between them.
    pub fn links(&self) -> usize {
        self.reads.iter().map(Vec::len).sum()
    }

    /// The lanes of `source` that any want reads.
    pub fn lanes_read(&self, source: usize) -> LaneSet {
        self.wants
            .iter()
            .fold(LaneSet::default(), |lanes, want| lanes | bytes::lanes_read(want, source))
    }

    /// The outputs that need an instruction, grouped so that no two groups share a source.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let mut group_of: Vec<usize> = (0..self.sources).collect();
        for reads in self.reads.iter().filter(|reads| reads.len() > 1) {
            let joined = group_of[reads[0]];
            for &source in &reads[1..] {
                let old = group_of[source];
                if old != joined {
                    group_of
                        .iter_mut()
                        .filter(|group| **group == old)
                        .for_each(|group| *group = joined);
                }
            }
        }
        let mut groups = vec![Vec::new(); self.sources];
        for (output, want) in self.wants.iter().enumerate() {
            if matching::plain(want, self.len).is_none() {
                groups[group_of[self.reads[output][0]]].push(output);
            }
        }
        groups.retain(|group| !group.is_empty());
        groups
    }

    /// How many smaller, independent goals it falls into; `None` if it is all of a piece.
    pub fn parts(&self) -> Option<usize> {
        match &self.components()[..] {
            [outputs]
                if outputs.len() == self.wants.len() && self.stand_ins(outputs) == *outputs =>
            {
                None
            }
            components => Some(components.len()),
        }
    }

    /// For each of `outputs`, which are in order: itself, or another whose want includes its own.
    pub fn stand_ins(&self, outputs: &[usize]) -> Vec<usize> {
        let covers = |a: usize, b: usize| bytes::satisfies(&self.wants[a], &self.wants[b]);
        let needed: Vec<usize> = (outputs.iter().copied())
            .filter(|&b| {
                !outputs.iter().any(|&a| a != b && covers(a, b) && (a < b || !covers(b, a)))
            })
            .collect();
        let stand_in = |&b: &usize| match needed.binary_search(&b) {
            Ok(_) => b,
            Err(_) => needed.iter().copied().find(|&a| covers(a, b)).unwrap_or(b),
        };
        outputs.iter().map(stand_in).collect()
    }

    /// No sequence from the instruction table has fewer ops. An instruction joins at most two
    /// values and gives at most two, and the matchers find every single instruction.
    pub fn lower_bound(&self, machine: &Machine) -> u32 {
        let components = self.components();
        let mut distinct: Vec<&Vector> = Vec::new();
        let mut joins = 0;
        for outputs in &components {
            let mut sources: Vec<usize> =
                outputs.iter().flat_map(|&output| &self.reads[output]).copied().collect();
            sources.sort_unstable();
            sources.dedup();
            joins += sources.len() - 1;
            for want in outputs.iter().map(|&output| &self.wants[output]) {
                if distinct.iter().all(|other| bytes::clash(want, other)) {
                    distinct.push(want);
                }
            }
        }
        let bound = joins.max(distinct.len().div_ceil(2)) as u32;
        // The matchers know each result under one spelling, which v60 has, and the caller may have
        // allowed only another: vrmpy can do what vlsr does.
        let allowed = machine.ops.union(OpSet::of_arch(Arch::FIRST));
        let needs_two = bound == 1
            && match distinct[..] {
                [a, b] => {
                    let sources: Vec<OpRef> = (0..self.sources).map(OpRef::input).collect();
                    matching::one_pair_op(
                        [a, b],
                        self.len,
                        allowed,
                        &mut ResultStack::new(*machine),
                        &sources,
                    )
                    .is_none()
                }
                [want] => matching::one_op(want, self.len, allowed).is_none(),
                _ => false,
            };
        bound + u32::from(needs_two)
    }
}
