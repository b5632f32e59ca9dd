//! Bits that are wanted inverted: a plain move, with a vxor on its inputs or on its outputs.
//!
//! ```text
//! a:4 b:4 -> ~a ~a ~b ~b      one vxor before the move, or two after it
//! ```

use std::sync::Arc;

use itertools::{Itertools, izip};

use super::leaders;
use crate::machine::Op;
use crate::selector::fields::contest::Contest;
use crate::selector::plan::Plan;
use crate::selector::search::Candidate;
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bits::{Bit, Octet, Octets, VECTOR_BITS, bit};
use crate::shuffle::bytes::Table;

pub fn plans(contest: &mut Contest, inputs: usize, wants: &[Octets]) -> Vec<Candidate> {
    let upright = |want: &Octets| want.map(|octet| Octet(octet.0.map(Bit::upright)));
    let plain = wants.iter().map(upright).collect_vec();
    let candidates = contest.run(inputs, &plain);
    if plain == wants {
        return candidates;
    }
    let none = |count: usize| vec![Table::FREE; count];
    let (mut before, mut after, mut agrees) = (none(inputs), none(wants.len()), true);
    for (want, mask) in izip!(wants, &mut after) {
        for (to, wanted) in (0..VECTOR_BITS).map(|to| (to, bit(want, to))) {
            let flips = wanted != wanted.upright();
            if let Some(from) = wanted.upright().origin() {
                agrees &= require(&mut before[from / VECTOR_BITS], from % VECTOR_BITS, flips);
            }
            if wanted != Bit::ANY {
                require(mask, to, flips);
            }
        }
    }
    let masks = [Some((none(inputs), after)), agrees.then(|| (before, none(wants.len())))];
    let flipped = |(candidate, (before, after)): (&Candidate, &(Vec<Table>, Vec<Table>))| {
        let mut stack = ResultStack::new(contest.machine);
        let sources = flip(&mut stack, (0..inputs).map(OpRef::input).collect(), before);
        let moved = stack.splice(&candidate.plan.graph, &sources);
        let outputs = flip(&mut stack, moved, after);
        Some(Candidate { strategy: candidate.strategy, plan: Arc::new(Plan::new(stack, outputs)?) })
    };
    let leaders = leaders(&candidates).into_iter();
    leaders.cartesian_product(masks.iter().flatten()).filter_map(flipped).collect()
}

/// False if that bit was already fixed otherwise.
fn require(mask: &mut Table, at: usize, flips: bool) -> bool {
    mask.require(at / 8, u8::from(flips) << (at % 8), 1 << (at % 8))
}

fn flip(stack: &mut ResultStack, vectors: Vec<OpRef>, masks: &[Table]) -> Vec<OpRef> {
    let flipped = |(vector, mask): (OpRef, &Table)| match mask.bits == Table::FREE.bits {
        true => vector,
        false => stack.push_with_table(Op::Xor, vector, *mask),
    };
    izip!(vectors, masks).map(flipped).collect()
}
