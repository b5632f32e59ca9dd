//! Weighted sums. Each term is taken by the best instruction that can, in this order:
//!
//! ```text
//! 66*r + 25*b, neighbours in a record        vdmpy, or vrmpy for four: the fields stay interleaved
//! 298*y, a byte in a sum of halfwords        vmpy, which widens and accumulates
//! a + b, likewise                            a vadd that widens
//! anything else                              vmpyi or vasl if it has a weight, and vadd or vsub
//! ```

use itertools::Itertools;

use super::products::{self, in_every_element};
use super::{Lowering, Value, Want};
use crate::machine::{Element, Numeric, Op, Verb};
use crate::selector::formulas::normal::{Id, Node, Sum, Variability};
use crate::selector::stack::OpRef;
use crate::shuffle::bits::Bit;
use crate::shuffle::formula::{Range, extended};

type Term = (Id, i128);

/// Some of the terms, added up.
#[derive(Default)]
struct Total {
    value: Option<Value>,
    /// Whether nothing else reads it, so that an instruction may add to it in place.
    is_own: bool,
    /// Its vectors, while they are the halves of pairs.
    pairs: Option<Vec<OpRef>>,
}

struct Adder<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    want: Want,
    added: Total,
    subtracted: Total,
}

pub fn sum(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let sum = match lowering.graph.node(id) {
        Node::Sum(sum) => sum.clone(),
        Node::Product(_) => Sum::term(id, 1),
        _ => return None,
    };
    let mut least = lowering.least_for(id, want);
    let is_a_byte =
        |term: &&Term| neighbour(lowering, **term).is_some_and(|own| own.bits.len() == 8);
    let multiplies = |&(id, weight): &Term| {
        weight.unsigned_abs().count_ones() > 1
            || matches!(lowering.graph.node(id), Node::Product(_))
    };
    if lowering.style.neighbours == 4
        && least.bytes > 1
        && sum.terms.iter().filter(is_a_byte).count() > 2
    {
        least = Want { bytes: 4, bits: want.bits };
    } else if least.bytes == 1 && sum.terms.iter().any(multiplies) {
        least = Want { bytes: 2, bits: want.bits.min(16) };
    }
    let sum = with_parts_apart(lowering, id, sum)
        .scaled(|weight| extended(weight as u64, 8 * least.bytes, true));
    let mut adder =
        Adder { lowering, want: least, added: Total::default(), subtracted: Total::default() };
    let (groups, terms) = adder.neighbours(sum.terms);
    let terms = adder.widening_terms(terms);
    groups.iter().try_for_each(|group| adder.dot_product(group))?;
    for (term, weight) in terms.into_iter().sorted_by_key(|term| term.1.abs() == 1) {
        match *adder.lowering.graph.node(term) {
            Node::Product(factors) if term == id => {
                return products::wrapping(adder.lowering, factors, least);
            }
            _ => adder.plain_term(term, weight)?,
        }
    }
    adder.finish(sum.constant)
}

/// With one term for all that the loop does not change, and one for each part that other sums have too.
fn with_parts_apart(lowering: &mut Lowering, id: Id, sum: Sum) -> Sum {
    let graph = &lowering.graph;
    let sharers = |term: &Term| {
        let readers = lowering.readers.get(&term.0).into_iter().flatten().copied();
        let has_it = |reader: &Id| matches!(graph.node(*reader), Node::Sum(other) if other.terms.contains(term));
        readers.filter(|reader| *reader != id && has_it(reader)).collect_vec()
    };
    // `None` for the invariant terms.
    let key = |term: &Term| match graph.variability(term.0) {
        Variability::Arguments => None,
        _ => Some(if lowering.style.shares_terms { sharers(term) } else { Vec::new() }),
    };
    let parts = sum.terms.iter().copied().into_group_map_by(key).into_iter().sorted().collect_vec();
    if parts.len() < 2 {
        return sum;
    }
    let takes_the_constant = |sharers: &Option<Vec<Id>>| {
        sharers.as_ref().is_none_or(|all| {
            !all.is_empty() && all.iter().all(|&other| graph.as_sum(other).constant == sum.constant)
        })
    };
    let with_the_constant = parts.iter().position(|part| takes_the_constant(&part.0));
    let mut whole = Sum::constant(with_the_constant.map_or(sum.constant, |_| 0));
    for (number, (sharers, terms)) in parts.into_iter().enumerate() {
        let part = Sum {
            terms,
            constant: if with_the_constant == Some(number) { sum.constant } else { 0 },
        };
        let is_unshared = sharers.is_some_and(|all| all.is_empty());
        whole =
            whole.plus(&if is_unshared { part } else { Sum::term(lowering.graph.sum(part), 1) });
    }
    whole
}

/// A field that a dot product can take.
struct Neighbour {
    term: Term,
    bits: Vec<Bit>,
    /// Its first byte in the records.
    place: usize,
}

fn neighbour(lowering: &Lowering, term: Term) -> Option<Neighbour> {
    let Node::Leaf { bits, is_signed } = lowering.graph.node(term.0) else { return None };
    let place = lowering.slots.bit(bits[0], 0).origin()? / 8;
    let suits = bits.len() == if *is_signed { 16 } else { 8 };
    (suits && (-128..256).contains(&term.1)).then(|| Neighbour { term, bits: bits.clone(), place })
}

/// Fields that share an element.
struct Group {
    element: Element,
    weights: Element,
    members: Vec<Neighbour>,
}

impl Adder<'_, '_> {
    /// The groups for dot products, and the other terms.
    fn neighbours(&self, mut terms: Vec<Term>) -> (Vec<Group>, Vec<Term>) {
        let (bytes, mut groups) = (self.want.bytes, Vec::new());
        let kinds = [
            (Element::unsigned(1), Element::unsigned(1)),
            (Element::unsigned(1), Element::signed(1)),
            (Element::signed(2), Element::signed(1)),
        ];
        let has_a_negative = terms.iter().any(|term| term.1 < 0);
        for (element, weights) in
            kinds.into_iter().filter(|kind| kind.1.is_signed || !has_a_negative)
        {
            let suits = |own: &Neighbour| {
                own.bits.len() == 8 * element.bytes && weights.range().has(own.term.1)
            };
            let all = terms
                .iter()
                .filter_map(|&term| neighbour(self.lowering, term))
                .filter(suits)
                .sorted_by_key(|own| own.place)
                .collect_vec();
            let size = bytes / element.bytes;
            let exists = self
                .lowering
                .find(Verb::Dot, &[element, weights], |own| own.result.bytes == bytes)
                .is_some();
            if !exists || size > self.lowering.style.neighbours || all.len() < 2 {
                continue;
            }
            terms.retain(|term| all.iter().all(|own| own.term != *term));
            // Those that lie in one element stay together, and the others are paired off.
            let lying = all.into_iter().chunk_by(|own| own.place / bytes);
            let (together, alone): (Vec<_>, Vec<_>) =
                lying.into_iter().map(|own| own.1.collect_vec()).partition(|own| own.len() > 1);
            let gathered = alone.into_iter().flatten().chunks(size);
            let all = together.into_iter().chain(gathered.into_iter().map(Iterator::collect));
            groups.extend(all.map(|members| Group { element, weights, members }));
        }
        (groups, terms)
    }

    fn dot_product(&mut self, Group { element, weights, members }: &Group) -> Option<()> {
        let bytes = self.want.bytes;
        let lies_so = members.iter().map(|own| own.place / bytes).all_equal()
            && members.iter().map(|own| own.place % bytes / element.bytes).all_unique();
        let (mut bits, mut scalar) = (vec![Bit::ANY; 8 * bytes], [0; 4]);
        for (turn, member) in members.iter().enumerate() {
            let at = if lies_so { member.place % bytes / element.bytes } else { turn };
            bits[at * member.bits.len()..][..member.bits.len()].copy_from_slice(&member.bits);
            scalar
                .iter_mut()
                .skip(at)
                .step_by(bytes / element.bytes)
                .for_each(|weight| *weight = member.term.1 as u8);
        }
        let (operand, earlier) = (self.lowering.operand(bits), self.added.value.take());
        let op = self.lowering.find(Verb::Dot, &[*element, *weights], |own| {
            own.result.bytes == bytes && own.has_a_scalar && own.accumulates == earlier.is_some()
        })?;
        let operands = earlier.iter().chain([&operand]).collect_vec();
        self.added = Total {
            value: Some(self.lowering.each(op, &operands, Some(i32::from_le_bytes(scalar)))?),
            is_own: true,
            pairs: None,
        };
        Some(())
    }

    /// Takes the terms that are half as wide as the sum, and returns the others.
    fn widening_terms(&mut self, terms: Vec<Term>) -> Vec<Term> {
        let graph = &self.lowering.graph;
        let is_weighted =
            |&(id, weight): &Term| weight.abs() != 1 || matches!(graph.node(id), Node::Product(_));
        let (mut weighted, units): (Vec<Term>, Vec<Term>) =
            terms.into_iter().partition(is_weighted);
        weighted.retain(|&term| self.multiply(term).is_none());
        let varies = |term: &Term| {
            self.lowering.graph.variability(term.0) == Variability::Record
                && !self.lowering.style.loads_wide
        };
        let (mut units, others): (Vec<Term>, Vec<Term>) = units.into_iter().partition(varies);
        if self.added.value.is_none()
            && let Some(two) = units
                .clone()
                .into_iter()
                .array_combinations()
                .find(|&two| self.widening_sum(two).is_some())
        {
            units.retain(|&term| !two.contains(&term));
        }
        units.retain(|&term| self.added.pairs.is_none() || self.multiply(term).is_none());
        [weighted, units, others].concat()
    }

    fn multiply(&mut self, (id, weight): Term) -> Option<()> {
        let graph = &mut self.lowering.graph;
        let ways = match *graph.node(id) {
            Node::Product(factors) if weight.abs() == 1 => vec![(factors, weight < 0)],
            _ => {
                let wrapped = weight.rem_euclid(1 << (8 * self.want.bytes));
                [(weight, false), (wrapped, false), (-weight, true)]
                    .map(|(own, is_subtracted)| ([id, graph.constant(own)], is_subtracted))
                    .into()
            }
        };
        ways.into_iter().find_map(|(factors, is_subtracted)| {
            let total = if is_subtracted { &mut self.subtracted } else { &mut self.added };
            let (value, pairs) = products::widening(
                self.lowering,
                factors,
                self.want.bytes,
                total.pairs.as_deref(),
            )?;
            *total = Total { value: Some(value), is_own: true, pairs: Some(pairs) };
            Some(())
        })
    }

    fn widening_sum(&mut self, [first, second]: [Term; 2]) -> Option<()> {
        let (verb, ids) = match (first.1, second.1) {
            (1, 1) => (Verb::Add, [first.0, second.0]),
            (1, _) => (Verb::Subtract, [first.0, second.0]),
            (_, 1) => (Verb::Subtract, [second.0, first.0]),
            _ => return None,
        };
        let elements =
            self.lowering.elements_of(self.want.bytes / 2, self.lowering.graph.hull(ids));
        let op = elements
            .into_iter()
            .find_map(|element| self.lowering.find(verb, &[element], |own| own.is_a_pair))?;
        let [left, right] = self.lowering.both(ids, self.want.bytes / 2)?;
        let (value, pairs) = self.lowering.widened(op, None, &[&left, &right], None)?;
        self.added = Total { value: Some(value), is_own: true, pairs: Some(pairs) };
        Some(())
    }

    fn plain_term(&mut self, id: Id, weight: i128) -> Option<()> {
        let (want, element) = (self.want, Element::signed(self.want.bytes));
        if weight.abs() == 1 {
            let value = self.lowering.at(id, want)?;
            return self.add(value, weight < 0, false);
        }
        let (magnitude, by) = (weight.abs(), weight.trailing_zeros() as i32);
        if let Some(value) = self.in_the_upper_half(id, magnitude) {
            return self.add(value, weight < 0, true);
        }
        let scalars = [Element::signed(1), Element::unsigned(1), Element::signed(2)];
        // A shift is better than a multiply that takes both multipliers.
        let fits = |own: &Element| {
            own.range().has(weight) && (own.bytes == 1 || magnitude.count_ones() > 1)
        };
        let mut ways = scalars
            .into_iter()
            .filter(fits)
            .map(|own| (Verb::Multiply, own, in_every_element(weight, own.bytes), false))
            .collect_vec();
        ways.extend((magnitude.count_ones() == 1).then_some((
            Verb::ShiftUp,
            Element::unsigned(1),
            by,
            weight < 0,
        )));
        for ((verb, scalar_element, scalar, is_subtracted), accumulates) in
            ways.into_iter().cartesian_product([true, false])
        {
            let total = if is_subtracted { &mut self.subtracted } else { &mut self.added };
            let suits = |own: &Numeric| {
                own.has_a_scalar
                    && own.result == element
                    && own.accumulates == accumulates
                    && !own.is_a_pair
            };
            let Some(op) = self
                .lowering
                .find(verb, &[element, scalar_element], suits)
                .filter(|_| total.is_own || !accumulates)
            else {
                continue;
            };
            let value = self.lowering.at(id, want)?;
            let operands = total.value.iter().filter(|_| accumulates).chain([&value]).collect_vec();
            let value = self.lowering.each(op, &operands, Some(scalar))?;
            total.value.take_if(|_| accumulates);
            return self.add(value, is_subtracted, true);
        }
        let value = match want.bytes {
            1 => self.shifted_bytes(id, by)?,
            _ => {
                let factor = self.lowering.graph.constant(magnitude);
                products::wrapping(self.lowering, [id, factor], want)?
            }
        };
        self.add(value, weight < 0, true)
    }

    /// A narrow term whose weight moves it up by its own width is only interleaved with zeros.
    fn in_the_upper_half(&mut self, id: Id, weight: i128) -> Option<Value> {
        let half = self.want.bytes / 2;
        (weight == 1 << (8 * half)
            && self.lowering.bytes_for(self.lowering.graph.range(id).bits()) == half)
            .then_some(())?;
        let (value, zeros) =
            (self.lowering.at(id, Want::whole(half))?, self.lowering.splat(0, half));
        Some(
            self.lowering
                .widened(
                    if half == 1 { Op::ShuffBothB } else { Op::ShuffBothH },
                    None,
                    &[&value, &zeros],
                    None,
                )?
                .0,
        )
    }

    /// Bytes have no shift up, so they go as halfwords, and lose what crosses over.
    fn shifted_bytes(&mut self, id: Id, by: i32) -> Option<Value> {
        let value = self.lowering.at(id, self.want)?;
        if by == 1 {
            return self.lowering.each(Op::AddB, &[&value, &value], None);
        }
        let (shifted, mask) = (
            self.lowering.each(Op::ShiftUpH, &[&value], Some(by))?,
            self.lowering.splat(-1 << by, 1),
        );
        self.lowering.each(Op::And, &[&shifted, &mask], None)
    }

    fn combined(&mut self, verb: Verb, left: &Value, right: &Value) -> Option<Value> {
        let (op, _) = self.lowering.plain(verb, &[Element::signed(self.want.bytes)])?;
        self.lowering.each(op, &[left, right], None)
    }

    fn add(&mut self, value: Value, is_subtracted: bool, is_own: bool) -> Option<()> {
        let earlier =
            if is_subtracted { &mut self.subtracted } else { &mut self.added }.value.take();
        let is_own = is_own || earlier.is_some();
        let value = earlier
            .map_or(Some(value.clone()), |earlier| self.combined(Verb::Add, &earlier, &value))?;
        *(if is_subtracted { &mut self.subtracted } else { &mut self.added }) =
            Total { value: Some(value), is_own, pairs: None };
        Some(())
    }

    fn finish(mut self, constant: i128) -> Option<Value> {
        let is_needed = Range::of_bits(self.want.bits, false).high & constant != 0;
        if is_needed || self.added.value.is_none() {
            let constant = self.lowering.splat(constant, self.want.bytes);
            self.add(constant, false, false)?;
        }
        let added = self.added.value.take()?;
        self.subtracted.value.take().map_or(Some(added.clone()), |subtracted| {
            self.combined(Verb::Subtract, &added, &subtracted)
        })
    }
}
