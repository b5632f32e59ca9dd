//! Joins terms one by one, and masks a value only when its stray bits would do harm.
//!
//! ```text
//! no byte in common      vmux(sum, term)
//! otherwise              (sum & mask) | (term & mask)      or      sum += (operand & mask) * 16
//! ```

use std::rc::Rc;

use super::bench::{Bench, Value};
use super::terms::{Term, shifters};
use crate::machine::Op;
use crate::shuffle::bits::{self, ANY_OCTETS, Bit, Octet, Octets, VECTOR_BITS, bit};
use crate::shuffle::bytes::{LaneSet, Predicate};

/// A value that has some of the wanted bits.
struct Part<'a> {
    value: Value,
    /// Those bits, with don't-cares for the others.
    own: &'a Octets,
}

/// The value of `want`, whose input bits the `terms` cover. It gives up at a price of `to_beat`.
pub fn terms(bench: &mut Bench, terms: &[Term], want: &Octets, to_beat: u32) -> Option<Value> {
    let (mut sum, mut done): (Option<Value>, _) = (None, ANY_OCTETS);
    for term in terms {
        let (mut own, mut both) = (ANY_OCTETS, done);
        for to in term.moves.iter().map(|one| one.to) {
            own[to / 8].0[to % 8] = bit(want, to);
            both[to / 8].0[to % 8] = bit(want, to);
        }
        let before = sum.map(|value| Part { value, own: &done });
        let right = ways_to_add(bench, before.as_ref(), term, &own, want)
            .into_iter()
            .filter(|value| value.holds(&both));
        let with_its_mask =
            |value: &Value| value.price + if spoils(value, want) { Bench::OP } else { 0 };
        sum = Some(
            right
                .min_by_key(|value| (with_its_mask(value), value.price))
                .filter(|sum| sum.price < to_beat)?,
        );
        done = both;
    }
    with_constants(bench, Part { value: sum?, own: &done }, want)
}

fn ways_to_add(
    bench: &mut Bench,
    sum: Option<&Part>,
    term: &Term,
    own: &Octets,
    want: &Octets,
) -> Vec<Value> {
    let (mut moved, mut ways) = (Vec::new(), Vec::new());
    let accumulator = sum.and_then(|sum| cleared_for(bench, sum, want, want));
    for source in sources(bench, term, want) {
        if term.movers.is_empty() {
            moved.push(source.clone());
        }
        for (op, control) in &term.movers {
            moved.extend(bench.apply(*op, &[&source], Some(control)));
            let adding = Op::ALL
                .iter()
                .find(|adding| adding.addend().is_some_and(|(addend, _)| addend == *op));
            if let (Some(&adding), Some(accumulator)) = (adding, &accumulator) {
                ways.extend(bench.apply(adding, &[accumulator, &source], Some(control)));
            }
        }
    }
    if let Some(((op, control), movers)) = &term.following
        && let Some(shifted) = bench.apply(*op, &[&bench.operand(term.operand)], Some(control))
    {
        // The other term pays for it.
        let shifted = Value { price: 0, ..shifted };
        moved.extend(
            movers.iter().filter_map(|(op, control)| bench.apply(*op, &[&shifted], Some(control))),
        );
    }
    for value in moved.into_iter().filter(|value| value.holds(own)) {
        ways.extend(match sum {
            Some(sum) => joined(bench, sum, &Part { value, own }, want),
            None => Some(value),
        });
    }
    ways
}

/// What a term's movers can start from: its operand as it is, and with only the term's bits.
fn sources(bench: &mut Bench, term: &Term, want: &Octets) -> Vec<Value> {
    let operand = bench.operand(term.operand);
    let lower = |(op, control)| bench.apply(op, &[&operand], Some(&control));
    let mut sources: Vec<Value> = match term.first_down {
        0 => vec![operand.clone()],
        down => shifters(down).into_iter().take(3).filter_map(lower).collect(),
    };
    let mut is_used = [false; VECTOR_BITS];
    for from in term.moves.iter().filter_map(|one| one.from.checked_sub(term.first_down as usize)) {
        is_used[from] = true;
    }
    for at in 0..sources.len() {
        sources.extend(bench.masked(&sources[at].clone(), want, |at| is_used[at]));
    }
    sources
}

/// Whether `value`, ORed with the bits of `other`, would change them. It has no branches, for speed.
fn spoils(value: &Value, other: &Octets) -> bool {
    let is_harmless = |have: Bit, want: Bit| {
        (want == Bit::ANY) | (want == Bit::ONE) | (have == Bit::ZERO) | (have == want)
    };
    let harms = |(have, want): (&Octet, &Octet)| {
        (0..8).fold(false, |any, at| any | !is_harmless(have.0[at], want.0[at]))
    };
    value.bits.iter().zip(other).any(harms)
}

/// The part's value, masked if it would spoil `other`.
fn cleared_for(bench: &mut Bench, part: &Part, other: &Octets, want: &Octets) -> Option<Value> {
    match spoils(&part.value, other) {
        true => bench.masked(&part.value, want, |at| bit(part.own, at) != Bit::ANY),
        false => Some(part.value.clone()),
    }
}

fn lanes(part: &Octets) -> LaneSet {
    LaneSet::from_fn(|lane| part[lane] != Octet::ANY)
}

fn joined(bench: &mut Bench, a: &Part, b: &Part, want: &Octets) -> Option<Value> {
    let cleared = cleared_for(bench, a, b.own, want).zip(cleared_for(bench, b, a.own, want));
    let by_or = cleared.and_then(|(a, b)| bench.apply(Op::Or, &[&a, &b], None));
    let select = Predicate { on: lanes(a.own), off: lanes(b.own) };
    let by_mux =
        (!select.on.meets(select.off)).then(|| bench.mux(select, &a.value, &b.value)).flatten();
    by_or.into_iter().chain(by_mux).min_by_key(|value| value.price)
}

fn with_constants(bench: &mut Bench, sum: Part, want: &Octets) -> Option<Value> {
    let cleared = cleared_for(bench, &sum, want, want)?;
    if cleared.holds(want) {
        return Some(cleared);
    }
    let constant = |bit: Bit| if bit.value().is_some() { bit } else { Bit::ANY };
    let is_right = |lane: usize| sum.value.bits[lane].satisfies(want[lane]);
    let own = std::array::from_fn(|lane| {
        if is_right(lane) { Octet::ANY } else { Octet(want[lane].0.map(constant)) }
    });
    let ones = bits::octets(bench.len(), |at| match bit(want, at) {
        Bit::ANY => Bit::ANY,
        wanted => Bit::known(wanted == Bit::ONE),
    });
    let right = std::array::from_fn(|lane| if is_right(lane) { want[lane] } else { sum.own[lane] });
    let value = bench.constant(Rc::new(ones));
    joined(bench, &Part { value: sum.value, own: &right }, &Part { value, own: &own }, want)
}
