//! vlut32 and vlut16, on symbolic bits, where the table is a constant and the indices are data.

use super::{Argument, Op};
use crate::shuffle::bits::{ANY_OCTETS, Bit, Gates, Octet, Octets, Truth};

/// Which of a vector's elements of `size` bytes holds the entry for `index`, if a look-up reaches it.
pub fn entry_place(index: usize, size: usize, len: usize) -> usize {
    let half = len / size / 2;
    2 * (index % half) + index / half % 2
}

/// The result, low half first; `None` for any other instruction, or if no index depends on the input.
pub fn by_data(
    op: Op,
    operands: &[Argument<Octet>],
    len: usize,
    gates: &mut Gates,
) -> Option<[Octets; 2]> {
    let size = match op {
        Op::Lut32 | Op::Lut32Imm | Op::Lut32Or | Op::Lut32OrImm | Op::Lut32Any => 1,
        Op::Lut16 | Op::Lut16Imm | Op::Lut16Or | Op::Lut16OrImm => 2,
        _ => return None,
    };
    let [sum @ .., Argument::Vector(indices), Argument::Vector(table), Argument::Scalar(control)] =
        operands
    else {
        return None;
    };
    let is_data = |index: &Octet| index.sources().next().is_some();
    (op == Op::Lut32Any || indices.iter().any(is_data)).then_some(())?;

    let reach = 32 / size;
    let part = *control as u32 as usize % (256 / reach);
    let column = |place: usize| {
        let entry = |row: usize| {
            let element = entry_place(part * reach + row, size, len);
            table[element * size + place / 8].0[place % 8].value()
        };
        let entries: Vec<bool> = (0..reach).map(entry).collect::<Option<_>>()?;
        let is_reached = |row: usize| op == Op::Lut32Any || row / reach == part;
        Some(Truth::from_fn(|row| is_reached(row) && entries[row % reach]))
    };
    let mut result = [ANY_OCTETS; 2];
    for (place, truth) in (0..8 * size).filter_map(|place| Some((place, column(place)?))) {
        for (lane, &index) in indices[..len].iter().enumerate() {
            let (half, to) = (lane % size, lane - lane % size + place / 8);
            let old = match sum.first() {
                Some(Argument::Vector(old)) => old[to].0[place % 8],
                Some(Argument::Pair(low, high)) => [low, high][half][to].0[place % 8],
                _ => Bit::ZERO,
            };
            result[half][to].0[place % 8] = gates.or(old, index, truth);
        }
    }
    Some(result)
}
