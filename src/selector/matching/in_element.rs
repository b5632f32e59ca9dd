//! Instructions that move bytes within each word or halfword, by an amount of its own. Those on one
//! source leave the permute unit free.

use super::{Match, probes};
use crate::machine::{Op, OpSet};
use crate::shuffle::bytes::{Byte, Table, Vector};

pub fn find(want: &Vector, len: usize, allowed: OpSet) -> Option<Match> {
    let (_, source, _) = probes(want, len).next()?;
    if !probes(want, len).all(|(to, other, from)| other == source && to / 4 == from / 4) {
        return None;
    }
    let ops = [Op::RotateEachW, Op::ShiftEachH, Op::ShiftEachW, Op::PickEach];
    ops.into_iter().filter(|&op| allowed.contains(op)).find_map(|op| {
        let size = if op == Op::ShiftEachH { 2 } else { 4 };
        let mut table = Table::FREE;
        for (start, element) in
            (0..len).step_by(size).map(|start| (start, &want[start..start + size]))
        {
            if element.iter().any(|&byte| byte != Byte::ANY) {
                let (control, care) = control(op, start, element)?;
                for byte in 0..size {
                    table.require(
                        start + byte,
                        control.to_le_bytes()[byte],
                        care.to_le_bytes()[byte],
                    );
                }
            }
        }
        Some(Match::Controlled(op, source, Box::new(table)))
    })
}

/// The control for the element at lane `start`, and which of its bits matter.
fn control(op: Op, start: usize, element: &[Byte]) -> Option<(i32, i32)> {
    let size = element.len() as i32;
    let gives = |source_of: &dyn Fn(i32) -> Option<i32>| {
        element.iter().zip(0..).all(|(byte, place)| match (byte.origin(), source_of(place)) {
            (Some((_, from)), Some(source)) => from == start + source as usize,
            (None, None) => !byte.is_fill(),
            _ => *byte == Byte::ANY,
        })
    };
    match op {
        Op::RotateEachW => {
            (0..4).find(|down| gives(&|place| Some((place + down) % 4))).map(|down| (8 * down, 31))
        }
        Op::PickEach => {
            let picks = |pick: &Option<i32>| gives(&|place| pick.filter(|_| place == 0));
            let pick = (0..4).map(Some).chain([None]).find(picks)?;
            Some((pick.map_or(0, |pick| 1 << (8 * pick)), -1))
        }
        _ => {
            // Shifting up by the whole element clears it.
            let shifts = |down: &i32| {
                gives(&|place| Some(place + down).filter(|from| (0..size).contains(from)))
            };
            (-size..size).rev().find(shifts).map(|down| (8 * down, 16 * size - 1))
        }
    }
}

/// vasrinto: each word keeps its low bytes from one source, and takes the rest from the low bytes of
/// the same word of another.
pub fn shift_into(want: &Vector, len: usize, allowed: OpSet) -> Option<Match> {
    (allowed.contains(Op::ShiftInto) && allowed.contains(Op::Pair)).then_some(())?;
    probes(want, len).all(|(to, _, from)| to / 4 == from / 4 && to >= from).then_some(())?;
    let (_, shifted, _) = probes(want, len).find(|(to, _, from)| to != from)?;
    let mut sources = probes(want, len).map(|(_, source, _)| source);
    let kept = sources.find(|&source| source != shifted).unwrap_or(shifted);
    let mut counts = Table::FREE;
    for start in (0..len).step_by(4) {
        let gives = |stay: &usize| {
            let byte = |place| {
                if place < *stay {
                    Byte::of(kept, start + place)
                } else {
                    Byte::of(shifted, start + place - stay)
                }
            };
            (0..4).all(|place| [Byte::ANY, byte(place)].contains(&want[start + place]))
        };
        if want[start..start + 4] != [Byte::ANY; 4] {
            counts.require(start, 8 * (4 - (0..=4).find(gives)?) as u8, 127);
        }
    }
    Some(Match::ShiftInto([kept, shifted], Box::new(counts)))
}
