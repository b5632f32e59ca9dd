//! Where the bits of each field lie in the records of one side.
//!
//! ```text
//!                       byte 0      byte 1     (each from its top bit)
//! b:5 g:6 r:5           gggbbbbb    rrrrrggg
//! be(r:5 g:6 b:5)       rrrrrggg    gggbbbbb
//! ```

use super::fields::{Field, Item, MAX_BITS, Record};
use crate::readers::notation::{Reading, refuse};

/// One repetition of a field.
pub struct Placed<'a, 'b> {
    pub field: &'b Field<'a>,
    pub repetition: usize,
    /// In the records together, lowest first.
    pub bits: Vec<usize>,
    pub array: usize,
}

type WidthOf<'c> = &'c dyn Fn(&Field, usize) -> Reading<usize>;

struct Layout<'a, 'b, 'c> {
    /// For a field that does not say, in a repetition.
    natural_width: WidthOf<'c>,
    placed: Vec<Placed<'a, 'b>>,
    sizes: Vec<usize>,
    end: usize,
}

/// The fields in order, and the size of each record.
pub fn lay_out<'a, 'b>(
    records: &'b [Record<'a>],
    natural_width: WidthOf,
) -> Reading<(Vec<Placed<'a, 'b>>, Vec<usize>)> {
    let mut layout = Layout { natural_width, placed: Vec::new(), sizes: Vec::new(), end: 0 };
    for record in records {
        let start = layout.end;
        layout.place(record, 0, false)?;
        let bits = layout.end - start;
        if let Some(Placed { field, .. }) = layout.placed.last().filter(|_| !bits.is_multiple_of(8))
        {
            let commas = if records.len() > 1 {
                "a comma starts another array, so part fields with spaces; or "
            } else {
                ""
            };
            refuse!(
                field.name.at,
                "the record that ends with `{field}` has {bits} bits, which is not whole bytes; \
                 {commas}pad it with `_:{}`, or repeat it, as in `(x:10)*4`",
                8 - bits % 8
            );
        }
        layout.sizes.push(bits / 8);
    }
    Ok((layout.placed, layout.sizes))
}

impl<'a, 'b> Layout<'a, 'b, '_> {
    fn place(
        &mut self,
        items: &'b [Item<'a>],
        repetition: usize,
        is_big_endian: bool,
    ) -> Reading<()> {
        for item in items {
            let start = self.end;
            match item {
                Item::Field(field) => self.field(field, repetition, is_big_endian)?,
                Item::Repeated(items, times) => {
                    let mut within = (0..*times).map(|time| repetition * times + time);
                    within
                        .try_for_each(|repetition| self.place(items, repetition, is_big_endian))?;
                }
                Item::Ordered(word, _) if is_big_endian => {
                    refuse!(word.at, "`{}( )` does not nest in `be( )`", word.text)
                }
                Item::Ordered(word, items) if word.is("le") => {
                    self.place(items, repetition, false)?
                }
                Item::Ordered(word, items) => {
                    self.place(items, repetition, true)?;
                    self.check_whole_bytes(start, word.at, "`be( )`")?;
                }
            }
        }
        Ok(())
    }

    fn field(
        &mut self,
        field: &'b Field<'a>,
        repetition: usize,
        is_within_be: bool,
    ) -> Reading<()> {
        let (start, at) = (self.end, field.name.at);
        let natural = (self.natural_width)(field, repetition)?;
        self.end += field.width.map_or(natural, |width| width.bits);
        if self.end > MAX_BITS {
            refuse!(at, "`{field}` takes the records past the limit of {} bytes", MAX_BITS / 8);
        }
        let is_big_endian =
            field.width.and_then(|width| width.is_big_endian).unwrap_or(is_within_be);
        match (is_big_endian, is_within_be) {
            (false, true) => refuse!(at, "`{field}` is little-endian, but stands within `be( )`"),
            (true, false) => self.check_whole_bytes(start, at, &format!("`{field}`"))?,
            _ => {}
        }
        let bits = match is_big_endian {
            true => (start..self.end).rev().map(|from_the_top| from_the_top ^ 7).collect(),
            false => (start..self.end).collect(),
        };
        self.placed.push(Placed { field, repetition, bits, array: self.sizes.len() });
        Ok(())
    }

    fn check_whole_bytes(&self, start: usize, at: usize, what: &str) -> Reading<()> {
        if !start.is_multiple_of(8) || !self.end.is_multiple_of(8) {
            refuse!(
                at,
                "{what} is big-endian, so it must hold whole bytes; it has {} bits, and starts {} bits into a byte",
                self.end - start,
                start % 8
            );
        }
        Ok(())
    }
}
