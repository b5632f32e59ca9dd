//! One vector to one through delta networks: two passes in any of the four orders of direction, or
//! else three.
//!
//! ```text
//! a3 a0 a6 a1 a4 a7 a2 a5   =   vrdelta(vdelta(a))
//! ```

use crate::effort::Effort;
use crate::selector::matching::passes::{self, Passes, Routable};
use crate::selector::route::delta::Direction::{self, Down, Up};
use crate::selector::strategy::{Attempt, Budget, OrStop, Outcome};

/// Short tries first, in each direction: their shares of the budget, in sixteenths.
const TWO_PASS_TRIES: [(Direction, u32); 6] =
    [(Down, 1), (Up, 1), (Down, 6), (Up, 6), (Down, 9), (Up, 9)];
const THREE_PASSES: [[Direction; 3]; 4] = [[Down, Down, Up], [Up, Up, Down], [Down; 3], [Up; 3]];

pub fn run(attempt: &Attempt) -> Outcome {
    let want =
        attempt.goal.single().filter(|want| passes::only_source(want).is_some()).or_stop()?;
    attempt.affords_permutes(2)?;
    let routable = Routable::new(want, attempt.goal.len);
    let opposite = attempt.search(|budget| budget.pass_retries, |fuel| routable.benes(fuel));
    if opposite.and_then(|found| offer(attempt, &found)).is_ok() {
        return Ok(());
    }
    let paths = |budget: &Budget, &(_, share): &(Direction, u32)| {
        share * if routable.lanes == 128 { budget.byte_paths } else { budget.element_paths } / 16
    };
    let alike = attempt.first_success(&TWO_PASS_TRIES, paths, |&(way, _), fuel| {
        routable.negotiated(&[way, way], fuel)
    });
    if alike.and_then(|found| offer(attempt, &found)).is_ok() {
        return Ok(());
    }
    attempt.affords_permutes(3)?;
    // With no other answer, even the least effort must be patient.
    let least =
        if attempt.bar.best.is_none() { Effort::Default.budget().three_pass_paths } else { 0 };
    for ways in THREE_PASSES {
        let found = attempt.search(
            |budget| budget.three_pass_paths.max(least),
            |fuel| routable.negotiated(&ways, fuel),
        );
        if found.and_then(|found| offer(attempt, &found)).is_ok() {
            break;
        }
    }
    Ok(())
}

fn offer(attempt: &Attempt, found: &Passes) -> Outcome {
    let mut draft = attempt.draft(found.len())?;
    let output = passes::push(&mut draft.stack, attempt.inputs[0], found);
    draft.offer(vec![output])
}
