//! vlut32 and vlut16, on symbolic bits, where the indices are data.

use itertools::Itertools;

use super::terms::{Function, Terms};
use super::{Argument, Op};
use crate::shuffle::bits::{ANY_OCTETS, Bit, Octet, Octets};

/// The bytes of entries that one look-up reaches.
pub const REACH: usize = 32;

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
    terms: &mut Terms,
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

    let reach = REACH / size;
    let first = *control as u32 as usize % (256 / reach) * reach;
    let entry = |index: usize| {
        table[entry_place(index, size, len) * size..][..size]
            .iter()
            .flat_map(|own| own.0)
            .collect_vec()
    };
    let entries = (first..first + reach).map(entry).collect_vec();
    let matters =
        |place: usize| (0..reach).any(|row| entries[row] != entries[row ^ ((1 << place) % reach)]);
    let heeded: [bool; 8] = std::array::from_fn(|place| op != Op::Lut32Any || matters(place));
    let columns = (0..8 * size)
        .map(|place| Column::of(&entries, place).filter(|_| op == Op::Lut32Any))
        .collect_vec();
    let needs_names = terms.gives_names() && columns.iter().any(Option::is_none);
    let function = needs_names.then(|| Function::LookUp {
        table: terms.table(entries.clone()),
        first: if op == Op::Lut32Any { 0 } else { first },
    });

    let mut result = [ANY_OCTETS; 2];
    for (lane, index) in indices[..len].iter().enumerate() {
        let (half, to) = (lane % size, lane - lane % size);
        let index = (0..8)
            .map(|place| if heeded[place] { index.0[place] } else { Bit::ZERO })
            .collect_vec();
        let old = match sum.first() {
            Some(Argument::Vector(old)) => &old[to..to + size],
            Some(Argument::Pair(low, high)) => &[low, high][half][to..to + size],
            _ => &[],
        };
        let old = old.iter().flat_map(|own| own.0).collect_vec();
        let row = Bit::number(&index).filter(|_| op == Op::Lut32Any);
        let named =
            function.clone().map(|function| terms.name(function, vec![index.clone(), old], false));
        for (place, column) in columns.iter().enumerate() {
            result[half][to + place / 8].0[place % 8] = match (row, column) {
                (Some(row), _) => entries[row as usize][place],
                (_, Some(Column::Constant(bit))) => *bit,
                (_, Some(Column::Index(from))) => from.relocated(|place| index[place]),
                _ => named.map_or(Bit::ANY, |named| named.bit(place)),
            };
        }
    }
    Some(result)
}

/// One bit of every entry, where a look-up only moves bits.
enum Column {
    Constant(Bit),
    /// That bit of the index, or its complement.
    Index(Bit),
}

impl Column {
    fn of(entries: &[Vec<Bit>], place: usize) -> Option<Column> {
        let first = entries[0][place];
        let follows = |from: usize| {
            let flipped = |row: usize| if row >> from & 1 == 1 { !first } else { first };
            entries.iter().enumerate().all(|(row, entry)| entry[place] == flipped(row))
        };
        match first.value() {
            _ if entries.iter().all(|entry| entry[place] == first) => Some(Column::Constant(first)),
            Some(is_inverted) => {
                let from =
                    Bit::of((0..entries.len().ilog2() as usize).find(|&from| follows(from))?);
                Some(Column::Index(if is_inverted { !from } else { from }))
            }
            None => None,
        }
    }
}
