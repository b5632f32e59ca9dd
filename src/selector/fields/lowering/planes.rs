//! Elements that are made alike share vectors, so that one shift and one mask serve a whole vector.
//!
//! ```text
//! b:5 g:6 r:5 -> 0:3 r 0:2 g 0:3 b
//! operands    low bytes, high bytes
//! results     high & 0xf8,   high << 5 | low >> 3 & 0x1c,   low << 3
//! outputs     the three results, interleaved
//! ```

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Lowering;
use super::operands::{Gatherer, Window, by_place};
use crate::shuffle::bits::{self, ANY_OCTETS, Bit, Octet, Octets};
use crate::shuffle::bytes::{self, Byte, Vector};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Style {
    /// Whether bytes that stay whole go through the first shuffle too. If not, the second takes them
    /// from the inputs.
    pub carries_whole_bytes: bool,
    /// Neighbouring elements lie so many lanes apart. If that is how an array has them, its shuffle
    /// keeps lanes.
    pub stride: usize,
    /// Whether all elements stay in the order of the input, however they are made. Only the second
    /// shuffle then parts them.
    pub keeps_order: bool,
}

impl Style {
    pub const PLAIN: [Style; 3] = [
        Style { carries_whole_bytes: true, stride: 1, keeps_order: false },
        Style { carries_whole_bytes: false, stride: 1, keeps_order: false },
        Style { carries_whole_bytes: true, stride: 1, keeps_order: true },
    ];

    /// The place of element `number` in a vector of `count`.
    fn place(self, number: usize, count: usize) -> usize {
        let rounds = 1 << self.stride.trailing_zeros().min(count.ilog2());
        (number * self.stride + number * rounds / count) % count
    }
}

/// `None` if the results are more than a shuffle can read.
pub fn lower(wants: &[Octets], window: Window, style: Style, len: usize) -> Option<Lowering> {
    let (size, mut gatherer) = (window.size, Gatherer::new(len));
    let is_whole = |element: &[Octet]| element.iter().all(|octet| octet.as_byte().is_some());
    let elements = || wants.iter().flat_map(|want| want[..len].chunks(size));

    // The job and the lane that has each element.
    let mut computed = FxHashMap::default();
    let to_compute: IndexSet<_, _> = elements().filter(|element| !is_whole(element)).collect();
    let first_bit =
        |element: &&[Octet]| element.iter().flat_map(|octet| octet.0).filter_map(Bit::origin).min();
    let kinds = match style.keeps_order {
        true => vec![to_compute.into_iter().sorted_by_cached_key(first_bit).collect()],
        false => kinds(to_compute, window),
    };
    for kind in kinds {
        for share in kind.chunks(len / size) {
            let lanes = (0..share.len()).map(|number| size * style.place(number, len / size));
            let mut want = ANY_OCTETS;
            lanes
                .clone()
                .zip(share)
                .for_each(|(lane, element)| want[lane..lane + size].copy_from_slice(element));
            let job = within_limit(gatherer.compute(&want, window))?;
            computed.extend(share.iter().copied().zip(lanes.map(|lane| (job, lane))));
        }
    }

    let whole_bytes = elements()
        .filter(|element| is_whole(element))
        .flatten()
        .filter_map(|octet| octet.as_byte());
    let needed = whole_bytes.filter(|byte| byte.origin().is_some()).sorted().dedup().collect_vec();
    let carriers = match style.carries_whole_bytes {
        true => carriers(&needed, wants, &gatherer, style, len),
        false => needed
            .iter()
            .filter_map(|byte| Some(byte.origin()?.0))
            .dedup()
            .map(|input| bytes::identity(input, len))
            .collect(),
    };
    let mut passed = FxHashMap::default();
    for carrier in carriers {
        let job = within_limit(gatherer.pass(carrier))?;
        for (lane, &byte) in carrier.iter().enumerate().filter(|(_, byte)| byte.origin().is_some())
        {
            passed.entry(byte).or_insert(Byte::of(job, lane));
        }
    }

    let output = |want: &Octets| {
        bytes::vector(len, |lane| {
            let whole = want[lane].as_byte();
            match computed.get(&want[lane - lane % size..][..size]) {
                Some(&(job, start)) if whole != Some(Byte::ANY) => {
                    Byte::of(job, start + lane % size)
                }
                _ => whole.map_or(Byte::ANY, |byte| *passed.get(&byte).unwrap_or(&byte)),
            }
        })
    };
    Some(gatherer.finish(wants.iter().map(output).collect()))
}

fn within_limit(job: usize) -> Option<usize> {
    (job < Byte::MAX_SOURCES).then_some(job)
}

/// Elements of one kind are made alike, from bytes that are used alike; so kinds that read the same
/// bytes share their operands. Each kind is in the order of the input.
fn kinds(elements: IndexSet<&[Octet], FxBuildHasher>, window: Window) -> Vec<Vec<&[Octet]>> {
    let places = elements.iter().map(|element| window.places(element)).collect_vec();
    let mut recipes = IndexSet::<_, FxBuildHasher>::default();
    let recipe_of = (elements.iter().zip(&places))
        .map(|(element, places)| {
            recipes.insert_full(by_place(element, places, |place| 8 * place)).0
        })
        .collect_vec();
    let mut uses = FxHashMap::<usize, Vec<(usize, usize)>>::default();
    for (&recipe, places) in recipe_of.iter().zip(&places) {
        places
            .iter()
            .for_each(|&(byte, place)| uses.entry(byte).or_default().push((recipe, place)));
    }
    for uses in uses.values_mut() {
        uses.sort_unstable();
        uses.dedup();
    }
    let mut kinds = IndexMap::<_, Vec<&[Octet]>, FxBuildHasher>::default();
    for at in (0..elements.len()).sorted_by_key(|&at| &places[at]) {
        let company = places[at].iter().map(|(byte, _)| &uses[byte]).collect_vec();
        kinds.entry((recipe_of[at], company)).or_default().push(elements[at]);
    }
    kinds.into_values().collect()
}

/// Vectors that hold the `needed` bytes between them: whole outputs, operands that there are anyway,
/// and then the rest in order.
fn carriers(
    needed: &[Byte],
    wants: &[Octets],
    gatherer: &Gatherer,
    style: Style,
    len: usize,
) -> Vec<Vector> {
    let mut missing: IndexSet<Byte, FxBuildHasher> = needed.iter().copied().collect();
    let at_hand = wants.iter().filter_map(bits::as_bytes).chain(gatherer.operands().copied());
    let mut helps =
        |vector: &Vector| vector.iter().filter(|&byte| missing.swap_remove(byte)).count() > 0;
    let mut carriers = at_hand.filter(&mut helps).collect_vec();
    for share in missing.into_iter().sorted().collect_vec().chunks(len) {
        let mut carrier = bytes::ANY_VECTOR;
        share
            .iter()
            .enumerate()
            .for_each(|(number, &byte)| carrier[style.place(number, len)] = byte);
        carriers.push(carrier);
    }
    carriers
}
