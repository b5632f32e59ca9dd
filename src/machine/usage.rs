//! What instructions take of a packet: its words, its slots and the HVX units.

use std::iter::Sum;
use std::ops::Add;

use super::packet::Forward;
use super::{Action, Bank, Units};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    units: Units,
    words: u32,
    vector_loads: u32,
    stores: u32,
    /// Memory accesses, which have slots 0 and 1.
    accesses: u32,
    in_slot_2_or_3: u32,
    in_slot_3: u32,
}

impl Add for Usage {
    type Output = Usage;

    fn add(self, other: Usage) -> Usage {
        Usage {
            units: self.units + other.units,
            words: self.words + other.words,
            vector_loads: self.vector_loads + other.vector_loads,
            stores: self.stores + other.stores,
            accesses: self.accesses + other.accesses,
            in_slot_2_or_3: self.in_slot_2_or_3 + other.in_slot_2_or_3,
            in_slot_3: self.in_slot_3 + other.in_slot_3,
        }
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
        let stores = matches!(action, Action::Store(..) | Action::StoreWord(_));
        let accesses =
            stores || matches!(action, Action::Load(_) | Action::LoadWord(_) | Action::Argument(_));
        let in_slot_3 = matches!(action, Action::TableAddress(_) | Action::Loop(..));
        let in_slot_2_or_3 = match action {
            Action::Scalar(scalar) => scalar.needs_slot_2_or_3(),
            Action::Return
            | Action::Jump(_)
            | Action::Branch(..)
            | Action::Copy(Bank::Condition) => true,
            _ => in_slot_3 || action.class().multiplies(),
        };
        Usage {
            units,
            // An l2fetch shares its packet with so little that it is given all of it.
            words: if action == Action::Prefetch { 4 } else { action.words() },
            vector_loads: action.loads_a_vector().into(),
            stores: stores.into(),
            accesses: accesses.into(),
            in_slot_2_or_3: in_slot_2_or_3.into(),
            in_slot_3: in_slot_3.into(),
        }
    }

    pub fn fits_one_packet(self) -> bool {
        self.words <= 4
            && self.vector_loads.max(self.stores).max(self.in_slot_3) <= 1
            && self.accesses.max(self.in_slot_2_or_3) <= 2
            && self.units.fit_one_packet()
    }

    /// The fewest packets that could hold it all, and what sets that number.
    pub fn bottleneck(self) -> (u32, &'static str) {
        let Units { permute, shift, multiply, total, .. } = self.units;
        // The last of equals is named.
        let needs = [
            (self.words.div_ceil(4), "instruction words"),
            (total.div_ceil(4), "vector units"),
            (multiply.max(self.in_slot_2_or_3).div_ceil(2), "multipliers"),
            (shift, "shifter"),
            (permute, "permute unit"),
            (self.stores, "stores"),
            (self.vector_loads, "loads"),
        ];
        needs.into_iter().max_by_key(|need| need.0).unwrap_or(needs[0])
    }
}
