//! Draws the values from before a nest, until its tests pass.

use fastrand::Rng;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Memory;
use crate::readers::ir::{Local, Word};
use crate::rewrite::loops::nest::{FEWEST_BYTES, Nest};
use crate::rewrite::loops::trace::{Id, Node, Values};

/// Among so many, the nests of the tests find one within the first fifth.
const MOST_DRAWS: usize = 4000;
/// In the first half of those, a call is to have at most so many trips.
const FEW_TRIPS: u64 = 600;

pub struct Sample<'a> {
    values: &'a Values,
    pub outside: FxHashMap<Local, Word>,
    pub memory: Memory,
    known: FxHashMap<Id, Word>,
}

#[derive(Clone, Copy)]
enum Role {
    Pointer,
    Size,
    Stride,
    Data,
}

/// Each passes the nest's tests, and has two trips or more in each loop.
pub fn samples<'a>(
    nest: &'a Nest,
    is_a_pointer: impl Fn(Local) -> bool,
) -> impl Iterator<Item = Sample<'a>> {
    let (values, levels) = (&nest.trace.values, &nest.trace.findings.levels);
    let tests = nest.conditions.iter().chain(&nest.guard.tests).copied().collect_vec();
    let cone = |roots: Vec<Id>| FxHashSet::from_iter(values.cone(roots));
    let sizes = cone(
        levels.iter().map(|level| level.trips).chain(nest.conditions.iter().copied()).collect(),
    );
    let strides = cone(
        nest.space
            .arrays()
            .flat_map(|array| &array.strides)
            .map(|own| values.of_sum(own))
            .collect(),
    );
    let addresses = cone(tests.clone());
    let role = |id: Id| match values.node(id) {
        Node::Outside(local) if is_a_pointer(local) => Some(Role::Pointer),
        Node::Outside(_) | Node::Load { .. } if !values.is_fixed(id) => None,
        Node::Outside(_) | Node::Load { .. } if sizes.contains(&id) => Some(Role::Size),
        Node::Outside(_) | Node::Load { .. }
            if addresses.contains(&id) || strides.contains(&id) =>
        {
            Some(if matches!(values.node(id), Node::Load { .. }) && !strides.contains(&id) {
                Role::Pointer
            } else {
                Role::Stride
            })
        }
        Node::Outside(_) => Some(Role::Data),
        _ => None,
    };
    let all = tests.iter().chain(&nest.arguments).chain(nest.trace.last.values()).copied();
    let unknowns =
        values.cone(all).into_iter().filter_map(|id| Some((id, role(id)?))).collect_vec();

    (0..MOST_DRAWS).filter_map(move |draw| {
        let random = &mut Rng::with_seed(draw as u64);
        let mut sample = Sample {
            values,
            outside: FxHashMap::default(),
            memory: Memory::new(random.u64(..)),
            known: FxHashMap::default(),
        };
        for &(id, role) in &unknowns {
            sample.set(id, drawn(role, random));
        }
        // The end of a loop may be a pointer of its own.
        for level in levels {
            let distance = sample.get(values.of_sum(&level.distance)).number(true);
            let is_free = |atom: &Id| {
                level.distance.factor_of(*atom).value() == Some(1)
                    && unknowns.iter().any(|own| own.0 == *atom)
            };
            if let Some(end) =
                level.distance.atoms().filter(|_| distance.abs() > 1 << 16).find(is_free)
            {
                let near = sample.get(end).number(false) - distance
                    + drawn(Role::Size, random)
                    + drawn(Role::Size, random);
                sample.set(end, near);
            }
        }
        let passes = tests.iter().all(|&test| sample.get(test).value == 1)
            && sample.get(nest.guard.leaves_the_last).value == 0;
        let counts = levels
            .iter()
            .filter(|_| passes)
            .map(|level| (sample.get(level.trips).value, values.constant(level.trips).is_some()))
            .collect_vec();
        let open = counts.iter().filter(|own| !own.1).map(|own| own.0);
        let trips = counts.iter().map(|own| own.0).fold(1, u64::saturating_mul);
        let is_quick =
            open.clone().fold(1, u64::saturating_mul) <= FEW_TRIPS || draw > MOST_DRAWS / 2;
        (passes
            && is_quick
            && open.clone().all(|count| count > 1)
            && trips.saturating_mul(nest.trip_bytes()) >= FEWEST_BYTES)
            .then_some(sample)
    })
}

fn drawn(role: Role, random: &mut Rng) -> i128 {
    let mut up_to = |bits: std::ops::RangeInclusive<u32>| {
        let most = 1 << random.u32(bits);
        random.i128(0..=most)
    };
    match role {
        Role::Pointer => up_to(31..=31) + (1 << 28),
        Role::Size => up_to(2..=9),
        Role::Stride => up_to(1..=22) * [1, 1, 1, -1][up_to(8..=8) as usize % 4],
        Role::Data => [up_to(0..=16), up_to(64..=64), -up_to(0..=32)][up_to(8..=8) as usize % 3],
    }
}

impl Sample<'_> {
    fn set(&mut self, id: Id, number: i128) {
        let word = Word::new(number, self.values.bits(id));
        match self.values.node(id) {
            Node::Outside(local) => _ = self.outside.insert(local, word),
            Node::Load { address, .. } => {
                let address = self.get(address).value as u32;
                self.memory.write(address, &word.value.to_le_bytes()[..word.bits / 8]);
            }
            _ => unreachable!("no other is drawn"),
        }
        self.known.clear();
    }

    /// The nest does not change it.
    pub fn get(&mut self, id: Id) -> Word {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let (node, bits) = (self.values.node(id), self.values.bits(id));
        let operands = node.operands().iter().map(|&own| self.get(own)).collect_vec();
        let word = match node {
            Node::Number(value) => Word { value, bits },
            Node::Outside(local) => self.outside[&local],
            Node::Load { .. } => self.memory.word(operands[0].value as u32, bits),
            Node::Compute(operation, _) => operation.apply(&operands, bits),
            Node::Trip(_) | Node::Carried(_) => unreachable!("it is fixed"),
        };
        *self.known.entry(id).or_insert(word)
    }
}
