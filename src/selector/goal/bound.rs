//! A lower bound on ops. An instruction joins at most two values and gives at most two, and the
//! matchers find every single instruction.

use itertools::Itertools;

use super::Parts;
use crate::machine::{Arch, Machine, OpSet};
use crate::selector::matching;
use crate::shuffle::bytes::{self, Byte, Vector};

pub fn lower_bound(
    wants: &[Vector],
    reads: &[Vec<usize>],
    parts: &Parts,
    machine: &Machine,
) -> u32 {
    let (mut joins, mut distinct) = (0, Vec::<&Vector>::new());
    for outputs in &parts.components {
        joins +=
            outputs.iter().flat_map(|&output| &reads[output]).sorted_unstable().dedup().count() - 1;
        for want in outputs.iter().map(|&output| &wants[output]) {
            if distinct.iter().all(|other| bytes::clash(want, other)) {
                distinct.push(want);
            }
        }
    }
    match joins.max(distinct.len().div_ceil(2)) {
        1 if needs_two(&distinct, machine) => 2,
        bound => bound as u32,
    }
}

fn needs_two(wants: &[&Vector], machine: &Machine) -> bool {
    // The matchers know each result under one spelling, which v60 has, and the caller may have
    // allowed only another: vrmpy can do what vlsr does.
    let allowed = machine.ops.union(OpSet::of_arch(Arch::FIRST));
    match *wants {
        // No matcher tries a fill as the accumulator of a shift or a multiply.
        [want] => {
            !bytes::has(want, Byte::is_fill)
                && matching::one_op(want, machine.len, allowed).is_none()
        }
        [low, high] => matching::one_pair_op([low, high], machine.len, allowed).is_none(),
        _ => false,
    }
}
