//! Two vectors to one, keeping every second or fourth element: vpack, vshuffe, vshuffo, vdeale,
//! and a vdeal followed by a vpack.
//!
//! ```text
//! a0 a2 a4 a6 b0 b2 b4 b6   =   vpacke(b, a)
//! ```

use crate::machine::Op;
use crate::selector::matching::Moves;
use crate::selector::strategy::shared::matches::offer_moves;
use crate::selector::strategy::{Attempt, OrStop, Outcome, applies};

const PACKS: [Op; 4] = [Op::PackEvenB, Op::PackOddB, Op::PackEvenH, Op::PackOddH];
const OTHERS: [Op; 6] =
    [Op::ShuffEvenB, Op::ShuffOddB, Op::ShuffEvenH, Op::ShuffOddH, Op::DealEven, Op::Narrow];

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, want) = (attempt.goal, attempt.goal.single().or_stop()?);
    if goal.lower_bound == 1 {
        return offer_moves(attempt, &[&OTHERS[..], &PACKS].concat());
    }
    applies(goal.lower_bound == 2 && goal.sources == 2)?;
    let moves = Moves::of(goal.len);
    for pack in moves.all.iter().filter(|last| PACKS.contains(&last.op)) {
        let [u, v] = &pack.operands_for(&[want]);
        if let Some(deal) = moves.pair_matches([u, v]).next() {
            let mut draft = attempt.draft(2)?;
            let halves = deal.push(&mut draft.stack, attempt.inputs, &[u, v]);
            let [packed, _] = pack.push(&mut draft.stack, halves);
            if draft.offer(vec![packed]).is_ok() {
                break;
            }
        }
    }
    Ok(())
}
