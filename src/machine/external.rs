//! A call of the caller's own function, on symbolic bits: an unknown function of each lane.

use itertools::Itertools;

use super::Argument;
use super::terms::{Function, Terms};
use crate::shuffle::bits::{ANY_OCTETS, Octet, Octets};

/// The operands are three pairs, which hold the function's [vectors](crate::shuffle::formula::External::vectors), and its number.
pub fn call(operands: &[Argument<Octet>], len: usize, terms: &mut Terms) -> Option<[Octets; 2]> {
    let (&Argument::Scalar(number), pairs) = operands.split_last()? else { return None };
    let external = terms.externals.get(number as usize)?.clone();
    let halves = |pair: &Argument<'_, Octet>| {
        if let Argument::Pair(low, high) = *pair { Some([*low, *high]) } else { None }
    };
    let vectors = pairs.iter().map(halves).collect::<Option<Vec<_>>>()?.concat();
    let (narrowest, places, mut result) =
        (external.narrowest(), external.places().collect_vec(), [ANY_OCTETS; 2]);
    // The half that has a lane, and its bytes there.
    let element = |lane: usize, is_a_pair: bool| match is_a_pair {
        true => (lane % 2, lane / 2 * 2 * narrowest..(lane / 2 + 1) * 2 * narrowest),
        false => (0, lane * narrowest..(lane + 1) * narrowest),
    };
    for lane in 0..len / narrowest {
        let bits = |&(place, is_a_pair): &(usize, bool)| {
            let (half, bytes) = element(lane, is_a_pair);
            vectors[place + half][bytes].iter().flat_map(|octet| octet.0).collect()
        };
        let named =
            terms.name(Function::Call(external.number), places.iter().map(bits).collect(), false);
        let (half, bytes) = element(lane, external.is_a_pair(external.result()));
        for (place, bit) in
            result[half][bytes].iter_mut().flat_map(|octet| &mut octet.0).enumerate()
        {
            *bit = named.bit(place);
        }
    }
    Some(result)
}
