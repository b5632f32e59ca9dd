//! What instructions take of a packet: its words, its slots and the HVX units.

use std::ops::Add;

use super::Units;
use super::packet::{Action, Inst};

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

impl Usage {
    pub fn of(inst: &Inst) -> Usage {
        let (action, mut units) = (inst.action, Units::default());
        units += inst.class();
        let stores = action.stores_a_vector() || matches!(action, Action::StoreWord(_));
        let accesses = stores || action.loads_a_vector() || matches!(action, Action::LoadWord(_));
        let in_slot_3 = matches!(action, Action::TableAddress(_) | Action::Loop(_));
        let in_slot_2_or_3 = match action {
            Action::Scalar(scalar) => scalar.needs_slot_2_or_3(),
            Action::Return | Action::Jump(_) | Action::JumpUnless(_) => true,
            _ => in_slot_3 || inst.class().multiplies(),
        };
        Usage {
            units,
            words: inst.words(),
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
