//! The bits that a field on the right stands for.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::definitions::Meaning;
use super::fields::{Change, Content, Field};
use super::layout::Placed;
use super::translation::{Translation, Value};
use super::width::Kind;
use super::{Names, Uses, look_up, repetition_of};
use crate::readers::notation::token::Token;
use crate::readers::notation::{Reading, Slips, refuse};
use crate::shuffle::bits::Bit;
use crate::shuffle::conversion::FieldUse;
use crate::shuffle::formula::{Applications, Formula, Node, Operator, Part, Range, Recipe, Table};

/// Of a field that is looked up whole.
const MOST_INDEX_BITS: usize = Table::MOST_ENTRIES.ilog2() as usize;

pub struct Values<'a, 'b, 'c> {
    pub names: &'c Names<'a, 'b>,
    pub translation: Translation<'a, 'b, 'c>,
    pub applications: Applications,
    pub uses: Uses,
    /// By where a field is written. It serves each repetition.
    pub recipes: FxHashMap<usize, Rc<Recipe>>,
    pub converts_floats: bool,
}

/// With a sign or without.
fn fits(values: Range, width: usize) -> bool {
    Range::of_bits(width, true).hull(Range::of_bits(width, false)).holds(values)
}

fn resized(mut bits: Vec<Bit>, width: usize, is_signed: bool) -> Vec<Bit> {
    bits.resize(width, bits.last().copied().filter(|_| is_signed).unwrap_or(Bit::ZERO));
    bits
}

/// Whether `source` is widened with its sign. The type of a sum says nothing of what was added to.
fn is_signed(field: &Field, change: Option<Change>, source: &Field) -> bool {
    source.kind().is_signed()
        || field.kind() == Kind::SignExtended && !matches!(change, Some(Change::Offset(_)))
}

impl Values<'_, '_, '_> {
    /// Lowest first.
    pub fn of(
        &mut self,
        placed @ Placed { field, bits, .. }: &Placed,
        slips: &mut Slips,
    ) -> Reading<Vec<Bit>> {
        let (at, width) = (field.name.at, bits.len());
        match field.content {
            Content::Skipped => Ok(Vec::new()),
            Content::Real(value) => match field.format()? {
                Some(format) => Ok(Bit::all_of(format.encode(value).into(), width)),
                None => refuse!(at, "`{field}` is a float, which needs a type, as in `1.0:f32`"),
            },
            Content::Constant(value) if value != 0 && field.kind().is_float() => {
                refuse!(
                    at,
                    "`{field}` is a float; write its value as in `1.0:f32`, or its bits as in `0x3f800000:32`"
                )
            }
            Content::Constant(value) if fits(Range::only(value), width) => {
                Ok(Bit::all_of(value, width))
            }
            Content::Constant(_) => {
                refuse!(at, "`{field}` does not fit {width} bits; give it a width, as in `1000:16`")
            }
            Content::Named(change @ (None | Some(Change::Invert)))
                if self.only_moves(placed)? =>
            {
                self.moved(placed, change)
            }
            Content::Named(change) => {
                if !self.recipes.contains_key(&at) {
                    let part = self.part(placed, change, slips)?;
                    self.recipes.insert(
                        at,
                        Rc::new(Recipe::new(self.translation.draft.formula.get_mut(), part, width)),
                    );
                }
                self.computed(placed, &self.recipes[&at].clone())
            }
        }
    }

    /// A float moves as a field of its own type, or as so many plain bits.
    fn only_moves(&self, Placed { field, repetition, bits, .. }: &Placed) -> Reading<bool> {
        if self.translation.defines(&field.name) {
            return Ok(false);
        }
        let source = look_up(&field.name, *repetition, self.names)?;
        let kinds = [source.field.kind(), field.kind()];
        let is_one_type = bits.len() == source.bits.len()
            && (kinds[0] == kinds[1] || kinds.contains(&Kind::Bits));
        Ok(!kinds.iter().any(|kind| kind.is_float())
            || is_one_type && matches!(field.content, Content::Named(None)))
    }

    fn moved(
        &mut self,
        Placed { field, repetition, bits, .. }: &Placed,
        change: Option<Change>,
    ) -> Reading<Vec<Bit>> {
        let source = look_up(&field.name, *repetition, self.names)?;
        let (at, width, own) = (field.name.at, bits.len(), source.bits.len());
        if width < own {
            refuse!(
                at,
                "`{field}` is narrower than its {own} bits; on the left, part it from the rest"
            );
        } else if width > own && (field.kind(), source.field.kind()) == (Kind::Signed, Kind::Bits) {
            refuse!(
                at,
                "`{field}` may widen with a sign or with zeros; on the left, write `{0}:i{own}` or `{0}:u{own}`",
                field.name.text
            );
        }
        let is_signed = is_signed(field, change, source.field);
        self.uses.entry(source.bits[0]).or_default().push(FieldUse {
            function: change.map(|_| field.to_string()),
            bits: bits[..own].into(),
            sign_bits: if is_signed { bits[own..].into() } else { Vec::new() },
        });
        let moved = source
            .bits
            .iter()
            .map(|&bit| if change.is_some() { !Bit::of(bit) } else { Bit::of(bit) });
        Ok(resized(moved.collect(), width, is_signed))
    }

    /// Repetition k of a formula takes repetition k of each of its fields.
    fn computed(
        &mut self,
        Placed { field, repetition, bits, .. }: &Placed,
        recipe: &Recipe,
    ) -> Reading<Vec<Bit>> {
        let mut fields = Vec::new();
        for &number in &recipe.fields {
            let source = repetition_of(&self.names[number], *repetition, field.name.at)?;
            let own = FieldUse {
                function: Some(field.to_string()),
                bits: bits.clone(),
                sign_bits: Vec::new(),
            };
            self.uses.entry(source.bits[0]).or_default().push(own);
            fields.push(&source.bits[..]);
        }
        Ok(self.applications.bits(recipe, &fields))
    }

    /// The number of which `field` takes the lowest bits.
    fn part(
        &mut self,
        Placed { field, bits, .. }: &Placed,
        change: Option<Change>,
        slips: &mut Slips,
    ) -> Reading<Part> {
        let (at, width) = (field.name.at, bits.len());
        if change.is_some() && width > Formula::MOST_BITS {
            refuse!(
                at,
                "`{field}` has {width} bits; a sum or an entry has at most {}",
                Formula::MOST_BITS
            );
        }
        let (operator, number) = match change {
            None => {
                return self
                    .translation
                    .named(&field.name)
                    .and_then(|value| self.fitted(field, value, width));
            }
            Some(Change::LookUp(table)) => return self.entry(field, &table, width),
            Some(Change::Invert) => (Operator::Xor, -1),
            Some(Change::Offset(addend)) => (Operator::Add, addend),
        };
        if operator == Operator::Add && !fits(Range::only(number.abs()), width) {
            slips.note(
                at,
                &format!("the constant of `{field}` does not fit {width} bits, and wraps"),
            );
        }
        let source = (!self.translation.defines(&field.name))
            .then(|| look_up(&field.name, 0, self.names))
            .transpose()?;
        if field.kind().is_float() || source.is_some_and(|source| source.field.kind().is_float()) {
            refuse!(
                at,
                "`{field}` is arithmetic on a float, which may only be converted, or scaled in a formula"
            );
        }
        let source = match source {
            Some(source) => self.bits_of(
                source,
                source.bits.len().min(width),
                is_signed(field, change, source.field),
            ),
            None => self
                .translation
                .named(&field.name)
                .and_then(|value| self.translation.as_whole(at, value))?,
        };
        let formula = self.translation.draft.formula.get_mut();
        let number = formula.number(number);
        Ok(formula.insert(Node::Binary(operator, [source, number])))
    }

    /// `value`, as the type of `field` has it.
    fn fitted(&mut self, field: &Field, value: Value, width: usize) -> Reading<Part> {
        let at = field.name.at;
        if let Some(format) = field.format()? {
            self.converts_floats = true;
            return self.translation.as_float(at, value, format);
        }
        let part = match self.translation.float(value) {
            Some((bits, format))
                if field.kind() == Kind::Bits && format.bits() as usize == width =>
            {
                bits
            }
            _ => self.translation.as_whole(at, value)?,
        };
        let fit = self.translation.range(part).check_fit(width, field.kind().is_signed());
        fit.map(|()| part).or_else(|cause| refuse!(at, "`{field}` {cause}"))
    }

    /// The lowest `bits` of a field on the left.
    fn bits_of(&mut self, source: &Placed, bits: usize, is_signed: bool) -> Part {
        let number = self.names.get_index_of(source.field.name.text).expect("it has been found");
        self.translation.draft.formula.get_mut().insert(Node::Field { number, bits, is_signed })
    }

    /// The index is a formula, or the bits of a field. An entry may fit with a sign or without.
    fn entry(&mut self, field: &Field, name: &Token, width: usize) -> Reading<Part> {
        let (at, meaning) = (field.name.at, self.translation.meaning(name));
        let index = if self.translation.defines(&field.name) {
            self.translation
                .named(&field.name)
                .and_then(|value| self.translation.as_whole(at, value))?
        } else {
            let source = look_up(&field.name, 0, self.names)?;
            let bits = source.bits.len();
            if bits > MOST_INDEX_BITS {
                refuse!(
                    name.at,
                    "the index of `{field}` has {bits} bits; the limit is {MOST_INDEX_BITS}"
                );
            } else if let Some(have) =
                meaning.and_then(Meaning::entries).filter(|&have| have != 1 << bits)
            {
                let (table, need) = (name.shown(), 1 << bits);
                refuse!(
                    name.at,
                    "the table {table} has {have} entries, but the {bits} bits of {} need {need}",
                    field.name.shown()
                );
            }
            self.bits_of(source, bits, false)
        };
        match meaning {
            Some(Meaning::Table(table)) if !field.kind().is_float() => self
                .translation
                .push(name.at, Node::Entry(wrapped(table, name, field, width)?, index)),
            _ => self
                .translation
                .entry(name, index)
                .and_then(|value| self.fitted(field, value, width)),
        }
    }
}

/// `table`, for a `field` of `width` bits.
fn wrapped(table: &Table, name: &Token, field: &Field, width: usize) -> Reading<Table> {
    let (shown, advice) =
        (name.shown(), format!("{width} bits; give `{field}` a width, as in `t[x]:16`"));
    match table {
        Table::Known(entries) => {
            match entries.iter().find_position(|&&entry| !fits(Range::only(entry), width)) {
                Some((at, entry)) => refuse!(
                    name.at,
                    "entry {at} of the table {shown} is {entry}, which does not fit {advice}"
                ),
                None if Range::around(entries.iter().copied()).bits() <= width => Ok(table.clone()),
                None => Ok(Table::Known(
                    entries.iter().map(|entry| entry.rem_euclid(1 << width)).collect(),
                )),
            }
        }
        Table::Given { range, .. } if fits(*range, width) => Ok(table.clone()),
        Table::Given { .. } => {
            refuse!(name.at, "an entry of the table {shown} may not fit {advice}")
        }
    }
}
