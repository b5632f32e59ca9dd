//! The sizes of types on Hexagon, and where their members lie.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::statement::parts;
use super::{Token, bracketed, element_bytes, tokens};

const MOST_NESTING: usize = 32;

/// How a type lies in memory.
pub struct Shape {
    pub bytes: u32,
    alignment: u32,
    pub members: Members,
}

pub enum Members {
    None,
    Elements(Rc<Shape>),
    /// Each with its offset.
    Fields(Vec<(u32, Rc<Shape>)>),
}

pub struct Types<'a, 'b> {
    module: &'a str,
    /// Where the definition of each named type starts.
    definitions: &'b FxHashMap<&'a str, usize>,
    known: RefCell<FxHashMap<&'a str, Option<Rc<Shape>>>>,
}

/// The width of an integer, a float or a pointer.
pub fn scalar_bits(kind: &[Token]) -> Option<usize> {
    match kind {
        [.., star] if star.text == "*" => Some(32),
        [word] => match word.text.strip_prefix('i') {
            Some(digits) => digits.parse().ok().filter(|bits| (1..=128).contains(bits)),
            None => element_bytes(word.text).map(|bytes| 8 * bytes),
        },
        _ => None,
    }
}

impl<'a, 'b> Types<'a, 'b> {
    pub fn new(module: &'a str, definitions: &'b FxHashMap<&'a str, usize>) -> Self {
        Types { module, definitions, known: RefCell::default() }
    }

    /// `None` for a type that has vectors, or no size.
    pub fn shape(&self, kind: &[Token<'a>]) -> Option<Rc<Shape>> {
        self.nested(kind, 0)
    }

    fn nested(&self, kind: &[Token<'a>], depth: usize) -> Option<Rc<Shape>> {
        (depth < MOST_NESTING).then_some(())?;
        if let Some(bits) = scalar_bits(kind) {
            let bytes =
                Some(bits.div_ceil(8).next_power_of_two() as u32).filter(|&bytes| bytes <= 8)?;
            return Some(Rc::new(Shape { bytes, alignment: bytes, members: Members::None }));
        }
        match kind {
            [name] => self.named(name.text, depth),
            [open, count, _, element @ .., _] if open.text == "[" => {
                let element = self.nested(element, depth + 1)?;
                let bytes = element.bytes.checked_mul(count.text.parse().ok()?)?;
                let alignment = element.alignment;
                Some(Rc::new(Shape { bytes, alignment, members: Members::Elements(element) }))
            }
            [open, fields @ .., _] if open.text == "{" => self.structure(fields, false, depth),
            [_, open, fields @ .., _, _] if open.text == "{" => self.structure(fields, true, depth),
            _ => None,
        }
    }

    fn named(&self, name: &'a str, depth: usize) -> Option<Rc<Shape>> {
        if let Some(known) = self.known.borrow().get(name) {
            return known.clone();
        }
        let (mut definition, mut open) = (Vec::new(), 0);
        for token in tokens(self.module, *self.definitions.get(name)?) {
            open += token.nesting();
            definition.push(token);
            if open <= 0 {
                break;
            }
        }
        let is_a_struct = bracketed(&definition).is_some_and(|length| length > 1);
        let shape = self.nested(&definition, depth + 1).filter(|_| is_a_struct);
        self.known.borrow_mut().insert(name, shape.clone());
        shape
    }

    fn structure(&self, kinds: &[Token<'a>], is_packed: bool, depth: usize) -> Option<Rc<Shape>> {
        let (mut fields, mut end, mut alignment) = (Vec::new(), 0u32, 1);
        for kind in parts(kinds).filter(|kind| !kind.is_empty()) {
            let field = self.nested(kind, depth + 1)?;
            let own = if is_packed { 1 } else { field.alignment };
            let offset = end.checked_next_multiple_of(own)?;
            (end, alignment) = (offset.checked_add(field.bytes)?, alignment.max(own));
            fields.push((offset, field));
        }
        let bytes = end.checked_next_multiple_of(alignment)?;
        Some(Rc::new(Shape { bytes, alignment, members: Members::Fields(fields) }))
    }
}
