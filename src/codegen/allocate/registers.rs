//! The register file during allocation: which value each register holds, and which to give up.

use itertools::Itertools;

use typed_index_collections::{TiVec, ti_vec};

use crate::codegen::func::{Func, Role, ValueId};
use crate::machine::packet::Reg;
use crate::machine::{Action, Bank, Machine};

/// The most values that were live at once.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub vectors: usize,
    pub data_vectors: usize,
    pub predicates: usize,
}

/// When a value is read; a greater one is later.
pub type Position = usize;

/// What is lost by giving a register up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Nothing,
    /// An instruction, to get the value back.
    Little,
    /// A vector of data, which counts as ops.
    Much,
}

pub struct Registers<'a> {
    func: &'a Func,
    /// Each bank's registers, best first among equals; and all of them as bits.
    banks: [Vec<Reg>; 5],
    usable: u128,
    /// A dead value stays until it is overwritten, since making another again may need it.
    holder: [Option<ValueId>; Reg::COUNT],
    place: TiVec<ValueId, Option<Reg>>,
    /// For each value, where it is still to be read, the next last.
    uses: TiVec<ValueId, Vec<Position>>,
    /// When each register was last used. Taking the idlest leaves the scheduler the most freedom.
    touched: [usize; Reg::COUNT],
    clock: usize,
    /// Registers that the instruction in hand needs, as bits.
    pub pinned: u128,
    /// A free register that is taken last, since it still points at spill slots.
    pub spared: Option<Reg>,
    pub peak: Peak,
}

impl<'a> Registers<'a> {
    /// The `reserved` registers keep their values throughout.
    pub fn new(func: &'a Func, machine: &Machine, reserved: &[Reg]) -> Self {
        let [low, high] = [0..Reg::LOW_SCALARS, Reg::LOW_SCALARS..machine.scalar_registers]
            .map(|numbers| numbers.map(Reg::R).filter(|reg| !reserved.contains(reg)));
        let banks: [Vec<Reg>; 5] = [
            (0..machine.vector_registers as u8).map(Reg::V).collect(),
            (0..machine.predicate_registers as u8).map(Reg::Q).collect(),
            high.chain(low.clone()).collect(),
            low.collect(),
            (0..Reg::CONDITIONS).map(Reg::P).collect(),
        ];
        let mut touched = [0; Reg::COUNT];
        // Temporaries stay out of the way of results.
        func.result_registers.iter().for_each(|&register| touched[register] = 1);
        // A register that must be saved is first taken when no other is free. Code with a scratch takes all anyway.
        let saves_all = func.statements.iter().any(|one| matches!(one.action, Action::Scratch(_)));
        Reg::SAVED
            .filter(|_| !saves_all)
            .for_each(|number| touched[Reg::R(number).index()] = usize::MAX);
        Registers {
            func,
            usable: banks.iter().flatten().fold(0, |bits, reg| bits | 1 << reg.index()),
            banks,
            holder: [None; Reg::COUNT],
            place: ti_vec![None; func.values.len()],
            uses: ti_vec![Vec::new(); func.values.len()],
            touched,
            clock: 1,
            pinned: 0,
            spared: None,
            peak: Peak::default(),
        }
    }

    pub fn place(&self, value: ValueId) -> Option<Reg> {
        self.place[value]
    }

    pub fn next_use(&self, value: ValueId) -> Option<Position> {
        self.uses[value].last().copied()
    }

    /// It comes before those that are expected already.
    pub fn expect_use(&mut self, value: ValueId, position: Position) {
        debug_assert!(self.next_use(value).is_none_or(|next| position <= next));
        self.uses[value].push(position);
    }

    pub fn consume_use(&mut self, value: ValueId) {
        let consumed = self.uses[value].pop();
        debug_assert!(consumed.is_some());
    }

    /// The value in `reg`, if something still needs it.
    pub fn live(&self, reg: Reg) -> Option<ValueId> {
        self.holder[reg.index()].filter(|&value| !self.uses[value].is_empty())
    }

    /// Each live value that is in a register.
    pub fn placements(&self) -> Vec<(ValueId, Reg)> {
        let banks = [Bank::Vector, Bank::Predicate, Bank::Scalar, Bank::Condition].into_iter();
        let all = banks.flat_map(|bank| &self.banks[bank as usize]);
        all.filter_map(|&reg| Some((self.live(reg)?, reg))).collect()
    }

    /// Has the registers hold these and nothing else.
    pub fn adopt(&mut self, placements: &[(ValueId, Reg)]) {
        self.holder.iter_mut().filter_map(Option::take).for_each(|value| self.place[value] = None);
        placements.iter().for_each(|&(value, reg)| self.assign(value, reg));
    }

    /// The vector registers that nothing will read, as bits.
    pub fn dead_vectors(&self) -> u32 {
        let is_dead = |&&reg: &&Reg| {
            let holds_data = self.holder[reg.index()]
                .is_none_or(|value| self.func.value(value).role == Role::Data);
            holds_data && self.is_free(reg)
        };
        self.banks[Bank::Vector as usize]
            .iter()
            .filter(is_dead)
            .fold(0, |bits, reg| bits | 1 << reg.index())
    }

    /// Whether `reg` may be overwritten.
    pub fn is_free(&self, reg: Reg) -> bool {
        (self.usable & !self.pinned) >> reg.index() & 1 == 1 && self.live(reg).is_none()
    }

    pub fn pin(&mut self, reg: Reg) {
        self.pinned |= 1 << reg.index();
    }

    pub fn unpin(&mut self, reg: Reg) {
        self.pinned &= !(1 << reg.index());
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
            self.place[old] = None;
        }
    }

    pub fn assign(&mut self, value: ValueId, reg: Reg) {
        if let Some(old) = self.place[value] {
            self.vacate(old);
        }
        self.vacate(reg);
        (self.holder[reg.index()], self.place[value]) = (Some(value), Some(reg));
    }

    /// Among equal losses, the idlest register comes first, or the value that is needed last.
    pub fn loss(&self, reg: Reg) -> (Loss, usize) {
        let Some(id) = self.live(reg) else {
            return (
                Loss::Nothing,
                if self.spared == Some(reg) { usize::MAX } else { self.touched[reg.index()] },
            );
        };
        let value = self.func.value(id);
        let is_a_scalar = matches!(value.bank, Bank::Scalar | Bank::LowScalar);
        let is_dear = value.role == Role::Data || !is_a_scalar && value.remake.is_none();
        (
            if is_dear { Loss::Much } else { Loss::Little },
            usize::MAX - self.next_use(id).unwrap_or(0),
        )
    }

    /// Those that are not pinned.
    pub fn candidates(&self, bank: Bank) -> impl DoubleEndedIterator<Item = Reg> {
        self.banks[bank as usize].iter().copied().filter(|&reg| !self.is_pinned(reg))
    }

    pub fn cheapest(&self, bank: Bank) -> Option<Reg> {
        match bank {
            Bank::Vector => self.cheapest_vector(),
            Bank::LowScalar => self.cheapest_low_scalar(),
            _ => self.candidates(bank).min_by_key(|&reg| self.loss(reg)),
        }
    }

    /// When whole pairs run short, the half-used ones are filled.
    fn cheapest_vector(&self) -> Option<Reg> {
        let short_of_pairs = self.dead_pairs().nth(2).is_none();
        let free = self.vectors().filter(|&reg| self.live(reg).is_none() && !self.is_pinned(reg));
        let idlest = |&reg: &Reg| self.touched[reg.index()];
        let is_half_used = |reg: &Reg| self.live(Reg::V(reg.index() as u8 ^ 1)).is_some();
        let half_used =
            short_of_pairs.then(|| free.clone().filter(is_half_used).min_by_key(idlest));
        let free = half_used.flatten().or_else(|| free.min_by_key(idlest));
        free.or_else(|| self.candidates(Bank::Vector).min_by_key(|&reg| self.loss(reg)))
    }

    /// A value that need not be low makes way, if it has somewhere to go.
    fn cheapest_low_scalar(&self) -> Option<Reg> {
        let cheapest = self.candidates(Bank::LowScalar).min_by_key(|&reg| self.loss(reg))?;
        if self.is_free(cheapest) || !self.candidates(Bank::Scalar).any(|reg| self.is_free(reg)) {
            return Some(cheapest);
        }
        let can_move = |&reg: &Reg| {
            let value = self.live(reg).map(|value| self.func.value(value));
            value.is_some_and(|value| value.bank == Bank::Scalar && value.remake.is_none())
        };
        self.candidates(Bank::LowScalar).find(can_move).or(Some(cheapest))
    }

    /// A free register for a value that lasts through a loop, whose own vectors take the lowest,
    /// and whose controls take the low scalars.
    pub fn free_for_long(&self, bank: Bank) -> Option<Reg> {
        match bank {
            Bank::Vector => self.candidates(bank).rfind(|&reg| self.is_free(reg)),
            _ => self.candidates(bank).find(|&reg| self.is_free(reg)),
        }
    }

    pub fn cheapest_pair(&self, bank: Bank) -> Option<[Reg; 2]> {
        let is_open = |&[low, high]: &[Reg; 2]| !self.is_pinned(low) && !self.is_pinned(high);
        let idlest =
            |pair: &[Reg; 2]| self.touched[pair[0].index()].max(self.touched[pair[1].index()]);
        if bank == Bank::Vector
            && let Some(free) = self.dead_pairs().filter(is_open).min_by_key(idlest)
        {
            return Some(free);
        }
        let pairs = self.banks[bank as usize].as_chunks().0.iter().copied();
        pairs.filter(is_open).min_by_key(|pair| {
            let [low, high] = pair.map(|reg| self.loss(reg));
            ((low.0 as u8).pow(2) + (high.0 as u8).pow(2), low.max(high))
        })
    }

    fn vectors(&self) -> impl Iterator<Item = Reg> + Clone {
        (0..self.banks[Bank::Vector as usize].len().min(32) as u8).map(Reg::V)
    }

    fn dead_pairs(&self) -> impl Iterator<Item = [Reg; 2]> {
        let pairs = self.vectors().tuples().map(|(low, high)| [low, high]);
        pairs.filter(|&[low, high]| self.live(low).is_none() && self.live(high).is_none())
    }

    /// Records the values that are live now, with `extra` registers that are written and not read.
    pub fn measure(&mut self, extra: usize) {
        let predicates =
            self.banks[Bank::Predicate as usize].iter().filter_map(|&reg| self.live(reg));
        let (mut vectors, mut data) = (extra, extra);
        for value in self.vectors().filter_map(|reg| self.live(reg)) {
            vectors += 1;
            data += usize::from(self.func.value(value).role == Role::Data);
        }
        self.peak = Peak {
            vectors: self.peak.vectors.max(vectors),
            data_vectors: self.peak.data_vectors.max(data),
            predicates: self.peak.predicates.max(predicates.count()),
        };
    }
}
