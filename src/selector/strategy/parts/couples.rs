//! Many independent parts that are alike, solved two at a time: one pair instruction may serve both.
//!
//! ```text
//! a1 0 a3 0 | b1 0 b3 0 | c1 0 c3 0 | d1 0 d3 0   =   a goal over a and b, and the same over c and d
//! ```

use crate::selector::strategy::shared::groups;
use crate::selector::strategy::{Attempt, Outcome, applies};
use crate::shuffle::bytes::{self, Byte};

pub fn run(attempt: &Attempt) -> Outcome {
    let (goal, parts) = (attempt.goal, &attempt.goal.parts.components);
    // Two parts are a couple already, and parts of one instruction each leave nothing to save.
    applies(!goal.parts.has_free_outputs() && parts.len() > 2)?;
    attempt.affords(3 * parts.len() / 2)?;
    let shape = |part: &[usize]| match *part {
        [output] if goal.reads[output].len() == 1 => {
            Some(bytes::relocated(&goal.wants[output], |_, from| Byte::of(0, from)))
        }
        _ => None,
    };
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for part in parts {
        let is_alike = |other: &&mut Vec<usize>| {
            shape(other).zip(shape(part)).is_some_and(|(a, b)| !bytes::clash(&a, &b))
        };
        match groups.last_mut().filter(is_alike) {
            Some(single) => single.extend(part),
            None => groups.push(part.clone()),
        }
    }
    applies(groups.len() < parts.len())?;
    if !attempt.budget().couples_parts {
        return Err(attempt.ran_out_of(|budget| budget.couples_parts));
    }
    groups::offer_parts(attempt, &groups)
}
