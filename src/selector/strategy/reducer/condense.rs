//! Makes each wanted byte once, and then the copies and the constants. That finds the joint in a shuffle that is
//! followed by a window, a widening or an upsampling. The first goal has no copies or constants, and the second
//! keeps its bytes in order.
//!
//! ```text
//! b a d c | a d c f   =   b a d c | f _ _ _,  and then a valign
//! ```
//!
//! Bytes that follow each other in some output form a *chain*, and each chain gets an aligned place.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::selector::goal::Goal;
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte};

/// At most this share of the wanted bytes may be new, or the second goal would have little to do.
const MOST_NEW_BYTES: f64 = 0.8;
/// A larger goal is seldom two simple ones, and takes long to try.
const MOST_OUTPUTS: usize = 8;

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, len) = (attempt.goal, attempt.goal.len);
    applies(attempt.request.depth == 0 && (2..=MOST_OUTPUTS).contains(&goal.wants.len()))?;
    attempt.affords(goal.wants.len() + 1)?;
    let chains = chains(goal);
    let wanted = goal.wants.iter().flat_map(|want| &want[..len]).filter(|&&byte| byte != Byte::ANY);
    applies(
        chains.iter().map(Vec::len).sum::<usize>() as f64 <= MOST_NEW_BYTES * wanted.count() as f64,
    )?;
    applies(
        chains.len() <= goal.wants.len()
            && !chains.iter().all(|chain| chain.iter().map(|byte| byte.origin()).is_sorted()),
    )?;

    let (mut condensed, mut places, mut end) = (Vec::new(), FxHashMap::default(), 0usize);
    for chain in chains {
        let start = end.next_multiple_of(chain.len().next_power_of_two().min(len));
        end = start + chain.len();
        condensed.resize(end.div_ceil(len), ANY_VECTOR);
        for (at, byte) in (start..).zip(chain) {
            condensed[at / len][at % len] = byte;
            places.insert(byte, Byte::of(at / len, at % len));
        }
    }
    let place = |source, lane| places[&Byte::of(source, lane)];
    let wants = goal.wants.iter().map(|want| bytes::relocated(want, place)).collect_vec();
    let mut draft = attempt.draft(0)?;
    let outputs = draft.solve_in_turn(attempt.inputs, [&condensed, &wants])?;
    draft.offer(outputs)
}

/// Each wanted byte is in one.
fn chains(goal: &Goal) -> Vec<Vec<Byte>> {
    let mut next = IndexMap::<Byte, Option<Byte>, FxBuildHasher>::default();
    for want in &goal.wants {
        let own: IndexSet<Byte, FxBuildHasher> =
            want.iter().copied().filter(|byte| byte.origin().is_some()).collect();
        for (at, &byte) in own.iter().enumerate() {
            let follower = next.entry(byte).or_default();
            *follower = follower.or(own.get_index(at + 1).copied());
        }
    }
    let followers: FxHashSet<Byte> = next.values().flatten().copied().collect();
    let heads = next.keys().sorted_by_key(|byte| followers.contains(byte));
    let mut taken = FxHashSet::default();
    let chain = |&head: &Byte| {
        std::iter::successors(Some(head), |byte| next[byte])
            .take_while(|&byte| taken.insert(byte))
            .collect_vec()
    };
    heads.map(chain).filter(|chain| !chain.is_empty()).collect()
}
