//! Two vectors to one, keeping every second or fourth element: vpack, vshuffe, vshuffo, vdeale,
//! and a vdeal followed by a vpack.
//!
//! ```text
//! a0 a2 a4 a6 b0 b2 b4 b6   =   vpacke(b, a)
//! ```

use crate::bytes::ANY_VECTOR;
use crate::isa::Op;
use crate::matching::Moves;
use crate::strategy::Attempt;

const PACKS: [Op; 4] = [Op::PackEvenB, Op::PackOddB, Op::PackEvenH, Op::PackOddH];
const OTHERS: [Op; 6] =
    [Op::ShuffEvenB, Op::ShuffOddB, Op::ShuffEvenH, Op::ShuffOddH, Op::DealEven, Op::Narrow];

pub fn run(attempt: &Attempt) -> Option<()> {
    let want = attempt.goal.single()?;
    attempt.offer_moves(&[&OTHERS[..], &PACKS].concat());
    if attempt.limits.lower_bound != 2 || attempt.goal.sources != 2 {
        return None;
    }
    let moves = Moves::of(attempt.goal.len);
    moves.all.iter().filter(|last| PACKS.contains(&last.op)).find_map(|pack| {
        let mut halves = [ANY_VECTOR; 2];
        pack.pull_back(want, &mut halves);
        let deal = moves.pair_matches([&halves[0], &halves[1]]).next()?;
        let mut draft = attempt.draft(2)?;
        let halves = deal.push(&mut draft.stack, attempt.inputs);
        let [packed, _] = pack.push(&mut draft.stack, halves);
        draft.offer(vec![packed])
    })
}
