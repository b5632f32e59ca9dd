//! What instructions take of a packet: its words, its slots and the HVX units.

use std::iter::Sum;
use std::ops::{Add, Sub};

use super::packet::Forward;
use super::{Action, Bank, Units};

/// How much of each resource a packet has. Among bottlenecks that tie, the last is named.
/// [`Units::sides`] are counted twice over, so that counts add up.
const RESOURCES: [(u16, &str); 12] = [
    (1, "instruction words"), // slot 3
    (2, "instruction words"), // slots 0 and 1
    (4, "vector units"),      // sides, with the shifter
    (4, "vector units"),      // sides, with the permute unit
    (4, "instruction words"),
    (4, "vector units"),
    (2, "multipliers"), // slots 2 and 3
    (2, "multipliers"),
    (1, "shifter"),
    (1, "permute unit"),
    (1, "stores"),
    (1, "loads"),
];

/// A count for each of [`RESOURCES`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage([u16; RESOURCES.len()]);

impl Add for Usage {
    type Output = Usage;

    #[inline]
    fn add(mut self, other: Usage) -> Usage {
        (0..RESOURCES.len()).for_each(|at| self.0[at] = self.0[at].saturating_add(other.0[at]));
        self
    }
}

impl Sub for Usage {
    type Output = Usage;

    #[inline]
    fn sub(mut self, other: Usage) -> Usage {
        (0..RESOURCES.len()).for_each(|at| self.0[at] = self.0[at].saturating_sub(other.0[at]));
        self
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Usage>>(usages: I) -> Usage {
        usages.fold(Usage::default(), Add::add)
    }
}

impl Usage {
    pub fn of(action: Action, forward: Forward) -> Usage {
        let mut units = Units::default();
        if matches!(forward, Forward::No | Forward::Cur) {
            units += action.class();
        }
        use Action::{
            AllocateFrame, Argument, Load, LoadEntry, LoadWord, Store, StoreEntry, StoreWord,
        };
        let stores = matches!(action, Store(..) | StoreWord(_) | StoreEntry(_) | AllocateFrame(_));
        let accesses =
            stores || matches!(action, Load(_) | LoadWord(_) | LoadEntry(_) | Argument(_));
        let in_slot_3 = matches!(action, Action::TableAddress(_) | Action::Loop(..));
        let in_slot_2_or_3 = match action {
            Action::Scalar(scalar) => scalar.needs_slot_2_or_3(),
            Action::Return
            | Action::Jump(_)
            | Action::Branch(..)
            | Action::Copy(Bank::Condition) => true,
            _ => in_slot_3 || action.class().multiplies(),
        };
        let Units { permute, shift, multiply, double, total } = units;
        let counts = [
            in_slot_3.into(),
            accesses.into(),
            2 * (double + shift) + multiply,
            2 * (double + permute) + multiply,
            // An l2fetch shares its packet with so little that it is given all of it.
            if matches!(action, Action::Prefetch { .. }) { 4 } else { action.words() },
            total,
            in_slot_2_or_3.into(),
            multiply,
            shift,
            permute,
            stores.into(),
            action.loads_a_vector().into(),
        ];
        Usage(counts.map(|count| count as u16))
    }

    #[inline]
    pub fn fits_one_packet(self) -> bool {
        self.excess() == 0
    }

    /// How far it is from fitting one packet.
    #[inline]
    pub fn excess(self) -> u16 {
        (0..RESOURCES.len())
            .fold(0, |most, at| most.max(self.0[at].saturating_sub(RESOURCES[at].0)))
    }

    /// The fewest packets that could hold it all, and what sets that number.
    pub fn bottleneck(self) -> (u32, &'static str) {
        let needs = self.0.into_iter().zip(RESOURCES);
        let needs = needs.map(|(count, (most, name))| (u32::from(count.div_ceil(most)), name));
        needs.max_by_key(|need| need.0).unwrap_or_default()
    }
}
