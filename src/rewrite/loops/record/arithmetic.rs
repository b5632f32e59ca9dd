//! From LLVM's arithmetic, which wraps, to a formula's, which does not.
//!
//! The part for a value agrees with it only in the low bits that some reader *demands*. Where a reader needs the
//! number itself, the part's range mostly shows that nothing has wrapped; and otherwise it is masked.
//!
//! ```text
//! trunc (lshr (112*b + 65462*g + 32896), 8) to i8        16 bits are demanded of the sum
//! (112*b - 74*g + 32896) >> 8                            which is 14026 to 61456, so it is the number too
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::readers::ir::{Operation, Word};
use crate::rewrite::loops::obstacle::{Attempt, Obstacle};
use crate::rewrite::loops::trace::{self, Id, Values};
use crate::shuffle::formula::Operator::{self, *};
use crate::shuffle::formula::{Formula, Node, Part, Range, Table};

/// What a value is to the formula.
#[derive(Clone)]
pub enum Kind {
    Leaf(Node),
    /// The entry at an `index`, without so many of its `lowest` bits.
    Entry {
        table: Table,
        index: Id,
        lowest: usize,
    },
    Computed,
}

pub type Classify<'c> = &'c mut dyn FnMut(Id) -> Attempt<Kind>;

pub struct Arithmetic<'a> {
    pub values: &'a Values,
    pub formula: Formula,
    /// Operands come first.
    pub kinds: IndexMap<Id, Kind, FxBuildHasher>,
    pub demands: FxHashMap<Id, usize>,
    pub parts: FxHashMap<Id, Part>,
}

/// The values that `id` may have, whatever is loaded.
pub fn range(values: &Values, id: Id, is_signed: bool) -> Range {
    let classify = &mut |id: Id| {
        Ok(match values.node(id) {
            trace::Node::Compute(..) => Kind::Computed,
            _ => Kind::Leaf(Node::Field {
                number: id.index(),
                bits: values.bits(id),
                is_signed: false,
            }),
        })
    };
    let range =
        Arithmetic::of(values, &[(id, values.bits(id))], classify, true).and_then(|mut own| {
            let part = own.exact(id, is_signed)?;
            Ok(own.formula.range(part))
        });
    range.unwrap_or(Range::of_bits(values.bits(id), is_signed))
}

impl<'a> Arithmetic<'a> {
    /// Each of the `roots` has the bits that are demanded of it. Constants are not classified.
    pub fn of(
        values: &'a Values,
        roots: &[(Id, usize)],
        classify: Classify,
        finds_clamps: bool,
    ) -> Attempt<Self> {
        let (formula, kinds, parts) = Default::default();
        let mut own =
            Arithmetic { values, formula, kinds, demands: roots.iter().copied().collect(), parts };
        roots.iter().try_for_each(|root| own.visit(root.0, classify))?;
        for (&id, kind) in own.kinds.iter().rev() {
            for (operand, bits) in needs(values, id, kind, own.demands[&id]) {
                own.demands
                    .entry(operand)
                    .and_modify(|most| *most = bits.max(*most))
                    .or_insert(bits);
            }
        }
        for (id, kind) in own.kinds.clone() {
            let part = match (kind, values.node(id)) {
                (Kind::Leaf(node), _) => own.push(node)?,
                (Kind::Entry { table, index, lowest }, _) => {
                    let index = own.exact(index, false)?;
                    let entry = own.push(Node::Entry(table, index)).map_err(|_| Obstacle::Table)?;
                    own.by(ShiftDown, entry, lowest as i128)?
                }
                (Kind::Computed, trace::Node::Compute(operation, ids)) => {
                    match finds_clamps.then(|| own.as_a_clamp(id)).flatten() {
                        Some(clamp) => clamp,
                        None => own.operate(operation, &ids, own.demands[&id])?,
                    }
                }
                _ => unreachable!("only an instruction is computed"),
            };
            own.parts.insert(id, part);
        }
        Ok(own)
    }

    fn visit(&mut self, id: Id, classify: Classify) -> Attempt<()> {
        if !self.kinds.contains_key(&id) {
            let kind = match self.values.constant(id) {
                Some(word) => Kind::Leaf(Node::Number(word.number(true))),
                None => classify(id)?,
            };
            needs(self.values, id, &kind, self.values.bits(id))
                .into_iter()
                .try_for_each(|own| self.visit(own.0, classify))?;
            self.kinds.insert(id, kind);
        }
        Ok(())
    }

    fn push(&mut self, node: Node) -> Attempt<Part> {
        self.formula.push(node).map_err(|_| Obstacle::Wide)
    }

    /// Without the operations that change nothing.
    fn binary(&mut self, operator: Operator, parts @ [left, right]: [Part; 2]) -> Attempt<Part> {
        let ranges = parts.map(|own| self.formula.range(own));
        let keeps_all = |mask: i128| {
            mask == -1 || mask & (mask + 1) == 0 && Range::new(0, mask).holds(ranges[0])
        };
        match (operator, ranges.map(Range::single)) {
            (Add | Multiply | And | Or | Xor, [Some(_), None]) => {
                self.binary(operator, [right, left])
            }
            (Add | Subtract | Or | Xor | ShiftUp | ShiftDown, [_, Some(0)])
            | (Multiply | Divide, [_, Some(1)]) => Ok(left),
            (Subtract, [_, Some(less @ ..0)]) => self.by(Add, left, -less),
            (And, [_, Some(mask)]) if keeps_all(mask) => Ok(left),
            (Or, [_, Some(-1)]) => Ok(right),
            _ => self.push(Node::Binary(operator, parts)),
        }
    }

    pub fn by(&mut self, operator: Operator, left: Part, right: i128) -> Attempt<Part> {
        let right = self.formula.number(right);
        self.binary(operator, [left, right])
    }

    /// A part with the same lowest `bits` as this one, in the range of that type, if one constant gets it there.
    fn unwrapped(&mut self, part: Part, bits: usize, is_signed: bool) -> Option<Part> {
        let (own, wanted) = (self.formula.range(part), Range::of_bits(bits, is_signed));
        let excess = (own.low - wanted.low) >> bits << bits;
        match *self.formula.node(part) {
            _ if own.high - excess <= wanted.high => self.by(Subtract, part, excess).ok(),
            _ if bits == 1 && own == Range::TRUTH => self.by(Multiply, part, -1).ok(),
            Node::Field { number, bits: own, .. } if own >= bits => {
                self.push(Node::Field { number, bits, is_signed }).ok()
            }
            _ => None,
        }
    }

    fn wrapped(&mut self, part: Part, bits: usize, is_signed: bool) -> Attempt<Part> {
        if let Some(unwrapped) = self.unwrapped(part, bits, is_signed) {
            return Ok(unwrapped);
        }
        let half = -Range::of_bits(bits, is_signed).low;
        let raised = self.by(Add, part, half)?;
        let masked = self.by(And, raised, (1 << bits) - 1)?;
        self.by(Subtract, masked, half)
    }

    /// The number that `id` is. All its bits are demanded.
    pub fn exact(&mut self, id: Id, is_signed: bool) -> Attempt<Part> {
        self.wrapped(self.parts[&id], self.values.bits(id), is_signed)
    }

    /// A part with the lowest `bits` of `id`. For a constant, the least of those.
    fn low(&mut self, id: Id, bits: usize, is_signed: bool) -> Part {
        let part = self.parts[&id];
        self.formula
            .range(part)
            .single()
            .map_or(part, |value| self.formula.number(Word::new(value, bits).number(is_signed)))
    }

    fn operate(&mut self, operation: Operation, ids: &[Id], demand: usize) -> Attempt<Part> {
        let (first, width) = (ids[0], self.values.bits(ids[0]));
        let (operator, is_signed) = match operation {
            Operation::Resize { .. } if demand <= width => return Ok(self.parts[&first]),
            Operation::Resize { is_signed } => return self.exact(first, is_signed),
            Operation::Select => return self.choice(first, [ids[1], ids[2]], demand),
            Operation::Binary { operator, is_signed } => (operator, is_signed),
        };
        match operator {
            Xor if self.values.constant(ids[1]).is_some() => self.flipped(first, ids[1], demand),
            Add | Subtract | Multiply | And | Or | Xor => {
                let is_a_number = matches!(operator, Add | Subtract | Multiply) || demand >= 32;
                let parts = [first, ids[1]].map(|id| self.low(id, demand, is_a_number));
                let is_all_ones =
                    |part| self.formula.range(part).single() == Some((1 << demand) - 1);
                match parts.into_iter().find(|&part| operator == Or && is_all_ones(part)) {
                    Some(ones) => Ok(ones),
                    None => self.wrapping(operator, parts, demand),
                }
            }
            ShiftUp => {
                let count = self.count(ids[1])?;
                self.wrapping(ShiftUp, [self.parts[&first], count], demand)
            }
            ShiftDown => {
                let (part, bits) = (
                    self.parts[&first],
                    distance(self.values, ids[1]).map_or(usize::MAX, |by| by + demand),
                );
                let source = match bits <= width {
                    false => self.exact(first, is_signed)?,
                    // Nothing above a word is to be worked out.
                    true if bits <= 32 && self.formula.range(part).bits() > 32 => {
                        self.wrapped(part, 32, false)?
                    }
                    true if self.formula.range(part).bits() <= bits
                        && self.formula.range(part).has(0) =>
                    {
                        part
                    }
                    true => self.unwrapped(part, bits, is_signed).unwrap_or(part),
                };
                let count = self.count(ids[1])?;
                self.binary(ShiftDown, [source, count])
            }
            Divide | Remainder => self.division(operator, [first, ids[1]], is_signed),
            _ => {
                let is_signed = is_signed
                    || matches!(operator, Equal | Unequal)
                        && self.formula.range(self.parts[&first]).is_signed();
                let parts = [self.exact(first, is_signed)?, self.exact(ids[1], is_signed)?];
                self.binary(operator, parts)
            }
        }
    }

    /// Its operands are masked if it would be too wide.
    fn wrapping(
        &mut self,
        operator: Operator,
        [left, right]: [Part; 2],
        demand: usize,
    ) -> Attempt<Part> {
        self.binary(operator, [left, right]).or_else(|_| {
            let right =
                if operator == ShiftUp { right } else { self.wrapped(right, demand, false)? };
            let left = self.wrapped(left, demand, false)?;
            self.binary(operator, [left, right])
        })
    }

    /// A `xor` is often how LLVM says `-1 - x`, or `x + 128` in a byte.
    fn flipped(&mut self, id: Id, mask: Id, demand: usize) -> Attempt<Part> {
        let parts @ [part, mask] = [self.parts[&id], self.low(mask, demand, false)];
        match self.formula.range(mask).low + 1 {
            all if all == 1 << demand && demand > 1 => {
                let minus_one = self.formula.number(-1);
                self.wrapping(Subtract, [minus_one, part], demand)
            }
            top if top - 1 == 1 << (demand - 1) && demand > 1 => self.wrapping(Add, parts, demand),
            _ => self.binary(Xor, parts),
        }
    }

    fn count(&mut self, id: Id) -> Attempt<Part> {
        let (count, width) = (self.exact(id, false)?, self.values.bits(id) as i128);
        if self.formula.range(count).high < width {
            Ok(count)
        } else {
            self.by(Remainder, count, width)
        }
    }

    /// It rounds towards zero.
    fn division(
        &mut self,
        operator: Operator,
        [dividend, divisor]: [Id; 2],
        is_signed: bool,
    ) -> Attempt<Part> {
        let divisor = self
            .values
            .constant(divisor)
            .map(|word| word.number(is_signed))
            .filter(|&own| own != 0);
        let (dividend, divisor) =
            (self.exact(dividend, is_signed)?, divisor.ok_or(Obstacle::Divides)?);
        let is_negative = self.by(Less, dividend, 0)?;
        let nudge = self.by(Multiply, is_negative, divisor.abs() - 1)?;
        let nudged = self.binary(Add, [dividend, nudge])?;
        let quotient = self.by(Divide, nudged, divisor.abs())?;
        match operator {
            Divide => self.by(Multiply, quotient, divisor.signum()),
            _ if nudged == dividend => self.by(Remainder, dividend, divisor.abs()),
            _ => {
                let multiple = self.by(Multiply, quotient, divisor.abs())?;
                self.binary(Subtract, [dividend, multiple])
            }
        }
    }

    /// An arm that is compared is the same part as in the comparison, so that an extreme is seen to be one.
    fn choice(&mut self, condition: Id, arms: [Id; 2], demand: usize) -> Attempt<Part> {
        let (compared, is_signed) = match (&self.kinds[&condition], self.values.node(condition)) {
            (
                Kind::Computed,
                trace::Node::Compute(Operation::Binary { operator, is_signed }, ids),
            ) if operator.compares() => (ids.to_vec(), is_signed),
            _ => (Vec::new(), false),
        };
        let mut arm = |id: Id| match compared.contains(&id) {
            true => self.exact(id, is_signed),
            false => Ok(self.low(id, demand, is_signed && demand > 8)),
        };
        let [yes, no] = [arm(arms[0])?, arm(arms[1])?];
        let condition = self.exact(condition, false)?;
        self.push(Node::Choice([condition, yes, no]))
    }
}

/// That of a shift, if it is a constant.
pub fn distance(values: &Values, count: Id) -> Option<usize> {
    values.constant(count).map(|word| word.value as usize % word.bits)
}

/// Each operand of `id`, with the bits that are demanded of it.
fn needs(values: &Values, id: Id, kind: &Kind, demand: usize) -> Vec<(Id, usize)> {
    let (operation, ids) = match (kind, values.node(id)) {
        (Kind::Entry { index, .. }, _) => return vec![(*index, values.bits(*index))],
        (Kind::Computed, trace::Node::Compute(operation, ids)) => (operation, ids),
        _ => return Vec::new(),
    };
    let (all, constant) = (usize::MAX, values.constant(ids[ids.len() - 1]));
    let demands = match operation {
        Operation::Resize { .. } | Operation::Select => [demand; 3],
        Operation::Binary { operator, .. } => {
            match (operator, constant.and(ids.last()).and_then(|&own| distance(values, own))) {
                (And, Some(_)) => [
                    constant
                        .map_or(demand, |mask| Range::only(mask.number(false)).bits().min(demand)),
                    demand,
                    0,
                ],
                (Add | Subtract | Multiply | And | Or | Xor, _) => [demand; 3],
                (ShiftUp, by) => [demand.saturating_sub(by.unwrap_or(0)), all, 0],
                (ShiftDown, Some(by)) => [demand + by, all, 0],
                _ => [all; 3],
            }
        }
    };
    ids.into_iter()
        .zip(demands)
        .map(|(id, bits)| (id, bits.clamp(1, values.bits(id))))
        .collect_vec()
}
