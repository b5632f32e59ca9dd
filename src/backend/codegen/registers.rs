//! The register file during allocation: which value each register holds, and which to give up.

use std::ops::Range;

use super::lower::{Bank, Code, VirtualId};
use crate::machine::Machine;
use crate::machine::packet::Reg;

/// The most values that were live at once.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub vectors: usize,
    pub data_vectors: usize,
    pub predicates: usize,
}

/// Giving a register up costs more, the greater this is.
pub type Loss = (u8, usize);

pub struct Registers<'a> {
    code: &'a Code,
    /// Each bank's registers, best first among equals.
    banks: [Vec<Reg>; 5],
    /// A dead value stays until it is overwritten, since making another again may need it.
    holder: [Option<VirtualId>; Reg::COUNT],
    place: Vec<Option<Reg>>,
    /// For each value, the instructions still to read it, the next one last.
    uses: Vec<Vec<usize>>,
    /// When each register was last used. Taking the idlest leaves the scheduler the most freedom.
    touched: [usize; Reg::COUNT],
    clock: usize,
    /// Registers that the instruction in hand needs, as bits.
    pub pinned: u128,
    pub peak: Peak,
}

impl<'a> Registers<'a> {
    pub fn new(code: &'a Code, machine: &Machine, arguments: &[Reg]) -> Self {
        let mut uses = vec![Vec::new(); code.values.len()];
        code.results.iter().for_each(|&(_, value)| uses[value.index()].push(code.insts.len()));
        for (at, inst) in code.insts.iter().enumerate().rev() {
            inst.reads.iter().for_each(|&value| uses[value.index()].push(at));
        }
        let spare = |numbers: Range<u8>| numbers.map(Reg::R).filter(|reg| !arguments.contains(reg));
        let banks = [
            (0..machine.vector_registers as u8).map(Reg::V).collect(),
            (0..machine.predicate_registers as u8).map(Reg::Q).collect(),
            spare(8..16).chain(spare(0..8)).collect(),
            spare(0..8).collect(),
            (0..4).map(Reg::P).collect(),
        ];
        let mut touched = [0; Reg::COUNT];
        // Temporaries stay out of the way of results.
        code.results.iter().for_each(|&(register, _)| touched[register] = 1);
        let (holder, place) = ([None; Reg::COUNT], vec![None; code.values.len()]);
        Registers {
            code,
            banks,
            holder,
            place,
            uses,
            touched,
            clock: 1,
            pinned: 0,
            peak: Peak::default(),
        }
    }

    pub fn place(&self, value: VirtualId) -> Option<Reg> {
        self.place[value.index()]
    }

    pub fn next_use(&self, value: VirtualId) -> Option<usize> {
        self.uses[value.index()].last().copied()
    }

    pub fn consume_use(&mut self, value: VirtualId) {
        self.uses[value.index()].pop();
    }

    /// The value in `reg`, if something still needs it.
    pub fn live(&self, reg: Reg) -> Option<VirtualId> {
        self.holder[reg.index()].filter(|&value| !self.uses[value.index()].is_empty())
    }

    /// Whether `reg` is a vector register that may be overwritten.
    pub fn is_free(&self, reg: Reg) -> bool {
        self.banks[Bank::Vector as usize].len() > reg.index()
            && self.live(reg).is_none()
            && !self.is_pinned(reg)
    }

    pub fn pin(&mut self, reg: Reg) {
        self.pinned |= 1 << reg.index();
    }

    pub fn is_pinned(&self, reg: Reg) -> bool {
        self.pinned >> reg.index() & 1 == 1
    }

    pub fn touch(&mut self, reg: Reg) {
        self.clock += 1;
        self.touched[reg.index()] = self.clock;
    }

    pub fn vacate(&mut self, reg: Reg) {
        if let Some(old) = self.holder[reg.index()].take() {
            self.place[old.index()] = None;
        }
    }

    pub fn assign(&mut self, value: VirtualId, reg: Reg) {
        if let Some(old) = self.place[value.index()] {
            self.vacate(old);
        }
        self.vacate(reg);
        (self.holder[reg.index()], self.place[value.index()]) = (Some(value), Some(reg));
    }

    /// Free registers first, then constants, then data; and of these,
    /// the one whose next use is furthest away.
    pub fn loss(&self, reg: Reg) -> Loss {
        let Some(value) = self.live(reg) else { return (0, self.touched[reg.index()]) };
        let tier = if self.code.values[value.index()].on_data { 2 } else { 1 };
        (tier, usize::MAX - self.next_use(value).unwrap_or(0))
    }

    pub fn cheapest(&self, bank: Bank) -> Option<Reg> {
        let candidates =
            self.banks[bank as usize].iter().copied().filter(|&reg| !self.is_pinned(reg));
        if bank != Bank::Vector {
            return candidates.min_by_key(|&reg| self.loss(reg));
        }
        // When whole pairs run short, fill the half-used ones.
        let is_free = |pair: &[Reg; 2]| pair.iter().all(|&reg| self.live(reg).is_none());
        let short_of_pairs = self.pairs().filter(is_free).nth(2).is_none();
        candidates.min_by_key(|&reg| {
            let (tier, order) = self.loss(reg);
            let partner = Reg::V(reg.index() as u8 ^ 1);
            (tier, tier == 0 && short_of_pairs && self.live(partner).is_none(), order)
        })
    }

    pub fn cheapest_pair(&self) -> Option<[Reg; 2]> {
        let candidates = self.pairs().filter(|pair| !pair.iter().any(|&reg| self.is_pinned(reg)));
        candidates.min_by_key(|pair| {
            let [low, high] = pair.map(|reg| self.loss(reg));
            (low.0 * low.0 + high.0 * high.0, low.max(high))
        })
    }

    fn pairs(&self) -> impl Iterator<Item = [Reg; 2]> {
        self.banks[Bank::Vector as usize].chunks_exact(2).map(|pair| [pair[0], pair[1]])
    }

    /// Records the values that are live now, with `extra` registers that are written and not read.
    pub fn measure(&mut self, extra: usize) {
        let live = |bank: Bank| self.banks[bank as usize].iter().filter_map(|&reg| self.live(reg));
        let (mut vectors, mut data) = (extra, extra);
        for value in live(Bank::Vector) {
            vectors += 1;
            data += usize::from(self.code.values[value.index()].on_data);
        }
        self.peak = Peak {
            vectors: self.peak.vectors.max(vectors),
            data_vectors: self.peak.data_vectors.max(data),
            predicates: self.peak.predicates.max(live(Bank::Predicate).count()),
        };
    }
}
