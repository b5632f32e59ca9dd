//! How many trips a loop makes, from the comparison that ends it.
//!
//! ```text
//! again while 2 * trip + 2 < n        (n - 2 + 1) / 2 + 1 trips, if 2 <= n and the last value does not wrap
//! ```

use super::{Id, Node, Sum, Values};
use crate::readers::ir::Operation;
use crate::shuffle::formula::Operator::{self, *};

pub struct Count {
    /// Of 32 bits. It is zero if it has wrapped.
    pub trips: Id,
    /// From the counter's first value to its bound.
    pub distance: Sum,
    /// It is right if these hold.
    pub assumptions: Vec<Id>,
}

/// Each predicate, with its opposite and the one for swapped operands.
const PREDICATES: [[Operator; 3]; 6] = [
    [Equal, Unequal, Equal],
    [Unequal, Equal, Unequal],
    [Less, AtLeast, Greater],
    [AtMost, Greater, AtLeast],
    [Greater, AtMost, Less],
    [AtLeast, Less, AtMost],
];

/// The loop at `level` goes round again while `condition` is `wanted`. Pointers into one array never wrap, so
/// if it `compares_pointers`, they may move with the outer loops.
pub fn of(
    values: &Values,
    level: usize,
    (condition, wanted): (Id, bool),
    compares_pointers: bool,
) -> Option<Count> {
    let Node::Compute(Operation::Binary { operator, is_signed }, ids) = values.node(condition)
    else {
        return None;
    };
    let related = |predicate: Operator, how: usize| {
        Some(PREDICATES.iter().find(|own| own[0] == predicate)?[how])
    };
    let (trip, predicate) = (values.trip(level), related(operator, usize::from(!wanted))?);
    let (counter, predicate, bound) = match [ids[0], ids[1]].map(|id| values.sum(id)) {
        [left, right] if right.atoms().all(|atom| atom != trip) => (left, predicate, right),
        [left, right] if left.atoms().all(|atom| atom != trip) => {
            (right, related(predicate, 2)?, left)
        }
        _ => return None,
    };
    let step = i64::from(i32::try_from(counter.factor_of(trip).value()?).ok()?);
    let first = counter.only(|atom| atom != trip);
    let distance = (&bound - &first).times(step.signum());
    let is_fixed = predicate == Unequal || compares_pointers || values.is_a_fixed_sum(&bound);
    (is_fixed && values.is_a_fixed_sum(&distance)).then_some(())?;

    let [first, bound] = [first, bound].map(|own| values.of_sum(&values.fixed_part(&own)));
    let (bits, stride) = (distance.bits.max(32), i128::from(step.abs()));
    let gap = values.resized(values.of_sum(&distance), bits, false);
    let (surplus, towards) = match (predicate, step.signum()) {
        (Unequal, -1 | 1) => (0, None),
        (Less, 1) => (stride - 1, Some(AtMost)),
        (AtMost, 1) => (stride, Some(AtMost)),
        (Greater, -1) => (stride - 1, Some(AtLeast)),
        (AtLeast, -1) => (stride, Some(AtLeast)),
        _ => return None,
    };
    let rounds = values.by(Divide, values.by(Add, gap, surplus), stride);
    let mut assumptions =
        Vec::from_iter(towards.map(|own| values.with_signs(is_signed, own, first, bound)));
    if surplus > 0 || stride > 1 {
        let moved = values.by(Multiply, values.resized(rounds, distance.bits, false), step.into());
        let last = values.binary(Add, first, moved);
        assumptions.push(values.with_signs(is_signed, related(predicate, 1)?, last, bound));
    }
    if bits > 32 {
        assumptions.push(values.by(Less, rounds, 1 << 31));
    }
    let trips = values.by(Add, values.resized(rounds, 32, false), 1);
    Some(Count { trips: values.of_sum(&values.sum(trips)), distance, assumptions })
}
