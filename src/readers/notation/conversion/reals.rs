//! Real numbers in formulas. None is worked out at run time: each becomes an exact conversion, or a table.
//!
//! ```text
//! l / 32768.0                                  a power of two times a field: its bits are rearranged
//! clamp(round(l * 32768), -32768, 32767)       the same, and back to a whole number
//! (r - 123.675) / 58.395, with r a byte        256 doubles, each rounded once
//! ```

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use typed_index_collections::TiVec;

use crate::id::id;
use crate::readers::notation::formula::Infix;
use crate::shuffle::formula::floats::{Format, Scaled};
use crate::shuffle::formula::{Draft, Formula, Node, Number, Operator, Part, Range, Table};

id! {
    /// A place in [`Reals`].
    RealId
}

/// Of all the fields of a formula that becomes a table.
const MOST_BITS_TABULATED: usize = 8;
/// A power of two past this takes every float out of every range.
const MOST_SCALE: i64 = 512;

const WAY_OUT: &str = "For other real arithmetic, write a function for whole vectors, as in `y = f(x), f = extern f16(f16)`";

/// A function of one number: its name, what it does, and whether it gives a whole number.
pub type Named = (&'static str, fn(f64) -> f64, bool);

pub const FUNCTIONS: [Named; 13] = [
    ("round", f64::round_ties_even, true),
    ("floor", f64::floor, true),
    ("ceil", f64::ceil, true),
    ("abs", f64::abs, false),
    ("sqrt", f64::sqrt, false),
    ("exp", f64::exp, false),
    ("exp2", f64::exp2, false),
    ("log", f64::ln, false),
    ("log2", f64::log2, false),
    ("log10", f64::log10, false),
    ("sin", f64::sin, false),
    ("cos", f64::cos, false),
    ("tanh", f64::tanh, false),
];

#[derive(Clone)]
pub enum Real {
    Constant(f64),
    Whole(Part),
    /// By its bits.
    Float(Part, Format),
    Entry(Arc<[f64]>, Part),
    Binary(Infix, [RealId; 2]),
    Function(Named, RealId),
    Choice([RealId; 3]),
}

impl Real {
    fn operands(&self) -> &[RealId] {
        match self {
            Real::Constant(_) | Real::Whole(_) | Real::Float(..) | Real::Entry(..) => &[],
            Real::Binary(_, ids) => ids,
            Real::Function(_, id) => std::slice::from_ref(id),
            Real::Choice(ids) => ids,
        }
    }

    /// Given those of its operands, and of the part that it reads.
    fn value(&self, of: impl Fn(RealId) -> f64, part: i128) -> f64 {
        match *self {
            Real::Constant(value) => value,
            Real::Whole(_) => part as f64,
            Real::Float(..) => unreachable!("a float has too many bits for a table"),
            Real::Entry(ref entries, _) => entries[part as usize],
            Real::Binary(infix, [left, right]) => apply(infix, of(left), of(right)),
            Real::Function(named, id) => named.1(of(id)),
            Real::Choice([condition, yes, no]) => of(if of(condition) != 0.0 { yes } else { no }),
        }
    }
}

/// The operators on bits never get here.
fn apply(infix: Infix, left: f64, right: f64) -> f64 {
    use Operator::*;
    match infix {
        Infix::Power => left.powf(right),
        Infix::FloorDivide => (left / right).floor(),
        Infix::Plain(Add) => left + right,
        Infix::Plain(Subtract) => left - right,
        Infix::Plain(Multiply) => left * right,
        Infix::Plain(Divide) => left / right,
        Infix::Plain(Remainder) => left - right * (left / right).floor(),
        Infix::Plain(Min) => left.min(right),
        Infix::Plain(Max) => left.max(right),
        Infix::Plain(Equal) => (left == right).into(),
        Infix::Plain(Unequal) => (left != right).into(),
        Infix::Plain(Less) => (left < right).into(),
        Infix::Plain(AtMost) => (left <= right).into(),
        Infix::Plain(Greater) => (left > right).into(),
        Infix::Plain(AtLeast) => (left >= right).into(),
        _ => unreachable!("it takes only whole numbers"),
    }
}

/// Operands point backwards. Errors say why a real cannot be had, to follow the word "this".
#[derive(Default)]
pub struct Reals(TiVec<RealId, Real>);

impl Reals {
    pub fn push(&mut self, real: Real) -> RealId {
        let is_constant = !real.operands().is_empty()
            && real.operands().iter().all(|&id| self.constant(id).is_some());
        let folded = is_constant
            .then(|| Real::Constant(real.value(|id| self.constant(id).expect("a constant"), 0)));
        self.0.push_and_get_key(folded.unwrap_or(real))
    }

    pub fn constant(&self, id: RealId) -> Option<f64> {
        if let Real::Constant(value) = self.0[id] { Some(value) } else { None }
    }

    /// The bits and the format of one that is only a float.
    pub fn float(&self, id: RealId) -> Option<(Part, Format)> {
        if let Real::Float(part, format) = self.0[id] { Some((part, format)) } else { None }
    }

    /// The bits of the nearest float.
    pub fn as_float<'a>(
        &self,
        id: RealId,
        format: Format,
        draft: &'a Draft,
    ) -> Result<Number<'a>, String> {
        match self.scaled(id, draft) {
            Some(scaled) => Ok(scaled.as_float(format)),
            None => self.tabulated(id, draft, |value| Ok(format.encode(value).into())),
        }
    }

    /// For one that has only whole values.
    pub fn as_whole<'a>(&self, id: RealId, draft: &'a Draft) -> Result<Number<'a>, String> {
        let unbounded = || "may be too large for any field; write `clamp` round it".to_owned();
        match self.rounded(id, draft) {
            Some((scaled, _, bounds))
                if scaled.format.is_some() && bounds.bits() > Formula::MOST_BITS =>
            {
                Err(unbounded())
            }
            Some((scaled, offset, bounds)) => {
                let most = Range::of_bits(Formula::MOST_BITS - 1, true)
                    .within(bounds.plus(Range::only(-offset)));
                let bounds = scaled.format.map_or(most, |_| bounds.plus(Range::only(-offset)));
                Ok(scaled.as_whole(bounds) + Number::constant(offset))
            }
            None => self.tabulated(id, draft, |value| match value {
                _ if value.is_nan() => Ok(0),
                _ if value.abs() < 2f64.powi(63) => Ok(value as i128),
                _ => Err(unbounded()),
            }),
        }
    }

    /// If it is a power of two times a float or a whole number.
    fn scaled<'a>(&self, mut id: RealId, draft: &'a Draft) -> Option<Scaled<'a>> {
        let mut factor = 1.0;
        let (part, format) = loop {
            (id, factor) = match self.0[id] {
                Real::Whole(part) => break (part, None),
                Real::Float(part, format) => break (part, Some(format)),
                Real::Binary(Infix::Plain(Operator::Divide), [left, right]) => {
                    (left, factor / self.constant(right)?)
                }
                Real::Binary(Infix::Plain(Operator::Multiply), ids) => {
                    self.with_a_constant(ids).map(|(id, own)| (id, factor * own))?
                }
                _ => return None,
            };
        };
        let scale = f64::abs(factor).log2().round() as i64;
        let is_exact = (-MOST_SCALE..=MOST_SCALE).contains(&scale)
            && 2f64.powi(scale as i32) == f64::abs(factor);
        is_exact.then(|| Scaled {
            source: draft.number(part),
            format,
            scale,
            is_negated: factor < 0.0,
        })
    }

    /// The operand that is no constant, and the other.
    fn with_a_constant(&self, [left, right]: [RealId; 2]) -> Option<(RealId, f64)> {
        self.constant(right).map(|own| (left, own)).or_else(|| Some((right, self.constant(left)?)))
    }

    /// If it is `round` of such a one, with constants added and clamps round it: what is added, and the bounds of it all.
    fn rounded<'a>(&self, mut id: RealId, draft: &'a Draft) -> Option<(Scaled<'a>, i128, Range)> {
        const FAR: i128 = 1 << 100;
        let (mut offset, mut bounds) = (0, Range::new(-FAR, FAR));
        loop {
            let (operator, ids) = match self.0[id] {
                Real::Function(("round", ..), inner) => {
                    return Some((self.scaled(inner, draft)?, offset, bounds));
                }
                Real::Binary(Infix::Plain(operator), ids) => (operator, ids),
                _ => return None,
            };
            let constant;
            (id, constant) =
                self.with_a_constant(ids).map(|(id, own)| (id, (own as i128).clamp(-FAR, FAR)))?;
            match operator {
                Operator::Add => offset += constant,
                Operator::Subtract if id == ids[0] => offset -= constant,
                Operator::Min => {
                    bounds = Range::new(-2 * FAR, (constant + offset).max(-2 * FAR)).within(bounds)
                }
                Operator::Max => {
                    bounds = Range::new((constant + offset).min(2 * FAR), 2 * FAR).within(bounds)
                }
                _ => return None,
            }
        }
    }

    /// A table with `entry` of each of its values.
    fn tabulated<'a>(
        &self,
        id: RealId,
        draft: &'a Draft,
        entry: impl Fn(f64) -> Result<i128, String>,
    ) -> Result<Number<'a>, String> {
        let (values, index) = match &self.0[id] {
            Real::Entry(entries, index) => (entries.to_vec(), draft.number(*index)),
            _ => self.values(id, draft)?,
        };
        let entries = values.into_iter().map(entry).try_collect()?;
        Ok(draft.push(Node::Entry(Table::Known(entries), draft.part(index))))
    }

    /// One for each setting of its fields, and the number that those make side by side.
    fn values<'a>(&self, root: RealId, draft: &'a Draft) -> Result<(Vec<f64>, Number<'a>), String> {
        // Those that it needs, from the last, each with the formula of the part that it reads.
        let mut needed = IndexMap::from([(root, None)]);
        // For each field: its lowest bit in the index, and its bits.
        let mut fields = IndexMap::<usize, (usize, usize)>::new();
        for (id, real) in self.0.iter_enumerated().rev() {
            if !needed.contains_key(&id) {
                continue;
            }
            needed.extend(real.operands().iter().map(|&operand| (operand, None)));
            let (Real::Whole(part) | Real::Float(part, _) | Real::Entry(_, part)) = real else {
                continue;
            };
            let (formula, numbers) = draft.formula.borrow().extract(*part);
            for node in formula.nodes() {
                if let Node::Field { number, bits, .. } = *node {
                    let lowest = fields.values().map(|own| own.1).sum();
                    fields.entry(numbers[number]).or_insert((lowest, bits));
                }
            }
            if formula.is_open() || matches!(real, Real::Float(..)) {
                return Err(format!(
                    "is real arithmetic on a float or an argument. A float may be scaled by a power of two, converted and rounded. {WAY_OUT}"
                ));
            }
            needed[&id] = Some((formula, numbers));
        }
        let bits: usize = fields.values().map(|own| own.1).sum();
        if bits > MOST_BITS_TABULATED {
            return Err(format!(
                "is real arithmetic on {bits} bits. Up to {MOST_BITS_TABULATED} become a table, and more may be scaled by a power of two. {WAY_OUT}"
            ));
        }
        needed.sort_keys();
        let value = |setting: u64| {
            let mut values = IndexMap::<RealId, f64>::new();
            for (&id, read) in &needed {
                let part = read.as_ref().map_or(0, |(formula, numbers)| {
                    formula.value(
                        &|field| setting >> fields[&numbers[field]].0,
                        &|_| 0,
                        &mut Vec::new(),
                    )
                });
                values.insert(id, self.0[id].value(|operand| values[&operand], part));
            }
            values[&root]
        };
        let placed = |(&number, &(lowest, bits)): (&usize, &(usize, usize))| {
            draft.push(Node::Field { number, bits, is_signed: false }) << lowest as i64
        };
        Ok((
            (0..1 << bits).map(value).collect(),
            fields.iter().map(placed).reduce(|index, field| index + field).unwrap_or(0.into()),
        ))
    }
}
