//! Last steps that fill the top of each element with zeros or with its sign.
//!
//! ```text
//! want   s s s s s x x x      from   s x x x . . . .    by an arithmetic shift
//!                             from   0 0 0 0 s x x x    by (v ^ 8) - 8
//! ```

use std::rc::Rc;

use itertools::Itertools;

use super::bench::{Bench, Control, Value, each};
use crate::machine::Op;
use crate::shuffle::bits::{Bit, Octets, bit, octets};

pub struct Ending {
    /// What it starts from.
    pub before: Octets,
    steps: Steps,
}

enum Steps {
    Nothing,
    Shift(Op, Control),
    /// The mask of each sign bit.
    FlipAndSubtract(Op, Rc<Octets>),
    /// For elements that are all sign.
    Negate(Op),
}

/// For each width: the shift that brings in zeros, those that bring in the sign, and the subtraction.
const WIDTHS: [(usize, Op, Option<[Op; 2]>, Op); 3] = [
    (8, Op::ShiftDownB, None, Op::SubtractB),
    (16, Op::ShiftDownH, Some([Op::SignShiftH, Op::SignShiftEachH]), Op::SubtractH),
    (32, Op::ShiftDownW, Some([Op::SignShiftW, Op::SignShiftEachW]), Op::SubtractW),
];

/// Those that extend signs come first: without them, each copy of a sign is a term.
pub fn of(want: &Octets, len: usize) -> Vec<Ending> {
    let (mut for_signs, mut for_zeros) = (Vec::new(), Vec::new());
    for (width, shift, sign_shifts, subtract) in WIDTHS {
        let elements = (0..8 * len).map(|at| bit(want, at)).collect_vec();
        let elements = elements.chunks(width).collect_vec();
        // `None` for an element of which nothing is wanted.
        let copies = elements.iter().map(|element| sign_copies(element)).collect_vec();
        if copies.iter().any(|&count| count > Some(0)) {
            for_signs.push(by_subtraction(want, &copies, width, subtract));
            for_signs.extend(sign_shifts.map(|[all, each_its_own]| {
                let steps = match copies.iter().flatten().all_equal_value() {
                    Ok(&count) => Steps::Shift(all, Control::Scalar(count)),
                    Err(_) => Steps::Shift(each_its_own, each(&copies, width, 8)),
                };
                Ending { before: raised(want, &copies, width), steps }
            }));
        }
        let is_spare = |bit: &&Bit| matches!(**bit, Bit::ZERO | Bit::ANY);
        let zeros =
            elements.iter().map(|element| element.iter().rev().take_while(is_spare).count()).min();
        if let Some(count) =
            zeros.filter(|count| (1..width).contains(count)).map(|count| count as i32)
        {
            let before = raised(want, &vec![Some(count); elements.len()], width);
            for_zeros.push(Ending { before, steps: Steps::Shift(shift, Control::Scalar(count)) });
        }
    }
    for_signs
        .into_iter()
        .chain([Ending { before: *want, steps: Steps::Nothing }])
        .chain(for_zeros)
        .collect()
}

/// How many bits lie above the sign, if the element ends in copies of one.
fn sign_copies(element: &[Bit]) -> Option<i32> {
    let sign = *element.iter().rfind(|&&bit| bit != Bit::ANY)?;
    let run = element.iter().rev().take_while(|&&bit| bit == sign || bit == Bit::ANY);
    let places = run.positions(|&bit| bit == sign && sign.origin().is_some());
    Some(places.skip(1).last().map_or(0, |place| place as i32))
}

/// `want` with each element shifted up.
fn raised(want: &Octets, counts: &[Option<i32>], width: usize) -> Octets {
    octets(counts.len() * width / 8, |at| match counts[at / width].map(|count| count as usize) {
        Some(count) if at % width >= count => bit(want, at - count),
        _ => Bit::ANY,
    })
}

fn by_subtraction(want: &Octets, copies: &[Option<i32>], width: usize, subtract: Op) -> Ending {
    let (len, above) = (copies.len() * width / 8, |at: usize| (width - 1 - at % width) as i32);
    let before =
        octets(
            len,
            |at| if copies[at / width] > Some(above(at)) { Bit::ZERO } else { bit(want, at) },
        );
    let signs = octets(len, |at| {
        copies[at / width].map_or(Bit::ANY, |count| Bit::known(count > 0 && count == above(at)))
    });
    let steps = match copies.iter().flatten().all(|&count| count == above(0)) {
        true => Steps::Negate(subtract),
        false => Steps::FlipAndSubtract(subtract, Rc::new(signs)),
    };
    Ending { before, steps }
}

impl Ending {
    pub fn apply(&self, bench: &mut Bench, value: Value) -> Option<Value> {
        match &self.steps {
            Steps::Nothing => Some(value),
            Steps::Shift(op, control) => bench.apply(*op, &[&value], Some(control)),
            Steps::FlipAndSubtract(subtract, signs) => {
                let signs = bench.constant(signs.clone());
                let flipped = bench.apply(Op::Xor, &[&value, &signs], None)?;
                bench.apply(*subtract, &[&flipped, &signs], None)
            }
            Steps::Negate(subtract) => {
                let zeros = bench.constant(Rc::new(octets(bench.len(), |_| Bit::ZERO)));
                bench.apply(*subtract, &[&zeros, &value], None)
            }
        }
    }
}
