//! The bits that a field on the right stands for.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::fields::{Change, Content, Field};
use super::layout::Placed;
use super::translation::Translation;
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
            Content::Constant(value) if value != 0 && field.kind().is_float() => {
                refuse!(at, "`{field}` is a float; write its bits, as in `0x3f800000:32`")
            }
            Content::Constant(value) if fits(Range::only(value), width) => {
                Ok(Bit::all_of(value, width))
            }
            Content::Constant(_) => {
                refuse!(at, "`{field}` does not fit {width} bits; give it a width, as in `1000:16`")
            }
            Content::Named(change @ (None | Some(Change::Invert)))
                if !self.translation.defines(&field.name) =>
            {
                self.moved(placed, change)
            }
            Content::Named(change) => {
                if !self.recipes.contains_key(&at) {
                    let part = self.part(placed, change, slips)?;
                    self.recipes
                        .insert(at, Rc::new(Recipe::new(&self.translation.formula, part, width)));
                }
                self.computed(placed, &self.recipes[&at].clone())
            }
        }
    }

    fn moved(
        &mut self,
        Placed { field, repetition, bits, .. }: &Placed,
        change: Option<Change>,
    ) -> Reading<Vec<Bit>> {
        let source = look_up(&field.name, *repetition, self.names)?;
        let (at, width, own) = (field.name.at, bits.len(), source.bits.len());
        check_floats(field, change, source, width)?;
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
        let source = match change {
            Some(change) if !self.translation.defines(&field.name) => {
                self.changed_field(field, change, width)?
            }
            _ if field.kind().is_float() => refuse!(at, "`{field}` is a float, which only moves"),
            _ => self.translation.named(&field.name)?,
        };
        let range = self.translation.formula.range(source);
        if matches!(change, None | Some(Change::Invert)) {
            range
                .check_fit(width, field.kind().is_signed())
                .or_else(|cause| refuse!(at, "`{field}` {cause}"))?;
        }
        let (operator, number) = match change {
            None => return Ok(source),
            Some(Change::Invert) => (Operator::Xor, -1),
            Some(Change::Offset(addend)) => {
                if !fits(Range::only(addend.abs()), width) {
                    slips.note(
                        at,
                        &format!("the constant of `{field}` does not fit {width} bits, and wraps"),
                    );
                }
                (Operator::Add, addend)
            }
            Some(Change::LookUp(name)) => {
                let table = self.translation.table(&name)?;
                if !self.translation.defines(&field.name) && range.high + 1 != table.count() as i128
                {
                    let (table, have, bits, need) =
                        (name.shown(), table.count(), range.bits(), range.high + 1);
                    refuse!(
                        name.at,
                        "the table {table} has {have} entries, but the {bits} bits of {} need {need}",
                        field.name.shown()
                    );
                }
                let table = fitted(table, &name, field, width)?;
                return self.translation.push(name.at, Node::Entry(table, source));
            }
        };
        let formula = &mut self.translation.formula;
        let number = formula.number(number);
        Ok(formula.insert(Node::Binary(operator, [source, number])))
    }

    /// The field that is added to, or that is an index.
    fn changed_field(&mut self, field: &Field, change: Change, width: usize) -> Reading<Part> {
        let source = look_up(&field.name, 0, self.names)?;
        check_floats(field, Some(change), source, width)?;
        let (number, own) = (
            self.names.get_index_of(source.field.name.text).expect("it has been found"),
            source.bits.len(),
        );
        let (bits, is_signed) = match change {
            Change::LookUp(table) if own > MOST_INDEX_BITS => {
                refuse!(
                    table.at,
                    "the index of `{field}` has {own} bits; the limit is {MOST_INDEX_BITS}"
                )
            }
            Change::LookUp(_) => (own, false),
            _ => (own.min(width), is_signed(field, Some(change), source.field)),
        };
        Ok(self.translation.formula.insert(Node::Field { number, bits, is_signed }))
    }
}

/// `table`, for a `field` of `width` bits.
fn fitted(table: Table, name: &Token, field: &Field, width: usize) -> Reading<Table> {
    let (shown, advice) =
        (name.shown(), format!("{width} bits; give `{field}` a width, as in `t[x]:16`"));
    match &table {
        Table::Known(entries) => {
            match entries.iter().find_position(|&&entry| !fits(Range::only(entry), width)) {
                Some((at, entry)) => refuse!(
                    name.at,
                    "entry {at} of the table {shown} is {entry}, which does not fit {advice}"
                ),
                None if Range::around(entries.iter().copied()).bits() <= width => Ok(table),
                None => Ok(Table::Known(
                    entries.iter().map(|entry| entry.rem_euclid(1 << width)).collect(),
                )),
            }
        }
        Table::Given { range, .. } if fits(*range, width) => Ok(table),
        Table::Given { .. } => {
            refuse!(name.at, "an entry of the table {shown} may not fit {advice}")
        }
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
        refuse!(
            field.name.at,
            "a float only moves, so `{field}` cannot be made of `{}`",
            source.field
        );
    }
    Ok(())
}
