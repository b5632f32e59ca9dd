//! One vector to one through delta networks: one pass, or else two in any of the four orders of
//! direction, or else three.
//!
//! ```text
//! a7 a6 a5 a4 a3 a2 a1 a0   =   vdelta(a)
//! a3 a0 a6 a1 a4 a7 a2 a5   =   vrdelta(vdelta(a))
//! ```

use crate::matching::passes::{self, Passes, Routable};
use crate::route::delta::Direction::{Down, Up};
use crate::strategy::{Attempt, Effort};

pub fn in_one(attempt: &Attempt) -> Option<()> {
    let want = attempt.goal.single().filter(|_| attempt.limits.lower_bound == 1)?;
    attempt.offer_match(&passes::one(want, attempt.goal.len, attempt.limits.machine.ops)?)
}

pub fn run(attempt: &Attempt) -> Option<()> {
    let (want, limits) = (attempt.goal.single()?, attempt.limits);
    let worthwhile = |count: u32| count <= limits.max_permutes;
    passes::only_source(want).filter(|_| worthwhile(2))?;
    let routable = Routable::new(want, attempt.goal.len);
    let offer = |found: Passes| {
        let mut draft = attempt.draft(found.len())?;
        let output = passes::push(&mut draft.stack, attempt.inputs[0], &found);
        draft.offer(vec![output])
    };
    if routable.benes(limits.effort.pick([8, 600, 20_000])).and_then(offer).is_some() {
        return Some(());
    }
    // Two passes nearly always exist for halfwords. For bytes they take far longer to find.
    let searches = match routable.lanes {
        128 => limits.effort.pick([0, 2_000, 400_000]),
        _ => limits.effort.pick([0, 60_000, 400_000]),
    };
    // Short tries first, in each direction. The budget is part of the seed.
    let tries = [(Down, 1), (Up, 1), (Down, 6), (Up, 6), (Down, 9), (Up, 9)];
    let try_two =
        |&(way, share): &(_, u32)| routable.negotiated(&[way, way], searches / 16 * share);
    let two = limits.first_success(&tries, try_two);
    let patient = limits.effort > Effort::Fast || limits.best.is_none();
    two.and_then(offer).or_else(|| {
        let orders = [[Down, Down, Up], [Up, Up, Down], [Down; 3], [Up; 3]].into_iter();
        orders
            .filter(|_| patient && worthwhile(3))
            .find_map(|ways| offer(routable.negotiated(&ways, 20_000)?))
    })
}
