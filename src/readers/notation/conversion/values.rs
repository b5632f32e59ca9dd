//! The bits that a field on the right stands for.

use indexmap::IndexSet;
use itertools::Itertools;

use super::arithmetic;
use super::fields::{Change, Field};
use super::layout::Placed;
use super::tables::Table;
use super::width::Kind;
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, Slips, refuse};
use crate::shuffle::bits::{Application, Bit, Function};

/// Of an index, and of a sum or an entry.
const MOST_INDEX_BITS: usize = 8;
const MOST_RESULT_BITS: usize = 64;
/// Of an entry that one look-up gives.
const LOOKED_UP_BITS: usize = 16;

pub struct Values<'a, 'b> {
    pub tables: &'b [Table<'a>],
    pub applications: IndexSet<Application>,
}

pub fn fits(value: i128, width: usize) -> bool {
    let limit = 1i128 << width.min(72);
    (-limit / 2..limit).contains(&value)
}

pub fn constant(value: i128, width: usize) -> Vec<Bit> {
    (0..width).map(|at| Bit::known(value >> at.min(127) & 1 == 1)).collect()
}

fn resized(mut bits: Vec<Bit>, width: usize, is_signed: bool) -> Vec<Bit> {
    bits.resize(width, bits.last().copied().filter(|_| is_signed).unwrap_or(Bit::ZERO));
    bits
}

/// Whether `source` is widened with its sign. The type of a sum says nothing of what was added to.
pub fn is_signed(field: &Field, change: Option<Change>, source: &Field) -> bool {
    matches!(source.kind(), Kind::Signed | Kind::SignExtended)
        || field.kind() == Kind::SignExtended && !matches!(change, Some(Change::Offset(_)))
}

impl Values<'_, '_> {
    /// The `width` bits of `field`, which names `source`.
    pub fn of(
        &mut self,
        (field, change): (&Field, Option<Change>),
        source: &Placed,
        width: usize,
        slips: &mut Slips,
    ) -> Reading<Vec<Bit>> {
        let (at, own) = (field.name.at, source.bits.iter().copied().map(Bit::of).collect_vec());
        check_floats(field, change, source, width)?;
        let is_signed = is_signed(field, change, source.field);
        match change {
            Some(Change::Offset(_) | Change::LookUp(_)) if width > MOST_RESULT_BITS => {
                refuse!(
                    at,
                    "`{field}` has {width} bits; a sum or an entry has at most {MOST_RESULT_BITS}"
                )
            }
            Some(Change::Offset(addend)) => {
                if !fits(addend.abs(), width) {
                    slips.note(
                        at,
                        &format!("the constant of `{field}` does not fit {width} bits, and wraps"),
                    );
                }
                Ok(self.sum(own, is_signed, addend, width))
            }
            Some(Change::LookUp(table)) => self.entry(field, &table, own, width),
            _ if width < own.len() => refuse!(
                at,
                "`{field}` is narrower than its {} bits; on the left, part it from the rest",
                own.len()
            ),
            _ if width > own.len()
                && (field.kind(), source.field.kind()) == (Kind::Signed, Kind::Bits) =>
            {
                refuse!(
                    at,
                    "`{field}` may widen with a sign or with zeros; on the left, write `{0}:i{1}` or `{0}:u{1}`",
                    field.name.text,
                    own.len()
                )
            }
            Some(Change::Invert) => {
                Ok(resized(own.into_iter().map(|bit| !bit).collect(), width, is_signed))
            }
            None => Ok(resized(own, width, is_signed)),
        }
    }

    fn apply(&mut self, function: Function, argument: Vec<Bit>) -> Vec<Bit> {
        let application = Application { function, argument };
        let (bits, number) =
            (application.result_bits(), self.applications.insert_full(application).0);
        (0..bits).map(|place| Application::result(number, place)).collect()
    }

    /// A sum that is wider than a word takes a carry in its lowest bit: `2x + carry + 2c + 1` is twice
    /// `x + c + carry`, and a bit.
    fn sum(&mut self, own: Vec<Bit>, is_signed: bool, addend: i128, width: usize) -> Vec<Bit> {
        const WORD: usize = Application::MOST_BITS;
        let exact = 2 + own.len().max(128 - addend.unsigned_abs().leading_zeros() as usize);
        if width > WORD && exact <= WORD {
            return resized(self.sum(own, is_signed, addend, WORD), width, true);
        }
        let own = resized(own, width, is_signed);
        let unchanged = width.min(addend.trailing_zeros() as usize);
        if unchanged < width && width <= WORD {
            return self.apply(Function::Offset(addend as u32 & u32::MAX >> (WORD - width)), own);
        }
        let (mut sum, mut carry) = (own[..unchanged].to_vec(), Bit::ZERO);
        for limb in own[unchanged..].chunks(WORD - 2) {
            let part = (addend >> sum.len()) as u32 & ((1 << limb.len()) - 1);
            let result =
                self.apply(Function::Offset(2 * part + 1), [&[carry], limb, &[Bit::ZERO]].concat());
            sum.extend(&result[1..=limb.len()]);
            carry = result[limb.len() + 1];
        }
        sum
    }

    fn entry(
        &mut self,
        field: &Field,
        name: &Token,
        index: Vec<Bit>,
        width: usize,
    ) -> Reading<Vec<Bit>> {
        let tables = self.tables.iter();
        let alike = || tables.clone().filter(|table| table.name.is(name.text)).exactly_one().ok();
        let Some(Table { entries, .. }) =
            tables.clone().find(|table| table.name.text == name.text).or_else(alike)
        else {
            refuse!(
                name.at,
                "the table {} is not defined; end with `, {}=[0, 1, ...]`",
                name.shown(),
                name.text
            );
        };
        let (table, bits) = (name.shown(), index.len());
        if bits > MOST_INDEX_BITS {
            refuse!(
                name.at,
                "the index of `{field}` has {bits} bits; the limit is {MOST_INDEX_BITS}"
            );
        }
        if entries.len() != 1 << bits {
            let (have, need) = (entries.len(), 1 << bits);
            refuse!(
                name.at,
                "the table {table} has {have} entries, but the {bits} bits of {} need {need}",
                field.name.shown()
            );
        }
        if let Some((at, entry)) = entries.iter().find_position(|&&entry| !fits(entry, width)) {
            refuse!(
                name.at,
                "entry {at} of the table {table} is {entry}, which does not fit {width} bits; give `{field}` a width, as in `t[x]:16`"
            );
        }
        // Some tables are only a cheaper function.
        let is_all = |rule: &dyn Fn(i128) -> i128| {
            entries.iter().zip(0..).all(|(entry, at)| (entry - rule(at)) % (1 << width) == 0)
        };
        if is_all(&|_| entries[0]) {
            return Ok(constant(entries[0], width));
        } else if is_all(&|at| at ^ entries[0]) {
            let flips = resized(index, width, false).into_iter().zip(constant(entries[0], width));
            return Ok(flips.map(|(bit, flips)| bit ^ flips).collect());
        } else if is_all(&|at| at + entries[0]) {
            return Ok(self.sum(index, false, entries[0], width));
        }
        let piece = |lowest: usize| {
            let bits = LOOKED_UP_BITS.min(width - lowest);
            let entries =
                entries.iter().map(|entry| ((entry >> lowest) & ((1 << bits) - 1)) as u16);
            self.apply(Function::Table { entries: entries.collect(), bits }, index.clone())
        };
        Ok((0..width).step_by(LOOKED_UP_BITS).flat_map(piece).collect())
    }
}

/// A float only moves.
fn check_floats(
    field: &Field,
    change: Option<Change>,
    source: &Placed,
    width: usize,
) -> Reading<()> {
    let kinds = [source.field.kind(), field.kind()];
    let is_one_type = kinds[0] == kinds[1] || kinds.contains(&Kind::Bits);
    let is_an_index = matches!(change, Some(Change::LookUp(_))) && !kinds[1].is_float();
    let only_moves = change.is_none() && width == source.bits.len() && is_one_type;
    if kinds.iter().any(|kind| kind.is_float()) && !only_moves && !is_an_index {
        let what = format!("a float only moves, so making `{field}` of `{}`", source.field);
        return Err(arithmetic::refusal(field.name.at, &what));
    }
    Ok(())
}
