//! Which outputs need an instruction, and which of those have to do with each other.

use crate::selector::matching;
use crate::shuffle::bytes::{self, Vector};

#[derive(Debug)]
pub struct Parts {
    /// The outputs that need an instruction, grouped so that no two groups share a source.
    pub components: Vec<Vec<usize>>,
    /// For each output that needs an instruction: itself, or an earlier one that can serve for both.
    pub stand_ins: Vec<Option<usize>>,
}

impl Parts {
    pub(super) fn of(wants: &[Vector], reads: &[Vec<usize>], sources: usize, len: usize) -> Parts {
        let group_of = groups(reads, sources);
        let (mut components, mut stand_ins) = (vec![Vec::new(); sources], vec![None; wants.len()]);
        // Each output that stands for itself, with the wants of all that it serves.
        let mut serving: Vec<(usize, Vector)> = Vec::new();
        for (output, want) in
            wants.iter().enumerate().filter(|(_, want)| matching::plain(want, len).is_none())
        {
            components[group_of[reads[output][0]]].push(output);
            let shared = serving
                .iter_mut()
                .find_map(|(other, all)| Some((*other, merged_repeat(all, want)?, all)));
            stand_ins[output] = Some(shared.as_ref().map_or(output, |shared| shared.0));
            match shared {
                Some((_, both, all)) => *all = both,
                None if output + 1 < wants.len() => serving.push((output, *want)),
                None => {}
            }
        }
        components.retain(|component| !component.is_empty());
        Parts { components, stand_ins }
    }

    /// Whether some output is plain or a repeat, and so needs no instruction of its own.
    pub fn has_free_outputs(&self) -> bool {
        self.stand_ins.iter().enumerate().any(|(output, &stand_in)| stand_in != Some(output))
    }
}

/// For each source, a number that it shares with those that any output joins it to.
fn groups(reads: &[Vec<usize>], sources: usize) -> Vec<usize> {
    let mut group_of: Vec<usize> = (0..sources).collect();
    for reads in reads.iter().filter(|reads| reads.len() > 1) {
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
    group_of
}

/// One want for both, if they look like one vector with different holes. Wants that merely do not
/// clash stay apart: together they may well be harder than both.
fn merged_repeat(a: &Vector, b: &Vector) -> Option<Vector> {
    let both = bytes::merged(a, b)?;
    let bytes_read = |want: &Vector| bytes::lanes_where(want, |byte| byte.origin().is_some());
    let agree_somewhere = bytes_read(a).meets(bytes_read(b));
    let read_the_same = || {
        a.iter()
            .chain(b)
            .filter(|byte| byte.origin().is_some())
            .all(|byte| a.contains(byte) && b.contains(byte))
    };
    (agree_somewhere || read_the_same()).then_some(both)
}
