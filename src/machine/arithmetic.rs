//! Shifts, multiplies and sums of symbolic bytes, as far as they only move them.

use crate::shuffle::bytes::{ANY_VECTOR, Byte, Vector};

/// Lane `lane` after its element is shifted `down` bits (up, if negative), with zero fill.
pub fn shifted(data: &Vector, lane: usize, size: usize, down: i32) -> Byte {
    let place = lane & (size - 1);
    match place.checked_add_signed(down as isize / 8) {
        _ if down % 8 != 0 => Byte::ANY,
        Some(from) if from < size => data[lane - place + from],
        _ => Byte::ZERO,
    }
}

/// Lane `lane` of a sum over each element's bytes, whose weights pick one byte or none.
pub fn pick(data: &Vector, lane: usize, size: usize, weight: impl Fn(usize) -> Option<u8>) -> Byte {
    let start = lane & !(size - 1);
    let mut weighted = (start..start + size).filter(|&at| weight(at) != Some(0));
    match (weighted.next(), weighted.next()) {
        (None, _) => Byte::ZERO,
        (Some(at), None) if weight(at) == Some(1) => {
            if lane == start {
                data[at]
            } else {
                Byte::ZERO
            }
        }
        _ => Byte::ANY,
    }
}

pub fn halfword(vector: &Vector, lane: usize) -> Option<u32> {
    Some(u16::from_le_bytes([vector[lane].value()?, vector[lane + 1].value()?]).into())
}

/// Lane `lane` after its element is multiplied by the low half of `factor`.
pub fn times(data: &Vector, lane: usize, size: usize, factor: Option<u32>) -> Byte {
    match factor.map(|factor| factor as u16) {
        Some(0) => Byte::ZERO,
        Some(1) => data[lane],
        Some(256) => shifted(data, lane, size, -8),
        _ => Byte::ANY,
    }
}

/// The sums of elements. A byte survives only beside a zero, and with no carry from below.
pub fn sum(a: &Vector, b: &Vector, size: usize, len: usize) -> Vector {
    let (mut sum, mut carry) = (ANY_VECTOR, Some(false));
    for lane in 0..len {
        if lane % size == 0 {
            carry = Some(false);
        }
        (sum[lane], carry) = match (a[lane].value(), b[lane].value(), carry) {
            (Some(a), Some(b), Some(carry)) => {
                let (value, carry) = a.carrying_add(b, carry);
                (Byte::known(value), Some(carry))
            }
            (Some(0), _, Some(false)) => (b[lane], carry),
            (_, Some(0), Some(false)) => (a[lane], carry),
            _ => (Byte::ANY, None),
        };
    }
    sum
}

/// Byte `place` of the eight that vasrinto gives for the word at `start`: the signed word of `data`
/// comes down from the high word into the low, which keeps the rest of its `old` bytes.
pub fn shifted_into(
    old: &Vector,
    data: &Vector,
    counts: &Vector,
    start: usize,
    place: usize,
) -> Byte {
    let Some(bits @ (0 | 8 | 16 | 24 | 32)) = counts[start].value().map(|bits| bits & 127) else {
        return Byte::ANY;
    };
    match place + usize::from(bits / 8) {
        ..4 => old[start + place],
        from @ 4..8 => data[start + from - 4],
        _ => data[start + 3].value().map_or(Byte::ANY, |top| Byte::known((top as i8 >> 7) as u8)),
    }
}
