//! Whether a goal only rearranges the bits of a byte's index, whatever numbers its vectors have.
//!
//! The index is a lane and a *slot*. Slots are numbered here, by the output lanes that they supply:
//!
//! ```text
//! y0 y0 y0 K y1 y1 y1 K   lane bits 0 and 1 choose among four slots, which hold y, y, y and K
//! ```
//!
//! So one source may fill several slots, a slot may hold a constant, and a slot may be empty.
//! Outputs that disagree on what the slots hold get a set of slots each.

use std::sync::LazyLock;

use itertools::Itertools;

use crate::selector::route::layers::Bit;
use crate::shuffle::bytes::{self, Byte, MAX_LANES, Vector};

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Source(u8),
    Constant,
}

#[derive(Debug)]
pub struct IndexBits {
    /// The lane bits, then the slot bits.
    pub bits: Vec<Bit>,
    pub lane_bits: usize,
    pub slots: Vec<Option<Origin>>,
    /// The index of some byte of each output.
    pub samples: Vec<u32>,
}

/// Which bits of an index equal which bits of an output lane, over all the bytes seen so far.
#[derive(Clone, Copy, Default)]
pub struct LaneFit {
    /// For each place of the lane: the index bits that have differed from it, and from its inverse.
    not_straight: [u16; 8],
    not_inverted: [u16; 8],
    /// The index bits that have varied where they cannot be left outside the lanes.
    pub varying: u16,
}

impl LaneFit {
    /// Notes that the `known` bits of `index` go to `lane`.
    pub fn add(&mut self, lane: usize, index: u16, known: u16) {
        // Each place of each lane, as a word of all ones or all zeros.
        static SPREAD: LazyLock<[[u16; 8]; MAX_LANES]> = LazyLock::new(|| {
            std::array::from_fn(|lane| {
                std::array::from_fn(|place| ((lane >> place & 1) as u16).wrapping_neg())
            })
        });
        let differs = SPREAD[lane].map(|place| index ^ place);
        self.not_straight =
            std::array::from_fn(|place| self.not_straight[place] | differs[place] & known);
        self.not_inverted =
            std::array::from_fn(|place| self.not_inverted[place] | !differs[place] & known);
    }

    /// Whether each varying bit follows some place.
    pub fn holds(&self) -> bool {
        (0..7).fold(self.varying, |stranded, place| {
            stranded & self.not_straight[place] & self.not_inverted[place]
        }) == 0
    }

    /// The places that some varying bit follows.
    pub fn claimed_places(&self) -> usize {
        let is_claimed = |&place: &usize| {
            self.varying & !(self.not_straight[place] & self.not_inverted[place]) != 0
        };
        (0..7).filter(is_claimed).map(|place| 1 << place).sum()
    }

    /// The places that equal `bit`, and those that equal its inverse.
    fn places_of(&self, bit: usize, lane_bits: usize) -> [u8; 2] {
        [self.not_straight, self.not_inverted].map(|differs| {
            (0..lane_bits).map(|place| u8::from(differs[place] >> bit & 1 == 0) << place).sum()
        })
    }
}

fn origin(byte: Byte) -> Option<Origin> {
    match byte.origin() {
        Some((source, _)) => Some(Origin::Source(source as u8)),
        None => byte.is_constant().then_some(Origin::Constant),
    }
}

/// For each lane, its bits at `places`, side by side.
fn slots_of_lanes(places: usize) -> [u8; MAX_LANES] {
    let (mut slots, mut next) = ([0; MAX_LANES], 1);
    for stride in (0..MAX_LANES.ilog2()).map(|place| 1 << place) {
        let added = if places & stride != 0 { next } else { 0 };
        (0..stride).for_each(|lane| slots[stride + lane] = slots[lane] + added);
        next += added;
    }
    slots
}

impl IndexBits {
    pub(super) fn of(wants: &[Vector], len: usize) -> Option<IndexBits> {
        let lane_bits = len.ilog2() as usize;
        let choosing = choosing_places(wants, lane_fit(wants)?.claimed_places(), len);
        let slot_of_lane = slots_of_lanes(choosing);
        let (slots, first_slots) = assign_slots(wants, &slot_of_lane, 1 << choosing.count_ones())?;

        let (mut fit, mut samples, mut anywhere) = (LaneFit::default(), Vec::new(), 0);
        for (want, first_slot) in wants.iter().zip(first_slots) {
            let index = |lane: usize, from: usize| {
                ((first_slot + usize::from(slot_of_lane[lane])) << lane_bits | from) as u16
            };
            let sample = bytes::demands(want).next().map(|(lane, _, from)| index(lane, from))?;
            for (lane, byte) in
                want[..len].iter().enumerate().filter(|(_, byte)| **byte != Byte::ANY)
            {
                // A constant can be put in any lane of its slot.
                let (index, known) = byte
                    .origin()
                    .map_or((index(lane, 0), !0 << lane_bits), |(_, from)| (index(lane, from), !0));
                fit.add(lane, index, known);
                fit.varying |= (index ^ sample) & known;
            }
            samples.push(u32::from(sample));
            anywhere |= fit.varying | (sample ^ samples[0] as u16);
        }
        let bit = |bit: usize| {
            let [straight, inverted] = fit.places_of(bit, lane_bits);
            let (may_pool, constant) = (fit.varying >> bit & 1 == 0, anywhere >> bit & 1 == 0);
            let zeros = bit
                .checked_sub(lane_bits)
                .is_some_and(|slot_bit| selects_constants(&slots, slot_bit));
            Bit { straight, inverted, may_pool, constant, zeros, leaves_last: false }
        };
        let bits = (0..lane_bits + slots.len().ilog2() as usize).map(bit).collect_vec();
        has_room(&bits).then_some(IndexBits { bits, lane_bits, slots, samples })
    }

    /// Whether there are fewer sources or outputs than the bits allow for, so that some of a
    /// routing's instructions will be dead or the same.
    pub fn is_ragged(&self) -> bool {
        let sources = self.slots.iter().filter_map(|slot| {
            if let Some(Origin::Source(source)) = slot { Some(source) } else { None }
        });
        let with_data = self.slots.len() >> self.bits.iter().filter(|bit| bit.zeros).count();
        sources.sorted_unstable().dedup().count() < with_data
            || !self.samples.len().is_power_of_two()
    }
}

/// How the bits of the source lanes follow those of the output lanes, if they do.
fn lane_fit(wants: &[Vector]) -> Option<LaneFit> {
    let mut fit = LaneFit::default();
    for want in wants {
        let (_, _, sample) = bytes::demands(want).next()?;
        for (lane, _, from) in bytes::demands(want) {
            fit.add(lane, from as u16, !0);
            fit.varying |= (from ^ sample) as u16;
            if lane % 8 == 7 && !fit.holds() {
                return None;
            }
        }
    }
    fit.holds().then_some(fit)
}

/// As few places of the output lane as say, in each output, where a byte comes from. Those that
/// lane bits have `claimed` are given up first.
fn choosing_places(wants: &[Vector], claimed: usize, len: usize) -> usize {
    let decide = |places: usize| {
        wants.iter().all(|want| {
            let mut origins = [Byte::ANY; MAX_LANES];
            want[..len].iter().map(|byte| byte.without_lane()).enumerate().all(|(lane, origin)| {
                let held = &mut origins[lane & places];
                let agrees = (*held == origin) | (*held == Byte::ANY) | (origin == Byte::ANY);
                *held = origin.min(*held);
                agrees
            })
        })
    };
    if decide(0) {
        return 0;
    }
    let unclaimed = (len - 1) & !claimed;
    let start = if decide(unclaimed) { unclaimed } else { len - 1 };
    let places = (0..len.ilog2()).map(|place| 1 << place).filter(|place| start & place != 0);
    let places = places.sorted_by_key(|place| claimed & place == 0);
    places.fold(start, |kept, place| if decide(kept & !place) { kept & !place } else { kept })
}

/// What each slot holds, and the first slot of each output's set. A set has `per_set` slots.
fn assign_slots(
    wants: &[Vector],
    slot_of_lane: &[u8],
    per_set: usize,
) -> Option<(Vec<Option<Origin>>, Vec<usize>)> {
    let (mut slots, mut first_slots) = (Vec::<Option<Origin>>::new(), Vec::new());
    for want in wants {
        let mut own = vec![None; per_set];
        for (&byte, &slot) in want.iter().zip(slot_of_lane) {
            own[usize::from(slot)] = own[usize::from(slot)].or(origin(byte));
        }
        let agrees = |set: &[Option<Origin>]| {
            set.iter().zip(&own).all(|(a, b)| a.is_none() || b.is_none() || a == b)
        };
        let shares = |set: &[Option<Origin>]| {
            set.iter().zip(&own).any(|(a, b)| matches!(a, Some(Origin::Source(_))) && a == b)
        };
        let sets = || slots.chunks(per_set);
        let set =
            sets().position(|set| agrees(set) && shares(set)).or_else(|| sets().position(agrees));
        let first = set.map_or(slots.len(), |set| set * per_set);
        slots.resize(slots.len().max(first + per_set), None);
        slots[first..].iter_mut().zip(own).for_each(|(slot, own)| *slot = slot.or(own));
        first_slots.push(first);
        (slots.len() <= Byte::MAX_SOURCES).then_some(())?;
    }
    slots.resize(slots.len().next_power_of_two(), None);
    Some((slots, first_slots))
}

/// Whether one value of this slot bit gives nothing but constants.
fn selects_constants(slots: &[Option<Origin>], bit: usize) -> bool {
    [0, 1].into_iter().any(|value| {
        let mut half = slots
            .iter()
            .enumerate()
            .filter(|(slot, _)| slot >> bit & 1 == value)
            .filter_map(|(_, origin)| *origin)
            .peekable();
        half.peek().is_some() && half.all(|origin| origin == Origin::Constant)
    })
}

/// Whether the bits that must end in the lanes can each have a place of their own, as far as is
/// quick to see.
fn has_room(bits: &[Bit]) -> bool {
    let choices = bits
        .iter()
        .filter(|bit| !bit.may_pool)
        .map(|bit| bit.straight | bit.inverted)
        .collect_vec();
    let all = choices.iter().fold(0, |all, places| all | places);
    let fits = |places: u8| {
        choices.iter().filter(|&&own| own & !places == 0).count() <= places.count_ones() as usize
    };
    fits(all) && choices.iter().all(|&places| fits(places))
}
